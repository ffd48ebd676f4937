"""Error bars for a mode, from the Laplace posterior of its splines."""

import numpy as np

from ...core.result import INTERVAL_SDS
from ...core.types import Floats, Samples
from .mode import TURN, Mode, Setting, amplitude_equations, blurred, phase_equations
from .splines import Prior, Smoothness, smooth

MIDDLE_LOW_HIGH = INTERVAL_SDS * np.array([[0], [-1], [1]])  # In standard errors.
QUICKER = (1.7, 2.9, 5.0, 8.5)  # Cutoffs that are tried, over the best one.
NEGLIGIBLE = 8.0  # Nats.


def standard_errors(mode: Mode, target: Samples, setting: Setting) -> tuple[Floats, Floats]:
    """Return those of the frequency and of the amplitude. `target` is the signal less every other mode."""
    own, precision, (amplitude_prior, phase_prior) = (
        target[mode.span],
        setting.precision(mode),
        setting.priors(mode),
    )
    weight, pull = phase_equations(mode, own, precision)
    turning = averaged_variance(mode.phase, weight, pull, mode.phase_smoothness, phase_prior, True)
    cutoff = min(mode.phase_smoothness.cutoff, phase_prior.cap)
    lost = _chance_lost(weight, cutoff, phase_prior.cap)
    turning += lost * phase_prior.cap**2 / 3
    swelling = averaged_variance(
        mode.amplitude,
        *amplitude_equations(mode, own, precision),
        mode.amplitude_smoothness,
        amplitude_prior,
        False,
    )
    swelling += lost * mode.amplitude**2
    return np.sqrt(turning, out=turning) / TURN, np.sqrt(swelling, out=swelling)


def _chance_lost(weight: Floats, cutoff: float, reach: float) -> Floats:
    """Return the chance that a fit follows noise, and is then anywhere within its window's reach.

    This is the threshold effect of Rife and Boorstyn (1974): among M distinct frequencies, noise
    outdoes a tone of energy E with a chance near M exp(-E/2). A fit averages over π / cutoff samples.
    """
    span = min(np.pi / cutoff, len(weight))
    energy = blurred(weight, span / 3, "reflect").clip(0) * span / 2
    return np.asarray(np.minimum(max(reach / cutoff, 1) * np.exp(-energy / 2), 1))


def averaged_variance(
    current: Floats, weight: Floats, pull: Floats, start: Smoothness, prior: Prior, of_slope: bool
) -> Floats:
    """Return the mean square error, over every order of smoothness that the data allow.

    The smoothest order often wins, but a rougher one allows wiggles too small to see. Leaving those out
    would give intervals that miss.
    """
    total, mass, best = np.zeros(len(current)), 0.0, -np.inf
    orders = sorted(range(prior.orders[0], prior.orders[1] + 1), key=lambda order: abs(order - start.order))
    # A frequency's slope already feels a wiggle too small to see. An amplitude must be tried with quicker
    # ones.
    quicker = [(start.order, factor) for factor in QUICKER * (not of_slope)]
    for order, factor in [*((order, 1) for order in orders), *quicker]:
        tried = Smoothness(order, start.cutoff * factor)
        curve = smooth(current, weight, pull, tried, prior._replace(orders=(order, order)), int(factor == 1))
        evidence = curve.log_evidence
        if evidence < best - NEGLIGIBLE:
            continue
        error = curve.values - current
        error = (np.gradient(error) if of_slope else error) ** 2 + curve.variance(of_slope=of_slope)
        old, new = np.exp(min(best - evidence, 0)), np.exp(min(evidence - best, 0))
        total, mass, best = old * total + new * error, old * mass + new, max(best, evidence)
    return total / mass
