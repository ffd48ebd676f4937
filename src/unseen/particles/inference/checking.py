"""A posterior predictive check: could the fit have given these outlines?"""

from typing import NamedTuple

import numpy as np

from ...core.types import Floats


class Check(NamedTuple):
    chance: float  # Of so poor a match, if the model is right.
    misplaced: float  # The share of outlines in the wrong place, beyond what luck explains.


def check(rng: np.random.Generator, observed: Floats, predicted: Floats) -> Check:
    """Compare the counts with replicas of them, drawn from each prediction, in evenly filled cells.

    `observed` is (size, elongation), and `predicted` has a draw of the shares in front.
    """
    count = observed.sum()
    side = int(np.clip(np.sqrt(count / 20), 2, 8))
    for axis in (-2, -1):
        below = predicted.mean(axis=0).sum(axis=-3 - axis).cumsum()
        starts = np.unique(np.r_[0, np.searchsorted(below / below[-1], np.arange(1, side) / side)])
        observed, predicted = (np.add.reduceat(table, starts, axis) for table in (observed, predicted))
    shares = predicted.reshape(len(predicted), -1).astype(float)
    shares /= shares.sum(axis=1, keepdims=True)
    replicas = rng.multinomial(round(count), shares, (40, len(shares)))
    seen, expected = observed.ravel(), count * shares
    ours, theirs = (np.sum((counts - expected) ** 2 / (expected + 1), axis=-1) for counts in (seen, replicas))
    excess = abs(seen - expected).sum(axis=-1).mean() - abs(replicas - expected).sum(axis=-1).mean()
    return Check(float(np.mean(theirs >= ours)), max(float(excess / count / 2), 0.0))
