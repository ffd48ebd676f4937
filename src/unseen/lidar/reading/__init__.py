"""Scans from cubes, frames, cell arrays, photon lists and photon counters' files."""

import re
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np

from ...core.arrays import numeric
from ...core.diagnostics import note
from ...core.errors import InputError, about, check_choice
from ...core.files import Source
from ...core.limits import check_limit
from ...core.types import AnyPath, Floats
from ...io import arrays, photons
from ...io.tables import key_of, read_table
from ..scan import Scan
from .cubes import cube_axes
from .responses import read_irf

__all__ = ["read", "read_irf"]

ORDERS = ["".join(order) for order in permutations("yxt")]
FRAME_ORDERS = ["".join(order) for order in permutations("yxf")]
LIST_NAMES = (r"y|rows?|line", r"x|col(umn)?s?", r"t|times?|tags?|toa|tof|bins?|arrival\w*|timestamps?")


def read(
    path: AnyPath,
    *,
    variable: str | None = None,
    axes: str | None = None,
    bin_width: float | None = None,
    pulses: int | None = None,
    field_of_view: float | None = None,
) -> Scan:
    """Read a cube of histograms, each pixel's time tags, or a list of photons.

    Parameters
    ----------
    path
        A .npy, .npz, .mat, HDF5 or netCDF file, a table with columns row, column and time, a PicoQuant
        .ptu, or a Becker & Hickl .sdt.
    variable
        Which array, where the file holds several. For a .ptu or .sdt, which channel, such as "channel0".
    axes
        The order of a cube's axes, or of a photon list's columns: "yxt", "tyx" and so on. For frames of
        arrival times, f stands in place of t.
    bin_width
        The unit of time in seconds. A .ptu or .sdt gives its own.
    pulses
        Laser pulses fired at each pixel of a cube. Given this, pile-up is corrected.
    field_of_view
        The angle across the image's width, in degrees. With `bin_width`, results export a point cloud.
    """
    path = Path(path)
    with about(path.name):
        if axes is not None:
            check_choice("axes", axes, ORDERS + FRAME_ORDERS)
        if path.suffix.lower() == ".ptu":
            scan = _picoquant(path, variable, pulses)
        elif path.suffix.lower() == ".sdt":
            scan = _array(photons.sdt_variables(path), variable, axes or "yxt", pulses)
        elif path.suffix.lower() in arrays.SUFFIXES:
            scan = _array(arrays.list_variables(path), variable, axes, pulses)
        else:
            scan = _table(path, axes)
        if pulses is not None and not scan.is_cube:
            raise InputError(
                "Pile-up can be corrected only in a cube of histograms, and these are time tags."
            )
        width = scan.bin_width if bin_width is None else bin_width
        return replace(scan, bin_width=width, field_of_view=field_of_view, source=Source.of(path))


def _picoquant(path: Path, name: str | None, pulses: int | None) -> Scan:
    image = photons.ptu_layout(path)
    channels = [
        arrays.Variable(
            f"channel{number}", image.shape, 4, partial(photons.ptu_strips, path, number, image.shape)
        )
        for number in image.channels
    ]
    chosen = arrays.choose(channels, channels, name, "the scan")
    scan = Scan.from_strips(chosen.load(), image.shape, bin_width=image.bin_width, pulses=pulses)
    return _noting_choice(scan, chosen, channels)


def _array(variables: list[arrays.Variable], name: str | None, axes: str | None, pulses: int | None) -> Scan:
    vectors = [v for v in variables if not v.ragged and v.size == max(v.shape, default=0)]
    places = _list_places([key_of(v.own_name) for v in vectors])
    if name is None and places and len({vectors[place].size for place in places}) == 1:
        check_limit("photons", vectors[places[0]].size)
        return _listed([vectors[place].read().ravel() for place in places])
    suitable = variables if len(variables) == 1 else list(filter(_could_be_scan, variables))
    chosen = arrays.choose(variables, suitable, name, "a scan")
    return _noting_choice(_variable(chosen, axes, pulses), chosen, variables)


