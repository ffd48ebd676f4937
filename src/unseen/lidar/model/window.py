"""A scan on the working clock, whose unit is the step between candidate depths.

The period is cut open at a quiet moment, and photons that a late pulse would wrap around to are
repeated at the end. After that, no other code needs to know that time is a circle.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeVar, cast

import numpy as np
from scipy.ndimage import gaussian_filter1d, maximum_filter

from ...core.errors import InputError
from ...core.kernels import kernel
from ...core.types import Floats, Ints, Mask
from ..irf import Irf
from ..scan import Scan
from .histograms import exposure, steps_in, whole_ticks

FINE = 32  # Samples of the pulse in one step.
DEAD = 12  # Where neighbours see this many photons, none at all is a one in 100,000 chance.
LEAST_WAITING = 0.02  # Fewer pulses than this share see few of the photons.
Table = TypeVar("Table")
MERGE = 3  # Photons within a third of a step become one entry, at their mean time.


class Others(NamedTuple):
    """The returns beside the one that is being sought: other layers, and the instrument's own echoes."""

    rate: Floats  # At each photon of the window: the most that they could put into a step.
    photons: Floats  # In each pixel.
    summed: Floats  # In each step of the scan's period, over all pixels.
    floor: Floats | None = None  # The least background in each pixel: what is seen far from those returns.


