"""The one path search: the best track through (time, chirp rate, frequency), with a birth and a death."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft

from ...core.kernels import kernel
from ...core.threads import spans
from ...core.types import Floats, Ints, Samples
from . import spectrogram

BINS_PER_SPREAD = 12  # Bins are half as wide as a ridge's standard deviation.
REACH = 3
STRAY = 0.4  # The cost of drifting one bin from where the chirp rate leads.
BIRTH = 2.0  # The cost of starting after the first frame, or of ending before the last.
CELLS_AT_ONCE = 60_000


@dataclass(frozen=True)
class Lattice:
    """Frames half a spread apart. One step of chirp rate moves a ridge two bins in a frame."""

    spread: int
    rates: int  # Steps on each side of zero.

    @property
    def hop(self) -> int:
        return self.spread // 2

    @property
    def bins(self) -> int:
        return BINS_PER_SPREAD * self.spread

    def centres(self, length: int) -> range:
        return range(0, length + self.hop - 1, self.hop)

    def magnitudes(self, samples: Samples, weight: Floats, centres: range) -> Floats:
        """Return chirplet magnitudes, (frame, rate, frequency), which white noise of power 1 makes about 1.

        The samples have been multiplied by `weight`, their precision.
        """
        real = not np.iscomplexobj(samples)
        taper, bank = _bank(self.spread, self.rates, real)
        energy = spectrogram.frames(weight, len(taper), centres) @ taper**2
        cut = (
            spectrogram.frames(samples, len(taper), centres)
            / np.sqrt(energy + 1e-3 * energy.max() + 1e-30)[:, None]
        )
        cut, half = cut.astype(np.complex64), self.bins // 2
        volume = np.empty((len(cut), 2 * self.rates + 1, half + 1 if real else self.bins), np.float32)
        for some in spans(len(cut), CELLS_AT_ONCE // (self.bins * len(bank))):
            size = np.abs(scipy.fft.fft(cut[some, None] * bank, self.bins, overwrite_x=True))
            if real:  # A real signal's negative frequencies hold its falling chirps.
                volume[some, self.rates :] = size[..., : half + 1]
                volume[some, : self.rates, 1:] = size[:, :0:-1, : half - 1 : -1]
                volume[some, : self.rates, 0] = size[:, :0:-1, 0]
            else:
                volume[some, :, :half], volume[some, :, half:] = size[..., half:], size[..., :half]
        return volume


@lru_cache(64)
def _bank(spread: int, rates: int, real: bool) -> tuple[Floats, Samples]:
    taper, lag = spectrogram.window(spread, REACH), np.arange(-REACH * spread, REACH * spread + 1)
    rate = (
        np.arange(0 if real else -rates, rates + 1)[:, None] * 2 / (BINS_PER_SPREAD * spread * (spread // 2))
    )
    return taper, (taper * np.exp(-1j * np.pi * rate * lag**2)).astype(np.complex64)


def best_path(scores: Floats, stiffness: float, birth: float | None = BIRTH) -> tuple[int, Ints]:
    """Return the first frame of the best path and its bin in each frame. This overwrites the scores.

    With a birth of None, the path runs through every frame.
    """
    birth = 1e6 if birth is None else birth
    last, bins = _accumulate(scores, stiffness, birth), np.empty(len(scores), int)
    rate, place = np.unravel_index(scores[last].argmax(), scores.shape[1:])
    first = _trace_back(scores, stiffness, birth, last, int(rate), int(place), bins)
    return first, bins[first : last + 1]


@kernel
def _accumulate(scores: Floats, stiffness: float, birth: float) -> int:
    """Viterbi's recursion, in place. Return the frame in which the best path ends."""
    frames, rates, bins = scores.shape
    margin, stray = rates + 1, np.float32(STRAY)
    eased, best = np.full((rates, bins + 2 * margin), -1e9, np.float32), np.empty(bins, np.float32)
    highest, last = -1e30, 0
    for t in range(frames):
        for j in range(rates if t else 0):
            before, here, after, out = (
                scores[t - 1, j],
                scores[t - 1, j, 1:],
                scores[t - 1, j, 2:],
                eased[j, margin + 1 :],
            )
            for f in range(bins - 2):
                out[f] = max(here[f], max(before[f], after[f]) - stray)
        for j in range(rates if t else 0):
            best[:] = -birth
            for i in range(max(j - 2, 0), min(j + 3, rates)):
                source, bend = eased[i, margin - (i + j - rates + 1) :], np.float32(stiffness * (i - j) ** 2)
                for f in range(bins):
                    best[f] = max(best[f], source[f] - bend)
            row = scores[t, j]
            for f in range(bins):
                row[f] += best[f]
        best[:] = -1e9
        for j in range(rates):
            row = scores[t, j]
            for f in range(bins):
                best[f] = max(best[f], row[f])
        death = birth if t < frames - 1 else 0.0
        for f in range(bins):
            if best[f] - death > highest:
                highest, last = best[f] - death, t
    return last


@kernel
def _trace_back(
    totals: Floats, stiffness: float, birth: float, t: int, rate: int, place: int, bins: Ints
) -> int:
    _, rates, width = totals.shape
    while True:
        bins[t], best, from_rate, from_place = place, -birth, -1, 0
        for i in range(max(rate - 2, 0), min(rate + 3, rates) if t else 0):
            for drift in range(-1, 2):
                f = place - (i + rate - rates + 1) + drift
                if 0 <= f < width:
                    total = totals[t - 1, i, f] - stiffness * (i - rate) ** 2 - STRAY * abs(drift)
                    if total > best:
                        best, from_rate, from_place = total, i, f
        if from_rate < 0:
            return t
        t, rate, place = t - 1, from_rate, from_place
