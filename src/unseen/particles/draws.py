"""Draws of a population under several poses, and the estimates and intervals that they give together."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.result import INTERVAL
from ..core.types import Floats, Ints
from .model.population import Description

MOST_RHAT = 1.05


class Draws(NamedTuple):
    """Draws under one pose: those of the first chain, then of the second, and so on."""

    described: Description
    chains: int
    hidden: Floats  # The quantile of its prior at which each draw puts a hidden axis.


def spanning(
    poses: list[Draws], values: Callable[[Description], Floats], middle: Callable[..., Floats]
) -> Floats:
    """Return an estimate from the first pose, and an interval that holds the 95 % interval of every pose."""
    each = [values(draws.described) for draws in poses]
    # With a few hundred draws, the usual quantiles would lie a little too close together.
    low, high = np.stack([np.quantile(one, INTERVAL, axis=0, method="weibull") for one in each], axis=1)
    return np.array([middle(each[0], axis=0), low.min(axis=0), high.max(axis=0)])


def interleaved(
    rng: np.random.Generator, chains: int, lengths: Sequence[int], weights: Sequence[float]
) -> Ints:
    """Join the chains of a mixture's parts into chains of the whole. Return places as (chain, draw).

    The parts' draws lie one after another, and each part has chains of its own length. A joined chain visits
    the parts at random, as often as their weights say, and keeps each part's own order.
    """
    total = min(length / weight for length, weight in zip(lengths, weights, strict=True))
    visits = np.repeat(np.arange(len(lengths)), [max(int(total * weight + 1e-9), 1) for weight in weights])
    starts = chains * np.cumulative_sum(lengths, include_initial=True)
    places = np.empty((chains, len(visits)), int)
    for chain, row in enumerate(places):
        order = rng.permutation(visits)
        for part, length in enumerate(lengths):
            row[order == part] = starts[part] + chain * length + np.arange(np.sum(order == part))
    return places


def split_rhat(chains: Floats) -> float:
    """Return R-hat for draws of shape (chain, draw), with each chain cut in two. Near 1, they agree.

    R-hat² = (n - 1) / n + variance of the means / mean of the variances, for halves of n draws.

    References
    ----------
    Gelman et al. (2013), Bayesian Data Analysis, third edition, section 11.4.
    """
    length = chains.shape[1] // 2
    halves = chains[:, : 2 * length].reshape(-1, length)
    between, within = halves.mean(axis=1).var(ddof=1), halves.var(axis=1, ddof=1).mean()
    return float(np.sqrt((length - 1) / length + between / (within + 1e-300)))
