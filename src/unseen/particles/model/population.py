"""The figures and distributions that describe draws of a population."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import elliprg, ndtri

from ...core.kernels import kernel
from ...core.types import Floats

PERCENTILES = (10, 50, 90)
RESOLVED = 0.08  # A tolerance: a peak whose highest node holds no more than this is wide enough for the grid.
GOLDEN = (np.sqrt(5) - 1) / 2  # Its multiples fill the unit interval evenly.


class Population(NamedTuple):
    """Draws of a population. A particle has a size, a cell of shape and a flatness."""

    log_size: Floats
    mass: Floats  # (draw, size, cell)
    mixture: Floats  # (draw, flatness)
    axes: Floats  # (1 or draw, flatness, cell, 3 points across the cell, 3 axes), at a size of 1.
    log_scale: Floats  # An error in all the sizes of each draw.


class Scales(NamedTuple):
    """Where distributions are tabulated. The diameters are as far apart as a population's sizes."""

    log_diameter: Floats
    aspect_edges: Floats

    @property
    def step(self) -> float:
        return float(self.log_diameter[1] - self.log_diameter[0])


@dataclass(frozen=True)
class Description:
    """Draws of a population's figures and of its distributions, a row each."""

    figures: dict[str, Floats]
    shares: dict[str, Floats]  # At each diameter, by "number" and by "volume", and at each mesh by "sieve".
    by_aspect: Floats


def describe(population: Population, scales: Scales) -> Description:
    """Work out each draw's figures. A diameter is that of the sphere of equal volume."""
    log_size, mass, mixture, axes, log_scale = population
    axes = np.sort(axes, axis=-1)
    central = axes[..., 1, :]
    log_diameter = np.log(central).mean(axis=-1) + log_scale[:, None, None]
    log_middle = np.log(central[..., 1]) + log_scale[:, None, None]
    size = np.exp(log_size - log_size.mean())
    moments = np.einsum("dsk,ps->pdk", mass, size ** np.arange(5)[:, None], optimize=True)

    def mean(power: int, factor: Floats | float = 1.0) -> Floats:
        each = mixture[..., None] * np.exp(power * (log_diameter + log_size.mean())) * factor
        return np.asarray(np.einsum("djk,dk->d", each, moments[power]))

    def spread(by_size: Floats, weight: Floats, offset: Floats) -> Floats:
        shares = np.zeros((len(mass), len(scales.log_diameter)), np.float32)
        place = (log_size[0] + offset - scales.log_diameter[0]) / scales.step
        place = place.clip(0, len(scales.log_diameter) - len(log_size) - 1.001)
        _spread(
            np.ascontiguousarray(by_size.swapaxes(1, 2), np.float32),
            np.ascontiguousarray(weight, np.float32),
            place,
            shares,
        )
        return np.asarray(shares / shares.sum(axis=1, keepdims=True, dtype=float))

    by_volume = mass * (size**3 / size.max() ** 3)[:, None], mixture[..., None] * np.exp(3 * log_diameter)
    shares = {
        "number": spread(mass, mixture[..., None] + 0 * log_diameter, log_diameter),
        "volume": spread(*by_volume, log_diameter),
        "sieve": spread(*by_volume, log_middle),
    }
    figures = {
        f"{prefix}{percent}": _percentile(shares[kind], percent, scales)
        for prefix, kind in (("d", "number"), ("dv", "volume"), ("sieve_d", "sieve"))
        for percent in PERCENTILES
    }
    shape = central / np.cbrt(central.prod(axis=-1, keepdims=True))
    surface = mean(2, np.pi * elliprg(*np.moveaxis(shape**-2, -1, 0)))
    aspect = axes[..., 0] / axes[..., 2]
    diameter = mean(1)
    sd = np.sqrt(np.maximum(mean(2) - diameter**2, 0))
    figures |= {
        "mean_diameter": diameter,
        "sd_diameter": sd,
        "cv": sd / diameter,
        "mean_length": mean(1, shape[..., 2]),
        "mean_width": mean(1, shape[..., 1]),
        "span": (figures["dv90"] - figures["dv10"]) / figures["dv50"],
        "d32": mean(3) / mean(2),
        "d43": mean(4) / mean(3),
        "mean_volume": np.pi / 6 * mean(3),
        "mean_surface": surface,
        "surface_per_volume": surface / (np.pi / 6 * mean(3)),
        "mean_aspect": mean(0, aspect[..., 1]),
    }
    lowest, highest = aspect.min(axis=-1, keepdims=True) - 1e-6, aspect.max(axis=-1, keepdims=True)
    within = np.diff(((scales.aspect_edges - lowest) / (highest - lowest)).clip(0, 1))
    weight = (mixture[..., None] * moments[0][:, None]).reshape(len(mass), 1, -1)
    return Description(figures, shares, (weight @ within.reshape(len(within), weight.shape[2], -1))[:, 0])


def _percentile(shares: Floats, percent: float, scales: Scales) -> Floats:
    cumulative = shares.cumsum(axis=1)
    draw = np.arange(len(shares))
    node = np.argmax(cumulative >= percent / 100, axis=1)
    beyond = (cumulative[draw, node] - percent / 100) / shares[draw, node]
    # Where one node holds much of the mass, the grid cannot place a percentile within it. Admit that.
    blur = np.maximum(shares[draw, node] - RESOLVED, 0) * ndtri((0.5 + draw * GOLDEN) % 1)
    return np.asarray(np.exp(scales.log_diameter[node] + scales.step * (0.5 - beyond + blur)))


@kernel
def _spread(mass: Floats, weight: Floats, place: Floats, shares: Floats) -> None:
    """Add up each cell's sizes, moved along by `place`, which need not be whole."""
    for draw, flatness, cell in np.ndindex(place.shape):
        start = int(place[draw, flatness, cell])
        upper = np.float32(weight[draw, flatness, cell] * (place[draw, flatness, cell] - start))
        for share, target in (
            (weight[draw, flatness, cell] - upper, shares[draw, start:]),
            (upper, shares[draw, start + 1 :]),
        ):
            for size in range(mass.shape[2]):
                target[size] += share * mass[draw, cell, size]
