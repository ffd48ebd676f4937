"""Chains of draws from a posterior, guided by the Gaussian at its top."""

import numpy as np

from ...core.types import Floats
from .laplace import Peak

CHAINS = 8
WARM_UP = 10  # Turns. The step needs most of them to settle.
# With steps of about 0.4, these make a quarter turn, after which a Gaussian's draws are independent.
LEAPS = 4
LOOKS = 2  # Chains at which the curvature is measured again.
NEARLY_GAUSSIAN = 0.6  # A tolerance: the scatter of the log posterior about the Gaussian's, in nats.
ACCEPTANCE = 0.72


def _from_gaussian(rng: np.random.Generator, peak: Peak, root: Floats, draws: int) -> Floats | None:
    """Run Metropolis chains whose proposals come from the Gaussian, if a trial shows that it fits."""

    def proposed() -> tuple[Floats, Floats]:
        standard = rng.normal(size=(CHAINS, len(root)))
        values = peak.values + standard @ root.T
        return values, peak.posterior.log_density(values) + np.sum(standard**2, axis=1) / 2

    (values, weights), (_, others) = proposed(), proposed()
    if np.std([weights, others]) > NEARLY_GAUSSIAN:
        return None
    kept = []
    for _ in range(WARM_UP // 2 + draws):
        moved, new_weights = proposed()
        taken = np.log(rng.random(CHAINS)) < new_weights - weights
        values, weights = np.where(taken[:, None], moved, values), np.where(taken, new_weights, weights)
        kept.append(values)
    return np.stack(kept[-draws:], axis=1)


def sample(rng: np.random.Generator, peak: Peak, draws: int) -> Floats:
    """Run Hamiltonian Monte Carlo, the chains side by side. Return parameters as (chain, draw, parameter).

    Where no outline was seen, the posterior is far from Gaussian, and the Gaussian alone may not do.
    """
    posterior = peak.posterior
    root = np.linalg.cholesky(peak.covariance)
    if (chains := _from_gaussian(rng, peak, root, draws)) is not None:
        return chains
    values = np.tile(peak.values, (CHAINS, 1))
    size = np.full((CHAINS, 1), 0.4)
    height, gradient = posterior.with_gradient(values)
    kept = []
    for turn in range(WARM_UP + draws):
        momentum = rng.normal(size=values.shape)
        energy = np.sum(momentum**2, axis=1) / 2 - height
        moved, slope = values, gradient
        step = size * rng.uniform(0.6, 1.3, size.shape)
        for _ in range(LEAPS):
            momentum = momentum + step / 2 * (slope @ root)
            moved = moved + step * (momentum.clip(-30, 30) @ root.T)
            new_height, slope = posterior.with_gradient(moved)
            momentum = momentum + step / 2 * (slope @ root)
        chance = np.exp(np.minimum(energy + new_height - np.sum(momentum**2, axis=1) / 2, 0))
        taken = rng.random(CHAINS) < chance
        values = np.where(taken[:, None], moved, values)
        gradient = np.where(taken[:, None], slope, gradient)
        height = np.where(taken, new_height, height)
        if turn == WARM_UP // 2:  # The posterior is stiffer where the chains now are than at its top.
            stiffness = np.mean([posterior.information(row) for row in values[:LOOKS]], axis=0)
            root = np.linalg.cholesky(np.linalg.inv(stiffness + np.diag(posterior.sd**-2)))
        if turn < WARM_UP:
            size = np.minimum(size * np.exp(0.6 * (chance.mean() - ACCEPTANCE)), 0.55)
        else:
            kept.append(values)
    return np.stack(kept, axis=1)


def split_rhat(chains: Floats) -> float:
    """Return R-hat for draws of shape (chain, draw), with each chain cut in two. Near 1, they agree.

    R-hat² = (n - 1) / n + variance of the means / mean of the variances, for halves of n draws.

    References
    ----------
    Gelman et al. (2013), Bayesian Data Analysis, third edition, section 11.4.
    """
    length = chains.shape[1] // 2
    halves = chains[:, : 2 * length].reshape(-1, length)
    between, within = halves.mean(axis=1).var(ddof=1), halves.var(axis=1, ddof=1).mean()
    return float(np.sqrt((length - 1) / length + between / (within + 1e-300)))
