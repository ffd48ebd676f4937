"""Given the depths, how bright each pixel's surface and background are."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.special import gammainc

from ...core.types import Floats, Ints, Mask
from ..model.histograms import histograms
from ..model.intervals import gamma_interval
from ..model.likelihood import least_background, responsibilities
from ..model.window import Window
from .strips import around, blurred, by_strips, favour

SIGNAL_SCALES, BACKGROUND_SCALES = (1.0, 2.0, 4.0), (0.8, 2.0, 6.0)  # In pixels.
DIMMEST = 0.05  # Of the mean. No band is ruled out, or its photons could never speak up.
RULED_OUT = 4.0  # Standard deviations.
HOT_RATIO = 1.8  # A prior: a sound pixel has at most this many times its neighbours' stray light.
FALSELY_HOT = 0.05  # A tolerance: the share of the pixels called hot that may be sound.


@dataclass(frozen=True)
class Levels:
    reflectivity: Floats  # (y, x, band)
    background: Floats  # (y, x)

    @property
    def flat(self) -> tuple[Floats, Floats]:
        return self.reflectivity.reshape(self.background.size, -1), self.background.ravel()


@dataclass(frozen=True)
class Reading:
    """What each pixel's own photons say, unsmoothed: unbiased but noisy."""

    signal: Floats  # (y, x, band)
    signal_variance: Floats
    dispersion: Floats  # That variance for each photon of signal: 1 where there is no background.
    stray: Floats


def take_reading(window: Window, delay: Floats, levels: Levels) -> Reading:
    """Take one Fisher scoring step from the present levels."""
    signal = levels.flat[0]
    claimed = responsibilities(window, delay.ravel(), *levels.flat)
    recorded = np.maximum(claimed.recorded, np.float32(0.02))
    purity = claimed.purity * recorded
    weight = np.where(claimed.weight > 0, claimed.weight, 1)  # A dead pixel's reading is never trusted.
    dispersion = 1 / (purity * weight[:, None])
    own = signal + (claimed.photons - signal * recorded) / purity
    stray = np.maximum(window.unexplained - np.einsum("pb->p", claimed.photons).reshape(window.shape), 0)
    shape = levels.reflectivity.shape
    return Reading(
        own.reshape(shape),
        (signal * dispersion).reshape(shape),
        dispersion.reshape(shape),
        stray / window.open_share,
    )


def hot(stray: Floats) -> Mask:
    """Find pixels with far more stray light than most of their neighbours.

    The bar is Benjamini and Hochberg's, so it falls where hot pixels prove to be common.
    """
    padded = np.pad(stray, 1, mode="reflect" if min(stray.shape) > 1 else "edge")
    suspect: Ints = np.argwhere(stray > 1.5 * uniform_filter(stray, 3) + 1.5)
    neighbours = padded[suspect[:, :1] + [0, 0, 0, 1, 1, 2, 2, 2], suspect[:, 1:] + [0, 1, 2, 0, 2, 0, 1, 2]]
    some = stray[::3, ::3]
    typical = np.minimum(some, 2 * np.median(some) + 2).mean()
    usual = np.maximum(np.sort(neighbours, axis=1)[:, 5], typical)
    places = suspect @ [stray.shape[1], 1]
    chance = gammainc(stray.flat[places], HOT_RATIO * usual + 0.01)
    ordered = np.sort(chance)
    bar = ordered[ordered <= FALSELY_HOT * np.arange(1, len(ordered) + 1) / stray.size].max(initial=-1)
    found = np.zeros(stray.shape, bool)
    found.flat[places] = chance <= bar
    return found


def first_levels(window: Window, signal_share: float) -> Levels:
    """Share the local count of photons evenly between the bands."""
    totals = window.unexplained
    outstanding = hot(totals)
    sound = (~outstanding & window.alive.reshape(window.shape)).astype(np.float32)
    local = (blurred(totals * sound, 2) + 0.01 * totals.mean()) / (blurred(sound, 2) + 0.01)
    glint = _bunched(window, outstanding)
    signal, bands = np.where(glint, totals, np.float32(signal_share) * local), len(window.taps)
    reflectivity = np.repeat(signal[..., None] / np.float32(bands), bands, axis=2)
    return Levels(reflectivity, np.float32(1 - signal_share) * local + (outstanding & ~glint) * totals)


