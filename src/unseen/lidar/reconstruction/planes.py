"""What its neighbours say of each pixel's depth: robust local planes, at the scale that predicts best."""

from dataclasses import dataclass

import numpy as np

from ...core.kernels import kernel
from ...core.types import Floats
from ..denoising.levels import Reading
from ..denoising.strips import blurred, by_strips, favour

SCALES = np.array([0.8, 1.4, 2.4, 4.2])  # In pixels.
RINGS = np.array([1.2, 1.5, 2.3, 3.2, 4.3, 6.1, 8.5])  # Neighbours in one ring share a weight.
REACH = int(RINGS[-1])
SAME_SURFACE = 2.2  # Pulse widths off the plane, beyond which a neighbour is ignored.
USUAL_SLOPE = 0.3  # In pulse widths a pixel. It steadies planes through few photons.
COMPONENT_SCALE = 0.72  # The posterior gives each plane heavy tails, whose scale is less than their variance.
RUN = 128  # Pixels of a row summed side by side. A fixed number lets the compiler vectorise.

_DY, _DX = (offsets.ravel() for offsets in np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1])
_RADIUS = np.hypot(_DY, _DX)
_USED = np.argsort(_RADIUS, kind="stable")[1 : np.sum(RINGS[-1] > _RADIUS)]
_RING = np.searchsorted(RINGS, _RADIUS[_USED])
OFFSETS = np.column_stack([_DY[_USED], _DX[_USED], _RING])
RING_WEIGHTS = np.array(
    [np.bincount(_RING, np.exp(-(_RADIUS[_USED] ** 2) / (2 * s**2))) / np.bincount(_RING) for s in SCALES],
    np.float32,
)


@dataclass(frozen=True)
class Planes:
    """Each pixel's delay as foreseen without its own photons."""

    delay: Floats
    variance: Floats
    slope_y: Floats
    slope_x: Floats

    def joined_with(self, reading: Reading) -> tuple[Floats, Floats]:
        """Return the Gaussian mean and variance, once the pixel's own photons are counted."""
        gap, noise = reading.delay - self.delay, 1 / reading.delay_precision
        # A pixel that plainly disagrees is believed, as under a heavy-tailed prior.
        variance = self.variance * np.maximum((4 + gap**2 / (self.variance + noise)) / 5, 1)
        return self.delay + gap * variance / (variance + noise), variance * noise / (variance + noise)


def fit_planes(
    reading: Reading, delay: Floats, present: Floats, before: Planes | None, width: float
) -> Planes:
    """Pool the readings of the neighbours that lie on the same surface as each pixel."""

    def fit(
        seen: Floats, precision: Floats, delay: Floats, slope_y: Floats, slope_x: Floats
    ) -> tuple[Floats, ...]:
        margins = (REACH, REACH), (REACH, REACH + RUN)
        padded = np.pad(np.array([seen, precision, delay, slope_y, slope_x], np.float32), ((0, 0), *margins))
        fits = np.empty((4, *delay.shape, len(SCALES)), np.float32)
        _fit(padded, OFFSETS, RING_WEIGHTS, SAME_SURFACE * width, USUAL_SLOPE * width, fits)
        errors = np.minimum(precision[..., None] * (seen[..., None] - fits[0]) ** 2, 12)
        mean, variance, slope_y, slope_x = np.einsum(
            "ijs,qijs->qij", favour(errors, scale=3, sharpness=50), fits
        )
        # Where readings scatter more than photons explain, the surface is rough.
        expected = variance + 1 / precision
        excess = np.minimum((seen - mean) ** 2, 16 * expected + width**2) - expected
        sums = blurred(np.dstack([excess / expected / expected, (1 / expected) ** 2]), 2.5)
        roughness = np.maximum(sums[..., 0], 0) / (sums[..., 1] + 1e-20)
        return (
            mean,
            np.minimum(COMPONENT_SCALE * (variance + roughness), np.float32(2 * width) ** 2),
            slope_y,
            slope_x,
        )

    slopes = (before.slope_y, before.slope_x) if before else (np.zeros_like(delay),) * 2
    precision = reading.delay_precision * present + np.float32(1e-9)
    return Planes(*by_strips(fit, REACH, reading.delay, precision, delay, *slopes))


