"""One picture from a file, with what the file says of it."""

from typing import NamedTuple

from ...core.types import Samples


class Frame(NamedTuple):
    """A picture of shape (rows, columns) or (rows, columns, channels), with no alpha.

    Attributes
    ----------
    pixels
        As it is shown.
    stored
        The numbers behind a palette or an inverting table. They may be labels.
    pixel_size
        Width and height in `unit`, where the file states a scale.
    """

    pixels: Samples
    stored: Samples | None = None
    pixel_size: tuple[float, float] = (1.0, 1.0)
    unit: str | None = None

    def upright(self, orientation: int) -> "Frame":
        """Turn and mirror the frame as TIFF's and EXIF's orientation tag says."""

        def turned(image: Samples) -> Samples:
            image = image.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else image
            image = image[::-1] if orientation in (3, 4, 7, 8) else image
            return image[:, ::-1] if orientation in (2, 3, 6, 7) else image

        width, height = self.pixel_size
        return Frame(
            turned(self.pixels),
            None if self.stored is None else turned(self.stored),
            (height, width) if orientation in (5, 6, 7, 8) else (width, height),
            self.unit,
        )
