"""The pictures of a recording's modes."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..core.display import Panel
from .ranking import strongest

POINTS = 1500  # A page shows no more across a figure.
DEPTH = 60  # Decibels below the peak, at most.


def panels(data: xr.Dataset) -> list[Panel]:
    found = [
        Panel("Spectrogram", "The recording, before any fit.", partial(_spectrogram, data)),
        Panel(
            "Ridges", "Each mode's frequency, in a band that is its 95 % interval.", partial(_ridges, data)
        ),
    ]
    for place in strongest(data):
        mode = data.isel(mode=place)
        caption = "The waveform and its amplitude." if "waveform" in data else "The ridge's amplitude."
        found.append(Panel(f"Mode {int(mode['mode'])}", caption, partial(_mode, mode, _colour(place))))
    if "residual" in data:
        caption = "What the modes leave unexplained. It should look like noise."
        found.append(Panel("Residual", caption, partial(_residual, data)))
    return found


def _colour(place: int) -> str:
    return f"C{(0, 1, 2, 3, 4, 9, 6, 8, 5)[place % 9]}"  # Grey would vanish on the spectrogram.


def _thinned(data: xr.Dataset) -> xr.Dataset:
    return data.isel(time=slice(None, None, 1 + data.sizes["time"] // POINTS))


def _spectrogram(data: xr.Dataset, axes: Axes, colours: str = "magma") -> None:
    picture = data.spectrogram.values
    extent = (*data.frame.values[[0, -1]], *data["bin"].values[[0, -1]])
    darkest = np.clip(np.median(picture) - 3, -DEPTH, -15)
    image = axes.imshow(
        picture.T, colours, origin="lower", aspect="auto", extent=extent, vmin=darkest, vmax=0
    )
    axes.set(xlabel=f"time ({data.time.units})", ylabel=f"frequency ({data.frequency.units})")
    axes.locator_params(nbins=5)
    axes.figure.colorbar(image, ax=axes, label="power (dB)", pad=0.02)


def _ridges(data: xr.Dataset, axes: Axes) -> None:
    _spectrogram(data, axes, "Greys")
    axes.images[0].set_alpha(0.55)
    axes.autoscale(False)
    data = _thinned(data)
    for place in range(data.sizes["mode"]):
        mode, colour = data.isel(mode=place), _colour(place)
        axes.plot(mode.time, mode.frequency, color=colour, linewidth=1.2)
        axes.fill_between(
            mode.time, mode.frequency_low, mode.frequency_high, color=colour, alpha=0.35, linewidth=0
        )


def _waveform(axes: Axes, wave: xr.DataArray, colour: str) -> None:
    """Draw a wave, or its envelope when it has more samples than the page has dots."""
    time, values = wave.time.values, wave.values.real
    if len(values) <= 2 * POINTS:
        axes.plot(time, values, color=colour, linewidth=0.5, alpha=0.7)
    else:
        starts = np.arange(0, len(values), len(values) // POINTS)
        lowest, highest = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
        axes.fill_between(time[starts], lowest, highest, color=colour, alpha=0.5, linewidth=0)


def _label(axes: Axes, data: xr.Dataset) -> None:
    axes.set(xlabel=f"time ({data.time.units})", ylabel=f"amplitude ({data.amplitude.units})")
    axes.locator_params(nbins=5)


def _mode(mode: xr.Dataset, colour: str, axes: Axes) -> None:
    if "waveform" in mode:
        _waveform(axes, mode.waveform, colour)
    mode = _thinned(mode)
    axes.plot(mode.time, mode.amplitude, color="0.15", linewidth=1)
    if "amplitude_low" in mode:
        axes.fill_between(
            mode.time, mode.amplitude_low, mode.amplitude_high, color="0.15", alpha=0.2, linewidth=0
        )
    _label(axes, mode)


def _residual(data: xr.Dataset, axes: Axes) -> None:
    _waveform(axes, data.residual, "0.35")
    _label(axes, data)
