"""Outlines of particles whose true size and shape are known."""

from typing import Literal

import numpy as np

from ..core.errors import check_choice, check_positive, check_whole
from ..core.limits import LIMITS
from ..core.types import Floats
from .model import distributions
from .model.projection import SPHEROIDS, Body, project, unit_axes
from .outlines import Outlines

BODIES = SPHEROIDS | {"triaxial": Body("triaxial", 0.5, varied=True)}
CELLS = 20_000  # Enough that the table cannot be told from its distribution.


def simulate(
    count: int = 4000,
    *,
    size: Literal["gamma", "lognormal", "weibull"] | distributions.Distribution = "gamma",
    aspect: Literal["truncnorm", "beta"] | distributions.Distribution = "truncnorm",
    aspect_range: tuple[float, float] = (0.5, 1),
    length_mean: float = 0.2,
    length_sd: float = 0.1,
    aspect_mu: float = 0.85,
    aspect_sigma: float = 0.1,
    body: Literal["prolate", "oblate", "triaxial"] = "prolate",
    noise: float = 0.0,
    seed: int = 0,
) -> tuple[Outlines, Floats]:
    """Return the outlines of particles that point every way, and their true axes, shape (count, 3).

    The defaults are the case of de Langlard et al. (2021).

    Parameters
    ----------
    count
        How many particles.
    size
        The distribution of the longest axis, as in `fit_abc`.
    aspect
        The distribution of shortest over longest axis.
    aspect_range
        The aspects that can occur.
    length_mean
        The mean of the longest axis.
    length_sd
        Its standard deviation.
    aspect_mu
        The centre of the distribution of aspect.
    aspect_sigma
        Its spread.
    body
        "prolate", "oblate" or "triaxial".
    noise
        Standard deviation of the error on each measured axis.
    seed
        Of the random numbers.
    """
    check_whole("count", count, 1, LIMITS["rows"])
    check_whole("seed", seed, 0)
    check_positive(
        length_mean=length_mean, length_sd=length_sd, aspect_mu=aspect_mu, aspect_sigma=aspect_sigma
    )
    check_positive(noise=noise, or_zero=True)
    check_choice("body", body, BODIES)
    distributions.check_aspect_range(aspect_range)
    rng = np.random.default_rng(seed)
    reach = np.exp(min(25 * length_sd / length_mean, 15))
    lengths = distributions.Tabulated(
        distributions.of_size(size), length_mean * np.geomspace(1 / reach, reach, CELLS)
    )
    aspects = distributions.Tabulated(
        distributions.of_aspect(aspect, aspect_range), np.linspace(*aspect_range, CELLS)
    )
    length = lengths.draw(rng, length_mean, length_sd, count)
    shape = unit_axes(
        aspects.draw(rng, aspect_mu, aspect_sigma, count), BODIES[body].flatness_at(rng.random(count))
    )
    axes = shape * (length / shape[:, 0])[:, None]
    return observe(rng, axes, noise), axes


def observe(rng: np.random.Generator, axes: Floats, noise: float = 0.0) -> Outlines:
    """Project each ellipsoid in a random direction, and measure it as a camera would."""
    major, minor = project(axes, rng.normal(size=axes.shape))
    # Noise acts on the ellipse's shape matrix, so even a circle is measured as slightly long.
    errors = rng.normal(0, noise / np.sqrt(2), (3, len(axes)))
    mean, gap = (major + minor) / 2 + errors[0], np.hypot((major - minor) / 2 + errors[1], errors[2])
    seen = mean > gap
    return Outlines((mean + gap)[seen], (mean - gap)[seen])
