"""The measurement: each pixel's photons as a list, so that cost follows photons and not bins."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import check_each, numeric
from ..core.diagnostics import note
from ..core.errors import InputError, check_choice, check_positive, check_whole
from ..core.files import Source
from ..core.limits import check_limit
from ..core.threads import spans
from ..core.types import Floats, Ints, Mask
from .counting import occupied, one_photon, tick_of, whole_gain, without_pile_up
from .profiles import Track, columns_of

FEWEST_BINS = 8
BLOCK = 1 << 21  # Bins of a cube looked at in one go.


@dataclass(frozen=True, eq=False, repr=False)
class Scan:
    """Photon arrival times, pixel by pixel. Make one with `from_counts`, `from_tags`, `from_photons` or
    `from_profile`.

    Its unit of time is one bin of a cube, one unit of its tags, or a metre of a profile's height.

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
    gate
        When the detector opened and closed: one row for all pixels, or one for each. If None, the record is
        the laser's whole period, and a late pulse wraps around.
    pulses
        Laser pulses fired at each pixel, if the counts have been corrected for pile-up.
    bad_pixels
        Those whose photons were set aside. See `with_bad_pixels`.
    track
        Where its columns lie, if it is a profile. See `from_profile`.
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
    gate: Floats | None = None
    pulses: float | None = None
    has_given_gate: bool = False
    bad_pixels: Mask | None = None
    track: Track | None = None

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
            Counts, shape (y, x, bins), or (x, bins) for a single line. If they are not whole numbers, their
            noise shows how much one photon adds.
        bin_width
            In seconds.
        pulses
            Laser pulses fired at each pixel. Given this, pile-up is corrected.
        """
        cube = numeric("The cube", cube)
        cube = cube[None] if cube.ndim == 2 else cube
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
        may_be_scaled: bool = True,
    ) -> "Scan":
        """Take a cube of some shape a few rows at a time, so that it is never whole in memory."""
        rows, columns, bins = shape
        if bins < FEWEST_BINS:
            raise InputError(f"The histograms are too short: {bins} bins, where {FEWEST_BINS} are needed.")
        check_limit("pixels in a scan", rows * columns)
        check_limit("bins", bins)
        parts, top, entries = [], 0, 0
        for strip in strips:
            parts.append(occupied(strip, top))
            top += len(strip)
            entries += len(parts[-1][1])
            check_limit("photons", entries)
        _check_some(entries)
        lengths, times, counts = map(np.concatenate, zip(*parts, strict=True))
        if counts.dtype.kind == "f" and (counts % 1).any():
            gain, kind = one_photon(counts, times, rows * columns * bins), "whole numbers"
        else:
            gain = whole_gain(counts, lengths, times, bins) if may_be_scaled else 1
            kind = "plain counts of photons"
        said = f"The histograms are not {kind}. Assumed, from their noise: one photon adds {gain:.4g}."
        notes = (note("scaled-counts", said),) * (gain != 1)
        starts = np.cumulative_sum(lengths, include_initial=True)
        scan = cls(
            (rows, columns),
            starts,
            times.astype(float),
            np.divide(counts, gain, dtype=np.float32),
            -0.5,
            float(bins),
            1.0,
            True,
            bin_width,
            notes,
        )
        return scan.without_pile_up(pulses)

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
    def from_profile(cls, along: ArrayLike, height: ArrayLike, *, spacing: float | None = None) -> "Scan":
        """Take a line of photons, as from an altimeter. Its results gain `height`, over `along`.

        Parameters
        ----------
        along, height
            Each photon's distance along the track and its height, in metres, in any order.
        spacing
            The length of track in each column, in metres. By default, each holds about 8 signal photons.
        """
        along, height = numeric("along", along).astype(float), numeric("height", height).astype(float)
        if along.ndim != 1 or along.shape != height.shape:
            raise InputError("along and height must be flat arrays of one length.")
        _check_some(len(along))
        check_positive(spacing=spacing)
        for name, values in (("along", along), ("height", height)):
            check_each(name, values, np.isfinite(values), "it must be finite")
        track, column = columns_of(along, height, spacing)
        return replace(
            cls._listed((1, len(track.along)), column, track.datum[column] - height, None), track=track
        )

    @classmethod
    def _listed(cls, shape: tuple[int, ...], pixel: Ints, time: Floats, bin_width: float | None) -> "Scan":
        check_limit("pixels in a scan", shape[0] * shape[1])
        check_each("time", time, np.isfinite(time), "a time must be finite")
        first = float(time.min())
        offset = time.astype(float) - first
        if not (span := float(offset.max())):
            raise InputError(f"Every photon has the same time, {first:g}.")
        if tick := tick_of(offset):  # Tags may have been rounded when they were saved.
            offset = tick * np.round(offset / tick)
            span = float(offset.max())
        order, starts = _sorted(shape[0] * shape[1], pixel, offset)
        counts, margin = np.ones(len(offset), np.float32), tick or 1e-6 * span
        return cls(
            (shape[0], shape[1]),
            starts,
            first + offset[order],
            counts,
            first - margin / 2,
            span + margin,
            tick,
            False,
            bin_width,
        )

    def with_photons(self, pixel: Ints, times: Floats, counts: Floats) -> "Scan":
        """Return the same record, holding other photons. They may come in any order."""
        order, starts = _sorted(self.pixels, pixel, times - self.edge)
        return replace(self, starts=starts, times=times[order], counts=counts[order].astype(np.float32))

    def with_offsets(self, offsets: ArrayLike) -> "Scan":
        """Subtract each pixel's own delay, in the scan's unit of time.

        One number sets the time zero of all.
        """
        offsets = self._image("offsets", numeric("offsets", offsets).astype(float))
        check_each("offsets", offsets, np.isfinite(offsets), "an offset must be finite")
        common = float(np.quantile(offsets, 0.5, method="lower"))
        own = offsets.ravel() - common
        gate = None if self.gate is None else self.gate - (offsets.reshape(-1, 1) if own.any() else common)
        moved = replace(self, times=self.times - common, edge=self.edge - common, gate=gate)
        if not own.any():
            return moved
        times = moved.times - own[self.pixel_of_each]
        if self.is_cube and gate is None:
            times = (times - moved.edge) % self.period + moved.edge
        else:
            moved = replace(moved, edge=moved.edge - own.max(), period=self.period + np.ptp(own))
        return moved.with_photons(self.pixel_of_each, times, self.counts)

    def with_gate(self, start: float, stop: float) -> "Scan":
        """Keep only the photons between two times."""
        end = self.edge + self.period
        if not max(start, self.edge) + 4 * self.tick < min(stop, end):
            raise InputError(
                f"The gate is {start:g} to {stop:g}; it must cover some of {self.edge:g} to {end:g} "
                f"{self.units}."
            )
        start, stop = max(start, self.edge), min(stop, end)
        if self.tick:  # A tick that lies on either limit is kept.
            start = self.edge + self.tick * np.ceil((start - self.edge) / self.tick - 0.5)
            stop = self.edge + self.tick * np.floor((stop - self.edge) / self.tick + 0.5)
        scan = self._keeping((self.times >= start) & (self.times <= stop))
        gate = None if self.gate is None else self.gate.clip(start, stop)
        if gate is None and stop - start < self.period * (1 - 1e-9):
            gate = np.array([[start, stop]])
        return replace(scan, edge=float(start), period=float(stop - start), gate=gate, has_given_gate=True)

    def with_bad_pixels(self, mask: ArrayLike) -> "Scan":
        """Set aside the photons of pixels that are known to be faulty.

        Their neighbours supply their depth.
        """
        is_bad = self._image("The mask", numeric("The mask", mask)) != 0
        scan = self._keeping(~is_bad.ravel()[self.pixel_of_each])
        return replace(scan, bad_pixels=is_bad if self.bad_pixels is None else is_bad | self.bad_pixels)

    def without_pile_up(self, pulses: int | None) -> "Scan":
        """Correct for a detector that sees only the first photon of each of some pulses, fired at each
        pixel.
        """
        if pulses is None:
            return self
        check_whole("pulses", pulses, 1)
        said = note("pile-up", f"Pile-up was corrected, for {pulses:,} pulses a pixel.")
        counts = without_pile_up(self.starts, self.counts, pulses)
        return replace(self, counts=counts, pulses=pulses, notes=(*self.notes, said))

    def _keeping(self, kept: Mask) -> "Scan":
        starts = np.cumulative_sum(kept, dtype=int, include_initial=True)[self.starts]
        return replace(self, starts=starts, times=self.times[kept], counts=self.counts[kept])

    def _image(self, name: str, values: Floats) -> Floats:
        if (
            values.size != 1
            and values.shape != self.shape
            and not (1 in self.shape and values.size == self.pixels)
        ):
            raise InputError(f"{name} has shape {values.shape}, and the scan {self.shape}.")
        return np.broadcast_to(values.reshape(self.shape if values.size > 1 else ()), self.shape)

    @property
    def totals(self) -> Floats:
        """The photons in each pixel, as an image."""
        totals, is_lit = np.zeros(self.pixels, np.float32), np.diff(self.starts) > 0
        totals[is_lit] = np.add.reduceat(self.counts, self.starts[:-1][is_lit])
        return totals.reshape(self.shape)

    @property
    def pixel_of_each(self) -> Ints:
        """The pixel of each entry of `times`."""
        return np.repeat(np.arange(self.pixels), np.diff(self.starts))

    def with_field_of_view(self, degrees: float | None) -> "Scan":
        """Return the scan with the angle across its width. Its results then export a point cloud."""
        return replace(self, field_of_view=degrees)

    @property
    def pixels(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def unit(self) -> str:
        return "m" if self.track else "bin" if self.is_cube else "tag unit"

    @property
    def units(self) -> str:
        return self.unit if self.track else f"{self.unit}s"

    def __repr__(self) -> str:
        return (
            f"Scan of {self.shape[0]} x {self.shape[1]} pixels over {self.period:g} {self.units}, "
            f"with {self.counts.sum(dtype=float) / self.pixels:.3g} photons a pixel"
        )


@dataclass(frozen=True)
class Stack:
    """Several scans of one view.

    Attributes
    ----------
    scans
        All of one shape and length of record.
    along
        "wavelength", where they share their depths, or "video", where each follows the last.
    """

    scans: tuple[Scan, ...]
    along: Literal["wavelength", "video"]

    def __post_init__(self) -> None:
        check_choice("along", self.along, ("wavelength", "video"))
        object.__setattr__(self, "scans", tuple(self.scans))
        if not all(isinstance(scan, Scan) for scan in self.scans):
            raise InputError("A stack holds scans: lidar.read(path), or lidar.Scan.from_counts(cube).")
        if len({scan.shape for scan in self.scans}) != 1:
            raise InputError("A stack needs at least one scan, and all must have one shape.")
        edge = min(scan.edge for scan in self.scans)
        period = max(scan.edge + scan.period for scan in self.scans) - edge
        object.__setattr__(
            self, "scans", tuple(replace(scan, edge=edge, period=period) for scan in self.scans)
        )


def checked(scan: Scan) -> Scan:
    if isinstance(scan, Stack):
        raise InputError("Only `reconstruct` and `reconstruct_layers` take a scan with four axes.")
    if not isinstance(scan, Scan):
        raise InputError("Give a Scan: lidar.read(path), or lidar.Scan.from_counts(cube).")
    _check_some(len(scan.times))
    return scan


def _check_some(photons: int) -> None:
    if not photons:
        raise InputError("The scan holds no photons.")
    check_limit("photons", photons)


def _sorted(pixels: int, pixel: Ints, offset: Floats) -> tuple[Ints, Ints]:
    """Return the order of photons by pixel and then by time, and where each pixel's begin."""
    # One sort of one key does both. A power of two keeps it exact.
    stride = 2.0 ** np.ceil(np.log2(2 * max(float(offset.max(initial=0)), 1e-300)))
    order = np.argsort(offset + pixel * stride)
    return order, np.cumulative_sum(np.bincount(pixel, minlength=pixels), include_initial=True)
