"""Outlines from a table: which columns hold the axes, and in what unit."""

import re
from typing import NamedTuple

import numpy as np

from ...core.diagnostics import note
from ...core.errors import InputError
from ...core.types import AnyPath, Floats
from ...io import units
from ...io.tables import Table, key_of, read_table
from ..outlines import Outlines

# EcoTaxa's and FlowCam's prefixes, and CellProfiler's, which may begin with the name of an object.
_PREFIX = r"(?P<object>.*areashape|object|raw|)"
_FERET = r"(feret(s?diam(eter)?)?|x?fe)"
ROLES = {
    "major": r"(ellipse|legendre|semi)?major(axis)?(length)?|axismajorlength|longaxis",
    "minor": r"(ellipse|legendre|semi)?minor(axis)?(length)?|axisminorlength|shortaxis",
    "area": r"area",
    "elongation": r"ar",  # ImageJ's major / minor. Other programs' "aspect ratio" is not an ellipse's.
    "feret": rf"(max)?{_FERET}|{_FERET}max",
    "min_feret": rf"min{_FERET}|{_FERET}min",
    "length": r"length",
    "width": r"width",
    "height": r"height",
    "diameter": r"(equivalent|equiv|eq|circular|area|particle|drop|bubble|abd|heywood)*diam(eter)?(area)?"
    r"|d|ecd|esd|size|xarea",
    "angle": r"angle|orientation",
    "weight": r"weight",
}
PAIRS = (
    ("major", "minor"),
    ("area", "elongation"),
    ("feret", "min_feret"),
    ("length", "width"),
    ("diameter", "diameter"),
    ("area", "area"),
)  # Best first.


class Column(NamedTuple):
    name: str
    unit: str | None
    values: Floats


def from_table(
    path: AnyPath, named: tuple[str, str] | None, scale: float | None, unit: str | None
) -> Outlines:
    table, places, pair = _named_columns(path, named) if named else _recognised_columns(path, bool(scale))
    if "weight" in places and table.unit(places["weight"]):  # A mass, not a count.
        del places["weight"]
    roles = [*pair, *(role for role in ("area", "angle", "weight") if role in places and role not in pair)]
    cells = table.cells([places[role] for role in roles])
    columns = {
        role: Column(cells.names[i], table.unit(places[role]), cells.numbers(i))
        for i, role in enumerate(roles)
    }
    first, second, stated, origin = _axes(columns, pair, bool(named))
    notes = [note("axes-columns", origin)]
    weight = columns["weight"].values if "weight" in columns else np.ones(len(first))
    good = np.all([np.isfinite(values) & (values > 0) for values in (first, second, weight)], axis=0)
    if not good.any():
        raise InputError(f"No row has numbers above zero in both {cells.names[0]} and {cells.names[1]}.")
    if not good.all():
        notes.append(
            note(
                "rows-dropped",
                f"Dropped {np.sum(~good):,} of {len(good):,} rows, where a value is blank, not a number or "
                f"not above zero. The first is on line {cells.lines[np.argmin(good)]}.",
            )
        )
    if "weight" in columns:
        notes.append(
            note("weighted", f"Each outline counts in proportion to the column {columns['weight'].name}.")
        )
    factor = scale or (units.ratio(stated, unit) if unit and units.parse(stated) else 1.0)
    if factor is None:
        raise InputError(f"The table is in {stated}. To have it in {unit}, give the factor with --scale.")
    return Outlines(
        factor * first[good],
        factor * second[good] if places[pair[0]] != places[pair[1]] else None,
        angle=_radians(columns["angle"])[good] if "angle" in columns else None,
        weight=weight[good],
        unit=unit or (stated if factor == 1 else None),
        notes=tuple(notes),
    )


def _roles(keys: list[str]) -> dict[str, dict[str, list[int]]]:
    """Return, for each object that the columns describe, the places of those that could fill each role."""
    found: dict[str, dict[str, list[int]]] = {}
    for place, key in enumerate(keys):
        for role, pattern in ROLES.items():
            if match := re.fullmatch(f"{_PREFIX}({pattern})", key):
                prefix = match["object"] if "areashape" in match["object"] else ""
                found.setdefault(prefix, {}).setdefault(role, []).append(place)
    return found


def _pairs(roles: dict[str, list[int]]) -> list[tuple[str, str]]:
    """Return the pairs that are there. Beside a height, a width belongs to a box and not to an outline."""
    return [pair for pair in PAIRS if set(pair) <= set(roles) and not ("width" in pair and "height" in roles)]


