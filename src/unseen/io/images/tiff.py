"""TIFF files, with the axes that ImageJ and OME add."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...core.diagnostics import note
from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.types import Samples
from .frame import Frame, Scale
from .labels import as_stated, stated_lines
from .scales import imagej_scale, microscope_scale, ome_scale, specimen_rows

ORIENTATION_TAG = 274


def tiff_frames(path: Path, read: set[Path]) -> Iterator[Frame]:
    """Yield a file's frames, and add to `read` every file that they came from."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        _check_complete(tiff)
        pictures = {n: series for n, series in enumerate(tiff.series) if not _is_preview(tiff, n)}
        notes = []
        if previews := len(tiff.series) - len(pictures):
            notes.append(
                note("previews", f"Skipped the small previews in a TIFF file, of which it has {previews}.")
            )
        if others := _other_files(tiff):
            read |= others
            notes.append(
                note("ome-series", f"An OME series spans {1 + len(others)} files, and was read whole.")
            )
        stated = tiff.imagej_metadata or {}
        lines = stated_lines(str(stated.get("Info", "")), stated.get("images", 1))
        for number, series in pictures.items():
            page = series.keyframe
            check_limit("pixels in a frame", page.imagelength * page.imagewidth * page.imagedepth)
            check_limit("bytes when unpacked", page.nbytes * series.sizes.get("channel", 1))
            rows, scale = specimen_rows(page), _scale(tiff, number, any_unit=bool(lines))
            view = (0, 0, page.imagewidth, rows) if rows < page.imagelength else None
            may_be_stack = series.kind == "ome" and series.axes in ("CYX", "SYX")
            for place, stored in enumerate(_planes(series)):
                shown = stored if _is_python_stack(series) else _shown(stored, page, tiff.is_imagej)
                behind = None if shown is stored or stored.ndim > 2 else stored
                frame = Frame(shown, behind, scale, view, may_be_stack=may_be_stack, notes=tuple(notes))
                frame = as_stated(frame, lines[place]) if lines else frame
                yield frame.upright(page.tags.valueof(ORIENTATION_TAG, 1))


def _scale(tiff: Any, series: int, *, any_unit: bool) -> Scale:
    """A scale that someone set, in ImageJ or OME, comes before the microscope's own."""
    page, stated = tiff.series[series].keyframe, tiff.imagej_metadata or {}
    if tiff.series[series].kind == "ome":
        scale = ome_scale(ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")[series])
    else:
        scale = imagej_scale(stated, page, any_unit=any_unit)
    return scale if scale.unit else microscope_scale(page)


def _is_preview(tiff: Any, number: int) -> bool:
    """Not every maker marks its previews, so their size must tell."""
    series, page = tiff.series[number], tiff.series[number].keyframe
    largest = max((one.keyframe for one in tiff.series), key=lambda one: (not one.is_reduced, one.imagewidth))
    is_small = 2 * page.imagewidth <= largest.imagewidth and 2 * page.imagelength <= largest.imagelength
    is_unmarked = (
        is_small
        and len(series) == 1
        and not (series.kind == "ome" and _scale(tiff, number, any_unit=False).unit)
    )
    return page is not largest and (page.is_reduced or is_unmarked)


def _other_files(tiff: Any) -> set[Path]:
    pages = [page for series in tiff.series if series.kind == "ome" for page in series]
    if None in pages:
        raise InputError("Some frames of its OME series are missing. Keep all of its files in one folder.")
    paths = {page.parent.filehandle.path for page in pages} - {tiff.filehandle.path}
    return {Path(path).resolve() for path in paths}


def _planes(series: Any) -> Iterator[Samples]:
    """Yield each time and slice, with its channels on the last axis."""
    if _is_python_stack(series):
        yield from series.asarray()
        return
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
        planes = [np.asarray(pages[n]) if series.is_truncated else _decoded(series[int(n)]) for n in channels]
        planes = [np.moveaxis(plane, 0, -1) if page.axes.startswith("S") else plane for plane in planes]
        yield planes[0] if len(planes) == 1 else np.dstack(planes)


def _decoded(page: Any) -> Samples:
    """A page of a series may lie in another file, which tifffile keeps closed."""
    file = page.parent.filehandle
    if not file.closed:
        return np.asarray(page.asarray())
    file.open()
    with file:
        return np.asarray(page.asarray())


def _is_python_stack(series: Any) -> bool:
    """tifffile, and so napari, stores an array of three or four frames as the colour planes of one."""
    return bool(series.kind == "shaped" and series.axes == "SYX")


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
