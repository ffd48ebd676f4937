"""A scene as images and as a point cloud."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..core.types import Floats
from ..io.clouds import write_las
from ..io.images import write_image
from ..io.tables import write_table
from .colour import as_rgb
from .scan import Scan


def write(folder: Path, data: xr.Dataset) -> None:
    if "bad_pixel" in data:  # In a film, those that are bad in most frames.
        is_bad = (data.bad_pixel > 0).mean([dim for dim in data.dims if dim == "frame"]) > 0.5
        write_image(folder / "bad_pixels.png", np.uint8(255) * is_bad.values)
    if "height" in data:
        write_table(folder / "profile.csv", _profile(data))
        return
    sizes = {dim: data.sizes[dim] for dim in ("frame", "layer") if dim in data.dims}
    numbers = list(np.ndindex(*sizes.values()))
    layers = [data.isel(dict(zip(sizes, number, strict=True))) for number in numbers]
    colours = np.array([as_rgb(layer.reflectivity.values) for layer in layers])
    for number, layer, colour in zip(numbers, layers, colours, strict=True):
        suffix = "".join(f"_{place + 1}" for place in number)
        for name in {"depth", "distance"} & set(data):
            write_image(folder / f"{name}{suffix}.tif", layer[name].values.astype(np.float32))
        write_image(folder / f"colour{suffix}.png", np.round(255 * colour).astype(np.uint8))
    if "field_of_view" in data:
        distance, low, high = (
            data[f"distance{end}"].values.reshape(colours.shape[:3]) for end in ("", "_low", "_high")
        )
        seen = np.isfinite(distance)
        points = distance[..., None] * _rays(data.sizes["y"], data.sizes["x"], float(data.field_of_view))
        image, place = np.divmod(np.flatnonzero(seen), seen[0].size)
        pixel = image // sizes.get("layer", 1) * seen[0].size + place
        uncertainty = {"uncertainty": (high - low)[seen] / 2}
        write_las(folder / "points.las", points[seen], colours[seen], pixel, uncertainty)


def _profile(data: xr.Dataset) -> pd.DataFrame:
    """Return a row for each surface in each column."""
    names = [name for name in ("height", "height_low", "height_high", "presence", "breadth") if name in data]
    table = data[names].assign(signal=data.reflectivity.sum("band")).to_dataframe().reset_index()
    if "layer" in table:
        table["layer"] += 1
    first = [name for name in ("along", "latitude", "longitude", "layer") if name in table]
    return table.dropna(subset="height").sort_values(["along", "height"], ascending=[True, False])[
        [*first, *names, "signal"]
    ]


def _rays(rows: int, columns: int, field_of_view: float) -> Floats:
    """Return unit vectors through square pixels of a pinhole camera: x to the right, y ahead and z up."""
    pitch = 2 * np.tan(np.radians(field_of_view) / 2) / columns
    right, up = np.meshgrid(np.arange(columns) - (columns - 1) / 2, (rows - 1) / 2 - np.arange(rows))
    rays = np.dstack([pitch * right, np.ones_like(right), pitch * up])
    return np.asarray(rays / np.linalg.norm(rays, axis=2, keepdims=True))


def write_simulation(folder: Path, scan: Scan, truth: xr.Dataset) -> None:
    np.save(folder / "irf.npy", truth.irf)
    np.savez(folder / "truth.npz", depth=truth.depth, reflectivity=truth.reflectivity)
    cube = np.zeros((scan.pixels, int(scan.period)), np.min_scalar_type(int(scan.counts.max())))
    cube[np.repeat(np.arange(scan.pixels), np.diff(scan.starts)), scan.times.astype(int)] = scan.counts
    np.savez_compressed(folder / "scan.npz", counts=cube.reshape(*scan.shape, -1))
