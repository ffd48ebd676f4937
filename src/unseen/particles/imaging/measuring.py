"""From frames to weighted outlines, with an account of those left out."""

import io
from collections.abc import Iterable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from PIL import Image

from ...core.diagnostics import Diagnostic, note, warning
from ...core.errors import InputError, check_choice, check_positive, check_whole
from ...core.result import UNNAMED, variable
from ...core.threads import in_turn, one_blas_thread
from ...core.types import Box, Samples
from ..outlines import Outlines, columns_of
from . import contours
from .census import Field, Survey, census, choices_of, odd_frames
from .edges import sharpened
from .finding import find_particles
from .frames import as_frame, each_frame, flattener, halved
from .segmented import Marks, is_segmented, read_marks

THUMBNAIL_SIDE = 1200  # A unit of cost: the most pixels a side that are stored of each frame.
DOUBTFUL = 0.75  # A tolerance: the mean confidence below which the outlines get a warning.


class View(NamedTuple):
    """A frame, the width and height of its pixels, the part to look at, and whether it holds labels."""

    pixels: ArrayLike
    pixel_size: tuple[float, float]
    crop: Box | None
    labels: bool | None
    file: str = ""  # In a folder.


def measure(
    frames: ArrayLike | Iterable[ArrayLike],
    *,
    background: ArrayLike | None = None,
    labels: bool | None = None,
    scale: float = 1.0,
    unit: str | None = None,
    channel: int | None = None,
    crop: tuple[int, int, int, int] | None = None,
    size_range: tuple[float, float] | None = None,
    depth: float | None = None,
    include: Iterable[tuple[int, int]] | None = None,
    exclude: Iterable[tuple[int, int]] | None = None,
) -> Outlines:
    """Find and measure the particles in micrographs, photographs or backlit frames. It needs no settings.

    Parameters
    ----------
    frames
        A grey or colour image, a stack of shape (frames, rows, columns), or any iterable of images.
        They are taken a few at a time.
    background
        The same backlit view with no particles. It removes dust and marks.
    labels
        Whether the frames are label images or binary masks, which are taken as given. By default, they
        are recognised.
    scale
        The size of a pixel.
    unit
        The unit of that size.
    channel
        The one channel to use, counted from 0.
    crop
        Look only within this left, top, width and height, in pixels.
    size_range
        Count only outlines whose equivalent diameter lies between these, in the unit of length.
    depth
        The depth of the layer that is in focus, in the unit of length. It gives the number in a volume.
    include
        Outlines that were left out but should count, each named by its frame and label in particles.csv.
    exclude
        Outlines that should not count, named in the same way.

    Returns
    -------
    Outlines
        Those that count, which may be none. Their `table()` has a row for each.

    Examples
    --------
    >>> y, x = np.mgrid[:64, :64]
    >>> measure(np.hypot(x - 30, y - 30) < 10).diameter.round()
    array([20.])
    """
    check_positive(scale=scale)
    views = (View(frame, (scale, scale), crop, labels) for frame in each_frame(frames))
    unit = unit or ("px" if scale == 1 else None)
    return measure_views(views, background, unit, channel, size_range, depth, include, exclude)


