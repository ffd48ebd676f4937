"""The decorator for compiled loops."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop on first use, and keep it on disk. It must never be given NaN or infinity."""
    compiled = numba.njit(function, nogil=True, fastmath=True, error_model="numpy")
    with suppress(RuntimeError):  # Where nothing is writable, each process compiles for itself.
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _announce() -> None:
    print("unseen is compiling its loops. This takes a few seconds, on first use only.", file=sys.stderr)


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("unseen."):
            _announce()

    def on_end(self, ended: Any) -> None:
        """Nothing is left to say."""


event.register("numba:compile", _Announcer())
