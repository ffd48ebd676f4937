"""Image files, and folders and stacks of them."""

from pathlib import Path

from ..core.types import Samples

SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")


def write_image(path: Path, image: Samples) -> None:
    import imageio.v3 as iio

    iio.imwrite(path, image)
