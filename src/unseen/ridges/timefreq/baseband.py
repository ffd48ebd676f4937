"""A band of a recording, moved to zero and thinned, so that cost follows the band and not the rate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter

from ...core.errors import InputError
from ...core.threads import in_threads, spans, widened
from ...core.types import Floats, Mask, Samples
from ..recording import Band, Sliceable
from . import spectrogram

GUARD = 0.15  # Of the band's width, on each side, in which the filter falls by 80 dB.
FEWEST = 128  # Samples are not thinned below this.
UNTHINNED = 100_000  # Samples.
EDGE = 3  # Thinned samples at each end that the filter spoils.
EMPTY = 1e-5  # Of the power: a part of the spectrum with no more is empty,
LINE, FAINTEST_LINE = 4, 4e-4  # unless a line stands this far above it, and above the window's side lobes.
BLOCK = 1 << 19
SILENT = "The recording is silent: its samples never change."
WILD, LONE = 30, 8  # A jump this many times its neighbours', for fewer samples than this, is a fault.


@dataclass(frozen=True)
class Baseband:
    """Sample k here is sample k * factor of the recording. Its scale is set so that nothing overflows."""

    samples: Samples  # (time, channel), zero where missing.
    present: Mask
    band: Band  # In cycles per sample here.
    scale: float
    factor: int = 1
    centre: float = 0.0  # The recording's frequency that is zero here.
    filtered: bool = False

    @property
    def is_real(self) -> bool:
        return not np.iscomplexobj(self.samples)

    @property
    def trusted(self) -> Mask:
        """The samples of the first channel that are present, and that a filter has not spoiled."""
        trusted = self.present[:, 0].copy()
        if self.filtered:
            trusted[:EDGE] = trusted[-EDGE:] = False
        return trusted

    def inner(self, band: Band) -> Band:
        """Return a band of the recording in cycles per sample here."""
        return (band[0] - self.centre) * self.factor, (band[1] - self.centre) * self.factor

    def outer(self, frequency: Floats) -> Floats:
        """Return frequencies in cycles per sample of the recording."""
        return frequency / self.factor + self.centre

    def below(self, top: float) -> "Baseband":
        """Thin real samples further, if little of their band lies below a frequency of the recording."""
        if top * self.factor >= 0.2:
            return self
        thinned = to_baseband(np.where(self.present, self.samples, np.nan), (0, top * self.factor))
        return replace(thinned, factor=thinned.factor * self.factor, scale=thinned.scale * self.scale)


@dataclass(frozen=True)
class Standardised:
    """Samples within ±1 and in single precision, with zero where they are missing. No copy is held."""

    stored: Sliceable
    offset: Samples
    scale: float

    @classmethod
    def of(cls, stored: Sliceable) -> "Standardised":
        offset, scale = _offset_and_scale(stored)
        return cls(stored, offset * (stored.dtype.kind != "c"), scale)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.stored.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.complex64 if self.stored.dtype.kind == "c" else np.float32)

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, span: slice) -> Samples:
        part = self.stored[span]
        part = ((part - self.offset.astype(part.dtype)) / (self.scale or 1)).astype(self.dtype, copy=False)
        part[np.isnan(part)] = 0
        return np.asarray(part)


def occupied(samples: Samples) -> float:
    """Return the frequency beyond which a signal is empty, from a few long frames."""
    spread = min(len(samples) // 12, 512)
    centres = range(4 * spread, len(samples) - 4 * spread, max(spread, len(samples) // 200))
    total = np.zeros(bins := spectrogram.bins_for(spread))
    for centre in centres:
        frame = samples[centre - 4 * spread : centre + 4 * spread + 1].astype(np.result_type(samples, float))
        total = total + np.abs(
            np.fft.fft(np.nan_to_num(frame - frame.mean()) * spectrogram.window(spread), bins)
        )
    frequency = abs(np.fft.fftfreq(bins))
    order = np.argsort(-frequency)
    beyond = np.cumsum((total[order] / (np.max(total) or 1)) ** 2)
    is_line = total > np.maximum(LINE * median_filter(total, 41, mode="wrap"), FAINTEST_LINE * total.max())
    return float(frequency[is_line].max(initial=frequency[order[np.argmax(beyond >= EMPTY * beyond[-1])]]))


def to_baseband(channels: Samples, band: Band) -> Baseband:
    """Keep a band of some (time, channel) samples. A band that reaches nearly to zero stays real."""
    real = not np.iscomplexobj(channels)
    channels = _without_wild(channels)
    offset, scale = _offset_and_scale(channels)
    scale = scale or 1.0
    (low, high), guard = band, GUARD * (band[1] - band[0])
    stays_real = real and (low < guard or high > 0.5 - guard)
    centre, half = (0.0, high) if stays_real else ((low + high) / 2, (high - low) / 2)
    guard = max(guard, GUARD * half) if stays_real else guard
    # A filter mixes gaps into the samples around them. While it is affordable, leave them where they are.
    if half + guard >= 0.5 or (len(channels) <= UNTHINNED and np.isnan(channels).any()):
        present, samples = np.isfinite(channels), np.empty_like(channels)
        for part in spans(len(channels), BLOCK):
            samples[part] = np.where(present[part], channels[part] - offset * real, 0) / scale
        return Baseband(samples, present, band, scale)
    factor = max(1, min(int(0.5 / (half + guard)), len(channels) // FEWEST))
    reach = int(min(2.5 / guard, len(channels)) / factor) + 1  # In thinned samples.
    lag = np.arange(-reach * factor, reach * factor + 1)
    taps = np.sinc((2 * half + guard) * lag) * np.kaiser(len(lag), 7.9)
    taps = np.pad(taps / taps.sum(), (0, factor - 1))
    averaging = taps.reshape(-1, factor)
    if not stays_real:  # Half of a real signal lies at negative frequencies.
        taps = (1 + real) * taps * np.exp(-2j * np.pi * centre * (np.arange(len(taps)) - reach * factor))
    count = -(-len(channels) // factor)
    samples = np.empty((count, channels.shape[1]), np.float32 if stays_real else np.complex64)
    present = np.empty(samples.shape, bool)

    def thin(part: slice) -> None:
        first, rows = (part.start - reach) * factor, part.stop - part.start + 2 * reach
        for channel in range(channels.shape[1]):
            inside = (
                channels[max(first, 0) : first + rows * factor, channel] - offset[channel] * real
            ) / scale
            stretch = np.zeros(rows * factor, np.float32 if real else np.complex64)
            stretch[max(-first, 0) :][: len(inside)] = inside
            gaps = np.isnan(stretch)
            stretch[gaps] = 0
            seen = (
                _filtered(1 - gaps.reshape(rows, factor).astype(np.float32), averaging) if gaps.any() else 1.0
            )
            present[part, channel] = seen > 0.3
            samples[part, channel] = _filtered(
                stretch.reshape(rows, factor), taps.reshape(-1, factor)
            ) / np.maximum(seen, 0.3)
        if not stays_real:
            samples[part] *= np.exp(-2j * np.pi * (centre * factor * np.arange(part.start, part.stop) % 1))[
                :, None
            ]

    in_threads(thin, spans(count, max(BLOCK // factor, 8 * reach)), "Keeping the band")
    inner = (low - centre) * factor, (high - centre) * factor
    return Baseband(
        np.multiply(samples, present, out=samples), present, inner, scale, factor, centre, filtered=True
    )


def stretched(values: Samples, span: slice, factor: int, *, cubic: bool = False) -> Samples:
    """Return a smooth curve of the baseband on a span of the recording's own samples."""
    if factor == 1:
        return values
    places = np.arange(span.stop - span.start) / factor
    if not cubic:
        return np.asarray(np.interp(places, np.arange(len(values)), values))
    from scipy.interpolate import CubicSpline

    return np.asarray(CubicSpline(np.arange(len(values)), values)(places))


