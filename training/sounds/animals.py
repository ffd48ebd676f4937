"""The calls of birds, bats, mice, frogs and whales, in a habitat, through a recorder."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import fftconvolve

from . import surroundings
from .synthesis import STEP, filtered, frequencies, harmonics, held, hiss, with_echoes

SHORTEST_GAP = 140  # Samples between one animal's calls.
RESOLVED = 0.014  # Under the network's window, harmonics that lie closer than this run together.


class Call(NamedTuple):
    """All but the sound are control curves."""

    sound: np.ndarray
    fundamental: np.ndarray  # NaN in a rasp.
    low: np.ndarray  # The band from the fundamental up to the strongest part.
    high: np.ndarray
    breadth: np.ndarray  # Over which the power is spread.


class Heard(NamedTuple):
    call: Call
    start: int  # In points.
    density: np.ndarray  # Its power over its breadth, which for white noise is the variance.


class Habitat(NamedTuple):
    sound: np.ndarray
    background: np.ndarray  # The same with no calls.
    calls: list[Heard]


def draw_habitat(chance, length):
    centre = chance.scale(0.018, 0.36) if chance.happens(0.94) else chance.scale(0.003, 0.018)
    gain, calls = surroundings.colour(chance, centre), []
    sound = np.zeros(length, np.float32)
    loudest = chance.uniform(-14, 12) if chance.happens(0.35) else chance.uniform(10, 50)
    for animal in range(chance.choice(4, p=[0.12, 0.58, 0.22, 0.08])):
        own = centre if not animal else np.clip(centre * chance.scale(0.25, 4), 0.02, 0.42)
        level = loudest if not animal else chance.uniform(-14, loudest + 1)
        voice, heard = _bout(chance, length, own, level, gain)
        sound, calls = sound + voice, calls + heard
        if not animal and chance.happens(0.3):
            voice, heard = _duet(chance, length, heard)
            sound, calls = sound + voice, calls + heard
    background = surroundings.noise(chance, length, gain, 8000)
    if chance.happens(0.4):  # Under a long window, even a slow swell is over in a few frames.
        background *= surroundings.changing_level(chance, length, chance.scale(800, 8000))
    if chance.happens(0.25):
        background += surroundings.hum(chance, length, gain)
    is_synthetic = chance.happens(0.03) and bool(calls)
    if is_synthetic:
        background *= 0
    for _ in range(chance.poisson(0.55) * (not is_synthetic)):
        sound += surroundings.knocks(chance, length, chance.scale(0.5, 100))
    lowest = min((heard.call.low.min() for heard in calls), default=centre)
    highest = max((heard.call.high.max() for heard in calls), default=centre)
    passband = surroundings.passband(chance, lowest, 1.1 * highest)
    sound, background = (
        filtered(one, passband) if passband.min() < 1 else one for one in (sound + background, background)
    )
    if is_synthetic:  # In 16 bits, nothing at all is left between its calls.
        sound = np.round(sound * (30_000 / (abs(sound).max() + 1e-30)))
    if chance.happens(0.06):
        sound = sound.clip(-(limit := abs(sound).max() * chance.uniform(0.15, 0.9)), limit)
    if chance.happens(0.2 if highest < 0.1 else 0.04):  # A poor resampler leaves mirror images of everything.
        factor = chance.integers(2, 13)
        images = chance.decibels(-75, -45) * chance.normal(size=factor).astype(np.float32)
        sound, background = (one * (1 + np.resize(images, length)) for one in (sound, background))
    if chance.happens(0.1):
        recorded = surroundings.with_silence(chance, length)
        sound, background = sound * recorded, background * recorded
        points = np.pad(recorded[::STEP], length)
        calls = [
            one._replace(density=one.density * points[length + one.start :][: len(one.density)])
            for one in calls
        ]
    return Habitat(sound, background, calls)


def _bout(chance, length, centre, level, gain):
    """Draw one animal's calls, with their echoes. It repeats a few types, or never repeats itself."""
    manner = chance.one_of(sweeps=22, whistles=30, song=34, rasps=7, stacks=7)
    kinds = {"sweeps": [sweep], "whistles": [whistle], "rasps": [rasp], "stacks": [stack]}.get(
        manner, [whistle, stack, stack, rasp, rasp, sweep]
    )
    usual = {"sweeps": (220, 6000), "song": (900, 9000)}.get(manner, (500, 50_000))
    usual = max(chance.scale(*usual) * (3 if chance.happens(0.06) else 1), 14 / centre)
    gap = usual * (
        chance.scale(1.5, 25) if manner == "sweeps" and chance.happens(0.7) else chance.scale(0.1, 3)
    )
    compound = {"song": chance.uniform(0.1, 0.7), "whistles": 0.15}.get(manner, 0.03)
    types = chance.integers(2**32, size=chance.choice([1, 2, 4, 99]))
    spread, has_breaths = chance.uniform(0, 32), manner != "sweeps" and chance.happens(0.3)
    response = _impulse_response(chance, length, manner, usual, gap, centre)
    sound, calls = np.zeros(length, np.float32), []
    start, kind = int(chance.uniform(-usual, min(gap, length / 2)) / STEP), types[0]
    while start < length // STEP - 8 and len(calls) < 70:
        kind = kind if chance.happens(0.5) else chance.choice(types)
        manners = type(chance)(np.random.PCG64(kind))
        points = int(
            np.clip(usual * manners.lognormal(0, 0.35) * chance.lognormal(0, 0.08), 200, 2 * length) / STEP
        )
        call = _syllable(manners, chance, points, kinds, centre * chance.lognormal(0, 0.02), compound)
        decibels = max(level - spread * (manners.random() + chance.random()) / 2, min(level, -12))
        size = 10 ** (decibels / 20) * np.median(np.interp((call.low + call.high) / 2, frequencies(), gain))
        pause = max(
            gap * chance.lognormal(0, 0.45) * (chance.scale(0.1, 0.5) if chance.happens(0.25) else 1),
            SHORTEST_GAP,
            0.035 * STEP * points,
        )
        pause += chance.happens(0.07) * chance.scale(5000, 50_000)
        calls.append(_sounded(sound, call, size, start))
        if has_breaths and pause > 700 and chance.happens(0.7):
            puff = rasp(
                chance, chance, int(chance.uniform(60, min(pause / 3, usual / 4) + 64) / STEP), centre
            ).sound
            _add(
                sound,
                size * chance.decibels(-45, -24) * puff * np.hanning(len(puff)),
                int(STEP * (start + points) + pause * chance.uniform(0.2, 0.6)),
            )
        start += points + int(pause / STEP) + 1
    return fftconvolve(sound, response)[:length], calls


