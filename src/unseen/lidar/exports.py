"""A scene as images."""

from pathlib import Path

import numpy as np
import xarray as xr

from ..io.images import write_image
from .colour import as_rgb
from .scan import Scan


def write(folder: Path, data: xr.Dataset) -> None:
    for place in range(data.sizes.get("layer", 1)):
        layer, suffix = (data.isel(layer=place), f"_{place + 1}") if "layer" in data.dims else (data, "")
        write_image(folder / f"depth{suffix}.tif", layer.depth.values.astype(np.float32))
        write_image(
            folder / f"colour{suffix}.png", np.round(255 * as_rgb(layer.reflectivity.values)).astype(np.uint8)
        )


def write_cube(path: Path, scan: Scan) -> None:
    """Write a scan that came from a cube as a compressed cube again."""
    cube = np.zeros((scan.pixels, int(scan.period)), np.min_scalar_type(int(scan.counts.max())))
    cube[np.repeat(np.arange(scan.pixels), np.diff(scan.starts)), scan.times.astype(int)] = scan.counts
    np.savez_compressed(path, counts=cube.reshape(*scan.shape, -1))
