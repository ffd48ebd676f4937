"""The calls under one window: connected regions of the network's evidence, with their contours."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import correlate1d, find_objects, label
from scipy.special import expit

from ...core.threads import in_threads, spans, widened
from ...core.types import Floats, Mask
from ..recording import Band
from ..timefreq.spectrogram import Spectrogram
from ..tracking import chain
from ..tracking.readings import Estimate, read_peaks
from . import network

BLOCK = 8192  # Frames that the network sees at once.
SECTION = 16 * BLOCK  # Frames over which the noise keeps its colour: 34 s at 250 kHz.
EXCERPTS, EXCERPT = 32, 12  # From which that colour is measured, and the frames in each.
STEPS = (0.1, 0.3, 1, 3)  # The columns that a contour may move in a frame.
FINEST = 0.002  # Columns. The window's side lobes let no peak be placed better.
SECOND_VOICE = 0.1  # Of the power during a call. With less between its harmonics, none is sought.
UNBROKEN = 1e-9  # The chain's chance of silence, within a call.


class Call(NamedTuple):
    """Times are in samples, and frequencies in cycles per sample. A rasp's contour is empty."""

    start: float
    stop: float
    band: Band  # From its fundamental to its strongest part.
    peak: float  # The frequency at the loudest moment.
    power: float  # There.
    snr: float
    channel: int  # The loudest.
    chances: Floats  # That it is a call, in each frame.
    contour: Floats  # Shape (5, point): time, frequency with its two ends, and power.

    def shares_band(self, other: "Call") -> bool:
        return self.band[0] <= other.band[1] and other.band[0] <= self.band[1]

    def followed_by(self, other: "Call") -> "Call":
        return max(self, other, key=lambda call: call.power)._replace(
            start=self.start,
            stop=other.stop,
            band=(min(self.band[0], other.band[0]), max(self.band[1], other.band[1])),
            chances=np.r_[self.chances, other.chances],
            contour=np.c_[self.contour, other.contour],
        )


def find_calls(spectrogram: Spectrogram, band: Band) -> list[Call]:
    """Return the regions in a band, in order of time. One that crosses the edge of a block comes in two."""
    in_band = (spectrogram.frequencies >= band[0]) & (spectrogram.frequencies <= band[1])
    calls = []
    for section in spans(len(spectrogram), SECTION):
        starts = np.linspace(section.start, max(section.stop - EXCERPT, 0), EXCERPTS).astype(int)
        excerpts = [spectrogram.power(slice(start, start + EXCERPT)) for start in np.unique(starts)]
        colour = network.colour_of(np.concatenate(excerpts))

        def search(block: slice, first: int = section.start, colour: Floats = colour) -> list[Call]:
            return _in_block(spectrogram, slice(first + block.start, first + block.stop), colour, in_band)

        for found in in_threads(search, spans(section.stop - section.start, BLOCK), "Listening"):
            calls += found
    return sorted(calls, key=lambda call: call.start)


def _in_block(spectrogram: Spectrogram, block: slice, colour: Floats, in_band: Mask) -> list[Call]:
    wide, inner = widened(block, network.CONTEXT, len(spectrogram))
    powers = spectrogram.powers(wide)
    power = powers.mean(axis=0)
    noise = network.noise_of(power, colour)
    calls = _regions(spectrogram, block, inner, powers, power, noise, in_band)
    # A voice that starts and stops with a call passes for its harmonic, until the true ones are masked.
    hosts = [
        call for call in calls if _mask_harmonics(call, spectrogram, wide.start, power, noise) > SECOND_VOICE
    ]
    spans_of_hosts = np.reshape([call[:2] for call in hosts], (-1, 2))
    for call in _regions(spectrogram, block, inner, powers, power, noise, in_band) if hosts else ():
        if call.contour.size and (abs(spans_of_hosts - call[:2]).max(axis=1) <= 2 * spectrogram.hop).any():
            calls.append(call)
    return calls


