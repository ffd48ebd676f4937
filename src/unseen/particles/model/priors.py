"""What a population may look like. Its log masses are a sum of terms, each with a Gaussian prior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.types import Floats
from ..outlines import Outlines
from . import distributions
from .orientation import Orientation
from .population import Grid
from .projection import SPHERE, Body

SIZE_WAVES, ASPECT_WAVES, JOINT_WAVES = 22, 12, 6
DECAY = 2.5  # A wave's prior size falls as this power of its frequency: smooth, but able to show two peaks.
NUDGE = 1e-4  # For slopes by finite differences.


@dataclass(frozen=True)
class Waves:
    """A sum of fixed shapes. Where `roughness` is set, the data choose the size of their prior, near that."""

    shapes: Floats  # (coefficient, size * aspect)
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
    """A law with a centre and a spread, each fitted as its logarithm."""

    law: Callable[[Floats], Floats]
    names: tuple[str, ...]
    mean: Floats
    sd: Floats
    shape: tuple[int, int]
    roughness: float = 0.0

    def log_mass(self, values: Floats) -> Floats:
        log_mass = self.law(np.exp(values.clip(self.mean - 12, self.mean + 12)))
        # Levelled and floored, so that single precision and differences are both safe.
        log_mass = np.maximum(log_mass - log_mass.max(axis=(1, 2), keepdims=True), -200)
        return np.broadcast_to(log_mass, (len(values), *self.shape)).reshape(len(values), -1)

    def slopes(self, values: Floats) -> Floats:
        above, below = (self.log_mass(values + nudge * np.eye(2)) for nudge in (NUDGE, -NUDGE))
        return np.asarray((above - below) / (2 * NUDGE))

    def pull_back(self, values: Floats, gradient: Floats) -> Floats:
        here = self.log_mass(values)
        moves = (self.log_mass(values + nudge) - here for nudge in NUDGE * np.eye(2))
        return np.column_stack([np.einsum("ij,ij->i", move, gradient) / NUDGE for move in moves])


Term = Waves | Named


@dataclass(frozen=True)
class Hints:
    """Rough figures from the outlines, which set the scale of every prior and the start of the fit."""

    log_size: tuple[float, float]  # Mean and standard deviation.
    length: tuple[float, float]
    aspect: tuple[float, float]

    @classmethod
    def of(cls, outlines: Outlines, aspect_range: tuple[float, float]) -> "Hints":
        def moments(values: Floats, least: float) -> tuple[float, float]:
            mean = np.average(values, weights=outlines.weight)
            return mean, max(np.sqrt(np.average((values - mean) ** 2, weights=outlines.weight)), least)

        ratio, spread = moments(outlines.ratio, 0.01)
        low, high = aspect_range
        # A spheroid that points every way shows about two thirds of its elongation.
        aspect = np.clip(ratio**1.4, low + 0.05 * (high - low), high - 0.05 * (high - low))
        length = moments(outlines.major, 0.01 * outlines.major.min())
        return cls(moments(np.log(outlines.diameter), 0.01), length, (aspect, min(spread, (high - low) / 5)))

    def seen_as(self, body: Body, orientation: Orientation) -> "Hints":
        """Adjust for particles that always show the same side."""
        if not orientation.is_one_sided:
            return self
        ratio = self.aspect[0] ** (1 / 1.4)
        aspect = ratio ** (1 / (1 - body.flatness)) if orientation.kind == "flat" else ratio
        log_size = self.log_size[0] + body.volume_power * np.log(aspect) - np.log(ratio) / 2
        return Hints((log_size, self.log_size[1]), self.length, (aspect, self.aspect[1]))


def terms(
    grid: Grid,
    body: Body,
    hints: Hints,
    size: distributions.Distribution | None,
    aspect: distributions.Distribution | None,
) -> tuple[Floats, list[Term]]:
    """Return the fixed part of the log masses, and the terms. A law of None is flexible."""
    shape = len(grid.log_size), len(grid.aspect)
    fixed = np.zeros(shape)
    x = (grid.log_size[:, None] - hints.log_size[0]) / hints.log_size[1]
    y = (grid.aspect - hints.aspect[0]) / hints.aspect[1]
    # A parabola near the data, which turns straight in the tails so as not to rule out a rare giant.
    bowl_x, bowl_y = (18 * np.sqrt(1 + z**2 / 9) for z in (x, y))
    along_x, along_y = (
        np.cos(np.pi * np.arange(1, waves + 1)[:, None] * (np.arange(nodes) + 0.5) / nodes)
        for waves, nodes in zip((SIZE_WAVES, ASPECT_WAVES), shape, strict=True)
    )

    def waves(shapes: list[Floats], sd: Floats, mean: Floats | None = None, roughness: float = 0.0) -> Waves:
        flat = np.array([np.broadcast_to(one, shape).ravel() for one in shapes], np.float32)
        return Waves(flat, np.zeros(len(sd)) if mean is None else mean, sd, roughness)

    found: list[Term] = []
    if size:
        law = partial(grid.log_mass_of_lengths, size, body)
        found.append(
            Named(law, distributions.PARAMETERS[:2], np.log(hints.length), np.array([2.0, 2.0]), shape)
        )
    else:
        found.append(waves([x, bowl_x], np.array([2.0, 0.6]), np.array([0, -0.55])))
        found.append(waves(list(along_x[..., None]), np.arange(1, SIZE_WAVES + 1) ** -DECAY, roughness=8.0))
    if body is SPHERE:
        fixed[:, :-1] = distributions.LOG_ZERO
        return fixed.ravel().astype(np.float32), found
    if aspect:
        law = partial(grid.log_mass_of_aspects, aspect)
        # Near-round outlines pin the centre well. Left loose, it drifts far past 1 with an ever wider spread.
        sd = np.array([max(0.1, (1 - hints.aspect[0]) / 2), 0.7])
        found.append(Named(law, distributions.PARAMETERS[2:], np.log(hints.aspect), sd, shape))
    else:
        fixed += np.log(np.diff(grid.aspect_edges))
        found.append(waves([y, bowl_y], np.array([3.0, 1.0]), np.array([0, -0.55])))
        found.append(waves(list(along_y), np.arange(1, ASPECT_WAVES + 1) ** -DECAY, roughness=8.0))
    if not size and not aspect:
        # Whether size "depends on" aspect turns on which size is meant, and each body suits a different
        # one. Were that tilt penalised with the rest, the evidence would favour a body for no reason.
        found.append(waves([np.tanh(x / 4) * np.tanh(y / 4) * 16], np.array([1.0])))
        pairs = list(np.ndindex(JOINT_WAVES, JOINT_WAVES))
        sd = np.array([np.hypot(i + 1, j + 1) ** -DECAY for i, j in pairs])
        found.append(waves([np.outer(along_x[i], along_y[j]) for i, j in pairs], sd, roughness=4.0))
    return fixed.ravel().astype(np.float32), found
