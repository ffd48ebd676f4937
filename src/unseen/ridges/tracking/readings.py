"""Frequencies far finer than a bin: each frame's own reading, and a smooth curve through them."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label

from ...core.result import INTERVAL_SDS
from ...core.types import Floats, Mask
from ..model.splines import Prior, Smoothness, smooth

MEMORY = 0.8  # Spreads for which an error of frequency lasts: less than one of power does.
PUREST = 1e7  # Over the noise. Beyond this, the window's own side lobes set the error.
FEWEST = 12  # Frames that are worth smoothing.


class Reading(NamedTuple):
    place: Floats  # In columns.
    precision: Floats
    power: Floats


def read_peaks(power: Floats, noise: Floats, near: Floats, width: float) -> Reading:
    """Climb from a column to its peak in each frame. `near` is (frame,) or (frame, peak).

    Under a Gaussian window, a tone's or a sweep's log power is a parabola, whose top is where the phase puts
    the frequency. `width` is the standard deviation of a steady tone's magnitude, in columns.
    """
    frame = np.arange(len(power)).reshape(-1, *[1] * (near.ndim - 1))
    column = np.round(near).astype(int).clip(1, max(power.shape[1] - 2, 1))
    for _ in range(round(width)):
        before, here, after = (power[frame, (column + side) % power.shape[1]] for side in (-1, 0, 1))
        uphill = np.where(np.maximum(before, after) > here, np.sign(after - before), 0).astype(int)
        column = (column + uphill).clip(1, max(power.shape[1] - 2, 1))
    before, here, after = (
        np.log(power[frame, (column + side) % power.shape[1]] + 1e-30, dtype=float) for side in (-1, 0, 1)
    )
    bend = np.maximum(2 * here - before - after, 1e-3)
    shift = (after - before) / (2 * bend)
    is_peak = abs(shift) <= 0.5
    shift = shift.clip(-0.5, 0.5)
    top = np.exp(here + bend * shift**2 / 2)
    clearness = np.clip(top / np.broadcast_to(noise, power.shape)[frame, column] - 1, 1e-3, PUREST)
    bluntness = np.maximum(2 / (bend * width**2), 1)  # A sweep's peak is broader, and placed less well.
    # It is lower too. Noise alone makes faint peaks blunt, so only clear ones are corrected.
    unswept = top * np.minimum(bluntness, 25) ** (is_peak * clearness / (clearness + 50) / 2)
    return Reading(column + shift, 4 * clearness / (width * bluntness) ** 2 * (is_peak + 1e-6), unswept)


def refined(path: Floats, reading: Reading, present: Mask, width: float, frames_per_spread: float) -> Floats:
    """Return a ridge's place and its interval, shape (3, frame), from a path's median, low and high ends."""
    median, low, high = path
    # The path steadies the frames whose own reading says little.
    doubt = np.maximum((high - low) / (2 * INTERVAL_SDS), width / 2)
    steadying = np.exp(-reading.precision * width**2 / 40) / doubt**2
    precision = reading.precision + steadying
    place = (reading.precision * reading.place + steadying * median) / precision
    variance = 1 / precision
    for (run,) in find_objects(label(present)[0]):
        if run.stop - run.start < FEWEST:
            continue
        prior = Prior((100 * width,), 1, width, (1, 3), 4 / frames_per_spread)
        weight = precision[run] / (MEMORY * frames_per_spread)
        curve = smooth(place[run], weight, 0 * weight, Smoothness(2, 0.5 / frames_per_spread), prior, 1)
        # A turn too sharp for the curve keeps its own reading.
        misfit = (curve.values - place[run]) ** 2 * precision[run]
        trust = 1 / (1 + (misfit / 16) ** 2)
        place[run] += trust * (curve.values - place[run])
        variance[run] += trust * (curve.variance() - variance[run])
        # The window averages over a turn, and so cuts its corner.
        bend = gaussian_filter1d(place[run], frames_per_spread / 2, mode="nearest") - place[run]
        variance[run] += (4 * bend) ** 2
    half = INTERVAL_SDS * np.sqrt(variance)
    # Where the path could be another ridge altogether, the interval reaches to it.
    ends = [np.where(abs(end - place) > 3 * width, end, place) for end in (low, high)]
    return np.array([place, np.minimum(ends[0], place - half), np.maximum(ends[1], place + half)])
