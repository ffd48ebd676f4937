"""Particles as tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..io.tables import write_table
from .outlines import Outlines


def write(folder: Path, summary: pd.DataFrame, data: xr.Dataset) -> None:
    write_table(folder / "figures.csv", summary.reset_index())
    for axis, file in (("diameter", "sizes.csv"), ("aspect", "aspects.csv")):
        table = (
            data[[name for name, array in data.items() if array.dims == (axis,)]].to_pandas().reset_index()
        )
        write_table(folder / file, table.rename(columns={"diameter": f"diameter ({data.diameter.units})"}))


def write_outlines(path: Path, outlines: Outlines) -> None:
    """Write a table that `read` takes back."""
    unit = f" ({outlines.unit})" if outlines.unit else ""
    columns = {f"Major{unit}": outlines.major, f"Minor{unit}": outlines.minor}
    if outlines.angle is not None:
        columns["Angle (degrees)"] = np.degrees(outlines.angle) % 180
    if np.ptp(outlines.weight) > 0:
        columns["Weight"] = outlines.weight
    write_table(path, pd.DataFrame(columns))
