"""A population as masses on a grid of size and aspect, and the figures that describe it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ...core.types import Floats
from .distributions import Distribution, log_density
from .projection import Body, unit_axes

PERCENTILES = (10, 50, 90)
RESOLVED = 0.08  # A peak whose highest node holds no more than this is wide enough for the grid.


@dataclass(frozen=True)
class Description:
    """Draws of a population's figures and of its distributions, a row each."""

    grid: "Grid"
    figures: dict[str, Floats]
    by_size: Floats
    by_aspect: Floats


@dataclass(frozen=True)
class Grid:
    """Evenly spaced nodes in the log of the volume-equivalent diameter, by cells of aspect."""

    log_size: Floats
    aspect_edges: Floats

    @property
    def aspect(self) -> Floats:
        return np.convolve(self.aspect_edges, [0.5, 0.5], "valid")

    @property
    def step(self) -> float:
        return float(self.log_size[1] - self.log_size[0])

    def log_mass_of_lengths(self, law: Distribution, body: Body, parameters: Floats) -> Floats:
        """Return a law of the longest axis as (draw, size, aspect), up to a constant in each draw."""
        log_length = self.log_size[:, None] - body.volume_power * np.log(self.aspect)
        centre, spread = parameters.T[..., None, None]
        return np.asarray(log_density(law, np.exp(log_length), centre, spread) + log_length)

    def log_mass_of_aspects(self, law: Distribution, parameters: Floats) -> Floats:
        centre, spread = parameters.T[..., None, None]
        return log_density(law, self.aspect, centre, spread) + np.log(np.diff(self.aspect_edges))

    def log_mass(self, size: Distribution, aspect: Distribution, body: Body, parameters: Floats) -> Floats:
        lengths = self.log_mass_of_lengths(size, body, parameters[:, :2])
        return lengths + self.log_mass_of_aspects(aspect, parameters[:, 2:])

    def describe(self, mass: Floats, body: Body) -> Description:
        """Work out the figures of each draw of masses, shape (draw, size, aspect)."""
        diameter = np.exp(self.log_size)
        by_size, by_aspect = mass.sum(axis=2, dtype=float), mass.sum(axis=1, dtype=float)
        second, third, fourth = (by_size @ diameter**power for power in (2, 3, 4))
        surface = mass @ body.surface(self.aspect).astype(mass.dtype) @ diameter**2
        figures = {f"d{p}": self._percentile(by_size, p) for p in PERCENTILES}
        figures |= {f"dv{p}": self._percentile(self.by_volume(by_size), p) for p in PERCENTILES}
        figures |= {
            "d32": third / second,
            "d43": fourth / third,
            "mean_volume": np.pi / 6 * third,
            "mean_surface": surface,
            "surface_per_volume": surface / (np.pi / 6 * third),
            "mean_aspect": by_aspect @ self.aspect,
        }
        return Description(self, figures, by_size, by_aspect)

    def by_volume(self, by_size: Floats) -> Floats:
        volume = by_size * np.exp(3 * (self.log_size - self.log_size[-1]))
        return np.asarray(volume / volume.sum(axis=-1, keepdims=True))

    def draw(self, rng: np.random.Generator, mass: Floats, body: Body, count: int) -> Floats:
        """Return the axes of particles drawn from masses of shape (size, aspect)."""
        row, cell = np.divmod(rng.choice(mass.size, count, p=mass.ravel()), mass.shape[1])
        diameter = np.exp(self.log_size[row] + self.step * rng.uniform(-0.5, 0.5, count))
        aspect = rng.uniform(self.aspect_edges[cell], self.aspect_edges[cell + 1])
        return np.asarray(diameter[:, None] * unit_axes(aspect, body.flatness_at(rng.random(count))))

    def _percentile(self, mass: Floats, percent: float) -> Floats:
        cumulative = mass.cumsum(axis=1)
        draw, node = np.arange(len(mass)), np.argmax(cumulative >= percent / 100, axis=1)
        beyond = (cumulative[draw, node] - percent / 100) / mass[draw, node]
        # Where one node holds much of the mass, the grid cannot place a percentile within it. Admit that.
        blur = np.maximum(mass[draw, node] - RESOLVED, 0) * ndtri((0.5 + draw * 0.6180339887) % 1)
        return np.asarray(np.exp(self.log_size[node] + self.step * (0.5 - beyond + blur)))
