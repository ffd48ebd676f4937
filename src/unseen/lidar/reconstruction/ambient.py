"""How the stray light varies in time. Fog, for one, scatters most of it back early."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_opening, median_filter

from ...core.types import Floats

BROAD = 10  # Pulse breadths. Anything narrower than this is an echo, and anything broader is background.
DARKEST = 0.03  # Of the mean level, so that no stray photon is ever taken as proof.
NEGLIGIBLE = 0.1  # Of all photons. So little does no harm, and may be just the pulse's far tail.
UNEVEN = 0.15  # The share of the background that must be out of place before it is called uneven.


def first_ambient(layers: list[Floats], lit: Floats, breadth: float) -> Floats | None:
    """Return the background's share in each step, from what most blocks of pixels have in common."""
    blocks = next(blocks for blocks in layers if len(blocks) <= 150)
    smooth = gaussian_filter1d(blocks[:, lit == 1], breadth, axis=1)
    common = np.quantile(smooth / (smooth.mean(axis=1, keepdims=True) + 1e-9), 0.3, axis=0)
    return _shape(grey_opening, common * blocks.sum() / len(common), blocks.sum(), len(lit), breadth)


def refined_ambient(seen: Floats, signal: Floats, lit: Floats, breadth: float) -> Floats | None:
    """Return the same, from the summed histogram less the surfaces that were found."""
    return _shape(median_filter, (seen - signal)[lit == 1], seen.sum(), len(lit), breadth)


def _shape(
    broad: Callable[..., Floats], counts: Floats, photons: float, steps: int, breadth: float
) -> Floats | None:
    """Return None where the level is flat, as far as noise and an inexact fit of the echoes can tell."""
    # Carried on past the record's end, fog keeps its peak. But so would an echo there, so judge it mirrored.
    level, mirrored = (
        gaussian_filter1d(
            np.maximum(broad(counts, int(BROAD * breadth) | 1, mode=mode), 0), breadth, mode="nearest"
        )
        for mode in ("nearest", "reflect")
    )
    out_of_place = abs(mirrored - np.median(mirrored)).sum()
    noise = 2 * np.sqrt(photons * len(level) / (BROAD * breadth))
    if out_of_place < max(UNEVEN * level.sum(), NEGLIGIBLE * photons, noise):
        return None
    level = np.pad(np.maximum(level, DARKEST * level.mean()), (0, steps - len(level)), "edge")
    return np.asarray(level / level.sum())
