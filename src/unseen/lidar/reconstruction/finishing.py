"""A layer's colour, breadth and background, and the check of its fit."""

from typing import NamedTuple

import numpy as np

from ...core.types import Floats, Mask
from ..denoising.levels import Levels, final_background, hot, take_reading
from ..denoising.reflectivity import denoise
from ..model.intervals import gamma_interval
from ..model.window import FINE, Window
from ..result import Surface
from .breadth import breadth_of
from .checking import Check, check_depths
from .layers import Layer

FINEST = 0.003  # A tolerance, in pulse widths: the tables of the pulse place no depth more exactly.


class Finished(NamedTuple):
    surface: Surface
    background: Floats  # With its interval, as (3, pixel).
    hot: Mask
    check: Check


def finish(layer: Layer) -> Finished:
    window, depths, levels = layer.window, layer.depths, layer.rough.levels
    reflectivity, variance, stray = colour_of(layer, window, levels)
    is_hot = hot(stray)
    is_sound = ~is_hot & window.alive.reshape(window.shape)
    check = check_depths(window, depths.likeliest, levels, layer.is_present & is_sound)
    breadth, skirts = breadth_of(
        window, depths.likeliest, levels, layer.is_present & window.alive.reshape(window.shape)
    )
    if skirts.any():
        reflectivity *= np.maximum(1 + skirts / (reflectivity.sum(axis=2) + 1), 1)[..., None]
        stray = np.maximum(stray - skirts, 0)
        is_hot = hot(stray)
    finest = (
        FINEST * window.width if window.width > 0.5 else 1 / FINE
    )  # A pulse within one tick has sharp sides.
    # The mean time of n photons from a broad return errs by its breadth over √n.
    more = np.hypot(finest, 2 * breadth / np.sqrt(levels.reflectivity.sum(axis=2) + 1))
    low = depths.median - np.hypot(check.widening * (depths.median - depths.low), more)
    high = depths.median + np.hypot(check.widening * (depths.high - depths.median), more)
    if ambiguity := layer.rough.ambiguity:
        low, high = low + ambiguity.nearer, high + ambiguity.farther
    surface = Surface(
        np.array([depths.median, low, high]).reshape(3, -1),
        depths.mean.ravel(),
        gamma_interval(reflectivity, check.widening**2 * variance).reshape(3, low.size, -1),
        depths.presence.ravel(),
        breadth=breadth.ravel(),
    )
    return Finished(surface, final_background(stray, is_sound).reshape(3, -1), is_hot, check)


def colour_of(layer: Layer, window: Window, levels: Levels) -> tuple[Floats, Floats, Floats]:
    """Return the reflectivity that a window's photons give a layer, its variance, and the stray photons."""
    reading = take_reading(window, layer.depths.likeliest, levels)
    stray = np.where(layer.is_present, reading.stray, window.unexplained / window.open_share)
    trust = (~hot(stray) & window.alive.reshape(window.shape)).astype(np.float32)
    # The rim of the sky is an edge too.
    edges = np.where(layer.is_present, layer.depths.likeliest, np.float32(-1e3 * window.width))
    return *denoise(reading, levels, edges, trust, window.width), stray
