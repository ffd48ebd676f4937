"""Measurement noise, as a blur of the counts of outlines.

Noise is constant in pixels, so it matters most to small outlines. It is Gaussian on the mean axis, and
Rician on half the gap between the axes: that is why circles are measured as ellipses.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import i0e, ive, ndtr

from ...core.kernels import kernel
from ...core.types import Floats
from .bins import ELONGATIONS, Bins

FINER = 2  # Noise-free outlines are counted in cells this much finer than the measured ones.
FINE_CELLS = FINER * ELONGATIONS
LEVELS = np.linspace(np.log(2e-5), np.log(0.4), 44)  # Of log(noise on the mean axis / mean axis).
MOST_ROWS = 12  # How far along the sizes noise can carry an outline: three standard deviations, at most.


@dataclass(frozen=True)
class Camera:
    """Tables of the blur at a ladder of noise levels. Between rungs it is interpolated."""

    log_size: Floats
    across_shapes: Floats  # (level, fine cell, cell), with the next level's cells after its own.
    back_across_shapes: Floats  # (level, cell, fine cell)
    across_sizes: Floats  # (level, offset)

    @classmethod
    def for_bins(cls, bins: Bins) -> "Camera":
        sd = np.exp(LEVELS)[:, None, None]
        edges = np.linspace(0, bins.most_elongated, FINER * ELONGATIONS + 1) ** 2
        middles = (edges[1:] + edges[:-1]) / 2
        true, seen = middles[:, None], middles
        # A Rice distribution is a normal one times a slowly varying factor, so narrow distributions are not
        # missed.
        normal = np.diff(ndtr((edges - true) / sd), axis=2)
        rice = normal * np.sqrt(2 * np.pi) * seen / sd * i0e(seen * true / sd**2)
        rice[..., -1] += ndtr((true - edges[-1]) / sd)[..., 0]
        shapes = rice.reshape(len(LEVELS), len(middles), ELONGATIONS, FINER).sum(axis=3)
        # The discrete analogue of a Gaussian has the right variance even when narrower than a bin.
        sizes = ive(
            np.arange(-MOST_ROWS, MOST_ROWS + 1), np.minimum(sd[:, 0] / bins.step, MOST_ROWS / 3) ** 2
        )
        shapes, sizes = (table / table.sum(axis=-1, keepdims=True) for table in (shapes, sizes))
        shapes, sizes = np.where(shapes > 1e-9, shapes, 0), np.where(sizes > 1e-4, sizes, 0)
        sizes /= sizes.sum(axis=1, keepdims=True)
        tables = np.concatenate([shapes[:-1], shapes[1:]], axis=2), shapes.swapaxes(1, 2), sizes
        return cls(bins.log_size, *(np.ascontiguousarray(table, np.float32) for table in tables))

    def for_circles(self) -> "Camera":
        """Return the camera that blurs sizes alone, and puts every outline in the roundest cell."""
        shapes = np.zeros_like(self.across_shapes)
        back = np.zeros_like(self.back_across_shapes)
        shapes[..., ::ELONGATIONS] = back[:, 0] = 1
        return replace(self, across_shapes=shapes, back_across_shapes=back)

    def blur(self, ideal: Floats, log_noise: Floats) -> tuple[Floats, Floats]:
        """Return measured counts, shape (draw, size, cell), and their slope in the log of the noise."""
        measured, slope = np.zeros((2, *ideal.shape[:2], ELONGATIONS), np.float32)
        _blur(ideal, self._rungs(log_noise), self.across_shapes, self.across_sizes, measured, slope)
        return measured, slope / np.float32(LEVELS[1] - LEVELS[0])

    def pull_back(self, gradient: Floats, log_noise: Floats) -> Floats:
        """Carry a gradient in the measured counts back to the noise-free ones."""
        ideal = np.zeros((*gradient.shape[:2], FINE_CELLS), np.float32)
        _pull_back(gradient, self._rungs(log_noise), self.back_across_shapes, self.across_sizes, ideal)
        return ideal

    def _rungs(self, log_noise: Floats) -> Floats:
        level = log_noise[:, None] - np.log(2) / 2 - self.log_size
        return np.asarray(((level - LEVELS[0]) / (LEVELS[1] - LEVELS[0])).clip(0, len(LEVELS) - 1.001))


@kernel
def _blur(
    ideal: Floats, rungs: Floats, shapes: Floats, sizes: Floats, measured: Floats, slope: Floats
) -> None:
    draws, rows, _ = measured.shape
    pair = np.empty(2 * ELONGATIONS, np.float32)
    for draw, row in np.ndindex(draws, rows):
        rung = rungs[draw, row]
        table, counts = shapes[int(rung)], ideal[draw, row]
        pair[:] = 0
        for fine in range(0, FINE_CELLS, 2):
            one, other = counts[fine], counts[fine + 1]
            for cell in range(2 * ELONGATIONS):
                pair[cell] += one * table[fine, cell] + other * table[fine + 1, cell]
        above = np.float32(rung - int(rung))
        moves = np.float32(0 < rung < len(sizes) - 1.002)  # Off the ladder, there is no slope.
        for offset in range(sizes.shape[1]):
            lower, upper = sizes[int(rung), offset], sizes[int(rung) + 1, offset]
            if upper > 0:
                to = min(max(row + offset - MOST_ROWS, 0), rows - 1)
                for cell in range(ELONGATIONS):
                    rise = upper * pair[ELONGATIONS + cell] - lower * pair[cell]
                    measured[draw, to, cell] += lower * pair[cell] + above * rise
                    slope[draw, to, cell] += moves * rise


@kernel
def _pull_back(gradient: Floats, rungs: Floats, shapes: Floats, sizes: Floats, ideal: Floats) -> None:
    draws, rows, _ = gradient.shape
    mixed = np.empty(ELONGATIONS, np.float32)
    for draw, row, side in np.ndindex(draws, rows, 2):
        level = int(rungs[draw, row]) + side
        share = np.float32(1 - abs(rungs[draw, row] - level))
        mixed[:] = 0
        for offset in range(sizes.shape[1]):
            weight = sizes[level, offset]
            if weight > 0:
                to = min(max(row + offset - MOST_ROWS, 0), rows - 1)
                for cell in range(ELONGATIONS):
                    mixed[cell] += share * weight * gradient[draw, to, cell]
        target = ideal[draw, row]
        for cell in range(ELONGATIONS):
            pull, source = mixed[cell], shapes[level, cell]
            for fine in range(FINE_CELLS):
                target[fine] += pull * source[fine]
