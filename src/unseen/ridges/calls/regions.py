"""The sounds in a stretch of recording: connected regions above the noise, each with its contour."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label, maximum_filter1d, uniform_filter

from ...core.types import Floats, Ints, Mask
from ..model.cells import MEMORY, log_ratio, noise_colour
from ..timefreq import spectrogram
from ..timefreq.baseband import Baseband
from ..tracking import chain
from ..tracking.readings import read_peaks, refined

FRAMES_PER_SPREAD = 2
RISEN = 3.0  # Over the noise. A region's evened power lies above this.
CELLS_PER_LOOK = 16  # This many neighbouring cells hold one independent value.
MARGIN = 4.0  # Nats of evidence that a region needs, beyond the log of how many places were looked at.
# Priors, in decibels: a call lasts while it is this near to its peak, and a dip this deep parts two calls.
RANGE, DIP = 30.0, 20.0
UNBROKEN = 1e-15  # A prior: the chance that a contour breaks off, as to a harmonic that is briefly louder.
STEPS = (0.3, 0.6, 1.2, 2.5)  # How far a contour may move in a frame, in bins.


@dataclass(frozen=True)
class Sound:
    """One contour. Times are in samples, and frequencies in cycles per sample."""

    time: Ints
    frequency: Floats  # With its interval, as (3, frame).
    magnitude: Floats
    clearness: float  # Its peak's power over the noise.
    faded: int  # When its ringing sinks into the noise.

    @property
    def start(self) -> int:
        return int(self.time[0])

    @property
    def stop(self) -> int:
        return int(self.time[-1])


@dataclass(frozen=True)
class Listener:
    """A recording's band, heard through one window."""

    base: Baseband
    spread: int

    @property
    def bins(self) -> int:
        return spectrogram.bins_for(self.spread)

    @property
    def centres(self) -> range:
        """Frames keep clear of the recording's ends, which would sound like clicks."""
        margin = min(3 * self.spread, len(self.base.samples) // 3)
        return range(margin, len(self.base.samples) - margin, max(self.spread // FRAMES_PER_SPREAD, 1))

    @property
    def frequencies(self) -> Floats:
        return spectrogram.frequencies(self.bins, self.base.is_real)

    @property
    def columns(self) -> slice:
        """Those of the band. At its two ends, a real signal's spectrum has other statistics."""
        (low, high), edge = self.base.band, 0.3 / self.spread if self.base.is_real else -1
        first, stop = np.searchsorted(self.frequencies, [max(low, edge), min(high, 0.5 - edge)])
        return slice(first, max(stop, first + 1))

    def power(self, centres: range | Ints) -> Floats:
        powers = [spectrogram.power(one, self.spread, self.bins, centres) for one in self.base.samples.T]
        return np.asarray(sum(powers[1:], powers[0])[:, self.columns] / len(powers), np.float32)

    def sounds(self, block: slice) -> list[Sound]:
        centres = self.centres[block]
        power = self.power(centres)
        noise = noise_colour(power, 3)  # What never stops, such as a hum, is noise.
        noise = np.maximum(noise, np.float32(1e-8) * power.max())  # Below this lie the window's side lobes.
        evened = uniform_filter(power / noise, (5, 3), mode="nearest")
        regions, count = label(risen := evened > RISEN, np.ones((3, 3)))
        excess = evened[risen] - 1 - np.log(evened[risen])
        evidence = np.bincount(regions[risen], excess, count + 1) / CELLS_PER_LOOK
        needed = MARGIN + np.log(len(self.centres) * power.shape[1] / CELLS_PER_LOOK + 1)
        boxes, found = find_objects(regions), []
        for number in np.flatnonzero(evidence > needed):
            rows, columns = boxes[number - 1]
            columns = slice(max(columns.start - 2, 0), columns.stop + 2)
            inside = regions[rows, columns] == number
            for frames, faded in _calls(power[rows, columns], inside):
                ends, magnitude, clearness = self._contour(
                    power[rows, columns][frames], inside[frames], noise[columns]
                )
                frequency = self.frequencies[self.columns.start + columns.start] + ends / self.bins
                times = centres[rows]
                found.append(Sound(np.array(times[frames]), frequency, magnitude, clearness, times[faded]))
        return found

    def _contour(self, power: Floats, inside: Mask, noise: Floats) -> tuple[Floats, Floats, float]:
        width, frames_per_spread = self.bins / (2 * np.pi * self.spread), self.spread / self.centres.step
        logs = log_ratio(power * inside / np.median(noise)) / np.float32(MEMORY * frames_per_spread)
        logs += np.float32(5) - logs.max(axis=1, keepdims=True)  # That there is a call is already known.
        path = chain.follow(logs, STEPS[int(np.argmax(chain.evidence(logs, STEPS, UNBROKEN)))], UNBROKEN)
        reading = read_peaks(power, noise, path.median, width)
        ends = refined(np.array(path[:3]), reading, np.ones(len(power), bool), width, frames_per_spread)
        peak = int(np.argmax(reading.power))
        column = int(np.clip(reading.place[peak], 0, len(noise) - 1))
        return (
            ends.clip(-width, power.shape[1] + width),
            np.sqrt(reading.power),
            float(reading.power[peak] / noise[column]),
        )


def _calls(power: Floats, inside: Mask) -> Iterator[tuple[slice, int]]:
    """Yield the frames of each call in a region, and the last frame of its ringing."""
    from scipy.signal import find_peaks

    sharp = (power * inside).max(axis=1)
    level = 10 * np.log10(gaussian_filter1d(sharp, 2, mode="nearest") + 1e-37)
    peaks = find_peaks(np.pad(level, 1, constant_values=-1e3), prominence=DIP)[0] - 1
    dips = [first + int(np.argmin(level[first:second])) for first, second in pairwise(peaks)]
    for first, stop in pairwise([0, *dips, len(level)]):
        loud = first + np.flatnonzero(level[first:stop] > level[first:stop].max() - RANGE)
        # The window hears an abrupt sound from afar. It truly begins at half the magnitude that soon follows.
        near = maximum_filter1d(sharp, 4 * FRAMES_PER_SPREAD + 1)[loud]
        loud = loud[sharp[loud] >= near / 4] if np.any(sharp[loud] >= near / 4) else loud
        yield slice(loud[0], loud[-1] + 1), stop - 1
