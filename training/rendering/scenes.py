"""Which particles there are, and where they lie. A point is the complex number x + iy."""

from typing import NamedTuple

import numpy as np

from unseen.core.kernels import kernel
from unseen.core.types import Floats, Ints, Mask, Samples

from ..chance import Chance

CORNERS = 32  # Of each outline.
MOST_PARTICLES = 1500  # A unit of cost.


class Scene(NamedTuple):
    """Particles, a row each."""

    centre: Samples
    corners: Samples  # (particle, corner), about the centre.
    spine: Samples  # From the centre to one end of the segment along which it is thickest.
    radius: Floats  # Half its width.
    altitude: Floats  # Above the ground.
    label: Ints  # From 1. A lump that is fused to another particle has that one's.


def draw_scene(chance: Chance, side: int, radius: float, look: str) -> Scene:
    """Return particles whose half-widths are about `radius`, as they occur with some look."""
    odds = {
        "backlit": {"round": 8, "lumpy": 1, "faceted": 0.5, "boxy": 0.5},
        "drops": {"round": 1},
        "transmission": {
            "round": 9,
            "lumpy": 3,
            "pebble": 2,
            "faceted": 3,
            "boxy": 3,
            "hollow": 2,
            "ragged": 1,
        },
        "powder": {"round": 8, "pebble": 1, "lumpy": 1},
        "stones": {"round": 1.5, "lumpy": 3, "pebble": 6, "faceted": 1},
    }.get(
        look,
        {
            "round": 4.5,
            "lumpy": 1.5,
            "pebble": 1.5,
            "faceted": 1.5,
            "boxy": 1.3,
            "hollow": 0.3,
            "ragged": 0.5,
        },
    )
    kinds = [chance.one_of(**odds) for _ in range(2 if chance.happens(0.25) else 1)]
    is_rod = chance.happens(
        {"silhouettes": 0.3, "transmission": 0.28, "stones": 0, "drops": 0, "powder": 0}.get(look, 0.1)
    )
    elongation = (
        chance.scale(*((5, 22) if look == "silhouettes" else (2, 14)))
        if is_rod
        else chance.scale(1.01, 2.2)
        if chance.happens(0.15 if look in ("drops", "powder") else 0.55)
        else 1.03
    )
    if is_rod:
        kinds = [chance.one_of(boxy=2, capsule=3, round=1)]
        radius /= elongation**0.3
    spread = (
        chance.uniform(0.3, 0.75) if look == "stones" and chance.happens(0.8) else chance.scale(0.04, 0.7)
    )
    layout = chance.one_of(
        scattered=3.5, clustered=3.5, piled=1.5, packed=1.2 * (look not in ("backlit", "stones"))
    )
    cover = {"scattered": chance.scale(0.01, 0.9), "clustered": chance.scale(0.05, 0.9)}.get(
        layout, chance.uniform(0.5, 2)
    )
    if look == "stones" and spread > 0.3:
        cover = chance.uniform(0.4, 1.2)
        layout = "scattered"
        elongation = chance.uniform(1.3, 1.9)
    if look == "silhouettes":
        layout, cover = "scattered", chance.scale(0.03, 0.5)
        radius = max(radius / elongation**0.25, 2) if is_rod else radius
    if look == "backlit" and chance.happens(0.5):  # A swarm, whose shadows overlap.
        layout, cover = "scattered", chance.uniform(0.2, 0.7)
    if look == "powder":
        layout, cover = chance.one_of(scattered=2, clustered=1), chance.uniform(0.3, 1.5)
        spread = chance.uniform(0.25, 0.7)
    if look == "drops":
        layout, cover = chance.one_of(scattered=2, clustered=4, packed=5), chance.uniform(0.1, 1.2)
    count = int(
        min(cover * side**2 / (3 * radius**2 * elongation * np.exp(2 * spread**2)) + 2, MOST_PARTICLES)
    )
    heading = np.exp(2j * np.pi * chance.random(count))
    if layout == "packed":
        spacing = (
            chance.uniform(0.98, 1.02) if look == "drops" else chance.uniform(0.93, 1.25)
        )  # They float together.
        centre, heading = _lattice(chance, side, radius, elongation, kinds[0], spacing)
        count, spread = len(centre), chance.scale(0.01, 0.04 if look == "drops" else 0.07)
    radii = np.sort(radius * np.exp(spread * chance.normal(size=count).clip(-2.5, 3.2)))[::-1]
    if look == "stones" and spread > 0.3 and chance.happens(0.6):  # Pareto's law: few large, and many small.
        radii = np.sort(
            radius
            / 2
            * (1 + chance.pareto(chance.uniform(1.2, 2.2), count := min(2 * count, MOST_PARTICLES)))
        )[::-1].clip(0, side / 3)
        heading = np.exp(2j * np.pi * chance.random(count))
    stretch = elongation ** chance.normal(
        1, 0.04 if layout == "packed" else 0.15 if is_rod else 0.45, count
    ).clip(0, 1.8)
    corners = np.array([_outlines(chance, kind, stretch) for kind in kinds])
    corners = corners[chance.integers(len(kinds), size=count), np.arange(count)] * (radii * heading)[:, None]
    spine = radii * (stretch - 1) * heading
    altitude = np.zeros(count)
    if layout != "packed":
        if layout == "piled":
            nearest = chance.uniform(0.35, 0.8)
            altitude = chance.uniform(0, 3) * radius * chance.random(count)
        elif (look == "backlit" or (is_rod and chance.happens(0.4))) and layout == "scattered":
            nearest = chance.uniform(-0.2, 0.6)
            altitude = is_rod * radius * np.arange(count) / count * 4
        elif look == "drops":
            nearest = chance.uniform(0.95, 1.01)
        elif look in ("stones", "powder"):
            nearest = chance.uniform(0.8, 1.1)
        else:
            nearest = chance.uniform(0.75, 1.15) if chance.happens(0.8) else chance.scale(1.1, 2.5)
        clinging = {
            "scattered": 0.0,
            "clustered": 1 - chance.scale(0.01, 0.6),
            "piled": chance.choice([0, 0.98]),
        }[layout]
        centre = _placed(
            np.random.Generator(chance.bit_generator), side, radii, spine, nearest, float(clinging)
        )
    kept = centre.real > -side
    scene = Scene(
        centre[kept], corners[kept], spine[kept], radii[kept], altitude[kept], 1 + np.arange(kept.sum())
    )
    if not kept.any() or is_rod or radius < 8 or look in ("stones", "backlit", "drops"):
        return scene  # Among bubbles, a lump is a second bubble.
    clumps, satellites = {"powder": (0.6, 0.85), "scanning": (0.15, 0.4)}.get(look, (0, 0.15))
    if layout != "packed" and kept.sum() > 3 and chance.happens(clumps):
        scene = _with_clumps(chance, scene)
    return _with_satellites(chance, scene) if chance.happens(satellites) else scene


