"""Recover what an instrument cannot see directly, with error bars that hold."""

from importlib import import_module
from os import PathLike
from types import ModuleType
from typing import TYPE_CHECKING

from .core.errors import InputError
from .core.version import __version__

if TYPE_CHECKING:
    from . import batch, hypotheses, lidar, particles, ridges
    from .core.result import Result

__all__ = ["InputError", "__version__", "batch", "hypotheses", "lidar", "load", "particles", "ridges"]


def load(path: str | PathLike[str]) -> "Result":
    """Open a saved result, as the same kind of result that was saved."""
    from .core import storage

    instrument, fields = storage.read(path)
    result: Result = import_module(f"{__name__}.{instrument}").Result(**fields)
    return result


def __getattr__(name: str) -> ModuleType:
    """Import each instrument on first use, so that the command line starts quickly."""
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
