"""Whatever the caller gives, as frames of shape (rows, columns, 1 or 3), one at a time."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ...core.arrays import check_each, numeric
from ...core.errors import InputError, check_whole
from ...core.limits import check_limit
from ...core.types import Floats, Samples

SHORTEST_SIDE = 8  # Pixels. It also tells the channels of a colour image from the columns of a stack.
DIMMEST = 0.25  # A prior: a background under this share of its usual light shows a wall.
SHAPE_TOLERANCE = 0.01  # A background of another size must have the frame's proportions, within this.


def each_frame(frames: ArrayLike | Iterable[ArrayLike]) -> Iterator[ArrayLike]:
    """Yield each frame of an image, a stack or an iterable."""
    if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
        raise InputError("frames must be an image array, or several. For a file, use particles.read(path).")
    shape = getattr(frames, "shape", None)
    is_one = shape is not None and (len(shape) < 3 or (len(shape) == 3 and shape[2] <= 4))
    yield from [np.asarray(frames)] if is_one else frames


def as_frame(name: str, image: ArrayLike, channel: int | None = None) -> Samples:
    pixels = numeric(name, image)
    if pixels.ndim not in (2, 3) or min(pixels.shape[:2]) < SHORTEST_SIDE or not pixels.size:
        raise InputError(
            f"{name} has shape {pixels.shape}; an image must have shape (rows, columns) or "
            f"(rows, columns, channels), and be at least {SHORTEST_SIDE} pixels a side."
        )
    check_limit("pixels in a frame", pixels.shape[0] * pixels.shape[1])
    if pixels.dtype.kind == "f":
        check_each(name, pixels, np.isfinite(pixels), "a pixel must be finite")
        pixels = pixels.astype(np.float32 if pixels.itemsize <= 4 else float, copy=False)
    pixels = np.atleast_3d(pixels)
    if channel is not None:
        check_whole("channel", channel, 0, pixels.shape[2] - 1)
        return pixels[..., channel, None]
    is_colour = pixels.shape[2] >= 3 and any((pixels[..., 0] != pixels[..., k]).any() for k in (1, 2))
    return pixels[..., : 3 if is_colour else 1]  # Any other channel is alpha.


def halved(pixels: Samples) -> Floats:
    """Return the means of blocks of two by two."""
    rows, columns = (side // 2 * 2 for side in pixels.shape[:2])
    pairs = np.add(pixels[0:rows:2, :columns], pixels[1:rows:2, :columns], dtype=np.float32)
    return np.asarray((pairs[:, 0::2] + pairs[:, 1::2]) / 4)


def resized(pixels: Samples, rows: int, columns: int) -> Floats:
    channels = (Image.fromarray(channel.astype(np.float32)) for channel in np.moveaxis(pixels, 2, 0))
    return np.dstack([np.asarray(one.resize((columns, rows), Image.Resampling.BICUBIC)) for one in channels])


def flattener(background: Samples, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Return the gain and the offset that turn a background, and so its dust, into an even light."""
    if background.mean() <= 0:
        raise InputError("The background is black. Give a frame with the light on and no particles.")
    down, across = np.divide(shape[:2], background.shape[:2])
    if abs(down / across - 1) > SHAPE_TOLERANCE:
        raise InputError(
            f"The background has shape {background.shape[:2]} and the frame {shape[:2]}; they must show the "
            "same view."
        )
    light = resized(background.mean(axis=2, keepdims=True), shape[0], shape[1])
    usual = np.quantile(light[::4, ::4], 0.9)
    is_lit = light > DIMMEST * usual
    return np.divide(usual, light, out=np.zeros_like(light), where=is_lit), np.float32(usual) * ~is_lit
