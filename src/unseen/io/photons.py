"""PicoQuant time-tag files that hold an image."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, parsing
from ..core.files import readable
from ..core.limits import check_limit
from ..core.threads import spans
from ..core.types import Ints

STRIP_BINS = 100_000_000  # Decoded at once. The whole cube would mostly hold zeros.


@dataclass(frozen=True)
class PtuImage:
    shape: tuple[int, int, int]  # (y, x, bins)
    bin_width: float
    channels: tuple[int, ...]  # Those that saw photons.


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from ptufile import PtuFile

    with parsing("a PicoQuant file"), PtuFile(readable(path), trimdims="T") as file:
        if not (file.is_image and file.is_t3):
            raise InputError(
                "This PicoQuant file holds no image. A scan must be recorded in T3 imaging mode."
            )
        check_limit("photons", file.number_records)
        if path.stat().st_size < file.record_offset + 4 * file.number_records:
            raise InputError("The file is truncated: it holds fewer records than its header declares.")
        yield file


def ptu_layout(path: Path) -> PtuImage:
    with _opened(path) as file:
        _, rows, columns, _, _ = file.shape
        bins = max(file.number_bins_in_period, file.number_bins)
        return PtuImage((rows, columns, bins), file.tcspc_resolution, tuple(file.active_channels))


def ptu_strips(path: Path, channel: int, shape: tuple[int, int, int]) -> Iterator[Ints]:
    """Yield one channel's histograms, summed over the frames, a few rows at a time."""
    with _opened(path) as file:
        for rows in spans(shape[0], STRIP_BINS // (shape[1] * shape[2])):
            cube = file.decode_image([None, rows], frame=-1, channel=channel, dtime=shape[2], dtype=np.uint32)
            yield cube[0, :, :, 0]
