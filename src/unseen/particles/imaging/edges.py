"""Move an ellipse to where its edge would lie without blur."""

import numpy as np
from scipy import ndimage

from ...core.types import Floats, Samples
from .ellipses import Ellipse

PROFILES = 24  # Taken across each edge. Their median ignores highlights and neighbours.
STEP = 0.5  # Pixels between the samples of a profile.
QUARTILE_SDS = 1.349  # A Gaussian edge rises from a quarter to three quarters in this many sds.


def sharpened(ellipse: Ellipse, points: Samples, light: Floats) -> tuple[Ellipse, float]:
    """Return the corrected ellipse and the blur, which is infinite if there is no edge.

    The edge lies halfway between the particle's own darkness and full light. Blur pulls that
    level inwards by blur² curvature / 2.
    """
    points = points[:: max(1, len(points) // PROFILES)]
    unit = ellipse.standardised(points)
    normals = np.exp(1j * (np.angle(unit.real / ellipse.a + 1j * unit.imag / ellipse.b) + ellipse.angle))
    steps = int(ellipse.b / STEP) + 2
    offsets = STEP * np.arange(-steps, steps + 1)
    places = points[:, None] + normals[:, None] * offsets
    profile = np.median(
        ndimage.map_coordinates(light, [places.imag, places.real], order=1, mode="nearest"), 0
    )
    darkest = int(np.argmin(profile[:steps]))
    rising = np.maximum.accumulate(profile[darkest:])
    levels = rising[0] + (1 - rising[0]) * np.array([0.25, 0.5, 0.75])
    if not rising[0] < levels[2] < rising[-1]:
        return ellipse, np.inf
    inner, half, outer = np.interp(levels, rising, offsets[darkest:])
    blur = float(outer - inner) / QUARTILE_SDS
    a, b = max(ellipse.a + half, STEP), max(ellipse.b + half, STEP)
    # The formula holds while the blur is small beside the radius of curvature.
    a, b = a + blur * min(blur * a / b**2, 1) / 2, b + blur * min(blur * b / a**2, 1) / 2
    return ellipse._replace(a=a, b=b), blur
