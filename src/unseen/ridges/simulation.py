"""Signals whose true modes are known, and the score of a recovered mode."""

from typing import Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from ..core.errors import InputError, check_choice, check_whole
from ..core.result import variable
from ..core.types import Floats, Samples
from .recording import FEWEST, Recording

FAMILIES = ("paper", "chirp", "wandering", "crossing", "brief")
NOISES = ("white", "coloured", "impulsive", "swelling")


def simulate(
    length: int = 500,
    *,
    family: Literal["paper", "chirp", "wandering", "crossing", "brief"] = "paper",
    snr: float = 10.0,
    noise: Literal["white", "coloured", "impulsive", "swelling"] = "white",
    real: bool = True,
    rate: float | None = None,
    seed: int = 0,
) -> tuple[Recording, xr.Dataset]:
    """Return a noisy recording, and the true `waveform`, `frequency` and `amplitude` of its modes.

    Parameters
    ----------
    length
        In samples.
    family
        "paper": the tone, chirp and sinusoidal sweep of Legros (2023). "chirp": that chirp alone.
        "wandering": three modes that drift at random. "crossing": two that cross. "brief": three
        that are born and die.
    snr
        The power of all the modes over that of the noise, in dB.
    noise
        "white", "coloured", "impulsive", or "swelling" for a level that changes with time.
    real
        Otherwise complex.
    rate
        Samples a second.
    seed
        Of the random numbers.
    """
    check_whole("length", length, FEWEST, 100_000_000)
    check_whole("seed", seed, 0)
    check_choice("family", family, FAMILIES)
    check_choice("noise", noise, NOISES)
    if not snr > -np.inf:
        raise InputError(f"snr is {snr}; it must be a number of decibels.")
    rng = np.random.default_rng(seed)
    amplitude, frequency = _curves(rng, family, length)
    cycles = frequency.cumsum(axis=1) - frequency / 2 + rng.random((len(frequency), 1))
    analytic = amplitude * np.exp(2j * np.pi * cycles)
    modes = analytic.real if real else analytic
    clean = modes.sum(axis=0)
    level = np.sqrt(np.mean(np.abs(clean) ** 2)) * 10 ** (-snr / 20)
    recording = Recording(clean + level * draw_noise(rng, length, noise, real), rate)
    dims, frequency = ("mode", "time"), np.where(amplitude > 0, frequency * recording.clock, np.nan)
    truth = {
        "waveform": variable(dims, modes, "input unit", "true waveform"),
        "frequency": variable(dims, frequency, recording.units[1], "true frequency"),
        "amplitude": variable(dims, amplitude, "input unit", "true amplitude"),
    }
    return recording, xr.Dataset(truth, {"time": np.arange(length) / recording.clock})


def rqf(reference: ArrayLike, estimate: ArrayLike) -> float:
    """Return the reconstruction quality factor, 10 log10(|x|² / |x - estimate|²), in dB.

    >>> round(rqf([1, 0], [0.9, 0]), 6)
    20.0
    """
    error = np.linalg.norm(np.subtract(np.asarray(reference), np.asarray(estimate)))
    return float(20 * np.log10(np.linalg.norm(np.asarray(reference)) / error)) if error else np.inf


def draw_noise(rng: np.random.Generator, length: int, kind: str, real: bool = True) -> Samples:
    """Return noise whose mean power is exactly 1."""
    noise = rng.normal(size=length) + 1j * rng.normal(size=length)
    if kind == "coloured":
        noise = np.fft.ifft(np.fft.fft(noise) / (1 - 0.8 * np.exp(-2j * np.pi * np.fft.fftfreq(length))))
    elif kind == "impulsive":
        noise *= np.where(rng.random(length) < 0.02, 15, 1)
    elif kind == "swelling":
        noise *= 3 ** np.sin(2 * np.pi * (1.5 * np.arange(length) / length + rng.random()))
    noise = noise.real if real else noise
    return np.asarray(noise / np.sqrt(np.mean(np.abs(noise) ** 2)))


def _curves(rng: np.random.Generator, family: str, length: int) -> tuple[Floats, Floats]:
    time, along = np.arange(length), np.linspace(0, 1, length)

    def drift(count: int, period: float) -> Floats:
        """Smooth curves within ±1, with no period shorter than the one given."""
        rates, phases = rng.uniform(0.2, 1, (4, count, 1)) / period, rng.random((4, count, 1))
        curves = sum(
            np.cos(2 * np.pi * (rate * time + phase)) for rate, phase in zip(rates, phases, strict=True)
        )
        return np.asarray(curves / np.abs(curves).max(axis=1, keepdims=True))

    if family in ("paper", "chirp"):
        sweep = 0.375 - 0.075 * np.cos(2 * np.pi * time / 320)
        frequency = np.array([np.full(length, 0.1), 0.13 + 0.17 * along, sweep])
        frequency = frequency if family == "paper" else frequency[1:2]
        return np.ones_like(frequency), frequency
    if family == "crossing":
        return 1 + 0.2 * drift(2, 400), np.array([0.1 + 0.3 * along, 0.38 - 0.25 * along]) + 0.015 * drift(
            2, 600
        )
    amplitude = 1 + 0.5 * drift(3, 400)
    if family == "brief":
        birth = rng.uniform(0, 0.5 * length, (3, 1))
        age = np.minimum(time - birth, birth + 0.45 * length - time)
        amplitude *= np.sin(np.pi / 2 * np.clip(age / 16, 0, 1)) ** 2
    return amplitude, np.array([[0.1], [0.25], [0.4]]) + 0.045 * drift(3, 350)
