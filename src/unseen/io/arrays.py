"""Named arrays from NumPy, MATLAB and HDF5 files. Nothing is ever unpickled."""

import math
import struct
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..core.errors import InputError, parsing
from ..core.files import readable
from ..core.limits import check_limit
from ..core.types import Samples
from .text import check_archive

SUFFIXES = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".hdf", ".he5")
_MATLAB_BYTES = {"double": 8, "single": 4, "logical": 1, "cell": 8} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}


@dataclass(frozen=True)
class Variable:
    """An array in a file, known by its shape before it is read."""

    name: str
    shape: tuple[int, ...]
    item_bytes: int
    ragged: bool = False  # Each element is itself an array, as in a MATLAB cell array.

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __str__(self) -> str:
        return f"{self.name} ({' x '.join(map(str, self.shape))}{' cells' if self.ragged else ''})"


def list_variables(path: Path) -> list[Variable]:
    """Return the numeric arrays that a file holds, without reading them."""
    import h5py

    suffix = readable(path).suffix.lower()
    with parsing(f"a {suffix} file"):
        if suffix == ".npy":
            with path.open("rb") as stream:
                return [_npy_variable(path.stem, stream)]
        if suffix == ".npz":
            check_archive(path)
            with zipfile.ZipFile(path) as archive:
                return [_npy_variable(name[:-4], archive.open(name)) for name in archive.namelist()]
        if suffix == ".mat" and not h5py.is_hdf5(path):
            return _mat5_variables(path)
        with h5py.File(path, "r") as file:
            names: list[str] = []
            file.visit(names.append)
            found = [_hdf5_variable(name, file[name]) for name in names if not name.startswith("#")]
            return [variable for variable in found if variable]


def choose(variables: list[Variable], suitable: list[Variable], name: str | None, wanted: str) -> Variable:
    """Return the variable that was named, or else the only suitable one."""
    matches = suitable if name is None else [found for found in variables if found.name == name.lstrip("/")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f"Several variables could be {wanted}: {_listed(matches)}. Name one with --variable."
        )
    missing = f"No variable is named {name!r}" if name else f"No variable has the shape of {wanted}"
    raise InputError(f"{missing}. The file holds: {_listed(variables) or 'no numeric array'}.")


def read_variable(path: Path, variable: Variable) -> Samples:
    check_limit("bytes when unpacked", variable.size * variable.item_bytes)
    suffix = path.suffix.lower()
    with parsing(f"a {suffix} file"):
        if suffix == ".npy":
            return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
        if suffix == ".npz":
            with np.load(path, allow_pickle=False) as archive:
                return np.asarray(archive[variable.name])
        if suffix == ".mat":
            import hdf5storage

            loaded = hdf5storage.loadmat(str(path), appendmat=False, variable_names=[variable.name])
            return np.asarray(loaded[variable.name])
        import h5py

        with h5py.File(path, "r") as file:
            return np.asarray(file[variable.name][()])


def _listed(variables: list[Variable]) -> str:
    return ", ".join(map(str, variables))


def _npy_variable(name: str, stream: IO[bytes]) -> Variable:
    layout = np.lib.format
    header = (
        layout.read_array_header_1_0 if layout.read_magic(stream) == (1, 0) else layout.read_array_header_2_0
    )
    shape, _, dtype = header(stream)
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled Python objects, which could run any code when opened. "
            "Save plain arrays of numbers instead."
        )
    return Variable(name, shape, dtype.itemsize)


def _mat5_variables(path: Path) -> list[Variable]:
    from scipy.io import whosmat

    listed = whosmat(path, appendmat=False)
    check_limit("bytes when unpacked", _mat5_unpacked_bytes(path))
    return [
        Variable(name, shape, _MATLAB_BYTES[kind], kind == "cell")
        for name, shape, kind in listed
        if kind in _MATLAB_BYTES
    ]


def _mat5_unpacked_bytes(path: Path) -> int:
    """Add up the sizes that the compressed elements declare: a cell array's shape does not tell."""
    compressed, total = 15, 0
    with path.open("rb") as stream:
        order = {b"IM": "<II", b"MI": ">II"}.get(stream.read(128)[126:])
        while order and len(tag := stream.read(8)) == 8:
            kind, length = struct.unpack(order, tag)
            end = stream.tell() + length
            if end > path.stat().st_size:
                raise InputError("The file is truncated: it ends in the middle of a variable.")
            if kind == compressed:
                total += struct.unpack(order, zlib.decompressobj().decompress(stream.read(1024), 8))[1]
            stream.seek(end)
    return total


def _hdf5_variable(name: str, node: Any) -> Variable | None:
    import h5py

    if not isinstance(node, h5py.Dataset) or node.shape is None:
        return None
    if "MATLAB_class" in node.attrs:  # MATLAB stores its axes in reverse.
        kind = node.attrs["MATLAB_class"].decode()
        known = kind in _MATLAB_BYTES
        return Variable(name, node.shape[::-1], _MATLAB_BYTES[kind], kind == "cell") if known else None
    ragged = isinstance(h5py.check_vlen_dtype(node.dtype), np.dtype)
    return (
        Variable(name, node.shape, node.dtype.itemsize, ragged)
        if ragged or node.dtype.kind in "biufc"
        else None
    )
