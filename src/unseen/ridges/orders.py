"""The orders of one fundamental: a shared phase, and a smooth complex amplitude for each order."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import numeric
from ..core.errors import InputError, check_whole
from ..core.result import INTERVAL_SDS, variable, with_interval
from ..core.threads import one_blas_thread
from ..core.types import Floats, Samples
from .baseband import Baseband, stretched, to_baseband
from .comb import Teeth
from .intervals import averaged_variance
from .mode import AMPLITUDE_ORDERS, CAP, PHASE_ORDERS, TURN, blurred, carrier
from .model import leftover_trend
from .noise import Noise, measure_noise
from .recording import Band, Recording, checked
from .result import Modes, Result, assemble
from .splines import Curve, Prior, Smoothness, smooth
from .tachometer import shaft_frequency
from .windows import given_spread

MOST_ORDERS = 64
# The envelopes start quick, to catch what the rough phase missed, and slow down as the phase takes it over.
EASING = (1.0, 0.7, 0.5, 0.3, 0.2, 0.1)
RESONANT = 0.5  # Of the variance due to noise. An order that strays less by itself is taken at its word.
HIGHEST = 0.49  # Cycles per sample. An order above this is absent.


@dataclass
class Comb:
    """A fit in progress. Order k is Re(envelope · exp(i k phase)), or all of that for a complex signal."""

    orders: Floats
    spread: int
    phase: Floats
    parts: list[list[Curve | None]]  # Each order's in-phase and quadrature envelope, as last smoothed.
    envelopes: Samples
    residual: Samples
    noise: Noise
    smoothness: Smoothness
    cost: float = 0.0

    @property
    def frequency(self) -> Floats:
        return np.asarray(np.gradient(self.phase) / TURN)

    def evidence(self, samples: Samples) -> float:
        """Return the log odds of these orders against noise alone."""
        return float(
            self.noise.freedom / 2 * np.log(self.noise.level(samples) / self.noise.level(self.residual))
            - self.cost
        )

    @property
    def phase_prior(self) -> Prior:
        return Prior((TURN, np.pi), 2, 4 / self.spread**2, PHASE_ORDERS, CAP / self.spread)

    def carrier(self, place: int) -> Samples:
        order = self.orders[place]
        return np.asarray(carrier(order * self.phase, False) * (abs(order * self.frequency) < HIGHEST))

    def seen(self, analytic: Samples) -> Samples:
        return analytic.real if self.noise.real else analytic

    def precision(self, place: int, level: float) -> Floats:
        return np.asarray(
            self.noise.weight / (level * self.noise.power_at(self.orders[place] * self.frequency))
        )

    def fit_envelopes(self, easing: float | None) -> None:
        """Smooth each envelope, at a set speed or else at the one that the evidence chooses."""
        level, cap = (
            self.noise.level(self.residual),
            min(1 / self.spread, TURN * np.median(abs(self.frequency)) / 4),
        )
        self.cost = 0.0
        for place in range(len(self.orders)):
            wave, precision = self.carrier(place), self.precision(place, level)
            size = np.abs(self.envelopes[place]).mean() + np.sqrt(level / self.spread)
            prior = Prior((6 * size,), 0, size, AMPLITUDE_ORDERS, cap)
            for side, (part, basis) in enumerate(
                ((self.envelopes[place].real, wave), (self.envelopes[place].imag, 1j * wave))
            ):
                basis, last = self.seen(basis), self.parts[place][side]
                start = last.smoothness if last and not easing else Smoothness(2, cap * (easing or 1))
                equations = precision * abs(basis) ** 2, precision * (basis.conj() * self.residual).real
                curve = self.parts[place][side] = smooth(
                    part.copy(), *equations, start, prior, 0 if easing else 2
                )
                self.residual -= (curve.values - part) * basis
                part[:] = curve.values
                self.cost += curve.cost

    def phase_equations(self) -> tuple[Floats, Floats]:
        level, weight, pull = (
            self.noise.level(self.residual),
            np.zeros(len(self.phase)),
            np.zeros(len(self.phase)),
        )
        for place, order in enumerate(self.orders):
            slope, precision = (
                self.seen(1j * order * self.envelopes[place] * self.carrier(place)),
                self.precision(place, level),
            )
            weight += precision * abs(slope) ** 2
            pull += precision * (slope.conj() * self.residual).real
        return weight, pull

    def common_turn(self) -> Floats:
        """Return the envelopes' shared rotation, which belongs in the phase."""
        frequency, turning, weight = self.frequency[1:], 0.0, 1e-30
        for order, envelope in zip(self.orders, self.envelopes, strict=True):
            step = envelope[1:] * envelope[:-1].conj() / self.noise.power_at(order * frequency)
            turning, weight = turning + order * step.imag, weight + order**2 * abs(step)
        return np.cumulative_sum(np.divide(turning, weight), include_initial=True)

    def agreed_frequency(self) -> tuple[Floats, Floats]:
        """Return the fundamental, in radians a sample, and its variance.

        An order that passes through a resonance turns by itself, about as fast as its log amplitude
        changes. Where that outweighs the noise, the fundamental is smoothed and its interval widened.
        """
        level, rate = self.noise.level(self.residual), np.gradient(self.phase)
        variance = averaged_variance(
            self.phase, *self.phase_equations(), self.smoothness, self.phase_prior, True
        )
        say, stray = np.zeros((2, len(rate)))
        for place, (order, envelope) in enumerate(zip(self.orders, self.envelopes, strict=True)):
            weight = order**2 * self.precision(place, level) * (self.carrier(place) != 0)
            say += weight * abs(envelope) ** 2
            stray += (weight * abs(envelope * np.gradient(envelope)) / order) ** 2
        stray = blurred(stray / (say**2 + 1e-60), self.spread, "nearest").clip(0)

        if stray.mean() < RESONANT * variance.mean():
            return rate, variance + stray
        precision = 1 / ((stray + variance) * 4 * self.spread)  # Errors last about a window.
        prior = Prior((np.pi,), 1, 4 / self.spread**2, AMPLITUDE_ORDERS, CAP / self.spread)
        curve = smooth(rate, precision, np.zeros_like(rate), Smoothness(2, 0.3 / self.spread), prior, 2)
        return curve.values, variance + curve.variance()

    def fit_phase(self, samples: Samples) -> None:
        turn, equations = self.common_turn(), self.phase_equations()
        curve = smooth(self.phase + turn, *equations, self.smoothness, self.phase_prior, 1)
        self.envelopes *= carrier(-self.orders[:, None] * turn, False)
        self.phase, self.smoothness, self.cost = curve.values, curve.smoothness, curve.cost
        self.residual = samples - sum(
            self.seen(envelope * self.carrier(k)) for k, envelope in enumerate(self.envelopes)
        )


