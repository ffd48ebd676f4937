"""Scans from cubes, cell arrays, photon lists and PicoQuant files."""

import re
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np

from ..core.errors import InputError, about, check_choice
from ..core.files import Source
from ..core.limits import check_limit
from ..core.types import AnyPath, Floats
from ..io import arrays, photons
from ..io.numbers import is_number
from ..io.tables import key_of, read_table
from .irf import Irf, as_irf
from .scan import Scan

ORDERS = ["".join(order) for order in permutations("yxt")]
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
        A .npy, .npz, .mat or HDF5 file, a table with columns row, column and time, or a PicoQuant .ptu.
    variable
        Which array, where the file holds several. For a .ptu, which channel, such as "channel0".
    axes
        The order of a cube's axes, or of a photon list's columns: "yxt", "tyx" and so on.
    bin_width
        The unit of time in seconds. A .ptu gives its own.
    pulses
        Laser pulses fired at each pixel of a cube. Given this, pile-up is corrected.
    field_of_view
        The angle across the image's width, in degrees. With `bin_width`, results export a point cloud.
    """
    path = Path(path)
    with about(path.name):
        if axes is not None:
            check_choice("axes", axes, ORDERS)
        if path.suffix.lower() == ".ptu":
            scan = _picoquant(path, variable, pulses)
        elif path.suffix.lower() in arrays.SUFFIXES:
            scan = _array(path, variable, axes, pulses)
        else:
            scan = _table(path, axes)
        if pulses is not None and not scan.is_cube:
            raise InputError(
                "Pile-up can be corrected only in a cube of histograms, and these are time tags."
            )
        width = scan.bin_width if bin_width is None else bin_width
        return replace(scan, bin_width=width, field_of_view=field_of_view, source=Source.of(path))


def _picoquant(path: Path, variable: str | None, pulses: int | None) -> Scan:
    image = photons.ptu_layout(path)
    channels = [arrays.Variable(f"channel{number}", image.shape, 4) for number in image.channels]
    number = image.channels[channels.index(arrays.choose(channels, channels, variable, "the scan"))]
    strips = photons.ptu_strips(path, number, image.shape)
    return Scan.from_strips(strips, image.shape, bin_width=image.bin_width, pulses=pulses)


def _array(path: Path, name: str | None, axes: str | None, pulses: int | None) -> Scan:
    variables = arrays.list_variables(path)
    vectors = [v for v in variables if not v.ragged and v.size == max(v.shape, default=0)]
    places = _list_places([key_of(v.name.rpartition("/")[2]) for v in vectors])
    if name is None and places and len({vectors[place].size for place in places}) == 1:
        check_limit("photons", vectors[places[0]].size)
        return _listed([arrays.read_variable(path, vectors[place]).ravel() for place in places])
    suitable = variables if len(variables) == 1 else list(filter(_could_be_scan, variables))
    chosen = arrays.choose(variables, suitable, name, "a scan")
    if not _could_be_scan(chosen):
        raise InputError(
            f"{chosen} is not a cube (y, x, bins), a 2D cell array of times, or a photon list (n, 3)."
        )
    sides = [side for side in chosen.shape if side > 1] if len(chosen.shape) > 3 else list(chosen.shape)
    if chosen.ragged:
        check_limit("pixels in a scan", chosen.size)
        tags = arrays.read_variable(path, chosen)
        return Scan.from_tags(tags.T if axes and axes.index("x") < axes.index("y") else tags)
    if len(sides) == 2:
        check_limit("photons", chosen.size / 3)
        table = arrays.read_variable(path, chosen)
        return _unnamed_list(table if sides[0] == 3 != sides[1] else table.T, axes)
    axes = axes or _cube_axes(chosen, sides)
    check_limit("bins", sides[axes.index("t")])
    check_limit("pixels in a scan", sides[axes.index("y")] * sides[axes.index("x")])
    cube = arrays.read_variable(path, chosen).reshape(sides).transpose([axes.index(axis) for axis in "yxt"])
    return Scan.from_counts(cube, pulses=pulses)


def _could_be_scan(variable: arrays.Variable) -> bool:
    shape = variable.shape
    if variable.ragged:
        return len(shape) == 2
    return (
        len(shape) == 3
        or sum(side > 1 for side in shape) == 3
        or (len(shape) == 2 and 3 in shape and max(shape) > 4)
    )


def _cube_axes(variable: arrays.Variable, sides: list[int]) -> str:
    """Time is the first or last axis, and is either much the longest or the odd one beside a square."""
    for order, (length, *image) in (("yxt", sides[::-1]), ("tyx", sides)):
        if length >= 2 * max(image) or (image[0] == image[1] != length and image[0] > 1):
            return order
    raise InputError(
        f"Any axis of {variable} could be time. Give their order with --axes: {', '.join(ORDERS)}."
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
        return replace(scan, notes=("Rows and columns were taken to count from 1, as in MATLAB.",))
    return Scan.from_photons(row, column, time)


def read_irf(path: AnyPath, *, variable: str | None = None) -> Irf:
    """Read an impulse response, a sample for each unit of the scan's time, from an array or a table.

    The bands lie along the shorter axis. A table's first column is passed over if it counts the bins.
    """
    path = Path(path)
    with about(path.name):
        if path.suffix.lower() in arrays.SUFFIXES:
            variables = arrays.list_variables(path)
            suitable = [v for v in variables if not v.ragged and len(v.shape) <= 2 and v.size > 2]
            named = [v for v in suitable if "irf" in v.name.lower()]
            if variable is None and len(named or suitable) > 1:
                raise InputError(
                    f"It holds several arrays: {', '.join(map(str, suitable))}. "
                    "Call the impulse response irf."
                )
            chosen = arrays.choose(variables, named or suitable, variable, "an impulse response")
            samples = np.atleast_2d(arrays.read_variable(path, chosen))
        else:
            samples = _columns(path)
        return as_irf(samples.T if len(samples) > samples.shape[1] else samples)


def _columns(path: Path) -> Floats:
    table = read_table(path)
    cells = table.cells([i for i, cell in enumerate(table.head()[0]) if is_number(cell)])
    columns = np.array([cells.numbers(i, blanks=False, text=False) for i in range(len(cells.names))])
    steps = np.diff(columns[0])
    if len(columns) > 1 and len(steps) > 1 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01):
        if steps[0] != 1:
            raise InputError(
                f"Its times are {steps[0]:g} apart. Give one sample for each unit of the scan's time."
            )
        return columns[1:]
    return columns
