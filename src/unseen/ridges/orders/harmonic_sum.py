"""The path of a fundamental, found from all its orders together."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from ...core.threads import in_threads, spans, widened
from ...core.types import Floats, Samples
from ..recording import Band
from ..timefreq import spectrogram
from ..timefreq.paths import Lattice, best_path

RATES = 8  # Too few, and half the fundamental, which sweeps half as fast, fits better.
FINER = 3  # The fundamental's grid is this much finer than the spectrum's, to place high orders.
SURROUNDINGS = 41  # Bins. An order must stand out from these.
STIFFNESS = 0.25
CELLS, OVERLAP = 6_000_000, 24  # Of a block, and in frames.
NEARLY = 0.75  # Of windows this nearly the best, the longest parts the orders best at low speed.
TRIAL_FRAMES, TRIALS = 12, 6  # Each window is tried on a few short excerpts.


@dataclass(frozen=True)
class HarmonicSum:
    """The orders of a fundamental within a band, in a signal that is zero where missing."""

    samples: Samples
    weight: Floats
    band: Band
    orders: Floats

    def best_spread(self) -> int:
        """Double the window, from the least that parts the orders, until they begin to blur."""
        spread, best, highest = max(2 * round(0.4 / max(map(abs, self.band))), 4), 0, -np.inf
        while not best or spread <= min(len(self.samples) / 8, 4096):
            centres = self._lattice(spread).centres(len(self.samples))
            parts = spans(len(centres), max(len(centres) // TRIALS + 1, TRIAL_FRAMES))
            excerpts = [
                centres[max((p.start + p.stop - TRIAL_FRAMES) // 2, 0) :][:TRIAL_FRAMES] for p in parts
            ]
            paths, heights = zip(*(self._path(spread, excerpt) for excerpt in excerpts), strict=True)
            height, steps = float(np.mean(heights)), FINER * self._lattice(spread).bins
            outrun = max(np.quantile(abs(np.diff(path)), 0.8) for path in paths) * steps > 1.6 * RATES
            if best and (height < NEARLY * highest or (outrun and height < 1.3 * highest)):
                break
            best, highest = spread, max(height, highest)
            spread *= 2
        return best

    def follow(self, spread: int) -> Floats:
        """Return the fundamental at each sample."""
        centres = self._lattice(spread).centres(len(self.samples))

        def follow_block(block: slice) -> Floats:
            wide, inner = widened(block, OVERLAP, len(centres))
            return self._path(spread, centres[wide])[0][inner]

        blocks = spans(len(centres), max(CELLS // ((2 * RATES + 1) * len(self._grid(spread))), 4 * OVERLAP))
        path = gaussian_filter1d(
            np.concatenate(in_threads(follow_block, blocks, "Following the orders")), 1, mode="nearest"
        )
        return np.asarray(np.interp(np.arange(len(self.samples)), centres, path))

    def _lattice(self, spread: int) -> Lattice:
        return Lattice(spread, int(np.ceil(RATES * self.orders.max() / FINER)))

    def _grid(self, spread: int) -> Floats:
        """Return the fundamentals tried, in bins."""
        low, high = (end * self._lattice(spread).bins * FINER for end in self.band)
        return np.arange(np.floor(low) - 1, np.ceil(high) + 2) / FINER

    def _path(self, spread: int, centres: range) -> tuple[Floats, float]:
        """Return the fundamental in each frame, and how far its orders stand out in one."""
        lattice, grid, rates = self._lattice(spread), self._grid(spread), np.arange(-RATES, RATES + 1) / FINER
        columns = spectrogram.frequencies(lattice.bins, np.isrealobj(self.samples))
        scores = np.zeros((len(centres), len(rates), len(grid)), np.float32)
        for some in spans(len(centres), 1 + 500_000 // (lattice.rates * lattice.bins)):
            size = lattice.magnitudes(self.samples, self.weight, centres[some])
            # Contrast, not height: a sweep at the wrong rate smears a loud line over every order.
            around = (
                uniform_filter1d(size, SURROUNDINGS, mode="reflect")
                + np.float32(1e-3) * size.mean()
                + np.float32(1e-20)
            )
            size /= around
            contrast = np.log(1 + size * size) - np.float32(0.7)
            for order in self.orders:
                place = np.argmin(abs(columns)) + np.round(order * grid).astype(int)
                # Low orders count for a little more, which guards against subharmonics.
                say = ((place >= 0) & (place < len(columns))) / order**0.25
                rows = contrast[:, lattice.rates + np.round(order * rates).astype(int)]
                scores[some] += rows.take(place, axis=2, mode="clip") * say.astype(np.float32)
        bins = best_path(scores, STIFFNESS, None)[1]
        return grid[bins] / lattice.bins, float(scores[-1].max()) / len(centres)
