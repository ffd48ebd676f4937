"""The likelihood of one cell of a spectrogram, with a ridge in it and without.

Over the local noise, a cell's power x is exponential. That noise is only roughly known, and other sounds
stray into it, so the tail is a power law. So is a ridge's, whose mean power s comes and goes. Both are beta
prime densities:

    p(x) = x^(k - 1) (1 + x / b)^-(k + n) / (b^k B(k, n)),   b = n s / k

In noise, s = k = 1. Noise seldom cancels a strong ridge, so k grows with s, and a pause tells against it.
"""

import numpy as np
from scipy.special import betaln

from ...core.types import Floats

NOISE_TAIL, RIDGE_TAIL = 10.0, 2.0  # n.
FAINTEST = 4.0  # The strength s of a ridge that fades as noise does, with k = 1.
OTHERS = 1e-6  # The share of cells that other sounds fill. With none, a louder sweep outruns any `slew`.
MEMORY = np.sqrt(2 * np.pi)  # Frames this many window widths apart are as good as independent.


def log_ratio(snr: Floats, strength: float, *, among_others: bool = False) -> Floats:
    """Return the log likelihood of a ridge of some strength s, against noise alone.

    `among_others` allows that a loud cell is another sound's, so that loudness cannot outweigh the prior.
    """
    without = _log_density(snr, 1, 1, NOISE_TAIL)
    if among_others:
        without = np.logaddexp(without, np.float32(np.log(OTHERS)) + _log_density(snr, 30, 1, RIDGE_TAIL + 1))
    steadiness = np.log(strength) / np.log(FAINTEST)
    return np.asarray(_log_density(snr, strength, steadiness, RIDGE_TAIL) - without)


def _log_density(x: Floats, strength: float, steadiness: float, tail: float) -> Floats:
    k, b = np.float32(steadiness), np.float32(tail * strength / steadiness)
    rise = (k - 1) * np.log(x) if k != 1 else 0
    return np.asarray(rise - (k + tail) * np.log(1 + x / b) - np.float32(k * np.log(b) + betaln(k, tail)))
