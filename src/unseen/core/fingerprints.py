"""What a job's outcome depends on: its functions, their settings, and the files that those name."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

from .files import Source


def fingerprint(job: object) -> str:
    """Return a hash that is the same for equal jobs, in any process."""
    digest = hashlib.sha256()
    for part in _parts(job, ()):
        if isinstance(part, Path) and part.exists():
            part = Source.of(part).digest
        digest.update(part if isinstance(part, bytes) else repr(part).encode(errors="replace"))
    return digest.hexdigest()


def named_files(job: object) -> list[Path]:
    return [part for part in _parts(job, ()) if isinstance(part, Path)]


def _parts(value: object, within: tuple[int, ...]) -> Iterator[object]:
    """Yield the plain values that make something up. `within` holds its containers, to stop at a circle."""
    if id(value) in within:
        return
    members = _members(value)
    if members is None:
        yield Path(value) if isinstance(value, str) and os.path.isfile(value) else value  # noqa: PTH113
        return
    yield type(value).__name__, len(members)
    for member in members:
        yield from _parts(member, (*within, id(value)))


def _members(value: object) -> list[object] | None:
    match value:
        case str() | bytes() | Path() | type() | ModuleType():
            return None
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case FunctionType() if not value.__module__.startswith("unseen."):  # The version covers our own.
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            used = [value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__]
            # A library's functions are known by name. The user's own are followed.
            used = [
                item
                for item in used
                if not callable(item) or getattr(item, "__module__", "") == value.__module__
            ]
            return [
                value.__qualname__,
                value.__code__,
                value.__defaults__,
                value.__kwdefaults__,
                closure,
                used,
            ]
        case FunctionType():
            return [value.__module__, value.__qualname__]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case Mapping():
            return [part for key in sorted(value, key=repr) for part in (repr(key), value[key])]
        case set() | frozenset():
            return sorted(value, key=repr)
        case list() | tuple():
            return list(value)
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return [array.shape, array.dtype.str, array.tolist() if array.dtype.hasobject else array.tobytes()]
    if hasattr(value, "__dataclass_fields__"):
        return [getattr(value, name) for name in value.__dataclass_fields__]
    return [vars(value)] if hasattr(value, "__dict__") else None


def _names(code: CodeType) -> list[str]:
    inner = [
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    ]
    return [*code.co_names, *inner]
