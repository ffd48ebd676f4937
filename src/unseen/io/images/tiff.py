"""TIFF files, with the axes and scale that ImageJ and OME add."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.types import Samples
from .. import units
from .frame import Frame

ORIENTATION_TAG = 274


def tiff_frames(path: Path) -> Iterator[Frame]:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        _check_complete(tiff)
        for number, series in enumerate(tiff.series):
            page = series.keyframe
            if number and page.is_reduced:  # A thumbnail.
                continue
            check_limit("pixels in a frame", page.imagelength * page.imagewidth * page.imagedepth)
            check_limit("bytes when unpacked", page.nbytes * series.sizes.get("channel", 1))
            scale = _ome_scale(tiff, number) if series.kind == "ome" else _imagej_scale(tiff, page)
            for stored in _planes(series):
                shown = _shown(stored, page, tiff.is_imagej)
                frame = Frame(shown, None if shown is stored or stored.ndim > 2 else stored, *scale)
                yield frame.upright(page.tags.valueof(ORIENTATION_TAG, 1))


def _planes(series: Any) -> Iterator[Samples]:
    """Yield each time and slice, with its channels on the last axis."""
    page = series.keyframe
    count = series.size // page.size
    if series.is_truncated:  # Over 4 GB, ImageJ describes the first page alone, and the rest follow it.
        dtype = series.parent.byteorder + series.dtype.char
        pages = np.memmap(series.parent.filehandle.path, dtype, "r", series.dataoffset, (count, *page.shape))
    outer = next(n for n in range(series.ndim + 1) if math.prod(series.shape[:n]) == count)
    numbers = np.arange(count).reshape(series.shape[:outer])
    has_channels = "C" in series.axes[:outer] and not _is_plain_stack(series)
    numbers = np.moveaxis(numbers, series.axes.index("C"), -1) if has_channels else numbers[..., None]
    for channels in numbers.reshape(-1, numbers.shape[-1]):
        planes = [np.asarray(pages[n]) if series.is_truncated else series[int(n)].asarray() for n in channels]
        planes = [np.moveaxis(plane, 0, -1) if page.axes.startswith("S") else plane for plane in planes]
        yield planes[0] if len(planes) == 1 else np.dstack(planes)


def _is_plain_stack(series: Any) -> bool:
    """Told nothing, tifffile calls a stack's frames channels.

    True channels have display ranges, if ImageJ saved them, or else are a few that make a composite.
    """
    stated = series.parent.imagej_metadata or {}
    is_composite = stated.get("mode") != "grayscale" and stated.get("channels", 0) <= 4
    return series.axes == "CYX" and "Ranges" not in stated and not is_composite


def _shown(stored: Samples, page: Any, is_imagej: bool) -> Samples:
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    if page.photometric == PHOTOMETRIC.PALETTE:
        palette = page.colormap.T
        if not is_imagej:
            return np.asarray(palette[stored])
        # ImageJ's tables only dress the measured values. One that ends darker than it starts inverts them.
        return ~stored if palette[-1].sum() < palette[0].sum() else stored.view()
    if page.photometric == PHOTOMETRIC.MINISWHITE and stored.dtype.kind in "bu":
        return ~stored
    if page.photometric == PHOTOMETRIC.SEPARATED and stored.shape[2:] == (4,):  # Inks: CMYK.
        clear = 1 - stored / np.float32(np.iinfo(stored.dtype).max)
        return np.asarray(clear[..., :3] * clear[..., 3:])
    if alphas := sum(extra != EXTRASAMPLE.UNSPECIFIED for extra in page.extrasamples):
        return stored[..., :-alphas]
    return stored


def _imagej_scale(tiff: Any, page: Any) -> tuple[tuple[float, float], str | None]:
    """TIFF's own resolution is for printing, as are ImageJ's inches: 72 dpi says nothing of the specimen."""
    stated = tiff.imagej_metadata or {}
    unit, y_unit = (
        str(name).replace("\\u00B5", "µ").replace("\\u00C5", "Å")
        for name in (stated.get("unit"), stated.get("yunit", stated.get("unit")))
    )
    across, down = page.resolution
    if not units.size_of(unit, "length") or units.ratio(unit, "inch") == 1 or not across * down:
        return (1.0, 1.0), None
    return (1 / across, (units.ratio(y_unit, unit) or 1) / down), units.symbol(unit)


def _ome_scale(tiff: Any, series: int) -> tuple[tuple[float, float], str | None]:
    pixels = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")[series]
    if not (width := float(pixels.get("PhysicalSizeX", 0))):
        return (1.0, 1.0), None
    unit, y_unit = (pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XY")  # The schema's default.
    height = float(pixels.get("PhysicalSizeY", 0)) * (units.ratio(y_unit, unit) or 1)
    return (width, height or width), unit if units.size_of(unit, "length") else None


def _check_complete(tiff: Any) -> None:
    """Refuse a stack that was cut short: tifffile would stop there with only a log entry."""
    count = len(tiff.pages)
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    ends = tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
    if count and ends and (declared := (tiff.imagej_metadata or {}).get("images", 1)) > count:
        first = tiff.pages.first
        ends = first.dataoffsets[0] + declared * first.nbytes <= tiff.filehandle.size
    if not (count and ends):
        raise InputError(f"The TIFF file is truncated or damaged after {count:,} frames.")
