"""Which delays are worth trying, and how much of the light is signal."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.special import pdtrc

from ...core.types import Floats, Mask
from ..irf import Irf
from ..scan import Scan
from .histograms import Blocks
from .window import pulse_table, tap_table

FALSE_ALARM = 0.01  # The chance that pure background shows an echo anywhere in a scan.
SHAPE_ERROR = 0.05  # A tolerance: how far off a background that is not flat may be fitted.
MARGIN = 12  # Pulse widths kept on each side of an echo, for surfaces that slope away too dimly to show.
AFFORDABLE = 160  # With no more steps than this, all are tried, so even one pixel's echo can be found.


@dataclass(frozen=True)
class Detection:
    allowed: Mask  # For each step of the period, whether a pulse may begin there.
    seam: int  # A step far from any surface.
    signal_share: float  # Zero where no return was found.


def detect(scan: Scan, irf: Irf, step: float, pyramid: list[Blocks], ambient: Floats | None) -> Detection:
    """Find the returns in blocks of pixels, given the background's share in each step. None is flat."""
    width = irf.width / step
    reach = max(round(3 * width), 1)
    shape, leeway = (np.float32(1), 1.0) if ambient is None else (ambient.astype(np.float32), 1 + SHAPE_ERROR)
    found, strays = zip(
        *(_returns(counts, lit * shape, reach, leeway, len(pyramid)) for counts, lit in pyramid), strict=True
    )
    lit = np.any([echo.any(axis=0) for echo in found], axis=0)
    peaks = tap_table(pulse_table(irf, step)).argmax(axis=1)
    allowed = np.any([np.roll(lit, -peak) for peak in peaks], axis=0)
    allowed = maximum_filter1d(allowed, 2 * round(MARGIN * width) + 1, mode="wrap")
    if len(allowed) * 0.75 / width <= AFFORDABLE or not lit.any():
        allowed[:] = True
    # The seam goes where a pulse would meet the least light, and so outside the allowed if there is room.
    (summed,), (expected,) = pyramid[-1].counts, pyramid[-1].exposure * shape
    excess = np.maximum(summed - summed.sum() * expected / expected.sum(), 0)
    met = sum(np.roll(excess, -peak) for peak in peaks) + allowed * (1 + excess.sum())
    seam = int(np.argmin(uniform_filter1d(met, 4 * reach, mode="wrap"))) if scan.gate is None else 0
    # Missed returns raise the background, so take its lowest reading.
    share = np.clip(1 - min(strays[-3:] + strays[1:2]) / summed.sum(), 0.01, 0.99)
    return Detection(allowed, seam, float(share) if lit.any() else 0.0)


def _returns(counts: Floats, shape: Floats, reach: int, leeway: float, tests: int) -> tuple[Mask, float]:
    """Say where runs of `reach` steps hold more photons than a block's background can explain.

    Also return the background of all the blocks, as measured away from those runs.
    """
    shape = shape / shape.sum(axis=1, keepdims=True)
    seen = uniform_filter1d(counts, reach, axis=1, mode="wrap") * np.float32(reach)
    share = uniform_filter1d(shape, reach, axis=1, mode="wrap") * np.float32(reach * leeway)

    def stand_out(stray: Floats) -> Mask:
        expected = np.maximum(stray[:, None] * share, np.float32(1e-6))
        found = seen > expected + 4 * np.sqrt(expected) + 1.5  # Spares the exact test nearly every cell.
        found[found] = pdtrc(np.round(seen[found]) - 1, expected[found]) < FALSE_ALARM / (tests * found.size)
        return np.asarray(found)

    quiet = ~maximum_filter1d(stand_out(counts.sum(axis=1)), 2 * reach + 1, axis=1, mode="wrap")
    stray = np.einsum("bt,bt->b", counts, quiet) / np.maximum(np.einsum("bt,bt->b", shape, quiet), 0.01)
    # A bright return would hide a faint one if it counted as background.
    return stand_out(np.minimum(stray + 2 * np.sqrt(stray) + 2, counts.sum(axis=1))), float(stray.sum())
