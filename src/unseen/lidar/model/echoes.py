"""Which depths are worth trying, and how much of the light is signal."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.special import pdtrc

from ...core.types import Floats, Ints, Mask
from ..irf import Irf
from ..scan import Scan
from .window import exposure, histograms, pulse_table, tap_table

FALSE_ALARM = 0.01  # The chance that pure background shows an echo anywhere in a scan.
SHAPE_ERROR = 0.05  # A tolerance: how far off a background that is not flat may be fitted.
MARGIN = 12  # Pulse widths kept on each side of an echo, for surfaces that slope away too dimly to show.
AFFORDABLE = 160  # With no more steps than this, all are tried, so even one pixel's echo can be found.
MOST_CELLS = 20_000_000  # Of block histograms held at once.


@dataclass(frozen=True)
class Gate:
    allowed: Mask  # For each step of the period, whether a pulse may begin there.
    seam: int  # A step far from any surface.
    signal_share: float  # Zero where no echo was found.


def block_numbers(shape: tuple[int, int], side: int) -> Ints:
    """Give each pixel the number of its square block."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.asarray(rows // side * -(-shape[1] // side) + columns // side)


def block_histograms(scan: Scan, step: float) -> list[Floats]:
    """Return histograms of ever larger blocks: small echoes stand out in some, and faint ones in others."""
    side = max(4, int(np.sqrt(scan.pixels * scan.period / step / MOST_CELLS)) + 1)
    if scan.counts.sum(dtype=float) < 3 * scan.pixels or scan.pixels > 10_000:
        side = max(side, 6)
    layers = [histograms(scan, step, block_numbers(scan.shape, side)).astype(np.float32)]
    grid = layers[0].reshape(-(-scan.shape[0] // side), -(-scan.shape[1] // side), -1)
    while grid.shape[:2] != (1, 1):
        for axis in (0, 1):
            grid = np.add.reduceat(grid, np.arange(0, grid.shape[axis], 3), axis=axis)
        layers.append(grid.reshape(-1, grid.shape[2]))
    return layers


def echoes(blocks: Floats, ambient: Floats, reach: int, tests: int) -> Mask:
    """Say where runs of `reach` steps hold more photons than a block's background can explain."""
    seen = uniform_filter1d(blocks, reach, axis=1, mode="wrap") * np.float32(reach)
    share = (uniform_filter1d(ambient, reach, mode="wrap") * reach).astype(np.float32)
    expected = blocks.sum(axis=1, keepdims=True) * share
    expected += np.float32(1e-6)
    found = seen > expected + 4 * np.sqrt(expected) + 1.5  # Spares the exact test nearly every cell.
    found[found] = pdtrc(np.round(seen[found]) - 1, expected[found]) < FALSE_ALARM / (tests * found.size)
    return np.asarray(found)


def find_gate(scan: Scan, irf: Irf, step: float, layers: list[Floats], ambient: Floats | None) -> Gate:
    """Find the echoes in blocks of pixels, given the background's share in each step. None is flat."""
    width = irf.width / step
    reach, lit_share = max(round(3 * width), 1), exposure(scan, step)
    leeway = 1 if ambient is None else 1 + SHAPE_ERROR
    ambient = lit_share * (1 / lit_share.sum() if ambient is None else ambient)
    found = [echoes(blocks, leeway * ambient, reach, len(layers)) for blocks in layers]
    lit = np.any([echo.any(axis=0) for echo in found], axis=0)
    taps = tap_table(pulse_table(irf, step))
    allowed = np.any([np.roll(lit, -peak) for peak in taps.argmax(axis=1)], axis=0)
    allowed = maximum_filter1d(allowed, 2 * round(MARGIN * width) + 1, mode="wrap")
    if len(allowed) * 0.75 / width <= AFFORDABLE or not lit.any():
        allowed[:] = True
    # The seam goes where a pulse would meet the least light, and so outside the gate if there is room.
    excess = np.maximum(layers[-1][0] - layers[-1].sum() * ambient, 0)
    met = sum(np.roll(excess, -peak) for peak in taps.argmax(axis=1)) + allowed * (1 + excess.sum())
    seam = int(np.argmin(uniform_filter1d(met, 4 * reach, mode="wrap")))
    return Gate(allowed, seam, _signal_share(layers, found, ambient, reach) if lit.any() else 0.0)


def _signal_share(layers: list[Floats], found: list[Mask], ambient: Floats, reach: int) -> float:
    """Measure the background away from the echoes. Missed echoes raise it, so take the lowest reading."""
    shares = []
    for blocks, echo in zip(layers[-3:] + layers[1:2], found[-3:] + found[1:2], strict=True):
        quiet = ~maximum_filter1d(echo, 2 * reach + 1, axis=1, mode="wrap")
        background = (blocks * quiet).sum(axis=1) / np.maximum(quiet @ ambient, 0.01)
        shares.append(1 - background.sum() / blocks.sum())
    return float(np.clip(max(shares), 0.01, 0.99))
