"""Run the network at several magnifications, and take each particle from the one that is surest of it."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from ...core.types import Floats, Samples
from . import contours
from .frames import halved, resized
from .judging import Verdict, judge, points_of
from .network import as_planes
from .regions import Level, Region

COARSEST_SIDE = 40  # Pixels. A smaller picture holds nothing that the next finer one does not show.
AFFORDABLE = 600_000  # Pixels that are looked at without first asking whether it is worth it.
PROBE_SIDE, PROBES = 192, 9  # Patches that show whether a finer magnification would find more.
SMALL = 5  # Pixels. A particle of this radius is too small for the next coarser magnification.
WORTHWHILE = 0.03  # The share of particles that a finer magnification must add.
SHARED = 0.3  # Two regions that share more of the smaller one are rival readings.
LEAST_CONFIDENCE = 0.05  # With less, a region is not even listed as left out.


def find_particles(frame: Samples) -> list[tuple[Region, Verdict]]:
    """Return the surest regions that do not overlap, the surest first."""
    levels = levels_of(frame)
    regions = [region for level in levels for region in level.regions]
    verdicts, rivals = judge(levels), _rivals(levels)
    found = []
    taken: set[tuple[float, int]] = set()
    for region, verdict in sorted(zip(regions, verdicts, strict=True), key=lambda pair: -pair[1].confidence):
        if verdict.confidence > LEAST_CONFIDENCE and taken.isdisjoint(rivals[region.step, region.label]):
            found.append((region, verdict))
            taken.add((region.step, region.label))
    return found


def levels_of(frame: Samples) -> list[Level]:
    """Look at a frame from coarse to fine, and enlarge it if it holds specks. Each level is parted twice."""
    pyramid = [frame]
    while min(pyramid[-1].shape[:2]) >= 2 * COARSEST_SIDE:
        pyramid.append(halved(pyramid[-1]))
    levels: list[Level] = []
    found = 0
    for octave, picture in reversed(list(enumerate(pyramid))):
        planes = as_planes(picture)
        if found and planes[0].size > AFFORDABLE and _small_ones(planes) <= WORTHWHILE * found:
            break
        levels.append(Level.of(planes, 2.0**octave))
        found = max(found, _count(levels[-1]))
    if levels[-1].step == 1 and _count(levels[-1], 0.8 * SMALL) > 0.2 * found:
        levels.append(Level.of(as_planes(resized(frame, 2 * len(frame), 2 * frame.shape[1])), 0.5))
    return [one for level in levels for one in (level, level.merged())]


def _count(level: Level, largest: float = np.inf) -> int:
    """Count the whole regions up to some radius that plainly look like particles."""
    points = points_of(level).mean(axis=1)
    is_plain = contours.nearest_pixels(level.maps.depth, level.within(points)) > 0.6
    fits = [region.radius < largest * level.step and not region.is_cut for region in level.regions]
    return int(np.sum(is_plain & np.array(fits, bool)))


def _small_ones(planes: Floats) -> float:
    """Estimate from some patches how many particles no coarser magnification shows."""
    sides = np.minimum(planes.shape[1:], PROBE_SIDE)
    places = (np.arange(PROBES)[:, None] * [0.618, 1 / PROBES] + 0.5 / PROBES) % 1
    counts = [
        _count(Level.of(planes[:, top : top + sides[0], left : left + sides[1]], 1), SMALL)
        for top, left in (places * (planes.shape[1:] - sides)).astype(int)
    ]
    return float(np.mean(counts) * planes[0].size / sides.prod())


def _rivals(levels: list[Level]) -> dict[tuple[float, int], set[tuple[float, int]]]:
    """Return, by step and label, the other regions that claim much of the same ground."""
    rivals = defaultdict(set)
    for coarse, fine in combinations([level for level in levels if level.regions], 2):
        rows, columns = np.nonzero(fine.labels)
        ratio, (height, width) = round(coarse.step / fine.step), coarse.labels.shape
        own = fine.labels[rows, columns].astype(np.int64)
        above = coarse.labels[np.minimum(rows // ratio, height - 1), np.minimum(columns // ratio, width - 1)]
        pairs, shared = np.unique(own << 32 | above, return_counts=True)
        own_area, above_area = np.bincount(own), np.bincount(coarse.labels.ravel()) * ratio**2
        for small, large, area in zip(pairs >> 32, pairs & 0xFFFFFFFF, shared, strict=True):
            if area > SHARED * min(own_area[small], above_area[large]):
                rivals[fine.step, small].add((coarse.step, large))
                rivals[coarse.step, large].add((fine.step, small))
    return rivals
