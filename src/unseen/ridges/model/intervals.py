"""Error bars for a mode, from the Laplace posterior of its splines."""

import numpy as np

from ...core.result import INTERVAL_SDS
from ...core.types import Floats, Samples
from .mode import TURN, Mode, Setting, amplitude_equations, phase_equations
from .splines import Prior, Smoothness, smooth

MIDDLE_LOW_HIGH = INTERVAL_SDS * np.array([[0], [-1], [1]])  # In standard errors.
NEGLIGIBLE = 8.0  # Nats.
# Like a phase-locked loop, a fit starts to lose its mode as the variance of its phase nears 0.1 rad². It then
# strays by about a cycle in each span that it averages over: a dozen times its own standard error.
SLIPPING, STRAY = (0.04, 0.1), 12.0


def standard_errors(mode: Mode, target: Samples, setting: Setting) -> tuple[Floats, Floats]:
    """Return those of the frequency and of the amplitude. `target` is the signal less every other mode."""
    own, precision, (amplitude_prior, phase_prior) = (
        target[mode.span],
        setting.precision(mode),
        setting.priors(mode),
    )
    weight, pull = phase_equations(mode, own, precision)
    turning = averaged_variance(mode.phase, weight, pull, mode.phase_smoothness, phase_prior, True)
    phase_variance = min(mode.phase_smoothness.cutoff, phase_prior.cap) / (np.pi * weight.mean() + 1e-30)
    turning *= np.interp(phase_variance, SLIPPING, (1, STRAY)) ** 2
    swelling = averaged_variance(
        mode.amplitude,
        *amplitude_equations(mode, own, precision),
        mode.amplitude_smoothness,
        amplitude_prior,
        False,
    )
    return np.sqrt(turning, out=turning) / TURN, np.sqrt(swelling, out=swelling)


def averaged_variance(
    current: Floats, weight: Floats, pull: Floats, start: Smoothness, prior: Prior, of_slope: bool
) -> Floats:
    """Return the mean square error, over every order of smoothness that the data allow.

    The smoothest order often wins, but a rougher one allows wiggles too small to see. Leaving those out
    would give intervals that miss.
    """
    total, mass, best = np.zeros(len(current)), 0.0, -np.inf
    for order in sorted(
        range(prior.orders[0], prior.orders[1] + 1), key=lambda order: abs(order - start.order)
    ):
        curve = smooth(current, weight, pull, start, prior._replace(orders=(order, order)), 1)
        evidence = curve.log_evidence
        if evidence < best - NEGLIGIBLE:
            continue
        error = curve.values - current
        error = (np.gradient(error) if of_slope else error) ** 2 + curve.variance(of_slope=of_slope)
        old, new = np.exp(min(best - evidence, 0)), np.exp(min(evidence - best, 0))
        total, mass, best = old * total + new * error, old * mass + new, max(best, evidence)
    return total / mass
