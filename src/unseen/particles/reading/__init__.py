"""Outlines from image files, and from the tables that image analysis programs export."""

from pathlib import Path

from ...core.errors import InputError, about, check_positive
from ...core.files import Source
from ...core.types import AnyPath
from ...io.images import holds_images
from ..outlines import Outlines
from .pictures import from_pictures
from .tables import from_table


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
) -> Outlines:
    """Read a table of outlines, or measure them in images.

    Exports of ImageJ, scikit-image, CellProfiler, ZooProcess, EcoTaxa, FlowCam and Camsizer need no options.

    Parameters
    ----------
    path
        A table (CSV, other delimited text or a workbook), an image, a stack, a film or a folder of frames.
    major
        The column of full major axes, where it is not recognised.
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
    """
    with about(Path(path).name):
        check_positive(scale=scale)
        if holds_images(path):
            if major is not None or minor is not None:
                raise InputError("major and minor name the columns of a table. Leave them out for images.")
            outlines = from_pictures(
                path, scale=scale, unit=unit, background=background, labels=labels, channel=channel
            )
        else:
            if background is not None or labels is not None or channel is not None:
                raise InputError(
                    "background, labels and channel apply to images. Leave them out for a table."
                )
            if (major is None) != (minor is None):
                raise InputError("Name both the major and the minor column, or neither.")
            outlines = from_table(path, None if major is None else (major, str(minor)), scale, unit)
        outlines.source = Source.of(path)
        return outlines