def harmonics(
    recording: Recording,
    *,
    band: Band,
    orders: Iterable[float],
    speed: Recording | ArrayLike | None = None,
    pulses: int = 1,
    window: float | None = None,
) -> Result:
    """Follow a fundamental and split off its orders, with or without a tachometer.

    Parameters
    ----------
    recording
        One channel.
    band
        Where the fundamental lies, in hertz.
    orders
        The multiples of it to look for, such as `range(1, 9)`. They need not be whole.
    speed
        The fundamental in hertz, as one number or one for each sample; or else a tachometer's signal.
    pulses
        The tachometer's pulses in each turn.
    window
        The standard deviation of the Gaussian window, in seconds. Otherwise the data choose.
    """
    multiples = np.unique(
        numeric("orders", list(orders) if isinstance(orders, Iterable) else [orders]).astype(float)
    )
    settings = {
        "band": band,
        "orders": multiples,
        "speed": speed is not None,
        "pulses": pulses,
        "window": window,
    }
    samples, limits = checked(recording).single(), recording.in_cycles(band)
    check_whole("pulses", pulses, 1)
    if not (0 < len(multiples) <= MOST_ORDERS and multiples[0] > 0 and multiples[-1] <= 4 * MOST_ORDERS):
        raise InputError(
            f"Give from 1 to {MOST_ORDERS} orders, each above zero and at most {4 * MOST_ORDERS}."
        )
    if limits[0] <= 0 <= limits[1]:
        raise InputError("The band of a fundamental must be given, and must not reach zero.")
    top = min(multiples[-1] * max(map(abs, limits)), 0.5)
    with one_blas_thread():
        base = to_baseband(samples[:, None], (0 if recording.is_real else -top, top))
        known = (
            None
            if speed is None
            else shaft_frequency(speed, recording, limits, pulses)[:: base.factor] * base.factor
        )
        if not base.samples.any():
            raise InputError("The recording is silent: its samples never change.")
        teeth = Teeth(
            base.samples[:, 0],
            base.present[:, 0].astype(float),
            (limits[0] * base.factor, limits[1] * base.factor),
            multiples,
        )
        spread = given_spread(window, recording, base) or (
            teeth.best_spread() if known is None else _turns(known, 3)
        )
        best = _fit(base, multiples, spread, teeth.follow(spread) if known is None else known)
        modes = _laid_out(recording, base, best)
    notes = [
        "The fundamental starts from the speed given."
        if known is not None
        else "The fundamental was found from the orders.",
        f"The modes are the orders {', '.join(f'{order:g}' for order in multiples)}, in turn.",
        f"The noise is {best.noise.describe()}. It includes any order not asked for.",
    ]
    if known is None and best.evidence(base.samples[:, 0]) < 0:
        notes.append("The evidence is against these orders: the track may follow nothing but noise.")
    return assemble(
        "harmonics",
        recording,
        modes,
        best.spread * base.factor,
        (-top * (not recording.is_real), top),
        notes,
        settings,
    )


