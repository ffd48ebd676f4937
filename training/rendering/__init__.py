"""Pictures of particles, drawn at random. They are the prior: all that the network has ever seen.

Every range in this folder is part of that prior. When a kind of picture fails, draw it here.
"""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from unseen.core.types import Floats, Ints, Samples

from ..chance import Chance
from .captions import annotated
from .looks import LOOKS
from .scenes import Scene, chipped, draw_scene

RADII = {"stones": (3.5, 16), "silhouettes": (5, 34), "drops": (5, 40), "powder": (5, 30)}
NOISIEST = {"drops": 0.06, "powder": 0.05}  # Of the contrast. Their pictures are clean and sharp.


class Drawing(NamedTuple):
    pixels: Samples  # Bytes of shape (side, side, 3).
    labels: Ints  # A number from 1 for each particle, where it is on top, and 0 elsewhere.
    outlines: Samples  # Each one's whole outline, as (particle, corner).
    blur: Floats  # Of each one's edge, over that of an edge in focus.


def draw(seed: int, side: int = 160, radius: float | None = None, look: str | None = None) -> Drawing:
    """Draw a picture, as any of several instruments might have taken it.

    `radius` is half the width of a typical particle, in pixels, and `look` one of `LOOKS`. By default they
    are drawn too.
    """
    chance = Chance(np.random.PCG64(seed))
    look = look or chance.one_of(
        transmission=23, scanning=20, powder=10, backlit=13, drops=14, silhouettes=5, stones=15
    )
    if radius is None:
        ranges = {
            "usual": RADII.get(look, (3, 24)),
            "huge": (18, 70),
            "unresolved": (1, 2.5),
        }
        radius = chance.scale(
            *ranges[chance.one_of(usual=82, huge=25 if look in ("scanning", "powder") else 9, unresolved=4)]
        )
    # A picture that has been shrunk is sharper than any that is drawn pixel by pixel.
    fineness = 2 if radius < 3 or chance.happens(0.25) else 1
    scene = draw_scene(chance, fineness * side, fineness * radius, look)
    if chance.happens(0.05):
        scene = Scene(*(column[:0] for column in scene))
    if look != "drops" and chance.happens(0.4 if look == "silhouettes" else 0.08):
        scene = chipped(chance, scene)
    light, surfaces = LOOKS[look](chance, scene, fineness * side, fineness * radius)
    light = np.atleast_3d(light).astype(np.float32)
    labels = np.r_[0, scene.label][surfaces.owner]
    if fineness == 2:
        light = ndimage.convolve1d(
            ndimage.convolve1d(light, [0.25, 0.5, 0.25], 0)[::2], [0.25, 0.5, 0.25], 1
        )[:, ::2]
        labels = labels[::2, ::2]
    blur = max(0.5 / fineness**2, chance.scale(0.3, 0.8 + radius / (30 if look in NOISIEST else 10)))
    # Large particles stay visible in heavy noise, where small ones could not be told from it.
    pixels = _photographed(chance, light, min(0.03 + radius / 70, NOISIEST.get(look, 0.22)), blur)
    if is_dim := chance.happens(0.12):
        pixels = (pixels * chance.uniform(0.25, 0.7)).astype(np.uint8)
    if chance.happens(0.3 if look in ("transmission", "scanning") else 0.12) or is_dim:
        pixels, hidden = annotated(chance, pixels)
        labels = labels * ~hidden
    if chance.happens(0.35):
        compressed = io.BytesIO()
        Image.fromarray(pixels).save(compressed, "JPEG", quality=int(chance.integers(40, 96)))
        pixels = np.asarray(Image.open(compressed))
    edges = np.hypot(blur, surfaces.defocus / fineness)
    in_focus = np.hypot(blur, 0.3 / fineness) if look == "backlit" else edges
    return Drawing(pixels, labels, (scene.centre[:, None] + scene.corners) / fineness, edges / in_focus)


def _photographed(chance: Chance, light: Floats, noisiest: float, blur: float) -> Samples:
    """Add uneven light, blur and noise, and expose the picture as bytes."""
    side = len(light)
    light *= np.exp(chance.scale(0.005, 0.25) * chance.field(side, 180))[..., None]
    light = ndimage.gaussian_filter(light.clip(0), blur, axes=(0, 1), truncate=3)
    light = (light / (np.quantile(light[::2, ::2], 0.995) + 1e-6)) ** chance.uniform(0.45, 1.2)
    contrast = np.ptp(np.quantile(light[::2, ::2], [0.002, 0.998])) + 0.02
    noise = contrast * chance.scale(0.002, noisiest / (1 + (light.shape[2] == 3)))
    light += noise * chance.field(side, chance.scale(1, 2.5))[..., None]
    if light.shape[2] == 3 and chance.happens(0.2):
        light = light.mean(axis=2, keepdims=True)
    elif light.shape[2] == 1 and chance.happens(0.12):  # A tinted lamp, a dye, or false colour.
        dark, bright = chance.uniform(0, 0.3, 3), chance.uniform(0.4, 1, 3)
        light = dark + (bright - dark) * light
    pixels = (255 * chance.uniform(0.5, 1.05) * light + chance.uniform(-5, 20)).clip(0, 255).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels, (side, side, 3)))
