"""Modes as a table of tracks, and as sound."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..core.types import Samples
from ..io.audio import write_audio
from ..io.tables import write_table
from .recording import Recording

MOST_TIMES = 20_000  # Tracks are smooth. result.nc holds every sample; this keeps the CSV in a spreadsheet.
UNKNOWN_RATE = 8000  # A WAV file must state some rate.


def write(folder: Path, data: xr.Dataset) -> None:
    names = [name for name, array in data.items() if array.dims == ("mode", "time") and name != "waveform"]
    thinned = data[names].isel(time=slice(None, None, 1 + data.sizes["time"] // MOST_TIMES))
    tracks = thinned.to_dataframe(["mode", "time"]).reset_index().dropna(subset="frequency")
    write_table(
        folder / "tracks.csv", tracks.rename(columns={n: f"{n} ({data[n].units})" for n in ["time", *names]})
    )
    if "waveform" in data:
        duration = float(data.time[-1] - data.time[0])
        rate = round((data.sizes["time"] - 1) / duration) if data.time.units == "s" else UNKNOWN_RATE
        for number, waveform in zip(data["mode"].values, data.waveform.values, strict=True):
            write_audio(folder / f"mode_{number}.wav", _real_channels(waveform), int(np.clip(rate, 1, 2**28)))


def write_simulation(folder: Path, recording: Recording, truth: xr.Dataset) -> None:
    """Write the truth, and the recording in a form that `read` takes back: a table if it is real."""
    np.savez(folder / "truth.npz", waveform=truth.waveform, frequency=truth.frequency)
    samples, rate = recording.single(), recording.rate
    if recording.is_real:
        clock = {"time (s)": np.arange(len(samples)) / rate} if rate else {}
        write_table(folder / "signal.csv", pd.DataFrame(clock | {"signal": samples}))
    else:
        np.savez(
            folder / "signal.npz", allow_pickle=False, signal=samples, **({"rate": rate} if rate else {})
        )


def _real_channels(waveform: Samples) -> Samples:
    return np.column_stack([waveform.real, waveform.imag]) if np.iscomplexobj(waveform) else waveform
