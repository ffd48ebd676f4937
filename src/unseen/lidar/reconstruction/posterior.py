"""Each pixel's posterior depth: a heavy-tailed component for each surface nearby, times the exact
likelihood.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...core.kernels import kernel
from ...core.result import INTERVAL
from ...core.threads import in_threads, spans
from ...core.types import Floats, Ints
from ..denoising.levels import Levels, Reading, hot
from ..model.window import FINE, Window
from .planes import Planes
from .sweeps import Rough

REACH = 2  # Pixels within which another surface is a candidate.
VOTE_POWER = 1.5  # Above 1, since edges tend to run straight.
OWN_VOTE = 0.02  # A lone pixel may stand apart, if its photons insist.
NEARNESS = np.exp(-(np.arange(REACH + 1) ** 2) / 2)
STRAY_SAY = 0.3  # Below 1, since texture changes the stray light within a surface too.
NARROW = 0.4  # Pulse widths. Across less, the log likelihood is a parabola.
UNLIT = 0.02  # A photon with less signal than this over its background says nothing of the depth.
TAIL = 4.0  # Degrees of freedom of each component.
BRIGHTNESS_SHAPE = 4.0  # A pixel's brightness is known from its neighbours to about a half.
GRID = np.array([-9, -6, -4.2, -3, -2.2, -1.5, -0.9, -0.3, 0.3, 0.9, 1.5, 2.2, 3, 4.2, 6, 9], np.float32)
POINTS, MOST = len(GRID), (2 * REACH + 1) ** 2
EDGES = np.r_[-10.5, (GRID[1:] + GRID[:-1]) / 2, 10.5]
SHARES = (INTERVAL[0], 0.5, INTERVAL[1])
# The kernels take each pixel's figures as one row of `maps`, and each surface's as one row of `components`.
CENTRE, VARIANCE, READING, PRECISION, BACKGROUND, GLOW, STRAY = range(7)
PLANE, PLANE_VARIANCE, SLOPE_Y, SLOPE_X, PRESENCE = range(7, 12)
AT, SPREAD, VOTE, LIGHT = range(4)


@dataclass(frozen=True)
class Depths:
    low: Floats
    median: Floats
    high: Floats
    mean: Floats
    likeliest: Floats  # The mean within the likeliest surface.


def weigh_surfaces(window: Window, planes: Planes, reading: Reading, levels: Levels, rough: Rough) -> Depths:
    # A hot or dead pixel's stray light says nothing of the scene.
    broken = hot(levels.background) | ~window.alive.reshape(window.shape)
    glow = np.where(broken, np.median(levels.background[::3, ::3]), levels.background)
    own = *planes.joined_with(reading), reading.delay, reading.delay_precision, levels.background, glow
    around = (
        planes.delay,
        planes.variance,
        planes.slope_y,
        planes.slope_x,
        rough.presence,
    )
    maps = np.stack([*own, np.where(broken, glow, reading.stray), *around], axis=2, dtype=np.float32)
    found = np.empty((*window.shape, 5), np.float32)
    model = *window.photons, *window.remembered(_pulses), window.ambient, levels.reflectivity, maps
    in_threads(lambda rows: _weigh(*model, window.width, rows.start, found[rows]), spans(len(found), 25))
    return Depths(*np.moveaxis(found, 2, 0).copy())


def _pulses(window: Window) -> tuple[Floats, Floats, Floats]:
    """Return the pulse with zeros at both ends, its highest value near each lag, and the share of it that a
    closed gate loses at each delay.
    """
    pulse = np.pad(window.pulse.T, ((0, 0), (1, 2)))
    ceiling = maximum_filter1d(pulse, 2 * round(2 * window.width * FINE) + 1, axis=1)
    lost = 1 - window.recorded(np.arange(8 * len(window.ambient)) / 8).mean(axis=1)
    return np.ascontiguousarray(pulse), ceiling, lost


@kernel
def _log(x: float) -> float:
    """The logarithm to seven digits, in arithmetic that vectorises."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23  # Leaves a mantissa between 1/√2 and √2.
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    t = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    series = np.float32(2) + t * t * (
        np.float32(2 / 3) + t * t * (np.float32(2 / 5) + t * t * np.float32(2 / 7))
    )
    return np.float32(np.int32(exponent)) * np.float32(0.6931472) + t * series  # type: ignore[return-value]


