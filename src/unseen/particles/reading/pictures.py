"""Outlines from image files, at the scale that they state."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from ...core.diagnostics import note
from ...core.errors import InputError
from ...core.types import AnyPath, Samples
from ...io import units
from ...io.images import Frame, read_frames
from ..imaging.measuring import View, measure_views
from ..imaging.segmented import is_segmented
from ..outlines import Outlines


def from_pictures(
    path: AnyPath, scale: float | None, unit: str | None, *, background: AnyPath | None, **options: Any
) -> Outlines:
    labels, channel = options["labels"], options["channel"]
    empty = None
    if background is not None:
        only, *others = islice(read_frames(background), 2)
        if others:
            raise InputError("The background holds several frames. Give one, such as their median.")
        empty = _pixels(only, False, channel)
    frames = read_frames(path, skip=background)
    first = next(frames)
    # Lengths are as the file states them, unless the user gives a scale or asks for pixels.
    as_stated = bool(first.unit) and scale is None and not units.size_of(unit, "pixel")
    unit = unit or (first.unit if as_stated else "px" if scale in (None, 1) else None)

    def views() -> Iterator[View]:
        for frame in chain([first], frames):
            if scale is None and bool(frame.unit) != bool(first.unit):
                raise InputError("Only some of the frames state a scale. Give one for all with --scale.")
            width, height = frame.pixel_size
            factor = units.ratio(frame.unit, unit) if as_stated else (scale or 1) / width
            if factor is None:
                raise InputError(
                    f"The image's scale is in {frame.unit}, which cannot be converted to {unit}."
                )
            yield View(_pixels(frame, labels, channel), (width * factor, height * factor))

    outlines = measure_views(views(), background=empty, unit=unit, **options)
    if as_stated:
        width, height = first.pixel_size
        outlines.notes += (
            note(
                "scale-from-file",
                f"The file gives the size of a pixel: {width:g} by {height:g} {first.unit}.",
            ),
        )
    if channel is None and first.pixels.shape[2:] not in ((), (1,), (3,)):
        outlines.notes += (
            note("channels-averaged", f"The {first.pixels.shape[2]} channels are alike, and were averaged."),
        )
    return outlines


def _pixels(frame: Frame, labels: bool | None, channel: int | None) -> Samples:
    if frame.stored is not None and (labels or (labels is None and is_segmented(frame.stored))):
        return frame.stored
    channels = np.atleast_3d(frame.pixels)
    if channel is not None or channels.shape[2] in (1, 3):
        return frame.pixels
    covariance = np.cov(channels[::4, ::4].reshape(-1, channels.shape[2]).T)
    if np.any(covariance[0] < np.sqrt(covariance[0, 0] * covariance.diagonal()) / 2):
        raise InputError(
            f"The {channels.shape[2]} channels show different things. Choose one with --channel."
        )
    return np.asarray(channels.mean(axis=2, dtype=np.float32))
