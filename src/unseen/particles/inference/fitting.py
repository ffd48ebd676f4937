"""The default method: the exact likelihood of the outlines, averaged over the kinds of body."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from ...core.errors import InputError, check_choice, check_positive, check_whole
from ...core.threads import in_threads, one_blas_thread
from ...core.types import Floats
from ..model import distributions, priors
from ..model.bins import Bins, elongation_of, ratio_of
from ..model.camera import Camera
from ..model.forward import Forward, Selection
from ..model.likelihood import Peak, Posterior
from ..model.orientation import Orientation, find_orientation
from ..model.population import Description, Grid
from ..model.projection import OBLATE, PROLATE, SPHERE, Body
from ..outlines import Outlines, usable
from ..result import Result, assemble
from . import findings
from .sampling import sample

TRIAXIAL = tuple(Body("triaxial", flatness, varied=True) for flatness in (0.25, 0.4, 0.5, 0.6, 0.75))
BODIES = {
    "prolate": (PROLATE,),
    "oblate": (OBLATE,),
    "triaxial": TRIAXIAL,
    "auto": (PROLATE, *TRIAXIAL, OBLATE),
}
# Seen from above, thickness is hidden. These run from as thick as wide to much thinner.
LYING = (PROLATE, *(Body("triaxial", flatness) for flatness in (0.2, 0.35, 0.5, 0.6)))
ASPECT_CELLS = {True: 32, False: 56}  # Flexible or named. A named spread would show coarser cells.
CHAINS = 36
MOST_EFFECTIVE = 50_000  # Past this many outlines the grid's own error, about 0.2 %, is the larger.
TRUST = 0.5  # Bodies differ in evidence by a few nats through their priors alone, so it is discounted.
MOST_SPHERICAL = 0.75  # Shape that varies with size can always mimic noise, so spheres are never certain.
LEVEL = np.radians(25)  # Aligned outlines this near the horizontal are taken for rising bubbles.
GAP_PER_NOISE = 1.665  # The median gap between the measured axes of a circle.
DECISIVE = 20.0  # Nats by which lying flat must win, to be taken unasked.


@dataclass(frozen=True)
class Problem:
    """Everything that the kinds of body share."""

    outlines: Outlines
    size: distributions.Distribution | None
    aspect: str | distributions.Distribution
    aspect_range: tuple[float, float] | None
    noise: float | None  # None where it is to be fitted.
    selection: Selection


@dataclass(frozen=True)
class Candidate:
    body: Body
    posterior: Posterior
    peak: Peak


@dataclass(frozen=True)
class Solution:
    """Each kind of body fitted, under one orientation."""

    orientation: Orientation
    bins: Bins
    grid: Grid
    counts: Floats
    candidates: list[Candidate]

    @property
    def best(self) -> Candidate:
        return max(self.candidates, key=lambda candidate: candidate.peak.log_evidence)

    @property
    def weights(self) -> Floats:
        evidence = np.array([candidate.peak.log_evidence for candidate in self.candidates])
        if self.orientation.is_one_sided:
            # One view hides the third axis, so any preference would be the prior's.
            evidence = np.minimum(evidence - evidence.max() + DECISIVE, 0)
        # The triaxial bodies together start with twice the weight of either spheroid.
        prior = np.array([2 / len(TRIAXIAL) if c.body.varied else 1 for c in self.candidates])
        if could_be_round := self.candidates[-1].body is SPHERE:
            prior[-1] = prior[:-1].sum()  # Spheres or not: even odds.
        weights = distributions.normalised(TRUST * evidence + np.log(prior))
        if could_be_round and weights[-1] > MOST_SPHERICAL:
            weights = np.r_[(1 - MOST_SPHERICAL) * weights[:-1] / weights[:-1].sum(), MOST_SPHERICAL]
        return weights

    @property
    def predicted(self) -> Floats:
        return self.best.posterior.shares(self.best.peak.values[None]).reshape(self.counts.shape)


def fit(
    outlines: Outlines,
    *,
    size: Literal["flexible", "gamma", "lognormal", "weibull"] | distributions.Distribution = "flexible",
    aspect: Literal["flexible", "truncnorm", "beta"] | distributions.Distribution = "flexible",
    aspect_range: tuple[float, float] | None = None,
    body: Literal["auto", "prolate", "oblate", "triaxial"] = "auto",
    orientation: Literal["auto", "isotropic", "aligned", "flat"] = "auto",
    noise: float | Literal["auto"] = "auto",
    cutoff: float | None = None,
    depth_of_field: float = 0.0,
    seed: int = 0,
) -> Result:
    """Recover the 3D sizes and shapes behind a set of outlines. It needs no settings.

    Parameters
    ----------
    outlines
        What was seen: at least 10.
    size
        "flexible", or a law of the longest axis: "gamma", "lognormal", "weibull", or your own
        `log_density(x, mean, sd)`.
    aspect
        "flexible", or a law of shortest over longest axis: "truncnorm", "beta", or your own
        `log_density(x, mu, sigma)`. When both are flexible, shape may depend on size.
    aspect_range
        The aspects that can occur. By default, from well below the longest outline's up to 1.
    body
        "prolate", "oblate", "triaxial", or "auto" to weigh them all by their evidence.
    orientation
        "isotropic", "aligned" across the view, lying "flat", or "auto" to tell from the outlines.
    noise
        Standard deviation of the error on a measured axis, or "auto" to estimate it.
    cutoff
        Outlines of smaller equivalent diameter were not all counted, and are left out.
    depth_of_field
        The depth that is in focus grows as this power of size: 1 for a focus criterion in shadowgraphy.
    seed
        Of the random numbers.
    """
    settings = {name: value for name, value in locals().items() if name != "outlines"}
    for name, law, named in (
        ("size", size, distributions.SIZE_LAWS),
        ("aspect", aspect, distributions.ASPECT_LAWS),
    ):
        if not callable(law):
            check_choice(name, law, ["flexible", *named])
    check_choice("body", body, BODIES)
    check_choice("orientation", orientation, ("auto", "isotropic", "aligned", "flat"))
    if isinstance(depth_of_field, Real) and depth_of_field > 3:
        raise InputError(
            f"depth_of_field is {depth_of_field}; it is not a length, but the power of size by which the "
            "depth in focus grows, from 0 to 3."
        )
    check_positive(
        noise=None if noise == "auto" else noise, cutoff=cutoff, depth_of_field=depth_of_field, or_zero=True
    )
    check_whole("seed", seed, 0)
    if aspect_range is not None:
        distributions.check_aspect_range(aspect_range)
    outlines = usable(outlines)
    if cutoff:
        outlines = usable(outlines.keeping(outlines.diameter >= cutoff, "they are below the cut-off"))
    problem = Problem(
        outlines,
        None if size == "flexible" else distributions.size_law(size),
        aspect,
        aspect_range,
        None if noise == "auto" else float(noise),
        Selection(cutoff, depth_of_field),
    )
    with one_blas_thread():
        solution = _solve(problem, find_orientation(outlines, orientation), body)
        suspect = orientation == "auto" and solution.orientation.kind == "isotropic" and body != "oblate"
        if suspect and np.quantile(outlines.ratio, 0.99) < 0.85:  # Tumbling bodies often look round.
            lying = _solve(problem, Orientation("flat"), body, like=solution)
            if lying.best.peak.log_evidence > solution.best.peak.log_evidence + DECISIVE:
                solution = _solve(problem, lying.orientation, body)
        described, parameters = _draw(np.random.default_rng(seed), problem, solution)
    odds: dict[str, float] = {}
    for candidate, weight in zip(solution.candidates, solution.weights, strict=True):
        odds[candidate.body.name] = odds.get(candidate.body.name, 0) + weight
    check = solution.bins, solution.counts, solution.predicted
    notes = findings.notes(outlines, solution.orientation, odds, described, parameters, *check[1:], settings)
    return assemble("fit", outlines, described, parameters, check, notes, settings)


def _bodies(orientation: Orientation, asked: str) -> tuple[Body, ...]:
    if orientation.kind == "flat":
        if asked == "oblate":
            raise InputError(
                "Oblate bodies that lie flat are all circles, which say nothing of their thickness."
            )
        return tuple(body for body in LYING if asked in ("auto", body.name))
    if orientation.is_one_sided and asked == "auto" and abs(orientation.heading) < LEVEL:
        return (OBLATE,)
    return BODIES[asked]


def _solve(problem: Problem, orientation: Orientation, body: str, like: Solution | None = None) -> Solution:
    """Fit each kind of body. To compare evidence with another solution, take its bins."""
    outlines, lying = problem.outlines, orientation.kind == "flat"
    # Few outlines show a particle at its longest, and none shows how thin a lying one is.
    longest = np.quantile(outlines.ratio, 0.001)
    low, high = problem.aspect_range or (max(0.7 * longest ** (2.5 if lying else 1.3), 0.005), 1.0)
    # A named law is cut to the grid, so the grid must hold its tails too.
    bins = like.bins if like else Bins.around(outlines, max(low, 0.7 * longest), 2 if problem.size else 1)
    # An outline is usually larger than its particle's equivalent diameter, the more so the longer it is.
    below = -(1.0 if lying else 0.5) * np.log(np.quantile(outlines.ratio, 0.05)) / bins.step
    below = int(min(below, 60)) + (len(bins.log_size) if problem.selection.cutoff and problem.size else 0)
    edges = ratio_of(
        np.linspace(elongation_of(low), elongation_of(high), ASPECT_CELLS[problem.aspect == "flexible"] + 1)
    )
    grid = Grid(bins.log_size[0] + bins.step * np.arange(-below, len(bins.log_size)), edges)
    counts = bins.count(outlines)
    counts *= min(outlines.weight.sum() ** 2 / np.sum(outlines.weight**2), MOST_EFFECTIVE) / counts.sum()
    camera = None if problem.noise == 0 else Camera.for_bins(bins)
    # The noise cannot be much more than the gap between the axes. Started too high, it stays there.
    gap = max(np.median(outlines.major - outlines.minor), 1e-3 * outlines.minor.min())
    guess = min(0.2 * gap, 0.01 * np.median(outlines.minor))
    bodies = _bodies(orientation, body)
    could_be_round = np.median(outlines.ratio) > 0.8 and high == 1 and not orientation.is_one_sided
    if could_be_round and body == "auto" and problem.aspect == "flexible":
        bodies = (*bodies, SPHERE)
    aspect = None if problem.aspect == "flexible" else distributions.aspect_law(problem.aspect, (low, high))
    hints = priors.Hints.of(outlines, (low, high))

    def candidate(kind: Body) -> Candidate:
        forward = Forward(grid, bins, camera, problem.selection, kind, orientation)
        terms = priors.terms(grid, kind, hints.seen_as(kind, orientation), problem.size, aspect)
        log_noise = np.log(problem.noise or (gap / GAP_PER_NOISE if kind is SPHERE else guess))
        posterior = Posterior(counts, forward, *terms, log_noise, problem.noise is None)
        return Candidate(kind, posterior, posterior.climb())

    return Solution(orientation, bins, grid, counts, in_threads(candidate, bodies, "Fitting"))


def _draw(
    rng: np.random.Generator, problem: Problem, solution: Solution
) -> tuple[Description, dict[str, Floats]]:
    """Draw from each kind of body in proportion to its weight, and describe the populations drawn."""
    grid = solution.grid
    chains = np.diff(np.round(CHAINS * np.cumulative_sum(solution.weights, include_initial=True))).astype(int)

    def run(job: tuple[Candidate, int, np.random.Generator]) -> tuple[Description, dict[str, Floats]]:
        candidate, count, generator = job
        posterior = candidate.posterior
        values = sample(generator, posterior, candidate.peak, count)
        mass = posterior.mass(values)
        if (
            problem.selection.cutoff and not problem.size
        ):  # A flexible law says nothing of what is never seen.
            above = (grid.log_size - np.log(problem.selection.cutoff)) / grid.step + 0.5
            mass = mass * above.clip(1e-30, 1)[:, None]
            mass /= mass.sum(axis=(1, 2), keepdims=True)
        parameters = {"noise": np.exp(posterior.noise(values)) * (problem.noise != 0)}
        for term, part in zip(posterior.terms, posterior.parts, strict=True):
            if isinstance(term, priors.Named):
                parameters |= dict(zip(term.names, np.exp(values[:, part].T), strict=True))
        return grid.describe(mass, candidate.body), parameters

    jobs = [job for job in zip(solution.candidates, chains, rng.spawn(len(chains)), strict=True) if job[1]]
    parts, parameters = zip(*in_threads(run, jobs, "Sampling"), strict=True)
    order = rng.permutation(sum(len(part.by_size) for part in parts))

    def joined(draws: list[dict[str, Floats]]) -> dict[str, Floats]:
        return {name: np.concatenate([one[name] for one in draws])[order] for name in draws[0]}

    masses = joined([{"by_size": part.by_size, "by_aspect": part.by_aspect} for part in parts])
    return Description(grid, joined([part.figures for part in parts]), **masses), joined(list(parameters))
