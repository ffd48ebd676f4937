"""A shaft's frequency, from whatever the user has of it."""

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import numeric
from ...core.errors import InputError
from ...core.types import Floats
from ..recording import Band, Recording


def logged_speed(rpm: Recording, recording: Recording) -> Floats:
    """Return a log of revolutions a minute in hertz, at each of the recording's samples."""
    if not (rpm.rate and recording.rate):
        raise InputError("An rpm log and its recording each need a rate, or a column of times.")
    logged, wanted = (one.start + np.arange(len(one)) / one.clock for one in (rpm, recording))
    if logged[0] > wanted[0] + 2 / rpm.rate or logged[-1] < wanted[-1] - 2 / rpm.rate:
        raise InputError(
            f"The rpm log runs from {logged[0]:.10g} to {logged[-1]:.10g} s, and must cover the recording, "
            f"from {wanted[0]:.10g} to {wanted[-1]:.10g} s."
        )
    known = np.isfinite(values := rpm.single().real)
    return np.asarray(np.interp(wanted, logged[known], values[known]) / 60)


def shaft_motion(
    speed: Recording | ArrayLike, recording: Recording, band: Band, pulses: int
) -> tuple[Floats, Floats | None]:
    """Return cycles per sample at each sample, and the turns made if a tachometer marks them.

    Values in the band are a speed, and others pulses.
    """
    values = numeric("speed", speed.single() if isinstance(speed, Recording) else speed).astype(float)
    if values.shape not in ((), (len(recording),)) or not (known := np.isfinite(values)).any():
        raise InputError(f"speed must be one number, or one for each of the {len(recording):,} samples.")
    time = np.arange(len(recording))
    values = np.interp(time, time[known], values[known]) if values.ndim else np.full(len(time), values)
    frequency, turned = values / recording.clock, None
    if not _within(frequency, band):
        edges = _rising_edges(values)
        if len(edges) < 4 or not _within(rates := 1 / (pulses * np.diff(edges)), band):
            raise InputError(
                f"speed is neither a frequency within the band, in {recording.units[1]}, "
                "nor a tachometer signal "
                "whose turns are. Give revolutions a minute as rpm, or give the pulses in each turn."
            )
        frequency = np.interp(time, (edges[1:] + edges[:-1]) / 2, rates)
        turned = np.cumsum(frequency)
        turned += np.interp(time, edges, np.arange(len(edges)) / pulses - np.interp(edges, time, turned))
    return np.asarray(frequency), turned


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
