"""Outlines from image files, and from the tables that image analysis programs export."""

import re
from itertools import islice
from pathlib import Path

import numpy as np

from ..core.errors import InputError, about, check_positive
from ..core.files import Source
from ..core.types import AnyPath, Floats
from ..io.images import holds_images, read_frames
from ..io.tables import Table, key_of, read_table
from .imaging import measure
from .outlines import Outlines

_PREFIX = re.compile(r"^(object|areashape|raw)(?=.)")  # EcoTaxa, CellProfiler, FlowCam.
_FERET = r"feret(s?diam(eter)?)?"
COLUMNS = {
    "major": r"(ellipse|legendre|semi)?major(axis)?(length)?|axismajorlength|longaxis",
    "minor": r"(ellipse|legendre|semi)?minor(axis)?(length)?|axisminorlength|shortaxis",
    "area": r"area",
    "elongation": r"ar",  # ImageJ's major / minor. Other programs' "aspect ratio" is not an ellipse's.
    "feret": rf"(max)?{_FERET}|{_FERET}max",
    "min_feret": rf"min{_FERET}|{_FERET}min",
    "angle": r"angle|orientation",
    "weight": r"weight",
}
PAIRS = (("major", "minor"), ("area", "elongation"), ("feret", "min_feret"))  # Best first.


def read(
    path: AnyPath,
    *,
    major: str | None = None,
    minor: str | None = None,
    scale: float = 1.0,
    unit: str | None = None,
    background: AnyPath | None = None,
    labels: bool | None = None,
) -> Outlines:
    """Read a table of outlines, or measure them in images.

    Exports of ImageJ, scikit-image, CellProfiler, ZooProcess, EcoTaxa and FlowCam need no options.

    Parameters
    ----------
    path
        A table (CSV, other delimited text or a workbook), an image, a TIFF stack or a folder of frames.
    major, minor
        Names of the columns of full axes, where they are not recognised.
    scale
        Multiply lengths by this: the size of a pixel, say.
    unit
        The unit of length after scaling. Otherwise it is taken from the header.
    background
        An image of the same view with no particles.
    labels
        Whether the images are label images or binary masks. By default, they are recognised.
    """
    with about(Path(path).name):
        check_positive(scale=scale)
        if holds_images(path):
            if major is not None or minor is not None:
                raise InputError("major and minor name the columns of a table. Leave them out for images.")
            return _measure_files(path, background, labels, scale, unit)
        if background is not None or labels is not None:
            raise InputError("background and labels apply to images. Leave them out for a table.")
        if (major is None) != (minor is None):
            raise InputError("Name both the major and the minor column, or neither.")
        table, places, pair = _find_columns(path, major, minor)
        if "weight" in places and table.unit(places["weight"]):  # A mass, not a count.
            del places["weight"]
        roles = [
            *pair,
            *(role for role in ("area", "angle", "weight") if role in places and role not in pair),
        ]
        cells = table.cells([places[role] for role in roles])
        values = {role: cells.numbers(i) for i, role in enumerate(roles)}
        names = dict(zip(roles, cells.names, strict=True))
        first, second, notes = _axes(values, names, pair)
        weight = values.get("weight", np.ones(len(first)))
        good = np.all([np.isfinite(column) & (column > 0) for column in (first, second, weight)], axis=0)
        if not good.any():
            raise InputError(f"No row has numbers above zero in both {names[pair[0]]} and {names[pair[1]]}.")
        if not good.all():
            notes.append(
                f"Dropped {np.sum(~good):,} of {len(good):,} rows, where a value is blank, not a number or "
                f"not above zero. The first is on line {cells.lines[np.argmin(good)]}."
            )
        if "weight" in values:
            notes.append(f"Each outline counts in proportion to the column {names['weight']}.")
        stated = _unit(table, places, pair)
        angle = _radians(values["angle"], names["angle"])[good] if "angle" in values else None
        return Outlines(
            scale * first[good],
            scale * second[good],
            angle=angle,
            weight=weight[good],
            unit=unit or (stated if scale == 1 else None),
            notes=tuple(notes),
            source=Source.of(path),
        )


