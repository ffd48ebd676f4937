"""Label images, in the form whose scale and crop ImageJ keeps when it saves them again.

ImageJ holds one scale and one size for a whole stack. The rest goes into its `Info`, as a line for each frame
or one for all: the part that was looked at, and the size of its pixels over the stack's. The slices' own
titles will not do, as ImageJ 1.53 drops them from a compressed stack.
"""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.types import Floats, Ints
from .. import units
from .frame import Frame, Scale

LINE = "unseen labels: view {} {} {} {} of {} {}, pixel {:.9g} {:.9g}"
_LINE = re.compile(re.sub(r"\{.*?\}", r"([\\d.e+-]+)", LINE))


def write_labels(
    path: Path, frames: Iterable[Ints], sizes: Ints, views: Ints, pixels: Floats, unit: str
) -> None:
    """Write frames one at a time. `sizes` and `pixels` hold each one's width and height, and its pixels'."""
    import tifffile

    width, height = sizes.max(axis=0)
    in_pixels = bool(units.size_of(unit, "pixel"))
    common = np.ones(2) if in_pixels else pixels[0]
    lines = [
        LINE.format(*view, width, height, *own) for view, own in zip(views, pixels / common, strict=True)
    ]
    # ImageJ reads its description as Java properties, which are ASCII with escapes.
    spelled = re.sub(r"[^A-Za-z ]", lambda letter: f"\\u{ord(letter[0]):04X}", unit)
    padded = (np.pad(frame, [(0, height - frame.shape[0]), (0, width - frame.shape[1])]) for frame in frames)
    tifffile.imwrite(
        path,
        (zlib.compress(frame.astype(np.uint16).tobytes(), 1) for frame in padded),
        shape=(len(sizes), int(height), int(width)),
        dtype=np.uint16,
        imagej=True,
        compression="zlib",
        rowsperstrip=int(height),
        resolution=tuple(1 / common),
        metadata={"axes": "TYX", "Info": "\n".join(lines if len(set(lines)) > 1 else lines[:1])}
        | ({} if in_pixels else {"unit": spelled}),
    )


def stated_lines(info: str, frames: int) -> list[tuple[str, ...]]:
    """Return the numbers that `write_labels` stated for each frame, or none if it did not write the file."""
    lines = _LINE.findall(info)
    if len(lines) > 1 and len(lines) != frames:
        raise InputError(
            f"It was written with {len(lines)} frames, which differ in scale or size, and now has {frames}. "
            "Blank a frame in place of deleting it."
        )
    return lines * frames if len(lines) == 1 else lines


def as_stated(frame: Frame, line: tuple[str, ...]) -> Frame:
    """Apply a frame's line. Its view no longer holds if the stack was cropped or resized."""
    left, top, width, height, *size = map(int, line[:6])
    across, down, unit = frame.scale
    return frame._replace(
        scale=Scale(across * float(line[6]), down * float(line[7]), unit),
        view=(left, top, width, height) if tuple(size) == frame.pixels.shape[1::-1] else None,
        is_labels=True,
    )
