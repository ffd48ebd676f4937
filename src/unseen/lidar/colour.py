"""Any number of bands, as a picture."""

import numpy as np

from ..core.types import Floats


def as_rgb(reflectivity: Floats) -> Floats:
    """Return colours in [0, 1] from bands that run from blue to red. One band gives grey."""
    bands = reflectivity.shape[-1]
    distance = abs(np.linspace(0, 1, bands)[:, None] - np.array([1, 0.5, 0]))
    mixing = np.maximum(1 - distance / 0.5, 0) + 1e-9
    rgb = reflectivity @ (mixing / mixing.sum(axis=0))
    white = np.quantile(rgb[rgb > 0], 0.995) if rgb.any() else 1
    return np.asarray(np.clip(rgb / white, 0, 1) ** (1 / 2.2))
