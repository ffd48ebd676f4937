"""The short-time Fourier transform with a Gaussian window, which every method shares."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ...core.arrays import numeric
from ...core.errors import InputError, check_positive, check_whole
from ...core.types import Floats, Ints, Samples

Centres = range | Ints
REACH = 4  # The window is cut at this many spreads, where it has fallen by 70 dB.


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
