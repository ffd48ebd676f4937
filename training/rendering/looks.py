"""How each kind of instrument lights a scene. Each look returns linear light, and what owns each pixel."""

import numpy as np
from scipy import ndimage
from scipy.special import ndtr

from unseen.core.types import Floats, Ints

from ..chance import Chance
from .scenes import Scene, strewn
from .surfaces import PROFILE_POINTS, Surfaces, rasterise

INWARD = np.linspace(0, 1, PROFILE_POINTS)
DOME = np.sqrt(INWARD * (2 - INWARD))
Lit = tuple[Floats, Surfaces]


def transmission(chance: Chance, scene: Scene, side: int, radius: float) -> Lit:
    """Particles that absorb on a grainy film, or else glow: electron transmission, and fluorescence."""
    count = len(scene.radius)
    flatness = chance.uniform(0, 1)
    profile = flatness + (1 - flatness) * DOME
    inner = np.clip((INWARD - chance.uniform(0.15, 0.8)) * 10, 0, 1)
    kind = chance.one_of(solid=6.5, hollow=1.8, cored=1.7)
    profile = profile * np.asarray(
        {
            "solid": 1,
            "hollow": 1 - chance.uniform(0.1, 1) * inner,
            "cored": 1 + chance.scale(0.4, 5) * inner,
        }[kind]
    )
    density = chance.scale(0.2, 0.8 if kind == "cored" else 3) * np.exp(
        chance.scale(0.03, 0.5) * chance.normal(size=(count, 1))
    )
    surfaces = _shadows(scene, side, density * profile, np.full(count, 0.3))
    # A crystal's faults and bends show as bands within it.
    bands = _each_its_own(chance, chance.texture(side, 1.5, 2 + 2 * radius), surfaces.owner)
    depth = surfaces.absorbed * np.exp(chance.scale(0.02, 0.5) * bands)
    if chance.happens(0.8 if np.any(abs(scene.spine) > scene.radius) else 0.4):
        depth *= np.exp(chance.scale(0.2, 1.3) * _bend_contours(chance, scene, surfaces.owner))
    usual = min(density.mean() if count else 1, 1)
    if chance.happens(0.25) and count:  # Holes in the film, or in a lace of residue.
        film = 1 - _blots(chance, side, radius * chance.scale(0.4, 4), chance.scale(0.03, 0.9), 0.05)
        grain = chance.scale(0.02, 0.5) * chance.texture(side, 1.5, 2 + radius / 3)
        depth += usual * chance.scale(0.05, 0.4) * film * (1 + grain)
    depth += chance.scale(0.005, 0.12) * chance.texture(side, 1.5, 3 + radius / 2) * usual
    if chance.happens(0.3):  # Stains, and the residue in which particles dry.
        depth += chance.scale(0.05, 0.5) * np.tanh(
            2 * chance.field(side, chance.scale(4, 15) * radius) + chance.normal()
        )
    light = np.exp(-depth)
    if chance.happens(0.45):  # Fresnel's fringe, or a publisher's sharpening.
        light += chance.uniform(0.2, 1.5) * (light - _blurred(light, chance.scale(0.8, 3 + radius / 5)))
    return (light.max() + 0.05 - light if chance.happens(0.15) else light), surfaces


def backlit(chance: Chance, scene: Scene, side: int, radius: float) -> Lit:
    """Shadows of bubbles, drops and grains, some out of focus, or plain silhouettes of either sign."""
    count = len(scene.radius)
    opacity = chance.uniform(0.45, 0.99) * np.ones((count, PROFILE_POINTS))
    if chance.happens(0.55):  # Light passes through the middle of a bubble.
        spot = chance.uniform(0.12, 0.93) ** np.exp(chance.normal(0, 0.1, (count, 1)))
        opacity *= 1 - chance.uniform(0.5, 1.2) * np.exp(-(((1 - INWARD) / spot) ** chance.scale(3, 40)))
    defocus = 0.3 + chance.happens(0.5) * radius * chance.scale(0.05, 0.35) * chance.random(count) ** 3
    if chance.happens(0.2):  # A deep layer, of which much is out of focus.
        defocus = 0.3 + scene.radius * chance.uniform(0, 0.45, count) * (chance.random(count) < 0.4)
    surfaces = _shadows(scene, side, -np.log1p(-opacity), defocus)
    light = np.exp(-surfaces.absorbed + chance.scale(0.002, 0.04) * chance.texture(side, 2, 60))
    light *= _dirt(chance, side, radius, opacity[:, 0].max(initial=0))
    return (light.max() + 0.1 - light if chance.happens(0.25) else light), surfaces


