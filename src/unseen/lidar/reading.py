"""Scans from cubes, cell arrays and photon lists."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.errors import InputError, about
from ..core.files import Source
from ..core.limits import check_limit
from ..core.types import AnyPath, Floats
from ..io import arrays
from ..io.numbers import is_number
from ..io.tables import read_table
from .irf import Irf, as_irf
from .scan import Scan


def read(
    path: AnyPath,
    *,
    variable: str | None = None,
    axes: str | None = None,
    bin_width: float | None = None,
    pulses: int | None = None,
) -> Scan:
    """Read a scan."""
    path = Path(path)
    with about(path.name):
        variables = arrays.list_variables(path)
        suitable = [v for v in variables if len(v.shape) == (2 if v.ragged else 3)]
        chosen = arrays.choose(variables, suitable, variable, "a scan")
        check_limit("pixels in a scan", chosen.size / max(chosen.shape))
        values = arrays.read_variable(path, chosen)
        if chosen.ragged:
            scan = Scan.from_tags(values, bin_width=bin_width)
        else:
            scan = Scan.from_counts(values, bin_width=bin_width, pulses=pulses)
        return replace(scan, source=Source.of(path))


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
