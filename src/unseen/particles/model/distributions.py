"""Named distributions of length and of aspect. Each has two parameters: a centre and a spread."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from ...core.errors import InputError, check_choice
from ...core.types import Floats

Distribution = Callable[[Floats, Floats, Floats], Floats]
"""log_density(x, centre, spread), up to a constant. It must broadcast its arguments, as NumPy does."""

PARAMETERS = ("length_mean", "length_sd", "aspect_mu", "aspect_sigma")
LOG_ZERO = -1e30


def gamma(length: Floats, mean: Floats, sd: Floats) -> Floats:
    shape = (mean / sd) ** 2
    return np.asarray((shape - 1) * np.log(length) - shape / mean * length)


def lognormal(length: Floats, mean: Floats, sd: Floats) -> Floats:
    variance = np.log1p((sd / mean) ** 2)
    log_length = np.log(length)
    return np.asarray(-((log_length - np.log(mean) + variance / 2) ** 2) / (2 * variance) - log_length)


_SHAPES = np.geomspace(1e4, 0.1, 2000)
_LOG_VARIATIONS = np.log(np.expm1(gammaln(1 + 2 / _SHAPES) - 2 * gammaln(1 + 1 / _SHAPES))) / 2


def weibull(length: Floats, mean: Floats, sd: Floats) -> Floats:
    # The shape has no closed form in the mean and sd, so it is read from a table.
    shape = np.exp(np.interp(np.log(sd / mean), _LOG_VARIATIONS, np.log(_SHAPES)))
    log_scaled = np.log(length / mean) + gammaln(1 + 1 / shape)
    return np.asarray((shape - 1) * log_scaled - np.exp(np.minimum(shape * log_scaled, 50)))


def truncnorm(aspect: Floats, mu: Floats, sigma: Floats) -> Floats:
    """mu and sigma are those of the normal distribution before it is cut to the range of aspects."""
    return np.asarray(-(((aspect - mu) / sigma) ** 2) / 2)


def beta_on(low: float, high: float) -> Distribution:
    """Return the beta distribution stretched over a range, by its mean and standard deviation."""

    def beta(aspect: Floats, mu: Floats, sigma: Floats) -> Floats:
        x, mean = (aspect - low) / (high - low), (mu - low) / (high - low)
        total = np.maximum(mean * (1 - mean) * ((high - low) / sigma) ** 2 - 1, 1e-3)
        return (mean * total - 1) * np.log(x) + ((1 - mean) * total - 1) * np.log1p(-x)

    return beta


SIZE_NAMES: dict[str, Distribution] = {"gamma": gamma, "lognormal": lognormal, "weibull": weibull}
ASPECT_NAMES = ("truncnorm", "beta")


def of_size(distribution: str | Distribution) -> Distribution:
    if callable(distribution):
        return distribution
    check_choice("size", distribution, SIZE_NAMES)
    return SIZE_NAMES[distribution]


def of_aspect(distribution: str | Distribution, aspect_range: tuple[float, float]) -> Distribution:
    if callable(distribution):
        return distribution
    check_choice("aspect", distribution, ASPECT_NAMES)
    return truncnorm if distribution == "truncnorm" else beta_on(*aspect_range)


def check_aspect_range(aspect_range: tuple[float, float]) -> None:
    if np.shape(aspect_range) != (2,) or not 0 < aspect_range[0] < aspect_range[1] <= 1:
        raise InputError(f"aspect_range is {aspect_range}; it must be (low, high) with 0 < low < high <= 1.")


def log_density(distribution: Distribution, x: Floats, centre: Floats, spread: Floats) -> Floats:
    """Evaluate a distribution, which may be the user's, with the impossible made finite."""
    return np.fmax(distribution(x, centre, spread), LOG_ZERO)


def normalised(log_mass: Floats, axis: int | tuple[int, ...] = -1, depth: float = 60) -> Floats:
    """Return masses that sum to 1, none more than `depth` nats below the largest: underflow is slow."""
    mass = np.exp(np.maximum(log_mass - log_mass.max(axis, keepdims=True), -depth))
    return np.asarray(mass / mass.sum(axis, keepdims=True))


@dataclass(frozen=True)
class Tabulated:
    """A distribution on narrow cells. A table can be drawn from, whatever its distribution."""

    distribution: Distribution
    edges: Floats

    def mass(self, centre: Floats, spread: Floats) -> Floats:
        """Return each cell's probability, a row for each pair of parameters."""
        middles, log_widths = self._cells
        return normalised(
            log_density(self.distribution, middles, centre[:, None], spread[:, None]) + log_widths
        )

    @cached_property
    def _cells(self) -> tuple[Floats, Floats]:
        return (self.edges[1:] + self.edges[:-1]) / 2, np.log(np.diff(self.edges))

    def draw(self, rng: np.random.Generator, centre: float, spread: float, count: int) -> Floats:
        cumulative = np.cumulative_sum(
            self.mass(np.array([centre]), np.array([spread]))[0], include_initial=True
        )
        return np.asarray(np.interp(rng.random(count), cumulative, self.edges))