def strewn(chance: Chance, side: int, radius: float, cover: float, kind: str) -> Scene:
    """Return shapes that lie anywhere, across each other too: pores, smudges and flakes."""
    count = int(min(cover * side**2 / (4 * radius**2), 300)) + 1
    radii = radius * chance.lognormal(0, chance.uniform(0.1, 0.6), count)
    stretch = chance.scale(1.01, 1.8) ** chance.random(count)
    heading = radii * np.exp(2j * np.pi * chance.random(count))
    corners = _outlines(chance, kind, stretch) * heading[:, None]
    centre = side * (chance.random(count) + 1j * chance.random(count))
    return Scene(
        centre, corners, heading * (stretch - 1), radii, radii * chance.random(count), np.zeros(count, int)
    )


def chipped(chance: Chance, scene: Scene) -> Scene:
    """Cleave a piece off some particles, and cut a notch in others."""
    corners, shape = scene.corners, (len(scene.radius), 1)
    for _ in range(2):
        turned = corners * np.exp(2j * np.pi * chance.random(shape))
        cleft = np.minimum(chance.uniform(0.25, 2, shape) * scene.radius[:, None] / turned.real.clip(1e-9), 1)
        notch = chance.uniform(-1.2, 0.6, shape).clip(0) * np.exp(-((np.angle(-turned) / 0.35) ** 2))
        corners = corners * cleft * (1 - notch)
    return scene._replace(corners=corners)


