"""The 3D size and shape of bubbles, drops and grains, from their 2D outlines."""

from .baselines.approximate import fit_abc
from .comparing import compare, pool
from .imaging import measure
from .inference.fitting import fit
from .model.projection import project
from .outlines import Outlines
from .reading import read
from .result import Result, describe
from .simulation import simulate

__all__ = [
    "Outlines",
    "Result",
    "compare",
    "describe",
    "fit",
    "fit_abc",
    "measure",
    "pool",
    "project",
    "read",
    "simulate",
]
