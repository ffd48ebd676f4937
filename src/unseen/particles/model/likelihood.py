"""The posterior of one kind of body: the multinomial likelihood of the binned outlines, times the prior."""

from dataclasses import dataclass

import numpy as np

from ...core.types import Floats
from .distributions import normalised
from .forward import Forward
from .priors import Term

STRAY = 2e-5  # The share of outlines allowed to be anything at all, so that one odd one cannot bend the fit.
NOISE_SD = 1.5  # Of the prior on the log of the noise: a factor of twenty either way.
MOST_STEPS = 60
SETTLED = 0.05  # Nats. A step that gains less ends the climb.


@dataclass(frozen=True)
class Peak:
    """A Gaussian fitted at the top of the posterior."""

    values: Floats
    covariance: Floats
    log_evidence: float


class Posterior:
    """Its parameters are those of each term in turn, and last the log of the noise if that is unknown."""

    def __init__(
        self,
        counts: Floats,
        forward: Forward,
        fixed: Floats,
        terms: list[Term],
        log_noise: float,
        fit_noise: bool,
    ) -> None:
        self.counts, self.forward, self.fixed, self.terms = (
            counts.astype(np.float32).ravel(),
            forward,
            fixed,
            terms,
        )
        self.log_noise, self.fit_noise = log_noise, fit_noise
        ends = np.cumsum([len(term.mean) for term in terms])
        self.parts = [slice(end - len(term.mean), end) for term, end in zip(terms, ends, strict=True)]
        self.mean = np.concatenate([term.mean for term in terms] + [[log_noise]] * fit_noise)
        self.sd = np.concatenate(
            [term.sd * (term.roughness or 1) for term in terms] + [[NOISE_SD]] * fit_noise
        )

    def mass(self, values: Floats) -> Floats:
        """Return the masses, (draw, size, aspect), for rows of parameters."""
        log_mass = self.fixed + sum(
            t.log_mass(values[:, p]) for t, p in zip(self.terms, self.parts, strict=True)
        )
        return normalised(log_mass.astype(np.float32, copy=False)).reshape(
            len(values), *self.forward.beyond.shape
        )

    def noise(self, values: Floats) -> Floats:
        return values[:, -1] if self.fit_noise else np.full(len(values), self.log_noise)

    def shares(self, values: Floats) -> Floats:
        """Return the share of outlines expected in each bin."""
        counts, _, total = self._expected(self.mass(values), self.noise(values))
        return np.asarray(counts / total)

    def log_density(self, values: Floats) -> Floats:
        return self._log_density(values, self.shares(values))

    def with_gradient(self, values: Floats) -> tuple[Floats, Floats]:
        mass, noise = self.mass(values), self.noise(values)
        counts, slope, total = self._expected(mass, noise)
        shares = counts / total
        ratio = self.counts / (shares + STRAY / shares.shape[1])
        explained = np.einsum("ij,ij->i", ratio, shares)[:, None]
        pull = (ratio - explained) / total
        on_mass = self.forward.pull_back(pull.reshape(len(mass), *self.forward.chance.shape), noise)
        on_log_mass = (mass * (on_mass - (explained / total)[..., None] * self.forward.beyond)).reshape(
            len(mass), -1
        )
        parts = [t.pull_back(values[:, p], on_log_mass) for t, p in zip(self.terms, self.parts, strict=True)]
        if self.fit_noise:
            parts.append(np.einsum("ij,ij->i", pull, slope)[:, None])
        return self._log_density(values, shares), np.hstack(parts) - (values - self.mean) / self.sd**2

    def climb(self) -> Peak:
        """Find the top by Fisher scoring, while the evidence sets how rough each flexible term may be."""
        values, before = self.mean.copy(), -np.inf
        for step in range(MOST_STEPS):
            information, score = self._information(values)
            if step > 1:
                self._set_roughness(values, information)
            covariance = np.linalg.inv(information + np.diag(self.sd**-2))
            move = covariance @ (score - (values - self.mean) / self.sd**2)
            # The last of these stays put, so no step can go down.
            tried = values + np.array([1, 0.5, 0.2, 0.05, 0.01, 0])[:, None] * move
            heights = self.log_density(tried)
            values = tried[np.argmax(heights)]
            evidence = heights.max() + np.linalg.slogdet(covariance / np.outer(self.sd, self.sd))[1] / 2
            if heights.max() - heights[-1] < 4 * SETTLED and abs(evidence - before) < 4 * SETTLED:
                break
            before = evidence
        return Peak(values, covariance, float(evidence))

    def _expected(self, mass: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
        counts, slope = self.forward.counts(mass, noise)
        counts = counts.reshape(len(mass), -1)
        total = counts.sum(axis=1, dtype=float) + mass.reshape(len(mass), -1) @ self.forward.beyond.ravel()
        return (
            counts,
            counts if slope is None else slope.reshape(counts.shape),
            total[:, None].astype(np.float32) + 1e-30,
        )

    def _log_density(self, values: Floats, shares: Floats) -> Floats:
        seen = self.counts > 0
        likelihood = np.log(shares[:, seen] + STRAY / shares.shape[1], dtype=float) @ self.counts[seen]
        return np.asarray(likelihood - np.sum(((values - self.mean) / self.sd) ** 2, axis=1) / 2)

    def _information(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the Fisher information and the score of the likelihood."""
        mass = self.mass(values[None])
        slopes = [t.slopes(values[None, p]) for t, p in zip(self.terms, self.parts, strict=True)]
        changes = (
            np.vstack([np.ones(mass.size), *slopes], dtype=np.float32).reshape(-1, *mass.shape[1:]) * mass
        )
        counts, slope, total = self._expected(changes, self.noise(values[None]).repeat(len(changes)))
        if self.fit_noise:
            counts, total = np.vstack([counts, slope[0]]), np.vstack([total, slope[0].sum()])
        shares = counts[0].astype(float) / total[0]
        jacobian = (counts[1:] - shares * total[1:]) / total[0]
        floored, outside = shares + STRAY / len(shares), jacobian.sum(axis=1)
        information = (jacobian / floored) @ jacobian.T + np.outer(outside, outside) / max(
            1 - shares.sum(), STRAY
        )
        return self.counts.sum() * information, jacobian @ (self.counts / floored)

    def _set_roughness(self, values: Floats, information: Floats) -> None:
        """MacKay's update, steadied by one imagined wave of the usual size."""
        determined = 1 - np.diag(np.linalg.inv(information + np.diag(self.sd**-2))) / self.sd**2
        for term, part in zip(self.terms, self.parts, strict=True):
            if term.roughness:
                energy = np.sum((values[part] / term.sd) ** 2) + term.roughness**2
                self.sd[part] = term.sd * np.sqrt(energy / (determined[part].sum() + 1))