def _with_satellites(chance: Chance, scene: Scene) -> Scene:
    """Add small particles, some fused to the others and some lying loose beside them."""
    bodies = np.flatnonzero(scene.label == 1 + np.arange(len(scene.label)))
    count = int(min(len(bodies) * chance.scale(0.5, 6), 300)) + 1
    host = chance.choice(bodies, count, p=scene.radius[bodies] / scene.radius[bodies].sum())
    shares = (chance.scale(0.08, 0.3) * chance.lognormal(0, 0.45, count)).clip(0.04, 0.45)
    is_fused = chance.random(count) < chance.random()
    # Of points on a sphere, many are seen near its outline.
    on_top = np.sqrt(1 - chance.random(count) ** 3) * (1 + shares * chance.uniform(-0.6, 0.45, count))
    outward = np.where(is_fused, on_top, 1 + shares * chance.uniform(0.55, 2, count))
    return _with_grains(chance, scene, host, shares, outward, is_fused)


def _with_clumps(chance: Chance, scene: Scene) -> Scene:
    """Turn a few of the larger particles into sintered clumps of fines. Each clump is one particle."""
    count = len(scene.radius)
    clumps = chance.permutation(count // 3 + 1)[
        : chance.integers(1, 3 + count // 15)
    ]  # They are in order of size.
    is_clump = np.isin(np.arange(count), clumps)
    ragged = abs(_outlines(chance, "ragged", np.ones(count)) * _outlines(chance, "lumpy", np.ones(count)))
    scene = scene._replace(corners=scene.corners * np.where(is_clump[:, None], 0.85 * ragged**1.3, 1))
    share = chance.scale(0.07, 0.4)
    host = clumps.repeat(int(chance.uniform(0.4, 1.2) / share**2))
    shares = (share * chance.lognormal(0, 0.35, len(host))).clip(0, 0.6)
    outward = 1.1 * np.sqrt(chance.random(len(host)))
    return _with_grains(chance, scene, host, shares, outward, np.ones(len(host), bool))


def _with_grains(
    chance: Chance, scene: Scene, host: Ints, shares: Floats, outward: Floats, is_fused: Mask
) -> Scene:
    """Add grains at some share of their host's size, and of the way from its centre to its outline."""
    count, radii = len(host), scene.radius[host] * shares
    heading = radii * np.exp(2j * np.pi * chance.random(count))
    centre = scene.centre[host] + outward * scene.corners[host, chance.integers(CORNERS, size=count)]
    corners = (
        _outlines(
            chance, chance.one_of(round=4, lumpy=2, ragged=1), chance.scale(1, 2) ** chance.random(count)
        )
        * heading[:, None]
    )
    lift = chance.uniform(0.7, 1.05) * scene.radius[host] * np.sqrt((1 - outward**2).clip(0.05)) - 0.3 * radii
    label = np.where(is_fused, scene.label[host], 1 + len(scene.radius) + np.arange(count))
    added = Scene(centre, corners, 0 * centre, radii, scene.altitude[host] + is_fused * lift.clip(0), label)
    return Scene(*map(np.concatenate, zip(scene, added, strict=True)))


def _outlines(chance: Chance, kind: str, stretch: Floats) -> Samples:
    """Return outlines of half-width about 1 and half-length `stretch`, along the x axis."""
    count = len(stretch)
    angle = np.arange(CORNERS) * 2 * np.pi / CORNERS + np.pi / CORNERS * (kind == "capsule")
    reach = np.ones((count, CORNERS))
    if kind == "capsule":
        return np.asarray(np.exp(1j * angle) + np.sign(np.cos(angle)) * (stretch[:, None] - 1))
    if kind in ("boxy", "hollow"):
        power = chance.scale(2.8 if kind == "boxy" else 8, 30)
        reach *= (abs(np.cos(angle)) ** power + abs(np.sin(angle)) ** power) ** (-1 / power)
    if kind == "hollow":  # Cubes whose faces curve inward look much like the gaps between discs.
        reach *= 1 - chance.uniform(0.02, 0.13) * np.cos(4 * angle)
    if kind == "faceted":  # The intersection of half-planes, whose directions are regular or not.
        faces = chance.choice([3, 4, 5, 6, 6, 7, 8])
        disorder = chance.scale(0.03, 0.3)
        normal = (
            (np.arange(faces) + disorder * chance.normal(size=(count, faces)).clip(-1, 1)) * 2 * np.pi / faces
        )
        normal += 2 * np.pi * chance.random((count, 1))
        distance = np.exp(disorder / 2 * chance.normal(size=(count, faces, 1)))
        reach = 1 / np.maximum((np.cos(angle - normal[..., None]) / distance).max(axis=1), 0.55)
    waves = np.arange(2.0, 11)
    roughness, decay = {"lumpy": (0.16, 1.3), "pebble": (0.25, 2), "ragged": (0.12, 0.5)}.get(
        kind, (0.02, 1.5)
    )
    sizes = (
        roughness
        * chance.uniform(0.3, 1.3)
        * waves**-decay
        * chance.normal(size=(count, len(waves), 2)).view(complex)[..., 0]
    )
    points = reach * np.exp((sizes @ np.exp(1j * waves[:, None] * angle)).real + 1j * angle)
    return np.asarray(stretch[:, None] * points.real + 1j * points.imag)


def _lattice(
    chance: Chance, side: int, radius: float, elongation: float, kind: str, spacing: float
) -> tuple[Samples, Samples]:
    """Return the centres and headings of particles packed in rows, with some missing."""
    pitch = 2 * radius * spacing
    reach = min(int(side / pitch) + 2, 30)
    column, row = np.mgrid[-reach:reach, -reach:reach].reshape(2, -1)
    is_square = kind == "boxy" or elongation > 2
    place = (column + (chance.uniform(0, 0.2) if is_square else 0.5) * row) * elongation + 1j * row * (
        1 if is_square else 0.866
    )
    place += chance.scale(0.005, 0.07) * chance.normal(size=(len(place), 2)).view(complex)[:, 0]
    turn = np.exp(2j * np.pi * chance.random())
    centre = pitch * turn * place + side * complex(*chance.uniform(0.3, 0.7, 2))
    off_centre = centre - side / 2 * (1 + 1j)
    is_there = (np.maximum(abs(off_centre.real), abs(off_centre.imag)) < side / 2 + pitch) & (
        chance.random(len(centre)) > chance.scale(0.003, 0.3)
    )
    if chance.happens(0.4):  # An island.
        is_there &= abs(off_centre) < pitch + side * chance.uniform(0.2, 0.6)
    return centre[is_there], turn * np.exp(1j * chance.normal(0, 0.06 / elongation, is_there.sum()))


@kernel
def _placed(
    rng: np.random.Generator, side: int, radius: Floats, spine: Samples, nearest: float, clinging: float
) -> Samples:
    """Place each particle in turn, anywhere or against an earlier one. One that finds no room goes far away.

    Two may come as near as `nearest` times the sum of their radii.
    """
    centre = np.full(len(radius), -9.0 * side + 0j)
    for new in range(len(radius)):
        clings = new > 0 and rng.random() < clinging
        for _ in range(25):
            place = side * complex(1.1 * rng.random() - 0.05, 1.1 * rng.random() - 0.05)
            if clings:
                host = int(new * rng.random())
                gap = (radius[host] + radius[new]) * (nearest + 0.12 * rng.random() ** 3)
                place = (
                    centre[host] + spine[host] * (2 * rng.random() - 1) + spine[new] * (2 * rng.random() - 1)
                )
                place += gap * np.exp(2j * np.pi * rng.random())
            is_free = max(abs(place.real - side / 2), abs(place.imag - side / 2)) < 0.6 * side
            for old in range(new if is_free else 0):
                apart, least = place - centre[old], nearest * (radius[old] + radius[new])
                if (
                    apart.real**2 + apart.imag**2
                    < (
                        least
                        + abs(spine[old].real)
                        + abs(spine[old].imag)
                        + abs(spine[new].real)
                        + abs(spine[new].imag)
                    )
                    ** 2
                ):
                    for along in (-1.0, -0.5, 0.0, 0.5, 1.0):
                        point = apart + along * spine[new]
                        share = (point * spine[old].conjugate()).real / (abs(spine[old]) ** 2 + 1e-9)
                        is_free &= abs(point - min(max(share, -1.0), 1.0) * spine[old]) >= least
                if not is_free:
                    break
            if is_free:
                centre[new] = place
                break
    return centre
