"""The scene's prior, from a small network. `training/scenes.py` makes its weights.

Each surface near a pixel is a candidate for that pixel. The network sees how the neighbours' depths and
photons lie about the candidate's plane, in pulse widths, and returns one weighted Gaussian of the prior:

    p(d) ∝ Σ_candidates exp(energy) · N(d; centre, sd²)

A pixel with no surface has the energy zero.
"""

from typing import NamedTuple

import numpy as np

from ....core.networks import run_network
from ....core.types import Floats
from .candidates import OWN, Candidates, candidates_of
from .features import FEATURES, inputs_of, scan_features
from .maps import AT_ONCE, FAR, first_maps

__all__ = [
    "AT_ONCE",
    "FAR",
    "FEATURES",
    "OWN",
    "Candidates",
    "candidates_of",
    "first_maps",
    "inputs_of",
    "scan_features",
]


class Mixture(NamedTuple):
    energy: Floats
    centre: Floats
    sd: Floats
    slope_y: Floats
    slope_x: Floats
    elsewhere: Floats  # For a pixel's first candidate: the energy of a surface that is none of them.


def ask_network(*inputs: Floats) -> Floats:
    return run_network(__package__, "network.onnx", *inputs)[0]


def mixture_of(answer: Floats, tried: Candidates, width: float) -> Mixture:
    """Turn the network's answer, which is relative to each plane and in pulse widths, into steps."""
    energy, shift, log_sd, slope_y, slope_x, elsewhere = answer.T
    centre = tried.plane[:, 0] + width * shift
    return Mixture(energy, centre, width * np.exp(log_sd), width * slope_y, width * slope_x, elsewhere)
