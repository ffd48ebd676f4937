"""Run the network at several magnifications, and take each particle from the one that is surest of it."""

import numpy as np

from ...core.types import Floats, Samples
from . import contours
from .frames import halved, resized
from .network import as_planes, predict
from .regions import LEAST_CONFIDENCE, RADII, Region, regions_in

COARSEST_SIDE = 40  # Pixels. A smaller picture holds nothing that the next finer one does not show.
AFFORDABLE = 600_000  # A unit of cost: pixels that are looked at without first asking whether it is worth it.
PROBE_SIDE, PROBES = 192, 9  # Patches that show whether a finer magnification would find more.
WORTHWHILE = 0.03  # A tolerance: the share of particles that a finer magnification must add.
SHARED = 0.3  # A tolerance: two regions that share more of the smaller one are rival readings.


def find_regions(frame: Samples) -> list[Region]:
    pyramid = [frame]
    while min(pyramid[-1].shape[:2]) >= 2 * COARSEST_SIDE:
        pyramid.append(halved(pyramid[-1]))
    candidates: list[Region] = []
    found: list[Region] = []
    inside: dict[float, Floats] = {}
    for octave in range(len(pyramid) - 1, -2, -1):
        step = 2.0**octave
        if octave < 0 and not _has_specks(found):
            break
        if frame.shape[0] * frame.shape[1] / step**2 > AFFORDABLE and not _shows_more(pyramid, octave, found):
            if found:
                break
            continue
        planes = as_planes(
            pyramid[octave] if octave >= 0 else resized(frame, 2 * len(frame), 2 * frame.shape[1])
        )
        maps = predict(planes)
        # A particle too large for this magnification was seen at the last, if there was one.
        candidates += [
            region for region in regions_in(maps, step) if region.radius < RADII[1] * step or not inside
        ]
        inside[step] = maps.inside
        # What fills most of a frame and has particles in it is their ground, such as a window.
        smaller = [one for one in candidates if contours.area(one.contour) < frame[..., 0].size / 2]
        candidates = smaller if any(one.confidence > 0.9 for one in smaller) else candidates
        found = _worth_counting(best_reading([_seconded(region, inside) for region in candidates]))
    return found


def _seconded(region: Region, inside: dict[float, Floats]) -> Region:
    """Lower a region's confidence if other magnifications that resolve it see only ground there, or a
    letter.
    """
    centre = region.contour.mean()
    points = centre + 0.6 * (region.contour[::4] - centre) + (0.5 + 0.5j)
    votes = [
        contours.nearest_pixels(image, points / step - (0.5 + 0.5j)).mean()
        for step, image in inside.items()
        if step == region.step or RADII[0] < region.radius / step < RADII[1]
    ]
    return region._replace(confidence=region.confidence * float(np.mean(votes)))


def _worth_counting(regions: list[Region]) -> list[Region]:
    """Keep the surest regions, as many as make the expected F1 greatest: false ones then balance missed
    ones.
    """
    regions = sorted(regions, key=lambda region: -region.confidence)
    right = np.cumsum([0, *(region.confidence for region in regions)])
    count = np.argmax(right / (np.arange(len(right)) + right[-1] + 1e-9))
    return [region for region in regions[:count] if region.confidence > LEAST_CONFIDENCE]


def best_reading(regions: list[Region]) -> list[Region]:
    """Choose among regions that overlap: the surest first, then any that is worth more than those it
    displaces.
    """
    if len({region.step for region in regions}) < 2:
        return regions
    rivals = _rivals(regions)
    confidence = np.array([region.confidence for region in regions])
    area = np.array([contours.area(region.contour) for region in regions])
    is_taken = np.zeros(len(regions), bool)
    for number in np.argsort(-confidence):
        is_taken[number] = not is_taken[rivals[number]].any()
    for number in np.argsort(-area):
        beaten = [rival for rival in rivals[number] if is_taken[rival]]
        # A few sure markings on a particle do not explain it.
        if not is_taken[number] and area[beaten].sum() < (confidence[number] - 0.2) * area[number] / 1.3:
            is_taken[beaten] = False
            is_taken[number] = True
    return [region for region, taken in zip(regions, is_taken, strict=True) if taken]


def _rivals(regions: list[Region]) -> list[list[int]]:
    """Return, for each region, those of other magnifications that claim much of the same ground."""
    from scipy.spatial import KDTree
    from skimage.measure import points_in_poly

    points = np.array([contours.evenly_spaced(region.contour, 32) for region in regions])
    centre = points.mean(axis=1)
    reach, area = abs(points - centre[:, None]).max(axis=1), contours.area(points)
    # Points that fill each region about evenly.
    filling = centre[:, None] + (points[:, ::2] - centre[:, None]) * np.sqrt(
        (np.arange(16) * 0.382 + 0.2) % 1
    )
    rivals: list[list[int]] = [[] for _ in regions]
    for large, near in enumerate(KDTree(_as_pairs(centre)).query_ball_point(_as_pairs(centre), 1.2 * reach)):
        for small in near:
            is_smaller = regions[small].step != regions[large].step and (area[small], small) < (
                area[large],
                large,
            )
            if (
                is_smaller
                and points_in_poly(_as_pairs(filling[small]), _as_pairs(points[large])).mean() > SHARED
            ):
                rivals[large].append(small)
                rivals[small].append(large)
    return rivals


def _as_pairs(points: Samples) -> Floats:
    return np.column_stack([points.real, points.imag])


def _has_specks(found: list[Region]) -> bool:
    """Say whether some particles are so small that the frame is worth enlarging."""
    return not found or bool(np.mean([region.radius < 4 for region in found]) > 0.2)


def _shows_more(pyramid: list[Samples], octave: int, found: list[Region]) -> bool:
    """Look at patches of a magnification, and say whether all of it would add enough particles."""
    picture, step = pyramid[max(octave, 0)], 2.0**octave
    if octave < 0:
        return bool(found)
    planes = as_planes(picture)
    sides = np.minimum(picture.shape[:2], PROBE_SIDE)
    places = (np.arange(PROBES)[:, None] * [0.618, 1 / PROBES] + 0.5 / PROBES) % 1
    seen = []
    for top, left in (places * (picture.shape[:2] - sides)).astype(int):
        patch = regions_in(predict(planes[:, top : top + sides[0], left : left + sides[1]]), step)
        patch = [region for region in patch if region.confidence > 0.5]
        seen += [r._replace(contour=r.contour + step * complex(left, top)) for r in patch if not r.is_cut]
    rivals = _rivals(seen + found) if seen else []
    new = sum(
        len(rivals[number]) != 1 or found[rivals[number][0] - len(seen)].radius > 1.5 * region.radius
        for number, region in enumerate(seen)
    )
    return bool(new * planes[0].size / (PROBES * sides.prod()) > WORTHWHILE * len(found))
