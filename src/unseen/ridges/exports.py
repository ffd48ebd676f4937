"""Modes as a table of tracks, and as sound."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from ..core.display import Clip
from ..core.runs import is_scattered
from ..core.types import Samples
from ..io.audio import as_ogg, write_audio
from ..io.tables import write_table
from .ranking import strongest
from .recording import Recording
from .speeds import by_speed

MOST_TIMES = 20_000  # Tracks are smooth. result.nc holds every sample; this keeps the CSV in a spreadsheet.
CLIP_SAMPLES = 200_000  # A unit of cost: played around the loudest moment.
AUDIBLE, COMFORTABLE = (80, 10_000), 800  # Hertz.
PLAYABLE = 8000, 192_000  # The rates that every browser takes.
UNKNOWN_RATE = 8000  # A WAV file must state some rate.


def write(folder: Path, data: xr.Dataset) -> None:
    if "event" in data.dims:
        _write_events(folder, data)
        return
    if "order" in data:
        table = by_speed(data).rename(columns={"phase": "phase (degrees)"})
        write_table(folder / "orders.csv", table)
    names = [name for name, array in data.items() if array.dims == ("mode", "time") and name != "waveform"]
    thinned = data[names].isel(time=slice(None, None, 1 + data.sizes["time"] // MOST_TIMES))
    tracks = thinned.to_dataframe(["mode", "time"]).reset_index().dropna(subset="frequency")
    write_table(
        folder / "tracks.csv", tracks.rename(columns={n: f"{n} ({data[n].units})" for n in ["time", *names]})
    )
    if "waveform" in data:
        rate = round(_clock(data)) if data.time.units == "s" else UNKNOWN_RATE
        # Each file is as long as the recording, so of many brief modes only the strongest get one.
        for place in strongest(data) if is_scattered(data.waveform) else range(data.sizes["mode"]):
            sound = _real_channels(data.waveform[place].values)
            write_audio(folder / f"mode_{place + 1}.wav", sound, int(np.clip(rate, 1, 2**28)))


def clips(data: xr.Dataset) -> list[Clip]:
    """Return the recording, its strongest modes and the residual, at a speed that brings them into
    hearing.
    """
    if "waveform" not in data or not data.sizes["mode"]:
        return []
    coarse = data.isel(time=slice(None, None, stride := 1 + data.sizes["time"] // 2000))
    loudest = stride * int(coarse.amplitude.values.max(axis=0).argmax())
    first = max(min(loudest - CLIP_SAMPLES // 2, data.sizes["time"] - CLIP_SAMPLES), 0)
    part, clock = data.isel(time=slice(first, first + CLIP_SAMPLES)), _clock(data)
    known = abs(coarse.frequency.values[np.isfinite(coarse.frequency.values)])
    usual = float(np.median(known)) if len(known) else 0.1 * clock
    is_audible = data.time.units == "s" and AUDIBLE[0] < usual < AUDIBLE[1]
    rate = int(np.clip(clock if is_audible else clock * COMFORTABLE / (usual + 1e-12), *PLAYABLE))
    modes = {f"Mode {place + 1}": part.waveform[place].values for place in strongest(data)}
    residual = np.nan_to_num(part.residual.values)
    sounds = {
        "Recording": sum(mode.values for mode in part.waveform) + residual,
        **modes,
        "Residual": residual,
    }
    peak = max(abs(sound).max() for sound in sounds.values()) or 1.0
    speed = f", at {rate / clock:.3g} times the speed" * (data.time.units == "s" and rate != round(clock))
    return [Clip(name + speed, as_ogg(0.8 * sound.real / peak, rate)) for name, sound in sounds.items()]


def _clock(data: xr.Dataset) -> float:
    return (data.sizes["time"] - 1) / float(data.time[-1] - data.time[0])


def _write_events(folder: Path, data: xr.Dataset) -> None:
    for name, dimension in (("events", "event"), ("contours", "point")):
        names = [name for name, array in data.items() if array.dims == (dimension,)]
        table = data[names].to_dataframe().reset_index(drop=dimension == "point")
        titles = {n: f"{n} ({data[n].units})" for n in names if data[n].units != "1"}
        write_table(folder / f"{name}.csv", table.rename(columns=titles))
    # Both programs count time from the start of the sound file, at the rate in its header.
    origin, expansion = float(data.get("file_origin", 0)), float(data.get("file_expansion", 1))
    start, stop = (expansion * (data[end].values - origin).clip(0) for end in ("start", "stop"))
    low, high = (data[end].values / expansion for end in ("frequency_min", "frequency_max"))
    numbers, channel = data.event.values, 1 + np.asarray(data.get("channel", 0))
    selections = {"Selection": numbers, "View": "Spectrogram 1", "Channel": channel, "Begin Time (s)": start}
    selections |= {"End Time (s)": stop, "Low Freq (Hz)": low, "High Freq (Hz)": high, "Annotation": "call"}
    pd.DataFrame(selections).to_csv(
        folder / "raven.selections.txt", sep="\t", index=False, float_format="%.6f"
    )
    labels = (
        "{:.6f}\t{:.6f}\t{}\n\\\t{:.6f}\t{:.6f}\n".format(*row)
        for row in zip(start, stop, numbers, low, high, strict=True)
    )
    (folder / "audacity_labels.txt").write_text("".join(labels))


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
