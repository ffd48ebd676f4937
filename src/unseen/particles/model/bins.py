"""Outlines counted by size and elongation. After this, the cost no longer grows with their number."""

from dataclasses import dataclass

import numpy as np

from ...core.types import Floats
from ..outlines import Outlines

# Units of cost.
ELONGATIONS = 24
USUAL_STEP = 0.07  # In log size.
FEWEST_SIZES, MOST_SIZES = 40, 150
MOST_OFFSETS = 22  # The rows over which the outlines of one particle may spread.


def elongation_of(ratio: Floats | float) -> Floats:
    """Return √((major - minor) / (major + minor)). The root spreads out the many near-round outlines."""
    return np.asarray(np.sqrt(np.maximum(1 - ratio, 0) / (1 + ratio)))


def ratio_of(elongation: Floats) -> Floats:
    return np.asarray((1 - elongation**2) / (1 + elongation**2))


def size_of(outlines: Outlines) -> Floats:
    """Return the logarithm of each outline's mean axis."""
    return np.asarray(np.log(outlines.major / 2 + outlines.minor / 2))


@dataclass(frozen=True)
class Bins:
    """Evenly spaced nodes in the log of the mean axis, by even cells of elongation from zero."""

    log_size: Floats
    most_elongated: float  # The last cell also holds all that are more so.

    @classmethod
    def around(cls, outlines: Outlines, least_ratio: float, below: float = 0.0, above: float = 0.0) -> "Bins":
        """Reach every outline, with room on each side so that their absence there counts too.

        `below` and `above` ask for further room, in log size.
        """
        size = size_of(outlines)
        spread = np.ptp(np.quantile(size, [0.05, 0.95])) - np.log(least_ratio) / 4 + 0.02
        # The fewer the outlines, the further the population may reach beyond them.
        room = spread * (0.12 + 2.2 / np.sqrt(len(outlines)))
        low, high = size.min() - room - below, size.max() + room + above
        step = max(min(USUAL_STEP, spread / 12), -np.log(least_ratio) / MOST_OFFSETS)
        # Even if all are alike, the rows must not be so fine that one particle's outlines spread over
        # hundreds.
        short = max(FEWEST_SIZES * -np.log(least_ratio) / (3 * MOST_OFFSETS) - (high - low), 0)
        low, high = low - short / 2, high + short / 2
        rows = int(np.clip((high - low) / step, FEWEST_SIZES, MOST_SIZES))
        return cls(np.linspace(low, high, rows), min(1.05 * float(elongation_of(least_ratio)), 1.0))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.log_size), ELONGATIONS

    @property
    def step(self) -> float:
        return float(self.log_size[1] - self.log_size[0])

    @property
    def elongation_edges(self) -> Floats:
        return np.linspace(0, self.most_elongated, ELONGATIONS + 1)

    def count(self, outlines: Outlines) -> Floats:
        """Return the weight in each bin. Each outline is shared between its two nearest size nodes."""
        place = ((size_of(outlines) - self.log_size[0]) / self.step).clip(0, len(self.log_size) - 1.001)
        column = (elongation_of(outlines.ratio) * (ELONGATIONS / self.most_elongated)).astype(int)
        return share_rows(place, column.clip(max=ELONGATIONS - 1), outlines.weight, self.shape)


def share_rows(place: Floats, column: Floats, weight: Floats, shape: tuple[int, int]) -> Floats:
    """Histogram points whose row is fractional, sharing each between the rows above and below."""
    row = place.astype(int)
    cell = row * shape[1] + column
    upper = weight * (place - row)
    size = shape[0] * shape[1]
    return (np.bincount(cell, weight - upper, size) + np.bincount(cell + shape[1], upper, size)).reshape(
        shape
    )
