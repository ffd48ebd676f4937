"""Choosing the window: the one in which the spectrogram is most concentrated."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy.ndimage import median_filter

from ...core.errors import InputError, check_positive
from ...core.types import Samples
from ..recording import Band, Recording
from . import spectrogram
from .baseband import Baseband

LADDER = (6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096)
SAMPLES_LOOKED_AT = 250_000  # For each window, in frames spread over the whole signal.
CLEAR = 2.0  # A tolerance: this concentration is surely a ridge.
PLAIN = 1.12  # Gaussian noise has concentration 1.
Window = TypeVar("Window")


def shortest_good(
    ladder: Sequence[Window], evidence: Callable[[Window], float], *, clear: float, most: float, nearly: float
) -> Window:
    """Climb a ladder of windows, and return the shortest whose evidence is `nearly` the best.

    It follows changes best. The climb ends at the first peak above `clear`, which noise alone does not reach:
    far longer windows blur a ridge into a steady band, which scores well again. It also ends near `most`,
    which no window can beat.
    """
    scores: list[float] = []
    for window in ladder[: len(ladder) * (len(ladder) > 1)]:
        scores.append(evidence(window))
        if scores[-1] >= nearly * most or scores[-1] < max(scores) > clear:
            break
    return ladder[next((place for place, score in enumerate(scores) if score >= nearly * max(scores)), 0)]


def concentration(samples: Samples, band: Band, spread: int) -> float:
    """Return half the kurtosis of the spectrogram, once the noise's colour and swell are divided out."""
    bins = spectrogram.bins_for(spread)
    hop = max(spread, len(samples) * bins // SAMPLES_LOOKED_AT, 1)
    centres = range(
        min(2 * spread, len(samples) // 2),
        max(len(samples) - 2 * spread, len(samples) // 2 + 1),
        min(hop, len(samples) // 24 + 1),
    )
    frequency = spectrogram.frequencies(bins, np.isrealobj(samples))
    edge = 0.4 / spread * np.isrealobj(samples)  # A real signal's spectrum is not Gaussian at its ends.
    inside = (
        (frequency >= band[0]) & (frequency <= band[1]) & (abs(frequency) >= edge) & (frequency <= 0.5 - edge)
    )
    power = spectrogram.power(samples, spread, bins, centres)[:, inside].astype(float)
    if power.shape[1] < 6 or not power.any():
        return 0.0
    power /= power.max()
    floor = median_filter(power.mean(axis=0), power.shape[1] // 3 | 1, mode="nearest")
    power /= floor + 0.1 * floor.mean() + 1e-30
    expected = np.outer(power.mean(axis=1), floor / (floor + 0.1 * floor.mean() + 1e-30))
    expected *= power.sum() / (expected.sum() + 1e-30)
    return float(np.sum(power**2) / (2 * np.sum(expected**2) + 1e-30))


def best_spread(samples: Samples, band: Band, nearly: float) -> tuple[int, bool]:
    """Return the best window's spread, and whether every window shows nothing but noise."""
    spreads = [spread for spread in LADDER if spread <= max(len(samples) / 12, LADDER[0])]
    scores = np.zeros(0)
    for spread in spreads:
        scores = np.r_[scores, concentration(samples, band, spread)]
        # Far longer windows part a vibrato into steady side bands, which score well again.
        if CLEAR < scores.max() > scores[-1]:
            break
    # Of windows `nearly` as good, the shortest is the safest: it follows faster changes.
    best = (
        int(np.argmax(scores - 1 >= nearly * (scores.max() - 1)))
        if scores.max() > 1
        else int(np.argmax(scores))
    )
    return spreads[best], bool(scores.max() < PLAIN)


def given_spread(window: float | None, recording: Recording, base: Baseband) -> int | None:
    """Return the user's window in samples of the baseband, as an even number."""
    check_positive(window=window)
    if window is None:
        return None
    unit = base.factor / recording.clock
    if not 3 * unit <= window <= len(base.samples) * unit / 3:
        raise InputError(
            f"window is {window:g}; for this recording and band it must be from {3 * unit:.3g} to "
            f"{len(base.samples) * unit / 3:.3g} {recording.units[0]}."
        )
    return 2 * round(window / unit / 2)
