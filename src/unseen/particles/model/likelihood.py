"""The likelihood of the binned outlines, and the posterior that it gives under one pose.

counts ~ Multinomial( (1 - strays) · Forward(masses, flatness, noise) + strays · uniform )
"""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...core.types import Floats
from . import priors
from .distributions import normalised
from .forward import Forward
from .priors import Term

# The last four parameters. Where one is known, the likelihood ignores it.
FLATNESS, SPREAD, NOISE, STRAYS = range(-4, 0)


class Noise(NamedTuple):
    """The standard deviation of a measured axis, or else the most that it could be."""

    size: float
    is_known: bool


class Posterior:
    """Its parameters are those of each term in turn, then of the flatness, the noise and the strays.

    Every method takes rows of parameters.
    """

    def __init__(
        self,
        counts: Floats,
        forward: Forward,
        population: tuple[Floats, list[Term]],
        flatness: Floats,
        noise: Noise,
    ) -> None:
        self.counts = counts.astype(np.float32).ravel()
        self.forward = forward
        self.fixed, self.terms = population
        self.flatness = flatness
        self.noise = noise
        ends = np.cumsum([len(term.mean) for term in self.terms])
        self.parts = [slice(end - len(term.mean), end) for term, end in zip(self.terms, ends, strict=True)]
        others = priors.FLATNESS[0][1:], priors.FLATNESS_SPREAD, priors.NOISE, priors.STRAYS
        self.mean = np.concatenate([*(term.mean for term in self.terms), [mean for mean, _ in others]])
        self.sd = np.concatenate(
            [*(term.sd * (term.roughness or 1) for term in self.terms), [sd for _, sd in others]]
        )
        self.mean[STRAYS] -= np.log(counts.sum())
        self._seen = np.flatnonzero(self.counts)

    def with_prior(self, parameter: int, mean: float, sd: float) -> "Posterior":
        other = copy(self)
        other.mean, other.sd = self.mean.copy(), self.sd.copy()
        other.mean[parameter], other.sd[parameter] = mean, sd
        return other

    def mass(self, values: Floats) -> Floats:
        """Return the masses, (draw, size, shape)."""
        log_mass = self.fixed + sum(
            term.log_mass(values[:, part]) for term, part in zip(self.terms, self.parts, strict=True)
        )
        return normalised(log_mass.astype(np.float32, copy=False)).reshape(
            len(values), len(self.forward.chance), -1
        )

    def mixture(self, values: Floats) -> Floats:
        """Return the share of each flatness: a Gaussian, cut to the nodes."""
        return normalised(-(self._standard_flatness(values) ** 2) / 2, depth=14)

    def noise_sd(self, values: Floats) -> Floats:
        return self.noise.size * (np.ones(len(values)) if self.noise.is_known else expit(values[:, NOISE]))

    def shares(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the share of outlines expected in each bin from the particles, and from the strays."""
        counts, _ = self._counts(self.mass(values), values)
        return self._shares(counts, values)

    def log_density(self, values: Floats) -> Floats:
        return self._log_density(values, np.add(*self.shares(values)))

    def with_gradient(self, values: Floats) -> tuple[Floats, Floats]:
        mass, mixture = self.mass(values), self.mixture(values)
        counts, slope = self._counts(mass, values)
        particles, strays = self._shares(counts, values)
        ratio = self.counts / (particles + strays + np.float32(1e-30))
        explained = np.einsum("ij,ij->i", ratio, particles)[:, None]
        share = particles.sum(axis=1, keepdims=True)
        pull = (share * ratio - explained) / (counts.sum(axis=1, keepdims=True) + np.float32(1e-30))
        on_mass, on_mixture = self.forward.pull_back(
            pull.reshape(len(mass), *self.forward.chance.shape), mass, mixture, self._log_noise(values)
        )
        on_log_mass = (mass * on_mass).reshape(len(mass), -1)
        standard, on_log_mixture = self._standard_flatness(values), mixture * on_mixture
        gradient = np.column_stack(
            [
                *(
                    term.pull_back(values[:, part], on_log_mass)
                    for term, part in zip(self.terms, self.parts, strict=True)
                ),
                np.sum(on_log_mixture * standard, axis=1) / np.exp(values[:, SPREAD]),
                np.sum(on_log_mixture * standard**2, axis=1),
                np.einsum("ij,ij->i", pull, slope) * expit(-values[:, NOISE]) * (not self.noise.is_known),
                share[:, 0] * self.counts.sum() - explained[:, 0],
            ]
        )
        return self._log_density(values, particles + strays), gradient - (values - self.mean) / self.sd**2

    def information(self, values: Floats) -> Floats:
        """Return the Fisher information of the likelihood, at one set of parameters."""
        row = values[None]
        mass = self.mass(row)
        slopes = [term.slopes(row[:, part]) for term, part in zip(self.terms, self.parts, strict=True)]
        changes = (
            np.vstack([np.ones(mass.size), *slopes], dtype=np.float32).reshape(-1, *mass.shape[1:]) * mass
        )
        counts, _ = self.forward.counts(changes, self.mixture(row), self._log_noise(row).repeat(len(changes)))
        counts = counts.reshape(len(changes), -1) / (counts[0].sum() + np.float32(1e-30))
        step = 0.02 * np.eye(len(values))[FLATNESS:]
        here, *around = np.add(*self.shares(np.vstack([row, row + step, row - step])))
        others = (np.array(around[:4]) - around[4:]) / 0.04
        jacobian = np.vstack(
            [
                (counts[1:] - counts[0] * counts[1:].sum(axis=1, keepdims=True)) * expit(-values[STRAYS]),
                others,
            ]
        )
        whitened = jacobian / np.sqrt(here + 1e-30)
        return np.asarray(self.counts.sum() * whitened.astype(float) @ whitened.T)

    def _standard_flatness(self, values: Floats) -> Floats:
        return np.asarray(
            (self.flatness - values[:, FLATNESS, None]) / np.exp(values[:, SPREAD, None].clip(-8, 8))
        )

    def _log_noise(self, values: Floats) -> Floats:
        return np.asarray(np.log(self.noise_sd(values) + 1e-300))

    def _counts(self, mass: Floats, values: Floats) -> tuple[Floats, Floats]:
        counts, slope = self.forward.counts(mass, self.mixture(values), self._log_noise(values))
        return counts.reshape(len(mass), -1), slope.reshape(len(mass), -1)

    def _shares(self, counts: Floats, values: Floats) -> tuple[Floats, Floats]:
        strays = expit(values[:, STRAYS, None]).astype(np.float32)
        return counts * (
            (1 - strays) / (counts.sum(axis=1, keepdims=True) + np.float32(1e-30))
        ), np.broadcast_to(strays / counts.shape[1], counts.shape)

    def _log_density(self, values: Floats, shares: Floats) -> Floats:
        likelihood = np.log(shares[:, self._seen] + 1e-30, dtype=float) @ self.counts[self._seen]
        return np.asarray(likelihood - np.sum(((values - self.mean) / self.sd) ** 2, axis=1) / 2)
