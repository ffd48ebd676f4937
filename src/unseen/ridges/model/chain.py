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
SLOPES = len(SLOPE_SHARES)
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
    return Path(*_posterior(_emission(log_ratio)[0], _moves(step), switch))


def evidence(
    log_ratio: Floats, steps: Floats | tuple[float, ...], switch: float, at_first: float = AT_FIRST
) -> Floats:
    """Return the log marginal likelihood against silence throughout, for each of some steps."""
    emission, taken_out = _emission(log_ratio)
    return np.array([taken_out + _filter(emission, _moves(step), switch, at_first, 2)[2] for step in steps])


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
    emission: Floats, moves: Floats, switch: float, at_first: float, kept: int
) -> tuple[Floats, Floats, float]:
    """Run forwards. Return the last `kept` frames' states, each one's silence, and the log evidence."""
    states, silence = np.empty((kept, SLOPES + 1, emission.shape[1] - 1), np.float32), np.empty(len(emission))
    states[-1], spare = 0, np.zeros(states.shape[2] + moves.shape[1] - 1, np.float32)
    sounding, silent = (at_first, 1 - at_first) if switch else (1.0, 0.0)
    evidence = 0.0
    for t in range(len(emission)):
        before, now = states[(t - 1) % kept], states[t % kept]
        sounding, silent = _advance(before, now, sounding, silent, emission[t], moves, switch, t == 0, spare)
        silence[t] = silent
        evidence += np.log(sounding + silent)
    return states, silence, evidence


@kernel
def _posterior(emission: Floats, moves: Floats, switch: float) -> Floats:
    """Return the fields of a `Path`, by running the same filter backwards to meet the forward one."""
    frames, columns = len(emission), emission.shape[1] - 1
    ahead, silence, _ = _filter(emission, moves, switch, AT_FIRST, frames + 1)
    states, spare = np.zeros_like(ahead[:2]), np.zeros(columns + moves.shape[1] - 1, np.float32)
    found, mass = np.empty((4, frames)), np.empty(columns)
    sounding, silent = (0.5, 0.5) if switch else (1.0, 0.0)
    for t in range(frames - 1, -1, -1):
        before, now, seen = states[(t + 1) % 2], states[t % 2], emission[t]
        sounding, silent = _advance(
            before, now, sounding, silent, seen, moves, switch, t == frames - 1, spare
        )
        mass[:] = 0
        for slope in range(SLOPES):
            kept, mirrored = (1 - TURN) / SLOPE_SHARES[slope], SLOPES - 1 - slope
            for f in range(columns):
                mass[f] += ahead[t, slope, f] * (kept * now[mirrored, f] + TURN * now[SLOPES, f])
        total = 0.0
        for f in range(columns):
            mass[f] *= np.float32(columns) / seen[f]  # Both filters have seen this frame.
            total += mass[f]
        _quantiles(mass, total, found[:3, t])
        found[3, t] = total / (total + silence[t] * silent / seen[columns])
    return found


@kernel
def _advance(
    before: Floats,
    now: Floats,
    sounding: float,
    silent: float,
    seen: Floats,
    moves: Floats,
    switch: float,
    is_first: bool,
    turned: Floats,
) -> tuple[float, float]:
    """Fill in a frame's state, and return the weights of a ridge and of silence, which sum to its evidence.

    A state is (slope, column), with the sum over slopes as its last row.
    """
    columns, reach, scale = now.shape[1], moves.shape[1] // 2, 1 / (sounding + silent)
    born = scale * (sounding if is_first else LEAP * sounding + switch * silent) / columns
    kept, inner = np.float32(scale * (1 - switch) * (1 - TURN)), turned[reach:]
    now[SLOPES] = 0
    for slope in range(SLOPES):
        drawn = np.float32(scale * (1 - switch) * TURN * SLOPE_SHARES[slope])
        for f in range(columns):
            inner[f] = kept * before[slope, f] + drawn * before[SLOPES, f]
        now[slope] = np.float32(born * SLOPE_SHARES[slope])
        for lag in range(2 * reach + 1):
            source, share = turned[2 * reach - lag :], moves[slope, lag]
            for f in range(columns if share else 0):
                now[slope, f] += share * source[f]
        for f in range(columns):
            now[slope, f] *= seen[f]
            now[SLOPES, f] += now[slope, f]
    total = np.float32(0)
    for f in range(columns):
        total += now[SLOPES, f]
    return float(total), float(scale * (switch * sounding + (1 - switch) * silent) * seen[columns])


@kernel
def _quantiles(mass: Floats, total: float, found: Floats) -> None:
    f, below = 0, 0.0
    for which in (1, 0, 2):
        while f < len(mass) - 1 and below + mass[f] < SHARES[which] * total:
            below += mass[f]
            f += 1
        found[which] = f - 0.5 + min((SHARES[which] * total - below) / (mass[f] + 1e-300), 1.0)
