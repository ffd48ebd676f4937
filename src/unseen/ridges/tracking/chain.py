"""Exact forward-backward over frequency bins, for a ridge that moves by Gaussian steps."""

import numpy as np

from ...core.kernels import kernel
from ...core.result import INTERVAL
from ...core.types import Floats

LEAP = 1e-7  # The chance of going anywhere at all, so that a ridge is found again after a silence.
SHARES = (0.5, *INTERVAL)


SUDDEN, SUDDEN_SHARE = 4, 0.02  # Now and then a ridge moves several times further, as between notes.


def steps_of(sd: float) -> Floats:
    lags = np.arange(-int(2.5 * SUDDEN * sd) - 1, int(2.5 * SUDDEN * sd) + 2)
    weights = np.exp(-(lags**2) / (2 * sd**2)) + SUDDEN_SHARE / SUDDEN * np.exp(
        -(lags**2) / (2 * (SUDDEN * sd) ** 2)
    )
    return np.asarray(weights / weights.sum(), np.float32)


@kernel
def predict(emission: Floats, steps: Floats, backward: bool, predicted: Floats) -> float:
    """Fill in each frame's law given the frames before it, or after. Return the log marginal likelihood."""
    frames, bins = emission.shape
    padded, evidence = np.zeros(bins + len(steps), np.float32), 0.0
    belief = padded[len(steps) // 2 :]
    belief[:bins] = 1 / bins
    for turn in range(frames):
        t = frames - 1 - turn if backward else turn
        row, seen, total = predicted[t], emission[t], np.float32(0)
        row[:] = LEAP / bins
        for lag in range(len(steps)):
            source, share = padded[lag:], steps[lag]
            for f in range(bins):
                row[f] += share * source[f]
        for f in range(bins):
            belief[f] = row[f] * seen[f]
            total += belief[f]
        for f in range(bins):
            belief[f] *= np.float32(1) / total
        evidence += np.log(total)
    return evidence


@kernel
def quantiles(emission: Floats, forward: Floats, backward: Floats) -> Floats:
    """Return the posterior median and interval in each frame, in bins, shape (3, frame)."""
    frames, bins = emission.shape
    found, mass = np.empty((3, frames)), np.empty(bins, np.float32)
    for t in range(frames):
        total = np.float32(0)
        for f in range(bins):
            mass[f] = forward[t, f] * emission[t, f] * backward[t, f]
            total += mass[f]
        f, below = 0, 0.0
        for which in (1, 0, 2):
            while f < bins - 1 and below + mass[f] < SHARES[which] * total:
                below += mass[f]
                f += 1
            found[which, t] = f - 0.5 + min((SHARES[which] * total - below) / (mass[f] + 1e-37), 1.0)
    return found
