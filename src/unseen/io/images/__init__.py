"""Image files, and folders, stacks and films of them."""

import re
import warnings
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from ...core.errors import InputError, about, parsing
from ...core.files import readable, visible_files
from ...core.limits import check_limit
from ...core.types import AnyPath, Floats, Samples
from . import video
from .frame import Frame
from .tiff import ORIENTATION_TAG, tiff_frames

__all__ = ["Frame", "holds_images", "read_frames", "write_image", "write_stack"]

SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".pgm", ".ppm", ".pbm", ".pnm", ".webp")
TIFF_MARKS = (b"II", b"MM")


def holds_images(path: AnyPath) -> bool:
    return Path(path).is_dir() or Path(path).suffix.lower() in SUFFIXES + video.SUFFIXES


def read_frames(path: AnyPath, *, skip: AnyPath | None = None) -> Iterator[Frame]:
    """Yield the frames of an image, stack, film or folder, decoding each only when it is asked for."""
    for file in _listed(Path(path), skip) if Path(path).is_dir() else [Path(path)]:
        with about(file.name), readable(file).open("rb") as stream, parsing("an image"):
            if file.suffix.lower() in video.SUFFIXES:
                yield from video.video_frames(file)
            else:
                yield from tiff_frames(file) if stream.read(2) in TIFF_MARKS else _pillow_frames(file)


def write_image(path: Path, image: Samples) -> None:
    import imageio.v3 as iio

    iio.imwrite(path, image)


def write_stack(path: Path, frames: Iterable[Samples], pixel_sizes: Floats, unit: str | None) -> None:
    """Write frames one at a time as an OME-TIFF, whose scale ImageJ and napari read."""
    import tifffile

    with tifffile.TiffWriter(path, ome=True) as tiff:
        for (shape, (width, height)), run in groupby(
            zip(frames, pixel_sizes, strict=True), lambda pair: (pair[0].shape, tuple(pair[1]))
        ):
            pages = [zlib.compress(frame.tobytes(), 1) for frame, _ in run]
            scale = {
                "PhysicalSizeX": width,
                "PhysicalSizeY": height,
                "PhysicalSizeXUnit": unit,
                "PhysicalSizeYUnit": unit,
            }
            tiff.write(
                iter(pages),
                shape=(len(pages), *shape),
                dtype=np.uint16,
                photometric="minisblack",
                compression="zlib",
                rowsperstrip=shape[0],
                metadata={"axes": "TYX"} | (scale if unit else {}),
            )


def _listed(folder: Path, skip: AnyPath | None) -> list[Path]:
    """Return a folder's still images, or else its films, with frame2 before frame10."""
    with parsing("a folder"):
        files = [file for file in visible_files(folder) if skip is None or not file.samefile(skip)]
    files = [file for file in files if file.suffix.lower() in SUFFIXES] or list(filter(holds_images, files))
    if not files:
        raise InputError(f"The folder holds no images. Their names must end in {', '.join(SUFFIXES)}.")
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))


def _pillow_frames(file: Path) -> Iterator[Frame]:
    from PIL import Image

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # Our own limit applies.
        image = Image.open(file)
    with image:
        check_limit("pixels in a frame", image.width * image.height)
        # A camera's JPEG may carry previews, which are not frames.
        for number in range(1 if image.format == "MPO" else getattr(image, "n_frames", 1)):
            image.seek(number)
            mode = {"P": "RGB", "PA": "RGB", "RGBA": "RGB", "CMYK": "RGB", "LA": "L"}.get(image.mode)
            pixels = np.asarray(image.convert("RGBA").convert(mode) if mode else image)
            frame = Frame(pixels, np.asarray(image) if image.mode == "P" else None)
            yield frame.upright(image.getexif().get(ORIENTATION_TAG, 1))
