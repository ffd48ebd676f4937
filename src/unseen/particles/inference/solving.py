"""Fit the model under each pose that the user's settings and the outlines leave open."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Final

import numpy as np

from ...core.errors import InputError
from ...core.threads import in_threads
from ...core.types import Floats
from ..model import distributions, priors
from ..model.bins import Bins
from ..model.camera import Camera
from ..model.distributions import Distribution
from ..model.forward import Forward, Selection
from ..model.likelihood import Noise, Posterior
from ..model.poses import Alignment, Pose
from ..model.shapes import Shapes
from ..outlines import Outlines
from .laplace import Peak, best_of, peaks_of

CELLS = {
    True: 20,
    False: 40,
}  # Units of cost: of flexible shape, or named. A named spread would show coarser ones.
MOST_EFFECTIVE = (
    50_000  # A tolerance: past this many outlines the grid's own error, about 0.2 %, is the larger.
)
# A tolerance: a pose is ruled out if it trails by these nats, plus so many for each outline, since no
# particle is quite an ellipsoid.
RULED_OUT = 8.0, 0.02
MOST_NOISE = 0.06, 1.5  # A prior: a share of the typical outline, or else pixels where their size is known.
GAP_PER_NOISE = 1.665  # The median gap between the measured axes of a circle.
SORTINGS: Final = "volume", "middle axis"  # By settling, and by sieves.
SIDE_ON = Pose("aligned", "prolate", np.inf)  # All poses that hide an axis look like this one.


@dataclass(frozen=True)
class Problem:
    """Everything that the poses share."""

    outlines: Outlines
    size: Distribution | None
    aspect: str | Distribution
    aspect_range: tuple[float, float] | None
    noise: float | None  # None where it is to be fitted.
    selection: Selection

    @cached_property
    def least_ratio(self) -> float:
        """Of the longest outline but one, which may be a stray."""
        return float(np.quantile(self.outlines.ratio, max(0.001, 1 / len(self.outlines))))

    @cached_property
    def aspects(self) -> tuple[float, float]:
        """Few outlines show a particle at its longest, so the aspects reach well below theirs."""
        reach = 1.5 + 4 / np.sqrt(len(self.outlines))
        return self.aspect_range or (max(0.97 * self.least_ratio**reach, 0.25 * self.least_ratio, 0.005), 1.0)

    @cached_property
    def bins(self) -> Bins:
        least = max(min(self.aspects[0], self.least_ratio), 0.97 * self.least_ratio**1.3)
        # A named distribution is of the longest axis, and its tails must lie within the bins too.
        below = 2.5 if self.size and self.selection.cutoff else 0.0
        return Bins.around(self.outlines, least, below, -np.log(least) / 2 if self.size else 0.0)

    @cached_property
    def counts(self) -> Floats:
        weight = self.outlines.weight
        counts = self.bins.count(self.outlines)
        return np.asarray(counts * min(weight.sum() ** 2 / (weight @ weight), MOST_EFFECTIVE) / counts.sum())


@dataclass(frozen=True)
class Solution:
    """The posterior of the population as it is seen in some pose."""

    peaks: list[tuple[float, Peak]]  # With their weights.

    @property
    def best(self) -> Peak:
        return max(self.peaks, key=lambda pair: pair[0])[1]


def prior_poses(orientation: str, body: str, alignment: Alignment | None) -> dict[Pose, float]:
    """Return the poses that the settings and the angles leave open, with their prior weights."""
    if body == "spherical":
        return {Pose("isotropic", body): 1.0}
    if orientation == "flat" and body == "oblate":
        raise InputError("Oblate bodies that lie flat are all circles, which say nothing of their thickness.")
    is_aligned = orientation == "aligned" or (
        orientation == "auto" and alignment is not None and alignment.log_odds > 0
    )
    # Rising bubbles and falling drops are the commonest particles that align.
    bodies = {"oblate": 0.6, "prolate": 0.4} if body == "auto" else {body: 1.0}
    aligned = {
        Pose("aligned", kind, alignment.concentration if alignment else np.inf): odds
        for kind, odds in bodies.items()
    }
    if is_aligned:
        return aligned
    isotropic, flat = Pose("isotropic", body), Pose("flat", body, np.inf)
    if orientation != "auto":
        return {isotropic if orientation == "isotropic" else flat: 1.0}
    unseen_alignment = {} if alignment else {pose: 0.15 * odds for pose, odds in aligned.items()}
    return {isotropic: 0.7} | ({} if body == "oblate" else {flat: 0.15}) | unseen_alignment


def as_seen(pose: Pose) -> Pose:
    return SIDE_ON if pose.hides_an_axis else pose


def solve(problem: Problem, poses: dict[Pose, float]) -> tuple[dict[Pose, Solution], dict[Pose, float]]:
    """Return a solution for each way of being seen, and the weights of the poses that the outlines allow.

    The evidence only rules poses out. A pose that hides an axis can match any outlines, so beyond that, a
    preference would be the prior's.
    """
    bins, outlines = problem.bins, problem.outlines
    camera = None if problem.noise == 0 else Camera.for_bins(bins)
    hints = priors.Hints.of(outlines, bins, problem.counts)
    most_noise = (
        MOST_NOISE[1] * outlines.pixel_size
        if outlines.pixel_size
        else MOST_NOISE[0] * np.exp(hints.log_size[0])
    )
    noise = Noise(most_noise, False) if problem.noise is None else Noise(problem.noise, True)
    noise_of_spheres = float(np.median(outlines.major - outlines.minor)) / GAP_PER_NOISE
    is_flexible = problem.aspect == "flexible"
    aspect = None if is_flexible else distributions.of_aspect(problem.aspect, problem.aspects)

    def posterior_of(shapes: Shapes, pose: Pose) -> Posterior:
        forward = Forward(shapes, pose, bins, camera, problem.selection)
        population = priors.terms(bins, shapes, pose, hints, problem.size, aspect)
        return Posterior(problem.counts, forward, population, shapes.flatness, noise)

    def solution(pose: Pose) -> Solution:
        aspects, cells = (
            ((1.0, 1.0), 1) if pose.body == "spherical" else (problem.aspects, CELLS[is_flexible])
        )
        layout = partial(Shapes.of, pose, aspects, cells, by_length=bool(problem.size))
        options = [layout(by_look=is_flexible and not problem.aspect_range)]
        if len(options[0].flatness) > 1 and not problem.size:  # Sorting ties a grain's look to its flatness.
            plain = layout(by_look=False)
            options += [plain.sorted_by(one, hints.usual_aspect(pose)) for one in SORTINGS]
        peak = best_of(posterior_of(shapes, pose) for shapes in options)
        return Solution(peaks_of(peak, pose.body == "auto", noise_of_spheres))

    seen = list(dict.fromkeys(map(as_seen, poses)))
    solutions = dict(zip(seen, in_threads(solution, seen, "Fitting"), strict=True))
    least = max(one.best.log_evidence for one in solutions.values()) - np.dot(
        RULED_OUT, [1, problem.counts.sum()]
    )
    allowed = {
        pose: odds
        for pose, odds in poses.items()
        if (pose.hides_an_axis and is_flexible) or solutions[as_seen(pose)].best.log_evidence > least
    }
    return solutions, {pose: odds / sum(allowed.values()) for pose, odds in allowed.items()}
