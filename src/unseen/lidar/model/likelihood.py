"""The likelihood of the photons. In pixel n, with its own offset already subtracted,

    count(t) ~ Poisson( w_n(t) · [ λ_n(t) + Σ_l r_nl g_l(t - d_n) ] ),    λ_n(t) = b_n s(t) + other returns

Divide it by the likelihood of λ alone. The exposure w and every empty bin then cancel from the photons' sum:

    log ratio(d) = Σ_i log(1 + Σ_l r_l g_l(t_i - d) / λ(t_i)) - Σ_l r_l ∫ w(t) g_l(t - d) dt

`log_ratio` gives it at every label, and `responsibilities` at any one delay, with its slope and curvature.
Reflectivity is in expected photons for each band, and background in expected photons over the period.
"""

from typing import NamedTuple

import numpy as np

from ...core.kernels import kernel
from ...core.threads import in_threads, spans
from ...core.types import Floats, Ints
from .histograms import exposure
from .window import FINE, Window

LEAST_LOG = -27.0  # No label is ruled out by more, so that products of a few stay within single precision.
SAME_RATE = 0.01  # A tolerance: photons whose λ agree to this share use one table of logarithms.
FAINTEST, PER_NAT, RUNGS = -8.0, 10, 261  # The tabled values of log(r / λ).
BRIGHTNESS_SHAPE = 4.0  # Of a gamma prior: a pixel's brightness is known from its neighbours to about a half.
NUDGE = 0.1  # Steps, for the slope of the recorded share.
Photons = tuple[Ints, Floats, Floats, Floats]


def log_ratio(
    window: Window, pixels: Ints, reflectivity: Floats, background: Floats, scores: Floats | None = None
) -> Floats:
    """Return the log likelihood ratio of a surface against none, as (pixel, label)."""
    reflectivity, background = _single(reflectivity, background)
    if scores is None:
        scores = np.empty((len(pixels), len(window.labels)), np.float32)
    taps = np.ascontiguousarray(window.taps[:, ::-1], np.float32)
    _correlate(window.photons, window.ambient, taps, window.labels, pixels, reflectivity, background, scores)
    recorded = window.recorded(pixels[:, None], window.labels[None])
    scores -= np.einsum("pb,plb->pl", reflectivity, recorded, optimize=True)
    scores *= window.weight[pixels, None]
    return scores


def relative(scores: Floats) -> Floats:
    """Turn log likelihoods, in place, into likelihoods whose largest in each pixel is 1. Return its log."""
    top = scores.max(axis=-1, keepdims=True)
    scores -= top
    np.exp(np.maximum(scores, LEAST_LOG, out=scores), out=scores)
    return np.asarray(top[..., 0])


class Responsibilities(NamedTuple):
    """What a surface at one delay makes of its pixel's photons."""

    photons: Floats  # (pixel, band): how many it expects are its own.
    purity: Floats  # The share of a change in reflectivity that would show in that count.
    recorded: Floats  # ∫ w g.
    weight: Floats  # Of the pixel's evidence: see `Window.weight`.
    log_gain: Floats  # The photons' sum in the log ratio.
    score: Floats  # The log ratio's slope in the delay.
    information: Floats  # Its expected curvature, given those photons.

    def log_ratio(self, reflectivity: Floats) -> Floats:
        """Return the log ratio, with the pixel's own brightness fitted by one EM step under a gamma prior."""
        claimed, expected = (
            np.einsum("pb->p", self.photons),
            np.einsum("pb,pb->p", reflectivity, self.recorded),
        )
        shape = BRIGHTNESS_SHAPE + claimed.astype(float)
        ratio = self.log_gain - claimed + shape * np.log(shape / (BRIGHTNESS_SHAPE + expected))
        return np.asarray(self.weight * ratio)

    def scoring_step(self, window: Window) -> Floats:
        """Return the move in delay that Fisher scoring asks for, within the reach of the pulse."""
        return np.clip(self.score / self.information, -4 * window.width, 4 * window.width).astype(np.float32)


def responsibilities(
    window: Window, delay: Floats, reflectivity: Floats, background: Floats, pixels: Ints | None = None
) -> Responsibilities:
    """Share each photon between the bands and λ, in proportion to their rates."""
    pixels = np.arange(len(delay)) if pixels is None else pixels
    delay, reflectivity, background = _single(delay, reflectivity, background)
    photons, purity = np.zeros((2, *reflectivity.shape), np.float32)
    sums, tables = np.zeros((len(delay), 3)), window.remembered(_tables)

    def work(part: slice) -> None:
        surfaces = pixels[part], delay[part], reflectivity[part], background[part]
        _share(window.photons, window.ambient, tables, *surfaces, photons[part], purity[part], sums[part])

    in_threads(work, spans(len(delay), 10_000))
    log_gain, score, information = sums.T
    recorded = window.recorded(pixels, delay)
    if window.scan.gate is not None:  # A pulse that is cut off brings fewer photons if it moves outward.
        change = window.recorded(pixels, delay + NUDGE) - window.recorded(pixels, delay - NUDGE)
        score = score - np.sum(photons / np.maximum(recorded, 0.02) * change, axis=1) / (2 * NUDGE)
    weight = window.weight[pixels]
    return Responsibilities(photons, purity, recorded, weight, log_gain, score, information + 1e-9)


