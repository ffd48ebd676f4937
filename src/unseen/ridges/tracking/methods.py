"""Frequency alone, for signals too messy to be split into waveforms."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter1d, median_filter

from ...core.diagnostics import note
from ...core.errors import InputError, check_whole
from ...core.threads import in_threads, one_blas_thread, spans, widened
from ...core.types import Floats
from ..recording import Band, Recording, checked
from ..result import Modes, Result, assemble
from ..timefreq import spectrogram
from ..timefreq.baseband import Baseband, check_not_silent, to_baseband
from ..timefreq.windows import LADDER, given_spread
from . import chain

BINS_PER_SPREAD, FRAMES_PER_SPREAD = 12, 4
BLUR = 0.5  # Of a ridge's own width. It evens out the speckle of noise.
STEPS = (0.3, 0.4, 0.55, 0.75, 1.1, 1.6, 2.3)  # How far a ridge may move in a frame, in bins.
CELLS, OVERLAP = 500_000, 200  # Of a block, and the frames over which the chain forgets its start.
TRIAL_CELLS = 300_000  # On which each window and step is tried.
CLEAR = 0.1  # Nats a frame. Noise alone scores less.
NEARLY = 0.88  # Of windows this nearly the best, the shortest follows changes best.
SHARP, CORRIDOR = 3, 4  # The power of the second emission, and its reach in ridge widths.
MOST_FRAMES = 400_000  # In a result.
SILENT = 3e-4  # Of the loud stretches' amplitude.
MOST_RIDGES = 20


@dataclass(frozen=True)
class View:
    """A recording's band, seen through one window."""

    base: Baseband
    interference: Baseband | None
    spread: int
    whitened: bool

    @property
    def bins(self) -> int:
        return int(scipy.fft.next_fast_len(BINS_PER_SPREAD * self.spread, True))

    @property
    def centres(self) -> range:
        return range(0, len(self.base.samples), max(round(self.spread / FRAMES_PER_SPREAD), 1))

    @property
    def ridge_width(self) -> float:
        """The standard deviation of a steady tone's magnitude, in bins."""
        return self.bins / (2 * np.pi * self.spread)

    @property
    def inside(self) -> slice:
        frequency = spectrogram.frequencies(self.bins, self.base.is_real)
        first = int(np.searchsorted(frequency, self.base.band[0]))
        return slice(first, max(int(np.searchsorted(frequency, self.base.band[1], "right")), first + 1))

    def magnitudes(self, centres: range) -> tuple[Floats, Floats]:
        """Return the amplitude in each cell, and the magnitude with the interference held down."""
        powers = self._powers(self.base, centres)
        amplitude = np.sqrt(sum(powers) / len(powers)) * np.float32(1 + self.base.is_real)
        power = _pooled(powers)
        if self.whitened:
            power /= _floor(power)
        if self.interference:
            power /= 1 + _pooled(self._powers(self.interference, centres))
        return amplitude, np.asarray(gaussian_filter1d(np.sqrt(power), BLUR * self.ridge_width, truncate=2.5))

    def _powers(self, base: Baseband, centres: range) -> list[Floats]:
        return [
            spectrogram.power(channel, self.spread, self.bins, centres)[:, self.inside]
            for channel in base.samples.T
        ]


