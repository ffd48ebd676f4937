"""Calibration maps, with one number for each pixel."""

from pathlib import Path

import numpy as np

from ...core.arrays import numeric
from ...core.errors import about, expecting, parsing
from ...core.files import readable
from ...core.types import AnyPath, Floats
from ...io import arrays
from ...io.tables import read_table


def read_map(path: AnyPath) -> Floats:
    """Read the only matrix in an array file, a table of numbers, or a PNG such as results export."""
    path = Path(path)
    with about(path.name), expecting("PNG, NumPy, MATLAB, HDF5, netCDF, or a table"):
        if path.suffix.lower() == ".png":
            from PIL import Image

            with parsing("a picture"), Image.open(readable(path)) as picture:
                return np.asarray(picture.convert("F"))
        if path.suffix.lower() in arrays.SUFFIXES:
            variables = arrays.list_variables(path)
            matrices = [v for v in variables if len(v.shape) <= 2 and v.size > 1 and not v.ragged]
            return numeric("The map", arrays.choose(variables, matrices, None, "a map").read())
        table = read_table(path)
        cells = table.cells(range(len(table.keys)))
        return np.transpose([cells.numbers(i, blanks=False, text=False) for i in range(len(table.keys))])
