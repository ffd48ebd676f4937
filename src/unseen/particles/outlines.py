"""The measurement: one ellipse for each particle seen."""

from copy import copy
from dataclasses import dataclass
from typing import Any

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

FEWEST = 10  # Below this, a fit says more about its prior than about the particles.
# Each column's unit, in which {} stands for the unit of length, and its meaning.
COLUMNS = {
    "frame": ("1", "number of the frame, from 0"),
    "label": ("1", "its value in that frame's label image"),
    "x": ("px", "column of the centre"),
    "y": ("px", "row of the centre"),
    "area": ("{}²", "area"),
    "perimeter": ("{}", "perimeter"),
    "major": ("{}", "full major axis"),
    "minor": ("{}", "full minor axis"),
    "angle": ("rad", "of the major axis, from the x axis"),
    "feret_max": ("{}", "largest Feret diameter"),
    "feret_min": ("{}", "least Feret diameter"),
    "solidity": ("1", "area over that of the convex hull"),
    "blur": ("px", "standard deviation of the edge's blur"),
    "confidence": ("1", "probability that it is one whole particle"),
    "weight": ("1", "particles that it stands for"),
    "left_out": ("1", "why it does not count"),
}


@dataclass(init=False, eq=False, repr=False)
class Outlines:
    """Ellipses seen in projection.

    Parameters
    ----------
    major, minor
        Full axes, in any one unit. Where a pair is the wrong way round, it is put right.
        Without `minor`, or if it repeats `major`, they are diameters, and the shapes are not known.
    angle
        Direction of the major axis, in radians from the image's x axis. NaN where unknown.
    weight
        How many particles each outline stands for. Only the proportions matter.
    unit
        The name of the unit of length.
    notes
        What was assumed or dropped on the way here. Results repeat these.
    source, picture, details
        Set by `read` and `measure`: the input's name and hash, the frames with all that was found in them,
        and further columns of `table`.
    """

    major: Floats
    minor: Floats
    angle: Floats | None
    weight: Floats
    has_shape: bool
    unit: str | None
    notes: tuple[str, ...]
    source: Source
    picture: xr.Dataset | None
    details: xr.Dataset | None

    def __init__(
        self,
        major: ArrayLike,
        minor: ArrayLike | None = None,
        *,
        angle: ArrayLike | None = None,
        weight: ArrayLike | None = None,
        unit: str | None = None,
        notes: tuple[str, ...] = (),
        source: Source | None = None,
        picture: xr.Dataset | None = None,
        details: xr.Dataset | None = None,
    ) -> None:
        given = {"major": major, "minor": minor, "angle": angle, "weight": weight}
        columns = {name: numeric(name, values) for name, values in given.items() if values is not None}
        if columns["major"].ndim != 1 or len({values.shape for values in columns.values()}) > 1:
            shapes = ", ".join(f"{name} has shape {values.shape}" for name, values in columns.items())
            raise InputError(f"Give one value for each outline, in flat arrays of one length; {shapes}.")
        check_limit("rows", len(columns["major"]))
        columns = {name: values.astype(float) for name, values in columns.items()}
        first, second = columns["major"], columns.get("minor", columns["major"])
        self.has_shape = minor is not None and not (len(first) and np.array_equal(first, second))
        for name, axis in (("major", first), ("minor", second)):
            check_each(name, axis, np.isfinite(axis) & (axis > 0), "an axis must be finite and above zero")
        self.major, self.minor = np.maximum(first, second), np.minimum(first, second)
        self.angle = None if angle is None else columns["angle"] + np.pi / 2 * (second > first)
        self.weight = columns.get("weight", np.ones(len(first)))
        good = np.isfinite(self.weight) & (self.weight >= 0)
        check_each("weight", self.weight, good, "a weight must be finite and not negative")
        self.unit, self.notes, self.source = unit, notes, source or Source()
        self.picture = picture
        self.details = details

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

    @property
    def pixel_size(self) -> float | None:
        """The size of a pixel, where the outlines come from pictures or are in pixels."""
        if self.picture is not None:
            return float(self.picture.pixel_size.values.max())
        return 1.0 if self.unit in ("px", "pixel", "pixels") else None

    @property
    def doubt(self) -> float:
        """The share of the outlines that are expected to be wrong."""
        return 0.0 if self.details is None else float(1 - self.details.confidence.values.mean())

    def table(self, *, left_out: bool = False) -> xr.Dataset:
        """Return the outlines as a dataset, whose `to_pandas()` is a table with a row for each.

        Outlines from pictures also have their frame, label, place, area, perimeter, Feret diameters,
        solidity, blur and confidence.

        Parameters
        ----------
        left_out
            Also list those that were found but do not count, with the reason in the column `left_out`.
        """
        if left_out and self.picture is not None:
            return all_found(self.picture)
        columns = {"major": self.major, "minor": self.minor, "weight": self.weight, "angle": self.angle}
        given = {name: values for name, values in columns.items() if values is not None}
        return columns_of(given, "outline", self.unit_name).merge(
            {} if self.details is None else self.details
        )

    def as_circles(self) -> "Outlines":
        """Return the circles of equal area."""
        circles = copy(self)
        circles.major = circles.minor = self.diameter
        circles.has_shape = False
        return circles

    def keeping(self, kept: Mask | Ints, why_not: str) -> "Outlines":
        """Return some of the outlines, with a note on any left out."""
        lost = len(self) - len(self.major[kept])
        return Outlines(
            self.major[kept],
            self.minor[kept] if self.has_shape else None,
            angle=None if self.angle is None else self.angle[kept],
            weight=self.weight[kept],
            unit=self.unit,
            notes=self.notes
            + (note("outlines-left-out", f"Left out {lost:,} of {len(self):,} outlines: {why_not}."),)
            * bool(lost),
            source=self.source,
            picture=self.picture,
            details=None if self.details is None else self.details.isel(outline=kept),
        )


def columns_of(table: Any, dimension: str, unit: str) -> xr.Dataset:
    """Give the columns of a table or a dictionary their units and meanings."""
    return xr.Dataset(
        {
            name: variable(
                dimension,
                np.asarray(values, str if name == "left_out" else None),
                COLUMNS[name][0].replace("{}", unit),
                COLUMNS[name][1],
            )
            for name, values in table.items()
        }
    )


def all_found(data: xr.Dataset) -> xr.Dataset:
    """Return the table of all that was found in some pictures, from the form in which a result stores it."""
    names = {name: str(name).removeprefix("found_") for name in data if str(name).startswith("found_")}
    return data[list(names)].rename(names).rename_dims(found="outline")


def checked(outlines: Outlines) -> Outlines:
    if not isinstance(outlines, Outlines):
        raise InputError("Give some Outlines: particles.read(path), or particles.Outlines(major, minor).")
    return outlines


def usable(outlines: Outlines) -> Outlines:
    """Return the outlines that a fit can use, or refuse if they are too few."""
    outlines = checked(outlines).keeping(outlines.weight > 0, "their weight is zero")
    if len(outlines) < FEWEST:
        raise InputError(f"There are {len(outlines)} usable outlines, and a fit needs at least {FEWEST}.")
    # Sums round differently in another order, and a sampler would make that visible.
    return outlines.keeping(np.argsort(outlines.major + np.pi * outlines.minor), "")
