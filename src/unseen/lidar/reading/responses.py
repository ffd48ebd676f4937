"""Impulse responses from arrays and tables."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.errors import InputError, about, check_positive, expecting
from ...core.types import AnyPath, Floats
from ...io import arrays, clocks, photons, units
from ...io.tables import read_table
from ..irf import Irf, as_irf


def read_irf(path: AnyPath, *, variable: str | None = None, bin_width: float | None = None) -> Irf:
    """Read an impulse response from an array, a table, a PicoQuant .ptu or a Becker & Hickl .sdt.

    The bands lie along the shorter axis. There is one sample for each unit of the scan's time, unless a
    first column gives times with their unit, as `time (ns)` does, or `bin_width` gives their step in seconds.
    """
    check_positive(bin_width=bin_width)
    irf = _read(Path(path), variable)
    return (
        replace(irf, first=irf.first * bin_width / irf.spacing, spacing=bin_width, unit_seconds=1.0)
        if bin_width
        else irf
    )


def _read(path: Path, variable: str | None) -> Irf:
    with about(path.name), expecting("NumPy, MATLAB, HDF5, netCDF, .ptu, .sdt, or a table"):
        if read_decays := {".ptu": photons.ptu_decays, ".sdt": photons.sdt_decays}.get(path.suffix.lower()):
            decays = read_decays(path)
            chosen = arrays.choose(decays, decays, variable, "a response")
            return replace(as_irf(chosen.read()), spacing=chosen.attributes["bin_width"], unit_seconds=1.0)
        if path.suffix.lower() not in arrays.SUFFIXES:
            table = read_table(path)
            places = sorted(table.numeric_columns(), key=lambda i: not clocks.names_time(table.names[i]))
            cells = table.cells(places)
            columns = [cells.numbers(i, blanks=False, text=False) for i in range(len(places))]
            if len(places) == 1 and clocks.names_time(cells.names[0]):
                raise InputError("There is a column of times, but none of counts.")
            return _from_columns(np.array(columns), cells.names[0])
        variables = arrays.list_variables(path)
        suitable = [v for v in variables if not v.ragged and len(v.shape) <= 2 and v.size > 2]
        named = [v for v in suitable if "irf" in v.name.lower()]
        if variable is None and len(named or suitable) > 1:
            raise InputError(
                f"It holds several arrays: {', '.join(map(str, suitable))}. Call the impulse response irf."
            )
        chosen = arrays.choose(variables, named or suitable, variable, "an impulse response")
        return _from_columns(np.atleast_2d(chosen.read()), "")


def _from_columns(columns: Floats, first_name: str) -> Irf:
    if columns.ndim == 2 and len(columns) > columns.shape[1]:
        columns = columns.T
    times = columns[0]
    # No response rises all the way.
    if (
        len(columns) == 1
        or times.ndim != 1
        or not (clocks.names_time(first_name) or np.all(times[1:] > times[:-1]))
    ):
        return as_irf(columns)
    step, start = np.polyfit(np.arange(len(times)), times, 1)
    if not np.abs(times - start - step * np.arange(len(times))).max() < step / 2:
        raise InputError("The times in its first column do not rise evenly.")
    irf = as_irf(columns[1:])
    unit_seconds = units.size_of(units.split(first_name, "time")[1] or first_name, "time")
    if unit_seconds:  # Times that pass through zero say where depth is reckoned from.
        return replace(
            irf, first=min(float(start), 0), spacing=float(f"{step:.7g}"), unit_seconds=unit_seconds
        )
    if not np.isclose(step, 1):
        raise InputError(
            f"Its times are {step:g} apart, in no stated unit. Head their column as in time (ns)."
        )
    return irf
