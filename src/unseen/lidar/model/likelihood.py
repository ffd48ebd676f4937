"""The likelihood of the photons. In pixel n, with its own offset already subtracted,

    count(t) ~ Poisson( w(t) · [ b_n s(t) + z_n Σ_l r_nl g_l(t - d_n) ] )

where w is the gate (gates.py), s the background's shape (background.py), and z whether there is a surface.

Reflectivity is in expected photons for each band, and background in expected photons over the period.
"""

from dataclasses import dataclass

import numpy as np

from ...core.kernels import kernel
from ...core.threads import in_threads, spans
from ...core.types import Floats, Ints
from .window import FINE, Window, exposure

CELLS_AT_ONCE = 150_000  # Few enough to stay in the processor's cache.
LEAST_LOG = -27.0  # No label is ruled out by more, so that products of a few stay within single precision.
LEVEL_RATIO = 2.0  # A tolerance: between the ambient levels at which gains are tabled.


def log_likelihood(
    window: Window, pixels: Ints, reflectivity: Floats, background: Floats, scores: Floats | None = None
) -> Floats:
    """Return Σ log(1 + signal / background) over each pixel's photons, for each label.

    Subtract the summed reflectivity, and that is the log odds of a surface there against none.
    """
    # Gains are tabled at a few ambient levels. Between them they are linear in 1 / ambient, as weak ones are.
    dimmest, brightest = window.ambient.min(), window.ambient.max()
    rungs = 1 + int(np.ceil(np.log(brightest / dimmest) / np.log(LEVEL_RATIO)))
    ambient = np.geomspace(brightest, dimmest, rungs, dtype=np.float32)
    level = np.interp(1 / window.ambient, 1 / ambient, np.arange(rungs)).astype(np.float32)
    tables = (window.taps[:, None, ::-1] / ambient[:, None]).reshape(len(window.taps), -1)
    contrast = (reflectivity / background[:, None]).astype(np.float32)
    if scores is None:
        scores = np.empty((len(pixels), len(window.labels)), np.float32)
    for part in spans(len(scores), CELLS_AT_ONCE // tables.shape[1]):
        gain = np.dot(contrast[part], tables)
        gain += 1
        gain = np.log(gain, out=gain).reshape(len(gain), len(ambient), -1)
        _correlate(*window.photons, pixels[part], gain, level, window.labels, scores[part])
    if window.scan.closed:  # What falls while the gate is closed is not missed.
        scores += reflectivity @ (1 - window.recorded(window.labels)).T
    return scores


def relative(scores: Floats) -> Floats:
    """Turn log likelihoods, in place, into likelihoods whose largest in each pixel is 1. Return its log."""
    top = scores.max(axis=-1, keepdims=True)
    scores -= top
    np.exp(np.maximum(scores, LEAST_LOG, out=scores), out=scores)
    return np.asarray(top[..., 0])


@dataclass(frozen=True)
class Responsibilities:
    """What a surface makes of its pixel's photons."""

    photons: Floats  # (pixel, band): how many it expects are its own.
    score: Floats  # The slope of the log likelihood in its delay.


def responsibilities(
    window: Window, delay: Floats, reflectivity: Floats, background: Floats
) -> Responsibilities:
    """Share each photon between the bands and the background, in proportion to their rates."""
    delay, reflectivity, background = (
        np.ascontiguousarray(a, np.float32) for a in (delay, reflectivity, background)
    )
    photons, score = np.zeros_like(reflectivity), np.zeros_like(delay)
    slope = np.gradient(window.pulse, axis=0) * np.float32(FINE)

    def work(part: slice) -> None:
        model = window.pulse, slope, window.ambient, delay[part], reflectivity[part], background[part]
        _responsibilities(
            window.starts[part.start :], window.times, window.counts, *model, photons[part], score[part]
        )

    in_threads(work, spans(len(delay), 10_000))
    return Responsibilities(photons, score)


def expected_signal(window: Window, delay: Floats, reflectivity: Floats) -> Floats:
    """Return the signal photons that all pixels together should put in each step of the scan's period."""
    steps, place = len(exposure(window.scan, window.step)), window.since_edge(delay) / window.step
    whole = place.astype(int)
    part = place - whole
    total = np.zeros(steps + 1 + window.taps.shape[1])
    for taps, photons in zip(window.taps, reflectivity.T, strict=True):
        begun = np.bincount(whole, photons * (1 - part), steps + 2) + np.bincount(
            whole + 1, photons * part, steps + 2
        )
        total += np.convolve(begun, taps)
    return np.asarray(
        np.bincount(np.arange(len(total)) % steps, total)
        * (exposure(window.scan, window.step) if window.scan.closed else 1)
    )


def least_background(window: Window, reflectivity: Floats) -> float:
    """Return a floor for the background. It keeps logarithms finite, and forgives a rare stray photon."""
    return float(2e-4 * min(reflectivity.sum(axis=-1).mean(), 50) * window.taps.max() / window.ambient.mean())


@kernel
def _correlate(
    starts: Ints,
    times: Floats,
    counts: Floats,
    pixels: Ints,
    gain: Floats,
    level: Floats,
    labels: Ints,
    scores: Floats,
) -> None:
    taps = gain.shape[2]
    padded = np.zeros(len(level) + taps, np.float32)
    for pixel in range(len(scores)):
        padded[:] = 0
        i, stop = starts[pixels[pixel]], starts[pixels[pixel] + 1]
        while i < stop:
            step, count = min(int(times[i]), len(level) - 1), counts[i]
            i += 1
            while i < stop and int(times[i]) == step:
                count += counts[i]
                i += 1
            rung = int(level[step])
            above = count * (level[step] - np.float32(rung))
            target, source = padded[step : step + taps], gain[pixel, rung]
            for tap in range(taps):
                target[tap] += (count - above) * source[tap]
            if above:
                source = gain[pixel, rung + 1]
                for tap in range(taps):
                    target[tap] += above * source[tap]
        row, shifted = scores[pixel], padded[taps - 1 :]
        for k in range(len(labels)):
            row[k] = shifted[np.uint64(labels[k])]


@kernel
def _responsibilities(
    starts: Ints,
    times: Floats,
    counts: Floats,
    pulse: Floats,
    slope: Floats,
    ambient: Floats,
    delay: Floats,
    reflectivity: Floats,
    background: Floats,
    photons: Floats,
    score: Floats,
) -> None:
    bands = pulse.shape[1]
    for pixel in range(len(delay)):
        for i in range(starts[pixel], starts[pixel + 1]):
            lag = (times[i] - delay[pixel]) * FINE
            if lag >= len(pulse) - 1:
                break
            if lag < 0:
                continue
            k = np.uint64(lag + 0.5)
            signal = change = np.float32(0)
            for band in range(bands):
                signal += reflectivity[pixel, band] * pulse[k, band]
                change += reflectivity[pixel, band] * slope[k, band]
            share = counts[i] / (signal + background[pixel] * ambient[min(int(times[i]), len(ambient) - 1)])
            score[pixel] -= share * change
            for band in range(bands):
                photons[pixel, band] += share * reflectivity[pixel, band] * pulse[k, band]
