"""A case yields figures, each with the floor that it must keep."""

import importlib.util
import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    low: float = -math.inf
    high: float = math.inf
    peer: str = ""  # What the best alternative scores on the same input.

    @property
    def holds(self):
        return bool(self.low <= self.value <= self.high)

    @property
    def text(self):
        return f"{self.value:,.0f}" if abs(self.value) >= 100 else f"{self.value:.3g}"

    @property
    def floor(self):
        if self.low == -math.inf:
            return f"≤ {self.high:g}" if self.high < math.inf else ""
        return f"≥ {self.low:g}" if self.high == math.inf else f"{self.low:g} to {self.high:g}"


@dataclass(frozen=True)
class Effort:
    """How thoroughly to measure, and with which random numbers."""

    full: bool
    seed: int = 0

    def rng(self):
        return np.random.default_rng([2027, self.seed])

    def seeds(self, quick, full):
        return range(1000 * self.seed + 500, 1000 * self.seed + 500 + (full if self.full else quick))

    def has_peer(self, module):
        return self.full and importlib.util.find_spec(module) is not None


def slow(case):
    """Mark a case that only a full run includes, as it takes long."""
    case.is_slow = True
    return case


def seen(case):
    """Mark a case on real data that were looked at while unseen was built."""
    case.data = "real, seen"
    return slow(case)


def percent(condition):
    return float(100 * np.mean(condition))


def held(data, name, truth):
    """Say where the truth lies within the 95 % interval of a variable."""
    return (data[f"{name}_low"].values <= truth) & (truth <= data[f"{name}_high"].values)