def _filtered(rows: Samples, taps: Samples) -> Samples:
    """Apply a filter at every row's start. Cut into rows too, that is one product of matrices."""
    count = len(rows) - len(taps) + 1
    if np.iscomplexobj(taps) and not np.iscomplexobj(rows):
        return _filtered(rows, taps.real) + 1j * _filtered(rows, taps.imag)
    products = taps.astype(rows.dtype) @ rows.T
    return np.asarray(sum(products[lag, lag : lag + count] for lag in range(len(taps))))


def _without_wild(channels: Samples) -> Samples:
    """Mend lone samples that dwarf all around them, such as a logger's -9999. No oscillation is so brief."""
    mended = channels
    for part in spans(len(channels), BLOCK):
        wide, _ = widened(part, 2 * LONE, len(channels))
        steps = np.nan_to_num(abs(np.diff(channels[wide], axis=0)), copy=False)
        if steps.max(initial=0) <= WILD * np.quantile(steps[:: 1 + len(steps) // 5000], 0.9):
            continue
        places, owners = np.nonzero(steps > WILD * np.quantile(steps, 0.9))
        neighbours = sliding_window_view(np.pad(steps, [(2 * LONE,) * 2, (0, 0)], "reflect"), 4 * LONE + 1, 0)
        around = np.quantile(neighbours[places, owners], 0.75, axis=1)
        is_wild = (steps[places, owners] > WILD * around) & (around > 0)
        for place, channel, usual in zip(places[is_wild], owners[is_wild], around[is_wild], strict=True):
            mended = channels.copy() if mended is channels else mended
            at = wide.start + place
            level = np.nanmedian(channels[max(at - LONE, 0) : at + LONE + 2, channel].real)
            pair = mended[at : at + 2, channel]
            pair[abs(pair - level) > WILD * usual / 2] = level
    return mended


def _offset_and_scale(channels: Sliceable) -> tuple[Samples, float]:
    """Return each channel's mean, and the largest departure from it."""
    total, count, extremes = np.zeros(channels.shape[1], np.result_type(channels.dtype, float)), 0, []
    for part in spans(len(channels), BLOCK):
        block = channels[part]
        known = ~np.isnan(block)
        total, count = total + block.sum(axis=0, dtype=total.dtype, where=known), count + known.sum(axis=0)
        size = np.abs(block) if np.iscomplexobj(block) else block
        extremes += [np.fmin.reduce(size), np.fmax.reduce(size)]
    offset = total / np.maximum(count, 1)
    scale = float(np.nanmax(np.abs(np.array(extremes) - (0 if channels.dtype.kind == "c" else offset))))
    if not np.isfinite(scale):
        raise InputError("The samples are too large to add up. Divide them by a constant.")
    return offset, scale


def check_not_silent(base: Baseband) -> None:
    if not base.samples.any():
        raise InputError(SILENT)
