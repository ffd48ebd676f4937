"""s(t): how the stray light varies in time. Fog, for one, scatters most of it back early."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import grey_opening, maximum_filter1d, uniform_filter1d

from ...core.types import Floats
from .histograms import Blocks

BROAD = 3.0  # A prior: the pulse breadths over which the background is smooth. What is narrower is an echo.
# Tolerances. The background counts as flat unless this share of it, and of all the photons, is out of place.
UNEVEN, NEGLIGIBLE = 0.12, 0.02
FINEST = 8  # A prior: nor does it change within this many steps, however short the pulse.
MOST_POINTS = 500  # A unit of cost.


def first_shape(pyramid: list[Blocks], breadth: float, band_span: float) -> Floats | None:
    """Return the background's share in each step, before any surface is believed. None is flat.

    All the light starts as background. What then stands out from it, in any block of pixels, is set aside.
    So is a hump that the bands of one surface could make together, whose peaks span `band_span` steps.
    """
    blocks, exposure = next(
        (counts, exposure)
        for counts, exposure in pyramid
        if len(counts) == 1 or (counts.size < 1e6 and counts.sum() > 100 * len(counts))
    )
    reach = max(round(2 * breadth), 1)
    seen = uniform_filter1d(blocks, reach, axis=1, mode="constant") * reach
    quiet = np.ones(blocks.shape, bool)
    level = np.ones(blocks.shape[1])
    for _ in range(4):
        brightness = np.einsum("bt,bt->b", blocks, quiet) / ((quiet * exposure) @ level + 1e-9)
        counts = np.einsum("bt,bt->t", blocks, quiet)
        level = _smooth_rate(counts, brightness @ (quiet * exposure), BROAD * breadth)
        expected = brightness[:, None] * (uniform_filter1d(level * exposure, reach, mode="constant") * reach)
        quiet = ~maximum_filter1d(
            seen > 1.1 * expected + 3 * np.sqrt(abs(expected)) + 1, 2 * reach + 1, axis=1
        )
    level = grey_opening(level, 1 + 2 * round(band_span), mode="nearest")
    return _unless_flat(level, pyramid[-1].exposure[0], counts.sum(), blocks.sum(), breadth)


def refined_shape(
    seen: Floats, signal: Floats, shape: Floats | None, lit: Floats, breadth: float
) -> Floats | None:
    """Return the same, from the summed histogram less the surfaces that were found.

    Where the signal is strong, a small error in it would swamp the background, so it has less say.
    """
    stray = max(seen.sum() - signal.sum(), 1) * (lit / lit.sum() if shape is None else lit * shape) + 1e-9
    say = stray / (stray + signal + (0.1 * signal) ** 2)
    level = _smooth_rate(say * (seen - signal), say * lit, BROAD * breadth)
    return _unless_flat(level, lit, float(say @ stray), seen.sum(), breadth)


def _smooth_rate(counts: Floats, exposure: Floats, width: float) -> Floats:
    """Fit counts ~ Poisson(exposure · rate), with a penalty on the curvature of the log rate.

    An exponential decay then costs nothing, right up to the record's ends.
    """
    width = max(width, FINEST)
    group = max(int(width / 4), -(-len(counts) // MOST_POINTS), 1)
    starts = np.arange(0, len(counts), group)
    total, open_time = np.maximum(np.add.reduceat(counts, starts), 0), np.add.reduceat(exposure, starts)
    mean = (total.sum() + 0.1) / (open_time.sum() + 1e-30)
    if len(starts) < 4:
        return np.full(len(counts), mean)
    total = total + 0.01 * mean * open_time  # No stray photon is ever taken as proof of a surface.
    # Where photons are few, the smoothing widens until it spans a few hundred of them.
    width = max(width / group, min(100 * len(starts) / (total.sum() + 1), len(starts)))
    ones = np.ones(len(starts) - 2)
    bands = [np.r_[0, 0, ones], np.r_[0, -2 * np.convolve(ones, [1, 1])], np.convolve(ones, [1, 4, 1])]
    penalty = width**4 * (total.mean() + 1e-3) * np.array(bands)
    log_rate = np.zeros(len(starts))
    for _ in range(12):
        expected = mean * open_time * np.exp(log_rate) + 1e-9
        system = penalty + np.outer([0, 0, 1], expected + 1e-13 * penalty.max())
        log_rate += (solveh_banded(system, expected * log_rate + total - expected) - log_rate).clip(-1.5, 1.5)
    middles = starts + (np.diff(starts, append=len(counts)) - 1) / 2
    return np.asarray(mean * np.exp(np.interp(np.arange(len(counts)), middles, log_rate)))


def _unless_flat(level: Floats, lit: Floats, stray: float, photons: float, breadth: float) -> Floats | None:
    shape = level / (level @ lit)
    out_of_place = abs(shape - 1 / lit.sum()) @ lit
    luck = np.sqrt(len(lit) / (BROAD * breadth) / (stray + 1))
    return np.asarray(shape) if out_of_place > max(UNEVEN, NEGLIGIBLE * photons / (stray + 1), luck) else None
