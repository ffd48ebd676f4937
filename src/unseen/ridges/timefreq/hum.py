"""Mains hum and its like: lines that keep their frequency and level while a louder sound comes and goes."""

from dataclasses import replace

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, percentile_filter

from ...core.types import Floats
from .baseband import Baseband
from .spectrogram import Spectrogram

FRAMES, WIDEST = 16, 4096  # From all along the recording, and their window. A wider one sees the mains drift.
PROMINENT = 16  # Over the lower quartile of the columns around it. Noise is so about once in 50,000 columns.
MOST_LINES = 30


def without_hum(base: Baseband) -> Baseband | None:
    """Subtract the steady lines from one real channel. Return None if there are none beneath a sound."""
    samples, width = base.samples[:, 0], min(len(base.samples) // (2 * FRAMES), WIDEST)
    if width < 16 or not len(lines := _steady_lines(base.samples, width)):
        return None
    hum = _sinusoids(samples, lines, width) * base.present[:, 0]
    rest = samples - hum
    is_hum = _swell(rest, width) > hum.var() and _swell(hum, width) < 0  # A note that dies away is no hum.
    return replace(base, samples=rest[:, None]) if is_hum else None


def _swell(samples: Floats, width: int) -> float:
    """Return by how much the mean power exceeds three times that in the quiet stretches."""
    power = np.add.reduceat(samples**2, np.arange(0, len(samples), width))[:-1] / width
    return float(power.mean() - 3 * np.quantile(power, 0.15))


def _steady_lines(samples: Floats, width: int) -> Floats:
    """Return the frequencies of the peaks that stand out in all frames but one, and keep their level."""
    view = Spectrogram(samples, width, len(samples) // (FRAMES + 1), scipy.fft.next_fast_len(8 * width, True))
    low, usual = np.sort(view.power(slice(1, FRAMES + 1)), axis=0)[[1, FRAMES // 4]] + 1e-30
    is_line = (low > PROMINENT * percentile_filter(low, 25, 25)) & (low == maximum_filter1d(low, 5))
    is_line &= low > usual / 4
    columns = 1 + np.flatnonzero(is_line[1:-1])
    columns = columns[np.argsort(-low[columns])[:MOST_LINES]]
    before, here, after = np.log([low[columns + side] for side in (-1, 0, 1)])
    return np.asarray((columns + (after - before) / (2 * (2 * here - before - after) + 1e-9)) / view.bins)


def _sinusoids(samples: Floats, lines: Floats, width: int) -> Floats:
    """Fit the lines, with amplitudes that change over a few windows, by iteratively reweighted least squares.

    Pauses count most. Otherwise a voice that crosses a line would be smeared into them.
    """
    step = width // 4
    rest = rows = np.pad(samples, (0, -len(samples) % step)).astype(np.float32).reshape(-1, step)
    weight, in_rows = np.ones((len(rows), 1)), np.zeros((len(rows), len(lines)), np.complex64)
    for _ in range(3):
        waves = np.exp(-2j * np.pi * np.outer(np.arange(step), lines)).astype(np.complex64).view(np.float32)
        at_start = np.exp(-2j * np.pi * np.outer(step * np.arange(len(rows)), lines))
        each = (in_rows + (rest @ waves).view(np.complex64) * 2 / step) * at_start
        amplitudes = gaussian_filter1d(weight * each, 8, axis=0) / gaussian_filter1d(weight, 8, axis=0)
        in_rows = (amplitudes / at_start).astype(np.complex64)
        rest = rows - in_rows.view(np.float32) @ waves.T
        weight = 1 / (maximum_filter1d(np.sum(rest**2, axis=1, dtype=float), 3)[:, None] + 1e-30)
        turning = weight[1:, 0] @ (amplitudes[1:] * amplitudes[:-1].conj())
        lines = lines + np.angle(turning) / (2 * np.pi * step)
    return np.asarray((rows - rest).ravel()[: len(samples)])
