"""Part the contour of a clump at its concave points, and gather the arcs that share an ellipse."""

import numpy as np

from ...core.types import Mask, Samples
from .ellipses import Ellipse, fit_ellipse

SHORTEST_CHORD = 3  # Pixels over which a turn is measured. Fewer would see the noise.
CHORD_SHARE = 0.15  # Of the clump's thickness, where that is longer, so that magnification does not matter.
CONCAVE_TURN = 0.2  # Radians. Less would part wobbling bubbles; more would miss deep overlaps.
FEWEST_POINTS = 6  # One more than an ellipse has parameters.
SHARED_PIXELS = 0.15  # Arcs share an ellipse if they stray from it by this much,
SHARED_SHARE = 0.015  # plus this share of its radius.
SECTORS = 36  # Into which a rim is divided, to tell how much of it was seen.


def area(contour: Samples) -> float:
    """Return the area enclosed: above zero around a shadow, and below around a hole."""
    return float((contour.conj() * np.roll(contour, -1)).imag.sum() / 2)


def solidity(contour: Samples) -> float:
    """Return the share of its convex hull that a contour encloses."""
    from scipy.spatial import ConvexHull

    return area(contour) / float(ConvexHull(np.c_[contour.real, contour.imag], qhull_options="QJ").volume)


def evenly_spaced(contour: Samples) -> Samples:
    """Return points a pixel apart on a contour whose last point repeats its first."""
    along = np.concatenate([[0], np.abs(np.diff(contour)).cumsum()])
    places = np.linspace(0, along[-1], max(round(along[-1]), FEWEST_POINTS), endpoint=False)
    return np.asarray(np.interp(places, along, contour))


def convex_arcs(contour: Samples, on_border: Mask) -> list[Samples]:
    """Return the stretches between concave points and the border: the whole contour, if it has none."""
    chord = max(SHORTEST_CHORD, round(CHORD_SHARE * 2 * area(contour) / len(contour)))
    ahead = np.roll(contour, -chord) - contour
    turn = np.angle(ahead * np.roll(ahead, chord).conj())
    breaks = np.flatnonzero((turn < -CONCAVE_TURN) | on_border)
    if not len(breaks):
        return [contour]
    pieces = np.split(np.roll(contour, -breaks[0]), breaks[1:] - breaks[0])
    return [piece[1:] for piece in pieces if len(piece) > FEWEST_POINTS]


def gathered(arcs: list[Samples]) -> list[tuple[Ellipse, Samples]]:
    """Return each particle's ellipse and points. The longest arcs choose their partners first."""
    waiting = sorted(arcs, key=len, reverse=True)
    particles = []
    while waiting:
        points = waiting.pop(0)
        ellipse = fit_ellipse(points)
        unclaimed = []
        for arc in waiting:
            near = abs(arc[0] - points[0]) < 2 * len(points)
            shared = _shared_ellipse(points, arc) if near else None
            if shared is None:
                unclaimed.append(arc)
            else:
                ellipse, points = shared, np.concatenate([points, arc])
        waiting = unclaimed
        if ellipse is not None:
            particles.append((ellipse, points))
    return particles


def share_seen(ellipse: Ellipse, points: Samples) -> float:
    """Return the share of the rim along which there are points."""
    sectors = min(SECTORS, max(int(np.pi * ellipse.b), FEWEST_POINTS))
    phase = np.angle(ellipse.standardised(points)) / (2 * np.pi)
    return len(np.unique(np.floor(phase * sectors))) / sectors


def _shared_ellipse(points: Samples, arc: Samples) -> Ellipse | None:
    ellipse = fit_ellipse(np.concatenate([points, arc]))
    if ellipse is None:
        return None
    stray = max(ellipse.distances(part).mean() for part in (points, arc))
    return ellipse if stray < SHARED_PIXELS + SHARED_SHARE * ellipse.b else None
