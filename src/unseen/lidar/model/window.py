"""A scan on the working clock, whose unit is the step between candidate depths.

The period is cut open at a quiet moment, and photons that a late pulse would wrap around to are
repeated at the end. After that, no other code needs to know that time is a circle.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import TypeVar, cast

import numpy as np
from scipy.ndimage import maximum_filter

from ...core.errors import InputError
from ...core.kernels import kernel
from ...core.limits import check_limit
from ...core.types import Floats, Ints, Mask
from ..irf import Irf
from ..scan import Scan

FINE = 32  # Samples of the pulse in one step.
DEAD = 12  # Where neighbours see this many photons, none at all is a one in 100,000 chance.
Table = TypeVar("Table")
MERGE = 3  # Photons within a third of a step become one entry, at their mean time.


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
    _tables: dict[object, object] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return self.scan.shape

    @property
    def photons(self) -> tuple[Ints, Floats, Floats]:
        return self.starts, self.times, self.counts

    @property
    def width(self) -> float:
        """The pulse's standard deviation, in steps."""
        return self.irf.width / self.step

    @cached_property
    def pulse(self) -> Floats:
        """Photons per step, shape (taps * FINE + 1, bands)."""
        return pulse_table(self.irf, self.step)

    @cached_property
    def taps(self) -> Floats:
        """The share of each band that falls in each whole step, shape (bands, taps)."""
        return tap_table(self.pulse)

    def depth(self, delay: Floats) -> Floats:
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
        return np.asarray(is_late & (not self.scan.is_gated))

    def recorded(self, delay: Floats) -> Floats:
        """Return the share of each band's pulse that arrives while the gate is open, with bands last."""
        below = np.cumulative_sum((self.pulse[1:] + self.pulse[:-1]), axis=0, include_initial=True)
        lags = self.step * np.arange(len(below)) / FINE
        start = self.scan.edge + self.since_edge(delay)
        lost = np.zeros((*np.shape(delay), below.shape[1]), np.float32)
        for (first, last), lap, band in product(
            self.scan.closed, (0, self.scan.period), range(below.shape[1])
        ):
            share = below[:, band] / below[-1, band]
            lost[..., band] += np.interp(last + lap - start, lags, share) - np.interp(
                first + lap - start, lags, share
            )
        return np.asarray(1 - lost.clip(0, 1))

    def remembered(self, table: Callable[["Window"], Table]) -> Table:
        """Return a table that depends on the pulse alone, working it out only once."""
        if table not in self._tables:
            self._tables[table] = table(self)
        return cast(Table, self._tables[table])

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


def whole_ticks(scan: Scan, duration: float) -> float:
    """Round a duration to the scan's ticks. Bins of unequal numbers of ticks would show false peaks."""
    return scan.tick * max(round(duration / scan.tick), 1) if scan.tick else duration


def steps_in(scan: Scan, step: float) -> int:
    steps = int(np.ceil(scan.period / step - 1e-9))
    check_limit("bins", steps)
    return steps


def exposure(scan: Scan, step: float) -> Floats:
    """Return how much of each step lies within the record, with the gate open."""
    edges = np.minimum(np.arange(steps_in(scan, step) + 1), scan.period / step)
    closed = sum(
        np.diff(edges.clip((start - scan.edge) / step, (stop - scan.edge) / step))
        for start, stop in scan.closed
    )
    return np.asarray(np.diff(edges) - closed).clip(0)


def histograms(scan: Scan, step: float, group: Ints | None = None, lead: Floats | None = None) -> Floats:
    """Return the photons in each step for each group of pixels, shape (groups, steps).

    With `lead`, each pixel's clock starts that much later, and wraps around.
    """
    start = np.full(scan.pixels, scan.edge) + (0 if lead is None else lead.ravel() % scan.period)
    group = np.zeros(scan.pixels, int) if group is None else group.ravel()
    summed = np.zeros((group.max() + 1, steps_in(scan, step)))
    _accumulate(scan.starts, scan.times, scan.counts, group, start, scan.period, step, summed)
    return summed


def fitted_to(scan: Scan, irf: Irf) -> tuple[Scan, Irf]:
    """Return a scan and a response that suit each other, or refuse."""
    irf = irf.in_unit_of(scan.bin_width).no_finer_than(scan.tick)
    low, high = irf.support()
    if irf.width > scan.period / (6 if scan.is_cube else 2):
        raise InputError(
            f"The pulse is too wide for a record of {scan.period:g} {scan.unit}s. Check its unit."
        )
    margin, end = whole_ticks(scan, high - low), scan.edge + scan.period
    wider = replace(scan, edge=scan.edge - margin, period=scan.period + 2 * margin)
    if scan.is_gated:  # Room for a pulse that is cut off.
        scan = replace(wider, closed=(*scan.closed, (wider.edge, scan.edge), (end, end + margin)))
    elif not scan.is_cube and scan.period < 3 * (high - low):
        scan = wider  # With no background, the tags reach no further than the echoes, but the record did.
    return scan, irf


def open_window(scan: Scan, irf: Irf, step: float, gate: Mask, seam: int) -> Window:
    """Cut the period at step `seam`, and keep the photons that a delay inside the gate could explain."""
    taps = (len(pulse_table(irf, step)) - 1) // FINE
    first, period = seam * step, scan.period
    place = ((first + step * (np.arange(len(gate)) + 0.5)) % period / step).astype(int)
    labels = np.flatnonzero(gate[place])
    wanted = np.convolve(gate[place], np.ones(taps + 1)) > 0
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
    )


def _alive(totals: Floats) -> Mask:
    dark = np.argwhere((totals == 0) & (maximum_filter(totals, 3) >= DEAD))
    padded = np.pad(totals, 1, "edge")
    around = padded[dark[:, :1] + np.arange(9) // 3, dark[:, 1:] + np.arange(9) % 3]
    alive = np.ones(totals.shape, bool)
    alive[*dark.T] = np.sort(around, axis=1)[:, 3] < DEAD  # Six of the eight, so a dead line counts too.
    return alive.ravel()


@kernel
def _accumulate(
    starts: Ints,
    times: Floats,
    counts: Floats,
    group: Ints,
    start: Floats,
    period: float,
    step: float,
    summed: Floats,
) -> None:
    last = summed.shape[1] - 1
    for pixel in range(len(group)):
        row = summed[group[pixel]]
        for i in range(starts[pixel], starts[pixel + 1]):
            time = times[i] - start[pixel]
            row[min(int((time + period * (time < 0)) / step), last)] += counts[i]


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
