"""Drawn scenes, and the scans that lidars of every kind would make of them."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import convolve1d, gaussian_filter

from unseen.core.types import Floats, Mask
from unseen.lidar import Irf, Scan

from .chance import Chance

FINE = 3  # Scenes are drawn with this many points across each pixel.


class Scene(NamedTuple):
    distance: Floats  # From about 0 to 1.
    colour: Floats  # (y, x, band), and zero in the sky.
    is_present: Mask


class Drawn(NamedTuple):
    scan: Scan
    irf: Irf
    depth: Floats  # NaN in the sky.


def draw(seed: int) -> Drawn:
    chance = Chance(np.random.PCG64([5, seed]))
    bands = 1 if chance.happens(0.62) else chance.integers(2, 6)
    light = chance.one_of(faint=66, fair=26, bright=8)
    signal = chance.scale(*{"faint": (0.7, 6), "fair": (6, 60), "bright": (60, 1e6)}[light])
    side = 24 if light == "bright" else 48
    scene = _resampled(chance, *_room(chance, side, bands))
    if chance.happens(0.08):  # A line along the ground.
        scene = Scene(*(_meander(image[:: side // 12]) for image in scene))
    return _observe(chance, scene, signal)


def _room(chance: Chance, side: int, bands: int) -> tuple[Floats, Floats]:
    """Panels, domes, rings, rods and blobs before a wall or the sky, with paint that ignores their edges."""
    points = FINE * side
    y, x = np.mgrid[:points, :points].astype(np.float32) / points
    size = chance.scale(0.6, 5)
    roughness = chance.scale(1e-4, 0.02) if chance.happens(0.6) else 0.0
    busy, purity = chance.uniform(0, 1) ** 0.5, chance.choice([1, 2, 4], p=[0.3, 0.6, 0.1])

    def hue() -> Floats:
        colour = 0.05 + chance.random(bands) ** purity
        return np.asarray(colour / colour.mean() * chance.scale(0.1, 1), np.float32)

    def paint() -> Floats:
        texture = chance.texture(points, 3, 40) * chance.exponential(0.3) * busy
        return np.exp(texture.clip(-2, 1.5))[..., None] * hue()

    def relief() -> Floats:
        grain = chance.scale(1.5, 60)
        return chance.field(points, grain) * roughness * chance.exponential() * (grain / 15) ** 0.5

    def tilt(steepness: float, row: float = 0.5, column: float = 0.5) -> Floats:
        down, across = (
            steepness / size**0.7 * chance.normal(size=2) * chance.choice([0, 1], 2, p=[0.25, 0.75])
        )
        return np.asarray(float(down) * (y - row) + float(across) * (x - column))

    distance, colour = 0.95 + tilt(0.1) + relief(), paint()
    if chance.happens(0.3):
        colour[:] = 0
    for _ in range(chance.choice(3, p=[0.35, 0.55, 0.1]) * (colour.any() or chance.happens(0.5))):
        ground = (
            0.95 - (y - chance.uniform(0.2, 1.1)) * chance.scale(0.5, 3) / size**0.7 + tilt(0.1) + relief()
        )
        colour = np.where((ground < distance)[..., None], paint(), colour)
        distance = np.minimum(distance, ground)
        y, x = np.rot90(y), np.rot90(x)
    y, x = np.mgrid[:points, :points].astype(np.float32) / points
    objects = chance.uniform(6, 24) / size**1.1 if chance.happens(0.9) else chance.uniform(0, 2)
    for _ in range(chance.poisson(objects)):
        row, column = map(float, chance.random(2))
        kind = chance.one_of(rod=15, box=28, dome=25, ring=9, blob=18, frond=5)
        turn = (
            chance.normal(0, 0.1) + np.pi / 2 * chance.integers(2)
            if chance.happens(0.5)
            else chance.uniform(0, np.pi)
        )
        length, width = map(float, size * chance.scale(0.02, 0.25) * chance.lognormal(0, 0.35, 2))
        if kind == "rod":
            length, width = size * chance.uniform(0.1, 0.4), chance.scale(0.25, 2) / side
        cos, sin = float(np.cos(turn)), float(np.sin(turn))
        along = ((x - column) * cos + (y - row) * sin) / length
        across = ((y - row) * cos - (x - column) * sin) / width
        radius = (
            np.maximum(abs(along), abs(across)) if kind in ("rod", "box") else np.sqrt(along**2 + across**2)
        )
        if kind == "blob":
            radius = radius + 0.25 * chance.field(points, size * chance.scale(6, 25))
        is_inside = (radius < 1) & (radius > (chance.uniform(0.6, 0.92) if kind == "ring" else -9))
        if kind == "frond":
            is_inside &= chance.field(points, chance.scale(3, 15)) > chance.normal(0, 0.5)
        bulge = np.sqrt((1 - radius**2).clip(0, 1)) * (kind in ("dome", "blob"))
        front = distance[int(row * points), int(column * points)] - min(chance.exponential(0.2), 0.7)
        front = (
            front
            + tilt(0.25, row, column)
            + relief()
            - bulge * min(length, width) / size**0.7 * chance.uniform(0.2, 1.2)
        )
        if kind == "box" and chance.happens(0.3):  # Seen across one of its edges.
            front = front + abs(along - chance.uniform(-1, 1)) * length / size**0.7 * chance.uniform(0.2, 1.2)
        is_seen = is_inside & (front < distance) & (front > -0.1)
        shadow = np.roll(is_seen, chance.integers(-6, 7, 2), (0, 1)) * np.float32(
            chance.uniform(0, 0.6) * busy
        )
        colour *= 1 - shadow[..., None]
        colour[is_seen] = paint()[is_seen] * (0.6 + 0.4 * bulge[is_seen, None])
        distance = np.where(is_seen, front, distance)
    for _ in range(chance.poisson(3 * busy)):
        patch = (abs(y - chance.random()) < size * chance.uniform(0.02, 0.1)) & (
            abs(x - chance.random()) < size * chance.uniform(0.02, 0.1)
        )
        colour[patch & colour.any(axis=2)] = hue()
    return distance.clip(-0.1, 1.2), colour


def _resampled(chance: Chance, distance: Floats, colour: Floats) -> Scene:
    """A pixel sees one point of the scene. In scenes that were scaled down from pictures, it sees a blend."""
    kind = chance.one_of(point=50, box=14, cubic=36) if colour.all() else "point"
    lag = abs(np.arange(-2 * FINE, 2 * FINE + 1) / FINE)
    cubic = np.where(
        lag < 1, 1.5 * lag**3 - 2.5 * lag**2 + 1, -0.5 * lag**3 + 2.5 * lag**2 - 4 * lag + 2
    )  # Keys's.
    weights = {"point": lag == 0, "box": lag < 0.5, "cubic": cubic}

    def sampled(image: Floats, how: str) -> Floats:
        for axis in (0, 1):
            image = convolve1d(image, weights[how] / weights[how].sum(), axis)
            image = image.take(np.arange(FINE // 2, image.shape[axis], FINE), axis)
        return image

    is_present = sampled(colour.sum(axis=2), "point") > 0
    seen = sampled(colour, "box" if kind == "point" and chance.happens(0.3) else kind)
    turn = chance.integers(4)
    images = sampled(distance, kind), np.maximum(seen, 0.005) * is_present[..., None], is_present
    return Scene(*(np.rot90(image, turn) for image in images))


def _meander(image: Floats) -> Floats:
    image = image.copy()
    image[1::2] = image[1::2, ::-1]
    return image.reshape(1, -1, *image.shape[2:])


def _pulses(chance: Chance, bands: int, sd: float, stretch: float) -> Floats:
    """Return lopsided pulses, unevenly delayed, and the same stretched a little: no response is exact."""
    widths, tails = (
        sd * chance.lognormal(0, 0.12, bands),
        sd * chance.uniform(0.01, 2) * chance.happens(0.5) + 0.01,
    )
    peaks = 5 * sd + np.cumulative_sum(sd * chance.uniform(8, 20, bands - 1), include_initial=True)
    time = np.arange(int(peaks[-1] + 5 * sd + 7 * tails))
    rises = np.exp(-(((time - peaks[:, None]) / np.multiply.outer([1, stretch], widths)[..., None]) ** 2) / 2)
    pulses = np.apply_along_axis(lambda rise: np.convolve(rise, np.exp(-time / tails))[: len(time)], 2, rises)
    return np.asarray(pulses / pulses.sum(axis=2, keepdims=True))


def _observe(chance: Chance, scene: Scene, signal: float) -> Drawn:
    shape, bands = scene.distance.shape, scene.colour.shape[2]
    sd = chance.scale(1.2, 4)
    given, pulses = _pulses(chance, bands, sd, chance.lognormal(0, 0.06) if signal < 60 else 1)
    span = sd * (chance.scale(20, 90) if chance.happens(0.7) else chance.scale(1, 200))
    bins = int((1.5 * span + pulses.shape[1] + 20 * sd) * chance.scale(1, 6 if signal < 60 else 1.5))
    depth = 5 * sd + span * (scene.distance + 0.2)
    if chance.happens(0.3):  # Steps, as of tiles or bricks, or of a depth that was stored coarsely.
        riser = sd * chance.scale(0.1, 0.8)
        depth = riser * np.round(
            depth / riser + gaussian_filter(chance.normal(size=shape), 1) * chance.exponential()
        )
    if chance.happens(0.15):
        depth = depth + sd * chance.scale(0.02, 0.4) * chance.standard_t(4, shape).clip(-8, 8)
    nearness = (1 + chance.uniform(0, 1.2) * (scene.distance + 0.2)) ** -2
    reflectivity = scene.colour * nearness[..., None]
    reflectivity *= signal * bands / max(reflectivity.sum() * bands / max(scene.is_present.sum(), 1), 1e-9)
    # Under the pulse, for each photon of signal.
    contamination = chance.scale(0.003 * bands, bands**0.5 * (1 + signal) ** 0.5) * chance.happens(0.93)
    stray = min(contamination * signal * bins / (4 * sd * bands), 250 if signal < 60 else np.inf)
    grey = scene.colour.sum(axis=2)
    follows = chance.choice([0, 1, chance.random()], p=[0.4, 0.45, 0.15])
    lighting = 1 - follows + follows * (grey + 0.01) / (grey.mean() + 0.01)
    if follows and chance.happens(0.5):
        lighting = np.where(scene.is_present, lighting, chance.scale(0.2, 3))
    stray = stray * lighting / lighting.mean()
    if chance.happens(0.12):
        stray = stray + (chance.random(shape) < 0.02) * chance.scale(3, 30) * (signal + stray.mean())
    if chance.happens(0.06):
        is_alive = chance.random(shape) > 0.02
        reflectivity, stray = reflectivity * is_alive[..., None], stray * is_alive
    fog = 1 + chance.scale(1, 20) * np.exp(-np.arange(bins) / bins * chance.uniform(2, 8)) * chance.happens(
        0.1
    )
    tick = int(sd * chance.uniform(1, 3.5)) if signal < 60 and chance.happens(0.08) else 1  # A coarse clock.
    if signal < 60:
        pixel, time = np.divmod(_photons(chance, depth, reflectivity, stray, fog / fog.sum(), pulses), bins)
        bins, depth = bins // tick, (depth - (tick - 1) / 2) / tick
        places, counts = np.unique((pixel * bins + time // tick)[time < bins * tick], return_counts=True)
    else:
        places, counts = _cube(chance, depth, reflectivity, stray, fog / fog.sum(), pulses)
    starts = np.searchsorted(places, bins * np.arange(depth.size + 1))
    scan = Scan(
        shape, starts, (places % bins).astype(float), counts.astype(np.float32), -0.5, float(bins), 1.0, True
    )
    return Drawn(scan, Irf(given, spacing=1 / tick), np.where(scene.is_present, depth, np.nan))


def _photons(
    chance: Chance, depth: Floats, reflectivity: Floats, stray: Floats, shape: Floats, pulses: Floats
) -> Floats:
    """Draw each photon's bin, counted through all the pixels. Some signal may leak into other pixels."""
    pixels, bins, (rows, columns) = np.arange(depth.size), len(shape), depth.shape
    lit = np.repeat(pixels, chance.poisson(stray.ravel() + 2 / depth.size))
    events = [
        [0],
        lit * bins
        + np.interp(chance.random(len(lit)), np.r_[0, shape.cumsum()], np.arange(bins + 1)).astype(int),
    ]
    leak, reach = chance.scale(0.002, 0.04) * chance.happens(0.25), chance.scale(1, 20)
    for band, pulse in enumerate(pulses):
        lit = np.repeat(pixels, chance.poisson(reflectivity[..., band].ravel()))
        time = (depth.ravel()[lit] + chance.random(len(lit))).astype(int) + chance.choice(
            len(pulse), len(lit), p=pulse
        )
        down, across = np.rint(
            reach * chance.normal(size=(2, len(lit))) * (chance.random(len(lit)) < leak)
        ).astype(int)
        lit = (lit // columns + down).clip(0, rows - 1) * columns + (lit % columns + across).clip(
            0, columns - 1
        )
        events.append(lit * bins + time % bins)
    return np.concatenate(events)


def _cube(
    chance: Chance, depth: Floats, reflectivity: Floats, stray: Floats, shape: Floats, pulses: Floats
) -> tuple[Floats, Floats]:
    """Draw each bin, where photons are too many to list."""
    lags = np.arange(len(shape)) - depth[..., None]
    rate = stray[..., None] * shape + 1e-4
    for band, pulse in enumerate(pulses):
        rate += reflectivity[..., band, None] * np.interp(lags, np.arange(len(pulse)), pulse, 0, 0)
    counts = chance.poisson(rate).ravel()
    return np.flatnonzero(counts), counts[counts > 0]
