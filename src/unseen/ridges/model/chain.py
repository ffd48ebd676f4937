"""The one tracker: a hidden Markov chain over frequency, its slope, and silence.

In each frame a ridge keeps its slope, or with the chance `TURN` draws a new one, and then moves by it. It is
born anywhere, or dies, with the chance `switch`. The chain is reversible, so one filter, run from each end,
gives the exact posterior.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.kernels import kernel
from ...core.result import INTERVAL
from ...core.types import Floats

# The edges of the classes of slope, in steps, and the share of the time that a ridge spends in each.
SLOPE_EDGES = np.array([-7, -3, -1.5, -0.5, 0.5, 1.5, 3, 7])
SLOPE_SHARES = np.array([0.03, 0.12, 0.2, 0.3, 0.2, 0.12, 0.03], np.float32)
TURN = 0.1
AT_FIRST = 0.01  # The chance that it is there from the start. With more, noise passes for a ridge.
LEAP = 1e-17  # The chance that a ridge goes anywhere at all in one frame, so that no state underflows.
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

    `step` is a typical slope, in columns a frame. With a `switch` of zero, the ridge is always there.
    """
    emission, _ = _emission(log_ratio)
    ridge = np.empty((2, len(emission), len(SLOPE_SHARES), log_ratio.shape[1]), np.float32)
    silence = np.empty((2, len(emission)))
    _filter(emission, _moves(step), switch, AT_FIRST, ridge[0], silence[0])
    _filter(emission[::-1].copy(), _moves(step), switch, 0.5, ridge[1], silence[1])
    return Path(*_combined(emission, ridge, silence))


def evidence(
    log_ratio: Floats, steps: Floats | tuple[float, ...], switch: float, at_first: float = AT_FIRST
) -> Floats:
    """Return the log marginal likelihood against silence throughout, for each of some steps."""
    emission, taken_out = _emission(log_ratio)
    ridge, silence = np.empty((1, len(SLOPE_SHARES), log_ratio.shape[1]), np.float32), np.empty(1)
    return np.array(
        [taken_out + _filter(emission, _moves(step), switch, at_first, ridge, silence) for step in steps]
    )


def _emission(log_ratio: Floats) -> tuple[Floats, float]:
    """Return likelihoods with silence in the last column, at most 1, and the log of what was divided out."""
    logs = np.zeros((len(log_ratio), log_ratio.shape[1] + 1), np.float32)
    logs[:, :-1] = log_ratio
    top = logs.max(axis=1, keepdims=True)
    logs -= top
    return np.exp(np.maximum(logs, -WIDEST, out=logs), out=logs), float(top.sum(dtype=float))


@lru_cache(64)
def _moves(step: float) -> Floats:
    """Return, for each class of slope, the chance of moving by each number of columns around zero."""
    reach = int(np.ceil(step * SLOPE_EDGES[-1]))
    slopes = step * np.linspace(SLOPE_EDGES[:-1], SLOPE_EDGES[1:], 65)[1::2]
    moves = (1 - abs(slopes[..., None] - np.arange(-reach, reach + 1))).clip(0)
    return np.asarray(moves.mean(axis=0), np.float32)


@kernel
def _filter(
    emission: Floats, moves: Floats, switch: float, at_first: float, ridge: Floats, silence: Floats
) -> float:
    """Fill in each frame's chances given the frames up to it, or only the last's. Return the log evidence."""
    frames, columns, reach = len(emission), emission.shape[1] - 1, moves.shape[1] // 2
    turned, everywhere = np.zeros(columns + 2 * reach, np.float32), np.zeros(columns, np.float32)
    silent, evidence = 1 - at_first if switch else 0.0, 0.0
    for t in range(frames):
        now, before, seen = ridge[t % len(ridge)], ridge[(t - 1) % len(ridge)], emission[t]
        born = ((LEAP * (1 - silent) + switch * silent) if t else 1 - silent) / columns
        silent = (switch * (1 - silent) + (1 - switch) * silent) * seen[columns]
        total = silent
        for slope in range(len(moves)):
            row, inner = now[slope], turned[reach:]
            kept, drawn = (
                np.float32((1 - switch) * (1 - TURN)),
                np.float32((1 - switch) * TURN * SLOPE_SHARES[slope]),
            )
            for f in range(columns if t else 0):
                inner[f] = kept * before[slope, f] + drawn * everywhere[f]
            row[:] = born * SLOPE_SHARES[slope]
            for lag in range(2 * reach + 1):
                source, share = turned[2 * reach - lag :], moves[slope, lag]
                for f in range(columns if share else 0):
                    row[f] += share * source[f]
            mass = np.float32(0)
            for f in range(columns):
                row[f] *= seen[f]
                mass += row[f]
            total += mass
        everywhere[:] = 0
        scale = np.float32(1 / total)
        for slope in range(len(moves)):
            for f in range(columns):
                now[slope, f] *= scale
                everywhere[f] += now[slope, f]
        silent = silence[t % len(silence)] = silent / total
        evidence += np.log(total)
    return evidence


@kernel
def _combined(emission: Floats, ridge: Floats, silence: Floats) -> Floats:
    """Return the fields of a `Path`, from the filters that ran from each end. Both saw every frame."""
    found, columns = np.empty((4, len(emission))), emission.shape[1] - 1
    mass, late = np.empty(columns), np.empty(columns)
    for t in range(len(emission)):
        forwards, backwards, seen = ridge[0, t], ridge[1, -1 - t], emission[t]
        mass[:] = 0
        late[:] = 0
        for slope in range(len(SLOPE_SHARES)):
            for f in range(columns):
                late[f] += backwards[slope, f]
        for slope in range(len(SLOPE_SHARES)):
            early, mirrored = forwards[slope], backwards[-1 - slope]
            kept = (1 - TURN) / SLOPE_SHARES[slope]
            for f in range(columns):
                mass[f] += early[f] * (kept * mirrored[f] + TURN * late[f])
        for f in range(columns):
            mass[f] *= columns / seen[f]
        found[:3, t] = _quantiles(mass)
        found[3, t] = mass.sum() / (mass.sum() + silence[0, t] * silence[1, -1 - t] / emission[t, columns])
    return found


@kernel
def _quantiles(mass: Floats) -> Floats:
    found, total, f, below = np.empty(3), mass.sum(), 0, 0.0
    for which in (1, 0, 2):
        while f < len(mass) - 1 and below + mass[f] < SHARES[which] * total:
            below += mass[f]
            f += 1
        found[which] = f - 0.5 + min((SHARES[which] * total - below) / (mass[f] + 1e-300), 1.0)
    return found
