"""The share of the light that reaches each pixel: 1 where nothing is in the way."""

import numpy as np
from scipy import ndimage

from ...core.errors import InputError
from ...core.types import Floats, Samples
from .frames import shrunk

COARSE_SIDE = 128  # Lighting is smooth, so it is estimated on this many blocks a side.
WIDEST_SHADOW = 0.4  # Share of the frame's side. Anything dark and wider is taken for dim lighting.
SMOOTHING = 4.0  # Blocks. Less follows the lighting more closely, and the particles' halos too.
CLEAR_LEVELS = (0.8, 0.9, 0.95, 0.97)  # A block this bright is clear. It tightens as the estimate improves.
DIMMEST = 0.25  # Share of the brightest lighting. Anything dimmer is a wall or the window's frame.
SHAPE_TOLERANCE = 0.01  # A background of another size must have the frame's proportions, within this.


def transmission(frame: Samples, background: Samples | None) -> Floats:
    """Divide a frame by its background, then by whatever smooth lighting is left."""
    light = frame.astype(np.float32)
    if background is not None:
        empty = _matched(background, frame.shape)
        unlit = empty < DIMMEST * shrunk(empty, COARSE_SIDE)[0].max()
        np.divide(light, empty, out=light, where=~unlit)
        light[unlit] = 0
    coarse, step = shrunk(light, COARSE_SIDE)
    if coarse.max() <= 0:
        return np.ones_like(light)
    light /= _stretched(_lighting(coarse / coarse.max()) * coarse.max(), frame.shape, (step, step))
    return light


def _lighting(coarse: Floats) -> Floats:
    """Bridge the shadows, then bend that surface until it runs through the clear blocks."""
    bridged = ndimage.grey_closing(coarse, size=int(WIDEST_SHADOW * max(coarse.shape)))
    lighting = np.maximum(ndimage.gaussian_filter(bridged, SMOOTHING), DIMMEST)
    for level in CLEAR_LEVELS:
        clear = (coarse > level * lighting).astype(np.float32)
        excess = ndimage.gaussian_filter(clear * (coarse / lighting - 1), SMOOTHING)
        lighting *= 1 + excess / (ndimage.gaussian_filter(clear, SMOOTHING) + 1e-3)
    return np.asarray(np.maximum(lighting, DIMMEST))


def _matched(background: Samples, shape: tuple[int, ...]) -> Floats:
    empty = background.astype(np.float32)
    if empty.mean() <= 0:
        raise InputError("The background is black. Give a frame with the light on and no particles.")
    if empty.shape == shape:
        return empty
    down, across = np.divide(shape, empty.shape)
    if abs(down / across - 1) > SHAPE_TOLERANCE:
        raise InputError(
            f"The background has shape {empty.shape} and the frame {shape}; they must show the same view."
        )
    return _stretched(empty, shape, (down, across))


def _stretched(image: Floats, shape: tuple[int, ...], factors: tuple[float, float]) -> Floats:
    """Interpolate linearly, one axis at a time: many times quicker than scipy's zoom."""
    for axis in (1, 0):
        last = image.shape[axis] - 1
        place = np.clip((np.arange(shape[axis]) + 0.5) / factors[axis] - 0.5, 0, last)
        before = np.minimum(place.astype(int), last - 1)
        rise = np.diff(image, axis=axis).take(before, axis)
        rise *= np.expand_dims(place - before, 1 - axis).astype(np.float32)
        rise += image.take(before, axis)
        image = rise
    return image
