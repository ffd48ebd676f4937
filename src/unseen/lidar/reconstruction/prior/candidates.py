"""The surfaces that a pixel might hold."""

from typing import NamedTuple

import numpy as np

from ....core.kernels import kernel
from ....core.types import Floats, Ints
from .maps import NEAR, Evidence, Maps

DISTINCT = 1.8  # Pulse widths between two candidates.
MOST = 7  # Candidates for one pixel: its own, four of its neighbours', its photons' best, and one between.
SURPRISE = 4.0  # Nats by which a pixel's own photons must prefer a depth, for that to be a candidate too.
LIKELY = 0.3  # The presence from which a neighbour's surface is a candidate.
OWN, NEIGHBOUR, PHOTONS, BETWEEN = range(4)


class Candidates(NamedTuple):
    """Those of one pixel lie together, with its own first."""

    owner: Ints  # Its place among the pixels that were asked about.
    source: Ints  # The pixel of the tile whose surface it is.
    kind: Ints
    plane: Floats  # The delay and its two slopes.
    span: Floats  # Between the nearest and the farthest of the owner's.


def candidates_of(maps: Maps, evidence: Evidence, places: Ints) -> Candidates:
    numbers, planes = np.empty((MOST * len(places), 3), int), np.empty((MOST * len(places), 4), np.float32)
    count = _propose(maps, evidence, places, numbers, planes)
    owner, source, kind = numbers[:count].T.copy()
    return Candidates(owner, source, kind, planes[:count, :3].copy(), planes[:count, 3].copy())


@kernel
def _propose(maps: Maps, evidence: Evidence, places: Ints, numbers: Ints, planes: Floats) -> int:
    delays, slopes_y, slopes_x, presences = maps.delay, maps.slope_y, maps.slope_x, maps.presence
    ratios, label_of, _, stencil, width = evidence
    (rows, columns), level = delays.shape, np.float32(0)
    count, reach = 0, NEAR if rows > 1 and columns > 1 else 8
    for owner in range(len(places)):
        y, x = divmod(places[owner], columns)
        first, best, low, high = count, 0.0, 1e30, -1e30
        for j in range(-1, reach + 2):
            v, u, kind = y, x, OWN if j < 0 else NEIGHBOUR if j < reach else PHOTONS + j - reach
            if kind == NEIGHBOUR:
                v, u = y + stencil[j, 0], x + stencil[j, 1]
                if not (
                    0 <= v < rows
                    and 0 <= u < columns
                    and presences[v, u] > LIKELY
                    and count < first + MOST - 2
                ):
                    continue
            slope_y, slope_x = (slopes_y[v, u], slopes_x[v, u]) if kind <= NEIGHBOUR else (level, level)
            delay = delays[v, u] + slope_y * np.float32(y - v) + slope_x * np.float32(x - u)
            if kind > NEIGHBOUR:
                delay = maps.peak[y, x] if kind == PHOTONS else np.float32((low + high) / 2)
            is_new = True
            for other in range(first, count):
                is_new &= abs(delay - planes[other, 0]) > DISTINCT * width
            if not (high - low > 2 * DISTINCT * width if kind == BETWEEN else is_new):
                continue
            label = label_of[min(max(int(delay + 0.5), 0), len(label_of) - 1)]
            support = ratios[y, x, label] if label >= 0 else 0.0
            if kind == PHOTONS and support < best + SURPRISE:
                continue
            numbers[count, 0], numbers[count, 1], numbers[count, 2] = owner, v * columns + u, kind
            planes[count, 0], planes[count, 1], planes[count, 2] = delay, slope_y, slope_x
            if kind <= NEIGHBOUR and presences[v, u] > LIKELY:
                low, high = min(low, delay), max(high, delay)
            best = max(best, support)
            count += 1
        for row in range(first, count):
            planes[row, 3] = max(high - low, 0)
    return count
