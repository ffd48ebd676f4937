"""Whatever the caller gives, as grey frames, one at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import check_each, numeric
from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.types import Floats, Samples

SHORTEST_SIDE = 8  # Pixels. It also tells the channels of a colour image from the columns of a stack.


def grey_frames(frames: ArrayLike | Iterable[ArrayLike]) -> Iterator[Samples]:
    """Yield each frame of an image, a stack or an iterable."""
    if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
        raise InputError("frames must be an image array, or several. For a file, use particles.read(path).")
    shape = getattr(frames, "shape", None)
    if shape is not None and (len(shape) < 3 or _is_colour(shape)):
        yield grey("frame", np.asarray(frames))
        return
    for index, frame in enumerate(frames):
        yield grey(f"frames[{index}]", frame)


def grey(name: str, image: ArrayLike) -> Samples:
    """Return an image with one value for each pixel."""
    pixels = numeric(name, image)
    if (pixels.ndim != 2 and not _is_colour(pixels.shape)) or min(pixels.shape[:2]) < SHORTEST_SIDE:
        raise InputError(
            f"{name} has shape {pixels.shape}; an image must have shape (rows, columns) or "
            f"(rows, columns, channels), and be at least {SHORTEST_SIDE} pixels a side."
        )
    check_limit("pixels in a frame", pixels.shape[0] * pixels.shape[1])
    if pixels.dtype.kind == "f":
        check_each(name, pixels, np.isfinite(pixels), "a pixel must be finite")
    if pixels.ndim == 2:
        return pixels
    if pixels.shape[2] < 3:
        return pixels[..., 0]
    return np.asarray(pixels[..., 0].astype(np.float32) + pixels[..., 1] + pixels[..., 2])


def shrunk(image: Samples, longest: int) -> tuple[Floats, int]:
    """Return the means of square blocks, at most `longest` a side, and the side of a block."""
    step = min(-(-max(image.shape) // longest), min(image.shape) // 2)
    rows, columns = (length // step for length in image.shape)
    strips = image[: rows * step, : columns * step].reshape(rows, step, -1).mean(1, dtype=np.float32)
    return strips.reshape(rows, columns, step).mean(2), step


def _is_colour(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and 1 <= shape[2] <= 4