@kernel
def _candidates(
    maps: Floats, reflectivity: Floats, y: int, x: int, width: float, components: Floats, colours: Floats
) -> int:
    """Gather the distinct surfaces around a pixel into rows of (delay, variance, vote, background)."""
    rows, columns, bands = reflectivity.shape
    components[0, AT], components[0, SPREAD], components[0, VOTE], components[0, LIGHT] = (
        maps[y, x, PLANE],
        maps[y, x, PLANE_VARIANCE],
        OWN_VOTE,
        OWN_VOTE * maps[y, x, GLOW],
    )
    for band in range(bands):
        colours[0, band] = OWN_VOTE * reflectivity[y, x, band]
    count = 1
    for v in range(max(y - REACH, 0), min(y + REACH + 1, rows)):
        for u in range(max(x - REACH, 0), min(x + REACH + 1, columns)):
            if v == y and u == x:
                continue
            delay = maps[v, u, CENTRE] + maps[v, u, SLOPE_Y] * (y - v) + maps[v, u, SLOPE_X] * (x - u)
            vote = NEARNESS[abs(v - y)] * NEARNESS[abs(u - x)] * (maps[v, u, PRESENCE] + 1e-6)
            n = 0
            while n < count and abs(delay - components[n, AT]) > 2 * width + 2 * np.sqrt(
                components[n, SPREAD]
            ):
                n += 1
            if n == count:
                components[n, AT], components[n, SPREAD], components[n, VOTE], components[n, LIGHT] = (
                    delay,
                    1.5 * maps[v, u, PLANE_VARIANCE],
                    0,
                    0,
                )
                colours[n] = 0
                count += 1
            components[n, VOTE] += vote
            components[n, LIGHT] += vote * maps[v, u, GLOW]
            for band in range(bands):
                colours[n, band] += vote * reflectivity[v, u, band]
    for n in range(count):
        components[n, LIGHT] /= components[n, VOTE]
        for band in range(bands):
            colours[n, band] /= components[n, VOTE]
        components[n, VOTE] **= VOTE_POWER
    return count


@kernel
def _weigh(
    starts: Ints,
    times: Floats,
    counts: Floats,
    pulse: Floats,
    ceiling: Floats,
    lost: Floats,
    ambient: Floats,
    reflectivity: Floats,
    maps: Floats,
    width: float,
    top: int,
    found: Floats,
) -> None:
    rows, columns, _ = found.shape
    components, colours = np.empty((MOST, 4)), np.empty((MOST, len(pulse)))
    cells, frames, fit = np.empty((MOST, POINTS)), np.empty((MOST, 2)), np.empty(POINTS, np.float32)
    for y in range(top, top + rows):
        for x in range(columns):
            first, stop, own = starts[y * columns + x], starts[y * columns + x + 1], maps[y, x]
            count = _candidates(maps, reflectivity, y, x, width, components, colours)
            for n in range(count):
                # On the pixel's own surface, its photons show where the grid is needed.
                centre = components[n, AT] if n else own[CENTRE]
                scale = np.sqrt(components[n, SPREAD] if n else own[VARIANCE])
                frames[n, 0], frames[n, 1], base = centre, scale, 0.0
                if (
                    count == 1 and scale < NARROW * width
                ):  # Here the log likelihood is the reading's parabola.
                    for k in range(POINTS):
                        fit[k] = -own[PRECISION] * (centre + scale * GRID[k] - own[READING]) ** 2 / 2
                else:
                    photons, colour = (times[first:stop], counts[first:stop]), colours[n]
                    brightness = _brightness(photons, pulse, ambient, own[BACKGROUND], colour, centre)
                    _fit_grid(
                        photons,
                        pulse,
                        ceiling,
                        ambient,
                        own[BACKGROUND] / brightness,
                        colour,
                        centre,
                        scale,
                        fit,
                    )
                    expected = brightness * colour.sum()
                    for k in range(POINTS):
                        fit[k] += (
                            expected
                            * lost[min(max(int(8 * (centre + scale * GRID[k]) + 0.5), 0), len(lost) - 1)]
                        )
                    base = BRIGHTNESS_SHAPE * (np.log(brightness) - brightness) - expected
                    base += np.log(components[n, VOTE] * scale / np.sqrt(components[n, SPREAD]))
                    # Stray light follows the scene's brightness, so it too tells which surface this is.
                    base += STRAY_SAY * (own[STRAY] * np.log(components[n, LIGHT]) - components[n, LIGHT])
                for k in range(POINTS):
                    z = (centre + scale * GRID[k] - components[n, AT]) ** 2 / (TAIL * components[n, SPREAD])
                    cells[n, k] = base + fit[k] - (TAIL + 1) / 2 * _log(1 + z)
            _summarise(cells, frames, count, found[y - top, x])


