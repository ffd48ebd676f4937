"""The likelihood of one cell of a spectrogram, with a ridge in it and without.

Over the local noise, a cell's power x is exponential. That noise is only roughly known, and other sounds
stray into it, so the tail is a power law. So is a ridge's, whose mean power s comes and goes. Both are Lomax
densities:

    p(x) = (1 + x / ns)^-(n + 1) / s,   with s = 1 in noise
"""

import numpy as np

from ...core.types import Floats

NOISE_TAIL, RIDGE_TAIL = 10.0, 2.0  # n.
OTHERS = 1e-6  # The share of cells that other sounds fill. With none, a louder sweep outruns any `slew`.
MEMORY = np.sqrt(2 * np.pi)  # Frames this many window widths apart are as good as independent.


def log_ratio(snr: Floats, strength: float, *, among_others: bool = False) -> Floats:
    """Return the log likelihood of a ridge of some strength s, against noise alone.

    `among_others` allows that a loud cell is another sound's, so that loudness cannot outweigh the prior.
    """
    without = _log_lomax(snr, 1, NOISE_TAIL)
    if among_others:
        without = np.logaddexp(without, np.float32(np.log(OTHERS)) + _log_lomax(snr, 30, RIDGE_TAIL + 1))
    return np.asarray(_log_lomax(snr, strength, RIDGE_TAIL) - without)


def _log_lomax(x: Floats, scale: float, tail: float) -> Floats:
    return np.asarray(
        -np.float32(tail + 1) * np.log(1 + x * np.float32(1 / (tail * scale))) - np.float32(np.log(scale))
    )
