"""The files of photon counters: PicoQuant's time tags, and Becker & Hickl's histograms."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, parsing
from ..core.files import readable
from ..core.limits import check_limit
from ..core.threads import spans
from ..core.types import Ints
from .arrays import Variable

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
        # Records run to the end of the file. Some programs write the header before the last of them.
        records = (path.stat().st_size - file.record_offset) // 4
        if records < file.tags.get("TTResult_NumberOfRecords", 0):
            raise InputError("The file is truncated: it holds fewer records than its header declares.")
        check_limit("photons", records)
        file.number_records = records
        yield file


def ptu_layout(path: Path) -> PtuImage:
    with _opened(path) as file:
        _, rows, columns, _, _ = file.shape
        # A long period may outlast the counter, which then records only its beginning.
        bins = min(max(file.number_bins_in_period, file.number_bins), file.number_bins_max)
        return PtuImage((rows, columns, bins), file.tcspc_resolution, tuple(file.active_channels))


def ptu_strips(path: Path, channel: int, shape: tuple[int, int, int]) -> Iterator[Ints]:
    """Yield one channel's histograms, summed over the frames, a few rows at a time."""
    with _opened(path) as file:
        for rows in spans(shape[0], STRIP_BINS // (shape[1] * shape[2])):
            cube = file.decode_image([None, rows], frame=-1, channel=channel, dtime=shape[2], dtype=np.uint32)
            yield cube[0, :, :, 0]


def sdt_variables(path: Path) -> list[Variable]:
    """Return each image in a Becker & Hickl file, with the attribute `bin_width` in seconds."""
    from sdtfile import SdtFile

    with parsing("a Becker & Hickl file"), SdtFile(readable(path)) as file:
        images = [
            (cube, float(times[1] - times[0]))
            for block, times in zip(file.data, file.times, strict=True)
            if block.ndim >= 3
            for cube in block.reshape(-1, *block.shape[-3:])  # Each detector behind a router has its own.
        ]
    if not images:
        raise InputError("This Becker & Hickl file holds decay curves, and no image.")
    return [
        replace(
            Variable.holding(f"channel{number}", cube), axes=("y", "x", "t"), attributes={"bin_width": width}
        )
        for number, (cube, width) in enumerate(images)
    ]