@kernel
def _brightness(
    photons: tuple[Floats, Floats],
    pulse: Floats,
    ambient: Floats,
    background: float,
    colour: Floats,
    delay: float,
) -> float:
    """Return how much brighter than its neighbours a surface is here, judging by the photons it claims."""
    times, counts = photons
    claimed = 0.0
    for i in range(len(times)):
        lag, signal = int((times[i] - delay) * FINE + 1), 0.0
        if 0 <= lag < pulse.shape[1]:
            for band in range(len(colour)):
                signal += colour[band] * pulse[band, lag]
            claimed += (
                counts[i] * signal / (signal + background * ambient[min(int(times[i]), len(ambient) - 1)])
            )
    return float((BRIGHTNESS_SHAPE + claimed) / (BRIGHTNESS_SHAPE + colour.sum()))


@kernel
def _fit_grid(
    photons: tuple[Floats, Floats],
    pulse: Floats,
    ceiling: Floats,
    ambient: Floats,
    background: float,
    colour: Floats,
    centre: float,
    scale: float,
    fit: Floats,
) -> None:
    """Sum log(1 + signal / background) over the photons, at each delay of a grid."""
    times, counts = photons
    gain, step, last = np.empty(POINTS, np.float32), np.float32(FINE * scale), np.float32(pulse.shape[1] - 2)
    fit[:] = 0
    for i in range(len(times)):
        lag, is_lit = np.float32((times[i] - centre) * FINE + 1), False
        nearest = int(min(max(lag, np.float32(0)), last))
        for band in range(len(colour)):
            lift = np.float32(colour[band] / (background * ambient[min(int(times[i]), len(ambient) - 1)]))
            if lift * ceiling[band, nearest] < UNLIT or abs(lag - nearest) > step * GRID[-1] + 1:
                continue
            for k in range(POINTS):
                at = min(max(lag - step * GRID[k], np.float32(0)), last)
                j = np.uint32(at)
                value = pulse[band, j] + (at - np.float32(j)) * (
                    pulse[band, j + np.uint32(1)] - pulse[band, j]
                )
                gain[k] = (gain[k] if is_lit else np.float32(1)) + lift * value
            is_lit = True
        for k in range(POINTS if is_lit else 0):
            fit[k] += counts[i] * _log(gain[k])


@kernel
def _summarise(cells: Floats, frames: Floats, count: int, found: Floats) -> None:
    """Turn log densities on each surface's grid into the interval, median, mean and likeliest delay."""
    highest, total, moment, heaviest = -1e300, 0.0, 0.0, 0.0
    for n in range(count):
        for k in range(POINTS):
            highest = max(highest, cells[n, k])
    for n in range(count):
        mass = first = 0.0
        for k in range(POINTS):
            drop = cells[n, k] - highest
            cells[n, k] = np.exp(np.float32(drop)) * (EDGES[k + 1] - EDGES[k]) if drop > -12 else 0.0
            mass, first = mass + cells[n, k], first + cells[n, k] * (frames[n, 0] + frames[n, 1] * GRID[k])
        total, moment = total + mass, moment + first
        if mass > heaviest:
            heaviest, found[4] = mass, first / mass
    found[3] = moment / total
    if count == 1:
        below, wanted = 0.0, 0
        for k in range(POINTS):
            while wanted < 3 and below + cells[0, k] > SHARES[wanted] * total:
                within = (SHARES[wanted] * total - below) / cells[0, k]
                found[wanted] = frames[0, 0] + frames[0, 1] * (EDGES[k] + within * (EDGES[k + 1] - EDGES[k]))
                wanted += 1
            below += cells[0, k]
        return
    # The surfaces' grids may overlap, so walk along all their edges in order, as the density steps up and
    # down.
    passed, density = np.zeros(count, np.int64), np.zeros(count)
    below, wanted, place = 0.0, 0, 0.0
    while wanted < 3:
        nearest, following = -1, 1e300
        for n in range(count):
            if passed[n] <= POINTS and frames[n, 0] + frames[n, 1] * EDGES[passed[n]] < following:
                nearest, following = n, frames[n, 0] + frames[n, 1] * EDGES[passed[n]]
        rate = density.sum()
        while wanted < 3 and (nearest < 0 or below + rate * (following - place) > SHARES[wanted] * total):
            found[wanted] = place + (SHARES[wanted] * total - below) / rate if nearest >= 0 else place
            wanted += 1
        below, place, k = below + rate * (following - place), following, passed[nearest]
        density[nearest] = (
            cells[nearest, k] / (frames[nearest, 1] * (EDGES[k + 1] - EDGES[k])) if k < POINTS else 0.0
        )
        passed[nearest] += 1
