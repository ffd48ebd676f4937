"""Move the network's outline to where the edge lies in the picture itself."""

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.special import ndtr

from ...core.types import Floats, Mask, Samples
from . import contours
from .regions import Region

SAMPLES = 41  # Of each profile across the edge.
PLACE_SD = 0.45  # A prior: the network's error in an edge's place, in its own pixels.
QUARTILE_SDS = 1.349  # A Gaussian edge rises from a quarter to three quarters in this many sds.


def sharpened(region: Region, frame: Samples) -> tuple[Samples, float]:
    """Return the outline, and the standard deviation of its blur, which is NaN if no edge shows.

    The edge lies halfway between the particle's own shade and the ground's. Blur of standard deviation s
    pulls that level inward by s² κ / 2, where κ is the curvature.
    """
    contour = region.contour
    spacing = float(contours.perimeter(contour)) / len(contour)
    reach = min(max(3.5 * region.step, 0.3 * region.radius), max(region.radius, 3))
    beyond = contour + reach * contours.normals(contour)
    is_usable = region.is_free & (beyond.real > -1) & (beyond.real < frame.shape[1])
    is_usable &= (beyond.imag > -1) & (beyond.imag < frame.shape[0])
    if is_usable.mean() < 0.2:
        return contour, np.nan
    for is_first in (True, False):
        normal, offsets = contours.normals(contour), np.linspace(-reach, reach, SAMPLES)
        profiles = _rising(frame, contour[:, None] + normal[:, None] * offsets, is_usable)
        typical = np.median(profiles[is_usable], axis=0)
        middle, blur, error = _edge(typical, offsets, float(profiles[is_usable].std(axis=0).mean()))
        if not np.isfinite(blur):
            return contour, np.nan
        if is_first:
            shift = _shifts(profiles, typical, offsets, PLACE_SD * region.step) * is_usable
            contour = contours.smoothed(contour + normal * shift, 0.6 / spacing)
            # Now that the blur is known, look no further than it reaches.
            reach = min(3.2 * blur + abs(middle) + 0.5, max(region.radius + 1, 3))
    broad = contours.normals(contours.smoothed(contour, max(2 * blur / spacing, 2)))
    curvature = np.angle(contours.following(broad) * broad.conj()) / spacing
    offset = middle + blur * np.clip(blur * curvature, -1, 1) / 2
    prior = (PLACE_SD * region.step) ** 2
    return contour + normal * offset * prior / (prior + error**2), blur


def _rising(frame: Samples, places: Samples, is_usable: Mask) -> Floats:
    """Sample the mixture of the channels that rises most from just inside the edge to just outside it."""
    where, channels = np.array([places.imag, places.real]), np.moveaxis(frame, 2, 0)
    profiles = np.dstack([map_coordinates(one, where, float, order=1, mode="nearest") for one in channels])
    mean = profiles[is_usable].mean(axis=0)
    quarter = SAMPLES // 4
    rise = mean[2 * quarter : 3 * quarter + 1].sum(axis=0) - mean[quarter : 2 * quarter + 1].sum(axis=0)
    return np.asarray(profiles @ (rise / (np.linalg.norm(rise) + 1e-300)))


def _shifts(profiles: Floats, typical: Floats, offsets: Floats, prior_sd: float) -> Floats:
    """Return how far outward each profile lies from the typical one, by a regularised Gauss-Newton step."""
    near = np.exp(-((2 * offsets / offsets[-1]) ** 2))
    design = np.array([-np.gradient(typical, offsets), np.ones(SAMPLES), typical - typical.mean()]) * near
    inverse = np.linalg.pinv(design @ design.T, hermitian=True)
    residual = (profiles - typical) * near
    solution = residual @ design.T @ inverse
    # Neighbouring samples share their noise, so about one in six is independent.
    variance = 6 * inverse[0, 0] * ((residual - solution @ design) ** 2).sum(axis=1) / (near @ near)
    shift = solution[:, 0] * prior_sd**2 / (prior_sd**2 + variance + 1e-12)
    return np.asarray(shift.clip(-2 * prior_sd, 2 * prior_sd))


def _edge(profile: Floats, offsets: Floats, scatter: float) -> tuple[float, float, float]:
    """Return the place of a rising profile's middle, its blur, and the standard error of that place."""
    lowest = int(np.argmin(profile[: SAMPLES // 2]))
    rising = np.maximum.accumulate(profile[lowest:])
    height = rising[-1] - rising[0]
    if not height > 1e-9 * abs(rising[0]):
        return 0.0, np.nan, np.inf
    inner, middle, outer = np.interp(
        rising[0] + height * np.array([0.25, 0.5, 0.75]), rising, offsets[lowest:]
    )
    blur = float(outer - inner) / QUARTILE_SDS
    # The middle marks the edge only if the profile is a blurred step. A dome's or a halo's is not.
    # What lies within the darkest point, such as a shell's clear middle, does not matter.
    step = rising[0] + height * ndtr((offsets - middle) / blur)
    misfit = np.sqrt(np.mean((profile - step)[lowest:] ** 2))
    return float(middle), blur, float(blur * (2 * scatter + 15 * misfit) / height)