def _recognised_columns(path: AnyPath, has_scale: bool) -> tuple[Table, dict[str, int], tuple[str, str]]:
    def has_both_axes(keys: list[str]) -> bool:
        return any(first != second for roles in _roles(keys).values() for first, second in _pairs(roles))

    # A lone Size or Area may also be a line of a preamble, so two axes are sought first.
    table = read_table(
        path,
        header=(has_both_axes, lambda keys: any(map(_pairs, _roles(keys).values()))),
        wanted="Major and Minor, Area and AR, Feret and MinFeret, Length and Width, Diameter, or Area "
        "(name others with --major and --minor)",
    )
    objects = [roles for roles in _roles(table.keys).values() if _pairs(roles)]
    if len(objects) > 1:
        choices = ", ".join(table.names[roles[_pairs(roles)[0][0]][0]] for roles in objects)
        raise InputError(f"The table describes several objects: {choices}. Choose with --major and --minor.")

    def is_unwanted(place: int) -> bool:
        """Where a size is given both ways, pixels are for a user who brings a scale."""
        return bool(units.size_of(table.unit(place), "length" if has_scale else "pixel"))

    places = {role: min(candidates, key=is_unwanted) for role, candidates in objects[0].items()}
    return (
        table,
        places,
        min(_pairs(objects[0]), key=lambda pair: (pair[0] == pair[1], is_unwanted(places[pair[0]]))),
    )


def _named_columns(path: AnyPath, names: tuple[str, str]) -> tuple[Table, dict[str, int], tuple[str, str]]:
    def is_header(keys: list[str]) -> bool:
        # CellProfiler may keep the object's name in the row above.
        return all(
            any(wanted == key or (key.startswith("areashape") and wanted.endswith(key)) for key in keys)
            for wanted in map(key_of, names)
        )

    table = read_table(path, header=[is_header], wanted=" and ".join(names))
    major, minor = map(table.find, names)
    prefix = re.match("(.*areashape)?", table.keys[major])
    roles = _roles(table.keys).get(prefix[0] if prefix else "", {})
    return (
        table,
        {role: places[0] for role, places in roles.items()} | {"major": major, "minor": minor},
        PAIRS[0],
    )


def _axes(
    columns: dict[str, Column], pair: tuple[str, str], is_named: bool
) -> tuple[Floats, Floats, str | None, str]:
    """Return the two full axes, their unit, and how they were come by."""
    first, second = columns[pair[0]], columns[pair[1]]
    used = f"{first.name} and {second.name}"
    if pair == ("area", "area"):
        diameter = np.sqrt(4 / np.pi * first.values.clip(0))
        return (
            diameter,
            diameter,
            first.unit and units.side_of(first.unit),
            f"The diameters are those of circles of {first.name}.",
        )
    if first.name == second.name:
        return first.values, first.values, first.unit, f"The diameters are the column {first.name}."
    if pair[0] == "area":
        with np.errstate(invalid="ignore", divide="ignore"):
            major = np.sqrt(4 / np.pi * first.values * second.values)
            said = f"The axes are those of the ellipse with the given {used}."
            return major, major / second.values, first.unit and units.side_of(first.unit), said
    factor = units.ratio(second.unit, first.unit) if first.unit and second.unit else 1.0
    if factor is None:
        raise InputError(
            f"One axis is in {first.unit} and the other in {second.unit}. Give both in one unit."
        )
    major, minor, unit = first.values, factor * second.values, first.unit or second.unit
    if pair[0] != "major":
        return (
            major,
            minor,
            unit,
            f"The axes are the Feret diameters {used}, which overstate elongation a little.",
        )
    if "semi" in key_of(first.name) or _area_shows_halves(columns.get("area"), major * minor, unit, is_named):
        return (
            2 * major,
            2 * minor,
            unit,
            f"{used} hold semi-axes, by their names or the area, and were doubled.",
        )
    return major, minor, unit, f"The axes are the columns {used}."


def _area_shows_halves(area: Column | None, product: Floats, unit: str | None, is_named: bool) -> bool:
    """An ellipse's area is π/4 of the product of its full axes, and π times that of its semi-axes."""
    if area is None or not (known := (area.values > 0) & (product > 0)).any():
        return False
    area_unit = area.unit if units.parse(area.unit) else None
    side = units.ratio(area_unit, unit)
    fits = abs(np.median(area.values[known] / product[known]) * (side or 1) ** 2 / np.pi - 1) < 0.1
    if fits and side is None and not (area_unit and unit) and not is_named:
        raise InputError(
            f"By {area.name}, either the axes are semi-axes or it is in another unit. Give all three their "
            "units, or name full axes with --major and --minor."
        )
    return bool(fits and side)


def _radians(angle: Column) -> Floats:
    """Return angles anticlockwise from the x axis, as the image is viewed."""
    known = angle.values[np.isfinite(angle.values)]
    size = units.size_of(units.split(angle.name, "angle")[1], "angle")
    if size is None:  # Degrees would reach beyond one turn in radians.
        within_a_turn = np.ptp(np.r_[known, 0]) < 2 * np.pi + 0.01
        size = 1 if within_a_turn else np.pi / 180
    key = key_of(angle.name)
    # scikit-image measures from the vertical, in radians, and CellProfiler gives that angle in degrees.
    is_scikit = size == 1 and np.abs(known).max(initial=0) <= np.pi / 2 + 1e-3
    from_vertical = "orientation" in key and (is_scikit or "areashape" in key)
    return np.asarray(size * angle.values + np.pi / 2 * from_vertical)