def measure_views(
    views: Iterable[View],
    background: ArrayLike | None,
    unit: str | None,
    channel: int | None,
    size_range: tuple[float, float] | None,
    depth: float | None,
    include: Iterable[tuple[int, int]] | None,
    exclude: Iterable[tuple[int, int]] | None,
) -> Outlines:
    choices = choices_of(include, exclude)
    check_positive(depth=depth)
    if size_range is not None and not (np.shape(size_range) == (2,) and 0 <= size_range[0] < size_range[1]):
        raise InputError(f"size_range is {size_range}; it must be (low, high), with 0 <= low < high.")
    empty = None if background is None else as_frame("background", background, channel)
    flatten = None if empty is None else cache(partial(flattener, empty))

    def survey(numbered: tuple[int, View]) -> Survey:
        number, view = numbered
        check_choice("labels", view.labels, (None, True, False))
        if view.labels and flatten:
            raise InputError(
                "A label image has no background to divide by. Give labels or background, not both."
            )
        frame = as_frame(f"frames[{number}]", view.pixels, channel)
        thumbnail, shape = _thumbnail(frame), (frame.shape[0], frame.shape[1])
        if flatten:
            gain, offset = flatten(shape)
            frame = frame * gain + offset
        left, top, width, height = part = _within(view.crop, shape)
        frame = frame[top : top + height, left : left + width]
        is_marked = bool(view.labels or (view.labels is None and not flatten and is_segmented(frame)))
        unmarked = Marks([], (width, height), width * height, ())
        marks = read_marks(frame, seek_window=not view.labels) if is_marked else unmarked
        rows = [(*marked, np.nan, 1.0, 1.0) for marked in marks.outlines] if is_marked else _found(frame)
        points = np.reshape([row[0] for row in rows], (-1, contours.POINTS)) + complex(left, top)
        is_cut, blur, confidence, focus = np.reshape([row[1:] for row in rows], (-1, 4)).T
        field = Field(part, marks.reach, marks.area, shape, view.pixel_size, view.file)
        return Survey(points, is_cut > 0, blur, confidence, focus, is_marked, field, thumbnail, marks.notes)

    with one_blas_thread():
        surveys = list(in_turn(survey, enumerate(views), "Measuring frames"))
    if not surveys:
        raise InputError("There are no frames.")
    found = census(surveys, size_range, choices)
    kept = found[found.left_out == ""]
    rest = kept.drop(columns=["major", "minor", "angle", "weight", "left_out"])
    return Outlines(
        kept.major,
        kept.minor,
        angle=kept.angle,
        weight=kept.weight,
        unit=unit,
        notes=tuple(_notes(surveys, found, channel)),
        picture=_picture(surveys, found, unit or UNNAMED, depth),
        details=columns_of(rest, "outline", unit or UNNAMED),
    )


def _found(frame: Samples) -> list[tuple[Samples, bool, float, float, float]]:
    """Return each whole outline, whether the border cuts it, its blur, its confidence and its focus."""
    height, width = frame.shape[:2]
    rows = []
    for region, verdict in find_particles(frame):
        edge, blur = sharpened(verdict.resized(region), frame)
        whole = verdict.completed(region, edge)
        x, y = whole.real, whole.imag
        # At a coarse magnification, the network cannot tell an outline on the border from one beside it.
        is_cut = np.min([x, y, width - 1 - x, height - 1 - y]) < region.is_cut * region.step / 2
        if contours.area(whole) > 1:
            rows.append((contours.evenly_spaced(whole), is_cut, blur, verdict.confidence, verdict.focus))
    return sorted(rows, key=lambda row: (row[0].imag.min(), row[0].real.min()))


def _within(crop: Box | None, shape: tuple[int, int]) -> Box:
    if crop is None:
        return 0, 0, shape[1], shape[0]
    if np.shape(crop) != (4,):
        raise InputError(f"crop is {crop}; it must be (left, top, width, height).")
    left, top, width, height = crop
    check_whole("The crop's left", left, 0, shape[1] - 8)
    check_whole("The crop's top", top, 0, shape[0] - 8)
    check_whole("The crop's width", width, 8, shape[1] - left)
    check_whole("The crop's height", height, 8, shape[0] - top)
    return left, top, width, height


def _thumbnail(frame: Samples) -> bytes:
    """Return a frame as a JPEG, which keeps a long film small."""
    while max(frame.shape) > THUMBNAIL_SIDE and min(frame.shape[:2]) > 1:
        frame = halved(frame)
    low, high = np.quantile(frame[::2, ::2].astype(np.float32), [0.0005, 0.9995])
    low = min(low, 0) if low < high / 2 else 2 * low - high - (low == high)
    shown = ((frame - low) * np.float32(255 / (high - low or 1))).clip(0, 255).astype(np.uint8)
    stream = io.BytesIO()
    Image.fromarray(shown.squeeze(2) if shown.shape[2] == 1 else shown).save(stream, "JPEG", quality=75)
    return stream.getvalue()


