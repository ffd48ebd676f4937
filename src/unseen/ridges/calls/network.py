"""The network that says where calls are. `training/calls.py` makes its weights.

It sees 128 columns of a spectrogram whose frames are two window widths apart. It knows nothing of seconds or
hertz, so a longer window shows it lower and slower calls.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from ...core.networks import run_network
from ...core.types import Floats
from ..recording import Sliceable
from ..timefreq.noise_floor import TINY, noise_colour, noise_floor
from ..timefreq.spectrogram import Spectrogram

COLUMNS = 128
STRIDE = 32  # Frames, in its coarsest layer.
CONTEXT = 256  # Frames on each side that bear on a cell.
TIES = (1 / 2,), (1 / 3, 2 / 3), (2, 3 / 2)  # To the harmonics below a second, below a third, and above.
SHORTEST_WIDTH = 32  # Samples. Under this window, the columns reach half the sample rate.


class Evidence(NamedTuple):
    """Log odds, for each cell."""

    call: Floats  # That it lies in a call: from its fundamental up to its strongest part.
    fundamental: Floats  # That it lies on a call's fundamental.


def spectrogram_for(samples: Sliceable, width: int, lowest: float = 0) -> Spectrogram:
    """The columns begin at zero, or for complex samples as near to `lowest` as they can."""
    bins = 8 * width
    first = min(np.floor(lowest * bins), bins // 2 - COLUMNS) if samples.dtype.kind == "c" else 0
    return Spectrogram(
        samples, width, 2 * width, bins, ((first - 0.5) / bins, (first + COLUMNS - 0.5) / bins)
    )


def colour_of(power: Floats) -> Floats:
    return noise_colour(power, COLUMNS // 8, with_hum=True)


def noise_of(power: Floats, colour: Floats) -> Floats:
    return noise_floor(power, colour, CONTEXT)


def as_planes(power: Floats, noise: Floats) -> Floats:
    """Return each cell's level over the noise, and under the loudest cell nearby; then its harmonic ties.

    A tie is strong where the cell is a peak, and so is the cell at a simple ratio of its frequency.
    """
    loudest = maximum_filter1d(power.max(axis=1), 2 * CONTEXT + 1)[:, None] + noise.max() + TINY
    total = power + noise
    level = np.log(total / noise)
    peaks = (level - 1).clip(0, 4) * total / maximum_filter1d(total, 7)
    ties = [peaks * (peaks @ _at_ratios(*ratios)) / 2 for ratios in TIES]
    return np.array([level, np.log(total / loudest + 1e-8) + 9, *ties], np.float32) / 4


@cache
def _at_ratios(*ratios: float) -> Floats:
    """Return the matrix that gathers, for each column, what lies at some ratios of its frequency."""
    column = np.arange(COLUMNS)
    away = [abs(column[:, None] - ratio * column) / max(ratio, 1) for ratio in ratios]
    return np.asarray(np.sum((1 - np.array(away)).clip(0), axis=0), np.float32)


def weigh_calls(planes: Floats) -> Evidence:
    frames = planes.shape[1]
    padded = np.pad(planes, [(0, 0), (0, -frames % STRIDE), (0, 0)], "symmetric")
    every = run_network(__package__, "network.onnx", padded[None])
    return Evidence(*(logits[0, :frames] for logits in every))
