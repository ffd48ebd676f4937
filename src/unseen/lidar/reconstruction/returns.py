"""What a return that has been found may hide: the most light that it could put at each time.

No pulse is exact, and slopes, leaves and water broaden a return. But whatever its shape, it falls away
from its peak. So the lowest rate between the peak and some time bounds the rate then, and a further surface
must rise above that bound. The bound is taken at its upper confidence limit, over neighbouring pixels.
"""

from typing import NamedTuple

import numpy as np

from ...core.kernels import kernel
from ...core.types import Floats, Ints, Mask
from ..denoising.levels import Levels
from ..instrument.echoes import Echo
from ..model.histograms import block_numbers, exposure
from ..model.likelihood import Photons, expected_signal, responsibilities
from ..model.window import FINE, Others, Window

POOLED = 300  # Signal photons from which a return's shape is read.
MARGIN = 1.3  # A further surface must exceed the bound by this factor, however many photons there are.


class Return(NamedTuple):
    fitted: Others  # If its pulse were exact.
    bound: Floats  # At each photon of the window, above the floor.
    floor: Floats | None = None


def return_of(window: Window, delay: Floats, levels: Levels, is_present: Mask) -> Return:
    """Describe a surface, given as images."""
    delay, signal = delay.ravel(), levels.flat[0] * is_present.reshape(-1, 1)
    claimed = responsibilities(window, delay, *levels.flat).photons.sum(axis=1) * is_present.ravel()
    rate = rate_at_photons(window, delay, signal)
    bound, floor = _bound(window, delay, signal.sum(axis=1))
    return Return(
        Others(rate, claimed, expected_signal(window, delay, signal)), MARGIN * np.maximum(bound, rate), floor
    )


def return_of_echo(window: Window, echo: Echo) -> Return:
    """Describe one of the instrument's own echoes, which has its own strength in each pixel."""
    scan, pixel = window.scan, window.pixel_of_each
    times = (window.origin + window.step * window.times.astype(float) - scan.edge) % scan.period + scan.edge
    rate, most = (
        window.step * echo.strength[pixel] * np.pad(shape, 1)[np.searchsorted(echo.edges, times)]
        for shape in (echo.shape, echo.most)
    )
    below = np.cumulative_sum(echo.shape * np.diff(echo.edges), include_initial=True)
    summed = np.diff(
        np.interp(scan.edge + window.step * np.arange(len(window.others.summed) + 1), echo.edges, below)
    )
    return Return(Others(rate, echo.strength.astype(np.float32), echo.strength.sum() * summed), most)


def beside(window: Window, returns: list[Return], own: Floats | None = None) -> Others:
    """Return what a surface must stand out from.

    Once it has been found, give its own rate at each photon. It is then measured against the others' fitted
    pulses, since their bounds hold some of its own light.
    """
    fitted, photons, summed = (
        np.sum(terms, axis=0) for terms in zip(*(one.fitted[:3] for one in returns), strict=True)
    )
    bound = np.sum([one.bound for one in returns], axis=0)
    floors = [one.floor for one in returns if one.floor is not None]
    floor = np.max(floors, axis=0) if floors else None
    if own is not None:
        bound = np.where(own > 0.02 * bound, np.minimum(bound, fitted), bound)
    elif floor is not None:  # The skirts of a bright return must not count as background too.
        pixel = window.pixel_of_each
        share = bound / (
            bound + floor[pixel] * window.ambient.take(window.times.astype(int), mode="clip") + 1e-30
        )
        photons = np.bincount(pixel, window.counts * share * (window.times < len(summed)), len(floor))
    return Others(bound.astype(np.float32), photons.astype(np.float32), summed, floor)


def rate_at_photons(window: Window, delay: Floats, reflectivity: Floats) -> Floats:
    pixel = window.pixel_of_each
    lag = FINE * ((window.times - delay[pixel]) % (window.scan.period / window.step))
    is_lit = lag < len(window.pulse) - 1
    rate = np.zeros(len(lag), np.float32)
    rate[is_lit] = np.einsum(
        "ib,ib->i", window.pulse[np.rint(lag[is_lit]).astype(int)], reflectivity[pixel[is_lit]]
    )
    return rate


