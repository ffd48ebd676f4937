"""What is known of the pixels of a tile, which is all that the network may see."""

from typing import NamedTuple

import numpy as np

from ....core.threads import in_threads, spans
from ....core.types import Floats, Ints
from ...model.likelihood import log_ratio
from ..search import Rough, frequency, levels_to_test

_SQUARE = np.mgrid[-8:9, -8:9].reshape(2, -1).T
_BY_DISTANCE = _SQUARE[np.argsort(np.sum(_SQUARE**2, axis=1), kind="stable")][1:]
_SQUARED = np.sum(_BY_DISTANCE**2, axis=1)
STENCIL = _BY_DISTANCE[(_SQUARED <= 13) | np.isin(_SQUARED, (20, 36, 58))]  # Dense nearby, and sparse beyond.
LINE = np.c_[
    np.zeros(len(STENCIL), int), np.arange(2, len(STENCIL) + 2) // 2 * np.resize([1, -1], len(STENCIL))
]
NEAR, MIDDLE, FAR = 24, 44, len(STENCIL)  # The nearest so many of the neighbours.
AT_ONCE = 2000  # Pixels. Their features stay in the processor's cache.


class Maps(NamedTuple):
    """What is known of each pixel of a tile, as (y, x). Delays are in steps."""

    delay: Floats
    slope_y: Floats
    slope_x: Floats
    presence: Floats
    sd: Floats  # Of the delay, or zero before the network has seen the pixel.
    reading: Floats  # The move in delay that its own photons ask for.
    precision: Floats  # Of that move.
    support: Floats  # Its log ratio at its delay.
    light: Floats  # The square root of all its photons.
    signal: Floats
    stray: Floats  # Background photons under the pulse.
    peak: Floats  # The delay that its own photons favour most.


class Evidence(NamedTuple):
    """What stays fixed while a tile is refined."""

    log_ratio: Floats  # (y, x, label)
    label_of: Ints  # For each whole delay, its label or -1.
    log_frequency: Floats  # For each whole delay.
    stencil: Ints
    width: float


def first_maps(rough: Rough, pixels: Ints, background: Floats) -> tuple[Maps, Evidence]:
    """Start from the rough depths. The maps of each pixel's own reading are left at zero."""
    window, flat = rough.survey.window, pixels.ravel()
    signal, stray = (one[flat] for one in levels_to_test(window, rough.levels, rough.belief.presence).flat)
    ratios = np.empty((len(flat), len(window.labels)), np.float32)
    in_threads(
        lambda some: log_ratio(window, flat[some], signal[some], stray[some], ratios[some]),
        spans(len(flat), AT_ONCE),
    )
    delay, presence = (image.ravel()[pixels] for image in rough.belief)
    ambient = window.ambient.take(delay.astype(int) + window.taps[0].argmax(), mode="clip").ravel()
    worth = window.weight[flat] if window.scan.pulses else 1  # The network knows only Poisson counts.
    images = dict.fromkeys(Maps._fields, np.zeros(pixels.shape)) | {
        "delay": delay,
        "slope_y": _gentler_slope(delay, window.width),
        "slope_x": _gentler_slope(delay.T, window.width).T,
        "presence": presence,
        "light": np.sqrt(window.unexplained.ravel()[flat] * worth + 0.4),
        "signal": signal.sum(axis=1) * worth,
        "stray": background * worth * ambient * len(window.taps) / window.taps.max(),
        "peak": window.labels[ratios.argmax(axis=1)],
    }
    maps = Maps(*(np.array(image, np.float32, order="C").reshape(pixels.shape) for image in images.values()))
    label_of = np.full(len(window.ambient), -1)
    label_of[window.labels] = np.arange(len(window.labels))
    rows, columns = window.shape
    stencil = np.ascontiguousarray(LINE if rows == 1 else LINE[:, ::-1] if columns == 1 else STENCIL)
    log_frequency = np.log(frequency(window, rough.belief))
    return maps, Evidence(ratios.reshape(*pixels.shape, -1), label_of, log_frequency, stencil, window.width)


def _gentler_slope(delay: Floats, width: float) -> Floats:
    """The minmod limiter: the smaller of the slopes above and below a pixel, or zero if they disagree."""
    slopes = np.diff(delay, axis=0, prepend=delay[:1], append=delay[-1:])
    gentler = np.clip(0, np.minimum(slopes[1:], slopes[:-1]), np.maximum(slopes[1:], slopes[:-1]))
    return np.asarray(gentler * (abs(gentler) < 5 * width))