def _noting_choice(scan: Scan, chosen: arrays.Variable, variables: list[arrays.Variable]) -> Scan:
    return replace(
        scan,
        notes=(note("variable", f"Read the variable {chosen.name}."),) * (len(variables) > 1) + scan.notes,
    )


def _variable(chosen: arrays.Variable, axes: str | None, pulses: int | None) -> Scan:
    if not _could_be_scan(chosen):
        raise InputError(
            f"{chosen} is not a cube (y, x, bins), a 2D cell array of times, or a photon list (n, 3)."
        )
    sides = [side for side in chosen.shape if side > 1] if len(chosen.shape) > 3 else list(chosen.shape)
    if chosen.ragged:
        check_limit("pixels in a scan", chosen.size)
        tags = chosen.read()
        return Scan.from_tags(tags.T if axes and axes.index("x") < axes.index("y") else tags)
    if len(sides) == 2:
        check_limit("photons", chosen.size / 3)
        table = numeric(chosen.name, chosen.read())
        return _unnamed_list(table if sides[0] == 3 != sides[1] else table.T, axes)
    check_limit("bins", max(sides))
    check_limit("pixels in a scan", chosen.size / max(sides))
    cube = numeric(chosen.name, chosen.read()).reshape(sides)
    axes = axes or cube_axes(chosen, cube)
    cube = cube.transpose([axes.replace("f", "t").index(axis) for axis in "yxt"])
    if "f" in axes:
        return _frames(cube)
    return Scan.from_counts(cube, bin_width=chosen.attributes.get("bin_width"), pulses=pulses)


def _frames(times: Floats) -> Scan:
    """Take each frame's arrival time in each pixel, as (y, x, frame)."""
    seen = times > 0
    # A counter that no photon stopped reads zero, or runs on to its end.
    last, before = np.r_[0, 0, np.unique(times[seen], return_counts=True)[1]][:-3:-1]
    if last > 10 * (before + 1):
        seen &= times < np.nanmax(times)
    row, column, _ = np.nonzero(seen)
    scan = Scan.from_photons(row, column, times[seen], shape=(times.shape[0], times.shape[1]))
    return replace(
        scan,
        notes=(
            note(
                "frames", f"Read {times.shape[2]:,} frames of arrival times, {seen.mean():.1%} with a photon."
            ),
        ),
    )


def _could_be_scan(variable: arrays.Variable) -> bool:
    shape = variable.shape
    if variable.ragged:
        return len(shape) == 2
    return (
        len(shape) == 3
        or sum(side > 1 for side in shape) == 3
        or (len(shape) == 2 and 3 in shape and max(shape) > 4)
    )


def _list_places(keys: list[str]) -> list[int]:
    """Return where the row, column and time lie among some names, if each is there just once."""
    found = [[i for i, key in enumerate(keys) if re.fullmatch(pattern, key)] for pattern in LIST_NAMES]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else []


def _table(path: Path, axes: str | None) -> Scan:
    table = read_table(path)
    places = [] if axes else _list_places(table.keys)
    if not places and len(table.keys) != 3:
        raise InputError("A table of photons needs three columns: row, column and time.")
    cells = table.cells(places or range(3))
    columns = [cells.numbers(i, blanks=False, text=False) for i in range(3)]
    return _listed(columns) if places else _unnamed_list(np.array(columns), axes)


def _unnamed_list(columns: Floats, axes: str | None) -> Scan:
    check_choice("axes of a photon list", axes, [None, *ORDERS])
    reach = np.abs(columns).max(axis=1)
    fractional = np.any(columns != np.floor(columns), axis=1)
    if axes is None and not (fractional[2] or reach[2] >= 2 * reach[:2].max()):
        raise InputError(
            "Any column of this photon list could be time. Give their order with --axes: "
            f"{', '.join(ORDERS)}."
        )
    return _listed([columns[(axes or "yxt").index(axis)] for axis in "yxt"])


def _listed(columns: list[Floats]) -> Scan:
    row, column, time = columns
    if len(row) and row.min() == column.min() == 1:
        scan = Scan.from_photons(row - 1, column - 1, time)
        return replace(
            scan,
            notes=(note("counted-from-one", "Rows and columns were taken to count from 1, as in MATLAB."),),
        )
    return Scan.from_photons(row, column, time)
