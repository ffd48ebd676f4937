"""Particles as tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..core.progress import progress
from ..core.result import UNNAMED
from ..core.types import Floats
from ..io.images import write_image, write_labels
from ..io.tables import write_table
from .outlines import Outlines, all_found
from .overlays import label_image, overlay


def write(folder: Path, summary: pd.DataFrame, data: xr.Dataset) -> None:
    write_table(folder / "figures.csv", summary.reset_index())
    if "outline" in data.dims:
        write_outlines(folder / "outlines.csv", data)
    if "contour" in data:
        _write_pictures(folder, data)
    for axis, file in (("diameter", "sizes.csv"), ("aspect", "aspects.csv"), ("size_class", "classes.csv")):
        if axis in data.dims:
            table = data[
                [name for name, array in data.items() if axis in array.dims and array.dims[-1] == axis]
            ].to_dataframe()
            table = table.reset_index(drop=axis not in data)
            write_table(folder / file, table.rename(columns=lambda name: _titled(name, data[name])))


def _write_pictures(folder: Path, data: xr.Dataset) -> None:
    found = all_found(data)
    if "view_file" in data:
        found["file"] = data.view_file.isel(view=found.frame)
    write_table(
        folder / "particles.csv",
        pd.DataFrame({_titled(str(name), column): column.values for name, column in found.items()}),
    )
    frames = (label_image(data, frame) for frame in range(data.sizes["view"]))
    sizes = data.view_size.values
    views = data.view_box.values if "view_box" in data else np.c_[0 * sizes, sizes]
    write_labels(folder / "labels.tif", frames, sizes, views, data.pixel_size.values, data.pixel_size.units)
    for frame, name in enumerate(progress(overlay_names(data), "Drawing overlays")):
        write_image(folder / name, overlay(data, frame))


def overlay_names(data: xr.Dataset) -> list[str]:
    frames = range(data.sizes.get("view", 0))
    return [f"overlay_{frame:0{len(str(frames[-1]))}}.jpg" for frame in frames]


def write_outlines(path: Path, data: xr.Dataset) -> None:
    """Write a table that `read` takes back."""
    columns = {_titled(name.title(), data[name]): data[name].values for name in ("major", "minor")}
    if "angle" in data:
        columns["Angle (degrees)"] = np.degrees(data.angle.values) % 180
    if len(np.unique(data.weight.values)) > 1:
        columns["Weight"] = data.weight.values
    write_table(path, pd.DataFrame(columns))


def _titled(name: str, array: xr.DataArray) -> str:
    return name if array.units == "1" or UNNAMED in array.units else f"{name} ({array.units})"


def write_simulation(folder: Path, outlines: Outlines, axes: Floats) -> None:
    write_outlines(folder / "outlines.csv", outlines.table())
    np.save(folder / "truth.npy", axes)