def expected_signal(window: Window, delay: Floats, reflectivity: Floats) -> Floats:
    """Return the signal photons that all pixels together should put in each step of the scan's period."""
    (lit,) = exposure(window.scan, window.step)
    whole, part = np.divmod(window.since_edge(delay) / window.step, 1)
    begins = whole.astype(int)
    total = np.zeros(len(lit) + 1 + window.taps.shape[1])
    for taps, photons in zip(window.taps, reflectivity.T, strict=True):
        begun = np.bincount(begins, photons * (1 - part), len(lit) + 2)
        total += np.convolve(begun + np.bincount(begins + 1, photons * part, len(lit) + 2), taps)
    summed = np.bincount(np.arange(len(total)) % len(lit), total)
    return np.asarray(summed * (lit > 0))


def least_background(window: Window, reflectivity: Floats) -> float:
    """Return a floor for the background. It keeps logarithms finite, and forgives a rare stray photon."""
    return float(2e-4 * min(reflectivity.sum(axis=-1).mean(), 50) * window.taps.max() / window.ambient.mean())


def _single(*arrays: Floats) -> list[Floats]:
    return [np.ascontiguousarray(array, np.float32) for array in arrays]


def _tables(window: Window) -> tuple[Floats, ...]:
    """Return the pulse, its slope, purity and a photon's information by contrast, and its peaks."""
    slope = np.gradient(window.pulse, axis=0) * FINE
    pulse = window.pulse[::4].T[:, None] + 1e-12
    share = 1 / (1 + np.exp(-FAINTEST - np.arange(RUNGS, dtype=np.float32) / PER_NAT)[:, None] / pulse)
    purity = (share * pulse).sum(axis=2) / pulse.sum(axis=2)
    information = (share * slope[::4].T[:, None] ** 2 / pulse).sum(axis=2) / pulse.sum(axis=2)
    return tuple(_single(window.pulse, slope, purity, information, window.taps.argmax(axis=1)[None]))


@kernel
def _log(x: float) -> float:
    """The logarithm to seven digits, in arithmetic that vectorises."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(bits - 0x3F3504F3) >> 23  # Leaves a mantissa between 1/√2 and √2.
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    t = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    series = np.float32(2) + t * t * (
        np.float32(2 / 3) + t * t * (np.float32(2 / 5) + t * t * np.float32(2 / 7))
    )
    return np.float32(np.int32(exponent)) * np.float32(0.6931472) + t * series  # type: ignore[return-value]


@kernel
def _correlate(
    photons: Photons,
    ambient: Floats,
    reversed_taps: Floats,
    labels: Ints,
    pixels: Ints,
    reflectivity: Floats,
    background: Floats,
    scores: Floats,
) -> None:
    starts, times, counts, others = photons
    bands, taps = reversed_taps.shape
    padded = np.zeros(len(ambient) + taps, np.float32)
    signal, gain = np.empty(taps, np.float32), np.empty(taps, np.float32)
    for row in range(len(pixels)):
        padded[:], signal[:], tabled = 0, 0, np.float32(0)
        for band in range(bands):
            for tap in range(taps):
                signal[tap] += reflectivity[row, band] * reversed_taps[band, tap]
        i, stop = starts[pixels[row]], starts[pixels[row] + 1]
        while i < stop:
            step, count, other = min(int(times[i]), len(ambient) - 1), counts[i], others[i]
            i += 1
            while i < stop and int(times[i]) == step:
                count += counts[i]
                other = max(other, others[i])
                i += 1
            rate = background[row] * ambient[step] + other
            if abs(rate - tabled) > SAME_RATE * rate:
                tabled = rate
                for tap in range(taps):
                    gain[tap] = _log(np.float32(1) + signal[tap] / rate)
            target = padded[step : step + taps]
            for tap in range(taps):
                target[tap] += count * gain[tap]
        out, shifted = scores[row], padded[taps - 1 :]
        for k in range(len(labels)):
            out[k] = shifted[np.uint64(labels[k])]


@kernel
def _share(
    photons: Photons,
    ambient: Floats,
    tables: tuple[Floats, ...],
    pixels: Ints,
    delay: Floats,
    reflectivity: Floats,
    background: Floats,
    claimed: Floats,
    purity: Floats,
    sums: Floats,
) -> None:
    starts, times, counts, others = photons
    pulse, slope, purities, informations, peaks = tables
    bands, last = pulse.shape[1], len(ambient) - 1
    for row in range(len(pixels)):
        log_gain = score = beneath = 0.0
        own, first, stop = 1e-3, starts[pixels[row]], starts[pixels[row] + 1]
        for i in range(first + np.searchsorted(times[first:stop], delay[row]), stop):
            lag = (times[i] - delay[row]) * np.float32(FINE)
            if lag >= len(pulse) - 1:
                break
            k = np.uint64(lag + np.float32(0.5))
            signal = change = np.float32(0)
            for band in range(bands):
                signal += reflectivity[row, band] * pulse[k, band]
                change += reflectivity[row, band] * slope[k, band]
            signal += change * (lag - np.float32(k)) / np.float32(FINE)
            rate = background[row] * ambient[min(int(times[i]), last)] + others[i]
            if signal < np.float32(1e-4) * rate:
                continue
            share = counts[i] / (signal + rate)
            log_gain += counts[i] * _log(np.float32(1) + signal / rate)
            score -= share * change
            own += share * signal
            beneath += share * signal * others[i]
            for band in range(bands):
                claimed[row, band] += share * reflectivity[row, band] * pulse[k, band]
        sums[row, 0], sums[row, 1] = log_gain, score
        for band in range(bands):
            peak = min(max(int(delay[row] + peaks[0, band]), 0), last)
            contrast = _log(
                reflectivity[row, band] / (background[row] * ambient[peak] + beneath / own) + 1e-9
            )
            rung = min(max(int((contrast - FAINTEST) * PER_NAT + 0.5), 0), RUNGS - 1)
            purity[row, band] = purities[band, rung]
            sums[row, 2] += claimed[row, band] * informations[band, rung]