def _turns(frequency: Floats, count: float) -> int:
    """Return how many samples some turns take."""
    return int(np.clip(count / np.median(abs(frequency)), 4, len(frequency) / 6))


def _fit(base: Baseband, orders: Floats, spread: int, frequency: Floats) -> Comb:
    samples, present = base.samples[:, 0].astype(float if base.is_real else complex), base.trusted
    power = float(np.mean(abs(samples) ** 2))

    noise = Noise(present.astype(float), base.band, base.is_real, 1e-9 * power)
    envelopes, start = np.zeros((len(orders), len(samples)), complex), Smoothness(3, 0.7 / spread)
    comb = Comb(
        orders,
        spread,
        TURN * np.cumsum(frequency),
        [[None, None] for _ in orders],
        envelopes,
        samples.copy(),
        noise,
        start,
    )
    comb.fit_envelopes(EASING[0])
    comb.noise = measure_noise(comb.residual, present, base.band, spread // 2, power, lines=True)
    for easing in EASING:
        comb.fit_envelopes(easing)
        comb.fit_phase(samples)
    phase_cost = comb.cost
    comb.noise = measure_noise(comb.residual, present, base.band, spread // 2, power, lines=True)
    for _ in range(2):
        comb.fit_envelopes(None)
    comb.cost += phase_cost
    return comb


def _laid_out(recording: Recording, base: Baseband, comb: Comb) -> Modes:
    span, count = slice(0, len(recording)), len(comb.orders)
    phase, (rate, variance) = stretched(comb.phase, span, base.factor, cubic=True), comb.agreed_frequency()
    ends = rate + INTERVAL_SDS * np.array([[0], [-1], [1]]) * np.sqrt(variance)
    fundamental = np.array([stretched(end, span, base.factor) for end in ends]) / (TURN * base.factor)
    present = abs(comb.orders[:, None] * fundamental[0]) * base.factor < HIGHEST
    amplitude, waveform = (
        np.empty((3, count, len(recording))),
        np.empty((count, len(recording)), comb.residual.dtype),
    )
    for place, (order, parts) in enumerate(zip(comb.orders, comb.parts, strict=True)):
        envelope = (
            base.scale * stretched(comb.envelopes[place], span, base.factor, cubic=True) * present[place]
        )
        sd = base.scale * stretched(
            np.sqrt(sum(part.variance() for part in parts if part) / 2), span, base.factor
        )
        amplitude[:, place] = (
            np.maximum(abs(envelope) + INTERVAL_SDS * np.array([[0], [-1], [1]]) * sd, 0) * present[place]
        )
        waveform[place] = comb.seen(envelope * np.exp(1j * order * phase))
    frequency = np.where(present, comb.orders[:, None] * fundamental[:, None], np.nan)
    extra = with_interval(
        "fundamental", "time", fundamental * recording.clock, recording.units[1], "fundamental frequency"
    )
    extra["order"] = variable("mode", comb.orders, "1", "multiple of the fundamental")
    trend = leftover_trend(recording.single(), waveform)
    return Modes(
        range(len(recording)),
        frequency,
        amplitude[0],
        (amplitude[1], amplitude[2]),
        waveform,
        trend,
        extra,
    )