def _measure_files(
    path: AnyPath, background: AnyPath | None, labels: bool | None, scale: float, unit: str | None
) -> Outlines:
    empty, *others = [None] if background is None else islice(read_frames(background), 2)
    if others:
        raise InputError("The background holds several frames. Give one, such as their median.")
    frames = read_frames(path, skip=background)
    outlines = measure(frames, background=empty, labels=labels, scale=scale, unit=unit)
    outlines.source = Source.of(path)
    return outlines


def _recognise(keys: list[str]) -> dict[str, int]:
    places: dict[str, int] = {}
    for place, key in enumerate(keys):
        for role, pattern in COLUMNS.items():
            if re.fullmatch(pattern, _PREFIX.sub("", key)):
                places.setdefault(role, place)
    return places


def _best_pair(keys: list[str]) -> tuple[str, str] | None:
    places = _recognise(keys) if len(keys) > 1 else {}
    return next((pair for pair in PAIRS if all(role in places for role in pair)), None)


def _find_columns(
    path: AnyPath, major: str | None, minor: str | None
) -> tuple[Table, dict[str, int], tuple[str, str]]:
    if major is None or minor is None:
        wanted = "Major and Minor, Area and AR, or Feret and MinFeret (name others with --major and --minor)"
        table = read_table(path, header=lambda keys: _best_pair(keys) is not None, wanted=wanted)
        return table, _recognise(table.keys), _best_pair(table.keys) or PAIRS[0]
    named = {key_of(major), key_of(minor)}
    table = read_table(path, header=lambda keys: named <= set(keys), wanted=f"{major} and {minor}")
    return table, _recognise(table.keys) | {"major": table.find(major), "minor": table.find(minor)}, PAIRS[0]


def _axes(
    values: dict[str, Floats], names: dict[str, str], pair: tuple[str, str]
) -> tuple[Floats, Floats, list[str]]:
    """Return the two full axes, and how they were come by."""
    first, second = values[pair[0]], values[pair[1]]
    used = f"{names[pair[0]]} and {names[pair[1]]}"
    if pair[0] == "area":
        with np.errstate(invalid="ignore", divide="ignore"):
            major = np.sqrt(4 / np.pi * first * second)
            return major, major / second, [f"The axes are those of the ellipse with the given {used}."]
    if pair[0] == "feret":
        return (
            first,
            second,
            [f"The axes are the Feret diameters {used}, which overstate elongation a little."],
        )
    halves = "semi" in key_of(names["major"])
    if "area" in values and (known := (values["area"] > 0) & (first > 0) & (second > 0)).any():
        # An ellipse's area is π/4 of the product of its full axes, and π times that of its semi-axes.
        halves |= bool(abs(np.median(values["area"][known] / first[known] / second[known]) / np.pi - 1) < 0.1)
    if halves:
        return (
            2 * first,
            2 * second,
            [f"{used} hold semi-axes, by their names or the area, and were doubled."],
        )
    return first, second, [f"The axes are the columns {used}."]


def _unit(table: Table, places: dict[str, int], pair: tuple[str, str]) -> str | None:
    first, second = (table.unit(places[role]) for role in pair)
    if pair[0] == "area":
        return first and re.sub(r"\^?2$|²$|^sq\w*\.? ", "", first)
    if first and second and first != second:
        raise InputError(f"One axis is in {first} and the other in {second}. Give both in one unit.")
    return first or second


def _radians(angle: Floats, name: str) -> Floats:
    """Return angles anticlockwise from the x axis, as the image is viewed."""
    size = np.abs(angle[np.isfinite(angle)])
    if "orientation" not in key_of(name):  # ImageJ and ZooProcess: degrees from the x axis.
        return angle if "rad" in name.lower() else np.radians(angle)
    if size.max(initial=0) <= np.pi / 2 + 1e-3:  # scikit-image: radians from the vertical.
        return angle + np.pi / 2
    # CellProfiler gives scikit-image's angle in degrees. MATLAB and others start from the x axis.
    return np.asarray(np.radians(angle) + np.pi / 2 * key_of(name).startswith("areashape"))
