"""PNG, JPEG and the other formats that Pillow reads."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.limits import check_limit
from ...core.types import Samples
from .frame import Frame
from .tiff import ORIENTATION_TAG

PNG_BIT_DEPTH = 24  # Its place in the file.


def pillow_frames(file: Path) -> Iterator[Frame]:
    from PIL import Image

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # Our own limit applies.
        image = Image.open(file)
    with image:
        check_limit("pixels in a frame", image.width * image.height)
        is_jpeg = image.format in ("JPEG", "MPO")
        # Previews are no frames: a camera's JPEG may end with some, and an animated PNG begin with one.
        first = int(image.info.get("default_image", 0))
        for number in range(first, 1 if is_jpeg else getattr(image, "n_frames", 1)):
            image.seek(number)
            if (pixels := _deep_colour(file, image)) is None:
                mode = {"P": "RGB", "PA": "RGB", "RGBA": "RGB", "CMYK": "RGB", "LA": "L"}.get(image.mode)
                pixels = np.asarray(image.convert("RGBA").convert(mode) if mode else image)
            stored = np.asarray(image) if image.mode == "P" else None
            frame = Frame(pixels, stored, is_labels=False if is_jpeg else None)
            yield frame.upright(image.getexif().get(ORIENTATION_TAG, 1))


def _deep_colour(file: Path, image: Any) -> Samples | None:
    """Return the pixels of a picture with several channels of 16 bits, which Pillow would cut to 8."""
    if image.mode not in ("RGB", "RGBA", "LA") or getattr(image, "is_animated", False):
        return None
    if image.format == "PNG" and (content := file.read_bytes())[PNG_BIT_DEPTH] == 16:
        from imagecodecs import png_decode

        pixels = png_decode(content)
        return np.asarray(pixels[..., 0] if pixels.shape[2] == 2 else pixels[..., :3])
    if image.format == "PPM" and (tile := image.tile[0]).codec_name == "ppm" and tile.args[-1] > 255:
        shape = image.height, image.width, 3
        return np.fromfile(file, ">u2", np.prod(shape), offset=tile.offset).reshape(shape)
    return None