def drops(chance: Chance, scene: Scene, side: int, radius: float) -> Lit:
    """Clear drops or bubbles in a bright field. Refraction darkens a rim, which lies within the outline."""
    count = len(scene.radius)
    usual = chance.scale(0.04, 0.22)
    width = np.maximum(usual * chance.lognormal(0, 0.1, (count, 1)), 0.8 / scene.radius[:, None])
    rim = (1 - chance.scale(0.02, 0.5)) * np.exp(-((INWARD / width) ** chance.scale(1.3, 8)))
    fringe = chance.happens(0.3) * chance.uniform(0, 0.5) * np.exp(-((INWARD / width - 1.8) ** 2) * 2)
    middle = chance.scale(0.85, 1.8) * chance.lognormal(0, chance.scale(0.005, 0.1), (count, 1))
    passed = middle ** (INWARD ** chance.scale(0.02, 0.6)) * (1 - rim) * (1 + fringe)
    defocus = 0.3 + radius * chance.scale(0.003, 0.05) * chance.lognormal(0, 0.15, count)
    surfaces = _shadows(scene, side, -np.log(passed), defocus)
    # They may hold cells, beads or a sediment.
    contents = _each_its_own(chance, chance.texture(side, 1.2, 1.5 + radius / 6), surfaces.owner)
    amount = np.r_[0, chance.scale(0.003, 0.15) * chance.exponential(size=count)][surfaces.owner]
    light = np.exp(-surfaces.absorbed - amount * contents * (3 * surfaces.inward).clip(0, 1))
    if chance.happens(0.7):
        # The equator is seldom in focus. Then the rim's shadow fades outward, and falls on neighbours too.
        reach = max(radius * min(usual * chance.scale(0.5, 3), 0.25), 0.4)
        is_drop = surfaces.owner > 0
        shadow = (_blurred(1.0 * is_drop, reach) - is_drop * ndtr(surfaces.inset / reach)).clip(0)
        shadow *= np.exp(-surfaces.inset / (radius * usual * chance.scale(0.3, 2)))  # Not on their middles.
        light *= (1 - rim.max(initial=0)) ** (2 * chance.uniform(0.5, 1) * shadow)
    light += chance.happens(0.6) * chance.uniform(0, 0.35)  # Flare.
    if chance.happens(0.25):
        light += chance.uniform(0.1, 0.8) * (light - _blurred(light, chance.scale(1.5, 2 + radius / 5)))
    return light * _dirt(chance, side, radius, rim.max(initial=0)), surfaces


def silhouettes(chance: Chance, scene: Scene, side: int, radius: float) -> Lit:
    """Even shadows on an even ground.

    A thin shell, as of a clear drop or a vesicle, has the ground within it.
    """
    count = len(scene.radius)
    opacity = chance.uniform(0.3, 0.95) * np.ones((count, PROFILE_POINTS))
    is_shell = chance.happens(0.7) and not np.any(abs(scene.spine) > 2 * scene.radius)
    if is_shell:
        wall = max(chance.scale(0.04, 0.3), 0.8 / radius)
        opacity *= 1 - chance.uniform(0.9, 1.1) ** chance.happens(0.5) * np.clip((INWARD - wall) * 30, 0, 1)
    surfaces = _shadows(scene, side, -np.log1p(-opacity), np.full(count, 0.3))
    light = np.exp(-surfaces.absorbed) * _dirt(chance, side, radius, opacity[:, 0].max(initial=0))
    if chance.happens(0.2):  # A window's rim hides all beyond it.
        row, column = np.mgrid[:side, :side] / side - chance.uniform(0.4, 0.6, (2, 1, 1))
        is_seen = np.hypot(row / chance.uniform(0.4, 0.65), column / chance.uniform(0.4, 0.65)) < 1
        return light * np.where(is_seen, 1, chance.scale(0.01, 0.2)), surfaces._replace(
            owner=surfaces.owner * is_seen
        )
    return (light.max() + 0.1 - light if chance.happens(0.25) else light), surfaces


