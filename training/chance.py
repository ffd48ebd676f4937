"""The random numbers and random curves and textures that drawings and sounds are made of."""

from functools import cache

import numpy as np
import scipy.fft
from scipy import ndimage

from unseen.core.types import Floats

TILE = 512  # Pixels. Textures repeat after this.


class Chance(np.random.Generator):
    """A generator with the few draws that a drawing needs."""

    def happens(self, probability: float) -> bool:
        return bool(self.random() < probability)

    def scale(self, low: float, high: float) -> float:
        """Draw a number whose logarithm is uniform."""
        return float(np.exp(self.uniform(np.log(low), np.log(high))))

    def one_of(self, **odds: float) -> str:
        return str(self.choice(list(odds), p=np.divide(list(odds.values()), sum(odds.values()))))

    def decibels(self, low: float, high: float) -> float:
        """Draw a ratio of amplitudes."""
        return float(10 ** (self.uniform(low, high) / 20))

    def curve(self, length: int, turns: float) -> Floats:
        """Return a smooth curve of about unit variance, with about so many turns."""
        knots = self.normal(size=int(turns) + 6)
        fine = ndimage.gaussian_filter1d(knots.repeat(8), 4, mode="nearest") * 1.4
        start = 16 + 8 * self.random()
        return np.interp(np.linspace(start, start + 8 * turns, length), np.arange(len(fine)), fine)

    def field(self, side: int, size: float) -> Floats:
        """Return Gaussian noise of unit variance, whose features are about `size` pixels across."""
        tile = _tile(int(np.clip(np.round(2 * np.log2(size)), 0, 15)))
        rows, columns = ((start + np.arange(side)) % TILE for start in self.integers(TILE, size=2))
        patch = tile.take(rows, 0).take(columns, 1)
        return np.asarray(patch.T if self.happens(0.5) else -patch)

    def texture(self, side: int, finest: float, coarsest: float) -> Floats:
        """Return a mottled, speckled, veined or patchy field, of about unit variance."""
        field = (
            self.field(side, self.scale(finest, coarsest)) + self.field(side, self.scale(finest, coarsest))
        ) / 1.4
        kind = self.one_of(mottled=6, speckled=2, veined=1, patchy=1)
        if kind == "speckled":
            field = 2.5 * np.maximum(field - self.uniform(0.5, 2), 0)
        elif kind == "veined":
            field = 2 * np.exp(-((field / self.uniform(0.08, 0.4)) ** 2))
        elif kind == "patchy":
            field = np.tanh(4 * field + self.normal(0, 2))
        return np.asarray(field if self.happens(0.5) else -field, np.float32)


@cache
def _tile(half_octaves: int) -> Floats:
    white = np.random.default_rng(half_octaves).normal(size=(TILE, TILE))
    spectrum = ndimage.fourier_gaussian(scipy.fft.fft2(white), 2 ** (half_octaves / 2) / 3)
    smooth = scipy.fft.ifft2(spectrum).real
    return np.asarray((smooth - smooth.mean()) / smooth.std(), np.float32)