@dataclass(frozen=True, eq=False)
class Window:
    """Photons and pulse in steps. A surface at delay d returns its photons from d to d + taps."""

    scan: Scan
    irf: Irf
    step: float  # In the scan's unit.
    origin: float  # The scan's time at zero on this clock.
    labels: Ints  # The whole delays worth trying.
    starts: Ints
    times: Floats
    counts: Floats
    totals: Floats  # Each pixel's photons over the whole period, including those left out here.
    ambient: Floats  # The share of the background that falls in each step.
    alive: Mask  # False for a dead pixel, whose darkness says nothing.
    others: Others
    blur: float = 0.0  # In steps: the standard deviation by which returns are taken to exceed the pulse.
    _tables: dict[object, object] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return self.scan.shape

    @property
    def photons(self) -> tuple[Ints, Floats, Floats, Floats]:
        return self.starts, self.times, self.counts, self.others.rate

    @property
    def pixel_of_each(self) -> Ints:
        return np.repeat(np.arange(self.scan.pixels), np.diff(self.starts))

    @property
    def unexplained(self) -> Floats:
        """Each pixel's photons, less those of the other returns, as an image."""
        return np.asarray(np.maximum(self.totals - self.others.photons, 0)).reshape(self.shape)

    @property
    def width(self) -> float:
        """The pulse's standard deviation, in steps."""
        return float(np.hypot(self.irf.width / self.step, self.blur))

    @cached_property
    def pulse(self) -> Floats:
        """Photons per step, shape (taps * FINE + 1, bands)."""
        table = pulse_table(self.irf, self.step)
        if not self.blur:
            return table
        blurred = gaussian_filter1d(table, FINE * self.blur, axis=0, mode="constant")
        return np.asarray(blurred * (table.sum(axis=0) / blurred.sum(axis=0)))

    @cached_property
    def taps(self) -> Floats:
        """The share of each band that falls in each whole step, shape (bands, taps)."""
        return tap_table(self.pulse)

    def depth(self, delay: Floats | float) -> Floats:
        """Convert delays to the scan's unit, without wrapping them."""
        return np.asarray(self.origin + self.step * np.asarray(delay, float) - self.irf.support()[0])

    def since_edge(self, delay: Floats) -> Floats:
        """Return how long after the record's start each pulse begins, in the scan's unit."""
        return np.asarray(
            (self.origin - self.scan.edge + self.step * np.asarray(delay, float)) % self.scan.period
        )

    def wraps(self, delay: Floats) -> Mask:
        """Say whether the last band's peak falls past the end of the record, and comes round to its start."""
        is_late = self.since_edge(delay) + self.step * self.taps.argmax(axis=1).max() > self.scan.period
        return np.asarray(is_late & (self.scan.gate is None))

    def recorded(self, pixels: Ints, delay: Floats) -> Floats:
        """Return ∫ w g: the share of each band's pulse that meets an open gate. Bands come last."""
        if self.scan.gate is None:
            return np.ones((*np.ones(np.ndim(delay), int), len(self.taps)), np.float32)
        gate = (self.scan.gate - self.origin) / self.step
        opens, closes = np.moveaxis(gate[pixels] if len(gate) > 1 else gate[0], -1, 0)
        below = np.cumulative_sum(self.pulse[1:] + self.pulse[:-1], axis=0, include_initial=True)
        below /= below[-1]

        def share_before(time: Floats) -> Floats:
            return np.asarray(below.take(np.rint(FINE * (time - delay)).astype(int), axis=0, mode="clip"))

        return share_before(closes) - share_before(opens)

    @cached_property
    def weight(self) -> Floats:
        """What each pixel's evidence is worth. A dead pixel's is worth nothing.

        A count that was corrected for pile-up is worth only the share of the laser's pulses that no earlier
        photon had ended. That share is taken at its lowest, at the record's end.
        """
        waiting = np.exp(-self.totals / (self.scan.pulses or np.inf))
        return np.asarray(self.alive * np.maximum(waiting, LEAST_WAITING), np.float32)

    @cached_property
    def open_share(self) -> Floats:
        """∫ w s in each pixel. It differs from 1 only where a gate moves across a background that varies."""
        if self.scan.gate is None:
            return np.ones(self.shape, np.float32)
        below = np.cumulative_sum(self.ambient, include_initial=True)
        ends = np.interp((self.scan.gate - self.origin) / self.step, np.arange(len(below)), below)
        return np.resize((np.diff(ends) / np.diff(ends).mean()).clip(0.01), self.shape).astype(np.float32)

    def remembered(self, table: Callable[["Window"], Table]) -> Table:
        """Return a table that depends on the pulse alone, working it out only once."""
        if table not in self._tables:
            self._tables[table] = table(self)
        return cast(Table, self._tables[table])

    def keeping(self, pixels: Ints) -> "Window":
        """Return the window with the photons of only some pixels, given in order."""
        lengths = np.zeros(self.scan.pixels, int)
        lengths[pixels] = np.diff(self.starts)[pixels]
        starts = np.cumulative_sum(lengths, include_initial=True)
        kept = np.arange(starts[-1]) + np.repeat((self.starts - starts)[:-1], lengths)
        others = self.others._replace(rate=self.others.rate[kept])
        return replace(self, starts=starts, times=self.times[kept], counts=self.counts[kept], others=others)

    def with_pulse(self, irf: Irf, blur: float = 0.0) -> "Window":
        return replace(self, irf=irf, blur=blur, _tables={})

    def with_ambient(self, ambient: Floats | None) -> "Window":
        """Take the background's share in each step of the scan's own histogram. None is flat."""
        if ambient is None:
            return replace(self, ambient=np.full_like(self.ambient, 1 / exposure(self.scan, self.step).sum()))
        middles = self.origin + self.step * (np.arange(len(self.ambient)) + 0.5)
        place = ((middles - self.scan.edge) % self.scan.period / self.step).astype(int)
        return replace(self, ambient=ambient[place].astype(np.float32))


def pulse_table(irf: Irf, step: float) -> Floats:
    low, high = irf.support()
    lags = low + step * np.arange(FINE * np.ceil((high - low) / step) + 1) / FINE
    return np.ascontiguousarray(step * irf.density(lags).T, np.float32)


def tap_table(pulse: Floats) -> Floats:
    shares = ((pulse[1:] + pulse[:-1]) / 2).reshape(-1, FINE, pulse.shape[1]).mean(axis=1).T
    return np.ascontiguousarray(shares / shares.sum(axis=1, keepdims=True))


