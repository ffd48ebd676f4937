"""The modes of a mixture: where the distribution by number parts, and the figures of each part."""

import numpy as np

from ...core.types import Floats, Ints
from .population import Description, Scales

MOST_MODES = 6
FEWEST = 3  # Outlines. Fewer make no mode.
PROMINENT = 1.5  # The least ratio of both peaks to the valley between them.
SURE = 0.975  # The share of the draws in which a valley must lie below the peaks on both of its sides.


def valleys(described: Description, outlines: int) -> Ints:
    """Return the nodes of diameter at which one mode gives way to the next."""
    shares = described.shares["number"]
    usual = np.median(shares, axis=0)
    height = usual + 0.1 / outlines  # Far below one outline, a dip is only the prior's.

    def is_valley(low: int) -> bool:
        deeper = np.flatnonzero(height < height[low])
        first, last = deeper[deeper < low].max(initial=0), deeper[deeper > low].min(initial=len(height))
        peaks = [first + height[first:low].argmax(), low + height[low:last].argmax()]
        is_sure = np.mean(shares[:, low] < shares[:, peaks].min(axis=1)) > SURE
        return bool(is_sure and height[peaks].min() >= PROMINENT * height[low])

    turns = 1 + np.flatnonzero((height[1:-1] < height[:-2]) & (height[1:-1] <= height[2:]))
    lows = turns[[is_valley(low) for low in turns.tolist()]]
    while len(lows) and (counts := outlines * np.add.reduceat(usual, np.r_[0, lows])).min() < FEWEST:
        lows = np.delete(lows, max(int(counts.argmin()) - 1, 0))
    return np.asarray(lows[: MOST_MODES - 1])


def mode_figures(described: Description, scales: Scales, limits: Ints) -> dict[str, Floats]:
    """Return draws of each mode's figures, or none if there is only one. The grid adds step² / 6 to a CV²."""
    diameter, starts = np.exp(scales.log_diameter), np.r_[0, limits]
    number, first, second, third = (
        np.add.reduceat((described.shares["number"] + 1e-30) * diameter**power, starts, axis=1)
        for power in range(4)
    )
    columns = {
        "diameter": first / number,
        "cv": np.sqrt(np.maximum(second * number / first**2 - 1 - scales.step**2 / 6, 1e-12)),
        "number": number,
        "volume": third / third.sum(axis=1, keepdims=True),
    }
    modes = range(len(starts) if len(limits) else 0)
    return {f"mode_{mode + 1}_{name}": values[:, mode] for mode in modes for name, values in columns.items()}
