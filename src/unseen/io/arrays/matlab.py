"""MATLAB files of every version, with their structs and tables opened out."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.limits import check_limit
from .variables import NUMBERS_AND_TIMES, Variable

ITEM_BYTES = {"double": 8, "single": 4, "logical": 1, "cell": 8} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}
OBJECTS = ("table", "timetable", "datetime", "duration")  # Those that can hold samples or their times.
COMPRESSED_ELEMENT = 15  # The format's code for one.


def matlab_variables(path: Path) -> Iterator[Variable]:
    import matio

    check_limit("bytes when unpacked", _unpacked_bytes(path))
    for name, (shape, kind) in matio.whosmat(path).items():
        if item_bytes := ITEM_BYTES.get(kind.removeprefix("complex ")):
            yield Variable(name, tuple(shape), item_bytes, partial(_load, path, name), ragged=kind == "cell")
        elif "sparse" in kind:
            yield Variable(name, tuple(shape), 4, partial(_load_sparse, path, name))
        elif kind == "struct":
            _check_struct(path, name)
            yield from _within(name, _load(path, name))
        elif kind in OBJECTS:
            with suppress(Exception):  # The layout of objects is not published. One must not hide the rest.
                yield from _within(name, _load(path, name))


def _load(path: Path, name: str) -> Any:
    import matio

    return matio.load_from_mat(path, variable_names=[name])[name]


def _load_sparse(path: Path, name: str) -> Any:
    return _load(path, name).astype(np.float32).toarray()


def _within(name: str, value: Any) -> Iterator[Variable]:
    """Yield the arrays in a value, however deep they lie."""
    if isinstance(value, pd.DataFrame):
        table = value if isinstance(value.index, pd.RangeIndex) else value.reset_index()
        for title, column in table.select_dtypes(["number", "bool", "datetime", "timedelta"]).items():
            yield Variable.holding(f"{name}/{title}", column.to_numpy())
    elif isinstance(value, np.ndarray) and value.dtype.names:
        for number, record in enumerate(value.ravel("F"), 1):
            prefix = name if value.size == 1 else f"{name}({number})"
            for field in value.dtype.names:
                yield from _within(f"{prefix}/{field}", record[field])
    elif isinstance(value, np.ndarray) and value.dtype.kind in NUMBERS_AND_TIMES + "O":
        yield Variable.holding(name, value)


def _check_struct(path: Path, name: str) -> None:
    """A struct is read whole. In version 7.3 it is a group, whose size only its members tell."""
    import h5py

    if h5py.is_hdf5(path):
        sizes: list[int] = []
        with h5py.File(path, "r") as file:
            if isinstance(file[name], h5py.Group):
                file[name].visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
        check_limit("bytes when unpacked", sum(sizes))


def _unpacked_bytes(path: Path) -> int:
    """Add up the sizes that compressed elements declare, before 7.3: a cell array's shape does not tell."""
    total = 0
    with path.open("rb") as stream:
        order = {b"\0\1IM": "<II", b"\1\0MI": ">II"}.get(stream.read(128)[124:])
        while order and len(tag := stream.read(8)) == 8:
            kind, length = struct.unpack(order, tag)
            end = stream.tell() + length
            if end > path.stat().st_size:
                raise InputError("The file is truncated: it ends in the middle of a variable.")
            if kind == COMPRESSED_ELEMENT:
                total += struct.unpack(order, zlib.decompressobj().decompress(stream.read(1024), 8))[1]
            stream.seek(end)
    return total
