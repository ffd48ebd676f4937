"""A signal as a trend, some modes and noise, with the one score that compares such explanations."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.types import Floats, Mask, Samples
from ..recording import Band
from .joins import apart, rides_on
from .mode import TURN, Mode, Setting, fit, weighed
from .noise import Noise, digital_silence, folded, measure_noise
from .splines import Prior, Smoothness, smooth

THRESHOLD = 3.5  # Nats of evidence that a mode needs. Pure noise then shows one about once in a hundred.
TREND_CYCLES = 3.0  # What repeats more often than this over the record is a mode or noise, not a trend.
FAINTEST = 2e-7  # Of the power in the band, or 70 dB down: there every instrument has spurs of its own.
FASTEST = 0.5  # Radians a sample, for any amplitude or phase.


@dataclass(frozen=True)
class Signal:
    samples: Samples
    present: Mask
    band: Band
    spread: int  # The window that suits it.
    has_trend: bool
    count: int | None = None  # Where the user has fixed the number of modes.

    @cached_property
    def silent(self) -> Mask:
        return np.asarray(digital_silence(self.samples) & self.present)

    @cached_property
    def power(self) -> float:
        return float(np.vdot(self.samples, self.samples).real / len(self.samples)) + 1e-30


@dataclass(frozen=True)
class Model:
    signal: Signal
    noise: Noise
    modes: tuple[Mode, ...]
    trend: Samples | float
    residual: Samples

    @classmethod
    def of(cls, signal: Signal, modes: tuple[Mode, ...] = ()) -> "Model":
        plain = Noise(
            signal.present.astype(float), signal.band, np.isrealobj(signal.samples), 1e-9 * signal.power
        )
        return (
            cls(signal, plain, (), 0.0, signal.samples).swapped((), modes).with_new_trend().with_new_noise()
        )

    @cached_property
    def setting(self) -> Setting:
        return Setting(self.noise, self.noise.level(self.residual), self.signal.spread)

    @property
    def score(self) -> float:
        """The log evidence, with the noise's level at its best."""
        return float(
            -self.noise.freedom / 2 * np.log(self.setting.level) - sum(m.cost + THRESHOLD for m in self.modes)
        )

    def swapped(self, old: tuple[Mode, ...], new: tuple[Mode, ...]) -> "Model":
        residual = self.residual.copy()
        for sign, modes in ((1, old), (-1, new)):
            for mode in modes:
                residual[mode.span] += sign * mode.waveform
        return replace(
            self, modes=(*(mode for mode in self.modes if mode not in old), *new), residual=residual
        )

    def with_new_noise(self) -> "Model":
        signal, silent = self.signal, self.signal.silent
        noise = measure_noise(
            self.residual, signal.present & ~silent, signal.band, signal.spread, signal.power
        )
        if silent.any():
            noise = replace(noise, weight=np.where(silent, 1.0, noise.weight), silent=int(silent.sum()))
        return replace(self, noise=noise)

    def with_new_trend(self) -> "Model":
        if not self.signal.has_trend:
            return self
        target = self.residual + self.trend
        trend = trend_of(target, self.noise.weight / (self.setting.level * self.noise.power_at(np.zeros(1))))
        return replace(self, trend=trend, residual=target - trend)

    def swept(self, sweeps: int, *, only: tuple[Mode, ...] | None = None, free: bool = False) -> "Model":
        """Refit each mode in turn against the others, and drop those that no longer earn their place.

        `free` lets each change as fast as its distance from the others allows.
        """
        moving = list(self.modes if only is None else only)
        fixed, residual, setting = (
            [mode for mode in self.modes if mode not in moving],
            self.residual.copy(),
            self.setting,
        )
        for sweep in range(sweeps):
            setting = replace(setting, level=self.noise.level(residual)) if sweep else setting
            for _ in range(len(moving)):
                mode = moving.pop(0)
                residual[mode.span] += mode.waveform
                others = [*fixed, *moving]
                own = replace(setting, cap=room_of(mode, others)) if free else setting
                before, mode = mode, fit(mode, residual, own, 1, search=1 - sweep % 2)
                if (
                    before.evidence is not None and before.cost and not self.wants(mode)
                ):  # A step can overshoot.
                    mode = weighed(before, before.cost, residual, own.precision(before))
                if self.wants(mode) and not (
                    free and not self.signal.count and any(rides_on(mode, o) for o in others)
                ):
                    residual[mode.span] -= mode.waveform
                    moving.append(mode)
        return replace(self, modes=(*fixed, *moving), residual=residual)

    def wants(self, mode: Mode | None) -> bool:
        if mode is None or mode.evidence is None:
            return False
        if self.signal.count:
            return mode.evidence > -np.inf
        if np.mean(mode.amplitude[:: 1 + len(mode.phase) // 100] ** 2) < FAINTEST * self.signal.power:
            return False
        frequency = folded(mode.frequency[:: 1 + len(mode.phase) // 100], mode.real)
        inside = np.mean((frequency >= self.signal.band[0]) & (frequency <= self.signal.band[1])) > 0.7
        # At zero it is a trend, and at half the rate a real mode's phase cannot be told from its amplitude.
        clearance = np.minimum(
            abs(frequency) if self.signal.has_trend else 1, 0.5 - frequency if mode.real else 1
        )
        return bool(
            inside and mode.evidence > THRESHOLD and np.mean(clearance) * len(mode.phase) > TREND_CYCLES
        )


def room_of(mode: Mode, others: list[Mode]) -> float:
    """Return how fast a mode may change before it could stand in for a neighbour or its mirror image."""
    gaps = [
        np.median(abs(gap))
        for other in others
        if len(gap := apart(mode, other)[1][:: 1 + len(mode.phase) // 200])
    ]
    if mode.real:
        usual = abs(mode.phase[-1] - mode.phase[0]) / TURN / len(mode.phase)
        gaps += [2 * usual, abs(1 - 2 * usual)]
    return float(min(FASTEST, TURN * min(gaps, default=1) / 4))


def leftover_trend(samples: Samples) -> Samples:
    """Return the trend in what the modes leave of a recording, in its own units."""
    group = 1 + len(samples) // 20_000  # A trend is slow, so the means of groups will do.
    starts, sums, weight = np.arange(0, len(samples), group), [], np.zeros(0)
    for first in range(0, len(samples), 2000 * group):
        left = samples[first : first + 2000 * group]
        edges = np.arange(0, len(left), group)
        sums.append(np.add.reduceat(np.nan_to_num(left), edges) / group)
        weight = np.r_[weight, np.add.reduceat(np.isfinite(left), edges, dtype=int) / group]
    totals = np.concatenate(sums)
    offset = totals.sum() / weight.sum()
    means = np.where(weight > 0, totals / (weight + 1e-300) - offset, 0)
    scale, trend = np.abs(means).max() or 1.0, np.zeros_like(means)
    for _ in range(3):  # The noise is what the trend leaves, so each is known better in turn.
        trend = trend_of(means / scale, weight / (np.var((means / scale - trend)[weight > 0]) + 1e-12))
    return np.asarray(
        np.interp(np.arange(float(len(samples))), starts + (group - 1) / 2, offset + scale * trend)
    )


def trend_of(samples: Samples, precision: Floats) -> Samples:
    if np.iscomplexobj(samples):
        return trend_of(samples.real, precision) + 1j * trend_of(samples.imag, precision)
    size, cap = float(np.abs(samples).max()) + 1e-30, TURN * TREND_CYCLES / len(samples)
    prior = Prior((4 * size,), 0, size, (1, 4), cap)
    return smooth(np.zeros(len(samples)), precision, precision * samples, Smoothness(2, cap), prior, 3).values
