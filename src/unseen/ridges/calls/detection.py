"""The calls under one window: connected regions of the network's evidence, with their contours."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import find_objects, label
from scipy.special import expit

from ...core.threads import in_threads, spans, widened
from ...core.types import Floats, Mask
from ..model import chain
from ..model.readings import Estimate, read_peaks
from ..recording import Band
from ..timefreq.spectrogram import Spectrogram, columns_within, excerpts
from . import network

BLOCK = 8192  # Frames that the network sees at once.
SECTION = 16 * BLOCK  # Frames over which the noise keeps its colour: 34 s at 250 kHz.
EXCERPTS = 32, 12  # From which that colour is measured, and the frames in each.
STEPS = (0.1, 0.3, 1, 3)  # The columns that a contour may move in a frame.
FINEST = 0.002  # Columns. The window's side lobes let no peak be placed better.
# Reflections that overlap most of a call belong in its box, for at most so many frames, or until they fade.
EARLY, FADED = 8, 1e-4
ECHO = 0.01  # Of a call's power. The network misses one such copy in six, once there is a gap before it.
LOCKED = 0.01  # Of a ratio of frequencies. Two steady voices come so near a harmonic's 1 time in 25.
UNBROKEN = 1e-9  # The chain's chance of silence, within a call.


class Call(NamedTuple):
    """Times are in samples, and frequencies in cycles per sample. A rasp's contour is empty."""

    start: float
    stop: float  # Of the direct sound.
    ringing: float  # For how much longer its early reflections sound.
    band: Band  # From its fundamental to its strongest part.
    peak: float  # The frequency at the loudest moment.
    power: float  # There.
    snr: float
    channel: int  # The loudest.
    bins: int  # Of the spectrogram in which it was found.
    chances: Floats  # That it is a call, in each frame.
    crest: Floats  # Shape (2, frame): time, and the frequency that is strongest.
    contour: Floats  # Shape (5, point): time, frequency with its two ends, and power.

    def shares_band(self, other: "Call") -> bool:
        return self.band[0] <= other.band[1] and other.band[0] <= self.band[1]

    def coincides_with(self, other: "Call") -> bool:
        return self.start < other.stop and other.start < self.stop

    def is_another_view_of(self, other: "Call") -> bool:
        return self.bins != other.bins and self.coincides_with(other) and self.shares_band(other)

    def is_reflection_of(self, other: "Call") -> bool:
        """Whether it is fainter and within another's early reflections, or a far fainter copy just after."""
        lag, length = (self.start + self.stop) / 2 - other.stop, self.stop - self.start
        is_copy = self.power < ECHO * other.power and 0.75 < length / (other.stop - other.start) < 1.25
        latest = 2 * length if is_copy else other.ringing
        return self.shares_band(other) and self.power < other.power and 0 < lag < latest

    def comes_before(self, other: "Call") -> bool:
        return self.stop <= other.start and self.shares_band(other)

    def is_locked_to(self, other: "Call") -> bool:
        """Whether it keeps to a harmonic or subharmonic of another, more closely than a second animal can."""
        if not self.coincides_with(other):
            return False
        theirs = np.interp(self.crest[0], *(other.contour[:2] if other.contour.size else other.crest))
        ratios = self.crest[1] / theirs
        multiple = np.round(2 * np.median(ratios)) / 2
        return bool(0 < multiple != 1 and np.median(abs(ratios - multiple)) < LOCKED)

    def followed_by(self, other: "Call") -> "Call":
        return max(self, other, key=lambda call: call.power)._replace(
            start=self.start,
            stop=other.stop,
            ringing=other.ringing,
            band=(min(self.band[0], other.band[0]), max(self.band[1], other.band[1])),
            chances=np.r_[self.chances, other.chances],
            crest=np.c_[self.crest, other.crest],
            contour=np.c_[self.contour, other.contour],
        )


