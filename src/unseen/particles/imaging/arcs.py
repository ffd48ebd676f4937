"""Where particles are ellipses, complete those that are partly hidden, from the arcs that show."""

import numpy as np
from scipy import ndimage

from ...core.types import Mask, Samples
from . import contours
from .contours import Ellipse, fit_ellipse

# Tolerances.
CONCAVE_TURN = 0.2  # Radians. Less would part wobbling bubbles; more would miss deep overlaps.
ON_RIM = 0.15, 0.015  # An arc is an ellipse's within these pixels, plus this share of its radius.
LEAST_SEEN = 0.4  # The share of a rim that fixes an ellipse.
THINNEST = 0.4  # Minor over major. A shallow arc fits a thin ellipse, whatever it belongs to.
FEWEST_POINTS = 6  # One more than an ellipse has parameters.


def is_elliptical(contour: Samples, is_free: Mask) -> bool:
    return _shared_ellipse([contour[is_free]]) is not None


def whole_outlines(contour: Samples, is_free: Mask) -> list[Samples]:
    """Return the ellipses whose arcs make up an outline, or else the outline itself."""
    if is_free.all() and is_elliptical(contour, is_free):
        return [contour]
    waiting = sorted(_convex_arcs(contour, is_free), key=len, reverse=True)
    ellipses, explained = list[Ellipse](), 0
    while waiting:  # The longest arcs choose their partners first.
        arcs = [waiting.pop(0)]
        for arc in waiting:
            if _shared_ellipse([*arcs, arc]):
                arcs.append(arc)
        waiting = [arc for arc in waiting if not any(arc is taken for taken in arcs)]
        ellipse = fit_ellipse(points := np.concatenate(arcs))
        # An arc whose centre lies within a larger particle is more likely a bump on it.
        is_bump = ellipse and any(
            abs(one.standardised(np.array(ellipse.centre))) < 1 and one.b > ellipse.a for one in ellipses
        )
        if ellipse and not is_bump and _is_credible(ellipse, points, contour, is_free):
            ellipses.append(ellipse)
            explained += len(points)
    if explained < is_free.sum() / 3 or (len(ellipses) == 1 and explained > 0.9 * len(contour)):
        return [contour]
    # Most of a triangle is not explained by an ellipse in one corner, and it has no waist to make it a pair.
    area = float(contours.area(contour))
    if (
        np.pi * sum(one.a * one.b for one in ellipses) < 0.8 * area
        and area > 0.93 * contours.calipers(contour[None])[2][0]
    ):
        return [contour]
    return [ellipse.rim(np.arange(contours.POINTS) * 2 * np.pi / contours.POINTS) for ellipse in ellipses]


def _convex_arcs(contour: Samples, is_free: Mask) -> list[Samples]:
    """Return the stretches between concave points and neighbours."""
    length = float(contours.perimeter(contour))
    # A turn is measured over three pixels, or more on a thick particle, so that noise does not count.
    chord = max(1, round(max(3, 0.3 * float(contours.area(contour)) / length) * len(contour) / length))
    ahead = np.roll(contour, -chord) - contour
    turn = np.angle(ahead * np.roll(ahead, chord).conj())
    breaks = np.flatnonzero(
        (turn < -CONCAVE_TURN) | ~ndimage.minimum_filter1d(is_free, chord | 1, mode="wrap")
    )
    if not len(breaks):
        return [contour]
    pieces = np.split(np.roll(contour, -breaks[0]), breaks[1:] - breaks[0])
    return [piece[1:] for piece in pieces if len(piece) > FEWEST_POINTS]


def _shared_ellipse(arcs: list[Samples]) -> Ellipse | None:
    if (ellipse := fit_ellipse(np.concatenate(arcs))) is None:
        return None
    stray = max(np.abs(ellipse.distances(arc)).mean() for arc in arcs)
    return ellipse if stray < ON_RIM[0] + ON_RIM[1] * ellipse.b else None


def _is_credible(ellipse: Ellipse, points: Samples, contour: Samples, is_free: Mask) -> bool:
    """Enough of its rim must show, and the rest must not lie where the ground was seen."""
    sectors = int(np.clip(np.pi * ellipse.b, FEWEST_POINTS, 24))
    phase = np.angle(ellipse.standardised(points)) / (2 * np.pi)
    seen = len(np.unique(np.floor(phase * sectors))) / sectors
    covers_ground = np.mean(np.abs(ellipse.standardised(contour[is_free])) < 0.85) > 0.05
    return seen >= LEAST_SEEN and (seen > 0.75 or ellipse.b > THINNEST * ellipse.a) and not covers_ground
