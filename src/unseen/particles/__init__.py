"""The 3D size and shape of bubbles, drops and grains, from their 2D outlines."""

from .approximate import fit_abc
from .fitting import fit
from .imaging import measure
from .outlines import Outlines
from .projection import project
from .reading import read
from .result import Result, describe
from .simulation import simulate

__all__ = ["Outlines", "Result", "describe", "fit", "fit_abc", "measure", "project", "read", "simulate"]