def scanning(chance: Chance, scene: Scene, side: int, radius: float) -> Lit:
    """Secondary electrons: edges and slopes are bright, and hollows dark."""
    surfaces = _sintered(chance, scene, _solids(chance, scene, side), radius)
    is_particle = surfaces.owner > 0
    rough_ground = (
        chance.scale(0.02, 1) * chance.happens(0.4) * (1 + radius / 10) * _rough_ground(chance, side, radius)
    )
    if chance.happens(0.2):  # A broken ground of low flakes, which are dimmer than what lies on them.
        size, kind = radius * chance.scale(0.8, 4), chance.one_of(lumpy=2, faceted=2, ragged=1)
        flakes = _solids(chance, strewn(chance, side, size, chance.uniform(1, 3), kind), side)
        rough_ground = rough_ground + chance.scale(0.03, 0.4) * flakes.height
    skin = chance.scale(0.004, 0.09) * radius * chance.texture(side, 1.5, 2 + radius / 2)
    down, across = np.gradient(_blurred(np.where(is_particle, surfaces.height + skin, rough_ground), 0.6))
    steepness = np.sqrt(1 + down**2 + across**2)
    toward = np.exp(2j * np.pi * chance.random())
    light = 1 + chance.uniform(0, 0.7) * (across * toward.real + down * toward.imag) / steepness
    light += chance.uniform(-0.6, 1.2) * (1 - 1 / steepness)
    rim = chance.happens(0.55) * chance.scale(0.1, 1.5)
    light += rim * is_particle * np.exp(-surfaces.inset / chance.scale(0.7, 1.5 + radius / 4))
    ground = chance.scale(0.05, 0.75) if chance.happens(0.7) else chance.uniform(0.7, 1.05 + rim / 3)
    albedo = np.exp(chance.scale(0.02, 0.25) * chance.normal(size=len(scene.radius)))
    albedo *= np.exp(-chance.uniform(0, 0.4) * (scene.altitude.max(initial=0) - scene.altitude) / radius)
    albedo *= (scene.radius / radius) ** (chance.happens(0.4) * chance.uniform(0, 0.5))
    if chance.happens(0.12) and is_particle.mean() > 0.05:  # The pores of a filter.
        pores = _blots(chance, side, radius * chance.scale(0.3, 2), chance.scale(0.02, 0.3), 0.05)
        light *= 1 - chance.uniform(0.3, 0.9) * pores * ~is_particle
        ground = min(ground, 0.5)
    if chance.happens(0.15):  # A granular ground.
        light *= np.exp(chance.scale(0.05, 0.4) * chance.texture(side, 1.5, 2 + radius / 3) * ~is_particle)
    light *= np.r_[ground, albedo[scene.label - 1]].astype(np.float32)[surfaces.owner] * _openness(
        chance, surfaces.height, radius, toward
    )
    light *= np.exp(chance.scale(0.005, 0.12) * chance.texture(side, 1.5, 4 * radius))
    return light, surfaces


def powder(chance: Chance, scene: Scene, side: int, radius: float) -> Lit:
    """Atomised metal on carbon tape, by secondary electrons: rough spheres, and the larger the brighter."""
    surfaces = _sintered(chance, scene, _solids(chance, scene, side, is_domed=True), radius)
    skin = _each_its_own(chance, chance.texture(side, 1.5, 2 + radius / 4), surfaces.owner)
    roughness = chance.scale(0.004, 0.04) * scene.radius * chance.lognormal(0, 0.5, len(scene.radius))
    down, across = np.gradient(_blurred(surfaces.height + skin * np.r_[0, roughness][surfaces.owner], 0.6))
    steepness, toward = np.sqrt(1 + down**2 + across**2), np.exp(2j * np.pi * chance.random())
    light = 1 + chance.uniform(0.1, 0.6) * (across * toward.real + down * toward.imag) / steepness
    light += chance.uniform(0, 1) * (1 - 1 / steepness) + chance.scale(0.02, 0.15) * skin
    light += chance.uniform(0, 0.6) * np.exp(-surfaces.inset / chance.scale(0.7, 1 + radius / 10))
    albedo = (scene.radius / radius) ** chance.uniform(0, 0.6) * chance.lognormal(0, 0.1, len(scene.radius))
    albedo = albedo[scene.label - 1] * chance.lognormal(0, chance.scale(0.02, 0.3), len(albedo))
    light *= np.r_[chance.scale(0.02, 0.3), albedo].astype(np.float32)[surfaces.owner]
    return light * _openness(chance, surfaces.height, radius, toward) ** 0.7, surfaces


