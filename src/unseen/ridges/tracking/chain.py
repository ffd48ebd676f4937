"""The one tracker: exact forward-backward over frequency and silence."""

from typing import NamedTuple

import numpy as np

from ...core.kernels import kernel
from ...core.result import INTERVAL
from ...core.types import Floats

LEAP = 1e-7  # A prior: the chance that a ridge goes anywhere at all in one frame.
SUDDEN, SUDDEN_SHARE = 4, 0.02  # A prior: now and then it moves several times further, as between notes.
AT_FIRST = 0.05  # A prior: the chance that a ridge is there as the recording starts, or ends.
WIDEST = 30.0  # Nats. No state is ruled out by more in one frame, so that single precision is enough.
SHARES = (0.5, *INTERVAL)


class Path(NamedTuple):
    """A ridge in each frame. Its place is in columns, given that it is present."""

    median: Floats
    low: Floats
    high: Floats
    presence: Floats


def follow(log_ratio: Floats, step: float, switch: float) -> Path:
    """Return the posterior, from the log likelihood of a ridge in each (frame, column) against silence.

    A ridge moves about `step` columns in a frame, and is born or dies with the chance `switch`.
    """
    emission, _ = _emission(log_ratio)
    forward, backward = np.empty((2, *emission.shape), np.float32)
    _predict(emission, _steps(step), switch, False, forward)
    _predict(emission, _steps(step), switch, True, backward)
    return Path(*_quantiles(emission, forward, backward))


def evidence(log_ratio: Floats, steps: Floats | tuple[float, ...], switch: float) -> Floats:
    """Return the log marginal likelihood against silence throughout, for each of some steps."""
    emission, taken_out = _emission(log_ratio)
    scratch = np.empty_like(emission)
    return np.array([taken_out + _predict(emission, _steps(sd), switch, False, scratch) for sd in steps])


def _emission(log_ratio: Floats) -> tuple[Floats, float]:
    """Return likelihoods with silence in the last column, at most 1, and the log of what was divided out."""
    logs = np.zeros((len(log_ratio), log_ratio.shape[1] + 1), np.float32)
    logs[:, :-1] = log_ratio
    top = logs.max(axis=1, keepdims=True)
    logs -= top
    return np.exp(np.maximum(logs, -WIDEST, out=logs), out=logs), float(top.sum())


def _steps(sd: float) -> Floats:
    lags = np.arange(-int(2.5 * SUDDEN * sd) - 1, int(2.5 * SUDDEN * sd) + 2) / sd
    weights = np.exp(-(lags**2) / 2) + SUDDEN_SHARE / SUDDEN * np.exp(-((lags / SUDDEN) ** 2) / 2)
    return np.asarray(weights / weights.sum(), np.float32)


@kernel
def _predict(emission: Floats, steps: Floats, switch: float, backward: bool, predicted: Floats) -> float:
    """Fill in each frame's chances given the frames before it, or after. Return the log evidence."""
    frames, bins = len(emission), emission.shape[1] - 1
    padded, evidence, silent = np.zeros(bins + len(steps), np.float32), 0.0, 1 - AT_FIRST
    belief = padded[len(steps) // 2 :]
    belief[:bins] = AT_FIRST / bins
    for turn in range(frames):
        t = frames - 1 - turn if backward else turn
        row, seen = predicted[t], emission[t]
        row[:] = (min(LEAP, switch) + switch * silent) / bins
        for lag in range(len(steps)):
            source, share = padded[lag:], np.float32(steps[lag] * (1 - switch))
            for f in range(bins):
                row[f] += share * source[f]
        row[bins] = switch + (1 - 2 * switch) * silent
        total = row[bins] * seen[bins]
        for f in range(bins):
            belief[f] = row[f] * seen[f]
            total += belief[f]
        for f in range(bins):
            belief[f] *= np.float32(1) / total
        silent = row[bins] * seen[bins] / total
        evidence += np.log(total)
    return evidence


@kernel
def _quantiles(emission: Floats, forward: Floats, backward: Floats) -> Floats:
    frames, bins = len(emission), emission.shape[1] - 1
    found, mass = np.empty((4, frames)), np.empty(bins)
    for t in range(frames):
        total = 0.0
        for f in range(bins):
            mass[f] = np.float64(forward[t, f] * emission[t, f]) * backward[t, f]
            total += mass[f]
        # Both directions carry the prior, in which one column is `bins` times rarer than silence.
        silent = np.float64(forward[t, bins]) * emission[t, bins] * backward[t, bins] / bins
        f, below, found[3, t] = 0, 0.0, total / (total + silent)
        for which in (1, 0, 2):
            while f < bins - 1 and below + mass[f] < SHARES[which] * total:
                below += mass[f]
                f += 1
            found[which, t] = f - 0.5 + min((SHARES[which] * total - below) / (mass[f] + 1e-300), 1.0)
    return found
