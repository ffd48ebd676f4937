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
SDT_COMPRESSED = 0x5000  # The bits of a block's type that mark ZIP and LZ4.


@dataclass(frozen=True)
class PtuImage:
    shape: tuple[int, int, int]  # (y, x, bins)
    bin_width: float
    channels: tuple[int, ...]  # Those that saw photons.
    has_markers: bool


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from ptufile import PtuFile

    with parsing("a PicoQuant file"), PtuFile(readable(path), trimdims="T") as file:
        if not file.is_t3:
            raise InputError("This PicoQuant file has no laser clock. It must be recorded in T3 mode.")
        # Records run to the end of the file. Some programs write the header before the last of them.
        records = (path.stat().st_size - file.record_offset) // 4
        if records < file.tags.get("TTResult_NumberOfRecords", 0):
            raise InputError("The file is truncated: it holds fewer records than its header declares.")
        check_limit("photons", records)
        file.number_records = records
        yield file


def ptu_layout(path: Path, shape: tuple[int, int] | None) -> PtuImage:
    with _opened(path) as file:
        if file.is_image:
            shape = file.shape[1:3]
        if shape is None:
            raise InputError(
                "This PicoQuant file has no scan markers. Give its rows and columns with --shape: "
                "1 1 for a single point."
            )
        channels = tuple(file.active_channels)
        return PtuImage((*shape, _bins(file)), file.tcspc_resolution, channels, file.is_image)


def _bins(file: Any) -> int:
    """A long period may outlast the counter, which then records only its beginning."""
    return int(min(max(file.number_bins_in_period, file.number_bins), file.number_bins_max))


def ptu_strips(path: Path, channel: int, shape: tuple[int, int, int]) -> Iterator[Ints]:
    """Yield one channel's histograms, summed over the frames, a few rows at a time.

    Without markers, the recording's time is shared evenly among the pixels.
    """
    height, width, bins = shape
    with _opened(path) as file:
        if not file.is_image:
            records = file.decode_records()
            span, records = int(records["time"].max()) + 1, records[records["channel"] == channel]
            cell = (records["time"] / span * height * width).astype(int) * bins + records["dtime"]
        for rows in spans(height, STRIP_BINS // (width * bins)):
            if file.is_image:
                cube = file.decode_image([None, rows], frame=-1, channel=channel, dtime=bins, dtype=np.uint32)
                yield cube[0, :, :, 0]
            else:
                first, stop = rows.start * width * bins, rows.stop * width * bins
                inside = cell[(cell >= first) & (cell < stop)] - first
                yield np.bincount(inside, minlength=stop - first).reshape(-1, width, bins)


def ptu_decays(path: Path) -> list[Variable]:
    """Return each channel's histogram over the whole recording."""
    with _opened(path) as file:
        records = file.decode_records()
        times = {number: records["dtime"][records["channel"] == number] for number in file.active_channels}
        return [
            _channel(number, np.bincount(own, minlength=_bins(file)), file.tcspc_resolution)
            for number, own in times.items()
        ]


def sdt_variables(path: Path) -> list[Variable]:
    """Return each image in a Becker & Hickl file."""
    images = [(cube, width) for cube, width in _sdt_blocks(path) if cube.ndim == 3]
    if not images:
        raise InputError("This Becker & Hickl file holds decay curves, and no image.")
    return [replace(_channel(number, *image), axes=("y", "x", "t")) for number, image in enumerate(images)]


def sdt_decays(path: Path) -> list[Variable]:
    """Return each curve that holds photons. An image's histograms are summed."""
    curves = [
        (curve, width)
        for block, width in _sdt_blocks(path)
        for curve in np.atleast_2d(block.sum(axis=(0, 1)) if block.ndim == 3 else block)
    ]
    return [_channel(number, curve, width) for number, (curve, width) in enumerate(curves) if curve.any()]


def _sdt_blocks(path: Path) -> list[tuple[Ints, float]]:
    """Return each image or set of curves, with its bin width. Each detector behind a router has its own."""
    from sdtfile import SdtFile

    with parsing("a Becker & Hickl file"), SdtFile(readable(path)) as file:
        for header in file.block_headers:  # sdtfile would pad a block that is cut short with zeros.
            is_compressed = int(header.block_type) & SDT_COMPRESSED
            if not is_compressed and int(header.data_offs) + int(header.block_length) > path.stat().st_size:
                raise InputError("The file is truncated: it holds less than its header declares.")
        return [
            (part, float(times[1] - times[0]))
            for block, times in zip(file.data, file.times, strict=True)
            for part in block.reshape(-1, *block.shape[-3:])
        ]


def _channel(number: int, counts: Ints, bin_width: float) -> Variable:
    return replace(Variable.holding(f"channel{number}", counts), attributes={"bin_width": bin_width})
