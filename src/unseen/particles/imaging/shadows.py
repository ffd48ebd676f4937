"""Find the shadows in an evenly lit frame, and the ellipses that cast them."""

import numpy as np
from scipy import ndimage

from ...core.types import Floats, Mask, Samples
from .edges import sharpened
from .ellipses import SMALLEST, Ellipse, Fate, Sighting, ellipse_of_pixels, fit_ellipse
from .splitting import SECTORS, area, convex_arcs, evenly_spaced, gathered, share_seen, solidity

TRACED_DEPTH = 0.4  # Share of the shadows' depth at which they are traced. Under a half closes thin rims.
FAINTEST = 0.1  # A shadow must block this share of the light,
NOISE_SDS = 4.0  # and stand this far clear of the noise.
NOISY = 0.03  # Noise above this would fray the contours, so the frame is smoothed by a pixel.
LARGEST_CENTRE = 0.02  # Share of the frame. A larger bright patch may be a window, so it is not filled.
LEAST_SEEN = 0.4  # Share of a rim. Shorter arcs do not fix an ellipse.
MOSTLY_SEEN = 0.75  # Share of a rim that is proof enough, even if a gap lets the light into the centre.
LEAST_SOLIDITY = 0.93  # Share of its convex hull that one dented bubble fills. Most pairs fill less.
LEAST_SHADED = 0.9  # Share of an ellipse's inner rim that must lie in its shadow.
INNER_RIM = 0.85  # Size of that rim, which leaves room for a bubble to wobble.
THINNEST_PARTIAL = 0.4  # Minor / major. A shallow arc fits a thin ellipse, whatever it belongs to.
THINNEST = 0.1  # Minor / major. Anything thinner is a scratch or a wall.
MEDIAN_SDS = 0.6745  # The median size of a Gaussian error.
SAMPLED_ROWS = 256  # Enough to tell a frame's noise and depth.


def find_shadows(light: Floats) -> tuple[list[Sighting], float]:
    """Return every outline in a frame, and the share of the frame in shadow."""
    noise = _noise(light)
    if noise > NOISY:  # Smoothing does better than halve it only if the pixels are independent.
        light, noise = ndimage.gaussian_filter(light, 1.0), noise / 2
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
            found = [
                _judged(ellipse, points, light)
                for contour in _contours(light[around] - level, clump)
                for ellipse, points in _particles(corner + contour, light.shape)
            ]
            sightings.extend(found or [_rejected(clump, corner, light.shape)])
    return sightings, np.count_nonzero(shadow) / shadow.size


def _noise(light: Floats) -> float:
    """Return the noise's sd, from the median step between pixels two apart."""
    rows = light[:: 1 + len(light) // SAMPLED_ROWS]
    return float(np.median(np.abs(rows[:, 2:] - rows[:, :-2])) / (MEDIAN_SDS * np.sqrt(2)))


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


def _contours(excess: Floats, clump: Mask) -> list[Samples]:
    """Return a clump's closed contours. At the border, they run just beyond the last pixel."""
    from skimage.measure import find_contours

    size = np.abs(excess) + 1e-6
    signed = np.pad(np.where(clump, -size, size), 1, constant_values=1)
    lines = find_contours(signed, 0, positive_orientation="high")
    return [evenly_spaced(line[:, 1] + 1j * line[:, 0]) - (1 + 1j) for line in lines]


def _particles(contour: Samples, shape: tuple[int, ...]) -> list[tuple[Ellipse, Samples]]:
    """Return the credible ellipses along a contour, each with its points."""
    on_border = _is_beyond(contour, shape)
    credible = []
    for ellipse, points in gathered(convex_arcs(contour, on_border)):
        seen = share_seen(ellipse, points) if ellipse.b > THINNEST * ellipse.a else 0
        plausible = seen >= LEAST_SEEN and ellipse.b > THINNEST_PARTIAL * ellipse.a
        if seen >= MOSTLY_SEEN or (plausible and _is_shaded(ellipse, contour, shape)):
            credible.append((ellipse, points))
    explained = sum(len(points) for _, points in credible) / len(contour)
    if len(credible) > 1 or explained >= MOSTLY_SEEN or on_border.any():
        return credible
    whole = fit_ellipse(contour)  # A wobbling bubble is nearly convex, though its arcs share no ellipse.
    if whole is not None and whole.b > THINNEST * whole.a and solidity(contour) > LEAST_SOLIDITY:
        return [(whole, contour)]
    return credible


def _judged(traced: Ellipse, points: Samples, light: Floats) -> Sighting:
    ellipse, blur = sharpened(traced, points, light)
    if not ellipse.is_within(light.shape):
        return Sighting(ellipse, Fate.CUT)
    if 2 * min(ellipse.b, traced.b) < SMALLEST:
        return Sighting(ellipse, Fate.SMALL)
    return Sighting(ellipse, Fate.KEPT if np.isfinite(blur) else Fate.BLURRED, blur)


def _rejected(clump: Mask, corner: complex, shape: tuple[int, ...]) -> Sighting:
    rows, columns = np.nonzero(clump)
    whole = ellipse_of_pixels(corner + columns + 1j * rows)
    if not whole.is_within(shape):
        return Sighting(whole, Fate.CUT)
    return Sighting(whole, Fate.SMALL if 2 * whole.b < SMALLEST else Fate.IRREGULAR)


def _is_shaded(ellipse: Ellipse, contour: Samples, shape: tuple[int, ...]) -> bool:
    """Say whether the part of an ellipse that is in the frame lies on the dark side of a contour."""
    from skimage.measure import points_in_poly

    rim = ellipse.centre + INNER_RIM * (ellipse.rim(SECTORS) - ellipse.centre)
    inside = points_in_poly(np.c_[rim.real, rim.imag], np.c_[contour.real, contour.imag])
    dark = inside if area(contour) > 0 else ~inside
    return bool(np.mean(dark | _is_beyond(rim, shape)) >= LEAST_SHADED)


def _is_beyond(points: Samples, shape: tuple[int, ...]) -> Mask:
    x, y = points.real, points.imag
    return np.asarray((x < 0) | (y < 0) | (x > shape[1] - 1) | (y > shape[0] - 1))
