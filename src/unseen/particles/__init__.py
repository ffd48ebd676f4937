"""The 3D size and shape of bubbles, drops and grains, from their 2D outlines."""

from .approximate import fit_abc
from .outlines import Outlines
from .projection import project
from .reading import read
from .result import Result
from .simulation import simulate

__all__ = ["Outlines", "Result", "fit_abc", "project", "read", "simulate"]
