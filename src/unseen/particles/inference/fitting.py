"""The default method: the likelihood of the outlines, under every pose that they allow."""

from collections.abc import Iterable
from numbers import Real
from typing import Literal

import numpy as np

from ...core.errors import InputError, check_choice, check_positive, check_whole
from ...core.threads import one_blas_thread
from ..model import distributions
from ..model.forward import Selection
from ..model.poses import weigh_angles
from ..outlines import Outlines, usable
from ..result import Fit, Result, assemble, class_edges
from .drawing import draw, scales_for
from .findings import findings
from .solving import Problem, prior_poses, solve


def fit(
    outlines: Outlines,
    *,
    size: Literal["flexible", "gamma", "lognormal", "weibull"] | distributions.Distribution = "flexible",
    aspect: Literal["flexible", "truncnorm", "beta"] | distributions.Distribution = "flexible",
    aspect_range: tuple[float, float] | None = None,
    body: Literal["auto", "sphere", "prolate", "oblate", "triaxial"] = "auto",
    orientation: Literal["auto", "isotropic", "aligned", "flat"] = "auto",
    noise: float | Literal["auto"] = "auto",
    cutoff: float | None = None,
    depth_of_field: float = 0.0,
    classes: Iterable[float] | None = None,
    seed: int = 0,
) -> Result:
    """Recover the 3D sizes and shapes behind a set of outlines. It needs no settings.

    With no settings, each interval spans every pose that the outlines allow. `orientation` narrows it.

    Parameters
    ----------
    outlines
        What was seen: at least 10.
    size
        "flexible", or a distribution of the longest axis: "gamma", "lognormal", "weibull", or in Python your
        own `log_density(x, mean, sd)`.
    aspect
        "flexible", or a distribution of shortest over longest axis: "truncnorm", "beta", or in Python
        your own `log_density(x, mu, sigma)`. When both are flexible, shape may depend on size.
    aspect_range
        The aspects that can occur. By default, from well below the longest outline's up to 1.
    body
        "sphere", "prolate", "oblate", "triaxial", or "auto" for any flatness.
    orientation
        "isotropic" if they point every way, "aligned" across the view, lying "flat", or "auto" if you do
        not know.
    noise
        Standard deviation of the error on a measured axis, or "auto" to estimate it.
    cutoff
        Outlines of smaller equivalent diameter were not all counted, and are left out.
    depth_of_field
        The depth that is in focus grows as this power of size: 1 for a focus criterion in shadowgraphy.
    classes
        The limits of size classes, such as the meshes of sieves. The result gives the share in each.
    seed
        Of the random numbers.

    Returns
    -------
    Result
        Its summary has the percentiles, mean diameters, volume, surface and aspect.
    """
    classes = class_edges(classes)
    settings = {name: value for name, value in locals().items() if name != "outlines"}
    for name, distribution, named in (
        ("size", size, distributions.SIZE_NAMES),
        ("aspect", aspect, distributions.ASPECT_NAMES),
    ):
        if not callable(distribution):
            check_choice(name, distribution, ["flexible", *named])
    check_choice("body", body, ("auto", "sphere", "prolate", "oblate", "triaxial"))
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
    are_spheres = body == "sphere" or not outlines.has_shape
    problem = Problem(
        outlines.as_circles() if are_spheres else outlines,
        None if size == "flexible" else distributions.of_size(size),
        aspect,
        aspect_range,
        float(noise) if noise != "auto" else 0.0 if are_spheres else None,
        Selection(cutoff, depth_of_field),
    )
    alignment = weigh_angles(outlines) if orientation in ("auto", "aligned") else None
    rng = np.random.default_rng(seed)
    with one_blas_thread():
        solutions, weights = solve(
            problem, prior_poses(orientation, "spherical" if are_spheres else body, alignment)
        )
        weights = dict(sorted(weights.items(), key=lambda pair: -pair[1]))
        scales = scales_for(problem, list(weights))
        poses, verdict, predicted = draw(rng, problem, solutions, weights, scales)
    found = Fit(
        {pose.name: draws for pose, draws in poses.items()},
        list(weights.values()),
        scales,
        (problem.bins, problem.counts, predicted),
    )
    return assemble(
        "fit", outlines, found, list(findings(outlines, poses, alignment, verdict, settings)), settings
    )