def track(
    recording: Recording,
    *,
    count: int = 1,
    band: Band | None = None,
    interference: Recording | None = None,
    window: float | None = None,
) -> Result:
    """Follow the frequency of the strongest ridges, with 95 % intervals, through noise and silences.

    Parameters
    ----------
    recording
        Any number of channels that share the ridges.
    count
        How many ridges. They are numbered from the lowest.
    band
        Look only between these two frequencies, in hertz.
    interference
        A recording made at the same time of what disturbs the signal, such as an accelerometer's.
    window
        The standard deviation of the Gaussian window, in seconds. Otherwise the data choose.
    """
    settings = {
        "count": count,
        "band": band,
        "interference": interference and (interference.source.name or "given"),
        "window": window,
    }
    limits = checked(recording).in_cycles(band)
    check_whole("count", count, 1, MOST_RIDGES)
    if interference is not None:
        layouts = [(len(one), one.clock, one.is_real) for one in (recording, checked(interference))]
        if layouts[0][::2] != layouts[1][::2] or (interference.rate and layouts[0] != layouts[1]):
            raise InputError(
                f"The interference must match the recording in length, rate and kind: {interference!r}."
            )
    with one_blas_thread():
        base = to_baseband(recording.channels, limits)
        check_not_silent(base)
        other = to_baseband(interference.channels, limits) if interference else None
        # Within a band that the user chose, the loudest ridge is wanted. Over the whole spectrum, the
        # clearest.
        view, step = _choose(base, other, given_spread(window, recording, base), whitened=band is None)
        thinning = 1 + len(view.centres) // MOST_FRAMES
        blocks = spans(len(view.centres), max(CELLS // view.bins, 4 * OVERLAP))
        found = np.concatenate(
            in_threads(lambda b: _follow(view, step, count, b, thinning), blocks, "Tracking"), axis=2
        )
    first = spectrogram.frequencies(view.bins, base.is_real)[view.inside.start]
    frequency, amplitude = base.outer(first + found[:3] / view.bins), found[3]
    centres = np.array(view.centres[::thinning])
    silent = (amplitude < SILENT * np.quantile(amplitude, 0.95, axis=1, keepdims=True)) | ~base.present[
        centres
    ].any(axis=1)
    frequency[:, silent] = np.nan
    notes = [
        note(
            "window",
            f"The window's standard deviation is {view.spread * base.factor / recording.clock:.3g} "
            f"{recording.units[0]}.",
        )
    ]
    notes.append(
        note(
            "always-followed",
            "A ridge is followed wherever there is any sound. Where there is only noise, its interval is "
            "wide.",
        )
    )
    if silent.any():
        notes.append(
            note("silence", f"{silent.mean():.0%} of the track is silent or missing, and has no frequency.")
        )
    modes = Modes(
        range(0, len(base.samples) * base.factor, view.centres.step * thinning * base.factor),
        frequency,
        base.scale * amplitude * ~silent,
    )
    return assemble("track", recording, modes, view.spread * base.factor, limits, notes, settings)


def _pooled(powers: list[Floats]) -> Floats:
    """Average channels, giving each the same say in every frame."""
    return np.asarray(
        sum(power / (power.mean(axis=1, keepdims=True) + np.float32(1e-30)) for power in powers) / len(powers)
    )


def _floor(power: Floats) -> Floats:
    """Return the noise's colour: what is there most of the time, and is broader than a ridge."""
    usual = np.quantile(power[:: 1 + len(power) // 300], 0.3, axis=0)
    return np.asarray(
        median_filter(usual, len(usual) // 5 | 1, mode="nearest") + np.float32(0.02) * power.mean()
    )


def _emission(magnitude: Floats) -> Floats:
    """Magnitude, not power, so that a louder neighbour cannot pull the track far."""
    magnitude = magnitude + np.float32(0.03) * magnitude.mean(axis=1, keepdims=True) + np.float32(1e-20)
    return np.asarray(magnitude / magnitude.mean(axis=1, keepdims=True))


def _evidence(view: View) -> Floats:
    """Return the log marginal likelihood a frame, for each step, on excerpts from all along the recording."""
    frames = max(TRIAL_CELLS // view.bins, 100)
    parts = spans(len(view.centres), len(view.centres) // 6 + 1 if len(view.centres) > frames else frames)
    evidence, total = np.zeros(len(STEPS)), 0
    for part in parts:
        emission = _emission(view.magnitudes(view.centres[part][: max(frames // len(parts), 60)])[1])
        evidence += [
            chain.predict(emission, chain.steps_of(sd), False, np.empty_like(emission)) for sd in STEPS
        ]
        total += len(emission)
    return evidence / total


def _choose(
    base: Baseband, interference: Baseband | None, given: int | None, whitened: bool
) -> tuple[View, float]:
    width = base.band[1] - base.band[0]
    spreads = (
        [given]
        if given
        else [s for s in LADDER if s * width >= 2.5 and s <= len(base.samples) / 12] or [LADDER[0]]
    )
    views, table = [], []
    for spread in spreads:
        views.append(View(base, interference, spread, whitened))
        table.append(_evidence(views[-1]))
        # Far longer windows blur a ridge into a steady band, which scores well again: stop at the first peak.
        if CLEAR < np.max(table) > table[-1].max():
            break
    scores = np.max(table, axis=1)
    best = int(np.argmax(scores >= NEARLY * scores.max())) if scores.max() > 0 else 0
    return views[best], STEPS[int(np.argmax(table[best]))]


def _follow(view: View, step: float, count: int, block: slice, thinning: int) -> Floats:
    """Return the median, low end, high end and amplitude of each ridge in a block of frames."""
    wide, _ = widened(block, OVERLAP, len(view.centres))
    amplitude, magnitude = view.magnitudes(view.centres[wide])
    forward, backward = np.empty((2, *magnitude.shape), np.float32)
    ridges, steps, places = [], chain.steps_of(step), np.arange(magnitude.shape[1], dtype=np.float32)

    def posterior(emission: Floats) -> Floats:
        chain.predict(emission, steps, False, forward)
        chain.predict(emission, steps, True, backward)
        return chain.quantiles(emission, forward, backward)

    for ridge in range(count):
        emission = _emission(magnitude)
        rough = posterior(emission)[0, :, None].astype(np.float32)
        # The cautious emission has chosen the ridge. Near it, a sharper one can follow every turn.
        corridor = 1 / (1 + ((places - rough) / np.float32(CORRIDOR * view.ridge_width)) ** 2)
        ends = posterior(emission**SHARP * corridor**2)
        nearest = np.round(ends[0]).astype(int).clip(0, len(places) - 1)
        ridges.append([*ends, amplitude[np.arange(len(nearest)), nearest]])
        if ridge + 1 < count:
            distance = (places - ends[0, :, None].astype(np.float32)) / np.float32(2.5 * view.ridge_width)
            magnitude *= 1 - np.exp(-(distance**2) * distance**2 / 2)
    found = np.stack(ridges, axis=1)[
        ..., -block.start % thinning + block.start - wide.start : block.stop - wide.start : thinning
    ]
    return np.take_along_axis(found, np.argsort(found[:1], axis=1), axis=1)
