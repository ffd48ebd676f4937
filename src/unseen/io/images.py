"""Image files, and folders and stacks of them."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, about, parsing
from ..core.files import readable
from ..core.limits import check_limit
from ..core.types import AnyPath, Samples

SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp")
TIFF_MARKS = (b"II", b"MM")


def holds_images(path: AnyPath) -> bool:
    return Path(path).is_dir() or Path(path).suffix.lower() in SUFFIXES


def read_frames(path: AnyPath, *, skip: AnyPath | None = None) -> Iterator[Samples]:
    """Yield the frames of an image, a TIFF stack or a folder, decoding each only when it is asked for."""
    for file in _listed(Path(path), skip) if Path(path).is_dir() else [Path(path)]:
        with about(file.name), readable(file).open("rb") as stream, parsing("an image"):
            yield from _tiff_frames(file) if stream.read(2) in TIFF_MARKS else [_pillow_frame(file)]


def write_image(path: Path, image: Samples) -> None:
    import imageio.v3 as iio

    iio.imwrite(path, image)


def _listed(folder: Path, skip: AnyPath | None) -> list[Path]:
    """Return a folder's images, with frame2 before frame10."""
    with parsing("a folder"):
        files = [
            file
            for file in folder.iterdir()
            if file.is_file() and holds_images(file) and not file.name.startswith(".")
            if skip is None or not file.samefile(skip)
        ]
    if not files:
        raise InputError(f"The folder holds no images. Their names must end in {', '.join(SUFFIXES)}.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))


def _tiff_frames(file: Path) -> Iterator[Samples]:
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        pages: list[Any] = list(tiff.pages)
        _check_complete(tiff, pages)
        for index, page in enumerate(pages):
            if page.is_reduced and index:  # A thumbnail.
                continue
            check_limit("pixels in a frame", page.imagelength * page.imagewidth * page.imagedepth)
            check_limit("bytes when unpacked", page.nbytes)
            try:
                pixels = page.asarray()
            except (ValueError, ImportError, NotImplementedError):  # LZW and JPEG need Pillow's codecs.
                yield _pillow_frame(file, index)
                continue
            if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
                pixels = ~pixels
            yield np.moveaxis(pixels, 0, -1) if page.axes.startswith("S") else pixels


def _check_complete(tiff: Any, pages: list[Any]) -> None:
    """Refuse a stack whose last page points to another: tifffile would stop there with only a log entry."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    if not pages or tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise InputError(f"The TIFF file is truncated or damaged after {len(pages):,} frames.")


def _pillow_frame(file: Path, index: int = 0) -> Samples:
    from PIL import Image

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # Our own limit applies.
        with Image.open(file) as image:
            image.seek(index)
            check_limit("pixels in a frame", image.width * image.height)
            if image.mode == "P":  # A palette of colours marks labels; one of greys is a photograph.
                palette = np.reshape(image.getpalette() or [], (-1, 3))
                return np.asarray(image if np.ptp(palette, axis=1).any() else image.convert("L"))
            if image.format in ("JPEG", "MPO") or image.mode == "CMYK":
                image.draft("L", image.size)  # JPEG stores brightness apart, so colour need not be decoded.
                return np.asarray(image.convert("L"))
            return np.asarray(image)
