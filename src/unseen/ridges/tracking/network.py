"""The network that weighs each candidate for the pitch. `training/pitch.py` makes its weights.

It sees the level at each candidate's harmonics and between them, under three windows. Frequencies are counted
in cycles per width of the middle window, and time in frames, so it serves any rate.
"""

from functools import lru_cache

import numpy as np
from scipy.fft import next_fast_len
from scipy.ndimage import maximum_filter1d

from ...core.networks import run_network
from ...core.types import Floats
from ..timefreq.noise_floor import TINY, noise_colour, noise_floor
from ..timefreq.spectrogram import Spectrogram

WINDOWS = (0.5, 1, 2)  # Their widths, over the middle one's.
HOP, BINS = 1.25, 16  # In widths.
PER_OCTAVE = 24
CANDIDATES = 0.35 * 2 ** (np.arange(5 * PER_OCTAVE) / PER_OCTAVE)
MULTIPLES = np.array([1 / 3, 1 / 2, 2 / 3, *np.arange(2, 16) / 2, 8, 9, 10])
SHIFTS = np.round(PER_OCTAVE * np.log2(MULTIPLES / MULTIPLES[0])).astype(int)
HIGHEST = 32  # Cycles per width. Harmonics beyond are not looked at.
AXIS = CANDIDATES[0] * MULTIPLES[0] * 2 ** (np.arange(len(CANDIDATES) + SHIFTS[-1]) / PER_OCTAVE)
CONTEXT = 32  # Frames on each side that bear on a cell.
LONGEST = 200  # Frames for which a voice may raise all frequencies at once.
FAINTEST = 1e-7  # Of the loudest cell nearby. Without it, a studio's hum, 68 dB under the voice, is a pitch.


def spectrograms_for(samples: Floats, width: float) -> list[Spectrogram]:
    hop, bins = max(round(HOP * width), 1), next_fast_len(round(BINS * width), real=True)
    return [Spectrogram(samples, share * width, hop, bins, (0, HIGHEST / width)) for share in WINDOWS]


def noise_of(power: Floats) -> Floats:
    """Return the noise under the longest window, in which there is most room between harmonics."""
    return noise_floor(power, noise_colour(power, 4 * BINS), LONGEST)


def as_levels(powers: list[Floats], noise: Floats, cycles: Floats) -> Floats:
    """Return each window's level over the noise, and the level under the loudest nearby, along `AXIS`.

    `cycles` is the frequency of each column, in cycles per width.
    """
    averaging = _onto_axis(float(cycles[1]), len(cycles))
    loudest = maximum_filter1d(powers[1].max(axis=1), 2 * LONGEST + 1)[:, None] + np.float32(TINY)
    floor = (noise + np.float32(FAINTEST) * loudest) * WINDOWS[-1]
    levels = [
        np.log1p(power / floor @ averaging * share) for power, share in zip(powers, WINDOWS, strict=True)
    ]
    return np.asarray(np.array([*levels, np.log1p(powers[1] / loudest @ averaging * np.float32(1e5))]) / 4)


def as_planes(levels: Floats, candidates: slice) -> Floats:
    """Lay each candidate's multiples along the channels, with the candidate's own frequency."""
    shifted = [levels[:, :, shift:][:, :, candidates] for shift in SHIFTS]
    own = np.broadcast_to(np.log(CANDIDATES[candidates] / 2).astype(levels.dtype), shifted[0][:1].shape)
    # The level under the loudest is needed only roughly: at the first three harmonics.
    loud = [one[-1:] for one, multiple in zip(shifted, MULTIPLES, strict=True) if multiple in (1, 2, 3)]
    return np.concatenate([*(one[:-1] for one in shifted), *loud, own])


def weigh_pitches(levels: Floats, candidates: slice) -> tuple[Floats, Floats]:
    """Return each frame's chances of each candidate, then of no pitch, then of several; and its doubt.

    The doubt is the share by which a voice's own unsteadiness may mislead a reading, 19 times in 20.
    There must be an even number of candidates.
    """
    frames = levels.shape[1]
    planes = as_planes(np.pad(levels, [(0, 0), (0, frames % 2), (0, 0)], "edge"), candidates)
    log_chances, log_doubt = run_network(__package__, "network.onnx", planes[None])
    return np.exp(log_chances[0, :frames]), np.exp(log_doubt[0, :frames])


@lru_cache(8)
def _onto_axis(step: float, columns: int) -> Floats:
    """Return the matrix that averages columns around each point of `AXIS`, or interpolates between them."""
    reach = np.maximum(AXIS * np.log(2) / PER_OCTAVE, step)
    weights = (1 - abs(step * np.arange(columns)[:, None] - AXIS) / reach).clip(0)
    return np.asarray(weights / np.maximum(weights.sum(axis=0), 1), np.float32)