def _impulse_response(chance, length, manner, usual, gap, centre):
    """Draw the ways by which calls of some usual length, and gap, reach the microphone."""
    response = np.zeros(length // 2, np.float32)
    response[0] = 1
    if chance.happens(0.35):  # Leaves, a burrow or the recorder's housing scatter it at once.
        ring = chance.normal(size=1000) * np.exp(-np.arange(1000) / min(usual * chance.scale(0.03, 0.5), 300))
        _add(response, chance.decibels(-28, -3) * ring / np.linalg.norm(ring), 1)
    if chance.happens(0.2 if manner == "song" else 0.45):  # The ground, water or a wall returns a clear copy.
        delay = min(usual, 4000) * (chance.scale(0.15, 1) if chance.happens(0.45) else chance.scale(1, 3))
        loudest = -4 if manner == "sweeps" and delay < usual else -12
        _add(response, chance.decibels(-32, loudest) * response, int(delay))
    if chance.happens(0.75):
        decay = usual * (chance.scale(0.1, 7) if manner == "sweeps" else chance.scale(0.02, 1.5))
        # A distant animal is heard mostly by its echoes.
        loudest = chance.choice([0, 10]) if gap > usual else chance.choice([-7, -7, 3])
        response = with_echoes(chance, response, min(decay, 12_000), loudest, centre=centre)
    return response


def _duet(chance, length, leads):
    """Draw a second animal, which whistles along with the first, at a frequency of its own."""
    sound, calls = np.zeros(length, np.float32), []
    ratio, lag = chance.scale(1.25, 4) ** chance.choice([-1, 1]), chance.scale(0.005, 0.6)
    for lead in leads:
        centre, points = ratio * np.median(lead.call.low), len(lead.density)
        if 0.02 < centre < 0.42 and np.isfinite(lead.call.fundamental).mean() > 0.6 and chance.happens(0.6):
            call = _syllable(chance, chance, int(points * chance.lognormal(0, lag)) + 8, [whistle], centre, 0)
            size = np.sqrt(np.mean(2 * lead.call.breadth * lead.density)) * chance.decibels(-12, 3)
            calls.append(_sounded(sound, call, size, lead.start + int(points * chance.normal(0, lag))))
    return sound, calls


def _sounded(sound, call, size, start):
    """Add a call to a sound, in place."""
    _add(sound, size * call.sound, STEP * start)
    power = size**2 * np.mean(call.sound.reshape(-1, STEP) ** 2, axis=1)
    return Heard(call, start, gaussian_filter1d(power, 2) / (2 * call.breadth))


def _add(sound, part, start):
    within = sound[max(start, 0) : max(start + len(part), 0)]
    within += part[max(-start, 0) :][: len(within)]


def _syllable(manners, chance, points, kinds, centre, compound):
    """Draw one note, or several that run into each other through a dip. `manners` fixes the type."""
    count = manners.choice([2, 2, 3, 4]) if manners.happens(compound) and points > 60 else 1
    shares = manners.uniform(0.3, 1, count)
    lengths = np.maximum(shares / shares.sum() * points, 6).astype(int)
    lengths[-1] += points - lengths.sum()
    notes = []
    for part in lengths:
        own = min(centre * manners.lognormal(0, 0.2), 0.44)
        note = kinds[manners.integers(len(kinds))](manners, chance, part, own)
        notes.append(
            note._replace(sound=note.sound / note.sound.std() * manners.lognormal(0, 0.6 * (count > 1)))
        )
    call, place = Call(*map(np.concatenate, zip(*notes, strict=True))), np.arange(points) + 0.5
    envelope = np.exp(manners.uniform(0, 0.8) * manners.curve(points, manners.scale(0.5, 6)))
    for joint in lengths.cumsum()[:-1]:
        envelope *= np.exp(
            -manners.uniform(0, 3.2)
            * np.exp(-(((place - joint) / (points * manners.uniform(0.01, 0.09))) ** 2))
        )
    for distance in (place, place[::-1]):
        envelope *= np.minimum(distance / (points * manners.scale(0.01, 0.4)), 1) ** manners.uniform(0.7, 1.5)
    sound = call.sound * held(envelope, len(call.sound))
    return call._replace(sound=sound / sound.std())


def sweep(manners, chance, points, centre):
    """A bat's or a bird's: steep, and flattening towards its end."""
    along = np.linspace(1, 0, points)
    frequency = 1 + manners.scale(0.05, 3) * along ** manners.scale(0.8, 7)
    if manners.happens(0.3):
        frequency *= 1 - manners.uniform(0.05, 0.35) * (1 - along) ** manners.uniform(4, 14)
    frequency = frequency[:: -1 if manners.happens(0.2) else 1] * centre / np.median(frequency)
    return _tone(manners, chance, frequency * min(1, 0.48 / frequency.max()), manners.integers(1, 5))


def whistle(manners, chance, points, centre):
    """It glides, and may warble or jump."""
    place = np.arange(points)
    bend = manners.scale(0.005, 0.45) * manners.curve(points, manners.scale(0.4, 3 + points / 400))
    if manners.happens(0.25):
        bend += manners.scale(0.01, 0.2) * np.sin(2 * np.pi * place / manners.scale(8, 250))
    for _ in range(manners.poisson(0.25)):
        bend += manners.normal(0, 0.2) * (place > manners.uniform(0, points))
    frequency = centre * np.exp(bend - bend.mean())
    return _tone(
        manners, chance, frequency * min(1, 0.48 / frequency.max()), manners.choice([1, 1, 2, 3, 5, 8])
    )


def _tone(manners, chance, frequency, count):
    order, points = np.arange(1, count + 1), len(frequency)
    sizes = order ** -manners.uniform(0.5, 4) * manners.lognormal(0, manners.uniform(0.2, 1.2), count)
    sizes *= order * np.median(frequency) < 0.45 + (order == 1)
    if count > 1 and manners.happens(0.15):
        sizes[0] = max(sizes[1] * manners.decibels(-20, 0), 1e-4)
    wobble = (
        manners.happens(0.35)
        * manners.scale(0.002, 0.04)
        * chance.curve(points, points / manners.scale(2, 20))
    )
    fading = np.exp(
        manners.scale(0.02, 0.6)
        * np.array([chance.curve(points, 1 + points / manners.scale(6, 200)) for _ in order]).T
    )
    sound = harmonics(frequency * (1 + wobble), sizes * fading, chance.uniform(0, 7, count))
    if manners.happens(0.22):  # The period doubles for a while, which adds subharmonics.
        during = gaussian_filter1d(
            1.0 * (abs(np.linspace(0, 1, points) - chance.random()) < chance.uniform(0.05, 0.3)), 2
        )
        between = np.zeros(2 * count)
        flatter = sizes.max() * (sizes / sizes.max()) ** manners.uniform(0.1, 1)
        between[::2] = flatter * manners.lognormal(0, 0.6, count) * manners.decibels(-36, -9)
        sound += harmonics(
            frequency * (1 + wobble) / 2, np.outer(during, between), chance.uniform(0, 7, 2 * count)
        )
    if manners.happens(0.15):
        sound += (
            sound.std()
            * manners.decibels(-45, -15)
            * rasp(manners, chance, points, np.median(frequency)).sound
        )
    strongest = np.minimum(frequency * (1 + sizes.argmax()), 0.49)
    return Call(sound, frequency, frequency, strongest, RESOLVED + 4 * abs(np.gradient(frequency)))


def stack(manners, chance, points, centre):
    """Many harmonics under a broad resonance, from clear to harsh."""
    usual = max(centre / manners.scale(1.2, 12), 0.004)
    frequency = usual * np.exp(manners.scale(0.01, 0.3) * manners.curve(points, manners.scale(0.4, 3)))
    order = np.arange(1, int(np.clip(0.49 / usual, 2, 30)) + 1)
    gain = _resonance(manners, centre)
    sizes = np.interp(frequency[:, None] * order, frequencies(), gain) * manners.lognormal(
        0, manners.uniform(0.1, 0.9), len(order)
    )
    wobble = manners.scale(0.001, 0.05) * chance.curve(points, min(usual * STEP * points, points))
    sound = harmonics(
        frequency * (1 + wobble), sizes, chance.uniform(0, 7, len(order)) * manners.happens(0.5)
    )
    sound = sound / sound.std() + manners.decibels(-35, 0) * hiss(chance, len(sound), gain)
    low, high = _half_power(gain)
    fundamental = np.where(frequency > RESOLVED, frequency, np.nan)
    return Call(
        sound,
        fundamental,
        np.minimum(frequency.clip(RESOLVED), low),
        np.maximum(frequency, high),
        np.full(points, RESOLVED + (high - low) / 2),
    )


def rasp(manners, chance, points, centre):
    """A band of noise, which may pulse."""
    gain = _resonance(manners, centre)
    sound = hiss(chance, STEP * points, gain)
    if manners.happens(0.4):
        pulses = np.cos(np.pi * np.arange(len(sound), dtype=np.float32) / manners.scale(30, 220)) ** 2
        sound *= pulses ** np.float32(manners.scale(0.3, 3)) + manners.scale(0.02, 1)
    low, high = _half_power(gain)
    return Call(sound, *(np.full(points, value) for value in (np.nan, low, high, RESOLVED + high - low)))


def _resonance(manners, centre):
    f = frequencies()
    gain = (1 + (np.log(f / centre) / manners.scale(0.12, 1.2)) ** 2) ** -manners.uniform(0.8, 3)
    gain /= 1 + (centre / manners.scale(2, 8) / f) ** 4
    return gain * np.exp(manners.uniform(0.1, 0.8) * manners.curve(len(f), manners.scale(5, 40)))


def _half_power(gain):
    """Return the band that holds the middle 70 % of the power."""
    return np.interp([0.15, 0.85], np.cumsum(gain**2) / np.sum(gain**2), frequencies())
