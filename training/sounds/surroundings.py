"""All that is in a recording beside its voices and calls: noise, knocks, and the faults of recorders."""

import numpy as np

from .synthesis import STEP, frequencies, harmonics, held, hiss


def colour(chance, centre):
    """Draw the noise's amplitude at each frequency. It is 1 at `centre`."""
    f = frequencies()
    gain = np.ones_like(f)
    if chance.happens(0.75):
        gain = (f + chance.scale(0.001, 0.1)) ** chance.uniform(-1.4, 0.25)
        gain *= np.exp(chance.scale(0.03, 0.7) * chance.curve(len(f), chance.scale(2, 25)))
    return gain / np.interp(centre, f, gain)


def changing_level(chance, length, briefest):
    """Draw a gain that stays, steps or swells. No swell is over in less than `briefest` samples."""
    points = length // STEP + 1
    level = np.zeros(points)
    if chance.happens(0.4):
        level += chance.scale(0.05, 0.9) * chance.curve(points, length / briefest / chance.scale(1, 12))
    if chance.happens(0.25):
        level[chance.integers(points) :] += chance.normal(0, 1.2)
    return held(np.exp(level - np.median(level)), length)


def noise(chance, length, gain, briefest):
    """Draw noise whose typical spectrum is `gain`, perhaps with wind or a chorus that comes and goes."""
    size, f = np.sqrt(np.mean(gain**2)), frequencies()
    sound = size * hiss(chance, length, gain) * changing_level(chance, length, briefest)
    if chance.happens(0.3):
        wind = gain / (1 + (f / chance.scale(0.003, 0.05)) ** chance.uniform(1.5, 4))
        gusts = np.exp(
            chance.uniform(0.3, 1.3) * chance.curve(length // STEP + 1, length / chance.scale(300, 2e4))
        )
        sound += (
            chance.scale(0.5, 10)
            * np.sqrt(np.mean(wind**2))
            * hiss(chance, length, wind)
            * held(gusts, length)
        )
    if chance.happens(0.35):
        band = gain * np.exp(-((np.log(f / chance.scale(0.01, 0.4)) / chance.uniform(0.15, 1)) ** 2))
        level = chance.scale(0.3, 2) * changing_level(chance, length, 2 * briefest) ** 0.6
        sound += np.sqrt(np.mean(band**2)) * hiss(chance, length, band) * level
    return sound


def hum(chance, length, gain):
    """Draw the lines of mains, a motor or a screen, which never stop."""
    points, count = length // STEP + 1, chance.choice([1, 1, 3, 8])
    usual = chance.scale(0.004, 0.45 / count)
    frequency = usual + chance.scale(1e-6, 3e-4) * chance.curve(points, chance.scale(1, 20))
    sizes = np.interp(usual * np.arange(1, count + 1), frequencies(), gain) * chance.lognormal(0, 0.8, count)
    level = chance.scale(0.1, 30) * np.exp(
        chance.scale(0.01, 0.2) * chance.curve(points, chance.scale(1, 30))
    )
    return harmonics(frequency, np.outer(level, sizes), chance.uniform(0, 7, count))[:length]


def knocks(chance, length, size):
    """Draw clicks, raindrops and thumps: sounds that begin at their loudest, and ring only briefly."""
    sound, f = np.zeros(length, np.float32), frequencies()
    count = int(chance.scale(1, 40) * length / 32_000) + 1
    pitch, decay = chance.scale(0.004, 0.3), chance.scale(1, 150)
    is_thump = chance.happens(0.4)
    if is_thump:
        pitch = chance.scale(0.002, 0.06)
        decay = chance.scale(1, 8) / pitch
    lag = np.arange(int(min(6 * decay + 8, length)))
    shape = np.exp(chance.scale(0.1, 1.2) * chance.curve(len(f), 12)) / (
        1 + (f / pitch) ** (2 if is_thump else 0.7)
    )
    texture = hiss(chance, 4 * len(lag) + 512, shape)
    for place in chance.integers(length, size=count):
        ring = texture[chance.integers(len(texture) - len(lag)) :][: len(lag)] * np.exp(-lag / decay)
        sound[place:][: len(lag)] += size * chance.lognormal(0, 0.9) * ring[: length - place]
    return sound


def passband(chance, lowest, highest):
    """Draw a recorder's filters, which keep at least the band between two frequencies."""
    f, gain = frequencies(), np.ones(513)
    if chance.happens(0.45) and highest < 0.48:
        edge = chance.uniform(highest, 0.5) if chance.happens(0.5) else chance.scale(highest, 0.5)
        gain *= 1 / (1 + (f / edge).clip(0, 3) ** chance.choice([6, 20, 200])) + chance.decibels(-110, -30)
    if chance.happens(0.25):
        edge = lowest * chance.scale(0.1, 1)
        gain *= 1 / (1 + (edge / f).clip(0, 3) ** chance.choice([4, 10, 100])) + chance.decibels(-110, -30)
    return gain


def fade(chance, length):
    """Draw the gain of a fader, or of an automatic control, which turns the noise down with the voice."""
    points = length // STEP + 1
    slow = chance.curve(points, chance.scale(0.3, 3))
    return held(chance.decibels(-45, -10) ** ((slow - slow.min()) / np.ptp(slow)), length)


def with_silence(chance, length):
    """Return which samples were recorded, where some are digital silence."""
    recorded = np.ones(length, bool)
    for _ in range(chance.integers(1, 4)):
        start = chance.integers(-length // 4, length)
        recorded[max(start, 0) : max(start + int(length * chance.scale(0.02, 0.5)), 0)] = False
    return recorded
