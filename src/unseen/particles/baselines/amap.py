"""The peak of a density known only by its draws: Algorithm 2 of de Langlard et al. (2021)."""

from collections.abc import Callable

import numpy as np

from ...core.types import Floats, Ints

FOLDS = 10
HELD_OUT = 400  # Draws scored in cross-validation. More cost time and barely move the bandwidth.


def density_peak(draws: Floats, bandwidth: str = "cross-validated") -> Floats:
    """Return the maximum of a Gaussian kernel density of the draws, shape (steps, parameters)."""
    # A rejection repeats a state. Left as separate points, repeats would drive the bandwidth to zero.
    firsts = np.flatnonzero(np.r_[True, np.any(draws[1:] != draws[:-1], axis=1)])
    repeats = np.diff(firsts, append=len(draws))
    centre, spread = draws.mean(axis=0), draws.std(axis=0)
    if len(firsts) < FOLDS:
        return np.asarray(draws[firsts[np.argmax(repeats)]])
    points = (draws[firsts] - centre) / spread
    dimension = points.shape[1]
    width = np.full(dimension, (4 / ((dimension + 2) * len(points))) ** (1 / (dimension + 4)))  # Equation 23.
    if bandwidth == "cross-validated":
        width = _cross_validate(points, repeats, width)

    def height(at: Floats) -> Floats:
        return _kernels(np.atleast_2d(at), points, width) @ repeats

    starts = points[:: 1 + len(points) // HELD_OUT]
    best = pattern_search(lambda at: height(at)[0], starts[np.argmax(height(starts))], width.min(), 1e-3)
    return np.asarray(centre + spread * best)


def pattern_search(gain: Callable[[Floats], float], start: Floats, step: float, finest: float) -> Floats:
    """Climb by trying a step each way along each axis, and halve the step when none helps."""
    best, highest = start, gain(start)
    compass = np.vstack([np.eye(len(start)), -np.eye(len(start))])
    while step >= finest:
        before = highest
        for move in step * compass:
            if (height := gain(best + move)) > highest:
                best, highest = best + move, height
        if highest == before:
            step /= 2
    return best


def _kernels(at: Floats, points: Floats, width: Floats) -> Floats:
    a, b = (at / width).astype(np.float32), (points / width).astype(np.float32)
    exponent = a @ b.T
    exponent -= (a**2).sum(axis=1)[:, None] / 2
    exponent -= (b**2).sum(axis=1) / 2
    return np.asarray(np.exp(exponent.clip(-80, 0, out=exponent), out=exponent))


def _cross_validate(points: Floats, repeats: Ints, start: Floats) -> Floats:
    """Maximise the likelihood of held-out blocks. Blocks, because neighbouring states are alike."""
    fold = np.arange(len(points)) * FOLDS // len(points)
    held = np.arange(0, len(points), 1 + len(points) // HELD_OUT)
    others = ((fold[held, None] != fold) * repeats).astype(np.float32)

    def score(log_width: Floats) -> float:
        density = np.einsum("ij,ij->i", _kernels(points[held], points, np.exp(log_width)), others)
        return float(np.average(np.log(density), weights=repeats[held]) - log_width.sum())

    return np.exp(pattern_search(score, np.log(start), 0.4, 0.2))