def _bunched(window: Window, pixels: Mask) -> Mask:
    """Say which of some pixels are bright from an echo. A hot pixel's photons come at all times alike."""
    if not pixels.any():
        return pixels
    group = np.where(pixels, pixels.cumsum().reshape(pixels.shape), 0)
    counts = histograms(window.scan, max(3 * window.irf.width, window.scan.period / 300), group)
    mean = counts.mean(axis=1, keepdims=True)
    peaks = np.sum(counts * (counts > 2 * mean + 3 * np.sqrt(mean) + 1), axis=1)
    return np.asarray(pixels & (peaks > counts.sum(axis=1) / 2)[group])


def smooth_levels(window: Window, reading: Reading) -> Levels:
    """Smooth a reading, each pixel from its neighbours alone so that its noise cannot confirm itself."""
    broken = hot(reading.stray)
    trust = (~broken & window.alive.reshape(window.shape)).astype(np.float32)
    noise, stray_noise = (
        float(np.median(reading.signal_variance[::3, ::3])),
        float(np.median(reading.stray[::3, ::3])),
    )

    def smooth(signal: Floats, dispersion: Floats, stray: Floats, trust: Floats) -> tuple[Floats, Floats]:
        background = _adaptive_mean(stray[..., None], trust, BACKGROUND_SCALES, stray_noise + 0.1)
        mean = np.maximum(_adaptive_mean(signal, trust, SIGNAL_SCALES, noise), 1e-6)
        # At a sharp edge in brightness, no pixel may be given what its own photons rule out.
        own, given = np.einsum("ijk->ij", signal), np.einsum("ijk->ij", mean)
        per_photon = np.einsum("ijk->ij", dispersion) / signal.shape[2]
        leeway = per_photon * (RULED_OUT * np.sqrt(np.maximum(own / per_photon, 0) + RULED_OUT))
        allowed = np.where(trust > 0, given.clip(own - leeway, np.maximum(own, 0) + leeway), given)
        return mean * (allowed / given)[..., None], background[..., 0]

    reflectivity, background = by_strips(smooth, 12, reading.signal, reading.dispersion, reading.stray, trust)
    reflectivity = np.maximum(reflectivity, np.float32(DIMMEST * np.clip(reflectivity.mean(), 1e-3, 10)))
    background = np.where(broken, reading.stray, background)
    return Levels(reflectivity, np.maximum(background, np.float32(least_background(window, reflectivity))))


def final_background(stray: Floats, sound: Mask) -> Floats:
    """Return each pixel's background and its interval: its own count, drawn toward its neighbours'."""
    noise = float(np.median(stray[::3, ::3])) + 0.1

    def combine(stray: Floats, trust: Floats) -> tuple[Floats, Floats]:
        local = np.maximum(_adaptive_mean(stray[..., None], trust, BACKGROUND_SCALES, noise)[..., 0], 1e-6)
        # Scatter beyond Poisson's is real variation. Even with none, the local mean has its own error.
        excess = blurred(((stray - local) ** 2 - local) * trust, 4) / (blurred(trust, 4) + 1e-6)
        prior = np.maximum(excess, 0) + (local + 0.02) / 30 + (0.002 * local) ** 2
        gain = np.where(trust > 0, prior / (prior + local), stray > 0)
        return local + gain * (stray - local), np.where(gain < 1, prior * (1 - gain), stray) + 1e-4

    return gamma_interval(*by_strips(combine, 12, stray, sound.astype(np.float32)))


def _adaptive_mean(values: Floats, trust: Floats, scales: tuple[float, ...], noise: float) -> Floats:
    weighted = np.dstack([values * trust[..., None], trust])
    sums = np.array([around(weighted, scale) for scale in scales])
    means = sums[..., :-1] / (sums[..., -1:] + 1e-6)
    errors = np.einsum("sijk,sijk,ij->ijs", values - means, values - means, trust / np.float32(noise))
    return np.asarray(np.einsum("ijs,sijk->ijk", favour(errors, scale=4, sharpness=20), means))
