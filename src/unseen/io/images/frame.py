"""One picture from a file, with what the file says of it."""

from typing import NamedTuple

from ...core.diagnostics import Diagnostic
from ...core.types import Box, Samples


class Scale(NamedTuple):
    """The size of a pixel. With no unit, only its proportions are known."""

    width: float = 1.0
    height: float = 1.0
    unit: str | None = None


class Frame(NamedTuple):
    """A picture of shape (rows, columns) or (rows, columns, channels), with no alpha.

    Attributes
    ----------
    pixels
        As it is shown.
    stored
        The numbers behind a palette or an inverting table. They may be labels.
    view
        The part that shows the specimen, where the file says that the rest does not.
    is_labels
        Whether it is a label image, where the file settles that. Lossy compression cannot hold one.
    may_be_stack
        Whether its channels may be frames: told nothing, writers of OME store both alike.
    file
        The name of its file, if a folder was read.
    """

    pixels: Samples
    stored: Samples | None = None
    scale: Scale = Scale()
    view: Box | None = None
    is_labels: bool | None = None
    may_be_stack: bool = False
    notes: tuple[Diagnostic, ...] = ()
    file: str = ""

    def upright(self, orientation: int) -> "Frame":
        """Turn and mirror the frame as TIFF's and EXIF's orientation tag says."""

        def turned(image: Samples) -> Samples:
            image = image.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else image
            image = image[::-1] if orientation in (3, 4, 7, 8) else image
            return image[:, ::-1] if orientation in (2, 3, 6, 7) else image

        width, height, unit = self.scale
        return self._replace(
            pixels=turned(self.pixels),
            stored=None if self.stored is None else turned(self.stored),
            scale=Scale(height, width, unit) if orientation in (5, 6, 7, 8) else self.scale,
        )
