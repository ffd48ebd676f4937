"""The evidence that `track` follows: each cell's power over all that is no ridge."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter1d, maximum_filter1d

from ...core.errors import InputError
from ...core.types import Floats, Mask
from ..model.cells import MEMORY, log_ratio
from ..recording import Band
from ..timefreq.baseband import Baseband
from ..timefreq.noise_floor import TINY, noise_colour, noise_floor
from ..timefreq.spectrogram import Spectrogram, columns_within, excerpts

BINS_PER_WIDTH, FRAMES_PER_WIDTH = 12, 4
EDGE = 0.25  # Cycles per width. Nearer to zero or to half the rate, a real ridge meets its mirror image.
BLUR = 0.5  # Of a ridge's own width. It evens out the speckle of noise.
# Side bands and the window's tails put this share of the band's mean power, within two widths, in every cell.
CLUTTER = 0.1
# Sharing a log ratio among frames lowers its mean under noise. With no nats back, faint ridges are lost.
REFUND = 1.2
LEAST_SNR = 0.3  # Less only means that the noise was overrated, as at a click or at the recording's ends.
COVER = 3.5  # Ridge widths on each side, within which one ridge hides another.
TRIAL_CELLS, EXCERPTS = 200_000, 6  # From which the window, the noise's colour and the chain are learned.


class Cells(NamedTuple):
    """Each is (frame, column)."""

    power: Floats  # Averaged over the channels.
    noise: Floats
    snr: Floats  # Over noise, clutter and interference, in the band's columns only.


@dataclass(frozen=True)
class RidgeEvidence:
    """A band, with some noise on each side of it, under one window. The band is in the baseband's units."""

    base: Baseband
    interference: Baseband | None
    band: Band
    slew: float | None  # The most, in cycles per sample per sample.
    width: int

    @cached_property
    def spectrogram(self) -> Spectrogram:
        (low, high), edge = self.base.band, EDGE / self.width if self.base.is_real else -1
        bins = int(scipy.fft.next_fast_len(BINS_PER_WIDTH * self.width, True))
        hop = max(round(self.width / FRAMES_PER_WIDTH), 1)
        return Spectrogram(self.base.samples, self.width, hop, bins, (max(low, edge), min(high, 0.5 - edge)))

    @cached_property
    def columns(self) -> slice:
        """Those of the band, with at least one to spare on each side."""
        if len(self.spectrogram.frequencies) < 3:
            raise InputError(
                "The band is too narrow or too low for so short a recording or window. Widen it."
            )
        within = columns_within(self.spectrogram.frequencies[1:-1], self.band)
        return slice(within.start + 1, within.stop + 1)

    @cached_property
    def excerpts(self) -> list[slice]:
        size = max(TRIAL_CELLS // self.spectrogram.bins // EXCERPTS, 60)
        return excerpts(slice(0, len(self.spectrogram)), EXCERPTS, size)

    @cached_property
    def colours(self) -> list[Floats]:
        """Each channel's. It is broader than any ridge, since a steady tone is no noise."""
        powers = np.concatenate([self.spectrogram.powers(excerpt) for excerpt in self.excerpts], axis=1)
        breadth = max(powers.shape[2] // 3, round(16 * self.spectrogram.ridge_width))
        return [noise_colour(power, breadth, with_drift=self.base.is_real) for power in powers]

    @cached_property
    def excerpt_snr(self) -> list[Floats]:
        return [self.cells(excerpt).snr for excerpt in self.excerpts]

    def cells(self, frames: slice) -> Cells:
        """Channels have an equal say, whatever their gain."""
        powers = self.spectrogram.powers(frames)
        noises = np.array([noise_floor(*pair, 1) for pair in zip(powers, self.colours, strict=True)])
        inside = powers[..., self.columns]
        loudness = maximum_filter1d(inside.mean(axis=2, keepdims=True), 4 * FRAMES_PER_WIDTH + 1, axis=1)
        snr = np.mean(inside / (noises[..., self.columns] + np.float32(CLUTTER) * loudness), axis=0)
        if self.interference:
            disturbance = replace(self.spectrogram, samples=self.interference.samples)
            others = disturbance.powers(frames)[..., self.columns]
            disturbed = 1 + np.mean(others / (others.mean(axis=2, keepdims=True) + TINY), axis=0)
            snr *= np.median(disturbed, axis=1, keepdims=True) / disturbed
        power = powers.mean(axis=0)
        # Power that only falls from the band's edge is the skirt of something outside it.
        rise = np.diff(power[:, self.columns.start - 1 : self.columns.stop + 1])
        falls = np.minimum.accumulate([rise[:, :-1] < 0, rise[:, :0:-1] > 0], axis=2)
        np.minimum(snr, 1, out=snr, where=falls[0] | falls[1, :, ::-1])
        blurred = gaussian_filter1d(np.sqrt(snr), BLUR * self.spectrogram.ridge_width, truncate=2.5) ** 2
        return Cells(power, noises.mean(axis=0), blurred)

    def log_ratio(self, snr: Floats, strength: float) -> Floats:
        """Return each frame's share of the evidence for a ridge. Overlapping frames repeat each other."""
        logs = log_ratio(np.maximum(snr, LEAST_SNR), strength, among_others=bool(self.slew))
        logs += np.float32(REFUND / strength)
        return np.asarray(logs * np.float32(self.spectrogram.hop / (MEMORY * self.width)))

    def covered(self, centre: Floats) -> Mask:
        """Return the cells of a ridge that lies at some column in each frame."""
        columns = np.arange(self.columns.stop - self.columns.start, dtype=np.float32)
        return np.asarray(abs(columns - np.float32(centre[:, None])) < COVER * self.spectrogram.ridge_width)
