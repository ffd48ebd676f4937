"""Speech, song, instruments and pulses, with their true pitch."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import fftconvolve

from ..chance import Chance
from . import surroundings
from .synthesis import STEP, filtered, frequencies, harmonics, held, hiss, with_echoes

# The typical frequency of each formant in hertz, how far its logarithm moves, and its bandwidth.
FORMANTS = ((500, 0.35, 90), (1450, 0.28, 120), (2550, 0.12, 180), (3600, 0.08, 250))
TALKERS = 400  # From whom crowds are gathered.


class Voice(NamedTuple):
    sound: np.ndarray
    pitch: np.ndarray  # At each point of the control curves.
    amplitude: np.ndarray  # Zero where there is no pitch.


def draw_voices(chance, length):
    """Return a recording, and the voices in it. There may be none, or several."""
    points = length // STEP
    kinds = {"speech": speech, "notes": notes, "steady": steady, "pulses": pulses}
    draw = kinds[chance.one_of(speech=54, notes=22, steady=17, pulses=7)]
    voices = [draw(chance, points)]
    if chance.happens(0.16):
        for _ in range(1 + chance.happens(0.3)):
            interval = 2 ** (
                chance.choice([2, 3, 4, 5, 7, 8, 9, 10, 14, 15, 16]) * chance.choice([-1, 1]) / 12
            )
            near = np.median(voices[0].pitch) * interval * chance.lognormal(0, 0.004)
            other, size = draw(chance, points, near), chance.decibels(-20, 0) ** chance.choice([0.2, 0.2, 1])
            voices.append(Voice(size * other.sound, other.pitch, size * other.amplitude))
    sound, usual = sum(voice.sound for voice in voices), float(np.median(voices[0].pitch))
    if chance.happens(0.25):
        sound = with_echoes(chance, sound, chance.scale(40, 900), -3)
    elif chance.happens(0.17):  # Far across a room.
        sound = with_echoes(chance, sound, chance.scale(200, 1300), 3, span=14)
    size = np.std(sound) + 1e-3
    if chance.happens(0.1):
        voices, sound = [], np.zeros(length, np.float32)
    gain = surroundings.colour(chance, usual) if chance.happens(0.65) else np.ones(513)
    snr = chance.uniform(-10, 8) if chance.happens(0.55) else chance.uniform(8, 65)
    gain *= size * 10 ** (-snr / 20) / np.sqrt(np.mean(gain**2))
    if chance.happens(0.5 if voices else 0.9):
        sound = sound + surroundings.noise(chance, length, gain, chance.scale(500, 3000))
    else:
        sound = sound + np.sqrt(np.mean(gain**2)) * hiss(chance, length, gain)
    if len(voices) == 1 and chance.happens(0.3 if draw is speech else 0.1):
        sound += size * chance.decibels(-24, -4) * babble(chance, length)
    if chance.happens(0.15):
        sound += surroundings.knocks(chance, length, size * chance.scale(0.05, 5))
    if (
        snr > 20 and voices and chance.happens(0.35)
    ):  # Below the voice, a hum is not the pitch that is wanted.
        hum = surroundings.hum(chance, length, gain)
        sound += hum * size * chance.decibels(-60, -15 if draw is speech else -35) / hum.std()
    sound = filtered(
        sound, surroundings.passband(chance, 1.5 * usual, 1.5 * voices[0].pitch.max() if voices else 0.03)
    )
    volume = surroundings.fade(chance, length) if chance.happens(0.15) else np.ones(length, np.float32)
    if chance.happens(0.06):
        volume *= surroundings.with_silence(chance, length)
    voices = [Voice(one.sound * volume, one.pitch, one.amplitude * (volume[::STEP] > 0)) for one in voices]
    return sound * volume, voices


def babble(chance, length):
    """Draw a crowd, with a variance of one. Behind a louder voice it is noise, and has no pitch."""
    talkers = [_talker(number, length) for number in chance.integers(TALKERS, size=int(chance.scale(3, 14)))]
    crowd = sum(chance.decibels(-6, 0) * np.roll(one, chance.integers(length)) for one in talkers)
    return crowd / (crowd.std() + 1e-9)


@cache
def _talker(number, length):
    return speech(Chance(np.random.PCG64([3, number])), length // STEP).sound


def speech(chance, points, near=None):
    """Draw runs of voiced sounds, between hisses, bursts and pauses. Sizes are in seconds and hertz."""
    rate = chance.scale(4500, 16_000) if chance.happens(0.92) else chance.scale(16_000, 300_000)
    pace = rate / STEP * chance.scale(0.75, 1.5)  # Points in a second.
    seconds, time = points / pace, np.arange(points) / pace
    log_pitch = np.log(near * rate if near else chance.scale(65, 400)) + chance.uniform(
        0.03, 0.2
    ) * chance.curve(points, seconds * chance.uniform(2, 7))
    log_pitch += chance.scale(0.005, 0.03) * chance.curve(points, seconds * chance.uniform(15, 60))
    source, closure, friction, roughness = np.zeros((4, points))
    start = chance.uniform(-0.2, 0.35)
    while start < seconds:
        stop = start + chance.scale(0.045, 0.6)
        since, until = (time - start).clip(0), (stop - time).clip(0)
        inside = (since > 0) & (until > 0)
        edges = np.minimum(since / chance.scale(0.004, 0.03), 1) * np.minimum(
            until / chance.scale(0.008, 0.07), 1
        )
        source += chance.decibels(-13, 0) * inside * (0.04 + edges) ** chance.uniform(0.8, 1.3)
        # Consonants push the pitch about, as the voice starts and stops.
        log_pitch += inside * (
            chance.normal(0, 0.06) + chance.normal(0.03, 0.09) * np.exp(-since / chance.scale(0.008, 0.04))
        )
        fall = chance.normal(0.05, 0.08) + chance.happens(0.1) * chance.uniform(0, 0.4)  # Into a creak.
        log_pitch -= inside * fall * np.exp(-until / chance.scale(0.008, 0.05))
        roughness += inside * chance.happens(0.25) * chance.uniform(0, 0.05) * np.exp(-until / 0.04)
        for _ in range(chance.poisson((stop - start) * 4)):  # Nasals, voiced stops and voiced fricatives.
            during = abs(time - chance.uniform(start, stop)) < chance.uniform(0.015, 0.05)
            closure[during] = chance.uniform(0.3, 1)
            log_pitch[during] -= closure[during] * chance.normal(0.04, 0.04)
            friction[during] = chance.decibels(-35, -14) * chance.happens(0.3)
        start = stop + chance.scale(0.025, 0.4)
        for _ in range(chance.poisson(1.1)):
            first = chance.uniform(stop - 0.01, start)
            friction[(time > first) & (time < min(first + chance.scale(0.008, 0.15), start + 0.01))] = (
                chance.decibels(-38, -6)
            )
    closure = gaussian_filter1d(closure, 0.007 * pace)
    pitch = np.exp(gaussian_filter1d(log_pitch, 0.003 * pace))
    order = np.arange(1, int(np.clip(0.49 * rate / pitch.min(), 1, 36)) + 1, dtype=np.float32)
    hertz = (pitch[:, None] * order).astype(np.float32)
    sizes = order ** -chance.uniform(0.7, 2.2) * chance.lognormal(
        0, chance.uniform(0, 0.4), len(order)
    ).astype("f4")
    sizes = sizes / np.sqrt(1 + (chance.scale(20, 300) / hertz) ** 4)
    tract, phases = chance.uniform(0.85, 1.25), chance.uniform(0, 7, len(order)) * chance.random() ** 3
    for usual, movement, bandwidth in FORMANTS:
        centre = tract * usual * np.exp(1.3 * movement * np.tanh(chance.curve(points, 9 * seconds)))
        ratio = hertz / centre[:, None].astype(np.float32)
        stiffness, damping = 1 - ratio**2, ratio * np.float32(bandwidth * chance.scale(0.7, 2.5) / usual)
        sizes = sizes * (stiffness**2 + damping**2) ** np.float32(-0.375)
        phases -= np.arctan2(damping, stiffness)[points // 2]  # So that each pulse rings.
    sizes /= 1 + 25 * closure[:, None] ** 2 * (hertz > chance.uniform(250, 500))
    amplitude = source * np.exp(
        chance.uniform(0, 0.45) * chance.curve(points, 10 * seconds) - chance.uniform(0.5, 2.6) * closure
    )
    sizes *= (amplitude / np.linalg.norm(sizes, axis=1))[:, None]
    cycles = np.median(pitch) * points * STEP / rate
    jitter = (chance.scale(0.001, 0.012) + roughness) * chance.curve(points, cycles)
    sizes *= np.exp((chance.scale(0.01, 0.12) + 6 * roughness) * chance.curve(points, cycles))[:, None]
    pitch *= 1 + jitter
    sound = harmonics(pitch / rate, sizes, phases)
    for level, tilt in ((friction, chance.uniform(-0.5, 1.5)), (chance.decibels(-45, -15) * amplitude, -0.4)):
        gain = frequencies() ** tilt * np.exp(chance.uniform(0.3, 1.2) * chance.curve(513, 14))
        sound += hiss(chance, len(sound), gain) * held(gaussian_filter1d(level, 1), len(sound))
    return Voice(sound, pitch / rate, amplitude)


def notes(chance, points, near=None):
    """Draw a melody that is sung, bowed, blown or plucked."""
    usual, time = near or chance.scale(0.004, 0.17), np.arange(points)
    log_pitch, amplitude, start = np.full(points, np.log(usual)), np.zeros(points), -chance.integers(100)
    duration, decay = (
        max(chance.scale(40, 1500), 30 / usual / STEP),
        chance.happens(0.35) * chance.uniform(1, 4),
    )
    while start < points:
        length = int(duration * chance.scale(0.5, 2))
        age = (time - start).clip(0)
        log_pitch[max(start, 0) :] = (
            np.log(usual) + (near is None) * np.round(chance.normal(0, 4)) * np.log(2) / 12
        )
        is_tied = chance.happens(0.5)
        envelope = np.minimum(age / chance.scale(1, duration / 4), 1) ** (not is_tied) * np.exp(
            -decay * age / length
        )
        amplitude[max(start, 0) :] = (chance.decibels(-9, 0) * envelope * (age < length))[max(start, 0) :]
        start += length + int(chance.happens(0.4) * duration * chance.scale(0.1, 1))
    log_pitch = gaussian_filter1d(log_pitch, chance.scale(0.5, 8), mode="nearest")
    period = max(chance.scale(35, 400), 12 / usual / STEP)
    log_pitch += (
        chance.happens(0.5)
        * chance.scale(0.003, 0.09)
        * np.sin(2 * np.pi * time / period + chance.uniform(0, 7))
    )
    return _timbre(chance, np.exp(log_pitch), uniform_filter1d(amplitude, 3), chance.scale(1e-4, 0.004))


def steady(chance, points, near=None):
    """Draw a machine, a heart or a tone, which wanders or sweeps, and seldom stops."""
    usual = near or chance.scale(0.0015, 0.3)
    cycles = usual * points * STEP
    pitch = usual * np.exp(
        chance.scale(1e-3, 0.3) * chance.curve(points, chance.scale(0.3, min(cycles / 25, 10) + 0.5))
    )
    amplitude = np.exp(chance.scale(0.01, 0.4) * chance.curve(points, chance.scale(1, cycles / 5 + 2)))
    if chance.happens(0.3):
        amplitude *= chance.curve(points, chance.scale(1, 8)) > -0.3
    return _timbre(chance, pitch, amplitude, chance.scale(1e-4, 0.04))


def pulses(chance, points, near=None):
    """Draw beats that each ring for a few cycles. Their pitch is the rate of the beats."""
    usual = near or chance.scale(0.0002, 0.03)
    beats = usual * points * STEP
    pitch = usual * np.exp(
        chance.scale(0.003, 0.12) * chance.curve(points, chance.scale(0.3, beats / 6 + 0.5))
    )
    turns = np.cumsum(held(pitch, points * STEP), dtype=float) + chance.random()
    sound = np.diff(np.floor(turns), prepend=0) * np.exp(
        chance.scale(0.01, 0.3) * chance.curve(len(turns), beats)
    )
    lag, ring = np.arange(int(2 / usual)), 0
    for _ in range(chance.integers(1, 4)):
        frequency = min(usual * chance.scale(1.5, 25), 0.4)
        decay = min(chance.scale(0.3, 4) / frequency, 0.5 / usual)
        ring += chance.lognormal(0, 0.8) * np.sin(2 * np.pi * frequency * lag) * np.exp(-lag / decay)
    sound = fftconvolve(sound, ring)[: len(turns)]
    return Voice((sound / (sound.std() + 1e-9) * 0.7).astype(np.float32), pitch, np.ones(points))


def _timbre(chance, pitch, amplitude, jitter):
    count = int(np.clip(0.49 / pitch.min(), 1, chance.scale(2, 40))) if chance.happens(0.85) else 1
    order = np.arange(1, count + 1)
    sizes = order ** -chance.uniform(0, 2.5) * chance.lognormal(0, chance.uniform(0, 1.2), count)
    sizes[1::2] *= chance.decibels(-40, -10) ** chance.happens(0.12)  # As from a clarinet, or a square wave.
    if count > 1 and 3 * np.median(pitch) < 0.49 and chance.happens(0.25):
        sizes[0] = sizes[1:].max() * chance.decibels(-26, -8) * (count < 4 or chance.happens(0.6))
    sizes = sizes * np.exp(chance.scale(0.01, 0.5) * np.array([chance.curve(len(pitch), 5) for _ in order]).T)
    sizes *= (amplitude / np.linalg.norm(sizes, axis=1))[:, None]
    wobble = 1 + jitter * chance.curve(len(pitch), min(np.sum(pitch) * STEP, len(pitch)))
    sound = harmonics(pitch * wobble, sizes, chance.uniform(0, 7, count) * chance.happens(0.7))
    breath = hiss(chance, len(sound), surroundings.colour(chance, 0.1)) * chance.decibels(-70, -18)
    return Voice(sound + breath * held(amplitude, len(sound)), pitch, amplitude * (amplitude > 0.01))
