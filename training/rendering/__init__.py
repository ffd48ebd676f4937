"""Pictures of particles, drawn at random. They are the prior: all that the network has ever seen.

Every range in this folder is part of that prior. When a kind of picture fails, draw it here.
"""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

from unseen.core.types import Floats, Ints, Samples

from ..chance import Chance
from .captions import annotated
from .looks import LOOKS
from .scenes import Scene, draw_scene


def draw(
    seed: int, side: int = 160, radius: float | None = None, *, plain: bool = False
) -> tuple[Samples, Ints]:
    """Draw a picture, as any of several instruments might have taken it.

    Parameters
    ----------
    radius
        Half the width of a typical particle, in pixels. By default it is drawn too.
    plain
        Draw bare silhouettes: thin shells, long rods, and the view through a window.

    Returns
    -------
    pixels : bytes of shape (side, side, 3)
    labels : a number for each particle where it is on top, and 0 elsewhere
    """
    chance = Chance(np.random.PCG64(seed))
    look = "silhouettes" if plain else chance.one_of(transmission=28, scanning=30, backlit=16, stones=26)
    if radius is None:
        ranges = {
            "usual": {"stones": (3.5, 13), "silhouettes": (5, 34)}.get(look, (3, 24)),
            "huge": (18, 70),
            "unresolved": (1, 2.5),
        }
        radius = chance.scale(*ranges[chance.one_of(usual=85, huge=9, unresolved=6)])
    # A picture that has been shrunk is sharper than any that is drawn pixel by pixel.
    fineness = 2 if radius < 3 or chance.happens(0.2) else 1
    scene = draw_scene(chance, fineness * side, fineness * radius, look)
    if chance.happens(0.05):
        scene = Scene(*(column[:0] for column in scene))
    light, surfaces = LOOKS[look](chance, scene, fineness * side, fineness * radius)
    light = np.atleast_3d(light).astype(np.float32)
    labels = surfaces.owner
    if fineness == 2:
        light = ndimage.convolve1d(
            ndimage.convolve1d(light, [0.25, 0.5, 0.25], 0)[::2], [0.25, 0.5, 0.25], 1
        )[:, ::2]
        labels = labels[::2, ::2]
    pixels = _photographed(chance, light, radius, 0.5 / fineness**2)
    if chance.happens(0.12 if look == "stones" else 0.4):
        pixels, hidden = annotated(chance, pixels)
        labels = labels * ~hidden
    if chance.happens(0.35):
        compressed = io.BytesIO()
        Image.fromarray(pixels).save(compressed, "JPEG", quality=int(chance.integers(40, 96)))
        pixels = np.asarray(Image.open(compressed))
    return pixels, labels


def _photographed(chance: Chance, light: Floats, radius: float, least_blur: float) -> Samples:
    """Add uneven light, blur and noise, and expose the picture as bytes."""
    side = len(light)
    light *= np.exp(chance.scale(0.005, 0.25) * chance.field(side, 180))[..., None]
    blur = max(least_blur, chance.scale(0.3, 0.8 + radius / 10))
    light = ndimage.gaussian_filter(light.clip(0), blur, axes=(0, 1), truncate=3)
    light = (light / (np.quantile(light[::2, ::2], 0.995) + 1e-6)) ** chance.uniform(0.45, 1.2)
    contrast = np.ptp(np.quantile(light[::2, ::2], [0.002, 0.998])) + 0.02
    # Large particles stay visible in heavy noise, where small ones could not be told from it.
    noise = contrast * chance.scale(0.002, min(0.03 + radius / 70, 0.22) / (1 + (light.shape[2] == 3)))
    light += noise * chance.field(side, chance.scale(1, 2.5))[..., None]
    if light.shape[2] == 3 and chance.happens(0.2):
        light = light.mean(axis=2, keepdims=True)
    elif light.shape[2] == 1 and chance.happens(0.12):  # A tinted lamp, a dye, or false colour.
        dark, bright = chance.uniform(0, 0.3, 3), chance.uniform(0.4, 1, 3)
        light = dark + (bright - dark) * light
    pixels = (255 * chance.uniform(0.5, 1.05) * light + chance.uniform(-5, 20)).clip(0, 255).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels, (side, side, 3)))
