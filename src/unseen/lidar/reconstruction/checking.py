"""A check of the fit on photons that it has not seen, which needs no truth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.types import Floats, Mask
from ..denoising.levels import Levels, take_reading
from ..model.window import Window

FEWEST_PHOTONS = 8  # A tolerance: with less signal, half of a pixel's photons give no Gaussian reading.
FEWEST_TESTED = 0.3  # A tolerance: a smaller share of the surface cannot speak for the rest.
MEDIAN_SDS = 0.6745  # The median size of a Gaussian error.


class Check(NamedTuple):
    scatter: float  # Of depths, over what the model expects. NaN where the pixels are too faint to tell.
    error: float  # Its standard error.

    @property
    def widening(self) -> float:
        return float(np.fmax(self.scatter - 2 * self.error, 1))


def check_depths(window: Window, delay: Floats, levels: Levels, present: Mask) -> Check:
    """Read each depth from two random halves of its photons, and compare their gap with its prediction.

    Under the model, the halves are independent. A pulse of the wrong shape makes them disagree by more.
    """
    tested = present & (levels.reflectivity.sum(axis=2) > FEWEST_PHOTONS)
    if tested.sum() < max(20, FEWEST_TESTED * present.sum()):
        return Check(np.nan, np.nan)
    rng = np.random.default_rng(0)
    whole = np.ceil(window.counts - 1e-3)
    first = (rng.binomial(whole.astype(int), 0.5) * window.counts / np.maximum(whole, 1)).astype(np.float32)
    halved = Levels(levels.reflectivity / 2, levels.background / 2)
    readings = []
    for counts in (first, window.counts - first):
        half = replace(window, counts=counts, totals=window.totals / 2)
        reading = take_reading(half, delay, halved)
        readings.append(take_reading(half, np.where(tested, reading.delay, delay), halved))
    one, other = readings
    sds = abs(one.delay - other.delay) / np.sqrt(1 / one.delay_precision + 1 / other.delay_precision)
    scatter = float(np.median(sds[tested])) / MEDIAN_SDS
    return Check(scatter, 1.17 * scatter / np.sqrt(tested.sum()))
