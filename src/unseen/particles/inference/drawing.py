"""Draws of the population under each pose, in the figures that describe it."""

import numpy as np
from scipy.special import ndtri

from ...core.threads import in_threads
from ...core.types import Floats
from ..draws import Draws, interleaved
from ..model import priors
from ..model.bins import elongation_of, ratio_of
from ..model.likelihood import STRAYS
from ..model.population import Population, Scales, describe
from ..model.poses import Pose
from .checking import Check, check
from .sampling import CHAINS, sample
from .solving import Problem, Solution, as_seen

DRAWS = 48  # A unit of cost: in each chain, shared among the poses by their weights.
FEWEST_DRAWS = 16  # For a pose, so that its own interval is known.
# No population is quite of the model's kind. One error allows for that, in the logs of size and of mean
# aspect: so much for each unit of log elongation, and of the share of misplaced outlines.
DISCREPANCY = np.array([[0.012, 0.3], [0.06, 0.3]])


def scales_for(problem: Problem, poses: list[Pose]) -> Scales:
    """Return diameters and aspects that reach every particle, whatever its pose."""
    bins = problem.bins
    least = problem.aspects[0] / 3
    below = int(np.ceil((1 - np.log(least)) / bins.step))
    above = int(np.ceil(1.5 / bins.step))
    if not any(pose.orientation == "flat" for pose in poses):
        least = problem.aspects[0] ** (1 if problem.aspect_range else 1.5)
    log_diameter = bins.log_size[0] + bins.step * np.arange(-below, len(bins.log_size) + above)
    return Scales(log_diameter, ratio_of(np.linspace(elongation_of(min(least, 0.9)), 0, 33)))


def draw(
    rng: np.random.Generator,
    problem: Problem,
    solutions: dict[Pose, Solution],
    weights: dict[Pose, float],
    scales: Scales,
) -> tuple[dict[Pose, Draws], Check, Floats]:
    """Return each pose's draws, and for the likeliest its check and its predicted shares."""
    lengths = {
        seen: sum(weight for pose, weight in weights.items() if as_seen(pose) == seen) for seen in solutions
    }
    lengths = {seen: max(round(DRAWS * weight), FEWEST_DRAWS) for seen, weight in lengths.items() if weight}

    def run(job: tuple[Pose, np.random.Generator]) -> Floats:
        seen, generator = job
        shares, peaks = zip(*solutions[seen].peaks, strict=True)
        counts = [max(round(lengths[seen] * share), 1) for share in shares]
        chains = [
            sample(generator, peak, count).reshape(CHAINS * count, -1)
            for peak, count in zip(peaks, counts, strict=True)
        ]
        return np.asarray(np.concatenate(chains)[interleaved(generator, CHAINS, counts, counts).ravel()])

    values = dict(
        zip(
            lengths,
            in_threads(run, zip(lengths, rng.spawn(len(lengths)), strict=True), "Sampling"),
            strict=True,
        )
    )
    likeliest = as_seen(max(weights, key=weights.__getitem__))
    some = values[likeliest][:: 1 + len(values[likeliest]) // 50]
    predicted = np.add(*solutions[likeliest].best.posterior.shares(some)).reshape(-1, *problem.counts.shape)
    verdict = check(rng, problem.counts, predicted)
    elongation = -np.log(problem.outlines.ratio.mean()) * (problem.aspect == "flexible")
    # A wrong outline lies about one standard deviation from the right ones, and all may lie on one side.
    doubt = problem.outlines.doubt * np.log([problem.outlines.diameter, problem.outlines.ratio]).std(axis=1)
    error = np.linalg.norm(np.c_[DISCREPANCY * [elongation, verdict.misplaced], doubt], axis=1)
    draws = {
        pose: _draws(rng, problem, pose, solutions[as_seen(pose)], values[as_seen(pose)], error, scales)
        for pose in weights
    }
    return draws, verdict, predicted.mean(axis=0)


def _draws(
    rng: np.random.Generator,
    problem: Problem,
    pose: Pose,
    solution: Solution,
    values: Floats,
    error: Floats,
    scales: Scales,
) -> Draws:
    posterior, log_size = solution.best.posterior, problem.bins.log_size
    mass, mixture = posterior.mass(values), posterior.mixture(values)
    if (
        problem.selection.cutoff and not problem.size
    ):  # A flexible distribution says nothing of what is never seen.
        above = (log_size - np.log(problem.selection.cutoff)) / problem.bins.step + 0.5
        mass = mass * above.clip(1e-30, 1)[:, None]
        mass /= mass.sum(axis=(1, 2), keepdims=True)
    axes = posterior.forward.shapes.axes(np.array([0, 0.5, 1]))[None]
    hidden = (rng.permutation(len(values)) + 0.5) / len(values)
    if pose.hides_an_axis:
        thickness, lean = (factor[:, None, None, None] for factor in pose.hidden_axis(hidden))
        axes = axes.repeat(len(values) if np.ptp(thickness) + np.ptp(lean) else 1, axis=0)
        axes[..., 2] *= (thickness * (axes[..., 0] / axes[..., 1]) ** lean)[: len(axes)]
    size_error, aspect_error = error[:, None] * ndtri([rng.permutation(hidden), rng.permutation(hidden)])
    described = describe(Population(log_size, mass, mixture, axes, size_error), scales)
    figures = described.figures
    figures["mean_aspect"] = np.minimum(figures["mean_aspect"] * np.exp(aspect_error), 1)
    if pose.body == "spherical":
        del figures["mean_aspect"], figures["mean_length"], figures["mean_width"]
        # Sharing outlines between rows widened them, and no projection has taken that out again.
        figures["cv"] = np.sqrt(np.maximum(figures["cv"] ** 2 - scales.step**2 / 6, 1e-12))
        figures["sd_diameter"] = figures["cv"] * figures["mean_diameter"]
    else:
        figures["noise"] = posterior.noise_sd(values)
    figures["strays"] = _strays(rng, problem, solution, values)
    for term, part in zip(posterior.terms, posterior.parts, strict=True):
        if isinstance(term, priors.Named):
            figures |= dict(zip(term.names, np.exp(values[:, part].T), strict=True))
    return Draws(described, CHAINS, hidden)


def _strays(rng: np.random.Generator, problem: Problem, solution: Solution, values: Floats) -> Floats:
    """Draw how many of the outlines are strays, from each one's chance of it at the top of the posterior."""
    posterior = solution.best.posterior
    (particles,), (strays,) = posterior.shares(solution.best.values[None])
    seen = np.flatnonzero(posterior.counts)
    odds = (
        np.exp(values[:, STRAYS, None] - solution.best.values[STRAYS])
        * strays[seen]
        / (particles[seen] + 1e-30)
    )
    expected = odds / (1 + odds) @ posterior.counts[seen] * len(problem.outlines) / posterior.counts.sum()
    return np.asarray(np.floor(expected + rng.random(len(values))))
