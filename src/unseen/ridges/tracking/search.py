"""The search for a pitch: its candidates under one window, and the choice of that window."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.result import INTERVAL_SDS
from ...core.threads import in_threads, spans, widened
from ...core.types import Floats, Ints
from ..model import chain
from ..model.readings import HARMONICS, Estimate, read_harmonics
from ..recording import Band
from ..timefreq.baseband import Baseband
from ..timefreq.spectrogram import Spectrogram
from ..timefreq.windows import shortest_good
from . import network

STEP, SWITCH = 1.2, 0.05  # Of the chain: a typical slope in candidates a frame, and the chance to stop.
NEAR = 3.0  # Candidates. A pitch is present with the chance that it lies so near to the chain's path.
TYPICAL = 0.25  # Of a reading's variance, which rare errors set. With all of it, slow tones lose precision.
FRAMES = 512  # In a block.
EXCERPTS, EXCERPT = 6, 48  # On which each window is tried, and the frames in each.
CLEAR = 0.6  # Their mean chance of a pitch, beyond which a window is taken seriously.
NEARLY = 0.75  # A longer window smears a voice into its pauses, and so scores more with no more right.
LOUD = 0.5  # Of the loudest pitch's amplitude.
PURE = 0.03  # Of its amplitude: the overtones that even a pure tone is credited with.
BELOW = 2.4  # With no band, the candidates reach this many times lower than the usual pitch.


class Heard(NamedTuple):
    chances: Floats  # Of each candidate, in each frame.
    several: Floats
    doubt: Floats
    power: Floats  # Under the middle window.
    noise: Floats


class Survey(NamedTuple):
    chance: float  # Of a pitch, with loud frames counting most.
    loudness: Floats  # The mean amplitude of all its harmonics, and of its overtones alone.
    pitch: Floats  # In each frame.
    amplitude: Floats


@dataclass(frozen=True)
class PitchSearch:
    """The candidates in a band, as they are seen through one window. All is in the recording's samples."""

    base: Baseband
    band: Band
    width: float
    sway: float = 0  # The frequency of a louder tone that was passed over.
    heard: dict[range, Heard] = field(default_factory=dict)  # The excerpts on which it was tried.

    @cached_property
    def spectrograms(self) -> list[Spectrogram]:
        samples = self.base.samples.astype(np.float32, copy=False)
        return network.spectrograms_for(samples, self.width / self.base.factor)

    @cached_property
    def candidates(self) -> slice:
        """Those in the band and just beside it. The network needs an octave, and an even number."""
        first, stop = np.searchsorted(network.CANDIDATES / self.width, self.band) + np.array([-1, 1])
        count = int(np.clip(2 * ((stop - first + 1) // 2), network.PER_OCTAVE, len(network.CANDIDATES)))
        first = int(np.clip((first + stop - count) // 2, 0, len(network.CANDIDATES) - count))
        return slice(first, first + count)

    @cached_property
    def tried(self) -> Floats:
        """Their frequencies."""
        return np.asarray(network.CANDIDATES[self.candidates] / self.width)

    def hear(self, frames: range) -> Heard:
        if frames in self.heard:
            return self.heard[frames]
        powers = [spectrogram.power(slice(frames.start, frames.stop)) for spectrogram in self.spectrograms]
        noise, view = network.noise_of(powers[-1]), self.spectrograms[1]
        levels = network.as_levels(powers, noise, view.width * view.frequencies)
        chances, doubt = network.weigh_pitches(levels, self.candidates)
        margin = 2 ** (1 / network.PER_OCTAVE)
        in_band = (self.tried * margin > self.band[0]) & (self.tried / margin < self.band[1])
        return Heard(chances[:, :-2] * in_band, chances[:, -1], doubt, powers[1], noise * network.WINDOWS[-1])

    def survey(self, moments: Ints) -> Survey:
        """Listen around some samples, or to the whole of a short recording."""
        view, every, factor = self.spectrograms[1], range(len(self.spectrograms[1])), self.base.factor
        starts = np.clip(moments // (view.hop * factor) - EXCERPT // 2, 0, len(every) - EXCERPT)
        for frames in [every] if len(every) <= FRAMES else [every[start:][:EXCERPT] for start in starts]:
            self.heard[frames] = self.hear(frames)
        chances, several, doubt, power, noise = map(np.concatenate, zip(*self.heard.values(), strict=True))
        pitch, chance = self.tried[chances.argmax(axis=1)], chances.sum(axis=1) + several
        columns = view.bins * factor * pitch
        total = read_harmonics(power, noise, columns, view.ridge_width, 0 * doubt).power
        amplitude = self.base.scale * ((chance > 0.5) * np.sqrt(total) + 1e-30)
        comb = np.outer(columns, np.arange(2, HARMONICS + 1, 0.5)).round().astype(int)
        teeth = np.take_along_axis(power, comb.clip(0, power.shape[1] - 1), 1)
        shares = np.sum(teeth[:, ::2] - teeth[:, 1::2], axis=1) / (total + 1e-30)
        # The median, since a voice above a pure tone crosses its overtones now and then.
        overtones = np.quantile(shares, 0.5, weights=amplitude, method="inverted_cdf")
        loudness = amplitude.mean() * np.sqrt(np.r_[1, overtones].clip(PURE**2))
        overall = np.average(chance, weights=np.sqrt(power.sum(axis=1)) + 1e-30)
        return Survey(float(overall), loudness, pitch, amplitude)

    def follow(self, slew: float | None = None) -> Floats:
        """Return rows of time, pitch, its two ends, amplitude, presence, and the chance of several voices."""
        view = self.spectrograms[1]
        hop = view.hop * self.base.factor
        step = min(slew * hop / np.diff(self.tried).mean() / 3, 2 * STEP) if slew else STEP
        blocks = in_threads(lambda block: self._follow(block, step), spans(len(view), FRAMES), "Following")
        rows = np.concatenate(blocks, axis=1)
        # The recording's ends cut two frames' windows, so within their intervals these follow the next two.
        for pitch, low, high, _, presence, _ in (rows, rows[:, ::-1]) if len(view) > 4 else ():
            trend = pitch[2] + (pitch[2] - pitch[3]) * np.array([2, 1])
            pitch[:2] += presence[2:4].min() * (trend.clip(low[:2], high[:2]) - pitch[:2])
        return np.vstack([hop * np.arange(len(view)), rows])

    def _follow(self, block: slice, step: float) -> Floats:
        """The chain picks the candidates, whose mean is then refined by reading the harmonics."""
        view, index = self.spectrograms[1], np.arange(len(self.tried))
        bins, width = view.bins * self.base.factor, view.ridge_width
        wide, inner = widened(block, network.CONTEXT, len(view))
        chances, several, doubt, power, noise = self.hear(range(len(view))[wide])
        odds = chances * len(index) / (1.001 - chances.sum(axis=1, keepdims=True))
        path = chain.follow(np.log(odds + 1e-9), step, SWITCH)
        near = (chances + 1e-12) * (abs(index - path.median[:, None]) < NEAR)
        columns = bins * self.tried
        mean = near @ columns / near.sum(axis=1)
        spread = np.average((columns - mean[:, None]) ** 2, 1, near)
        unsteady = (doubt * mean / INTERVAL_SDS) ** 2
        reading = read_harmonics(power, noise, mean, width, unsteady)
        variance = 1 / reading.precision + unsteady
        place = mean + (reading.place - mean) * spread / (spread + TYPICAL * variance)
        # Both come from the same sound, so together they are no surer than the better one.
        variance = np.minimum(variance + (reading.pull(1 / network.HOP) / INTERVAL_SDS) ** 2, spread)
        ends = Estimate(np.interp(path[:3], index, columns), place, variance, width / 2).with_ends()
        amplitude = 2 * self.base.scale * np.sqrt(reading.power)
        presence = near.sum(axis=1) * self.base.present[:: view.hop, 0][wide]
        return np.array([*ends / bins, amplitude, presence, several])[:, inner]


def best_search(base: Baseband, band: Band) -> PitchSearch:
    """Choose among windows an octave apart, from the shortest whose candidates reach the band's foot.

    If they cannot span the band, the foot is set by the longest window that finds a loud pitch with loud
    overtones. Shorter ones may take a formant for it, and longer ones a faint hum or a pure sway.
    """
    steps = np.diff(base.samples[:, 0]) ** 2
    loudness = np.cumsum(np.add.reduceat(steps, np.arange(0, len(steps), 16)) ** 0.5, dtype=float)
    moments = 16 * base.factor * loudness.searchsorted((np.arange(EXCERPTS) + 0.5) / EXCERPTS * loudness[-1])
    lowest, highest = network.CANDIDATES[[0, -1]]
    longest = len(base.samples) * base.factor / 12  # Of windows.

    def ladder(foot: float, top: float, ratio: float) -> list[PitchSearch]:
        widths = max(lowest / foot, 4 * base.factor) * ratio ** np.arange(24.0)
        searches, thinned = [], base
        for width in widths[: max(np.sum((widths <= longest) & (widths * top <= highest)), 1)]:
            thinned = thinned.below(network.HIGHEST / width)
            searches.append(PitchSearch(thinned, band, float(width), sway))
        return searches

    (foot, top), sway = band, 0.0
    if foot * highest < top * lowest:
        # A pitch with overtones may be most of the sound. Then the shorter windows can find no louder one.
        whole, surveys = base.scale * base.samples.std() / np.sqrt(2), []
        for search in reversed(ladder(top / 8, foot, 4)):
            surveys.append(search.survey(moments))
            if np.all(surveys[-1].loudness >= LOUD * whole * np.array([1, LOUD])):
                break
        loudness = np.array([survey.loudness for survey in surveys])
        is_loud = np.all(loudness >= LOUD * np.maximum.accumulate(loudness[::-1])[::-1], axis=1)
        *_, pitch, amplitude = surveys[is_loud.argmax()]
        low, top = np.quantile(pitch, [0.1, 0.5], weights=amplitude, method="inverted_cdf")
        foot = max(min(top / BELOW, low / 1.5), foot, lowest / longest)
        band, loudest = (foot, band[1]), surveys[loudness[:, 0].argmax()]
        if amplitude.mean() < LOUD * loudest.loudness[0]:
            sway = float(np.average(loudest.pitch, weights=loudest.amplitude))
    searches = ladder(foot, top, 2)
    return shortest_good(searches, lambda one: one.survey(moments).chance, clear=CLEAR, most=1, nearly=NEARLY)
