"""The pictures of a recording's modes."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..core.display import Panel
from .ranking import MOST_SHOWN, strongest
from .speeds import by_speed

POINTS = 1500  # A page shows no more across a figure.
DEPTH = 60  # Decibels below the peak, at most.


def panels(data: xr.Dataset) -> list[Panel]:
    if "event" in data.dims:
        return _event_panels(data)
    found = [
        Panel("Spectrogram", "The recording, before any fit.", partial(_spectrogram, data)),
        Panel(
            "Ridges", "Each mode's frequency, in a band that is its 95 % interval.", partial(_ridges, data)
        ),
    ]
    if "order" in data:
        found += [
            Panel("Orders", "Each order's amplitude against speed.", partial(_orders, data, "amplitude")),
            Panel("Phases", f"The {data.phase.long_name}.", partial(_orders, data, "phase")),
        ]
    for place in strongest(data):
        mode = data.isel(mode=place)
        caption = "The waveform and its amplitude." if "waveform" in data else "The ridge's amplitude."
        found.append(Panel(f"Mode {int(mode['mode'])}", caption, partial(_mode, mode, _colour(place))))
    if "residual" in data:
        caption = "What the modes leave unexplained. It should look like noise."
        found.append(Panel("Residual", caption, partial(_residual, data)))
    return found


def _event_panels(data: xr.Dataset) -> list[Panel]:
    found = [
        Panel("Events", "Each call's contour, or a rasp's box, on the recording.", partial(_events, data))
    ]
    tonal = data.sel(event=np.unique(data.contour_event))
    for number in np.sort(tonal.event.values[np.argsort(-tonal.snr.values)[:MOST_SHOWN]]):
        caption = "One of the clearest calls, with the 95 % interval of its frequency."
        found.append(Panel(f"Event {number}", caption, partial(_contour, data, number)))
    return found


def _events(data: xr.Dataset, axes: Axes) -> None:
    _backdrop(data, axes)
    breaks = np.flatnonzero(np.diff(data.contour_event)) + 1
    curves = (np.insert(data[name].values, breaks, np.nan) for name in ("contour_time", "contour_frequency"))
    axes.plot(*curves, color="C3", linewidth=1, rasterized=True)
    rasps = data.isel(event=~np.isin(data.event, data.contour_event))
    times = np.c_[rasps.start, rasps.stop, rasps.stop, rasps.start, rasps.start, np.nan * rasps.start]
    band = np.c_[rasps.frequency_min, rasps.frequency_max][:, [0, 0, 1, 1, 0, 0]]
    axes.plot(times.ravel(), band.ravel(), color="C0", linewidth=0.8, rasterized=True)


def _contour(data: xr.Dataset, number: int, axes: Axes) -> None:
    points = np.flatnonzero(data.contour_event.values == number)
    call = data.isel(point=points[:: 1 + len(points) // POINTS])
    axes.plot(call.contour_time, call.contour_frequency, color="C3")
    ends = call.contour_frequency_low, call.contour_frequency_high
    axes.fill_between(call.contour_time, *ends, color="C3", alpha=0.25, linewidth=0)
    axes.set(xlabel=f"time ({data.frame.units})", ylabel=f"frequency ({data['bin'].units})")
    axes.locator_params(nbins=4)


def _orders(data: xr.Dataset, name: str, axes: Axes) -> None:
    table = by_speed(data)
    speed = table.columns[1]
    for place in strongest(data):
        rows, colour = table[table.order == (order := float(data.order[place]))], _colour(place)
        axes.plot(rows[speed], rows[name], "." if name == "phase" else "-", color=colour, label=f"{order:g}")
        if name == "amplitude":
            axes.fill_between(
                rows[speed], rows.amplitude_low, rows.amplitude_high, color=colour, alpha=0.25, linewidth=0
            )
    axes.set(xlabel=f"speed ({speed})", ylabel=f"{name} ({data[name].units})")
    axes.legend(title="order", ncols=2, fontsize="small")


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
    axes.set(xlabel=f"time ({data.frame.units})", ylabel=f"frequency ({data['bin'].units})")
    axes.locator_params(nbins=5)
    axes.figure.colorbar(image, ax=axes, label="power (dB)", pad=0.02)


def _backdrop(data: xr.Dataset, axes: Axes) -> None:
    _spectrogram(data, axes, "Greys")
    axes.images[0].set_alpha(0.55)
    axes.autoscale(False)


def _ridges(data: xr.Dataset, axes: Axes) -> None:
    _backdrop(data, axes)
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
