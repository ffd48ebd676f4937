"""A progress bar that appears only on a terminal, and only once work has lasted a second."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

Step = TypeVar("Step")
PATIENCE = 1.0  # Seconds.
_showing = threading.Lock()  # Only the outermost loop draws.


def progress(steps: Iterable[Step], label: str) -> Iterator[Step]:
    """Yield each step, and show on standard error how many are done."""
    if not (label and sys.stderr.isatty() and _showing.acquire(blocking=False)):
        yield from steps
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    bar = Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True
    )
    task = bar.add_task(label, total=len(steps) if isinstance(steps, Sized) else None)
    timer = threading.Timer(PATIENCE, bar.start)
    timer.start()
    try:
        for step in steps:
            yield step
            bar.advance(task)
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
        _showing.release()
