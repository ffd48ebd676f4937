"""Depth and colour from a few photons a pixel."""

from .baselines.matched import matched_filter
from .baselines.published import stochastic_em
from .irf import Irf, gaussian_irf
from .reading import read, read_irf
from .reconstruction.methods import reconstruct, reconstruct_layers
from .result import Result
from .scan import Scan, Stack
from .simulation import simulate

__all__ = [
    "Irf",
    "Result",
    "Scan",
    "Stack",
    "gaussian_irf",
    "matched_filter",
    "read",
    "read_irf",
    "reconstruct",
    "reconstruct_layers",
    "simulate",
    "stochastic_em",
]