@kernel
def _fit(
    padded: Floats, offsets: Floats, ring_weights: Floats, tolerance: float, usual_slope: float, fits: Floats
) -> None:
    """Fill `fits` with the height, its variance and two slopes, for each pixel and scale."""
    _, rows, columns, scales = fits.shape
    ring, sums = np.zeros(9 * RUN, np.float32), np.zeros((scales, 10 * RUN), np.float32)
    weight, rise = np.empty(RUN, np.float32), np.empty(RUN, np.float32)
    closeness, one = np.float32(tolerance**-2), np.float32(1)
    for y in range(rows):
        for left in range(0, columns, RUN):
            run = min(RUN, (columns - left + 7) // 8 * 8)
            here, slope_y = padded[2, y + REACH, left + REACH :], padded[3, y + REACH, left + REACH :]
            slope_x = padded[4, y + REACH, left + REACH :]
            sums[:] = 0
            for n in range(len(offsets)):
                row, start = y + REACH + offsets[n, 0], left + REACH + offsets[n, 1]
                seen, precision, delay = (
                    padded[0, row, start:],
                    padded[1, row, start:],
                    padded[2, row, start:],
                )
                dy, dx = np.float32(offsets[n, 0]), np.float32(offsets[n, 1])
                for x in range(run):
                    off = delay[x] - here[x] - slope_y[x] * dy - slope_x[x] * dx
                    near = max(one - off * off * closeness, np.float32(0))
                    weight[x] = near * near * precision[x]
                for x in range(run):
                    rise[x] = weight[x] * (seen[x] - here[x])
                for x in range(run):
                    w, r = weight[x], rise[x]
                    ring[x] += w
                    ring[x + RUN] += w * dy
                    ring[x + 2 * RUN] += w * dx
                    ring[x + 3 * RUN] += w * (dy * dy)
                    ring[x + 4 * RUN] += w * (dx * dx)
                    ring[x + 5 * RUN] += w * (dy * dx)
                    ring[x + 6 * RUN] += r
                    ring[x + 7 * RUN] += r * dy
                    ring[x + 8 * RUN] += r * dx
                if n + 1 == len(offsets) or offsets[n + 1, 2] != offsets[n, 2]:
                    for scale in range(scales):
                        share, total = ring_weights[scale, offsets[n, 2]], sums[scale]
                        for i in range(9 * RUN):
                            total[i] += share * ring[i]
                        for x in range(RUN):
                            total[x + 9 * RUN] += share * share * ring[x]
                    ring[:] = 0
            for x in range(min(RUN, columns - left)):
                for scale in range(scales):
                    total, vague = sums[scale], 1e-3 * closeness
                    mass = total[x] + vague
                    my, mx, mean = total[x + RUN] / mass, total[x + 2 * RUN] / mass, total[x + 6 * RUN] / mass
                    floor = usual_slope**-2 + 1e-5 * mass
                    yy, xx = (
                        total[x + 3 * RUN] - mass * my * my + floor,
                        total[x + 4 * RUN] - mass * mx * mx + floor,
                    )
                    yx = total[x + 5 * RUN] - mass * my * mx
                    ry, rx = total[x + 7 * RUN] - mass * my * mean, total[x + 8 * RUN] - mass * mx * mean
                    inverse = 1 / (yy * xx - yx * yx)
                    gy, gx = (xx * ry - yx * rx) * inverse, (yy * rx - yx * ry) * inverse
                    leverage = 1 / mass + (xx * my * my - 2 * yx * my * mx + yy * mx * mx) * inverse
                    fits[0, y, left + x, scale] = here[x] + mean - gy * my - gx * mx
                    fits[1, y, left + x, scale] = (total[x + 9 * RUN] + vague) / mass * leverage
                    fits[2, y, left + x, scale], fits[3, y, left + x, scale] = gy, gx
