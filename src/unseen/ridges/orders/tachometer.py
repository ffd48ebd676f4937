"""A shaft's frequency, from whatever the user has of it."""

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import numeric
from ...core.errors import InputError
from ...core.types import Floats
from ..recording import Band, Recording


def shaft_frequency(speed: Recording | ArrayLike, recording: Recording, band: Band, pulses: int) -> Floats:
    """Return cycles per sample at each sample. Values in the band are a speed, and others pulses."""
    values = numeric("speed", speed.single() if isinstance(speed, Recording) else speed).astype(float)
    if values.shape not in ((), (len(recording),)) or not (known := np.isfinite(values)).any():
        raise InputError(f"speed must be one number, or one for each of the {len(recording):,} samples.")
    time = np.arange(len(recording))
    values = np.interp(time, time[known], values[known]) if values.ndim else np.full(len(time), values)
    frequency = values / recording.clock
    if not _within(frequency, band):
        edges = _rising_edges(values)
        if len(edges) < 4 or not _within(rates := 1 / (pulses * np.diff(edges)), band):
            raise InputError(
                f"speed is neither a frequency within the band, in {recording.units[1]}, "
                "nor a tachometer signal "
                "whose turns are. Divide revolutions a minute by 60, or give the pulses in each turn."
            )
        frequency = np.interp(time, (edges[1:] + edges[:-1]) / 2, rates)
    return np.asarray(frequency)


def _within(frequency: Floats, band: Band) -> bool:
    return bool(np.mean((frequency >= band[0]) & (frequency <= band[1])) > 0.9)


def _rising_edges(values: Floats) -> Floats:
    """Return when the signal rises through its middle. It must first have been low, so noise adds none."""
    low, high = np.quantile(values, [0.001, 0.999])
    level = (values - (low + high) / 2) / (high - low or 1)
    decided = np.flatnonzero(abs(level) > 0.15)
    risen = decided[1:][np.diff(np.sign(level[decided])) > 0]
    crossings = np.flatnonzero((level[:-1] < 0) & (level[1:] >= 0))
    before = crossings[np.searchsorted(crossings, risen) - 1]
    return np.asarray(before - level[before] / (level[before + 1] - level[before]))
