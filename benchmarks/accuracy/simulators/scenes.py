"""Independent simulator for single-waveform multispectral single-photon lidar (numpy only).

    counts[i, j, t] ~ Poisson(background[i, j] + sum_l reflectivity[i, j, l] * irf[l](t - depth[i, j]))

Conventions
-----------
* ``depth`` is in time bins, 0-based and real-valued. It is the histogram bin on which
  **sample 0 of the ``irf`` array** lands, not the bin of the peak. For an integer depth d,
  ``irf[l, k]`` contributes to bin ``d + k``. For d + f (0 <= f < 1) the response is
  ``(1 - f) * (response at d) + f * (response at d + 1)``.
* Wavelength delays are part of ``irf`` (leading near-zeros). Each row sums to 1, so
  ``reflectivity`` is in expected signal photons per pixel and wavelength.
* There is no wrap-around; the whole response must fit: 0 <= depth <= T - T_irf - 1.
* ``background`` is in expected photons per pixel **per bin**.
* MSC = mean over pixels of the summed reflectivity. SBR = MSC / (T * mean background),
  a ratio of totals (equal to the mean of per-pixel ratios only for a flat background).
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scene:
    """``depth`` (rows, cols) in bins; ``albedo`` (rows, cols, L) >= 0 in any unit."""

    depth: Floats
    albedo: Floats


@dataclass(frozen=True)
class Measurement:
    """Counts (rows, cols, T), responses (L, T_irf) and the truth behind them."""

    counts: NDArray[np.uint16]
    irf: Floats
    depth: Floats
    reflectivity: Floats
    background: Floats


def make_irf(
    delays: tuple[float, ...] = (50.0, 195.0, 365.0, 520.0),
    sigmas: tuple[float, ...] = (12.0, 10.0, 9.0, 8.0),
    tails: tuple[float, ...] = (20.0, 16.0, 14.0, 12.0),
    length: int = 640,
) -> Floats:
    """Gaussians with exponential tails, in bins; the defaults have a FWHM of 26 to 41 bins."""
    t = np.arange(length, dtype=np.float64)
    rows = []
    for delay, sigma, tail in zip(delays, sigmas, tails, strict=True):
        row = np.convolve(np.exp(-0.5 * ((t - delay) / sigma) ** 2), np.exp(-t / tail))[:length]
        rows.append(row / row.sum())
    return np.array(rows)


def procedural_scene(
    seed: int, shape: tuple[int, int] = (200, 200), bands: int = 4, near: float = 100.0, far: float = 700.0
) -> Scene:
    """A tilted wall, a floor, slanted panels, spheres, thin rods, and paint that ignores depth edges."""
    rng = np.random.default_rng(seed)
    y, x = np.meshgrid(np.linspace(0, 1, shape[0]), np.linspace(0, 1, shape[1]), indexing="ij")

    def colour() -> Floats:
        c = 0.05 + rng.random(bands) ** 2
        return c / c.max() * rng.uniform(0.35, 1.0)

    z = 0.9 + rng.uniform(-0.1, 0.1) * (x - 0.5) + rng.uniform(-0.1, 0.1) * (y - 0.5)
    albedo = np.tile(colour(), (*shape, 1))

    def place(inside: NDArray[np.bool_], surface: Floats, shade: Floats | None = None) -> None:
        seen = inside & (surface < z)
        z[seen] = surface[seen]
        albedo[seen] = colour() * (1.0 if shade is None else shade[seen, None])

    def frame() -> tuple[Floats, Floats]:
        (cx, cy), a = rng.uniform(0.15, 0.85, 2), rng.uniform(0, math.pi)
        return (x - cx) * math.cos(a) + (y - cy) * math.sin(a), (y - cy) * math.cos(a) - (x - cx) * math.sin(
            a
        )

    place(y > 0.7, 1.0 - 1.5 * (y - 0.7))
    for _ in range(4):
        u, v = frame()
        inside = (abs(u) < rng.uniform(0.08, 0.2)) & (abs(v) < rng.uniform(0.06, 0.15))
        place(inside, rng.uniform(0.3, 0.7) + rng.uniform(-0.6, 0.6) * u)
    for _ in range(3):
        u, v = frame()
        radius = rng.uniform(0.07, 0.16)
        height = np.sqrt(np.clip(1 - (u * u + v * v) / radius**2, 0, None))
        place(height > 0, rng.uniform(0.2, 0.6) - radius * height, 0.4 + 0.6 * height)
    for _ in range(6):
        u, v = frame()
        albedo[(abs(u) < rng.uniform(0.03, 0.09)) & (abs(v) < rng.uniform(0.03, 0.09))] = colour()
    for pixels in (1, 2, 4):
        u, v = frame()
        place((abs(u) < 0.3) & (abs(v) < 0.5 * pixels / shape[1]), rng.uniform(0.05, 0.2) + 0.1 * u)
    return Scene(near + (far - near) * np.clip(z, 0, 1), albedo)


def rgbd_scene(
    distance: Floats,
    rgb: Floats,
    shape: tuple[int, int] = (200, 200),
    near: float = 100.0,
    far: float = 700.0,
) -> Scene:
    """Centre-crop and decimate a real scene to four bands (blue, green, yellow, red).

    ``rgb`` is in [0, 1]. Holes (non-finite distance) take their farthest valid neighbour.
    """
    z = np.where(np.isfinite(distance), distance, -np.inf)
    if not np.isfinite(z).any():
        raise ValueError("distance has no finite value")
    while np.isinf(z).any():
        p = np.pad(z, 1, mode="edge")
        z = np.where(np.isinf(z), np.max([p[:-2, 1:-1], p[2:, 1:-1], p[1:-1, :-2], p[1:-1, 2:]], axis=0), z)
    step = min(z.shape[0] / shape[0], z.shape[1] / shape[1])
    pick = np.ix_(
        *(
            ((np.arange(n) - (n - 1) / 2) * step + m / 2).astype(int)
            for n, m in zip(shape, z.shape, strict=True)
        )
    )
    z, (red, green, blue) = z[pick], np.moveaxis(rgb[pick], -1, 0)
    albedo = np.stack([blue, green, (red + green) / 2, red], axis=-1) + 0.02
    return Scene(near + (far - near) * (z - z.min()) / np.ptp(z), albedo)


def simulate(
    scene: Scene,
    irf: Floats,
    msc: float,
    sbr: float = math.inf,
    *,
    bins: int = 1500,
    ambient: float = 0.0,
    seed: int = 0,
) -> Measurement:
    """Draw one measurement. ``ambient`` is the share of background that follows scene brightness."""
    rows, cols, bands = scene.albedo.shape
    if irf.shape[0] != bands:
        raise ValueError(f"{bands} bands in the scene but {irf.shape[0]} responses")
    if scene.depth.min() < 0 or scene.depth.max() > bins - irf.shape[1] - 1:
        raise ValueError("the response does not fit in the histogram at every depth")
    rng = np.random.default_rng(seed)
    irf = irf / irf.sum(axis=1, keepdims=True)
    reflectivity = scene.albedo * (msc / scene.albedo.sum(axis=-1).mean())
    background = (1 - ambient + ambient * reflectivity.sum(axis=-1) / msc) * (msc / sbr / bins)
    counts = np.zeros((rows, cols, bins), np.uint16)
    for i in range(rows):  # a row at a time keeps memory near the size of the output
        pixel = np.repeat(np.arange(cols), rng.poisson(background[i] * bins))
        events = [pixel * bins + rng.integers(0, bins, pixel.size)]
        for band in range(bands):
            pixel = np.repeat(np.arange(cols), rng.poisson(reflectivity[i, :, band]))
            shift = np.floor(scene.depth[i, pixel] + rng.random(pixel.size)).astype(np.int64)
            events.append(pixel * bins + shift + rng.choice(irf.shape[1], pixel.size, p=irf[band]))
        counts[i] = np.bincount(np.concatenate(events), minlength=cols * bins).reshape(cols, bins)
    return Measurement(counts, irf, scene.depth, reflectivity, background)


def echoes(depth, photons, sd, bins):
    """Return the photons that a Gaussian pulse at each depth puts into each bin."""
    return np.asarray(photons)[..., None] * np.diff(ndtr((np.arange(bins + 1) - 0.5 - depth[..., None]) / sd))