def _mask_harmonics(call: Call, spectrogram: Spectrogram, first: int, power: Floats, noise: Floats) -> float:
    """Turn a call's harmonics to noise, in place. Return the share of its frames' power that is left."""
    if call.contour.shape[1] < 2 or not spectrogram.is_real:
        return 0
    frames = np.arange(round(call.start) // spectrogram.hop, round(call.stop) // spectrogram.hop + 2) - first
    frames = frames[(frames >= 0) & (frames < len(power))]
    fundamental = np.interp((first + frames) * spectrogram.hop, *call.contour[:2])[:, None] * spectrogram.bins
    columns, before = np.arange(power.shape[1]), power[frames]
    for order in range(1, 2 + int(len(columns) / max(fundamental.min(), 2))):
        reach = 5 * spectrogram.ridge_width + order * abs(np.gradient(fundamental, axis=0))
        near = abs(columns - order * fundamental) < reach
        # A harmonic sounds for most of the call. Another voice only crosses its place.
        if np.median(np.max(before / noise[frames] * near, axis=1)) > 10:
            power[frames] = np.where(near, noise[frames], power[frames])
    return float((power[frames] - noise[frames]).sum() / before.sum())


def _regions(
    spectrogram: Spectrogram,
    block: slice,
    inner: slice,
    powers: Floats,
    power: Floats,
    noise: Floats,
    in_band: Mask,
) -> list[Call]:
    evidence = network.weigh_calls(network.as_planes(power, noise))
    chance = expit(evidence.call[inner]).repeat(network.BAND_COLUMNS, axis=1) * in_band
    regions, _ = label(chance > 0.5)
    calls = []
    for number, box in enumerate(find_objects(regions), 1):
        inside, centres = regions[box] == number, spectrogram.centres[block][box[0]]
        own, own_noise = power[inner][box[0]], noise[inner][box[0]]
        frame, column = np.unravel_index(np.argmax((own - own_noise)[:, box[1]] * inside), inside.shape)
        column += box[1].start
        low, high = spectrogram.frequencies[box[1]][[0, -1]]
        peak, loudest, contour = spectrogram.frequencies[column], own[frame, column], np.empty((5, 0))
        on_fundamental = np.where(inside, evidence.fundamental[inner][box], -20)
        # Along a fundamental, the network's chances sum to 2 over the columns.
        if (tonal := expit(on_fundamental).sum(axis=1) > 1).any() and tonal.mean() > 1 / 3:
            contour = _contour(spectrogram, on_fundamental, box[1].start, own, own_noise, tonal)
            contour = np.r_[[np.array(centres)[tonal]], contour]
            peak, loudest = contour[[1, 4], contour[4].argmax()]
        channel = powers[:, inner][:, *box][:, inside].sum(axis=1).argmax()
        span = centres[0] - centres.step / 2, centres[-1] + centres.step / 2
        snr, chances = loudest / own_noise[frame, column], (chance[box] * inside).max(axis=1)
        calls.append(Call(*span, (low, high), peak, loudest, snr, int(channel), chances, contour))
    return calls


def _contour(
    spectrogram: Spectrogram, log_odds: Floats, first: int, power: Floats, noise: Floats, tonal: Mask
) -> Floats:
    """Return the fundamental's frequency, its two ends and its power, in the tonal frames."""
    logs = 10 + log_odds - log_odds.max(axis=1, keepdims=True)  # That there is a call is already known.
    path = chain.follow(logs, STEPS[int(np.argmax(chain.evidence(logs, STEPS, UNBROKEN)))], UNBROKEN)
    places, width = np.array(path[:3]) + first, spectrogram.ridge_width
    reading = read_peaks(power, noise, places[0], width)
    # The window pulls a reading towards the inside of a turn, and along a sweep towards its louder part.
    slope, swell = correlate1d([reading.place, np.log(reading.power + 1e-30)], [-0.5, 0, 0.5], mode="nearest")
    turn = correlate1d(reading.place, [1, -2, 1], mode="nearest")
    frames_per_width = spectrogram.width / spectrogram.hop
    pull = frames_per_width**2 * (abs(turn) + abs(slope * swell)) / 2
    ends = (
        Estimate.of(places, reading, width).smoothed(tonal, frames_per_width).with_ends(pull**2 + FINEST**2)
    )
    return np.array([*(spectrogram.frequencies[0] + ends / spectrogram.bins), reading.power])[:, tonal]
