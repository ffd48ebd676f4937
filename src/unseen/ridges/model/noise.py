"""The noise: a level, times a shape in frequency, times a shape in time, with impulses set aside."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter

from ...core.threads import spans
from ...core.types import Floats, Ints, Mask, Samples
from ..recording import Band
from ..timefreq import spectrogram

FLOOR = 1e-9  # Of the signal's power. Below this lie rounding and the splines' own error.
QUIETEST = 3e-4  # Of the mean, in time or in frequency. Leakage fills anything quieter.
LEAKAGE = 8.0  # Samples' worth of the mean power.
IMPULSE, IMPULSE_SHARE = 3.5, 0.004  # Standard deviations, and how common such samples must be to count.
BROAD = 6  # A bump in the spectrum is noise if it spans more than one part in this many of the band.
BROAD_BINS = 28  # Or this many bins, which is eleven times the width of a tone.
UNEVEN = 2.2  # A shape is taken once it varies this many times more than chance would make it.
STEEPEST = 8.0  # A prior: the most that noise grows for each octave down. A random walk grows by 4.
SILENT_RUN = 64  # Samples.
TOO_SHORT = 200  # Samples. With fewer, one tone fills so much of the spectrum that it would pass for colour.
MOST_FRAMES = 2048


@dataclass(frozen=True)
class Noise:
    weight: Floats  # Each sample's relative precision. Zero where it is missing or an impulse.
    band: Band
    real: bool
    floor: float
    colour: tuple[Floats, Floats] | None = None  # Frequencies, and the relative power at each.
    drift: tuple[Floats, Floats] | None = None  # The same, at frequencies too low for the window to resolve.
    impulses: int = 0
    swells: bool = False
    silent: int = 0  # Samples of digital silence. They hold no noise, but they do say that no mode is there.

    @cached_property
    def freedom(self) -> float:
        """How many real numbers of noise there are. Where a filter has left none, there is none to count."""
        share = (self.band[1] - self.band[0]) * 2
        if self.colour:
            power = self.colour[1]
            share *= np.mean(np.maximum(power - QUIETEST * power.mean() / 2, 0) / (power + self._leakage))
        return float(max(share * (np.count_nonzero(self.weight) - self.silent), 1))

    @cached_property
    def _whitening(self) -> Floats | None:
        if self.colour is None and self.band[1] - self.band[0] >= 0.5 * (2 - self.real):
            return None
        frequency = (np.fft.rfftfreq if self.real else np.fft.fftfreq)(self._size)
        inside = (frequency >= self.band[0]) & (frequency <= self.band[1])
        power = np.interp(frequency, *self.colour) + self._leakage if self.colour else 1.0
        return np.asarray((1 + self.real) * inside / (self._size * power))

    @property
    def _leakage(self) -> float:
        """The ends of the record and of its modes spill power everywhere, the more so the shorter it is."""
        return float(LEAKAGE * self.colour[1].mean() / len(self.weight)) if self.colour else 0.0

    @cached_property
    def _size(self) -> int:
        return int(scipy.fft.next_fast_len(len(self.weight), self.real))

    def power_at(self, frequency: Floats) -> Floats | float:
        """Return the noise that a mode meets. It has a width, so beside a cliff it meets the high side."""
        if self.colour is None:
            return 1.0
        table = self._met
        met = table[np.rint(frequency * len(table)).astype(int) % len(table)]
        return np.asarray(
            np.maximum(met, np.interp(abs(frequency), *self.drift, right=0)) if self.drift else met
        )

    @cached_property
    def _met(self) -> Floats:
        assert self.colour
        grid, power = self.colour[0], self.colour[1] + self._leakage
        size = 1 << int(np.log2(4 / (grid[1] - grid[0])) + 1)
        return np.asarray(
            np.interp(
                folded(np.arange(size) / size, self.real),
                grid,
                np.maximum(power, maximum_filter1d(power, 13) / 5),
            )
        )

    def level(self, residual: Samples) -> float:
        """Return the variance of one real component of a sample, where the weight and the colour are 1."""
        if self._whitening is None:
            energy = np.vdot(residual, self.weight * residual).real
        else:
            spectrum = (scipy.fft.rfft if self.real else scipy.fft.fft)(
                np.sqrt(self.weight) * residual, self._size
            )
            energy = np.vdot(spectrum, self._whitening * spectrum).real
        return float(energy / self.freedom + self.floor)

    def describe(self) -> str:
        kinds = ["coloured" if self.colour else "white"] + ["changing with time"] * self.swells
        return ", ".join(kinds + [f"with {self.impulses:,} impulses set aside"] * bool(self.impulses))


def folded(frequency: Floats, real: bool) -> Floats:
    """Return the frequencies as sampling shows them."""
    wrapped = frequency - np.round(frequency)
    return np.asarray(np.abs(wrapped) if real else wrapped)


def digital_silence(samples: Samples) -> Mask:
    """Find long runs of one value, such as the padding of a sound file."""
    changes = np.flatnonzero(np.r_[True, samples[1:] != samples[:-1], True])
    return np.repeat(np.diff(changes) >= SILENT_RUN, np.diff(changes))


def measure_noise(
    residual: Samples, present: Mask, band: Band, spread: int, power: float, *, lines: bool = False
) -> Noise:
    """Describe the noise in a residual, by medians, so that modes not yet found hardly count.

    With `lines`, steady tones count as noise too.
    """
    impulses = _impulses(residual, present, FLOOR * power)
    weight = (present & ~impulses).astype(float)
    plain = Noise(weight, band, np.isrealobj(residual), FLOOR * power, impulses=int(impulses.sum()))
    if len(residual) < TOO_SHORT:
        return replace(plain, colour=_tilt(residual * weight))
    cleaned = (residual * weight).astype(np.float32 if plain.real else np.complex64)
    faintest = QUIETEST / 2 * float(np.mean(abs(cleaned) ** 2)) + plain.floor
    short, long = (
        _Frames.of(cleaned, weight, band, int(max(min(length, len(residual) / 12), 4)), faintest)
        for length in (spread, 4 * spread)
    )
    if len(long.centres) < 4 or len(short.centres) < 4 or short.inside.sum() < 8:
        return plain
    # A sweep looks broad in a long window, and a tone in a short one. Only noise is broad in both.
    spectra = [np.interp(short.frequency, view.frequency, view.spectrum(lines)) for view in (short, long)]
    # A median of n independent powers is 1.44 / √n out. About one cell in four is independent.
    bins, frames = len(short.frequency), min(len(short.centres), MOST_FRAMES)
    blur = 0.5 if lines else max(min(bins / BROAD, BROAD_BINS) / 6, 0.5)
    colour = _shape(
        spectra[0] if lines else np.minimum(spectra[0], 1.5 * spectra[1]),
        blur,
        2.88 / np.sqrt(frames * (2 if lines else 8 * blur)),
    )
    swell = _shape(short.loudness(1.0 if colour is None else colour), 1.5, 2.88 / np.sqrt(bins * 6))
    if swell is not None:
        weight /= np.interp(np.arange(len(weight)), short.centres, swell)
    if colour is None:
        return replace(plain, swells=swell is not None)
    drift = _drift(cleaned, spread, short.frequency, colour) if plain.real and band[0] == 0 else None
    return replace(plain, colour=(short.frequency, colour), drift=drift, swells=swell is not None)


def _drift(samples: Floats, spread: int, frequency: Floats, colour: Floats) -> tuple[Floats, Floats] | None:
    """Carry the colour on towards zero, an octave at a time, by the medians of the whole periodogram.

    Noise may rise there as a random walk's does. A rise much steeper than that is a mode.
    """
    edges = len(samples) / spread / 2.0 ** np.arange(int(np.log2(len(samples) / spread)))
    if len(edges) < 3 or spread < 3:
        return None
    power = np.abs(scipy.fft.rfft(samples * np.hanning(len(samples)))) ** 2
    levels = [float(np.median(power[int(low) : int(high) + 1])) + 1e-30 for high, low in pairwise(edges)]
    levels = list(accumulate(levels, lambda above, level: min(level, STEEPEST * above)))
    middles = np.sqrt(edges[1:] * edges[:-1]) / len(samples)
    relative = np.interp(middles[0], frequency, colour) * np.array(levels) / levels[0]
    return (middles[::-1], relative[::-1]) if relative[-1] > STEEPEST * relative[0] else None


@dataclass(frozen=True)
class _Frames:
    """The band's spectrogram, in frames that are mostly filled. White noise reads its own power."""

    samples: Samples
    spread: int
    centres: Ints
    energy: Floats
    inside: Mask
    frequency: Floats
    faintest: float

    @classmethod
    def of(cls, samples: Samples, weight: Floats, band: Band, spread: int, faintest: float) -> "_Frames":
        frequency, taper = (
            spectrogram.frequencies(spectrogram.bins_for(spread), np.isrealobj(samples)),
            spectrogram.window(spread) ** 2,
        )
        inside = (frequency >= band[0]) & (frequency <= band[1])
        if np.isrealobj(samples):  # At its two ends, a real signal's spectrum has other statistics.
            inside &= np.minimum(frequency, 0.5 - frequency) > 0.2 / spread
        centres = range(spread, len(samples) - spread // 2, spread)
        energy = spectrogram.frames(weight, len(taper), centres) @ taper
        filled = energy > 0.3 * taper.sum()
        return cls(
            samples, spread, np.array(centres)[filled], energy[filled], inside, frequency[inside], faintest
        )

    def spectrum(self, lines: bool) -> Floats:
        """Return the median power at each frequency, over frames brought to one loudness."""
        power = self._power(slice(None, None, 1 + len(self.centres) // MOST_FRAMES))
        loudness = np.median(power, axis=1, keepdims=True)
        loudness += np.median(loudness)
        spectrum = np.median(power / loudness, axis=0) * np.median(loudness)
        span = 1 if lines else min(len(spectrum) // BROAD, BROAD_BINS) | 1
        padded = np.pad(spectrum, span, "mean", stat_length=max(span // 4, 1))
        return np.asarray(median_filter(padded, span)[span:-span])

    def loudness(self, colour: Floats | float) -> Floats:
        """Return the median power in each frame, over the frequencies that hold noise."""
        noisy = np.broadcast_to(colour, self.frequency.shape) > 10 * QUIETEST * np.mean(colour)
        parts = (self._power(some) / colour for some in spans(len(self.centres), 512))
        return np.asarray(
            median_filter(np.concatenate([np.median(p[:, noisy], axis=1) for p in parts]), 3, mode="nearest")
        )

    def _power(self, some: slice) -> Floats:
        power = spectrogram.power(
            self.samples, self.spread, spectrogram.bins_for(self.spread), self.centres[some]
        )
        return np.asarray(power[:, self.inside] / self.energy[some, None] + self.faintest)


def _tilt(residual: Samples) -> tuple[Floats, Floats] | None:
    """Return the spectrum of a first-order autoregression, which has too little shape to hide a tone."""
    pole = np.vdot(residual[:-1], residual[1:]) / (np.vdot(residual, residual).real + 1e-300)
    if abs(pole) < 2.5 / np.sqrt(len(residual)):
        return None
    pole *= min(0.85 / abs(pole), 1)
    frequency = spectrogram.frequencies(256, np.isrealobj(residual))
    return frequency, abs(1 - pole * np.exp(-2j * np.pi * frequency)) ** -2


def _shape(medians: Floats, blur: float, chance: float) -> Floats | None:
    """Smooth a row of medians. Return None if chance could have made it from a flat one."""
    logs = gaussian_filter1d(np.log(medians), blur, mode="nearest")
    if logs.std() < max(UNEVEN * chance, 0.1) and np.ptp(logs) < 14 * max(chance, 0.1):
        return None
    return np.asarray(np.exp(logs - logs.mean()))


def _impulses(residual: Samples, present: Mask, floor: float) -> Mask:
    """Find samples far larger than those around them, if there are more than chance would give."""
    size, found = np.abs(residual[present]), np.zeros(len(residual), bool)
    if not len(size):
        return found
    # A modulus is Rayleigh if complex, with a larger median and a shorter tail.
    limit = IMPULSE / 0.6745 if np.isrealobj(residual) else 0.93 * IMPULSE
    local = median_filter(size, 65, mode="reflect") if len(size) > 65 else np.median(size)
    excess = size / (limit * local + np.sqrt(floor))
    if np.mean(excess > 1.2) > IMPULSE_SHARE or np.any(excess > 2):
        found[present] = excess > 1
    return found
