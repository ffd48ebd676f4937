"""The fundamental of a voice, an instrument or a pulse, from all its harmonics at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.fft
from scipy.ndimage import maximum_filter1d

from ...core.errors import InputError, check_positive
from ...core.threads import in_threads, one_blas_thread, spans, widened
from ...core.types import Floats, Ints, Samples
from ..model.cells import log_ratio, noise_colour
from ..recording import Band, Recording, checked
from ..result import Result
from ..timefreq import spectrogram
from ..timefreq.baseband import check_not_silent, to_baseband
from ..timefreq.windows import given_spread
from . import chain
from .methods import as_result
from .readings import Reading, read_peaks, refined

HARMONICS = np.arange(1, 11)
SOUNDING = 0.9 * 0.8 ** (HARMONICS - 1.0)  # A prior: the chance that each stands clear of its surroundings.
SURE = 5.0  # Nats. One harmonic tells no more than this, however loud it is.
PURE = -9.0  # A prior: the log odds of a pure tone, which has no harmonics to miss.
PER_OCTAVE = 48  # Fundamentals tried.
FEWEST_CYCLES, MOST_CYCLES = 0.5, 16.0  # In a spread. With fewer, the harmonics run together.
BINS_PER_SPREAD, FRAMES_PER_SPREAD = 16, 2
STEP = 1.5  # A prior: how far the pitch moves in a frame, among those tried.
SWITCH = 0.01  # A prior: the chance in each frame that the voice starts or stops.
TRIAL_FRAMES = 64  # A unit of cost: on which each window is tried.
BREVITY = (
    0.4  # A prior: a window must beat a shorter one by this power of their ratio, since it blurs changes.
)
FRAMES, OVERLAP = 1000, 50  # Of a block.
RING, RINGING = 1.2e-3, 81  # A prior: a loud sound leaves this share of its power, for this many frames.
SHARE = 0.4  # Of each frame's evidence. Overlapping frames repeat each other.
LEAKAGE = 1e-4  # A prior: the share of a frame's peak that strays into every cell.


def pitch(
    recording: Recording, *, band: Band | None = None, window: float | None = None, slew: float | None = None
) -> Result:
    """Follow the fundamental frequency, even where it is weak or missing. It needs no settings.

    `presence` is the probability that there is a pitch. Below a half, its frequency is NaN.

    Parameters
    ----------
    recording
        One channel of real samples.
    band
        Where the fundamental lies, in hertz.
    window
        The standard deviation of the Gaussian window, in seconds. Otherwise the data choose.
    slew
        The fastest that the pitch can change, in hertz a second.
    """
    settings = {"band": band, "window": window, "slew": slew}
    samples, (low, high) = checked(recording).single(), recording.in_cycles(band)
    check_positive(slew=slew)
    if not recording.is_real:
        raise InputError("A pitch needs real samples. For complex ones, use `track` or `harmonics`.")
    top = min((HARMONICS[-1] + 1) * high, 0.5)
    with one_blas_thread():
        base = to_baseband(samples[:, None], (0, top))
        check_not_silent(base)
        sound, inner = base.samples[:, 0].astype(np.float32), base.inner((low, high))
        spread = given_spread(window, recording, base)
        sieve = Sieve(sound, inner, spread) if spread else clearest_sieve(sound, inner)
        found = sieve.follow(slew and slew * (base.factor / recording.clock) ** 2)
    found[:3] = (found[:3] / base.factor).clip(low, high)
    found[3] *= base.scale
    found[4] *= base.present[:: sieve.centres.step, 0]
    times = range(0, len(sound) * base.factor, sieve.centres.step * base.factor)
    highest = np.max(found[0], where=found[4] >= 0.5, initial=0)
    shown = 0, min(5 * highest or top, top)
    return as_result("pitch", recording, times, found[:, None], sieve.spread * base.factor, shown, settings)


@dataclass(frozen=True)
class Sieve:
    """Every fundamental in a band, tried on the same frames."""

    samples: Samples
    band: Band
    spread: int

    @cached_property
    def tried(self) -> Floats:
        high = min(self.band[1], MOST_CYCLES / self.spread, 0.45)
        low = min(max(self.band[0], FEWEST_CYCLES / self.spread), high / 1.001)
        return np.geomspace(low, high, 2 + int(PER_OCTAVE * np.log2(high / low)))

    @property
    def bins(self) -> int:
        return int(scipy.fft.next_fast_len(BINS_PER_SPREAD * self.spread, True))

    @property
    def centres(self) -> range:
        return range(0, len(self.samples), max(self.spread // FRAMES_PER_SPREAD, 1))

    def power(self, centres: range | Ints) -> tuple[Floats, Floats]:
        """Return the spectrogram as far as any harmonic reaches, and the steady noise in it."""
        reach = int((HARMONICS[-1] + 1) * self.tried[-1] * self.bins) + 2
        power = spectrogram.power(self.samples, self.spread, self.bins, centres)[:, :reach]
        return power, noise_colour(power, 4 * BINS_PER_SPREAD)

    def log_ratio(self, power: Floats, noise: Floats, consecutive: bool = True) -> Floats:
        """Return the log likelihood of each fundamental against none, shape (frame, tried).

        Each harmonic is weighed against the steady noise, or the valleys beside it if they are higher.
        """
        power = np.ascontiguousarray(power.T)
        loudest = power.max(axis=0)
        floor = noise[:, None] + np.float32(LEAKAGE) * loudest
        if consecutive:  # A loud sound rings on in the room.
            floor += np.float32(RING) * maximum_filter1d(loudest, RINGING)
        total = np.zeros((len(self.tried), power.shape[1]), np.float32)
        alone = np.full_like(total, PURE)

        def columns(multiple: float) -> Ints:
            return np.round(multiple * self.tried * self.bins).astype(int)

        below = power[columns(0.5)]
        for harmonic, chance in zip(HARMONICS.tolist(), SOUNDING.astype(np.float32), strict=True):
            if not (count := np.searchsorted(columns(harmonic), len(power) - 1)):
                break
            peak, above = (
                columns(harmonic)[:count],
                power.take(columns(harmonic + 0.5)[:count], 0, mode="clip"),
            )
            around = np.maximum((below[:count] + above) * np.float32(0.5), floor[peak])
            logs = log_ratio(power[peak] / around)
            if harmonic == 1:
                alone[:count] = np.minimum(logs + np.float32(PURE), np.float32(SURE))
            ratio = np.exp(np.minimum(logs, np.float32(SURE)))
            total[:count] += np.log(1 + chance * (ratio - 1))
            below = above
        return np.asarray(np.maximum(total, alone).T)

    def follow(self, slew: float | None = None) -> Floats:
        """Return the fundamental, its two ends, its amplitude and its presence, in each frame."""
        hop, width = self.centres.step, self.bins / (2 * np.pi * self.spread)
        spacing = np.diff(self.tried).mean()
        step = STEP if slew is None else float(np.clip(slew * hop / (2 * spacing), 0.2, 4 * STEP))

        def follow_block(block: slice) -> Floats:
            wide, inner = widened(block, OVERLAP, len(self.centres))
            power, noise = self.power(self.centres[wide])
            logs = self.log_ratio(power, noise) * np.float32(SHARE)
            path = chain.follow(logs, step, SWITCH)
            places = self.bins * np.array(
                [np.interp(end, np.arange(len(self.tried)), self.tried) for end in path[:3]]
            )
            reading = _agreed(power, noise, places[0], width)
            ends = refined(places, reading, path.presence >= 0.5, width / 2, self.spread / hop) / self.bins
            return np.array([*ends, 2 * np.sqrt(reading.power), path.presence])[:, inner]

        return np.concatenate(in_threads(follow_block, spans(len(self.centres), FRAMES), "Following"), axis=1)


def clearest_sieve(samples: Samples, band: Band) -> Sieve:
    """Try a ladder of windows on the louder frames, and return the one in which harmonics stand out best."""
    shortest = max(2 * FEWEST_CYCLES / band[1], 4)
    longest = max(min(len(samples) / 10, MOST_CYCLES / 4 / max(band[0], 1e-9), 100_000), shortest)
    loudness = np.sqrt(np.add.reduceat(np.diff(samples) ** 2, np.arange(0, len(samples) - 1, 16))).cumsum()
    centres = 16 * np.searchsorted(loudness, (np.arange(TRIAL_FRAMES) + 0.5) / TRIAL_FRAMES * loudness[-1])
    sieves, scores = [], []
    for spread in np.unique(np.round(shortest * 2 ** np.arange(0, np.log2(longest / shortest) + 0.01, 0.5))):
        sieves.append(sieve := Sieve(samples, band, int(spread)))
        scores.append(
            np.maximum(sieve.log_ratio(*sieve.power(centres), False).max(axis=1) - 3, 0).mean()
            / spread**BREVITY
        )
        if scores[-1] < 0.6 * max(scores) and max(scores) * spread**BREVITY > SURE:
            break  # Well past a clear peak. Longer windows cost more, and only blur it.
    return sieves[int(np.argmax(scores))]


def _agreed(power: Floats, noise: Floats, fundamental: Floats, width: float) -> Reading:
    """Read every harmonic, and pool them. Where they disagree by more than the noise, the precision falls."""
    expected = fundamental[:, None] * HARMONICS
    peaks = read_peaks(
        power, noise + np.float32(30 * LEAKAGE) * power.max(axis=1, keepdims=True), expected, width
    )
    heard = expected < power.shape[1] - 2
    places = peaks.place / HARMONICS
    # A peak of noise alone says nothing, however sharp it is.
    weight = (
        heard * HARMONICS**2 * np.maximum(peaks.precision - 12 / width**2, 1e-6 * peaks.precision) + 1e-12
    )
    place = np.average(places, 1, weight)
    scatter = np.sum(weight * (places - place[:, None]) ** 2, axis=1) / 3
    return Reading(place, weight.sum(axis=1) / np.maximum(scatter, 1), np.sum(heard * peaks.power, axis=1))
