"""The impulse response: when the photons of each band come back, relative to the depth."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d, label, uniform_filter1d

from ..core.arrays import check_each, numeric
from ..core.errors import InputError, check_positive
from ..core.types import Floats

FWHM_PER_SD = 2.3548
MOST_BANDS = 64


@dataclass(frozen=True, eq=False)
class Irf:
    """Samples of shape (bands, samples), each band summing to 1. Sample k lies at first + k * spacing."""

    samples: Floats
    first: float = 0.0
    spacing: float = 1.0
    binned: bool = False  # Whether the width of a tick has been added.
    unit_seconds: float | None = None  # The unit of its lags, where that is not the scan's.

    @property
    def lags(self) -> Floats:
        return self.first + self.spacing * np.arange(self.samples.shape[1])

    @cached_property
    def width(self) -> float:
        """The standard deviation of a Gaussian as wide at half height, averaged over the bands."""
        padded = np.pad(self.samples, ((0, 0), (1, 1)))
        above = padded / padded.max(axis=1, keepdims=True) - 0.5
        left, right = above[:, :-1], above[:, 1:]
        share = (np.maximum(left, 0) + np.maximum(right, 0)) / (abs(left) + abs(right) + 1e-12)
        return float(share.sum(axis=1).mean() * self.spacing / FWHM_PER_SD)

    @property
    def breadth(self) -> float:
        """The same, from the span of the middle four fifths. It exceeds the width if there is a long tail."""
        spans = [np.ptp(np.interp([0.1, 0.9], band.cumsum(), self.lags)) for band in self.samples]
        return max(float(np.mean(spans)) / 2.56, self.width)

    def density(self, lag: Floats) -> Floats:
        """Return each band's photons per unit of time at some lags, shape (bands, lags)."""
        knots = self.first + self.spacing * np.arange(-1, self.samples.shape[1] + 1)
        return np.array([np.interp(lag, knots, np.pad(band, 1)) / self.spacing for band in self.samples])

    def support(self, lost: float = 1e-4) -> tuple[float, float]:
        """Return the lags between which all but a small share of every band lies."""
        below = self.samples.cumsum(axis=1)
        first, last = np.argmax(below > lost, axis=1).min(), np.argmax(below > 1 - lost, axis=1).max()
        return float(self.lags[first] - self.spacing), float(self.lags[last] + self.spacing)

    def in_unit_of(self, bin_width: float | None) -> "Irf":
        """Return the response with its lags in a scan's unit of time, which is `bin_width` seconds."""
        if self.unit_seconds is None or (bin_width is None and self.spacing == 1):
            return self
        if bin_width is None:
            raise InputError(
                f"The impulse response has a sample every {self.spacing * self.unit_seconds:g} s. "
                "Give the scan's unit of time with --bin-width."
            )
        factor = self.unit_seconds / bin_width
        return Irf(self.samples, self.first * factor, self.spacing * factor)

    def blurred(self, sd: float) -> "Irf":
        """Return the response convolved with a Gaussian."""
        margin = int(4 * sd / self.spacing) + 1
        samples = gaussian_filter1d(np.pad(self.samples, ((0, 0), (margin, margin))), sd / self.spacing)
        return replace(self, samples=samples, first=self.first - margin * self.spacing)

    def no_finer_than(self, tick: float) -> "Irf":
        """A pulse narrower than the clock's tick is seen only through whole ticks."""
        if self.binned or self.spacing >= tick or self.width > 0.7 * tick:
            return self
        if self.width < tick / 100:
            raise InputError(
                "The pulse is far shorter than one tick of the scan. Give it in the scan's unit, not seconds."
            )
        (low, high), spacing = self.support(), tick / 20
        lags = np.arange(low - tick / 2, high + tick / 2 + spacing, spacing)
        edges = self.lags + self.spacing / 2
        caught = np.array(
            [
                np.interp(lags + tick / 2, edges, b, 0) - np.interp(lags - tick / 2, edges, b, 0)
                for b in self.samples.cumsum(axis=1)
            ]
        )
        return Irf(caught / caught.sum(axis=1, keepdims=True), lags[0], spacing, binned=True)


def gaussian_irf(fwhm: float) -> Irf:
    """Return one Gaussian band, whose peak marks the depth.

    Parameters
    ----------
    fwhm
        Full width at half maximum, in the scan's unit of time.
    """
    check_positive(fwhm=fwhm)
    z = np.linspace(-4.5, 4.5, 181)
    shape, sd = np.exp(-(z**2) / 2), fwhm / FWHM_PER_SD
    return Irf((shape / shape.sum())[None], z[0] * sd, (z[1] - z[0]) * sd)


def as_irf(irf: Irf | ArrayLike) -> Irf:
    """Check an array of shape (bands, samples), or (samples,) for one band."""
    if isinstance(irf, Irf):
        return irf
    if irf is None:
        raise InputError("This method needs the impulse response. Give --irf FILE, or --fwhm for a Gaussian.")
    samples = np.atleast_2d(numeric("irf", irf)).astype(float)
    if samples.ndim != 2 or not samples.size or len(samples) > min(MOST_BANDS, samples.shape[1]):
        raise InputError(
            f"irf has shape {samples.shape}; it must be (bands, samples), up to {MOST_BANDS} bands."
        )
    check_each("irf", samples, np.isfinite(samples), "it must be finite")
    samples = np.array([_without_floor(band) for band in samples])
    if not samples.any(axis=1).all():
        raise InputError("A band of the impulse response is all zero.")
    return Irf(samples / samples.sum(axis=1, keepdims=True))


def _without_floor(band: Floats) -> Floats:
    """Take away the level on which a measured response stands, and the noise that is left beside its
    pulse.
    """
    parts = np.array_split(band, 12)
    if len(band) < 24:
        return band.clip(0)
    levels = np.array([np.median(part) for part in parts])
    lowest = np.concatenate([parts[place] for place in np.argsort(levels)[:3]])
    noise = float(np.diff(lowest).std()) / np.sqrt(2)
    if (
        noise < 1e-6 * band.max() and not lowest.min() > 1e-6 * band.max()
    ):  # It was computed, and has neither.
        return band.clip(0)
    # A floor is level. A tail that is still falling belongs to the pulse.
    is_level = levels < levels.min() + 4 * noise / np.sqrt(len(parts[0])) + 1e-9 * band.max()
    if is_level.sum() < 3 or np.diff(lowest).std() < lowest.std() / 3 > 1e-9 * band.max():
        return band.clip(0)
    excess = band - np.mean(
        np.concatenate([part for part, level in zip(parts, is_level, strict=True) if level])
    )
    span = max(int(np.sum(excess > excess.max() / 2)), 3)
    smooth = uniform_filter1d(excess, span)
    runs = label(smooth > noise / np.sqrt(span))[0]
    return np.asarray(excess.clip(0) * np.isin(runs, runs[smooth > 6 * noise / np.sqrt(span)]))
