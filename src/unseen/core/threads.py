"""Spread independent pieces of work over threads. The pieces never depend on the number of threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import numba

from .errors import InputError
from .progress import progress

Piece = TypeVar("Piece")
Outcome = TypeVar("Outcome")
THREAD_NAME = "unseen-piece"


def thread_count() -> int:
    """Return UNSEEN_THREADS, or else the number of cores that this process may use."""
    asked = os.environ.get("UNSEEN_THREADS") or str(numba.config.NUMBA_DEFAULT_NUM_THREADS)
    if not asked.isdecimal() or int(asked) < 1:
        raise InputError(f"UNSEEN_THREADS is {asked!r}; it must be a whole number of at least 1.")
    return int(asked)


@cache
def _native_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS from starting threads of its own: on our small matrices they only get in the way."""
    with _native_pools().limit(limits=1, user_api="blas"):
        yield


def in_threads(work: Callable[[Piece], Outcome], pieces: Iterable[Piece], label: str = "") -> list[Outcome]:
    """Return work(piece) for each piece, in order. With a label, long work shows its progress."""
    pieces = list(pieces)
    threads = thread_count()
    if min(threads, len(pieces)) <= 1 or threading.current_thread().name.startswith(THREAD_NAME):
        return [work(piece) for piece in progress(pieces, label)]
    futures = [_pool(threads, os.getpid()).submit(work, piece) for piece in pieces]
    try:
        return [future.result() for future in progress(futures, label)]
    finally:
        for future in futures:
            future.cancel()


def in_turn(work: Callable[[Piece], Outcome], pieces: Iterable[Piece], label: str) -> Iterator[Outcome]:
    """Yield work(piece) for each piece of a stream, holding only as many as there are threads."""
    stream = iter(progress(pieces, label))
    while some := list(islice(stream, thread_count())):
        yield from in_threads(work, some)


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own pool."""
    return ThreadPoolExecutor(threads, thread_name_prefix=THREAD_NAME)


def spans(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut range(start, stop) into equal slices of at most `size`."""
    length = stop - start
    count = max(1, -(-length // max(size, 1)))
    return [slice(start + i * length // count, start + (i + 1) * length // count) for i in range(count)]


def widened(span: slice, margin: int, length: int) -> tuple[slice, slice]:
    """Return the span with a margin on each side, and where the span lies within that."""
    start = max(span.start - margin, 0)
    return slice(start, min(span.stop + margin, length)), slice(span.start - start, span.stop - start)
