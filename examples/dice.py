"""One of five dice is thrown twice, and shows a 7 and then a 3. Which was it?"""

from unseen import hypotheses

dice = {f"D{sides}": sides for sides in (4, 6, 8, 12, 20)}


def chance_of(face):
    return {name: (face <= sides) / sides for name, sides in dice.items()}


after_seven = hypotheses.compare(prior=dict.fromkeys(dice, 1 / 5), likelihood=chance_of(7))
print(after_seven)
print(after_seven.update(chance_of(3)))