def fitted_to(scan: Scan, irf: Irf) -> tuple[Scan, Irf]:
    """Return a scan and a response that suit each other, or refuse."""
    irf = irf.in_unit_of(scan.bin_width).no_finer_than(scan.tick)
    low, high = irf.support()
    if irf.width > scan.period / (6 if scan.is_cube else 2):
        raise InputError(
            f"The pulse is too wide for a record of {scan.period:g} {scan.units}. Check its unit."
        )
    # With no background, tags reach no further than the returns, but the record did.
    if scan.gate is not None or (not scan.is_cube and scan.period < 3 * (high - low)):
        margin = whole_ticks(scan, high - low)  # Room for a pulse that is cut off.
        scan = replace(scan, edge=scan.edge - margin, period=scan.period + 2 * margin)
    return scan, irf


def open_window(scan: Scan, irf: Irf, step: float, allowed: Mask, seam: int) -> Window:
    """Cut the period at step `seam`, and keep the photons that an allowed delay could explain."""
    taps = (len(pulse_table(irf, step)) - 1) // FINE
    first, period = seam * step, scan.period
    place = ((first + step * (np.arange(len(allowed)) + 0.5)) % period / step).astype(int)
    labels = np.flatnonzero(allowed[place])
    wanted = np.convolve(allowed[place], np.ones(taps + 1)) > 0
    lists = scan.starts, scan.times, scan.counts
    spare = 1 + int(np.ceil((taps + 2) * step / period))
    times, counts = np.empty((2, spare * len(scan.times)), np.float32)  # Untouched pages cost nothing.
    starts, totals = np.zeros(scan.pixels + 1, int), np.zeros(scan.pixels, np.float32)
    _unroll(*lists, scan.edge + first, period, step, wanted, starts, times, counts, totals)
    flat = np.full(len(wanted), 1 / exposure(scan, step).sum(), np.float32)
    kept = slice(starts[-1])
    return Window(
        scan,
        irf,
        step,
        scan.edge + first,
        labels,
        starts,
        times[kept],
        counts[kept],
        totals,
        flat,
        _alive(totals.reshape(scan.shape)) & (True if scan.bad_pixels is None else ~scan.bad_pixels.ravel()),
        Others(np.zeros(starts[-1], np.float32), np.zeros_like(totals), np.zeros(steps_in(scan, step))),
    )


def _alive(totals: Floats) -> Mask:
    dark = np.argwhere((totals == 0) & (maximum_filter(totals, 3) >= DEAD))
    padded = np.pad(totals, 1, "edge")
    around = padded[dark[:, :1] + np.arange(9) // 3, dark[:, 1:] + np.arange(9) % 3]
    alive = np.ones(totals.shape, bool)
    alive[*dark.T] = np.sort(around, axis=1)[:, 3] < DEAD  # Six of the eight, so a dead line counts too.
    return alive.ravel()


@kernel
def _unroll(
    starts: Ints,
    times: Floats,
    counts: Floats,
    origin: float,
    period: float,
    step: float,
    wanted: Mask,
    new_starts: Ints,
    new_times: Floats,
    new_counts: Floats,
    totals: Floats,
) -> None:
    kept = 0
    for pixel in range(len(totals)):
        cell, lap = -1, 0
        for i in range(starts[pixel], starts[pixel + 1]):
            totals[pixel] += counts[i]
        while (lap - 1) * period < len(wanted) * step:
            for i in range(starts[pixel], starts[pixel + 1]):
                time = (times[i] - origin + lap * period) / step
                if time >= len(wanted):
                    break
                if time < 0 or not wanted[int(time)]:
                    continue
                if int(time * MERGE) == cell:
                    new_counts[kept - 1] += counts[i]
                    new_times[kept - 1] += (time - new_times[kept - 1]) * counts[i] / new_counts[kept - 1]
                else:
                    cell, new_times[kept], new_counts[kept] = int(time * MERGE), time, counts[i]
                    kept += 1
            lap += 1
        new_starts[pixel + 1] = kept