def find_calls(spectrogram: Spectrogram, band: Band) -> list[Call]:
    """Return the regions in a band, in order of time. One that crosses the edge of a block comes in two."""
    calls = []
    for section in spans(len(spectrogram), SECTION):
        some = np.vstack([spectrogram.power(frames) for frames in excerpts(section, *EXCERPTS)])
        search = partial(_in_block, spectrogram, network.colour_of(some), band)
        for found in in_threads(search, spans(section.stop, BLOCK, section.start), "Listening"):
            calls += found
    return sorted(calls, key=lambda call: call.start)


def _in_block(spectrogram: Spectrogram, colour: Floats, band: Band, block: slice) -> list[Call]:
    wide, inner = widened(block, network.CONTEXT, len(spectrogram))
    powers = spectrogram.powers(wide)
    power = powers.mean(axis=0)
    noise = network.noise_of(power, colour)
    evidence = network.weigh_calls(network.as_planes(power, noise))
    searched = inner, columns_within(spectrogram.frequencies, band)
    is_call = np.zeros(power.shape, bool)
    is_call[searched] = evidence.call[searched] > 0
    regions, _ = label(is_call)
    calls = []
    for number, box in enumerate(find_objects(regions), 1):
        (frames, columns), inside = box, regions[box] == number
        times = spectrogram.centres[wide][frames]
        excess = (power[box] - noise[box]) * inside
        frame, column = np.unravel_index(excess.argmax(), excess.shape)
        crest = read_peaks(power[frames], noise[frames], columns.start + excess.argmax(axis=1), 1).place
        peak, loudest = spectrogram.frequencies[columns][column], power[box][frame, column]
        on_fundamental, contour = np.where(inside, evidence.fundamental[box], -20), np.empty((5, 0))
        # Along a fundamental, the network's chances sum to 2 over the columns.
        if (tonal := expit(on_fundamental).sum(axis=1) > 1).mean() > 1 / 3:
            rows = _contour(spectrogram, on_fundamental, columns.start, power[frames], noise[frames], tonal)
            contour = np.r_[[times], rows][:, tonal]
            peak, loudest = contour[[1, 4], contour[4].argmax()]
        after = slice(frames.stop, frames.stop + min(len(times) // 2, EARLY)), columns
        rings = (power[after] > np.maximum(10 * noise[after], FADED * loudest)).any(axis=1)
        calls.append(
            Call(
                start=times[0] - times.step / 2,
                stop=times[-1] + times.step / 2,
                ringing=times.step * int(np.argmin([*rings, False])),
                band=tuple(spectrogram.frequencies[columns][[0, -1]]),
                peak=peak,
                power=loudest,
                snr=loudest / noise[box][frame, column],
                channel=int(powers[:, *box][:, inside].sum(axis=1).argmax()),
                bins=spectrogram.bins,
                chances=expit((evidence.call[box] * inside).max(axis=1)),
                crest=np.array([times, spectrogram.frequencies[0] + crest / spectrogram.bins]),
                contour=contour,
            )
        )
    return calls


def _contour(
    spectrogram: Spectrogram, log_odds: Floats, first: int, power: Floats, noise: Floats, tonal: Mask
) -> Floats:
    """Return the fundamental's frequency, its two ends and its power. `log_odds` begin at column `first`."""
    logs = 10 + log_odds - log_odds.max(axis=1, keepdims=True)  # That there is a call is already known.
    path = chain.follow(logs, STEPS[int(np.argmax(chain.evidence(logs, STEPS, UNBROKEN)))], UNBROKEN)
    places, width = np.array(path[:3]) + first, spectrogram.ridge_width
    reading = read_peaks(power, noise, places[0], width)
    frames_per_width = spectrogram.width / spectrogram.hop
    estimate = Estimate.of(places, reading, width).smoothed(tonal, frames_per_width)
    ends = estimate.with_ends(reading.pull(frames_per_width) ** 2 + FINEST**2)
    return np.array([*(spectrogram.frequencies[0] + ends / spectrogram.bins), reading.power])
