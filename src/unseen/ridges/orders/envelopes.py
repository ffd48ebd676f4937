"""Fitting the orders of a fundamental: one shared phase, and a smooth complex envelope for each."""

from dataclasses import dataclass

import numpy as np

from ...core.types import Floats, Samples
from ..model.intervals import averaged_variance
from ..model.mode import AMPLITUDE_ORDERS, CAP, PHASE_ORDERS, TURN, blurred, carrier
from ..model.noise import Noise, measure_noise
from ..model.splines import Curve, Prior, Smoothness, smooth
from ..timefreq.baseband import Baseband

# The envelopes start quick, to catch what the rough phase missed, and slow down as the phase takes it over.
EASING = (1.0, 0.7, 0.5, 0.3, 0.2, 0.1)
RESONANT = 0.5  # Of the variance due to noise. An order that strays less by itself is taken at its word.
HIGHEST = 0.49  # Cycles per sample. An order above this is absent.


@dataclass
class OrderFit:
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


def fit_orders(base: Baseband, orders: Floats, spread: int, frequency: Floats) -> OrderFit:
    samples, present = base.samples[:, 0].astype(float if base.is_real else complex), base.trusted
    power = float(np.mean(abs(samples) ** 2))

    noise = Noise(present.astype(float), base.band, base.is_real, 1e-9 * power)
    envelopes, start = np.zeros((len(orders), len(samples)), complex), Smoothness(3, 0.7 / spread)
    fitted = OrderFit(
        orders,
        spread,
        TURN * np.cumsum(frequency),
        [[None, None] for _ in orders],
        envelopes,
        samples.copy(),
        noise,
        start,
    )
    fitted.fit_envelopes(EASING[0])
    fitted.noise = measure_noise(fitted.residual, present, base.band, spread // 2, power, lines=True)
    for easing in EASING:
        fitted.fit_envelopes(easing)
        fitted.fit_phase(samples)
    phase_cost = fitted.cost
    fitted.noise = measure_noise(fitted.residual, present, base.band, spread // 2, power, lines=True)
    for _ in range(2):
        fitted.fit_envelopes(None)
    fitted.cost += phase_cost
    return fitted
