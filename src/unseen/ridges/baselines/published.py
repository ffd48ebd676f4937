"""The published method: pseudo-Bayesian ridge estimation, after Legros (2023)."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import numeric
from ...core.diagnostics import note
from ...core.errors import InputError, check_choice, check_positive, check_whole
from ...core.kernels import kernel
from ...core.progress import progress
from ...core.result import INTERVAL_SDS
from ...core.threads import one_blas_thread, spans, widened
from ...core.types import Floats, Samples
from ..recording import Recording, checked
from ..result import Modes, Result, assemble
from ..timefreq import spectrogram

BINS_PER_SPREAD = 25  # The slides' 500 bins, at a spread of 20.
MEAN_POWER = 1.7  # The beta divergence depends on scale. This is the power of the slides' noisy signal.
WALK = 3.0  # Variance that a ridge's position gains in a step, in bins².
MASK = 10  # A mode is the transform summed over this many bins either side of its ridge.
FLOOR = 1e-14  # Keeps the model's logarithm finite far from the ridge.
BLOCK, LOOK_AHEAD = 8192, 256  # In frames. The backward pass forgets its start well within the look-ahead.
MOST_MODES = 20


class RidgeModel:
    """One ridge's spectrum at every position, and its pseudo-likelihood under a divergence."""

    def __init__(self, spread: float, real: bool, divergence: str, exponent: float) -> None:
        check_choice("divergence", divergence, ("renyi", "beta", "kl"))
        check_positive(exponent=exponent, spread=spread)
        if divergence == "renyi" and exponent == 1:
            raise InputError('The Renyi divergence of exponent 1 is divergence="kl".')
        if not 2 <= spread <= 400:
            raise InputError(f"spread is {spread}; it must be from 2 to 400 samples.")
        self.spread, self.divergence, self.exponent = spread, divergence, exponent
        self.bins = round(BINS_PER_SPREAD * spread)
        self.frequency = spectrogram.frequencies(self.bins, real)
        self.outline = np.exp(-((2 * np.pi * spread * (self.frequency[:, None] - self.frequency)) ** 2))
        self.shape = (self.outline + FLOOR) / (self.outline + FLOOR).sum(axis=0)  # (bin, position)

    def scores(self, power: Floats) -> Floats:
        """Return the log pseudo-likelihood of each position: minus the cross-entropy."""
        g, a = self.shape, self.exponent
        if self.divergence == "kl":
            return np.asarray(power @ np.log(g))
        if self.divergence == "beta":
            return np.asarray((1 + a) / a * power @ g**a - np.sum(g ** (1 + a), axis=0))
        return np.asarray(np.log(power**a @ g ** (1 - a) + 1e-300) / (1 - a))

    def without(self, power: Floats, ridge: Floats) -> Floats:
        """Sequential demodulation: take a ridge's energy out of the spectrogram."""
        nearest = np.round(ridge).astype(int)
        height = np.take_along_axis(power, nearest[:, None], axis=1)
        return np.asarray(np.maximum(power - 2 * height * np.sqrt(self.outline)[nearest], 0))

    def vague(self) -> Floats:
        """Return the mean and variance of a position about which nothing is known."""
        return np.array([len(self.frequency) / 2, 100.0 * len(self.frequency) ** 2])

    def in_cycles(self, position: Floats) -> Floats:
        return np.asarray(self.frequency[0] + position / self.bins)


@kernel
def follow(scores: Floats, state: Floats) -> Floats:
    """Filter a Gaussian random walk, matching moments at each frame. Return (frame, mean and variance)."""
    states, weight = np.empty((len(scores), 2)), np.empty(scores.shape[1])
    mean, variance = state[0], state[1]
    for frame in range(len(scores)):
        best = -1e300
        for u in range(len(weight)):
            weight[u] = scores[frame, u] - (u - mean) ** 2 / (2 * (variance + WALK))
            best = max(best, weight[u])
        total = first = second = 0.0
        for u in range(len(weight)):
            if weight[u] > best - 30:
                share = np.exp(weight[u] - best)
                total, first, second = total + share, first + share * u, second + share * u * u
        mean = first / total
        variance = max(second / total - mean * mean, 0.0)
        states[frame, 0], states[frame, 1] = mean, variance
    return states


class Tracker:
    """The forward pass for one ridge, fed block by block.

    A frame needs the samples up to four spreads after it, so the answers lag the input by that much.

    Parameters
    ----------
    rate
        Samples a second. Without it, frequencies are in cycles per sample.
    divergence, exponent, spread
        As in `pseudo_bayes`.
    power
        The signal's mean power. Only the beta and KL divergences depend on it.

    Examples
    --------
    >>> tracker = Tracker(rate=1000)
    >>> tone = np.cos(2 * np.pi * 120 * np.arange(600) / 1000)
    >>> hertz = np.concatenate([tracker.feed(tone[:250]), tracker.feed(tone[250:]), tracker.finish()])
    >>> len(hertz), round(hertz[300])
    (600, 120)
    """

    def __init__(
        self,
        rate: float | None = None,
        *,
        divergence: str = "renyi",
        exponent: float = 0.5,
        spread: float = 20,
        power: float = MEAN_POWER,
    ) -> None:
        check_positive(rate=rate, power=power)
        self._models = {real: RidgeModel(spread, real, divergence, exponent) for real in (True, False)}
        self._rate, self._gain = rate or 1.0, np.sqrt(MEAN_POWER / power)
        self._lag = len(spectrogram.window(spread)) // 2
        self._held: Samples = np.zeros(self._lag)
        self._state: Floats | None = None

    def feed(self, block: ArrayLike) -> Floats:
        """Take the next samples, and return the frequency at each frame that they complete."""
        block = numeric("block", block, allow_complex=True)
        if block.ndim != 1 or not np.isfinite(block).all():
            raise InputError("A block must be one channel of finite numbers.")
        if self._state is not None and np.iscomplexobj(block) > np.iscomplexobj(self._held):
            raise InputError("This stream began as real, so its blocks cannot be complex.")
        self._held = np.concatenate([self._held, self._gain * block])
        centres = range(self._lag, len(self._held) - self._lag)
        if not centres:
            return np.empty(0)
        model = self._models[not np.iscomplexobj(self._held)]
        scores = model.scores(spectrogram.power(self._held, model.spread, model.bins, centres))
        states = follow(scores, model.vague() if self._state is None else self._state)
        self._held, self._state = self._held[len(centres) :], states[-1]
        return self._rate * model.in_cycles(states[:, 0])

    def finish(self) -> Floats:
        """Return the frequencies of the last frames, as if silence followed."""
        return self.feed(np.zeros(self._lag))


