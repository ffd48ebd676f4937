"""Intervals of quantities that cannot be negative."""

import numpy as np

from ...core.result import INTERVAL_SDS
from ...core.types import Floats


def gamma_interval(mean: Floats, variance: Floats) -> Floats:
    """Return the mean and the interval of a gamma distribution, by Wilson and Hilferty's cube root."""
    centre = np.maximum(mean, np.sqrt(variance) / 2) + 1e-20  # A mean of zero still has an upper end.
    spread = np.sqrt(variance) / (3 * centre)
    low, high = (
        centre * np.maximum(1 - spread**2 + z * spread, 0) ** 3 for z in (-INTERVAL_SDS, INTERVAL_SDS)
    )
    return np.array([mean, np.minimum(low, mean), high], np.float32)