def _bound(window: Window, delay: Floats, photons: Floats) -> tuple[Floats, Floats]:
    """Return the bound at each photon, and the floor in each pixel."""
    rate, floor = np.zeros(len(window.times), np.float32), np.zeros(len(delay), np.float32)
    if not len(lit := np.flatnonzero(photons > 0)):
        return rate, floor
    pooled = POOLED / np.median(photons[lit])
    block = block_numbers(window.shape, max(round(pooled if 1 in window.shape else pooled**0.5), 1)).ravel()
    members = lit[np.argsort(block[lit], kind="stable")]
    firsts = np.flatnonzero(np.diff(block[members], prepend=-1, append=-1))
    (open_share,) = exposure(window.scan, window.step)
    is_kept = (
        np.convolve(np.isin(np.arange(len(open_share)), window.labels), np.ones(window.taps.shape[1])) > 0
    )
    stray = np.roll(open_share, -round((window.origin - window.scan.edge) / window.step))
    stray *= (window.ambient[: len(stray)] * is_kept[: len(stray)]) * len(stray)
    period, peaks = window.scan.period / window.step, window.taps.argmax(axis=1)
    _bound_blocks(
        window.photons,
        stray + 1e-6,
        period,
        members,
        firsts,
        delay.astype(float),
        photons.astype(float),
        peaks,
        rate,
        floor,
    )
    return rate, floor * np.float32(len(stray))


@kernel
def _bound_blocks(
    photons: Photons,
    stray: Floats,
    period: float,
    members: Ints,
    firsts: Ints,
    delay: Floats,
    strength: Floats,
    peaks: Ints,
    rate: Floats,
    floor: Floats,
) -> None:
    starts, times, counts, _ = photons
    steps = len(stray)
    seen, expected, bound = np.empty(steps), np.empty(steps), np.empty(steps)
    for block in range(len(firsts) - 1):
        seen[:], expected[:], bound[:], total = 0, 0, 0, 0.0
        for pixel in members[firsts[block] : firsts[block + 1]]:
            total += strength[pixel]
            for lag in range(steps):
                expected[lag] += stray[int((delay[pixel] + lag + 0.5) % period)]
            for i in range(starts[pixel], starts[pixel + 1]):
                seen[int((times[i] - delay[pixel]) % period)] += counts[i] * (times[i] < period)
        lowest = 1e30
        for peak in peaks:
            for way in (1, -1):
                lowest = min(lowest, _fall(seen, expected, peak, way, bound))
        for pixel in members[firsts[block] : firsts[block + 1]]:
            floor[pixel] = lowest
            for i in range(starts[pixel], starts[pixel + 1]):
                lag = int((times[i] - delay[pixel]) % period)
                rate[i] = (bound[lag] - lowest) * expected[lag] * strength[pixel] / total


@kernel
def _fall(seen: Floats, expected: Floats, peak: int, way: int, bound: Floats) -> float:
    """Walk from the peak, raising `bound` to the lowest upper limit of seen / expected yet. Return that."""
    steps, level, top, is_climbing = len(seen), 1e30, 0.0, True
    photons, exposed = np.zeros(steps + 1), np.zeros(steps + 1)
    for k in range(steps):
        lag, length = (peak + way * k) % steps, 1
        photons[k + 1], exposed[k + 1] = photons[k] + seen[lag], exposed[k] + expected[lag]
        is_climbing &= seen[lag] >= top
        if is_climbing:
            top, level = seen[lag], 1e30
        while length == 1 or (length <= k and not is_climbing):
            count, time = photons[k + 1] - photons[k + 1 - length], exposed[k + 1] - exposed[k + 1 - length]
            level = min(level, (count + 2 * np.sqrt(count + 1) + 1) / time)
            length *= 2
        bound[lag] = max(bound[lag], level)
    return level