def pseudo_bayes(
    recording: Recording,
    *,
    count: int | None = None,
    divergence: Literal["renyi", "beta", "kl"] = "renyi",
    exponent: float = 0.5,
    spread: float = 20,
) -> Result:
    """Extract ridges one after another, by the pseudo-Bayesian method of Legros (2023).

    Parameters
    ----------
    recording
        One channel, with no missing samples.
    count
        How many modes. Otherwise it is read from the spectrogram's short-term Renyi entropy.
    divergence
        "renyi", "beta" or "kl".
    exponent
        The divergence's alpha or beta.
    spread
        The Gaussian window's standard deviation, in samples.
    """
    settings = {"count": count, "divergence": divergence, "exponent": exponent, "spread": spread}
    samples, real = checked(recording).single(), recording.is_real
    model = RidgeModel(spread, real, divergence, exponent)
    if recording.missing:
        raise InputError(f"{recording.missing} samples are missing (NaN), which this method cannot bridge.")
    if not (peak := np.abs(samples).max()):
        raise InputError("Every sample is zero.")
    samples = samples / np.float64(peak)
    gain = np.sqrt(MEAN_POWER / np.mean(np.abs(samples) ** 2))
    notes = [
        note("uncalibrated", "The intervals are the spread of a pseudo-posterior, and are not calibrated.")
    ]
    if count is None:
        count = entropy_count(samples, model)
        notes.append(
            note(
                "mode-count",
                f"The short-term Renyi entropy suggests {count} modes. Fast sweeps raise that figure.",
            )
        )
    check_whole("count", count, 1, MOST_MODES)
    position, variance = np.empty((2, count, len(samples)))
    analytic = np.empty((count, len(samples)), complex)
    states = [model.vague()] * count
    with one_blas_thread():
        for span in progress(spans(len(samples), BLOCK), "Following ridges"):
            centres = range(span.start, widened(span, LOOK_AHEAD, len(samples))[0].stop)
            kept = slice(span.stop - span.start)
            spectrum = gain * spectrogram.transform(samples, spectrogram.window(spread), model.bins, centres)
            spectrum = spectrogram.in_order(spectrum, real)
            power = np.abs(spectrum) ** 2
            for mode in range(count):
                scores = model.scores(power)
                forward = follow(scores, states[mode])
                corrected = follow(np.ascontiguousarray(scores[::-1]), forward[-1])[::-1]
                states[mode] = forward[kept][-1]
                position[mode, span], variance[mode, span] = corrected[kept].T
                power = model.without(power, corrected[:, 0])
                mask = abs(np.arange(power.shape[1]) - np.round(position[mode, span, None])) <= MASK
                masked = spectrogram.istft(spectrum[kept] * mask, spread=spread)
                analytic[mode, span] = masked * power.shape[1] / model.bins * (2 if real else 1) * peak / gain
    frequency, half_width = model.in_cycles(position), INTERVAL_SDS * np.sqrt(variance + 1 / 12) / model.bins
    modes = Modes(
        range(len(samples)),
        np.array([frequency, frequency - half_width, frequency + half_width]),
        np.abs(analytic),
        waveform=analytic.real if real else analytic,
    )
    return assemble("pseudo_bayes", recording, modes, spread, None, notes, settings)


def entropy_count(samples: Samples, model: RidgeModel) -> int:
    """Count modes as Sucic, Saulig and Boashash (2011) do: each doubling adds a bit of Renyi entropy."""
    order, spread = 3, 0.6 * model.spread  # In a shorter window, a sweep looks less like several tones.
    centres = range(0, len(samples), 1 + len(samples) // 2000)
    power = spectrogram.power(samples, spread, model.bins, centres)
    # Noise would count as modes. Its power is exponential, so the lower quartile gives its mean.
    power = np.maximum(power - np.quantile(power, 0.25) / -np.log(0.75), 0)
    energy = power.sum(axis=1)
    if not (loud := energy > 0.1 * energy.mean()).any():
        return 1
    tone = np.exp(-((2 * np.pi * spread * np.fft.fftfreq(model.bins)) ** 2))
    tone /= tone.sum()
    counts = (np.sum((power[loud] / energy[loud, None]) ** order, axis=1) / np.sum(tone**order)) ** (
        1 / (1 - order)
    )
    # The errors are nearly all upward, so a low quantile is truer than the mean.
    return int(np.clip(np.quantile(counts, 0.25) + 0.3, 1, MOST_MODES))
