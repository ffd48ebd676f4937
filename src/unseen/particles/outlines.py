"""The measurement: one ellipse for each particle seen."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..core.arrays import check_each, numeric
from ..core.diagnostics import note
from ..core.errors import InputError
from ..core.files import Source
from ..core.limits import check_limit
from ..core.result import UNNAMED, variable
from ..core.types import Floats, Ints, Mask

FEWEST = 10  # Below this, a law with four parameters says more about its prior than about the particles.
STRAY_GAP = 4.0  # A few outlines parted from the rest by this factor are mistakes, not a tail.
STRAY_SHARE = 0.002


@dataclass(init=False, eq=False, repr=False)
class Outlines:
    """Ellipses seen in projection.

    Parameters
    ----------
    major, minor
        Full axes, in any one unit. Where a pair is the wrong way round, it is put right.
    angle
        Direction of the major axis, in radians from the image's x axis. NaN where unknown.
    weight
        How many particles each outline stands for. Only the proportions matter.
    unit
        The name of the unit of length.
    notes
        What was assumed or dropped on the way here. Results repeat these.
    source, picture
        Set by `read` and `measure`: the input's name and hash, and one frame with its outlines.
    """

    major: Floats
    minor: Floats
    angle: Floats | None
    weight: Floats
    unit: str | None
    notes: tuple[str, ...]
    source: Source
    picture: xr.Dataset | None

    def __init__(
        self,
        major: ArrayLike,
        minor: ArrayLike,
        *,
        angle: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        unit: str | None = None,
        notes: tuple[str, ...] = (),
        source: Source | None = None,
        picture: xr.Dataset | None = None,
    ) -> None:
        given = {"major": major, "minor": minor, "angle": angle, "weight": weight}
        columns = {name: numeric(name, values) for name, values in given.items() if values is not None}
        if columns["major"].ndim != 1 or len({values.shape for values in columns.values()}) > 1:
            shapes = ", ".join(f"{name} has shape {values.shape}" for name, values in columns.items())
            raise InputError(f"Give one value for each outline, in flat arrays of one length; {shapes}.")
        check_limit("rows", len(columns["major"]))
        columns = {name: values.astype(float) for name, values in columns.items()}
        first, second = columns["major"], columns["minor"]
        for name, axis in (("major", first), ("minor", second)):
            check_each(name, axis, np.isfinite(axis) & (axis > 0), "an axis must be finite and above zero")
        self.major, self.minor = np.maximum(first, second), np.minimum(first, second)
        self.angle = None if angle is None else columns["angle"] + np.pi / 2 * (second > first)
        self.weight = columns.get("weight", np.ones(len(first)))
        good = np.isfinite(self.weight) & (self.weight >= 0)
        check_each("weight", self.weight, good, "a weight must be finite and not negative")
        self.unit, self.notes, self.source = unit, notes, source or Source()
        self.picture = picture

    def __len__(self) -> int:
        return len(self.major)

    def __repr__(self) -> str:
        return "\n".join([f"{len(self):,} outlines, in {self.unit_name}", *(f"- {n}" for n in self.notes)])

    @property
    def unit_name(self) -> str:
        return self.unit or UNNAMED

    @property
    def diameter(self) -> Floats:
        """Of the circle with the same area."""
        return np.sqrt(self.major) * np.sqrt(self.minor)

    @property
    def ratio(self) -> Floats:
        return self.minor / self.major

    def table(self) -> xr.Dataset:
        """Return the outlines as a dataset. Its `to_pandas()` is a table."""
        columns = {
            "major": variable("outline", self.major, self.unit_name, "full major axis"),
            "minor": variable("outline", self.minor, self.unit_name, "full minor axis"),
            "weight": variable("outline", self.weight, "1", "particles that it stands for"),
        }
        if self.angle is not None:
            columns["angle"] = variable("outline", self.angle, "rad", "of the major axis, from the x axis")
        return xr.Dataset(columns)

    def keeping(self, kept: Mask | Ints, why_not: str) -> "Outlines":
        """Return some of the outlines, with a note on any left out."""
        lost = len(self) - len(self.major[kept])
        return Outlines(
            self.major[kept],
            self.minor[kept],
            angle=None if self.angle is None else self.angle[kept],
            weight=self.weight[kept],
            unit=self.unit,
            notes=self.notes
            + (note("outlines-left-out", f"Left out {lost:,} of {len(self):,} outlines: {why_not}."),)
            * bool(lost),
            source=self.source,
            picture=self.picture,
        )


def checked(outlines: Outlines) -> Outlines:
    if not isinstance(outlines, Outlines) or not outlines.weight.any():
        raise InputError("Give some Outlines: particles.read(path), or particles.Outlines(major, minor).")
    return outlines


def usable(outlines: Outlines) -> Outlines:
    """Return the outlines that a fit can use, or refuse if they are too few."""
    outlines = checked(outlines).keeping(outlines.weight > 0, "their weight is zero")
    if len(outlines) >= FEWEST:
        kept = _in_bulk(np.log(outlines.major)) & _in_bulk(np.log(outlines.minor))
        outlines = outlines.keeping(kept, f"an axis is over {STRAY_GAP:g} times beyond all the others")
    if len(outlines) < FEWEST:
        raise InputError(f"There are {len(outlines)} usable outlines, and a fit needs at least {FEWEST}.")
    # Sums round differently in another order, and a sampler would make that visible.
    return outlines.keeping(np.argsort(outlines.major + np.pi * outlines.minor), "")


def _in_bulk(log_axis: Floats) -> Mask:
    ordered = np.sort(log_axis)
    few = 2 + int(STRAY_SHARE * len(ordered))
    # In a small, broad sample, wide gaps are natural.
    spread = ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4]
    gaps = np.flatnonzero(np.diff(ordered) > max(np.log(STRAY_GAP), 3 * spread))
    lowest = ordered[gaps[gaps < few].max(initial=-1) + 1]
    highest = ordered[gaps[gaps >= len(ordered) - 1 - few].min(initial=len(ordered) - 1)]
    return np.asarray((lowest <= log_axis) & (log_axis <= highest))
