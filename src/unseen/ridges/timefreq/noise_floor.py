"""The noise in each cell of a spectrogram, for `track`, `pitch` and `events` alike.

    noise(t, f) = colour(f) level(t) + leakage(t)

Both factors are order statistics, so they keep sharp edges: a recorder's cut-off, or a step in gain.
Frames of digital silence hold no noise, and are left out of both.
"""

import numpy as np
from scipy.ndimage import grey_opening, median_filter, minimum_filter1d

from ...core.types import Floats

QUIET = 0.25  # At any frequency, at least this share of the time is taken to hold noise alone.
# A line that falls so deep for this share of the time is a cropped call. Noise falls a quarter as deep.
PAUSE, DEEP = 0.03, 40
LEAKAGE = 1e-7  # Of a frame's peak: the side lobes of a Gaussian window that is cut at four widths.
TINY = 1e-30
MOST_FRAMES, MOST_COLUMNS = 400, 48  # An order statistic needs no more.
STEADY_FRAMES = 9  # Over which the level's own scatter is smoothed.


def noise_colour(power: Floats, breadth: int, *, with_hum: bool = False, with_drift: bool = False) -> Floats:
    """Return the noise's spectrum: what is there most of the time, and at least `breadth` columns broad.

    `with_hum` adds the narrow lines that never stop. `with_drift` adds whatever only falls from the lowest
    column, however steeply. Noise power is exponential, so its quantile q lies at -log(1 - q) times its mean.
    """
    some = power[:: 1 + len(power) // MOST_FRAMES]
    sounding = some[some.any(axis=1)]
    if not len(sounding):
        return np.full(power.shape[1], TINY, np.float32)
    usual = _quantile(sounding, QUIET)
    padded = np.pad(usual, breadth // 2, "median", stat_length=max(breadth // (5 if with_drift else 16), 1))
    colour = median_filter(padded, breadth | 1)[breadth // 2 :][: len(usual)]
    if with_drift:
        colour = np.maximum(colour, np.minimum.accumulate(sounding.mean(axis=0)) * -np.log(1 - QUIET))
    if with_hum:
        fader = noise_level(sounding, colour + TINY).clip(TINY, 1)  # It turns the noise down with the hum.
        never_stops = usual < DEEP * _quantile(sounding / fader[:, None], PAUSE)
        colour = np.maximum(colour, never_stops * _quantile(some, QUIET))
    return np.asarray(colour / -np.log(1 - QUIET) + LEAKAGE**2 * colour.max() + TINY, np.float32)


def noise_level(power: Floats, colour: Floats) -> Floats:
    """Return each frame's power over the colour, in the typical column."""
    some = slice(None, None, 1 + power.shape[1] // MOST_COLUMNS)
    return np.asarray(_quantile((power[:, some] / colour[some]).T, 0.5) / np.float32(np.log(2)))


def noise_floor(power: Floats, colour: Floats, longest: int) -> Floats:
    """Return the noise in each cell. A rise of all frequencies is noise if it outlasts `longest` frames."""
    level = noise_level(power, colour)
    # A frame beside silence hears only a part of the noise.
    if (sounding := np.flatnonzero(minimum_filter1d(level, 2 * STEADY_FRAMES + 1))).size:
        steady = grey_opening(median_filter(level[sounding], STEADY_FRAMES, mode="mirror"), longest)
        level = np.interp(np.arange(len(level)), sounding, steady).astype(np.float32)
    else:
        level = np.ones_like(level)
    return np.asarray(level[:, None] * colour + (LEAKAGE * power.max(axis=1, keepdims=True) + TINY))


def _quantile(values: Floats, share: float) -> Floats:
    """Along the first axis. Sorting short rows is several times quicker than `np.quantile`."""
    return np.asarray(np.sort(np.ascontiguousarray(values.T))[:, int(share * len(values))])
