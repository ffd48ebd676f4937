"""HDF5 files, and so those of netCDF-4."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .npy import fields_of
from .packing import unpacked
from .variables import Variable

BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable"  # How such a dataset's NAME begins.


def hdf5_variables(path: Path) -> Iterator[Variable]:
    import h5py

    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            node = file[name]
            if not isinstance(node, h5py.Dataset) or node.shape is None:
                continue
            attributes = _attributes(node)
            if str(attributes.get("NAME")).startswith(BARE_DIMENSION):
                continue
            load = partial(_load_hdf5, path, name)
            if isinstance(h5py.check_vlen_dtype(node.dtype), np.dtype):
                yield Variable(name, node.shape, node.dtype.itemsize, load, ragged=True)
            axes = tuple(
                axis.label or (axis[0].name.rpartition("/")[2] if len(axis) else "") for axis in node.dims
            )
            for variable in fields_of(name, node.shape, node.dtype, load):
                yield replace(variable, axes=axes, attributes=attributes)


def _load_hdf5(path: Path, name: str) -> Any:
    import h5py

    with h5py.File(path, "r") as file:
        node = file[name]
        is_netcdf = "_NCProperties" in file.attrs or "_Netcdf4Dimid" in node.attrs
        return unpacked(np.asarray(node[()]), _own_attributes(node), is_netcdf=is_netcdf)


def _attributes(node: Any) -> dict[str, Any]:
    """Return a node's attributes, over those of the groups above it."""
    return ({} if node.name == "/" else _attributes(node.parent)) | _own_attributes(node)


def _own_attributes(node: Any) -> dict[str, Any]:
    attributes = {}
    for name, value in node.attrs.items():
        if isinstance(value, np.ndarray) and value.size == 1:
            value = value.flat[0]
        attributes[name] = value.decode(errors="replace") if isinstance(value, bytes) else value
    return attributes
