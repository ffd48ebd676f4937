"""Draws from a posterior, starting from the Gaussian at its top."""

import numpy as np
from scipy.special import ndtri

from ...core.types import Floats
from ..model.distributions import normalised
from ..model.forward import even_points
from ..model.likelihood import Peak, Posterior

DRAWS_A_CHAIN, WARM_UP, LEAPS = 16, 6, 3
FEW_PARAMETERS = 6  # With more, the Gaussian is never close enough to be corrected by weights.
GOOD_ENOUGH = 0.7  # The share of Gaussian draws that must count, once weighted.


def sample(rng: np.random.Generator, posterior: Posterior, peak: Peak, chains: int) -> Floats:
    """Return rows of parameters. The Gaussian serves where it is close, and otherwise guides a sampler."""
    root, count = np.linalg.cholesky(peak.covariance), chains * DRAWS_A_CHAIN
    if len(root) <= FEW_PARAMETERS:
        # Evenly spread, mirrored and rescaled, a few hundred draws give the quantiles of many thousands.
        steps = ndtri((even_points(count // 2, len(root)) + rng.random(len(root))) % 1)
        steps = np.vstack([steps, -steps])
        steps = steps @ np.linalg.inv(np.linalg.cholesky(steps.T @ steps / count)).T
        draws = peak.values + steps @ root.T
        weights = normalised(posterior.log_density(draws) + np.sum(steps**2, axis=1) / 2)
        if 1 / np.sum(weights**2) > GOOD_ENOUGH * count:
            return np.asarray(draws[np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) / count)])
    return _hamiltonian(rng, posterior, peak.values, root, chains)


def _hamiltonian(
    rng: np.random.Generator, posterior: Posterior, top: Floats, root: Floats, chains: int
) -> Floats:
    """Run many short chains side by side. Where no outline was seen, the posterior is far from Gaussian."""
    values, size = np.tile(top, (chains, 1)), np.full((chains, 1), 0.4)
    height, gradient = posterior.with_gradient(values)
    draws = []
    for turn in range(WARM_UP + DRAWS_A_CHAIN):
        momentum = rng.normal(size=values.shape)
        energy = np.sum(momentum**2, axis=1) / 2 - height
        moved, slope, step = values, gradient, size * rng.uniform(0.7, 1.3, size.shape)
        for _ in range(LEAPS):
            momentum = momentum + step / 2 * (slope @ root)
            moved = moved + step * (momentum.clip(-30, 30) @ root.T)
            new_height, slope = posterior.with_gradient(moved)
            momentum = momentum + step / 2 * (slope @ root)
        chance = np.exp(np.minimum(energy + new_height - np.sum(momentum**2, axis=1) / 2, 0))
        taken = rng.random(chains) < chance
        values, gradient = np.where(taken[:, None], moved, values), np.where(taken[:, None], slope, gradient)
        height = np.where(taken, new_height, height)
        if turn < WARM_UP:
            size *= np.exp(0.7 * (chance.mean() - 0.7))
        else:
            draws.append(values)
    return np.vstack(draws)
