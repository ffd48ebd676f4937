"""Denoising by shrinking the cosine transform of every overlapping block. It keeps texture."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct
from scipy.ndimage import uniform_filter

from ...core.types import Floats

OVERLAP = 4  # Blocks that cover each pixel, along each axis.
THRESHOLD = 3.0  # In standard deviations.


class Blocks:
    """The transform of overlapping square blocks, as (block row, frequency, block column, frequency)."""

    def __init__(self, image: Floats, variance: Floats, side: int) -> None:
        self.side, self.stride, self.shape = side, side // OVERLAP, image.shape
        self.basis = dct(np.eye(side, dtype=np.float32), axis=0, norm="ortho")
        self.margins = [
            (side - self.stride, side - self.stride + -length % self.stride) for length in image.shape
        ]
        self.coefficients = self._forward(image)
        local = uniform_filter(np.pad(variance, self.margins, "symmetric"), side)
        rows, _, columns, _ = self.coefficients.shape
        self.noise = np.maximum(
            local[side // 2 :: self.stride, side // 2 :: self.stride][:rows, :columns], 1e-12
        )
        self._noise = np.repeat(self.noise, side, axis=1).reshape(rows, 1, columns, side)

    def thresholded(self) -> Floats:
        """Keep only the coefficients that stand clear of the noise."""
        return self._inverse((self.coefficients**2 > THRESHOLD**2 * self._noise).astype(np.float32))[0]

    def filtered(self, pilot: Floats) -> tuple[Floats, Floats]:
        """Shrink each coefficient as a first estimate suggests. Also return the error's variance."""
        power = self._forward(pilot) ** 2
        return self._inverse(power / (power + self._noise))

    def _forward(self, image: Floats) -> Floats:
        padded = np.pad(image, self.margins, "symmetric")
        down = self.basis @ sliding_window_view(padded, self.side, axis=0)[:: self.stride].swapaxes(1, 2)
        across = sliding_window_view(down, self.side, axis=2)[:, :, :: self.stride]
        return np.asarray((across.reshape(-1, self.side) @ self.basis.T).reshape(across.shape))

    def _inverse(self, gain: Floats) -> tuple[Floats, Floats]:
        gain[:, 0, :, 0] = 1
        kept = np.einsum("ajbk->ab", gain)
        weight = 1 / (kept * self.noise)  # A block that needs few coefficients is to be trusted.
        taper = np.minimum(np.arange(1, self.side + 1), np.arange(self.side, 0, -1)).astype(np.float32)
        gain *= self.coefficients
        gain *= np.repeat(weight, self.side, axis=1).reshape(self._noise.shape)
        image = self._laid(gain, self.basis * taper)
        weights, blocks = (
            self._laid(w[:, None, :, None], taper[None]) for w in (weight, np.ones_like(weight))
        )
        return image / weights, blocks / weights / self.side**2

    def _laid(self, coefficients: Floats, basis: Floats) -> Floats:
        """Turn coefficients back into blocks, and add the blocks where they overlap."""
        for _ in range(2):
            count, parts = coefficients.shape[-2], basis.reshape(len(basis), OVERLAP, self.stride)
            # A stretch of one stride is the sum of the ends of the blocks that cover it.
            covering = sliding_window_view(
                coefficients.reshape(-1, count * len(basis)), OVERLAP * len(basis), axis=1
            )
            stacked = parts[:, ::-1].swapaxes(0, 1).reshape(-1, self.stride)
            line = covering[:, :: len(basis)].reshape(-1, len(stacked)) @ stacked
            coefficients = np.moveaxis(line.reshape(*coefficients.shape[:-2], -1), -1, 0)
        return coefficients[: self.shape[0], : self.shape[1]]


def shrink(image: Floats, variance: Floats, sides: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Return an image without its noise, and the variance of what remains."""
    layouts = [Blocks(image, variance, side) for side in sides]
    pilot = np.mean([blocks.thresholded() for blocks in layouts], axis=0)
    estimate, error = np.mean([blocks.filtered(pilot) for blocks in layouts], axis=0)
    return estimate, error
