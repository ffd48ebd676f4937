"""The shapes that a population is made of: cells of elongation, each at several flatnesses."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from ...core.types import Floats
from .bins import elongation_of, ratio_of
from .poses import Pose
from .projection import project, unit_axes

FLATNESSES = np.linspace(0, 1, 7)  # A unit of cost. A population mixes these.
_ASPECTS = ratio_of(np.linspace(0, 0.999, 60))


def even_points(count: int, dimensions: int) -> Floats:
    """Return points that fill the unit cube far more evenly than random ones, by Roberts's sequence."""
    root = 2.0
    for _ in range(40):
        root = (1 + root) ** (1 / (dimensions + 1))
    return np.asarray((0.5 + np.arange(count)[:, None] * root ** -np.arange(1.0, dimensions + 1)) % 1)


@dataclass(frozen=True)
class Shapes:
    """Ellipsoids with axes in the proportions (1, aspect^(1 - flatness), aspect).

    Attributes
    ----------
    flatness
        Its nodes, from 0 for a prolate body to 1 for an oblate one.
    aspect_edges
        Shape (flatness, cell + 1), rising.
    log_length
        At those edges, the log of the longest axis of a particle whose size is 1.
    """

    flatness: Floats
    aspect_edges: Floats
    log_length: Floats

    @classmethod
    def of(
        cls, pose: Pose, aspect_range: tuple[float, float], cells: int, *, by_look: bool, by_length: bool
    ) -> "Shapes":
        """Lay out the shapes for a pose.

        Where no distribution is named, size is the mean size of a particle's outlines, and with `by_look`
        a cell holds bodies whose outlines are equally elongated. The data then fix both whatever the
        flatness, which a prior on either cannot sway.
        """
        fixed = {"prolate": [0.0], "spherical": [0.0], "oblate": [1.0]}
        flatness = np.array([0.0] if pose.hides_an_axis else fixed.get(pose.body, FLATNESSES))
        look, log_size = _looks(pose, tuple(flatness))
        ends = elongation_of(np.array(aspect_range))
        edges = np.tile(ratio_of(np.linspace(ends[0], ends[1], cells + 1)), (len(flatness), 1))
        if by_look and len(flatness) > 1:
            common = np.interp(-edges[0], -_ASPECTS, look[0])
            edges = np.array([np.interp(common, row, _ASPECTS) for row in look]).clip(
                aspect_range[0] / 3, aspect_range[1]
            )
        log_length = np.array(
            [-np.interp(-aspect, -_ASPECTS, row) for aspect, row in zip(edges, log_size, strict=True)]
        )
        return cls(flatness, edges, log_length * (not by_length))

    def sorted_by(self, measure: Literal["volume", "middle axis"], usual_aspect: float) -> "Shapes":
        """Return the same shapes, scaled so that all of one size have one volume, or pass one sieve."""
        power = (self.flatness[:, None] - 2) / 3 if measure == "volume" else self.flatness[:, None] - 1
        log_length = power * np.log(self.aspect_edges)
        usual = (
            len(self.flatness) // 2,
            np.argmin(abs(self.aspect_edges[len(self.flatness) // 2] - usual_aspect)),
        )
        return replace(self, log_length=log_length + (self.log_length - log_length)[usual])

    @property
    def aspect(self) -> Floats:
        """The middle of each cell, shape (flatness, cell)."""
        return np.asarray((self.aspect_edges[:, 1:] + self.aspect_edges[:, :-1]) / 2)

    def axes(self, within: Floats) -> Floats:
        """Return the axes of particles of size 1 at some shares of the way across each cell.

        The shape is (flatness, cell, share, 3).
        """
        aspect, log_length = (
            edges[:, :-1, None] + np.diff(edges)[..., None] * within
            for edges in (self.aspect_edges, self.log_length)
        )
        middle = aspect ** (1 - self.flatness[:, None, None])
        return np.asarray(
            np.exp(log_length)[..., None] * np.stack([np.ones_like(aspect), middle, aspect], axis=-1)
        )


@cache
def _looks(pose: Pose, flatness: tuple[float, ...]) -> tuple[Floats, Floats]:
    """Return the mean log elongation and mean log size of the outlines of bodies 1 long, as (flatness,
    aspect).
    """
    axes = unit_axes(_ASPECTS[:, None], np.array(flatness)[:, None, None])
    major, minor = project(axes / axes[..., :1], pose.directions(*even_points(200, 2).T))
    return np.sqrt(np.log(major / minor).mean(axis=2).clip(0)), np.log((major + minor) / 2).mean(axis=2)
