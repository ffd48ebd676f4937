"""Each pixel's posterior: the network's prior, a mixture of Gaussians, times the pixel's own likelihood."""

import math
from typing import NamedTuple

import numpy as np

from ...core.kernels import kernel
from ...core.result import INTERVAL, INTERVAL_SDS
from ...core.types import Floats, Ints
from ..model.likelihood import responsibilities
from ..model.window import Window

NARROW = 0.5  # Pulse widths. Across a Gaussian of this sd, the log likelihood is nearly a parabola.
REACH = 2.2  # Standard deviations, over which a broader Gaussian is cut into narrow ones.
MOST_CUTS = 16  # On each side.
MINOR = (
    0.02  # A Gaussian with less than this share of the weight of its pixel's heaviest is not worth cutting.
)
SHARES = (INTERVAL[0], 0.5, INTERVAL[1])


class Gaussians(NamedTuple):
    log_mass: Floats
    mean: Floats
    variance: Floats


def times_likelihood(
    window: Window, pixels: Ints, reflectivity: Floats, background: Floats, prior: Gaussians
) -> Gaussians:
    """Multiply each Gaussian by its pixel's likelihood ratio, and return the moments of each product."""
    narrow = (NARROW * window.width) ** 2
    is_new = np.diff(pixels, prepend=-1) != 0
    best = np.maximum.reduceat(prior.log_mass, np.flatnonzero(is_new))[is_new.cumsum() - 1]
    is_broad = (prior.variance > 1.5 * narrow) & (prior.log_mass > best + np.log(MINOR))
    spread = np.sqrt((prior.variance - narrow) * is_broad)
    cuts = np.minimum(np.ceil(REACH * spread / window.width), MOST_CUTS).astype(int)
    firsts = np.cumulative_sum(2 * cuts + 1, include_initial=True)[:-1]
    whole = np.repeat(np.arange(len(cuts)), 2 * cuts + 1)
    z = REACH * (np.arange(len(whole)) - (firsts + cuts)[whole]) / np.maximum(cuts, 1)[whole]
    log_mass = prior.log_mass - np.log(np.add.reduceat(np.exp(-(z**2) / 2), firsts))
    pieces = Gaussians(
        log_mass[whole] - z**2 / 2,
        prior.mean[whole] + z * spread[whole],
        np.where(is_broad, narrow, prior.variance)[whole],
    )
    return merged(_laplace(window, pixels[whole], reflectivity[whole], background[whole], pieces), firsts)


def merged(parts: Gaussians, firsts: Ints) -> Gaussians:
    """Return the mass, mean and variance of each run of Gaussians, given where the runs begin."""
    run = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(parts.mean)))
    top = np.maximum.reduceat(parts.log_mass, firsts)
    mass = np.exp(np.maximum(parts.log_mass - top[run], -50))
    total = np.bincount(run, mass)
    mean = np.bincount(run, mass * parts.mean) / total
    variance = np.bincount(run, mass * (parts.variance + (parts.mean - mean[run]) ** 2)) / total
    return Gaussians(top + np.log(total), mean, variance)


def _laplace(
    window: Window, pixels: Ints, reflectivity: Floats, background: Floats, prior: Gaussians
) -> Gaussians:
    """Laplace's method, by Fisher scoring from each narrow Gaussian's mean."""
    log_mass, mean, variance = (np.array(values, float) for values in prior)
    moving = np.arange(len(pixels))
    for _ in range(3):
        at, colour = mean[moving], reflectivity[moving]
        seen = responsibilities(window, at, colour, background[moving], pixels[moving])
        gap, prior_precision = at - prior.mean[moving], 1 / prior.variance[moving]
        slope = seen.weight * seen.score - gap * prior_precision
        precision = seen.weight * seen.information + prior_precision
        step = np.clip(slope / precision, -window.width, window.width)
        rise = seen.log_ratio(colour) - gap**2 * prior_precision / 2 + step * (slope - precision * step / 2)
        log_mass[moving] = prior.log_mass[moving] + rise + np.log(prior_precision / precision) / 2
        mean[moving], variance[moving] = at + step, 1 / precision
        # The parabola errs with the square of the step, which matters only beside a narrow posterior.
        moving = moving[step**2 * np.sqrt(precision) > window.width]
        if not len(moving):
            break
    return Gaussians(log_mass, mean, variance)


@kernel
def quantiles(share: Floats, mean: Floats, sd: Floats, bounds: Ints) -> Floats:
    """Return the interval's lower end, the median and its upper end, for each run of Gaussians."""
    found = np.empty((len(bounds) - 1, 3))
    for pixel in range(len(found)):
        first, stop = bounds[pixel], bounds[pixel + 1]
        top = first + np.argmax(share[first:stop])
        for k in range(3):
            found[pixel, k] = mean[top] + (k - 1) * INTERVAL_SDS * sd[top]
            if share[top] > 0.995:
                continue
            low, high = 1e30, -1e30
            for n in range(first, stop):
                low, high = min(low, mean[n] - 3 * sd[n]), max(high, mean[n] + 3 * sd[n])
            while high - low > 0.02 * sd[top]:
                middle, below = (low + high) / 2, 0.0
                for n in range(first, stop):
                    z = (mean[n] - middle) / sd[n]
                    below += share[n] * (z < 0 if abs(z) > 4 else math.erfc(z * 0.5**0.5) / 2)
                low, high = (middle, high) if below < SHARES[k] else (low, middle)
            found[pixel, k] = (low + high) / 2
    return found
