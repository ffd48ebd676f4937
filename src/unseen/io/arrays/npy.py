"""NumPy's own files."""

import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...core.errors import InputError
from ...core.files import legible
from ..text import check_archive
from .variables import NUMBERS_AND_TIMES, Variable


def npy_variables(path: Path) -> Iterator[Variable]:
    with path.open("rb") as stream:
        yield from _described(
            legible(path.stem), stream, partial(np.load, path, mmap_mode="r", allow_pickle=False)
        )


def npz_variables(path: Path) -> Iterator[Variable]:
    def load(member: str) -> Any:
        with np.load(path, allow_pickle=False) as archive:
            return archive[member]

    check_archive(path)
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            yield from _described(member.removesuffix(".npy"), archive.open(member), partial(load, member))


def _described(name: str, stream: IO[bytes], load: Callable[[], Any]) -> Iterator[Variable]:
    """Yield the array that a header describes, or each field of a structured one."""
    layout = np.lib.format
    is_first_version = layout.read_magic(stream) == (1, 0)
    shape, _, dtype = (layout.read_array_header_1_0 if is_first_version else layout.read_array_header_2_0)(
        stream
    )
    if dtype.hasobject:
        raise InputError(
            f"{name} holds pickled Python objects, which could run any code when opened. "
            "Save plain arrays of numbers instead."
        )
    yield from fields_of(name, shape, dtype, load)


def fields_of(name: str, shape: tuple[int, ...], dtype: Any, load: Callable[[], Any]) -> Iterator[Variable]:
    def load_field(field: str) -> Any:
        return load()[field]

    if dtype.kind in NUMBERS_AND_TIMES:
        yield Variable(name, shape, dtype.itemsize, load, is_time=dtype.kind in "mM")
    for field in dtype.names or ():
        part = dtype[field]
        yield from fields_of(f"{name}/{field}", shape + part.shape, part.base, partial(load_field, field))
