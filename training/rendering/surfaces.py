"""A scene's geometry at each pixel, before any light falls on it."""

import math
from typing import NamedTuple

import numpy as np

from unseen.core.kernels import kernel
from unseen.core.types import Floats, Ints, Samples

from .scenes import Scene

PROFILE_POINTS = 65


class Surfaces(NamedTuple):
    owner: Ints  # Which particle is on top, counted from 1. The ground is 0.
    height: Floats
    inset: Floats  # The distance to the owner's outline.
    inward: Floats  # The same, as a share of the way to its spine.
    absorbed: Floats  # The optical depth of all the particles together.
    defocus: Floats  # Of each particle.


def rasterise(
    scene: Scene, side: int, *, relief: Floats, bevel: float, absorption: Floats, defocus: Floats
) -> Surfaces:
    """Lay the particles on a grid of pixels.

    Parameters
    ----------
    relief
        A particle's height over its radius, from its outline to its spine.
    bevel
        The share of its height that follows the distance to its outline instead, which gives facets.
    absorption
        Each particle's optical depth, from its outline to its spine.
    defocus
        The standard deviation of the blur of each one's shadow.
    """
    surfaces = Surfaces(np.zeros((side, side), np.int32), *np.zeros((4, side, side), np.float32), defocus)
    _paint(scene, relief, bevel, absorption, defocus, surfaces)
    return surfaces


@kernel
def _paint(
    scene: Scene, relief: Floats, bevel: float, absorption: Floats, defocus: Floats, surfaces: Surfaces
) -> None:
    side = len(surfaces.owner)
    insets = np.empty(side, np.float32)
    crossings = np.empty(side, np.int32)
    for n in range(len(scene.centre)):
        corners = scene.corners[n] + scene.centre[n]
        margin = 1 + 3 * defocus[n]
        left = max(int(corners.real.min() - margin), 0)
        width = min(int(corners.real.max() + margin) + 1, side) - left
        spine, radius = scene.spine[n], scene.radius[n]
        for y in range(
            max(int(corners.imag.min() - margin), 0), min(int(corners.imag.max() + margin) + 1, side)
        ):
            _row_insets(corners - complex(left, y), width, insets, crossings)
            for x in range(left, left + width):
                inset = insets[x - left]
                if inset < -margin:
                    continue
                point = complex(x, y) - scene.centre[n]
                along = (point * spine.conjugate()).real / (spine.real**2 + spine.imag**2 + 1e-9)
                point -= min(max(along, -1.0), 1.0) * spine
                inward = max(inset, 0.0) / (max(inset, 1e-6) + math.sqrt(point.real**2 + point.imag**2))
                covered = 1.0 if inset > margin else 1 / (1 + math.exp(-1.7 * inset / defocus[n]))
                blocked = 1 - math.exp(-_at(absorption[n], inward))
                surfaces.absorbed[y, x] -= math.log(1 - covered * blocked + 1e-6)
                height = scene.altitude[n] + (1 - bevel) * radius * _at(relief, inward)
                height += bevel * min(inset, radius * relief[-1])
                if inset > 0 and height > surfaces.height[y, x]:
                    surfaces.owner[y, x] = n + 1
                    surfaces.height[y, x] = height
                    surfaces.inset[y, x] = inset
                    surfaces.inward[y, x] = inward


@kernel
def _at(profile: Floats, share: float) -> float:
    place = min(share, 0.9999) * (len(profile) - 1)
    return float(profile[int(place)] + place % 1 * (profile[int(place) + 1] - profile[int(place)]))


@kernel
def _row_insets(corners: Samples, width: int, insets: Floats, crossings: Ints) -> None:
    """Fill in the distance from the points 0, 1, 2... to a polygon, negative outside it."""
    insets[:] = 1e9
    crossings[:] = 0
    for corner in range(len(corners)):
        start, edge = corners[corner - 1], corners[corner] - corners[corner - 1]
        x, y, dx, dy = (
            np.float32(start.real),
            np.float32(start.imag),
            np.float32(edge.real),
            np.float32(edge.imag),
        )
        inverse = np.float32(1 / (dx * dx + dy * dy + 1e-12))
        crossing = x - y * dx / dy if (start.imag > 0) != (corners[corner].imag > 0) else np.float32(-1e9)
        for place in range(width):
            offset = np.float32(place) - x
            share = min(max((offset * dx - y * dy) * inverse, np.float32(0)), np.float32(1))
            insets[place] = min(insets[place], (offset - share * dx) ** 2 + (y + share * dy) ** 2)
            crossings[place] += np.float32(place) < crossing
    for place in range(width):
        insets[place] = np.sqrt(insets[place]) * (2 * (crossings[place] % 2) - 1)
