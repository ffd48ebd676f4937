"""What a search for modes returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core import result
from ..core.diagnostics import Diagnostic, as_diagnostics, note
from ..core.display import Clip, Panel, summary_table
from ..core.result import UNNAMED, variable, with_interval
from ..core.runs import Run, Runs
from ..core.threads import spans
from ..core.types import Floats, Samples
from .ranking import MOST_SHOWN, strongest
from .recording import Band, Recording
from .timefreq.baseband import Standardised
from .timefreq.spectrogram import CELLS_AT_ONCE, Spectrogram

SHOWN_FRAMES, SHOWN_BINS = 700, 400  # The stored spectrogram is a picture, no finer than a page shows.


class Result(result.Result):
    """The modes of a recording."""

    instrument = "ridges"
    headline = r"modes|mode_\d+_frequency|events|duration|frequency_peak"

    def panels(self) -> list[Panel]:
        from .plots import panels

        return panels(self.data)

    def clips(self) -> list[Clip]:
        from .exports import clips

        return clips(self.data)

    def write_exports(self, folder: Path) -> None:
        from .exports import write

        write(folder, self.data)


@dataclass(frozen=True)
class Modes:
    """What a method found, in samples and cycles per sample. Arrays are (mode, time), dense or as runs."""

    time: range
    frequency: Floats | Sequence[Runs]  # The estimate, and the ends of its interval.
    amplitude: Floats | Runs
    amplitude_interval: Floats | Sequence[Runs] | None = None
    waveform: Samples | Runs | None = None
    trend: Samples | None = None
    extra: dict[str, xr.Variable] = field(default_factory=dict)


def assemble(
    method: str,
    recording: Recording,
    modes: Modes,
    spread: float,
    band: Band | None,
    notes: Sequence[str],
    settings: dict[str, Any],
) -> Result:
    """Put what a method found into the recording's own units. `spread` and `band` shape the picture."""
    seconds, hertz = recording.units
    dims = ("mode", "time")
    for values in modes.frequency:  # In place: on a long recording, copies would double the memory.
        for _, _, run in _runs(values):
            run *= recording.clock
    arrays = with_interval("frequency", dims, modes.frequency, hertz, "instantaneous frequency")
    if modes.amplitude_interval is not None:
        arrays |= with_interval(
            "amplitude", dims, (modes.amplitude, *modes.amplitude_interval), UNNAMED, "amplitude"
        )
    else:
        arrays["amplitude"] = variable(dims, modes.amplitude, UNNAMED, "amplitude")
    if modes.waveform is not None:
        residual = left_over(recording, modes.waveform)
        if modes.trend is not None:
            residual -= modes.trend
            arrays["trend"] = variable("time", modes.trend, UNNAMED, "offset and slow drift")
        arrays["waveform"] = variable(dims, modes.waveform, UNNAMED, "waveform")
        arrays["residual"] = variable("time", residual, UNNAMED, "what is left of the recording")
    time = np.arange(modes.time.start, modes.time.stop, modes.time.step, dtype=float)
    time /= recording.clock
    time += recording.start
    coordinates = {
        "mode": variable("mode", 1 + np.arange(modes.amplitude.shape[0]), "1", "number of the mode"),
        "time": variable("time", time, seconds, "time"),
    }
    data = xr.Dataset(arrays | modes.extra, coordinates)
    return completed(method, recording, _summary(data), data, (spread, band), notes, settings)


def window_note(recording: Recording, spread: float) -> Diagnostic:
    length = f"{spread / recording.clock:.3g} {recording.units[0]}"
    return note("window", f"The window's standard deviation is {length}.")


def left_over(recording: Recording, waveforms: Samples | Runs) -> Samples:
    residual = recording.single().astype(np.result_type(waveforms.dtype, float))
    for _, start, run in _runs(waveforms):
        residual[start : start + len(run)] -= run
    return residual


