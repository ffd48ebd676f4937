"""Outlines from image files, and from the tables that image analysis programs export."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...core.errors import InputError, about, check_positive, expecting
from ...core.files import Source
from ...core.types import AnyPath
from ...io.images import holds_images
from ..outlines import Outlines
from .pictures import from_pictures
from .tables import from_table

FORMATS = "TIFF, PNG, JPEG, BMP, GIF, WebP, PGM, Gatan, a film (MP4, MOV, AVI, MKV), or a table of outlines"


def read(
    path: AnyPath,
    *,
    major: str | None = None,
    minor: str | None = None,
    scale: float | None = None,
    unit: str | None = None,
    background: AnyPath | None = None,
    labels: bool | None = None,
    channel: int | None = None,
    crop: tuple[int, int, int, int] | None = None,
    size_range: tuple[float, float] | None = None,
    depth: float | None = None,
    include: Iterable[tuple[int, int]] | None = None,
    exclude: Iterable[tuple[int, int]] | None = None,
) -> Outlines:
    """Read a table of outlines, or measure them in images.

    Exports of ImageJ, scikit-image, CellProfiler, ZooProcess, EcoTaxa, FlowCam and Camsizer need no options.

    Parameters
    ----------
    path
        A table (CSV, other delimited text or a workbook), an image, a stack, a film or a folder of frames.
    major
        The column of full major axes, where it is not recognised. Alone, it holds diameters.
    minor
        The column of full minor axes.
    scale
        The width of a pixel, in place of any that an image states. A table's lengths are multiplied by it.
    unit
        The unit of `scale`. Without a scale, lengths are converted to it from the file's own unit.
    background
        An image of the same view with no particles.
    labels
        Whether the images are label images or binary masks. By default, they are recognised.
    channel
        The one channel of the images to use, counted from 0.
    crop
        Look only within this left, top, width and height of the images, in pixels.
    size_range
        In images, count only outlines whose equivalent diameter lies between these, in the unit of length.
    depth
        The depth of the layer that is in focus, in the unit of length. It gives the number in a volume.
    include
        Outlines that were left out but should count, each named by its frame and label in particles.csv.
    exclude
        Outlines that should not count, named in the same way.
    """
    for_images: dict[str, Any] = {
        "background": background,
        "labels": labels,
        "channel": channel,
        "crop": crop,
        "size_range": size_range,
        "depth": depth,
        "include": include,
        "exclude": exclude,
    }
    with about(Path(path).name), expecting(FORMATS):
        check_positive(scale=scale)
        if holds_images(path):
            if major is not None or minor is not None:
                raise InputError("major and minor name the columns of a table. Leave them out for images.")
            outlines = from_pictures(path, scale, unit, **for_images)
        else:
            if given := [name for name, value in for_images.items() if value is not None]:
                raise InputError(f"{given[0]} applies to images. Leave it out for a table.")
            if major is None and minor is not None:
                raise InputError("Name the major column too. Alone, it is taken for diameters.")
            outlines = from_table(path, None if major is None else (major, minor or major), scale, unit)
        outlines.source = Source.of(path)
        return outlines
