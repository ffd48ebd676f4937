"""Particles as tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..core.result import UNNAMED
from ..core.types import Floats
from ..io.tables import write_table
from .outlines import Outlines


def write(folder: Path, summary: pd.DataFrame, data: xr.Dataset) -> None:
    write_table(folder / "figures.csv", summary.reset_index())
    if "outline" in data.dims:
        write_outlines(folder / "outlines.csv", data)
    for axis, file in (("diameter", "sizes.csv"), ("aspect", "aspects.csv")):
        if axis in data.dims:
            table = data[[name for name, array in data.items() if array.dims == (axis,)]].to_pandas()
            write_table(folder / file, table.rename_axis(_titled(axis, data[axis])).reset_index())


def write_outlines(path: Path, data: xr.Dataset) -> None:
    """Write a table that `read` takes back."""
    columns = {_titled(name.title(), data[name]): data[name].values for name in ("major", "minor")}
    if "angle" in data:
        columns["Angle (degrees)"] = np.degrees(data.angle.values) % 180
    if np.ptp(data.weight.values) > 0:
        columns["Weight"] = data.weight.values
    write_table(path, pd.DataFrame(columns))


def _titled(name: str, array: xr.DataArray) -> str:
    return name if array.units in ("1", UNNAMED) else f"{name} ({array.units})"


def write_simulation(folder: Path, outlines: Outlines, axes: Floats) -> None:
    write_outlines(folder / "outlines.csv", outlines.table())
    np.save(folder / "truth.npy", axes)