def _picture(surveys: list[Survey], found: pd.DataFrame, unit: str, depth: float | None) -> xr.Dataset:
    """Return every outline and every frame, in the form in which a result stores them."""
    points = np.concatenate([survey.contours for survey in surveys])
    counted = found.frame[found.left_out == ""].nunique()
    is_once = counted == 1 and (found.left_out == "still through the film").mean() > 0.5
    boxes, _, areas, shapes, pixels, files = zip(*(survey.field for survey in surveys), strict=True)
    viewed = (np.prod(pixels, axis=1) * areas)[~odd_frames(surveys)][: 1 if is_once else None]
    jpegs, xy = [survey.thumbnail for survey in surveys], np.dstack([points.real, points.imag])
    arrays: dict[str, Any] = {
        "contour": variable(("found", "point", "xy"), xy.astype(np.float32), "px", "outline"),
        "jpeg": variable("byte", np.frombuffer(b"".join(jpegs), np.uint8), "1", "each frame, reduced"),
        "jpeg_end": variable("view", np.cumsum(list(map(len, jpegs))), "1", "where each frame's bytes end"),
        "view_size": variable(("view", "xy"), np.fliplr(shapes), "px", "width and height of each frame"),
        "view_box": variable(("view", "box"), list(boxes), "px", "left, top, width and height looked at"),
        "pixel_size": variable(("view", "xy"), list(pixels), unit, "width and height of its pixels"),
        "viewed_area": variable((), viewed.sum(), f"{unit}²", "area of all that was looked at"),
    }
    if any(files):
        arrays["view_file"] = variable("view", list(files), "1", "file of each frame")
    if depth:
        arrays["viewed_depth"] = variable((), depth, unit, "depth of the layer in focus")
    every = columns_of(found, "found", unit)
    return xr.Dataset(arrays | {f"found_{name}": column for name, column in every.items()})


def _notes(surveys: list[Survey], found: pd.DataFrame, channel: int | None) -> Iterable[Diagnostic]:
    kept = found[found.left_out == ""]
    frames = f"{len(surveys):,} frame{'s' * (len(surveys) > 1)}"
    if kept.empty:
        yield warning("no-particles", f"No whole particle was found in {frames}.")
    else:
        said = f"Kept {len(kept):,} outlines from {frames}, weighted for the chance of being cut or hidden."
        yield note("outlines-kept", said)
    if len(kept) < len(found):
        reasons = found.left_out[found.left_out != ""].value_counts()
        said = "; ".join(f"{count:,} {why}" for why, count in reasons.items())
        yield note("outlines-dropped", f"Left out {reasons.sum():,}: {said}.")
    if channel is not None:
        yield note("channel", f"Read channel {channel}.")
    is_odd = odd_frames(surveys)
    usual = [survey for survey, odd in zip(surveys, is_odd, strict=True) if not odd]
    if any(survey.is_marked for survey in usual):
        yield note("labels", "The frames were read as label images or binary masks, and taken as given.")
    yield from dict.fromkeys(said for survey in usual for said in survey.notes)
    if is_odd.any():
        yield warning(
            "mixed-frames",
            f"Some frames look like masks, and others like pictures. The rarer kind was left out: "
            f"{is_odd.sum():,} of {frames}, of which frame {is_odd.argmax()} is the first. "
            "To read all in one way, give --labels or --no-labels.",
        )
    if len(kept) and kept.confidence.mean() < DOUBTFUL:
        yield warning(
            "doubtful-outlines",
            f"The outlines are doubtful: the network expects only {kept.confidence.mean():.0%} of them to "
            "be right. Look at the overlays. To correct them, give --exclude and --include, or edit "
            "labels.tif and give that as the input.",
        )
