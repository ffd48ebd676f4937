"""HDF5 and netCDF files, unpacked as the CF conventions say."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from .npy import fields_of
from .variables import NUMBERS_AND_TIMES, Variable

PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned")
UNWRITTEN = 9.969209968386869e36  # What netCDF leaves in a float that was never written.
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


def classic_netcdf_variables(path: Path) -> Iterator[Variable]:
    def load(name: str) -> Any:
        with xr.open_dataset(path, engine="scipy", decode_cf=False) as file:
            return _unpacked(file[name].values, file[name].attrs)

    with xr.open_dataset(path, engine="scipy", decode_cf=False) as file:
        for name, array in file.variables.items():
            if array.dtype.kind in NUMBERS_AND_TIMES:
                described = Variable(str(name), array.shape, array.dtype.itemsize, partial(load, str(name)))
                yield replace(
                    described, axes=tuple(map(str, array.dims)), attributes=file.attrs | array.attrs
                )


def _load_hdf5(path: Path, name: str) -> Any:
    import h5py

    with h5py.File(path, "r") as file:
        return _unpacked(np.asarray(file[name][()]), _own_attributes(file[name]))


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


def _unpacked(stored: Any, attributes: Mapping[str, Any]) -> Any:
    """Apply the scale and offset, and make fill values NaN."""
    if stored.dtype.kind == "f" and np.any(unwritten := stored == np.float32(UNWRITTEN)):
        stored = np.where(unwritten, np.nan, stored)
    if not (packing := {name: attributes[name] for name in PACKING if name in attributes}):
        return stored
    packed = xr.Variable([f"axis{axis}" for axis in range(stored.ndim)], stored, packing)
    return xr.decode_cf(xr.Dataset({"values": packed}))["values"].values