def stones(chance: Chance, scene: Scene, side: int, radius: float) -> Lit:
    """Coloured grains or seeds in daylight, bedded in sand or laid on a sheet."""
    surfaces = _solids(chance, scene, side)
    is_particle = surfaces.owner > 0
    is_bed = chance.happens(0.8)
    count = len(scene.radius)
    ground = is_bed * chance.scale(0.3, 2.2) * _rough_ground(chance, side, radius)
    skin = chance.scale(0.02, 0.22) * chance.field(side, chance.scale(1.5, 5)) + chance.scale(
        0.1, 1.2
    ) * chance.field(side, chance.scale(8, 30))
    # A stone stands on the ground, or is sunk in it.
    lift = np.r_[0, chance.uniform(0, 0.3) * scene.radius * chance.random(count)][surfaces.owner]
    height = np.where(
        is_particle, chance.uniform(0.35, 1) * surfaces.height + skin + lift + _blurred(ground, 4), ground
    )
    down, across = np.gradient(_blurred(height, 0.6))
    toward = np.exp(2j * np.pi * chance.random())
    slant = chance.uniform(0.2, 1.5)
    facing = (1 + slant * (across * toward.real + down * toward.imag)) / np.sqrt(
        (1 + down**2 + across**2) * (1 + slant**2)
    )
    sky = chance.uniform(0.1, 0.65)
    light = (sky + (1 - sky) * facing.clip(0)) * _openness(chance, height, radius, toward)
    light *= _openness(chance, height, 3 * radius, toward)
    light += chance.happens(0.2) * chance.uniform(0, 0.7) * facing.clip(0) ** 40 * is_particle
    own = chance.uniform(0.15, 0.55) if is_bed else chance.scale(0.03, 0.4)
    colours = chance.normal(0, own, (count + 1, 1)) + own * chance.uniform(0.1, 0.45) * _hues(
        chance, count + 1
    )
    colours[0] = chance.normal(-0.15, 0.25 if is_bed else 1.1) + (0.15 if is_bed else 0.7) * _hues(chance, 1)
    marbling = (
        chance.texture(side, 4, 40)
        + 0.7 * chance.field(side, chance.scale(2, 8))
        + 0.5 * chance.field(side, 1.5)
    )
    marbling = _each_its_own(chance, marbling, surfaces.owner)
    marbling *= (chance.scale(0.04, 0.16) * np.exp(chance.normal(0, 0.5, count + 1)))[surfaces.owner]
    sand = chance.scale(0.06, 0.35) * chance.texture(side, 1.5, 5) + chance.scale(0.06, 0.3) * chance.texture(
        side, 4, 40
    )
    markings = np.where(is_particle, marbling, sand * (1 if is_bed else chance.scale(0.02, 0.4)))[..., None]
    tint = chance.scale(0.005, 0.07) * chance.field(side, chance.scale(4, 50))[..., None] * _hues(chance, 1)
    # Soil coats some stones, and creeps over their edges.
    coated = chance.happens(0.5) * is_bed * (0.3 + 0.4 * chance.field(side, chance.scale(4, 20))).clip(0, 1)
    coated = (coated * np.exp(-surfaces.inset / chance.scale(1.5, 10)))[..., None]
    paint = coated * colours[0] + (1 - coated) * colours[surfaces.owner]
    return light[..., None] * np.exp(paint + markings + tint), surfaces


LOOKS = {
    look.__name__: look for look in (transmission, backlit, drops, silhouettes, scanning, powder, stones)
}


def _shadows(scene: Scene, side: int, absorption: Floats, defocus: Floats) -> Surfaces:
    """Where round shadows overlap, a pixel belongs to the one that it lies deepest in. Rods lie across."""
    is_long = abs(scene.spine) > scene.radius
    level = scene._replace(altitude=is_long * scene.radius * np.arange(len(is_long)))
    return rasterise(level, side, relief=DOME, bevel=0.0, absorption=absorption, defocus=defocus)


def _blots(chance: Chance, side: int, radius: float, cover: float, blur: float) -> Floats:
    """Return 1 within some strewn shapes, and 0 outside them. `blur` is a share of their radius."""
    scene = strewn(chance, side, radius, cover, chance.one_of(round=3, lumpy=2, ragged=1))
    count = len(scene.radius)
    shadows = _shadows(scene, side, np.full((count, PROFILE_POINTS), 5.0), np.full(count, 0.3))
    return _blurred(1 - np.exp(-shadows.absorbed), blur * radius)


