"""Scans of scenes whose true depth and colour are known."""

import numpy as np
import xarray as xr

from ..core.errors import InputError, check_positive, check_whole
from ..core.limits import check_limit
from ..core.result import variable
from ..core.types import Floats, Mask
from .irf import MOST_BANDS
from .scan import Scan


def simulate(
    shape: tuple[int, int] = (200, 200),
    *,
    bins: int = 1500,
    bands: int = 4,
    msc: float = 5.7,
    sbr: float = 1.4,
    sky: bool = False,
    fog: bool = False,
    echo: float = 0.0,
    pulse_scale: float = 1.0,
    seed: int = 0,
) -> tuple[Scan, xr.Dataset]:
    """Return a scan of a room with panels, balls and rods, and its true `depth`, `reflectivity` and `irf`.

    Parameters
    ----------
    shape
        Rows and columns.
    bins
        The length of each histogram. The scene and the pulses stretch with it.
    bands
        How many wavelengths.
    msc
        Mean signal count: signal photons in a pixel, over all bands.
    sbr
        Signal photons over background photons. It may be infinite.
    sky
        Leave out the back wall, so that some pixels are empty.
    fog
        Scatter most of the background back early.
    echo
        Photons in each pixel from the instrument's own optics, ahead of the scene.
    pulse_scale
        Make the pulses, which are lopsided, this many times as wide.
    seed
        Of the random numbers.
    """
    for side in shape:
        check_whole("shape", side, 1)
    check_whole("bins", bins, 100)
    check_whole("bands", bands, 1, MOST_BANDS)
    check_whole("seed", seed, 0)
    check_positive(msc=msc, pulse_scale=pulse_scale)
    if not 0 <= echo < np.inf:
        raise InputError(f"echo is {echo}; it must be zero or more.")
    if not sbr > 0:
        raise InputError(f"sbr is {sbr}; it must be above zero.")
    check_limit("pixels in a scan", shape[0] * shape[1])
    check_limit("bins", bins)
    check_limit("photons", shape[0] * shape[1] * (msc * (1 + 1 / sbr) + echo))
    rng = np.random.default_rng(seed)
    distance, albedo = _room(rng, shape, bands, sky)
    depth, irf = bins * (0.07 + 0.4 * distance), _pulses(bins, bands, pulse_scale)
    reflectivity = albedo * msc / max(albedo.sum(axis=2).mean(), 1e-9)
    truth = {
        "depth": variable(("y", "x"), np.where(albedo.any(axis=2), depth, np.nan), "bin", "true delay"),
        "reflectivity": variable(("y", "x", "band"), reflectivity, "photons", "true signal photons"),
        "background": variable(("y", "x"), np.full(shape, msc / sbr), "photons", "true stray photons"),
        "irf": variable(("band", "lag"), irf, "1", "impulse response"),
    }
    time = np.arange(bins) / bins
    haze, glint = 0.2 + fog * np.exp(-5 * time), np.exp(-(((time - 0.03) / 0.004) ** 2))
    stray = msc / sbr * haze / haze.sum() + echo * glint / glint.sum()
    return observe(rng, depth, reflectivity, stray, irf), xr.Dataset(truth)


def observe(
    rng: np.random.Generator, depth: Floats, reflectivity: Floats, stray: Floats, irf: Floats
) -> Scan:
    """Draw each photon of the Poisson model, given the stray photons expected in each bin.

    A depth between two bins shares its photons between them.
    """
    pixels, bins = np.arange(depth.size), len(stray)
    times = np.repeat(np.arange(bins), rng.poisson(stray * depth.size))
    events = [rng.integers(depth.size, size=len(times)) * bins + times]
    for band, pulse in enumerate(irf):
        lit = np.repeat(pixels, rng.poisson(reflectivity[..., band].ravel()))
        time = np.floor(depth.ravel()[lit] + rng.random(len(lit))) + rng.choice(len(pulse), len(lit), p=pulse)
        events.append(lit * bins + time.astype(int) % bins)
    places, counts = np.unique(np.concatenate(events), return_counts=True)
    if not len(places):
        raise InputError("No photon was drawn. Raise msc.")
    starts = np.searchsorted(places, bins * np.arange(depth.size + 1))
    shape = depth.shape[0], depth.shape[1]
    return Scan(
        shape, starts, (places % bins).astype(float), counts.astype(np.float32), -0.5, float(bins), 1.0, True
    )


def _pulses(bins: int, bands: int, scale: float) -> Floats:
    """Skewed pulses, about 33 bins wide in 1,500, unevenly delayed so that bands can be told apart."""
    time = np.arange(int(bins * min(0.14 * scale + 0.28 * (bands > 1), 1)))
    along = np.linspace(0, 1, bands)[:, None]
    sd = scale * bins * (0.008 - 0.0027 * along)
    rise = np.exp(-(((time - bins * (0.033 * scale + 0.31 * along**1.1)) / sd) ** 2) / 2)
    pulses = np.array(
        [np.convolve(r, np.exp(-time / (1.6 * s)))[: len(time)] for r, s in zip(rise, sd, strict=True)]
    )
    return np.asarray(pulses / pulses.sum(axis=1, keepdims=True))


def _room(rng: np.random.Generator, shape: tuple[int, int], bands: int, sky: bool) -> tuple[Floats, Floats]:
    """Return distances in [0, 1] and colours."""
    place = np.linspace(0, 1, shape[1]) + 1j * np.linspace(0, 1, shape[0])[:, None]
    distance, albedo = np.full(shape, 2.0), np.zeros((*shape, bands))

    def paint(where: Mask, surface: Floats, shade: Floats | float = 1.0) -> None:
        colour = 0.05 + rng.random(bands) ** 2
        seen = where & (surface <= distance)
        distance[seen] = surface[seen]
        albedo[seen] = (
            np.broadcast_to(shade, shape)[seen, None] * colour / colour.max() * rng.uniform(0.35, 1)
        )

    def somewhere() -> Floats:
        """Return coordinates about a random point, at a random angle."""
        return np.asarray((place - complex(*rng.uniform(0.15, 0.85, 2))) * np.exp(1j * rng.uniform(0, np.pi)))

    def box(local: Floats, length: float, width: float) -> Mask:
        return np.asarray((abs(local.real) < length) & (abs(local.imag) < width))

    paint(np.full(shape, not sky), 0.9 + 0.08 * somewhere().real)
    paint(place.imag > 0.7, 1 - 1.5 * (place.imag - 0.7))
    for _ in range(4):
        local = somewhere()
        paint(
            box(local, *rng.uniform(0.07, 0.18, 2)),
            rng.uniform(0.3, 0.7) + rng.uniform(-0.6, 0.6) * local.real,
        )
    for radius in rng.uniform(0.07, 0.16, 3):
        height = np.sqrt(np.maximum(1 - abs(somewhere() / radius) ** 2, 0))
        paint(height > 0, rng.uniform(0.2, 0.6) - radius * height, 0.4 + 0.6 * height)
    for _ in range(5):  # Patches of paint, which take no notice of edges in depth.
        paint(box(somewhere(), *rng.uniform(0.03, 0.09, 2)) & (distance < 2), distance)
    for pixels in (2, 4):
        local = somewhere()
        paint(box(local, 0.3, pixels / 2 / shape[1]), rng.uniform(0.05, 0.2) + 0.1 * local.real)
    return distance.clip(0, 1), albedo
