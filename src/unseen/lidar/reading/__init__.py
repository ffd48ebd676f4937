"""Scans from cubes, frames, cell arrays, photon lists and photon counters' files."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Literal

import numpy as np

from ...core.arrays import numeric
from ...core.diagnostics import note
from ...core.errors import InputError, about, check_choice, expecting
from ...core.files import Source
from ...core.limits import check_limit
from ...core.types import AnyPath, Floats
from ...io import arrays, photons
from ...io.tables import Table, key_of, read_table
from ..scan import Scan, Stack
from .cubes import cube_axes
from .maps import read_map
from .profiles import profile_among, profile_in
from .responses import read_irf

__all__ = ["read", "read_irf"]

FORMATS = "NumPy, MATLAB, HDF5, netCDF, PicoQuant .ptu, Becker & Hickl .sdt, or a table of photons"
ORDERS = ["".join(order) for order in permutations("yxt")]
# Frames of arrival times, a single line, and a fourth axis of wavelengths or of video.
OTHER_ORDERS = ["".join(order) for axes in ("yxf", "xt", "yxtw", "yxtv") for order in permutations(axes)]
FOURTH_AXES: dict[str, Literal["wavelength", "video"]] = {"w": "wavelength", "v": "video"}
LIST_NAMES = (r"y|rows?|line", r"x|col(umn)?s?", r"t|times?|tags?|toa|tof|bins?|arrival\w*|timestamps?")


def read(
    path: AnyPath,
    *,
    variable: str | None = None,
    axes: str | None = None,
    bin_width: float | None = None,
    pulses: int | None = None,
    field_of_view: float | None = None,
    shape: tuple[int, int] | None = None,
    time_zero: float = 0.0,
    offsets: AnyPath | None = None,
    bad_pixels: AnyPath | None = None,
    spacing: float | None = None,
) -> Scan | Stack:
    """Read a cube of histograms, each pixel's time tags, a list of photons, or a profile.

    Parameters
    ----------
    path
        A .npy, .npz, .mat, HDF5 or netCDF file, a table with columns row, column and time, a PicoQuant
        .ptu, a Becker & Hickl .sdt, a table with columns along and height, or an ICESat-2 ATL03 granule.
    variable
        Which array, where the file holds several. For a .ptu or .sdt, which channel, such as "channel0".
        For a granule, which beam, such as "gt2l".
    axes
        The order of a cube's axes, or of a photon list's columns: "yxt", "tyx" and so on. For frames of
        arrival times, f stands in place of t. A single line is "xt". A fourth axis is w for wavelengths,
        or v for video.
    bin_width
        The unit of time in seconds. A .ptu or .sdt gives its own.
    pulses
        Laser pulses fired at each pixel. Given this, pile-up is corrected.
    field_of_view
        The angle across the image's width, in degrees. With `bin_width`, results export a point cloud.
    shape
        Rows and columns, where the file has only one histogram after another, or a .ptu has no scan markers.
    time_zero
        The time at which depth is zero, in the scan's unit.
    offsets
        A file with each pixel's own delay, which is subtracted.
    bad_pixels
        A file with a mask that is not zero at faulty pixels.
    spacing
        For a profile, the length of track in each column, in metres.
    """
    path = Path(path)
    with about(path.name), expecting(FORMATS):
        if axes is not None and axes not in ORDERS + OTHER_ORDERS:
            raise InputError(f"axes is {axes!r}; write it as yxt, tyx, fyx, xt, yxwt or vyxt, in any order.")
        found: Scan | Stack
        if path.suffix.lower() == ".ptu":
            found = _picoquant(path, variable, shape)
        elif path.suffix.lower() == ".sdt":
            found = _array(photons.sdt_variables(path), variable, axes or "yxt", shape)
        elif path.suffix.lower() in arrays.SUFFIXES:
            variables = arrays.list_variables(path)
            found = profile_among(variables, variable, spacing) or _array(variables, variable, axes, shape)
        else:
            table = read_table(path)
            found = profile_in(table, spacing) or _table(table, axes)
        is_profile = isinstance(found, Scan) and found.track
        if (is_profile and (bin_width or shape or time_zero or offsets)) or (spacing and not is_profile):
            raise InputError(
                "A profile takes no bin width, shape, time zero or offsets. Only a profile takes a spacing."
            )
        source = Source.of(path)

    def calibrated(scan: Scan) -> Scan:
        if shape is not None:
            scan = _folded(scan, shape)
        scan = scan.without_pile_up(pulses)
        if bad_pixels is not None:
            scan = scan.with_bad_pixels(read_map(bad_pixels))
        if offsets is not None or time_zero:
            scan = scan.with_offsets(time_zero + (0 if offsets is None else read_map(offsets)))
        width = scan.bin_width if bin_width is None else bin_width
        return replace(scan, bin_width=width, field_of_view=field_of_view, source=source)

    return _each(found, calibrated)


def _each(found: Scan | Stack, change: Callable[[Scan], Scan]) -> Scan | Stack:
    return Stack(tuple(map(change, found.scans)), found.along) if isinstance(found, Stack) else change(found)


def _folded(scan: Scan, shape: tuple[int, int]) -> Scan:
    """Lay a line of pixels out in rows."""
    if scan.shape != tuple(shape) and (1 not in scan.shape or scan.pixels != shape[0] * shape[1]):
        raise InputError(f"shape is {shape}, and the file holds {scan.shape[0]} x {scan.shape[1]} pixels.")
    return replace(scan, shape=(shape[0], shape[1]))


def _picoquant(path: Path, name: str | None, shape: tuple[int, int] | None) -> Scan | Stack:
    image = photons.ptu_layout(path, shape)
    channels = [
        arrays.Variable(
            f"channel{number}", image.shape, 4, partial(photons.ptu_strips, path, number, image.shape)
        )
        for number in image.channels
    ]
    chosen = arrays.choose(channels, channels, name, "the scan")
    scan = Scan.from_strips(chosen.load(), image.shape, bin_width=image.bin_width, may_be_scaled=False)
    if not image.has_markers:
        said = note("no-markers", "The file has no scan markers. Assumed: each pixel took an equal time.")
        scan = replace(scan, notes=(said,))
    return _noting_choice(scan, chosen, channels)


def _array(
    variables: list[arrays.Variable], name: str | None, axes: str | None, shape: tuple[int, int] | None
) -> Scan | Stack:
    vectors = [v for v in variables if not v.ragged and v.size == max(v.shape, default=0)]
    places = _list_places([key_of(v.own_name) for v in vectors])
    if name is None and places and len({vectors[place].size for place in places}) == 1:
        check_limit("photons", vectors[places[0]].size)
        return _listed([vectors[place].read().ravel() for place in places])
    suitable = variables if len(variables) == 1 else [v for v in variables if _could_be_scan(v, axes)]
    if not suitable and shape is not None:
        suitable = [v for v in variables if len(v.shape) == 2 and shape[0] * shape[1] in v.shape]
    chosen = arrays.choose(variables, suitable, name, "a scan")
    if axes is None and shape is not None and len(chosen.shape) == 2 and not chosen.ragged:
        axes = "xt" if chosen.shape[0] == shape[0] * shape[1] else "tx"
    return _noting_choice(_variable(chosen, axes), chosen, variables)


def _noting_choice(
    found: Scan | Stack, chosen: arrays.Variable, variables: list[arrays.Variable]
) -> Scan | Stack:
    said = (note("variable", f"Read the variable {chosen.name}."),) * (len(variables) > 1)
    return _each(found, lambda scan: replace(scan, notes=said + scan.notes))


def _variable(chosen: arrays.Variable, axes: str | None) -> Scan | Stack:
    if not _could_be_scan(chosen, axes):
        raise InputError(
            f"{chosen} is not a cube (y, x, bins), a 2D cell array of times, or a photon list (n, 3). "
            "For a line of histograms, give --axes xt or tx. For four axes, name them, as in yxwt or vyxt."
        )
    if chosen.ragged:
        check_limit("pixels in a scan", chosen.size)
        tags = chosen.read()
        return Scan.from_tags(tags.T if axes and axes[:2] == "xy" else tags)
    count = len(axes or "yxt")
    sides = [side for side in chosen.shape if side > 1] if len(chosen.shape) > count else list(chosen.shape)
    if len(sides) == 2 < count:
        check_limit("photons", chosen.size / 3)
        table = numeric(chosen.name, chosen.read())
        return _unnamed_list(table if sides[0] == 3 != sides[1] else table.T, axes)
    check_limit("bins", max(sides))
    check_limit("pixels in a scan", chosen.size / max(sides))
    cube = numeric(chosen.name, chosen.read())
    cube = np.atleast_2d(cube) if count == 2 else cube.reshape(sides)
    axes = axes or cube_axes(chosen, cube)
    order = axes.replace("f", "t")
    cube = cube.transpose([order.index(axis) for axis in "wvyxt" if axis in order])
    if "f" in axes:
        return _frames(cube)
    from_counts = partial(Scan.from_counts, bin_width=chosen.attributes.get("bin_width"))
    along = [meaning for axis, meaning in FOURTH_AXES.items() if axis in axes]
    if not along:
        return from_counts(cube)
    lit = {place: from_counts(part) for place, part in enumerate(cube) if part.any()} or {
        0: from_counts(cube[0])
    }
    none = np.zeros(0, int)
    dark = next(iter(lit.values())).with_photons(none, none.astype(float), none)
    return Stack(tuple(lit.get(place, dark) for place in range(len(cube))), *along)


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


def _could_be_scan(variable: arrays.Variable, axes: str | None) -> bool:
    shape = variable.shape
    if variable.ragged:
        return len(shape) == 2
    if axes and len(axes) != 3:
        return len(shape) == len(axes) or (len(shape), axes) == (1, "xt")
    return (
        len(shape) == 3
        or sum(side > 1 for side in shape) == 3
        or (len(shape) == 2 and 3 in shape and max(shape) > 4)
    )


def _list_places(keys: list[str]) -> list[int]:
    """Return where the row, column and time lie among some names, if each is there just once."""
    found = [[i for i, key in enumerate(keys) if re.fullmatch(pattern, key)] for pattern in LIST_NAMES]
    return [places[0] for places in found] if all(len(places) == 1 for places in found) else []


def _table(table: Table, axes: str | None) -> Scan:
    places = [] if axes else _list_places(table.keys)
    if not places and len(table.keys) != 3:
        raise InputError(
            "A table of photons needs three columns: row, column and time. A profile needs two, named "
            "along and height."
        )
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
