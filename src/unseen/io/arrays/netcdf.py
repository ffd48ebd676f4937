"""netCDF's classic formats: CDF-1, CDF-2 and CDF-5."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.types import Samples
from .packing import unpacked
from .variables import NUMBERS_AND_TIMES, Variable


def classic_netcdf_variables(path: Path) -> Iterator[Variable]:
    with _opened(path) as file:
        for name, array in file.variables.items():
            if array.dtype.kind in NUMBERS_AND_TIMES:
                load, stated = partial(_load, path, name), vars(file) | vars(array)
                yield Variable(
                    name, array.shape, array.dtype.itemsize, load, axes=array.dimensions, attributes=stated
                )


def _load(path: Path, name: str) -> Samples:
    with _opened(path) as file:
        try:
            stored = np.asarray(file[name][...])
        except RuntimeError as error:
            raise InputError(f"The file is truncated: it ends before {name} does.") from error
        return unpacked(stored, vars(file[name]), is_netcdf=True)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from netCDF4 import Dataset

    # Given a file's name, the library would read zeros past its end.
    with Dataset("classic", memory=np.memmap(path, mode="r").data) as file:
        file.set_auto_maskandscale(False)
        yield file
