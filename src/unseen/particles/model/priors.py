"""What a population may look like. Its log masses are a sum of terms, each with a Gaussian prior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.types import Floats
from ..outlines import Outlines
from . import distributions
from .bins import Bins
from .distributions import Distribution
from .poses import Pose
from .shapes import Shapes

SIZE_WAVES, ASPECT_WAVES, JOINT_WAVES = 24, 10, (5, 4)  # Units of cost.
# Priors.
DECAY = 2.2  # A wave's size falls as this power of its frequency: smooth, but able to show several peaks.
ROUGHNESS = 6.0  # The size of the first wave, in nats, before the evidence has adjusted it.
# The mean flatness has a mixture of Gaussians: weight, mean and sd. Beyond 0 or 1, it gives plain spheroids.
# Micro-CT shows sands to have a mean near a half, and a spread near 0.2.
FLATNESS = (0.5, 0.5, 0.15), (0.25, -0.15, 0.2), (0.25, 1.15, 0.2)
FLATNESS_SPREAD = np.log(0.19), 0.3
SPHEROID_SPREAD = np.log(0.1), 0.3  # Drops, bubbles and fibres vary less.
MODE_WIDTH = 0.15  # Of a small mode that stands apart, in log size.
NOISE = -2.0, 1.3  # Of the logit of the noise, as a share of the most that a camera could make.
STRAYS = np.log(0.1), 1.7  # Of the log of their expected number.

NUDGE = 1e-4  # For slopes by finite differences.


@dataclass(frozen=True)
class Waves:
    """A sum of fixed shapes. Where `roughness` is set, the data choose the size of their prior, near that."""

    shapes: Floats  # (coefficient, size * cell)
    mean: Floats
    sd: Floats
    roughness: float = 0.0

    def log_mass(self, values: Floats) -> Floats:
        return np.asarray(values.astype(np.float32) @ self.shapes)

    def slopes(self, values: Floats) -> Floats:
        return self.shapes

    def pull_back(self, values: Floats, gradient: Floats) -> Floats:
        return np.asarray(gradient @ self.shapes.T)


@dataclass(frozen=True)
class Named:
    """A distribution along one axis of the masses. Its centre and spread are fitted as their logarithms."""

    log_density: Callable[[Floats, Floats], Floats]
    names: tuple[str, ...]
    mean: Floats
    sd: Floats
    shape: tuple[int, int]
    roughness: float = 0.0

    def log_mass(self, values: Floats) -> Floats:
        return np.broadcast_to(self._along(values), (len(values), *self.shape)).reshape(len(values), -1)

    def slopes(self, values: Floats) -> Floats:
        above, below = (self.log_mass(values + nudge * np.eye(2)) for nudge in (NUDGE, -NUDGE))
        return np.asarray((above - below) / (2 * NUDGE))

    def pull_back(self, values: Floats, gradient: Floats) -> Floats:
        here = self._along(values)
        gradient = gradient.reshape(-1, *self.shape).sum(axis=1 if here.shape[1] == 1 else 2, keepdims=True)
        moves = (self._along(values + nudge) - here for nudge in NUDGE * np.eye(2))
        return np.column_stack([np.einsum("ijk,ijk->i", move, gradient) / NUDGE for move in moves])

    def _along(self, values: Floats) -> Floats:
        centre, spread = np.exp(values.clip(self.mean - 12, self.mean + 12)).T[..., None, None]
        log_mass = self.log_density(centre, spread)
        # Levelled and floored, so that single precision and differences are both safe.
        return np.asarray(np.maximum(log_mass - log_mass.max(axis=(1, 2), keepdims=True), -200))


Term = Waves | Named


class Hints(NamedTuple):
    """Rough means and standard deviations from the outlines, which set the scale of every prior."""

    log_size: tuple[float, float]
    length: tuple[float, float]
    ratio: tuple[float, float]
    by_size: Floats  # How many outlines there are at each size.

    @classmethod
    def of(cls, outlines: Outlines, bins: Bins, counts: Floats) -> "Hints":
        def moments(values: Floats, least: float) -> tuple[float, float]:
            # The most extreme may be a stray.
            ends = np.partition(values, [1, len(values) - 2])[[1, -2]]
            mean = np.average(values.clip(*ends), weights=outlines.weight)
            return mean, max(
                np.sqrt(np.average((values.clip(*ends) - mean) ** 2, weights=outlines.weight)), least
            )

        log_size = moments(np.log(outlines.major / 2 + outlines.minor / 2), bins.step / 2)
        length = moments(outlines.major, 0.01 * outlines.major.min())
        return cls(log_size, length, moments(outlines.ratio, 0.01), counts.sum(axis=1))

    def usual_aspect(self, pose: Pose) -> float:
        """A spheroid that points every way shows about two thirds of its elongation."""
        return float(self.ratio[0] ** (1 if pose.concentration > 3 else 1.4))


def terms(
    bins: Bins,
    shapes: Shapes,
    pose: Pose,
    hints: Hints,
    size: Distribution | None,
    aspect: Distribution | None,
) -> tuple[Floats, list[Term]]:
    """Return the fixed part of the log masses, and the terms. A distribution of None is flexible.

    A flexible log density is a bowl, whose place and depth are free, plus cosine waves.
    """
    middles, widths = shapes.aspect[0], np.diff(shapes.aspect_edges[0])
    shape = len(bins.log_size), len(middles)
    low, high = shapes.aspect_edges[0, [0, -1]]
    usual = np.clip(hints.usual_aspect(pose), low + 0.05 * (high - low), high - 0.05 * (high - low))
    scatter = min(hints.ratio[1], (high - low) / 5) + 1e-9
    x = (bins.log_size[:, None] - hints.log_size[0]) / hints.log_size[1]
    y = (middles - usual) / scatter
    # A parabola near the data, which turns straight in the tails so as not to rule out a rare giant.
    bowl_x, bowl_y = (18 * np.sqrt(1 + z**2 / 9) for z in (x, y))
    # The waves are shorter where the outlines are many.
    pace = np.sqrt(gaussian_filter1d(hints.by_size / hints.by_size.sum(), 2)) + 0.5 / np.sqrt(
        len(hints.by_size)
    )
    along_x = np.cos(np.pi * np.arange(1, SIZE_WAVES + 1)[:, None] * (pace.cumsum() - pace / 2) / pace.sum())
    along_y = np.cos(np.pi * np.arange(1, ASPECT_WAVES + 1)[:, None] * (np.arange(shape[1]) + 0.5) / shape[1])

    def waves(forms: list[Floats], sd: Floats, mean: Floats | None = None, roughness: float = 0.0) -> Waves:
        flat = np.array([np.broadcast_to(form, shape).ravel() for form in forms], np.float32)
        return Waves(flat, np.zeros(len(sd)) if mean is None else mean, sd, roughness)

    found: list[Term] = []
    fixed = np.zeros(shape)
    if size:
        fixed += bins.log_size[:, None]
        density = partial(distributions.log_density, size, np.exp(bins.log_size)[:, None])
        found.append(
            Named(density, distributions.PARAMETERS[:2], np.log(hints.length), np.array([2.0, 2.0]), shape)
        )
    else:
        lift = _outlying_modes(hints.by_size, distributions.normalised(-0.55 * bowl_x[:, 0]), bins.step)
        found.append(waves([x, bowl_x, lift[:, None]], np.array([2.0, 0.6, 0.7]), np.array([0, -0.55, 1])))
        found.append(
            waves(list(along_x[..., None]), np.arange(1, SIZE_WAVES + 1) ** -DECAY, roughness=ROUGHNESS)
        )
    if pose.body == "spherical":
        return fixed.ravel().astype(np.float32), found
    fixed += np.log(widths)
    if aspect:
        density = partial(distributions.log_density, aspect, middles)
        # Near-round outlines pin the centre well. Left loose, it drifts far past 1 with an ever wider spread.
        sd = np.array([max(0.1, (1 - usual) / 2), 0.7])
        found.append(Named(density, distributions.PARAMETERS[2:], np.log([usual, scatter]), sd, shape))
    else:
        found.append(waves([y, bowl_y], np.array([3.0, 1.0]), np.array([0, -0.55])))
        found.append(waves(list(along_y), np.arange(1, ASPECT_WAVES + 1) ** -DECAY, roughness=ROUGHNESS))
    if not size and not aspect:
        # Whether size "depends on" shape turns on which size is meant, so a plain tilt costs little.
        found.append(waves([np.tanh(x / 4) * np.tanh(y / 4) * 16], np.array([1.0])))
        pairs = list(np.ndindex(JOINT_WAVES))
        sd = np.array([np.hypot(i + 1, j + 1) ** -DECAY for i, j in pairs])
        found.append(waves([np.outer(along_x[i], along_y[j]) for i, j in pairs], sd, roughness=ROUGHNESS / 2))
    return fixed.ravel().astype(np.float32), found


def _outlying_modes(seen: Floats, bowl: Floats, step: float) -> Floats:
    """Return how far to raise the log density where outlines gather far beyond the bowl.

    Smooth waves cannot reach that far cheaply, so a few large drops would pass for strays. One alone may.
    """
    width = max(MODE_WIDTH / step, 1)
    expected = seen.sum() * bowl + 1e-300
    near = width * np.sqrt(2 * np.pi) * gaussian_filter1d(seen - 3 * expected, width, mode="constant")
    gathered = np.maximum(seen * (1 - 1 / np.maximum(near, 1)) - 3 * expected, 0)
    return np.asarray(np.log1p(gaussian_filter1d(gathered, width, mode="constant", truncate=8) / expected))
