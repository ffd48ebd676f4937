"""Frequencies far finer than a bin: each frame's own reading, and a smooth curve through them."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import correlate1d, find_objects, gaussian_filter1d, label

from ...core.result import INTERVAL_SDS
from ...core.types import Floats, Mask
from .splines import Prior, Smoothness, smooth

MEMORY = 0.7  # Window widths for which an error of frequency lasts: less than one of power does.
PUREST = 1e7  # Over the noise. Beyond this, the window's own side lobes set the error.
HARMONICS = 10
FEWEST = 12  # Frames that are worth smoothing.


class Reading(NamedTuple):
    place: Floats  # In columns.
    precision: Floats
    power: Floats

    def pull(self, frames_per_width: float) -> Floats:
        """Return how far the window may pull it: into a turn, and along a sweep towards the louder part."""
        slope, swell = correlate1d([self.place, np.log(self.power + 1e-30)], [-0.5, 0, 0.5], mode="nearest")
        turn = correlate1d(self.place, [1, -2, 1], mode="nearest")
        return np.asarray(frames_per_width**2 * (abs(turn) + abs(slope * swell)) / 2)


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
    snr = np.clip(top / np.broadcast_to(noise, power.shape)[frame, column] - 1, 1e-3, PUREST)
    bluntness = np.maximum(2 / (bend * width**2), 1)  # A sweep's peak is broader, and placed less well.
    # It is lower too. Noise alone makes faint peaks blunt, so only clear ones are corrected.
    unswept = top * np.minimum(bluntness, 25) ** (is_peak * snr / (snr + 50) / 2)
    return Reading(column + shift, 4 * snr / (width * bluntness) ** 2 * (is_peak + 1e-6), unswept)


class Estimate(NamedTuple):
    """A ridge's place, in columns. `path` holds the chain's median, low end and high end."""

    path: Floats
    place: Floats
    variance: Floats
    width: float

    @classmethod
    def of(cls, path: Floats, reading: Reading, width: float) -> "Estimate":
        """The path steadies the frames whose own reading says little."""
        median, low, high = path
        doubt = np.maximum((high - low) / (2 * INTERVAL_SDS), width / 2)
        steadying = np.exp(-reading.precision * width**2 / 40) / doubt**2
        variance = 1 / (reading.precision + steadying)
        return cls(path, (reading.precision * reading.place + steadying * median) * variance, variance, width)

    def smoothed(self, present: Mask, frames_per_width: float) -> "Estimate":
        place, variance = self.place.copy(), self.variance.copy()
        prior = Prior((100 * self.width,), 1, self.width, (1, 3), 4 / frames_per_width)
        for (run,) in find_objects(label(present)[0]):
            if run.stop - run.start < FEWEST:
                continue
            weight = 1 / (variance[run] * max(MEMORY * frames_per_width, 1))
            curve = smooth(place[run], weight, 0 * weight, Smoothness(2, 0.5 / frames_per_width), prior, 1)
            # A turn too sharp for the curve keeps its own reading.
            trust = 1 / (1 + ((curve.values - place[run]) ** 2 / variance[run] / 16) ** 2)
            place[run] += trust * (curve.values - place[run])
            variance[run] += trust * (curve.variance() - variance[run])
            # The window averages over a turn, and so cuts its corner.
            bend = gaussian_filter1d(place[run], frames_per_width / 2, mode="nearest") - place[run]
            variance[run] += (4 * bend) ** 2
        return self._replace(place=place, variance=variance)

    def with_ends(self, extra_variance: Floats | float = 0) -> Floats:
        """Return the place and its interval, which reaches to any other ridge that the path could be."""
        half = INTERVAL_SDS * np.sqrt(self.variance + extra_variance)
        low, high = np.where(abs(self.path[1:] - self.place) > 3 * self.width, self.path[1:], self.place)
        return np.array([self.place, np.minimum(low, self.place - half), np.maximum(high, self.place + half)])


def read_harmonics(power: Floats, noise: Floats, near: Floats, width: float, unsteady: Floats) -> Reading:
    """Read every harmonic, and pool them. `unsteady` is the variance that each has beyond the noise's."""
    order = np.arange(1, HARMONICS + 1)
    peaks = read_peaks(power, noise, near[:, None] * order, width)
    heard = near[:, None] * order < power.shape[1] - 2
    # A peak of noise alone says nothing, however sharp it is.
    weight = heard * order**2 * np.maximum(peaks.precision - 12 / width**2, 1e-6 * peaks.precision) + 1e-12
    weight = 1 / (1 / weight + unsteady[:, None])
    place = np.average(peaks.place / order, 1, weight)
    return Reading(place, weight.sum(axis=1), np.sum(heard * peaks.power, axis=1))
