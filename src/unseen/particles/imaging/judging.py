"""A second network, which judges a frame's regions together. `training/regions.py` makes its weights.

It sees each region unrolled: what lies along the normal at each point of its outline, in the picture and in
the first network's maps. Distances are in the region's own radii, so it treats all magnifications alike.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.special import expit

from ...core.networks import run_network
from ...core.types import Floats, Mask, Samples
from . import contours
from .regions import Level, Region

POINTS = 32
OFFSETS = np.array([-1, -0.7, -0.45, -0.28, -0.15, -0.05, 0.05, 0.15, 0.28, 0.45, 0.7, 1, 1.4, 2])  # Outward.
TOGETHER = 512  # Regions that are compared with each other, at most.
# Shares of a radius: the errors of a measured point and of a grown one, and the misfit of what is no ellipse.
MEASURED, GROWN, MISFIT = 0.002, 0.1, 0.03


class Verdict(NamedTuple):
    confidence: float  # The probability that it is one particle, of which most shows.
    focus: float  # The probability that it is in focus.
    growth: Floats  # At each point, the log of how much further from the centre its whole outline lies.

    def resized(self, region: Region) -> Region:
        """Correct the size of the part that shows. The picture's edge settles it only if that is a step."""
        shown = self.growth[free_points(region)]
        if region.is_cut or not len(shown):
            return region
        outward = region.radius * np.expm1(np.median(shown)) * contours.normals(region.contour)
        return region._replace(contour=region.contour + outward)

    def completed(self, region: Region, measured: Samples) -> Samples:
        """Return the whole outline: as measured against the ground, and grown where it meets a neighbour."""
        if region.is_free.all():
            return measured
        centre, along = region.contour.mean(), np.linspace(0, POINTS, len(measured), endpoint=False)
        growth = np.interp(along, np.arange(POINTS), self.growth, period=POINTS)
        whole = np.where(region.is_free, measured, centre + (region.contour - centre) * np.exp(growth))
        # Within a crescent's horns, hidden points turn back, and would grow onto what has been measured.
        order = np.roll(np.arange(len(whole)), -abs(region.contour - centre).argmax())
        angle = np.unwrap(np.angle(region.contour[order] - centre))
        onward = np.maximum.accumulate(angle) <= np.minimum.accumulate(angle[::-1])[::-1]
        kept = order[region.is_free[order] | (onward & (angle < angle[0] + 2 * np.pi))]
        return _towards_an_ellipse(whole[kept], region.is_free[kept])


def _towards_an_ellipse(points: Samples, is_seen: Mask) -> Samples:
    """Move the hidden points onto the ellipse of the others, in so far as those lie on one."""
    rays = (points - points.mean()) / points.std()
    conic = np.c_[rays.real**2, rays.real * rays.imag, rays.imag**2, rays.real, rays.imag]

    def stretch(hidden_weight: float) -> Floats:
        """Fit conic @ terms = 1, and return the factor that takes each ray onto it."""
        weight = np.where(is_seen, 1, hidden_weight)
        terms = np.linalg.lstsq(conic * weight[:, None], weight)[0]
        square, linear = conic[:, :3] @ terms[:3], conic[:, 3:] @ terms[3:]
        return np.asarray(2 / (linear + np.sqrt(linear**2 + 4 * square.clip(0.1))))

    misfit = np.std(np.log(stretch(MEASURED / GROWN)) * is_seen)
    trust = ~is_seen / (1 + (misfit / MISFIT) ** 2)
    return np.asarray(points.mean() + points.std() * rays * stretch((misfit + MEASURED) / GROWN) ** trust)


def judge(levels: list[Level]) -> list[Verdict]:
    """Return a verdict for each region of each level, in their order."""
    profiles = unrolled(levels)
    logits = np.empty((profiles.shape[1], 2 + POINTS), np.float32)
    for first in range(parts := -(-len(logits) // TOGETHER)):
        part = profiles[None, :, first::parts].astype(np.float32)
        (logits[first::parts],) = run_network(__package__, "judge.onnx", part)
    return list(map(Verdict, *expit(logits[:, :2].T), logits[:, -POINTS:]))


def unrolled(levels: list[Level]) -> Floats:
    """Return the network's input, as (feature, region, point)."""
    sizes = np.log([region.radius for level in levels for region in level.regions] or [1])
    at = {level.step: level for level in levels}.get
    each = [_profiles(level, [at(2 * level.step), at(level.step / 2)], sizes.mean()) for level in levels]
    return np.concatenate(each, axis=1)


def points_of(level: Level) -> Samples:
    points = [contours.evenly_spaced(region.contour, POINTS) for region in level.regions]
    return np.array(points, complex).reshape(-1, POINTS)


def free_points(region: Region) -> Mask:
    """Return which of the judged points border on the ground."""
    return np.asarray(region.is_free[np.arange(POINTS) * len(region.is_free) // POINTS])


def _profiles(level: Level, neighbours: list[Level | None], usual: float) -> Floats:
    points, labels = points_of(level), np.array([region.label for region in level.regions])
    radius = np.array([region.radius for region in level.regions])[:, None]
    normals = contours.normals(points)
    places = points + OFFSETS[:, None, None] * np.maximum(radius, 3 * level.step) * normals

    def sampled(image: Floats, of: Level, outside: float = 0) -> Floats:
        here = of.within(places)
        values = map_coordinates(image, [here.imag, here.real], order=1, mode="grid-constant", cval=outside)
        return np.asarray(values)

    owner = contours.nearest_pixels(level.labels, level.within(places))
    reach = abs(points - points.mean(axis=1, keepdims=True))
    turn = np.angle(contours.following(normals) * normals.conj())
    shape = np.log(radius / level.step / 8), np.log(radius) - usual, np.log(reach / radius + 0.1), 2 * turn
    features = [
        *(sampled(plane, level) for plane in level.planes),
        sampled(level.maps.inside, level, -1),
        sampled(level.maps.depth, level),
        4 * sampled(level.maps.doubt, level),
        np.where(owner == labels[:, None], 1, -1.0 * (owner > 0)),
        *(sampled(other.maps.depth, other) if other else -np.ones(places.shape) / 2 for other in neighbours),
        np.broadcast_arrays(*shape),
    ]
    return np.concatenate(features, dtype=np.float16)
