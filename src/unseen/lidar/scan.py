"""The measurement: each pixel's photons as a list, so that cost follows photons and not bins."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import check_each, numeric
from ..core.diagnostics import note
from ..core.errors import InputError, check_positive, check_whole
from ..core.files import Source
from ..core.limits import check_limit
from ..core.threads import spans
from ..core.types import Floats, Ints

FEWEST_BINS = 8
BLOCK = 1 << 21  # Bins of a cube looked at in one go.


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """Photon arrival times, pixel by pixel. Make one with `from_counts`, `from_tags` or `from_photons`.

    Its unit of time is one bin of a cube, or one unit of its tags.

    Attributes
    ----------
    shape
        Rows and columns.
    starts, times, counts
        Pixel n, counted along rows, saw `counts[i]` photons at `times[i]`, for i from `starts[n]` to
        before `starts[n + 1]`, in order of time.
    edge, period
        Where the record begins, and how long it lasts.
    tick
        The step between possible times, or 0 where they are continuous.
    bin_width
        The unit of time in seconds, if known.
    field_of_view
        The angle across the image's width, in degrees, if known. See `with_field_of_view`.
    """

    shape: tuple[int, int]
    starts: Ints
    times: Floats
    counts: Floats
    edge: float
    period: float
    tick: float
    is_cube: bool
    bin_width: float | None = None
    notes: tuple[str, ...] = ()
    source: Source = field(default_factory=Source)
    field_of_view: float | None = None

    def __post_init__(self) -> None:
        check_positive(bin_width=self.bin_width, field_of_view=self.field_of_view)
        if self.field_of_view and not (self.bin_width and self.field_of_view < 180):
            raise InputError("A point cloud needs the bin width, and a field of view below 180 degrees.")

    @classmethod
    def from_counts(
        cls, cube: ArrayLike, *, bin_width: float | None = None, pulses: int | None = None
    ) -> "Scan":
        """Take a histogram for each pixel.

        Parameters
        ----------
        cube
            Counts, shape (y, x, bins).
        bin_width
            In seconds.
        pulses
            Laser pulses fired at each pixel. Given this, pile-up is corrected.
        """
        cube = numeric("The cube", cube)
        if cube.ndim != 3 or not cube.size:
            raise InputError(f"A cube has shape (y, x, bins), and this has shape {cube.shape}.")
        strips = [cube[rows] for rows in spans(len(cube), BLOCK // cube[0].size)]
        return cls.from_strips(strips, cube.shape, bin_width=bin_width, pulses=pulses)

    @classmethod
    def from_strips(
        cls,
        strips: Iterable[Floats],
        shape: tuple[int, ...],
        *,
        bin_width: float | None = None,
        pulses: int | None = None,
    ) -> "Scan":
        """Take a cube of some shape a few rows at a time, so that it is never whole in memory."""
        rows, columns, bins = shape
        if bins < FEWEST_BINS:
            raise InputError(f"The histograms are too short: {bins} bins, where {FEWEST_BINS} are needed.")
        check_limit("pixels in a scan", rows * columns)
        check_limit("bins", bins)
        if pulses is not None:
            check_whole("pulses", pulses, 1)
        parts, top, occupied = [], 0, 0
        for strip in strips:
            parts.append(_occupied(strip, top, pulses))
            top, occupied = top + len(strip), occupied + len(parts[-1][1])
            check_limit("photons", occupied)
        _check_some(occupied)
        lengths, times, counts = zip(*parts, strict=True)
        starts = np.cumulative_sum(np.concatenate(lengths), include_initial=True)
        lists = starts, np.concatenate(times, dtype=float), np.concatenate(counts, dtype=np.float32)
        notes = (
            ()
            if pulses is None
            else (note("pile-up", f"Pile-up was corrected, for {pulses:,} pulses a pixel."),)
        )
        return cls((rows, columns), *lists, -0.5, float(bins), 1.0, True, bin_width, notes)

    @classmethod
    def from_tags(cls, tags: ArrayLike, *, bin_width: float | None = None) -> "Scan":
        """Take an object array of shape (y, x), each element the arrival times of one pixel."""
        if not isinstance(tags, np.ndarray) or tags.dtype.kind != "O" or tags.ndim != 2 or not tags.size:
            raise InputError("Tags must be an object array of shape (y, x), holding each pixel's times.")
        lists = [() if cell is None else np.ravel(cell) for cell in tags.flat]
        lengths = np.fromiter(map(len, lists), int, tags.size)
        _check_some(lengths.sum())
        times = numeric("The times", np.concatenate([times for times in lists if len(times)]))
        return cls._listed(tags.shape, np.repeat(np.arange(tags.size), lengths), times, bin_width)

    @classmethod
    def from_photons(
        cls,
        row: ArrayLike,
        column: ArrayLike,
        time: ArrayLike,
        *,
        shape: tuple[int, int] | None = None,
        bin_width: float | None = None,
    ) -> "Scan":
        """Take each photon's row, column and time, in any order. Rows and columns count from 0."""
        row, column, time = numeric("row", row), numeric("column", column), numeric("time", time)
        if row.ndim != 1 or not row.shape == column.shape == time.shape:
            raise InputError("row, column and time must be flat arrays of one length.")
        _check_some(len(time))
        for name, place, size in zip(
            ("row", "column"), (row, column), shape or (np.inf, np.inf), strict=True
        ):
            good = (place >= 0) & (place < size) & (place == np.floor(place))
            check_each(name, place, good, "it must be a whole number that lies within the image")
        shape = shape or (int(row.max()) + 1, int(column.max()) + 1)
        check_limit("pixels in a scan", shape[0] * shape[1])
        return cls._listed(shape, row.astype(int) * shape[1] + column.astype(int), time, bin_width)

    @classmethod
    def _listed(cls, shape: tuple[int, ...], pixel: Ints, time: Floats, bin_width: float | None) -> "Scan":
        check_limit("pixels in a scan", shape[0] * shape[1])
        check_each("time", time, np.isfinite(time), "a time must be finite")
        first = float(time.min())
        offset = time.astype(float) - first
        if not (span := float(offset.max())):
            raise InputError(f"Every photon has the same time, {first:g}.")
        tick = _tick(offset)
        # One sort of one key orders the photons by pixel, then by time. A power of two keeps it exact.
        stride = 2.0 ** np.ceil(np.log2(2 * span))
        offset += pixel * stride
        offset.sort()
        starts = np.searchsorted(offset, stride * np.arange(shape[0] * shape[1] + 1))
        offset %= stride
        offset += first
        counts, margin = np.ones(len(offset), np.float32), tick or 1e-6 * span
        return cls(
            (shape[0], shape[1]),
            starts,
            offset,
            counts,
            first - margin / 2,
            span + margin,
            tick,
            False,
            bin_width,
        )

    def with_field_of_view(self, degrees: float | None) -> "Scan":
        """Return the scan with the angle across its width. Its results then export a point cloud."""
        return replace(self, field_of_view=degrees)

    @property
    def pixels(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def unit(self) -> str:
        return "bin" if self.is_cube else "tag unit"

    def __repr__(self) -> str:
        return (
            f"Scan of {self.shape[0]} x {self.shape[1]} pixels over {self.period:g} {self.unit}s, "
            f"with {self.counts.sum(dtype=float) / self.pixels:.3g} photons a pixel"
        )


def checked(scan: Scan) -> Scan:
    if not isinstance(scan, Scan):
        raise InputError("Give a Scan: lidar.read(path), or lidar.Scan.from_counts(cube).")
    return scan


def _check_some(photons: int) -> None:
    if not photons:
        raise InputError("The scan holds no photons.")
    check_limit("photons", photons)


def _tick(offset: Floats) -> float:
    """Return the step of the clock that timed the photons, such as 4 for picoseconds in fours."""
    distinct = np.unique(offset[:: 1 + len(offset) // 200_000])
    if len(distinct) < 2:
        return 0.0
    whole = np.all(distinct == np.round(distinct))
    tick = float(np.gcd.reduce(distinct.astype(int)) if whole else np.diff(distinct).min())
    ticks = distinct / tick
    return tick if whole or (ticks[-1] < 1e6 and np.abs(ticks - np.round(ticks)).max() < 0.05) else 0.0


def _occupied(strip: Floats, top: int, pulses: int | None) -> tuple[Ints, Floats, Floats]:
    """Return how many bins hold photons in each pixel of a strip, with their times and counts."""
    block, bins = np.ascontiguousarray(strip), strip.shape[2]
    places = np.flatnonzero(block != 0)
    counts = block.ravel()[places]
    if not (good := (counts > 0) & (counts < np.inf) & (counts == np.floor(counts))).all():
        y, x, t = np.unravel_index(places[np.argmin(good)], block.shape)
        raise InputError(
            f"The count at row {top + y}, column {x}, bin {t} is {block[y, x, t]}. "
            "Counts are whole numbers of photons: never negative, fractional or NaN."
        )
    firsts = np.arange(0, block.size + 1, bins)
    lengths = np.diff(np.searchsorted(places, firsts))
    if pulses is not None:
        counts = _without_pile_up(counts, block.cumsum(axis=2, dtype=float).ravel()[places], pulses)
    return lengths, (places - np.repeat(firsts[:-1], lengths)).astype(np.int32), counts


def _without_pile_up(counts: Floats, so_far: Floats, pulses: int) -> Floats:
    """Coates's correction: a bin sees only the pulses that no earlier photon has ended."""
    if so_far.max(initial=0) > pulses:
        raise InputError(
            f"A pixel has {so_far.max():,.0f} photons, which is more than its {pulses:,} pulses."
        )
    waiting = pulses - so_far + counts
    return np.asarray(-pulses * np.log1p(-np.minimum(counts, waiting - 0.5) / waiting))
