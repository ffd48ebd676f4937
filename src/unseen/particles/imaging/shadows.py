"""Find the shadows in an evenly lit frame, and the ellipses that cast them."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ...core.types import Floats, Mask, Samples
from .edges import sharpened
from .ellipses import SMALLEST, Ellipse, Fate, Sighting, ellipse_of_pixels
from .splitting import area, convex_arcs, evenly_spaced, gathered, share_seen

TRACED_DEPTH = 0.4  # Share of the shadows' depth at which they are traced. Under a half closes thin rims.
FAINTEST = 0.1  # A shadow must block this share of the light,
NOISE_SDS = 4.0  # and stand this far clear of the noise.
NOISY = 0.03  # Noise above this would fray the contours, so the frame is smoothed by a pixel.
LARGEST_CENTRE = 0.02  # Share of the frame. A larger bright patch may be a window, so it is not filled.
LEAST_SEEN = 0.4  # Share of a rim. Shorter arcs do not fix an ellipse.
LEAST_SHADED = 0.9  # Share of an ellipse's inner rim that must lie in its shadow.
INNER_RIM = 0.85  # Size of that rim, which leaves room for a bubble to wobble.
THINNEST = 0.1  # Minor / major. Anything thinner is a scratch or a wall.
SAMPLED_ROWS = 256  # Enough to tell a frame's noise and depth.


def find_shadows(light: Floats) -> tuple[list[Sighting], float]:
    """Return every outline in a frame, and the share of the frame in shadow."""
    if _noise(light) > NOISY:
        noise = _noise(light) / 2  # Smoothing does better than this only if pixels are independent.
        light = ndimage.gaussian_filter(light, 1.0)
    else:
        noise = _noise(light)
    faintest = 1 - max(FAINTEST, NOISE_SDS * noise)
    shaded = light[light < faintest]
    if not shaded.size:
        return [], 0.0
    depth = 1 - np.quantile(shaded[:: 1 + shaded.size // SAMPLED_ROWS**2], 0.1)
    level = min(faintest, float(1 - TRACED_DEPTH * depth))
    shadow = _filled(light < level)
    clumps, _ = ndimage.label(shadow)
    sightings: list[Sighting] = []
    for number, box in enumerate(ndimage.find_objects(clumps), 1):
        if min(side.stop - side.start for side in box) > 2:  # Anything narrower is noise.
            around = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
            corner = complex(around[1].start, around[0].start)
            clump = clumps[around] == number
            contour = corner + _contour(light[around] - level, clump)
            sightings.extend(_sightings(contour, clump, corner, light))
    return sightings, np.count_nonzero(shadow) / shadow.size


def _noise(light: Floats) -> float:
    """Return the noise's sd, from the median step between pixels two apart."""
    rows = light[:: 1 + len(light) // SAMPLED_ROWS]
    return float(np.median(np.abs(rows[:, 2:] - rows[:, :-2]))) / (0.6745 * np.sqrt(2))


def _filled(shadow: Mask) -> Mask:
    """Fill the bright centres of bubbles."""
    patches, _ = ndimage.label(~shadow)
    for number, box in enumerate(ndimage.find_objects(patches), 1):
        enclosed = all(
            side.start > 0 and side.stop < end for side, end in zip(box, shadow.shape, strict=True)
        )
        if enclosed and patches[box].size < LARGEST_CENTRE * shadow.size:
            shadow[box] |= patches[box] == number
    return shadow


def _contour(excess: Floats, clump: Mask) -> Samples:
    """Return a clump's outer contour. Where it meets the border, it runs just beyond the last pixel."""
    from skimage.measure import find_contours

    size = np.abs(excess) + 1e-6
    signed = np.pad(np.where(clump, -size, size), 1, constant_values=1)
    contours = [
        line[:, 1] + 1j * line[:, 0] for line in find_contours(signed, 0, positive_orientation="high")
    ]
    return evenly_spaced(max(contours, key=area)) - (1 + 1j)


def _sightings(contour: Samples, clump: Mask, corner: complex, light: Floats) -> Iterator[Sighting]:
    height, width = light.shape
    x, y = contour.real, contour.imag
    on_border = (x < 0) | (y < 0) | (x > width - 1) | (y > height - 1)
    particles = gathered(convex_arcs(contour, on_border))
    credible = [
        (ellipse, points)
        for ellipse, points in particles
        if ellipse.b > THINNEST * ellipse.a
        and share_seen(ellipse, points) >= LEAST_SEEN
        and _is_shaded(ellipse, contour, light.shape)
    ]
    if not credible:
        rows, columns = np.nonzero(clump)
        whole = ellipse_of_pixels(corner + columns + 1j * rows)
        small = 2 * whole.b < SMALLEST
        yield Sighting(whole, Fate.CUT if on_border.any() else Fate.SMALL if small else Fate.IRREGULAR)
    for traced, points in credible:
        ellipse, blur = sharpened(traced, points, light)
        if not ellipse.is_within(light.shape):
            yield Sighting(ellipse, Fate.CUT)
        elif 2 * min(ellipse.b, traced.b) < SMALLEST:
            yield Sighting(ellipse, Fate.SMALL)
        else:
            yield Sighting(ellipse, Fate.KEPT if np.isfinite(blur) else Fate.BLURRED, blur)


def _is_shaded(ellipse: Ellipse, contour: Samples, shape: tuple[int, ...]) -> bool:
    """Say whether the part of an ellipse that is in the frame lies within a contour."""
    from skimage.measure import points_in_poly

    rim = ellipse.centre + INNER_RIM * (ellipse.rim(36) - ellipse.centre)
    beyond = (rim.real < 0) | (rim.imag < 0) | (rim.real > shape[1] - 1) | (rim.imag > shape[0] - 1)
    inside = points_in_poly(np.c_[rim.real, rim.imag], np.c_[contour.real, contour.imag])
    return bool(np.mean(inside | beyond) >= LEAST_SHADED)
