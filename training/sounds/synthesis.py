"""Harmonics, filtered noise and echoes."""

import numpy as np
import scipy.fft

from unseen.core.kernels import kernel

STEP = 16  # Samples from one point of a control curve to the next.


def held(curve, length):
    """Return a control curve at every sample."""
    return np.interp(np.arange(length) / STEP, np.arange(len(curve)), curve).astype(np.float32)


def harmonics(frequency, sizes, phases):
    """Sum harmonics, given the fundamental as (point,) and their amplitudes as (point, harmonic)."""
    sizes = sizes * (frequency[:, None] * np.arange(1, sizes.shape[1] + 1) < 0.49)
    return _harmonics(frequency.astype(float), sizes.astype(np.float32), np.exp(1j * phases))


@kernel
def _harmonics(frequency, sizes, starts):
    sound = np.zeros(STEP * len(frequency), np.float32)
    turn, power = np.empty(STEP, np.complex64), np.empty(STEP, np.complex64)
    phase = 0.0
    for point in range(len(frequency)):
        after = min(point + 1, len(frequency) - 1)
        for i in range(STEP):
            phase += 2 * np.pi * (frequency[point] + i / STEP * (frequency[after] - frequency[point]))
            turn[i] = power[i] = complex(np.cos(phase), np.sin(phase))
        for k in range(sizes.shape[1]):
            size, slope = sizes[point, k], (sizes[after, k] - sizes[point, k]) / STEP
            start = np.complex64(starts[k])
            for i in range(STEP):
                sound[STEP * point + i] += (size + i * slope) * (power[i] * start).real
                power[i] *= turn[i]
    return sound


def filtered(sound, gain):
    """Apply a gain that is given at even steps from zero to half the rate."""
    size = scipy.fft.next_fast_len(len(sound), real=True)
    spectrum = scipy.fft.rfft(sound.astype(np.float32), size)
    spectrum *= np.interp(np.linspace(0, len(gain) - 1, len(spectrum)), np.arange(len(gain)), gain).astype(
        "f4"
    )
    return scipy.fft.irfft(spectrum, size)[: len(sound)]


def hiss(chance, length, gain):
    """Return noise with some spectrum, and a variance of one."""
    return filtered(chance.standard_normal(length, np.float32), gain / np.sqrt(np.mean(gain**2) + 1e-30))


def frequencies(count=513):
    return np.linspace(0.0005, 0.5, count)


def with_echoes(chance, sound, decay, loudest, *, span=28, centre=0.1):
    """Add a room's reverberation, which dies away over `decay` samples, and perhaps distinct echoes.

    `loudest` is the most that reverberation may be, in decibels against the direct sound. The least is
    `span` under that.
    """
    length = int(np.clip(7 * decay, 300, len(sound) // 2))
    lag = np.arange(length)
    dull = 1 / (1 + (frequencies() / (centre * chance.scale(0.7, 8))) ** 4)
    tail = chance.standard_normal(length, np.float32) * np.exp(-lag / decay)
    tail *= np.clip(lag / (decay * chance.scale(0.02, 0.8)), 0, 1) ** 2
    tail *= np.exp(chance.uniform(0, 0.7) * chance.curve(length, chance.scale(3, 20)))  # Walls and trees.
    room = tail / (np.linalg.norm(tail) + 1e-9) * chance.decibels(loudest - span, loudest)
    for place in chance.integers(length // 20, length, chance.poisson(1.0)):
        smear = chance.normal(size=length - place) * np.exp(-lag[: length - place] / chance.scale(0.3, 200))
        room[place:] += smear / np.linalg.norm(smear) * chance.decibels(-35, min(loudest, 0) - 9)
    size = scipy.fft.next_fast_len(len(sound) + length, real=True)
    response = scipy.fft.rfft(filtered(room, dull), size)
    return (
        sound + scipy.fft.irfft(scipy.fft.rfft(sound.astype(np.float32), size) * response, size)[: len(sound)]
    )
