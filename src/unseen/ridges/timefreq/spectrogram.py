"""The short-time Fourier transform with a Gaussian window, which every method shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ...core.arrays import numeric
from ...core.errors import InputError, check_positive, check_whole
from ...core.threads import spans
from ...core.types import Floats, Ints, Mask, Samples
from ..recording import Band, Sliceable

Centres = range | Ints
REACH = 4  # The window is cut at this many spreads, where it has fallen by 70 dB.
CELLS_AT_ONCE = 1 << 18  # Of a transform, so that it stays near the processor.


@dataclass(frozen=True, eq=False)
class Spectrogram:
    """The power of some samples under a Gaussian window. Frames are computed when they are asked for.

    Attributes
    ----------
    samples
        Shape (time, channel), real or complex, with none missing.
    width
        The window's standard deviation, in samples.
    hop
        The samples from one frame to the next.
    bins
        The length of the transform, which is at least eight widths.
    band
        The frequencies that are kept, in cycles per sample.
    """

    samples: Sliceable
    width: float
    hop: int
    bins: int
    band: Band = (-0.5, 0.5)

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def centres(self) -> range:
        return range(0, len(self.samples), self.hop)

    @property
    def is_real(self) -> bool:
        return bool(self.samples.dtype.kind != "c")

    @property
    def ridge_width(self) -> float:
        """The standard deviation of a steady tone's magnitude, in columns."""
        return self.bins / (2 * np.pi * self.width)

    @cached_property
    def frequencies(self) -> Floats:
        """Of each column."""
        every = frequencies(self.bins, self.is_real)
        return every[columns_within(every, self.band)]

    def powers(self, frames: slice) -> Floats:
        """Return each channel's power, shape (channel, frame, column). A tone of amplitude 2 peaks at 1."""
        centres, reach = self.centres[frames], min(int(REACH * self.width), (self.bins - 1) // 2)
        taper = window(self.width, (reach + 0.5) / self.width)
        kept = columns_within(frequencies(self.bins, self.is_real), self.band)
        powers = np.empty((self.samples.shape[1], len(centres), len(self.frequencies)), np.float32)
        for some in spans(len(centres), CELLS_AT_ONCE // max(self.bins, self.hop)):
            part = centres[some]
            first = max(part[0] - reach, 0)
            stretch = self.samples[first : part[-1] + reach + 1]
            within = range(part.start - first, part.stop - first, part.step)
            for channel, power in zip(stretch.T, powers[:, some], strict=True):
                spectrum = in_order(transform(channel, taper, self.bins, within), self.is_real)[:, kept]
                np.square(np.abs(spectrum), out=power)
                power[_are_silent(channel, within, reach)] = 0
        return powers

    def power(self, frames: slice) -> Floats:
        """Return the mean over the channels."""
        powers = self.powers(frames)
        return np.asarray(powers[0] if len(powers) == 1 else powers.mean(axis=0))


def _are_silent(samples: Samples, centres: range, reach: int) -> Mask:
    """Find the frames of digital silence. Once an offset has been taken away, it need not be zero."""
    middles = np.arange(centres.start, centres.stop, centres.step)
    first, last = np.maximum(middles - reach, 0), np.minimum(middles + reach, len(samples) - 1)
    is_silent = (samples[first] == samples[middles]) & (samples[last] == samples[middles])
    for frame in np.flatnonzero(is_silent):
        is_silent[frame] = np.all(samples[first[frame] : last[frame]] == samples[middles[frame]])
    return np.asarray(is_silent)


def excerpts(frames: slice, count: int, size: int) -> list[slice]:
    """Return some runs of `size` frames from all along a span, or all of a short one, in such runs."""
    if frames.stop - frames.start <= count * size:
        return spans(frames.stop, size, frames.start)
    middles = frames.start + (np.arange(count) + 0.5) / count * (frames.stop - frames.start)
    return [slice(start, start + size) for start in (middles - size / 2).astype(int).tolist()]


def columns_within(frequencies: Floats, band: Band) -> slice:
    """Return the columns in a band, or else the nearest one."""
    first = min(int(np.searchsorted(frequencies, band[0])), len(frequencies) - 1)
    return slice(first, max(int(np.searchsorted(frequencies, band[1], "right")), first + 1))


def window(spread: float, reach: float = REACH) -> Floats:
    """Return exp(-k² / 2 spread²) / (√(2π) spread), for k either side of zero."""
    lag = np.arange(-int(reach * spread), int(reach * spread) + 1)
    return np.asarray(np.exp(-(lag**2) / (2 * spread**2)) / (np.sqrt(2 * np.pi) * spread))


def bins_for(spread: int) -> int:
    """Return a number of bins that holds the window, and that the FFT is quick at."""
    return int(scipy.fft.next_fast_len(2 * REACH * spread + 1, real=True))


def frames(samples: Samples, length: int, centres: Centres) -> Samples:
    """Return the stretch around each centre, as a view if they are a range. Beyond the ends are zeros."""
    first, last = centres[0] - length // 2, centres[-1] + length // 2 + 1
    inside = samples[max(first, 0) : max(last, 0)]
    stretch = np.zeros(last - first, samples.dtype)
    stretch[max(-first, 0) :][: len(inside)] = inside
    return sliding_window_view(stretch, length)[
        slice(None, None, centres.step) if isinstance(centres, range) else centres - centres[0]
    ]


def transform(samples: Samples, taper: Samples, bins: int, centres: Centres) -> Samples:
    """Return the spectrum of each tapered frame, in the samples' precision, with phase from its centre.

    Real frames give the bins from 0 to 1/2 cycle per sample. Complex ones give all, in FFT order.
    """
    cut, half = frames(samples, len(taper), centres), len(taper) // 2
    taper = taper.astype(
        np.result_type(samples, np.complex64) if np.iscomplexobj(taper) else samples.real.dtype
    )
    laid = np.zeros((len(cut), bins), np.result_type(cut, taper))
    np.multiply(cut[:, half:], taper[half:], out=laid[:, : half + 1])
    np.multiply(cut[:, :half], taper[:half], out=laid[:, bins - half :])
    return np.asarray((scipy.fft.fft if np.iscomplexobj(laid) else scipy.fft.rfft)(laid, overwrite_x=True))


def frequencies(bins: int, real: bool) -> Floats:
    """Return the frequency of each column of `power`, in cycles per sample."""
    return np.fft.rfftfreq(bins) if real else np.fft.fftshift(np.fft.fftfreq(bins))


def in_order(spectrum: Samples, real: bool) -> Samples:
    """Put the columns of a transform in order of rising frequency."""
    return spectrum if real else np.fft.fftshift(spectrum, axes=-1)


def power(samples: Samples, spread: float, bins: int, centres: Centres) -> Floats:
    """Return the spectrogram, shape (frame, frequency), in order of rising frequency."""
    spectrum = transform(samples, window(spread), bins, centres)
    return in_order(np.abs(spectrum) ** 2, not np.iscomplexobj(samples))


def stft(samples: ArrayLike, *, spread: float = 20, bins: int = 500) -> Samples:
    """Return the transform at every sample, shape (time, bins). Bin m is m / bins cycles per sample.

    Parameters
    ----------
    samples
        Real or complex, shape (time,).
    spread
        The Gaussian window's standard deviation, in samples.
    bins
        How many frequencies. They must outnumber the window's samples, which are 8 times its spread.
    """
    samples = numeric("samples", samples, allow_complex=True)
    check_positive(spread=spread)
    check_whole("bins", bins, len(window(spread)))
    if samples.ndim != 1 or not len(samples) or not np.isfinite(samples).all():
        raise InputError("samples must be one channel of finite numbers.")
    return transform(samples.astype(complex), window(spread), bins, range(len(samples)))


def istft(spectrum: ArrayLike, *, spread: float = 20) -> Samples:
    """Return the signal of a transform. Mask the transform first, and this returns what the mask kept.

    >>> signal = np.cos(np.arange(100.0))
    >>> np.allclose(istft(stft(signal)), signal)
    True
    """
    return np.asarray(np.asarray(spectrum).mean(axis=-1) / window(spread).max())
