"""Chains of draws from a posterior, guided by the Gaussian at its top."""

import numpy as np

from ...core.types import Floats, Samples
from .laplace import Peak

CHAINS = 8
WARM_UP = 10  # Turns. The step needs most of them to settle.
QUARTER = np.pi / 2  # A turn by this angle makes a Gaussian's draws independent.
MOST_KICKS = 4  # A unit of cost. Where shorter steps are needed, a turn is less than a quarter.
LOOKS = 2  # Chains at which the curvature is measured again.
ACCEPTANCE = 0.8


def sample(rng: np.random.Generator, peak: Peak, draws: int) -> Floats:
    """Run split Hamiltonian Monte Carlo, the chains side by side. Return (chain, draw, parameter).

    Under the Gaussian at the top, position and momentum rotate, which is followed exactly. The rest of the
    log posterior acts through kicks, of which there are as few as keep the acceptance up. Where the posterior
    is that Gaussian, there are none. Where no outline was seen, it is far from it.
    """
    posterior, root = peak.posterior, np.linalg.cholesky(peak.covariance)
    values = np.tile(peak.values, (CHAINS, 1))
    height, step, kept = posterior.log_density(values), 4 * QUARTER, []
    for turn in range(WARM_UP + draws):
        start = np.linalg.solve(root, (values - peak.values).T).T + 1j * rng.normal(size=values.shape)
        end = _turned(peak, root, start, QUARTER * rng.uniform(0.7, 1.3, (CHAINS, 1)), int(QUARTER / step))
        moved = peak.values + end.real @ root.T
        new_height = posterior.log_density(moved)
        chance = np.exp(np.minimum(new_height - height - np.sum(end.imag**2 - start.imag**2, axis=1) / 2, 0))
        taken = rng.random(CHAINS) < chance
        values, height = np.where(taken[:, None], moved, values), np.where(taken, new_height, height)
        if turn == WARM_UP // 2 and step < QUARTER:  # It is stiffer where the chains now are than at its top.
            stiffness = np.mean([posterior.information(row) for row in values[:LOOKS]], axis=0)
            root = np.linalg.cholesky(np.linalg.inv(stiffness + np.diag(posterior.sd**-2)))
        if turn < WARM_UP:
            step *= np.exp((chance.mean() - ACCEPTANCE) * max(2 - turn / 2, 0.6))
        else:
            kept.append(values)
    return np.stack(kept, axis=1)


def _turned(peak: Peak, root: Floats, state: Samples, angle: Floats, kicks: int) -> Samples:
    """Move whitened positions + i momenta along their paths."""
    if not kicks:
        return state * -1j
    step = angle / kicks
    for _ in range(min(kicks, MOST_KICKS)):
        state = state * np.exp(-0.5j * step)
        _, slope = peak.posterior.with_gradient(peak.values + state.real @ root.T)
        state = (state + 1j * (step * (slope @ root + state.real)).clip(-30, 30)) * np.exp(-0.5j * step)
    return state
