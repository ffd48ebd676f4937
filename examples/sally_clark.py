"""The prosecutor's fallacy, with the figures of Legros (2023).

The court heard that two cot deaths in a family have a chance of 1 in 73 million, and took that for the
chance of innocence. The figure was itself wrong, since the deaths are not independent. But even granting
it, double infanticide is rarer still. Sally Clark's conviction was overturned in 2003.
"""

from unseen import hypotheses

guilt = 1 / 500e6
print(
    hypotheses.compare(
        prior={"innocent": 1 - guilt, "guilty": guilt}, likelihood={"innocent": 1 / 73e6, "guilty": 1}
    )
)
