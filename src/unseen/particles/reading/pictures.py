"""Outlines from image files, at the scale that they state."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from ...core.diagnostics import Diagnostic, note, warning
from ...core.errors import InputError
from ...core.types import AnyPath, Samples
from ...io import units
from ...io.images import Frame, Scale, read_frames
from ..imaging.measuring import View, measure_views
from ..imaging.segmented import is_segmented
from ..outlines import Outlines


def from_pictures(
    path: AnyPath,
    scale: float | None,
    unit: str | None,
    *,
    background: AnyPath | None,
    labels: bool | None,
    crop: tuple[int, int, int, int] | None,
    **options: Any,
) -> Outlines:
    channel = options["channel"]
    empty = None
    if background is not None:
        only, *others = islice(read_frames(background), 2)
        if others:
            raise InputError("The background holds several frames. Give one, such as their median.")
        empty = _pixels(only, False, channel)
    frames = _unstacked(read_frames(path, skip=background), labels, channel)
    first = next(frames)
    # Lengths are as the file states them, unless the user gives a scale or asks for pixels.
    in_pixels = bool(units.size_of(unit, "pixel"))
    as_stated = bool(first.scale.unit) and scale is None and not in_pixels
    if unit and not (as_stated or scale or in_pixels):
        raise InputError(
            f"The picture states no scale to convert to {unit}. Give a pixel's width with --scale."
        )
    unit = unit or (first.scale.unit if as_stated else "px" if scale in (None, 1) else None)
    scales: list[Scale] = []
    shapes: set[tuple[int, ...]] = set()
    notes: list[Diagnostic] = []

    def views() -> Iterator[View]:
        for frame in chain([first], frames):
            width, height, own_unit = frame.scale
            if scale is None and not in_pixels and bool(own_unit) != bool(first.scale.unit):
                raise InputError("Only some of the frames state a scale. Give one for all with --scale.")
            factor = units.ratio(own_unit, unit) if as_stated else (scale or 1) / width
            if factor is None:
                raise InputError(f"The image's scale is in {own_unit}, which cannot be converted to {unit}.")
            scales.append(frame.scale)
            shapes.add(frame.pixels.shape[:2])
            notes.extend(frame.notes)
            if frame.view and not crop and frame.view[:1:-1] != frame.pixels.shape[:2]:
                notes.append(
                    note("view-from-file", "A data bar or a margin that the file marks was left out.")
                )
            is_labels = frame.is_labels if labels is None else labels
            pixels = _pixels(frame, is_labels, channel)
            yield View(pixels, (width * factor, height * factor), crop or frame.view, is_labels, frame.file)

    outlines = measure_views(views(), background=empty, unit=unit, **options)
    stated = [one for one in dict.fromkeys(scales) if one.unit]
    if as_stated:
        notes.append(note("scale-from-file", f"The file gives the size of a pixel: {_listed(stated)}."))
    elif len(stated) > 1:
        said = f"The frames were given one scale, but their files state several: {_listed(stated)}."
        notes.append(warning("several-scales", said))
    elif scale is None and not in_pixels:
        notes.append(_no_scale(len(scales), len(shapes)))
    if channel is None and first.pixels.shape[2:] not in ((), (1,), (3,)):
        notes.append(
            note("channels-averaged", f"The {first.pixels.shape[2]} channels are alike, and were averaged.")
        )
    outlines.notes += tuple(dict.fromkeys(notes))
    return outlines


def _listed(scales: list[Scale]) -> str:
    shown = "; ".join(f"{width:g} by {height:g} {unit}" for width, height, unit in scales[:5])
    return shown + "; and others" * (len(scales) > 5)


def _no_scale(frames: int, shapes: int) -> Diagnostic:
    said = "No scale was found in the file, so lengths are in pixels."
    said += f" All {frames:,} frames were taken to have one magnification." * (frames > 1)
    said += " But they differ in size, so they may not." * (shapes > 1)
    return (warning if shapes > 1 else note)("no-scale", said, "--scale WIDTH_OF_A_PIXEL --unit UNIT")


def _unstacked(frames: Iterable[Frame], labels: bool | None, channel: int | None) -> Iterator[Frame]:
    """Part frames of labels that were stored as the channels of one."""
    for frame in frames:
        planes = np.moveaxis(frame.pixels, 2, 0) if frame.may_be_stack and channel is None else ()
        if len(planes) and (labels or (labels is None and any(map(is_segmented, planes)))):
            said = f"The file's {len(planes)} channels were read as frames. To use one, give --channel."
            yield from (
                frame._replace(pixels=plane, notes=(*frame.notes, note("planes", said))) for plane in planes
            )
        else:
            yield frame


def _pixels(frame: Frame, labels: bool | None, channel: int | None) -> Samples:
    if frame.stored is not None and (labels or (labels is None and is_segmented(frame.stored))):
        return frame.stored
    channels = np.atleast_3d(frame.pixels)
    if channel is not None or channels.shape[2] in (1, 3):
        return frame.pixels
    if not _are_alike(channels):
        raise InputError(
            f"The {channels.shape[2]} channels show different things. Choose one with --channel."
        )
    return np.asarray(channels.mean(axis=2, dtype=np.float32))


def _are_alike(channels: Samples) -> bool:
    """Say whether every channel has a correlation of a half or more with the first."""
    covariance = np.cov(channels[::4, ::4].reshape(-1, channels.shape[2]).T)
    return bool(np.all(covariance[0] >= np.sqrt(covariance[0, 0] * covariance.diagonal()) / 2))
