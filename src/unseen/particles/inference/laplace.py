"""The top of a posterior, the Gaussian there, and the evidence that it gives."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from ...core.types import Floats
from ..model import priors
from ..model.likelihood import FLATNESS, NOISE, SPREAD, STRAYS, Posterior

MOST_STEPS = 50
NEGLIGIBLE = 0.015  # A tolerance: a part with less weight cannot move an interval.
EVIDENCE_ERROR = 3.0  # A prior: the nats of each evidence that reflect only the priors and the Gaussian.
HOPELESS = 30.0  # A tolerance: the nats by which a rival may trail while one of its parameters is held.
SETTLED = 0.2  # A tolerance, in nats.


class Peak(NamedTuple):
    posterior: Posterior
    values: Floats
    covariance: Floats
    log_evidence: float


def best_of(posteriors: Iterable[Posterior]) -> Peak:
    """Return the first model's peak, unless the evidence clearly prefers another. They share their terms."""
    first, *others = posteriors
    best = usual = climb(first, _start(first))
    for other in others:
        other.sd[:] = usual.posterior.sd
        wanted = max(best.log_evidence, usual.log_evidence + EVIDENCE_ERROR)
        if (peak := climb(other, usual.values, wanted)).log_evidence > wanted:
            best = peak
    return best


def peaks_of(peak: Peak, has_any_flatness: bool, noise_of_spheres: float) -> list[tuple[float, Peak]]:
    """Return the posterior as a mixture, with a weight and a peak for each part of the prior on flatness.

    `noise_of_spheres` is the noise that would explain all of the outlines' elongation. If a camera could make
    that much, the posterior has a second peak there.
    """
    posterior = peak.posterior
    if expit(peak.values[STRAYS]) * posterior.counts.sum() > 2.5:  # They may be a small mode of their own.
        peak = _rival(peak, _start(posterior), STRAYS, posterior.mean[STRAYS] - 10)
    if not posterior.noise.is_known and 0 < (share := 0.95 * noise_of_spheres / posterior.noise.size) < 1:
        peak = _rival(peak, peak.values.copy(), NOISE, logit(share))
    if not has_any_flatness:
        return [(1.0, peak)]
    peaks = [peak]
    for _, mean, sd in priors.FLATNESS[1:]:
        start = peak.values.copy()
        start[[FLATNESS, SPREAD]] = mean, priors.SPHEROID_SPREAD[0]
        part = peak.posterior.with_prior(FLATNESS, mean, sd).with_prior(SPREAD, *priors.SPHEROID_SPREAD)
        if _is_contorted(part):
            for term, span in zip(part.terms[2:], part.parts[2:], strict=True):
                start[span], part.sd[span] = term.mean, term.sd * (term.roughness or 1)
        peaks.append(climb(part, start, peak.log_evidence - 3 * EVIDENCE_ERROR))
    odds = [one.log_evidence + np.log(part[0]) for one, part in zip(peaks, priors.FLATNESS, strict=True)]
    errors = np.random.default_rng(0).normal(0, EVIDENCE_ERROR, (2000, len(odds)))
    weights = softmax(odds + errors, axis=1).mean(axis=0)
    return [(weight, one) for weight, one in zip(weights, peaks, strict=True) if weight > NEGLIGIBLE]


def _is_contorted(posterior: Posterior) -> bool:
    """Say whether the last waves are rougher than usual. Started so, a climb would never smooth them."""
    term = posterior.terms[-1]
    return bool(term.roughness and posterior.sd[posterior.parts[-1]][0] > term.sd[0] * term.roughness)


def _rival(peak: Peak, start: Floats, parameter: int, value: float) -> Peak:
    """Climb with one parameter held, then let it go. Return the better of that peak and the one given."""
    posterior, start[parameter] = peak.posterior, value
    held = climb(posterior.with_prior(parameter, value, 0.01), start, peak.log_evidence - HOPELESS)
    if held.log_evidence < peak.log_evidence - HOPELESS:
        return peak
    freed = posterior.with_prior(parameter, posterior.mean[parameter], posterior.sd[parameter])
    return max(peak, climb(freed, held.values), key=lambda one: one.log_evidence)


def climb(posterior: Posterior, values: Floats, wanted: float = -np.inf) -> Peak:
    """Find the top by Fisher scoring, while the evidence sets how rough each flexible term may be.

    It gives up once its pace shows that the evidence will not reach what is `wanted`.
    """
    before = -np.inf
    for _ in range(MOST_STEPS):
        information = posterior.information(values)
        _set_roughness(posterior, values, information)
        covariance = np.linalg.inv(information + np.diag(posterior.sd**-2))
        (height,), (gradient,) = posterior.with_gradient(values[None])
        move = covariance @ gradient
        # The last of these stays put, so no step can go down.
        tried = values + np.array([1.6, 1, 0.5, 0.2, 0.05, 0.005, 0])[:, None] * move
        heights = posterior.log_density(tried)
        values = tried[np.argmax(heights)]
        evidence = heights.max() + np.linalg.slogdet(covariance / np.outer(posterior.sd, posterior.sd))[1] / 2
        gain = heights.max() - height
        if (gain < SETTLED and abs(evidence - before) < 2 * SETTLED) or evidence + 10 * gain < wanted:
            break
        before = evidence
    return Peak(posterior, values, covariance, float(evidence))


def _start(posterior: Posterior) -> Floats:
    """Match the sizes of the outlines, all of them, so that a few large ones are not given up as strays."""
    from scipy.ndimage import gaussian_filter1d

    values = posterior.mean.copy()
    seen = gaussian_filter1d(posterior.counts.reshape(posterior.forward.chance.shape).sum(axis=1), 1.0)
    sizes = [
        (term, part)
        for term, part in zip(posterior.terms[:2], posterior.parts, strict=False)
        if not hasattr(term, "names")
    ]
    if len(sizes) == 2 and sizes[0][1].start == 0:
        end = sizes[1][1].stop
        design = np.vstack([term.slopes(values) for term, _ in sizes]).reshape(end, len(seen), -1)[..., 0]
        weight = np.minimum(seen, 3) + 0.05
        design = design - np.average(design, axis=1, weights=weight)[:, None]
        target = np.log(seen + 0.01) - values[:end] @ design
        values[:end] += np.linalg.solve(
            (design * weight) @ design.T + np.diag((3 * posterior.sd[:end]) ** -2), design @ (weight * target)
        )
    return values


def _set_roughness(posterior: Posterior, values: Floats, information: Floats) -> None:
    """MacKay's update, steadied by one imagined wave of the usual size."""
    determined = 1 - np.diag(np.linalg.inv(information + np.diag(posterior.sd**-2))) / posterior.sd**2
    for term, part in zip(posterior.terms, posterior.parts, strict=True):
        if term.roughness:
            energy = np.sum((values[part] / term.sd) ** 2) + term.roughness**2
            posterior.sd[part] = term.sd * np.sqrt(energy / (determined[part].sum() + 1))
