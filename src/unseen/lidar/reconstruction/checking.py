"""A check of the fit on photons that it has not seen, which needs no truth."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.types import Floats, Mask
from ..denoising.levels import Levels
from ..model.likelihood import responsibilities
from ..model.window import Window

FEWEST_PHOTONS = 8  # A tolerance: with less signal, half of a pixel's photons give no Gaussian reading.
FEWEST_TESTED = 0.3  # A tolerance: a smaller share of the surface cannot speak for the rest.
MOST_TESTED = 3000  # Pixels. They give the scatter to 2 %.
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
    pixels = np.sort(rng.permutation(np.flatnonzero(tested))[:MOST_TESTED])
    window = window.keeping(pixels)
    whole = np.ceil(window.counts - 1e-3)
    first = (rng.binomial(whole.astype(int), 0.5) * window.counts / np.maximum(whole, 1)).astype(np.float32)
    reflectivity, background = (level[pixels] / 2 for level in levels.flat)
    others = window.others._replace(rate=window.others.rate / 2)
    readings, variance = [], np.zeros(len(pixels))
    for counts in (first, window.counts - first):
        half, reading = replace(window, counts=counts, others=others), delay.flat[pixels]
        for _ in range(2):
            seen = responsibilities(half, reading, reflectivity, background, pixels)
            reading = reading + seen.scoring_step(half)
        readings.append(reading)
        variance += 1 / seen.information
    scatter = float(np.median(abs(readings[0] - readings[1]) / np.sqrt(variance))) / MEDIAN_SDS
    return Check(scatter, 1.17 * scatter / np.sqrt(len(pixels)))
