"""The likelihood of one cell of a spectrogram, with a ridge in it and without.

Over the local noise, a cell's power is exponential. That noise is only roughly known, and other sounds stray
into it, so the tail is a power: p₀(x) = (1 + x/n)^-(n+1). A ridge may have any strength over several decades:
p₁(x) = (1 + x/s)^-(3/2) / 2s.
"""

import numpy as np
from scipy.ndimage import median_filter

from ...core.types import Floats

TAIL = 6.0  # A prior: n.
FAINT = 3.0  # A prior: s, the power of a faint ridge over the noise.
MEMORY = np.sqrt(2 * np.pi)  # Frames this many spreads apart are as good as independent.
QUIET = 0.3  # A prior: at any frequency, at least this share of the time holds noise alone.
SWELL_FRAMES = 31  # A prior: those over which the noise drifts.
MOST_FRAMES = 400  # A unit of cost: those from which the noise's colour is measured.


def log_ratio(power: Floats, strength: float = FAINT) -> Floats:
    """Return log p₁ / p₀, for powers over the local noise, and s = `strength`."""
    return np.asarray(
        np.float32(TAIL + 1) * np.log(1 + power * np.float32(1 / TAIL))
        - np.float32(1.5) * np.log(1 + power * np.float32(1 / strength))
        - np.float32(np.log(2 * strength))
    )


def noise_colour(power: Floats, span: int) -> Floats:
    """Return the noise in each column: what is there most of the time, and is `span` columns broad."""
    some = power[:: 1 + len(power) // MOST_FRAMES]
    sounding = some[some.any(axis=1)]  # Digital silence says nothing of the noise.
    if not len(sounding):
        return np.full(power.shape[1], 1e-30, np.float32)
    usual = np.quantile(sounding, QUIET, axis=0) / -np.log(1 - QUIET)
    return np.asarray(median_filter(usual, span | 1, mode="nearest") + 1e-9 * usual.max() + 1e-30, np.float32)


def noise_swell(power: Floats, colour: Floats) -> Floats:
    """Return the noise in each frame, over its usual level.

    It drifts slowly, and leaps in a click or a gust.
    """
    columns = slice(None, None, 1 + power.shape[1] // 100)
    level = np.median(power[:, columns] / colour[columns], axis=1) / np.log(2)
    slow = median_filter(level, SWELL_FRAMES, mode="nearest")
    return np.asarray(np.maximum(level / 1.5, slow)[:, None] + 1e-6, np.float32)
