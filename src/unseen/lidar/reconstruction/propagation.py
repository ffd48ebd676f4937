"""Each pixel's rough depth, by loopy belief propagation over the labels. It needs no starting guess.

Messages cross the image from each of its four corners. A pixel hears the geometric mean of its two upstream
neighbours, weighs that by its own likelihood, and passes its belief on, a little blurred and with a small
chance of a jump to any depth or to no surface.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.kernels import kernel
from ...core.threads import in_threads, spans
from ...core.types import Floats, Ints
from ..denoising.levels import Levels
from ..model.likelihood import LEAST_LOG, log_ratio, relative
from ..model.window import Window
from .tiles import by_tiles

DRIFT = (0.86, 0.063, 0.006, 0.001)  # The chance that a surface moves 0, 1, 2 or 3 labels between pixels.
ROUGH_DRIFT = (0.36, 0.21, 0.08, 0.03)  # The same, where returns are taken to be broad.
PEAK = 2  # Labels on each side of the best that belong to the same surface.


class Belief(NamedTuple):
    delay: Floats
    presence: Floats


class Prior(NamedTuple):
    """What is expected of the surfaces, before a pixel's photons are seen."""

    labels: Floats  # The weight of each.
    empty: float  # The weight of having no surface, beside 1 for having one.
    jump: float  # The chance that a neighbour is anywhere else.
    earlier: Belief | None = None  # In a film, the last frame.
    staying: float = 0.0  # The chance that a pixel still holds what it held then.


def propagate(window: Window, levels: Levels, expected: Prior) -> Belief:
    """Find the best label in each pixel, and the probability that it holds a surface."""
    return Belief(*by_tiles(window, partial(_tile, window, *levels.flat, expected)))


def _tile(window: Window, reflectivity: Floats, background: Floats, expected: Prior, pixels: Ints) -> Floats:
    prior = (np.r_[expected.labels / expected.labels.sum(), expected.empty] / (1 + expected.empty)).astype(
        np.float32
    )
    likelihood, down, up = np.empty((3, *pixels.shape, len(window.labels)), np.float32)
    nothing, down_empty, up_empty = np.empty((3, *pixels.shape), np.float32)
    found = np.empty((*pixels.shape, 2), np.float32)
    strips = spans(len(pixels), 1 + 300_000 // likelihood[0].size)

    def weigh(rows: slice) -> None:
        some, scores = pixels[rows].ravel(), likelihood[rows].reshape(-1, len(window.labels))
        log_ratio(window, some, reflectivity[some], background[some], scores)
        if window.scan.gate is not None:  # Else a surface outside the gate would cost nothing to believe in.
            scores += np.log(window.recorded(some[:, None], window.labels[None]).mean(axis=2) + 1e-3)
        if expected.earlier:
            gap = (window.labels - expected.earlier.delay.ravel()[some, None]) / (2 * window.width)
            stays = expected.staying * expected.earlier.presence.ravel()[some, None]
            scores += np.log(
                1 - stays + stays * np.exp(-(gap**2) / 2) * len(window.labels) / (5 * window.width)
            )
        lead = -relative(scores)
        nothing[rows] = np.exp(lead.clip(LEAST_LOG, -LEAST_LOG)).reshape(-1, pixels.shape[1])

    def pick(rows: slice) -> None:
        volumes = likelihood[rows], down[rows], up[rows]
        _pick(*volumes, nothing[rows], down_empty[rows] * up_empty[rows], prior, window.labels, found[rows])

    drift = ROUGH_DRIFT if window.blur else DRIFT
    in_threads(weigh, strips)
    in_threads(
        lambda way: _sweep(likelihood, nothing, prior, expected.jump, drift, *way),
        [(True, down, down_empty), (False, up, up_empty)],
    )
    in_threads(pick, strips)
    return found


@kernel
def _sweep(
    likelihood: Floats,
    nothing: Floats,
    prior: Floats,
    jump: float,
    drift: tuple[float, ...],
    downward: bool,
    heard: Floats,
    heard_empty: Floats,
) -> None:
    """Sweep from both upper corners, or both lower. Leave the product of what each pixel heard."""
    rows, columns, labels = likelihood.shape
    sent = np.empty((2, columns, labels + 1), np.float32)
    belief, leap = np.zeros(labels + 6, np.float32), prior * np.float32(jump)
    inner = belief[3:]
    for turn in range(rows):
        y = turn if downward else rows - 1 - turn
        for corner in range(2):
            for place in range(columns):
                x = columns - 1 - place if corner else place
                # At the border, the one upstream neighbour speaks for both.
                beside = sent[corner, place - 1] if place else sent[corner, 0] if turn else prior
                out = sent[corner, place]
                above = out if turn else beside
                own, product = likelihood[y, x], heard[y, x]
                for k in range(labels):
                    inner[k] = np.sqrt(beside[k] * above[k])
                total = np.float32(0)
                for k in range(labels):
                    product[k] = product[k] * inner[k] if corner else inner[k]
                    inner[k] *= own[k]
                    total += inner[k]
                void = np.sqrt(beside[labels] * above[labels])
                heard_empty[y, x] = heard_empty[y, x] * void if corner else void
                scale = np.float32(1) / (total + void * nothing[y, x])
                d0, d1 = scale * np.float32(drift[0]), scale * np.float32(drift[1])
                d2, d3 = scale * np.float32(drift[2]), scale * np.float32(drift[3])
                for k in range(labels):
                    near = d0 * belief[k + 3] + d1 * (belief[k + 2] + belief[k + 4])
                    out[k] = (
                        leap[k]
                        + near
                        + d2 * (belief[k + 1] + belief[k + 5])
                        + d3 * (belief[k] + belief[k + 6])
                    )
                out[labels] = leap[labels] + scale * void * nothing[y, x]


@kernel
def _pick(
    likelihood: Floats,
    down: Floats,
    up: Floats,
    nothing: Floats,
    heard_empty: Floats,
    prior: Floats,
    delays: Floats,
    found: Floats,
) -> None:
    rows, columns, labels = likelihood.shape
    # Each of the four messages carries the prior of emptiness, and it should count once.
    once = (labels * prior[labels]) ** -3 if prior[labels] > 0 else 0.0
    belief = np.empty(labels, np.float32)
    ranks = belief.view(np.int32)  # Positive floats sort as their bits do, and integer maxima vectorise.
    for y in range(rows):
        for x in range(columns):
            own, first, second, total = likelihood[y, x], down[y, x], up[y, x], np.float32(0)
            for k in range(labels):
                belief[k] = own[k] * first[k] * second[k]
                total += belief[k]
            found[y, x, 1] = total / (total + nothing[y, x] * heard_empty[y, x] * once)
            top, best, mass, moment = np.int32(0), 0, 1e-37, 0.0
            for k in range(labels):
                top = max(top, ranks[k])
            while ranks[best] != top:
                best += 1
            for k in range(max(best - PEAK, 0), min(best + PEAK + 1, labels)):
                if abs(delays[k] - delays[best]) <= PEAK:
                    mass, moment = mass + belief[k], moment + belief[k] * (delays[k] - delays[best])
            found[y, x, 0] = delays[best] + moment / mass