def _dirt(chance: Chance, side: int, radius: float, opacity: float) -> Floats | float:
    """Return the light that smudges on a lens let through, or that clear spots on a dirty window add."""
    kind = chance.one_of(none=6, smudges=3, spots=2)
    if kind == "none":
        return 1.0
    blur = chance.scale(0.3, 1) if kind == "smudges" else chance.scale(0.02, 0.3)
    blots = _blots(chance, side, radius * chance.scale(0.4, 2), chance.scale(0.03, 0.4), blur)
    return 1 + blots * (
        -chance.scale(0.03, 0.3) * max(opacity, 0.2)
        if kind == "smudges"
        else chance.uniform(0.1, 0.6) * opacity
    )


def _bend_contours(chance: Chance, scene: Scene, owner: Ints) -> Floats:
    """Return a few sharp bands across each crystal, where its lattice meets the Bragg angle."""
    count = len(scene.radius) + 1
    row, column = np.indices(owner.shape)
    heading = np.exp(1j * (np.angle(np.r_[1, scene.spine]) + chance.normal(0, chance.scale(0.05, 1), count)))
    spacing = np.r_[1, scene.radius] * chance.scale(0.3, 2)
    along = ((column + 1j * row - np.r_[0, scene.centre][owner]) / (heading * spacing)[owner]).real
    bands = np.tanh(chance.scale(0.7, 5) * (chance.curve(2048, 128) - chance.uniform(0, 1)))
    place = (16 * along + chance.integers(2048, size=count)[owner]).astype(int)
    return np.asarray(
        (bands - np.median(bands)).take(place, mode="wrap") * chance.random(count)[owner] * (owner > 0)
    )


def _each_its_own(chance: Chance, texture: Floats, owner: Ints) -> Floats:
    """Give each particle its own part of a texture, so that no marking runs on into its neighbour."""
    shift = chance.integers(texture.size, size=owner.max() + 1)[owner]
    return np.asarray(texture.take(np.arange(texture.size).reshape(texture.shape) + shift, mode="wrap"))


def _solids(chance: Chance, scene: Scene, side: int, *, is_domed: bool = False) -> Surfaces:
    rounded = np.minimum(INWARD / (1 if is_domed or chance.happens(0.55) else chance.scale(0.15, 1)), 1)
    relief = chance.uniform(0.5, 1) * np.sqrt(rounded * (2 - rounded))
    bevel = (not is_domed and chance.happens(0.25)) * chance.random()
    unused = np.zeros((len(scene.radius), PROFILE_POINTS))
    return rasterise(scene, side, relief=relief, bevel=bevel, absorption=unused, defocus=unused[:, 0] + 0.3)


def _sintered(chance: Chance, scene: Scene, surfaces: Surfaces, radius: float) -> Surfaces:
    """Fill the creases between the grains of one particle. Those that merely touch keep theirs."""
    labels = np.r_[0, scene.label][surfaces.owner]
    is_grain = surfaces.owner != labels
    if not is_grain.any():
        return surfaces
    reach = max(radius * chance.scale(0.02, 0.15), 0.7)
    is_inner = ndimage.maximum_filter(labels, 3) == ndimage.minimum_filter(labels, 3)
    inset = ndimage.distance_transform_edt(is_inner) + 0.5
    molten = (
        (3 * _blurred(1.0 * is_grain, reach)).clip(0, 1) * (inset / (2 * reach)).clip(0, 1) * (labels > 0)
    )
    return surfaces._replace(
        height=surfaces.height + molten * (_blurred(surfaces.height, reach) - surfaces.height),
        inset=surfaces.inset + molten * chance.scale(0.03, 1) * (inset - surfaces.inset),
    )


def _rough_ground(chance: Chance, side: int, radius: float) -> Floats:
    lumps = chance.scale(0.5, 3) * chance.texture(side, 1 + radius, 6 * radius)
    return np.asarray(0.6 * chance.texture(side, 1.5, 2 + radius / 3) + lumps)


def _openness(chance: Chance, height: Floats, radius: float, toward: complex) -> Floats:
    """Return the share of the light that is not blocked by higher things nearby."""
    reach = chance.scale(1, 2 + radius / 2)
    offset = toward * reach * chance.uniform(0, 1.2)
    around = ndimage.shift(_blurred(height, reach), (-offset.imag, -offset.real), order=0, mode="nearest")
    return np.asarray(1 - chance.uniform(0, 0.9) * np.tanh(np.maximum(around - height, 0) / reach))


def _hues(chance: Chance, count: int) -> Floats:
    """Natural colours vary mostly between warm and cool."""
    return np.asarray(chance.normal(size=(count, 2)) @ [[1, 0.1, -1], [0.2, -0.4, 0.2]], np.float32)


def _blurred(image: Floats, sd: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter(image, sd, truncate=2.5))