def _runs(rows: Samples | Runs) -> list[Run]:
    return rows.runs if isinstance(rows, Runs) else [Run(place, 0, row) for place, row in enumerate(rows)]


def completed(
    method: str,
    recording: Recording,
    summary: pd.DataFrame,
    data: xr.Dataset,
    view: tuple[float, Band | None],
    notes: Sequence[str],
    settings: dict[str, Any],
) -> Result:
    """Add the recording's own notes, and its picture through a window's spread and a band."""
    data.update(_picture(recording, *view))
    notes = [*recording.notes, *notes]
    if not recording.rate:
        notes.insert(
            0,
            note(
                "no-rate",
                "No sample rate was given, so time is in samples and frequency in cycles per sample.",
            ),
        )
    return Result(method, summary, data, as_diagnostics(notes), settings, recording.source)


def _summary(data: xr.Dataset) -> pd.DataFrame:
    seconds, hertz, none = data.time.units, data.frequency.units, (np.nan, np.nan)
    rows: dict[str, tuple[object, ...]] = {
        "modes": (data.sizes["mode"], *none, "1", f"how many modes (at most {MOST_SHOWN} are listed)")
    }
    for place in strongest(data):
        mode, number = data.isel(mode=place).drop_vars("waveform", errors="ignore").compute(), place + 1
        alive = np.isfinite(mode.frequency.values)
        if not alive.any():
            continue
        stride = 1 + alive.sum() // 50_000
        some = stride * np.flatnonzero(alive[::stride])
        for name, unit in (("frequency", hertz), ("amplitude", UNNAMED)):
            ends = [name + end for end in ("", "_low", "_high")]
            middle, low, high = (np.median(mode[end].values[some]) if end in mode else np.nan for end in ends)
            rows[f"mode_{number}_{name}"] = (middle, low, high, unit, f"median {name} while present")
        times = data.time.values[[np.argmax(alive), len(alive) - 1 - np.argmax(alive[::-1])]]
        rows[f"mode_{number}_start"] = (times[0], *none, seconds, "when it appears")
        rows[f"mode_{number}_stop"] = (times[-1], *none, seconds, "when it ends")
    if "residual" in data:
        size = np.abs(data.residual.values[:: 1 + data.sizes["time"] // 200_000])
        peak = np.nanmax(size) or 1.0
        size = peak * np.sqrt(np.nanmean((size / peak) ** 2))
        rows["residual"] = (size, *none, UNNAMED, "root mean square of what is left")
    return summary_table(rows)


def _picture(recording: Recording, spread: float, band: Band | None) -> xr.Dataset:
    """Return a spectrogram in dB below its peak, small enough to store and to draw."""
    low, high = band or recording.in_cycles(None)
    hop = max(1 + len(recording) // SHOWN_FRAMES, int(spread / 5))
    bins = 1 << int(np.log2(max(8 * spread, 128)) + 1)
    shown = Spectrogram(
        Standardised.of(recording.stored), spread, hop, bins, (low - 1 / bins, high + 1 / bins)
    )
    groups = np.arange(0, len(shown.frequencies), 1 + len(shown.frequencies) // SHOWN_BINS)
    parts = spans(len(shown), 1 + CELLS_AT_ONCE // bins)
    power = np.concatenate(
        [np.maximum.reduceat(shown.powers(part).max(axis=0), groups, axis=1) for part in parts]
    )
    decibels = 10 * np.log10(np.maximum(power / (power.max() or 1), 1e-16))
    seconds, hertz = recording.units
    middles = np.add.reduceat(shown.frequencies, groups) / np.diff(groups, append=len(shown.frequencies))
    coordinates = {
        "frame": variable(
            "frame", recording.start + np.array(shown.centres) / recording.clock, seconds, "time"
        ),
        "bin": variable("bin", middles * recording.clock, hertz, "frequency"),
    }
    return xr.Dataset({"spectrogram": variable(("frame", "bin"), decibels, "dB", "power")}, coordinates)
