"""Outlines counted by size and elongation. After this, the cost no longer grows with their number."""

from dataclasses import dataclass

import numpy as np

from ...core.types import Floats
from ..outlines import Outlines

SIZES, ELONGATIONS = 56, 32
NARROWEST = 0.25  # In log size. Even identical outlines get a grid that noise and projection fit into.


def elongation_of(ratio: Floats | float) -> Floats:
    """Return √((major - minor) / (major + minor)). The root spreads out the many near-round outlines."""
    return np.asarray(np.sqrt(np.maximum(1 - ratio, 0) / (1 + ratio)))


def ratio_of(elongation: Floats) -> Floats:
    return np.asarray((1 - elongation**2) / (1 + elongation**2))


@dataclass(frozen=True)
class Bins:
    """Evenly spaced nodes in the log of the mean axis, by even cells of elongation from zero."""

    log_size: Floats
    most_elongated: float

    @classmethod
    def around(cls, outlines: Outlines, least_aspect: float, reach: float = 1.0) -> "Bins":
        """Cover the outlines with room on each side, so that their absence there counts too."""
        log_size = np.log(outlines.major + outlines.minor) - np.log(2)
        low, high = log_size.min(), log_size.max()
        # The fewer the outlines, the further the population may reach beyond them.
        room = max(high - low, NARROWEST) * (0.08 + 1.5 * reach / np.sqrt(len(outlines)))
        top = elongation_of(min(least_aspect, np.quantile(outlines.ratio, 0.001)))
        return cls(np.linspace(low - room, high + room, SIZES), min(1.05 * float(top), 1.0))

    @property
    def step(self) -> float:
        return float(self.log_size[1] - self.log_size[0])

    @property
    def elongation_edges(self) -> Floats:
        return np.linspace(0, self.most_elongated, ELONGATIONS + 1)

    def count(self, outlines: Outlines) -> Floats:
        """Return the weight in each bin. Each outline is shared between its two nearest size nodes."""
        place = (np.log((outlines.major + outlines.minor) / 2) - self.log_size[0]) / self.step
        column = (elongation_of(outlines.ratio) * (ELONGATIONS / self.most_elongated)).astype(int)
        weight = outlines.weight * ((place >= 0) & (place < SIZES - 1))
        return share_rows(
            place.clip(0, SIZES - 1.001), column.clip(max=ELONGATIONS - 1), weight, (SIZES, ELONGATIONS)
        )


def share_rows(place: Floats, column: Floats, weight: Floats, shape: tuple[int, int]) -> Floats:
    """Histogram points whose row is fractional, sharing each between the rows above and below."""
    row = place.astype(int)
    cell, upper = row * shape[1] + column, weight * (place - row)
    size = shape[0] * shape[1]
    return (np.bincount(cell, weight - upper, size) + np.bincount(cell + shape[1], upper, size)).reshape(
        shape
    )
