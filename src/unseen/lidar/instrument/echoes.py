"""The instrument's own echoes, as from a cover glass: returns that come at one time in every pixel."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, label, median_filter, uniform_filter1d

from ...core.diagnostics import Diagnostic, note
from ...core.types import Floats, Ints
from ..model.histograms import block_numbers, histograms, whole_ticks
from ..model.likelihood import BRIGHTNESS_SHAPE
from ..scan import Scan

SURE = 100  # Photons that a return must hold beyond the rest, for that to be no accident.
FIXED_STRENGTH = 0.5  # A fixed echo has at least this share of its mean strength in nearly every block.
FIXED_TIME = 0.25  # Its time varies between blocks by less than this share of its width.
GHOST = 0.15  # A later echo that is as fixed, and this much weaker, is only the first one's own ghost.
LEEWAY = 2.0  # A surface on top of an echo must exceed it by this factor.
MOST_RUNS = 12  # More peaks in the summed histogram may be the teeth of a clock, and need coarser steps.
STEPS = 2000  # Of the summed histogram.


class Echo(NamedTuple):
    """The term e_n h(t)."""

    peak: float
    edges: Floats  # Of the steps of time that it covers.
    shape: Floats  # h: its photons per unit of time in each, summing to one photon.
    most: Floats  # Likewise, in a pixel whose echo differs from the usual.
    strength: Floats  # e: its photons in each pixel.

    @property
    def start(self) -> float:
        return float(self.edges[0])

    @property
    def stop(self) -> float:
        return float(self.edges[-1])

    def described(self, scan: Scan) -> Diagnostic:
        return note(
            "fixed-echo",
            f"An echo at {self.peak:.6g} {scan.units} is alike in every pixel, and other returns lie "
            "behind it. It was taken for the instrument's own. If it is a surface, give a gate that "
            "holds it.",
            f"--gate {scan.edge:.6g} {scan.edge + scan.period:.6g}",
        )


def fixed_echoes(scan: Scan, bands: int, resolution: float = STEPS) -> list[Echo]:
    """Return the first returns that are alike everywhere, and have another behind them."""
    if scan.pixels < 16 or scan.has_given_gate or scan.track:  # A calm sea, for one, is no echo.
        return []
    step = whole_ticks(scan, scan.period / resolution)
    group = block_numbers(scan.shape, -(-max(scan.shape) // 6))
    blocks, pixels = histograms(scan, step, group), np.bincount(group.ravel())
    summed = blocks.sum(axis=0)
    # Padded with the level near each end, fog is its own median, and counts piled in one bin are not.
    reach = len(summed) // 8
    padded = np.pad(summed, reach, "median", stat_length=max(len(summed) // 50, 5))
    floor = median_filter(padded, 2 * reach + 1)[reach : reach + len(summed)]
    excess = blocks - np.outer(blocks.sum(axis=1) / blocks.sum(), floor)
    smooth = uniform_filter1d(summed - floor, 3, mode="constant")
    runs, count = label(smooth > 0.1 * floor + 2 * np.sqrt(floor + 1) + 0.002 * smooth.max())
    if count > MOST_RUNS:
        return fixed_echoes(scan, bands, resolution / 2)
    returns = []
    for number in range(1, count + 1):
        steps = np.flatnonzero(runs == number)
        if (photons := excess[:, steps].sum()) > SURE + 8 * np.sqrt(floor[steps].sum()):
            # A target may stand close behind the glass, so only the top is asked to be alike.
            top = steps[smooth[steps] > 0.25 * smooth[steps].max()]
            returns.append((steps, top, photons, _is_fixed(excess[:, top], pixels, top)))
    found = []
    for place, (steps, top, photons, is_fixed) in enumerate(returns):
        behind = [
            later > (GHOST if later_is_fixed else GHOST / 10) * photons
            for *_, later, later_is_fixed in returns[place + 1 :]
            if bands == 1 or not later_is_fixed  # A flat wall's other bands are no other return.
        ]
        if not (is_fixed and any(behind)):
            break
        found.append(
            _echo_of(scan, scan.edge + step * np.r_[steps, steps[-1] + 1], excess[:, steps], top - steps[0])
        )
    return found


def _echo_of(scan: Scan, edges: Floats, excess: Floats, top: Ints) -> Echo:
    """Its shape is what most blocks of pixels have in common. A target behind it is in only some."""
    pooled = uniform_filter1d(excess, 1 + 2 * (len(top) // 10), mode="constant")
    shape = np.quantile(pooled / np.maximum(excess[:, top].sum(axis=1, keepdims=True), 1), 0.3, axis=0).clip(
        0
    )
    peak = int(shape.argmax())
    shape[peak:] = np.minimum.accumulate(shape[peak:])
    shape /= shape.sum()
    is_top = (scan.times > edges[top[0]]) & (scan.times < edges[top[-1] + 1])
    own = np.bincount(scan.pixel_of_each, scan.counts * is_top, scan.pixels)
    mean = excess[:, top].sum() / scan.pixels / shape[top].sum()
    strength = mean * (own + BRIGHTNESS_SHAPE) / (own.mean() + BRIGHTNESS_SHAPE)
    most = LEEWAY * gaussian_filter1d(shape, len(top) / 8, mode="constant")
    most = np.maximum(most, LEEWAY * shape)
    return Echo(edges[peak : peak + 2].mean(), edges, shape / np.diff(edges), most / np.diff(edges), strength)


def _is_fixed(excess: Floats, pixels: Ints, steps: Ints) -> bool:
    photons = excess.sum(axis=1)
    expected = pixels * photons.sum() / pixels.sum()
    least = FIXED_STRENGTH * expected - 2 * np.sqrt(expected.clip(0))
    if np.median(least) < 0 or np.mean(photons > least) < 0.95:
        return False
    shape = excess.sum(axis=0).clip(0)
    lag = steps - np.average(steps, weights=shape)
    variance = np.average(lag**2, weights=shape) + 1 / 12
    # Each block's mean time scatters by chance too.
    scatter = np.sum((excess @ lag) ** 2 / expected) / photons.sum() - variance * len(pixels) / photons.sum()
    return bool(scatter < FIXED_TIME**2 * variance and steps[-1] - steps[0] < 12 * np.sqrt(variance) + 3)
