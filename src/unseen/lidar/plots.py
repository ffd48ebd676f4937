"""The pictures of a reconstruction."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from ..core.display import Panel
from ..core.types import Floats
from .colour import as_rgb

BREADTH = "How much broader than the pulse each return is."


def panels(data: xr.Dataset) -> list[Panel]:
    found = []
    if "frame" in data.dims:
        found += _maps(data.isel(frame=0, layer=0, missing_dims="ignore"), ", first frame")[:2]
        data = data.isel(frame=-1)
    if 1 in data.background.shape:
        found += _lines(data)
    else:
        for place in range(data.sizes.get("layer", 1)):
            found += (
                _maps(data.isel(layer=place), f", layer {place + 1}")
                if "layer" in data.dims
                else _maps(data, "")
            )
        found.insert(
            2, Panel("In 3D", "The surfaces, seen from above and to one side.", partial(_solid, data))
        )
        stray = partial(_map, data.background.values, "background (photons)", "cividis", None)
        found.append(Panel("Background", "Stray photons in each pixel, over the whole period.", stray))
    if "probe" in data.dims:
        caption = "A sure pixel, a typical one and a doubtful one: bars were seen, and lines fitted."
        found.append(Panel("Check: three pixels", caption, partial(_probes, data)))
    return [
        *found,
        Panel("Impulse response", "The pulse of each band, as given or as learned.", partial(_irf, data)),
        Panel(
            "Check: summed histogram",
            "All pixels together. The fit should follow it.",
            partial(_histogram, data),
        ),
    ]


def _maps(layer: xr.Dataset, of: str) -> list[Panel]:
    name = "distance" if "distance" in layer else "depth"
    unit, error = layer[name].units, (layer[f"{name}_high"] - layer[f"{name}_low"]).values / 2
    if layer.sizes["band"] == 1:
        signal = partial(_map, layer.reflectivity.values[..., 0], "signal (photons)", "gray", None)
        colour = Panel(f"Reflectivity{of}", "Expected signal photons.", signal)
    else:
        colour = Panel(f"Colour{of}", "The bands in order, from blue to red.", partial(_colour, layer))
    depth = partial(_map, layer[name].values, f"{name} ({unit})", "viridis", None)
    doubt = partial(_map, error, f"half-width ({unit})", "magma", (0, 0.95))
    presence = partial(_presence, layer.presence.values)
    maps = [
        Panel(f"Depth{of}", "White pixels hold no surface.", depth),
        colour,
        Panel(f"Uncertainty{of}", "Half the width of each depth's 95 % interval.", doubt),
        Panel(f"Presence{of}", "The probability that a pixel holds a surface.", presence),
    ]
    if "breadth" in layer and np.mean(layer.breadth.values > 0) > 0.01:
        breadth = partial(_map, layer.breadth.values, f"breadth ({layer.breadth.units})", "magma", None)
        maps.append(Panel(f"Breadth{of}", BREADTH, breadth))
    return maps


def _lines(data: xr.Dataset) -> list[Panel]:
    """The same for a scan that is one line of pixels."""
    name = next(name for name in ("height", "distance", "depth") if name in data)
    error = ((data[f"{name}_high"] - data[f"{name}_low"]) / 2).assign_attrs(units=data[name].units)
    signal = data.reflectivity.sum("band", keep_attrs=True).where(data.depth.notnull())
    lines = [
        Panel("Profile", "Each surface, with its 95 % interval.", partial(_profile, data, name)),
        Panel("Signal", "Expected signal photons in each column.", partial(_along, data, signal, "signal")),
        Panel(
            "Uncertainty", "Half the width of each 95 % interval.", partial(_along, data, error, "half-width")
        ),
        Panel(
            "Background",
            "Stray photons in each column.",
            partial(_along, data, data.background, "background"),
        ),
    ]
    if "breadth" in data and (data.breadth > 0).any():
        lines.append(Panel("Breadth", BREADTH, partial(_along, data, data.breadth, "breadth")))
    return lines


def _places(data: xr.Dataset) -> tuple[Floats, str]:
    if "along" in data.coords:
        return data.along.values - data.along.values[
            0
        ], f"along the track, from {data.along.values[0]:,.0f} (m)"
    return np.arange(data.background.size), "place on the line (pixel)"


def _along(data: xr.Dataset, values: xr.DataArray, label: str, axes: Axes) -> None:
    places, words = _places(data)
    for number, layer in enumerate(values.values.reshape(-1, len(places)), 1):
        axes.plot(places, layer, ".", markersize=2, label=f"layer {number}", rasterized=True)
    axes.set(xlabel=words, ylabel=f"{label} ({values.units})")
    axes.locator_params(nbins=5)
    if "layer" in values.dims:
        axes.legend(frameon=False, markerscale=4)


def _profile(data: xr.Dataset, name: str, axes: Axes) -> None:
    places = _places(data)[0]
    _along(data, data[name], name, axes)
    limits = axes.get_ylim()
    lows, highs = (data[f"{name}_{end}"].values.reshape(-1, len(places)) for end in ("low", "high"))
    for number, (low, high) in enumerate(zip(lows, highs, strict=True)):
        axes.vlines(places, low, high, f"C{number}", alpha=0.2, linewidth=1, rasterized=True)
    if "photon" in data.dims:
        along = data.photon_along.values - data.along.values[0]
        axes.plot(
            along,
            data.photon_height,
            ".",
            color="0.6",
            markersize=2,
            markeredgewidth=0,
            zorder=0,
            rasterized=True,
        )
    if data[name].notnull().any():
        axes.set_ylim(limits + 0.15 * np.ptp(limits) * np.array([-1, 1]))


def _map(values: Floats, label: str, colours: str, shown: tuple[float, float] | None, axes: Axes) -> None:
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, shown or (0.005, 0.995)) if len(known) else (0, 1)
    image = axes.imshow(values, colours, vmin=low, vmax=high, interpolation="nearest")
    axes.figure.colorbar(image, ax=axes, label=label, pad=0.02)
    axes.set(xlabel="x (pixel)", ylabel="y (pixel)")


def _presence(values: Floats, axes: Axes) -> None:
    _map(values, "presence (probability)", "gray", None, axes)
    axes.images[0].set_clim(0, 1)


def _colour(layer: xr.Dataset, axes: Axes) -> None:
    axes.imshow(as_rgb(layer.reflectivity.values), interpolation="nearest")
    axes.set(xlabel="x (pixel)", ylabel="y (pixel)")


def _solid(data: xr.Dataset, axes: Axes) -> None:
    """An oblique projection, drawn from back to front."""
    stride = 1 + max(data.sizes["y"], data.sizes["x"]) // 120
    name = "distance" if "distance" in data else "depth"
    depth = data[name].values[..., ::stride, ::stride]
    y, x = (
        stride * np.broadcast_to(place, depth.shape)[np.isfinite(depth)]
        for place in np.indices(depth.shape[-2:])
    )
    depth = depth[np.isfinite(depth)]
    near, far = np.quantile(depth, [0.01, 0.99]) if len(depth) else (0, 1)
    away = ((depth - near) / (far - near or 1)).clip(-0.1, 1.1)
    order, reach = np.argsort(-away), 0.35 * max(data.sizes["y"], data.sizes["x"])
    size = (1.3 * 200 * stride / (4 * reach)) ** 2
    axes.scatter(
        (x + reach * away)[order],
        (y - 0.7 * reach * away)[order],
        min(size, 30),
        away[order],
        marker="s",
        linewidths=0,
    )
    axes.set(xlabel="x, shifted by depth (pixel)", ylabel="y, shifted by depth (pixel)", aspect=1)
    axes.invert_yaxis()


def _probes(data: xr.Dataset, axes: Axes) -> None:
    seen, fitted, time = data.probe_histogram.values, data.probe_fit.values, data.time.values
    gap = 1.15 * max(seen.max(), fitted.max(), 1)
    for place, (y, x) in enumerate(zip(data.probe_y.values, data.probe_x.values, strict=True)):
        base = gap * (len(seen) - 1 - place)
        axes.fill_between(time, base, base + seen[place], step="mid", color="0.7", linewidth=0)
        axes.plot(time, base + fitted[place], linewidth=1)
        axes.text(time[-1], base + 0.7 * gap, f"y {y}, x {x}", ha="right", fontsize="small")
    axes.set(xlabel=f"time ({data.time.units})", ylabel="count, stacked (photons)")
    axes.locator_params(nbins=5)


def _irf(data: xr.Dataset, axes: Axes) -> None:
    axes.plot(data.lag, 100 * data.irf.values.T)
    axes.set(xlabel=f"time after the depth ({data.lag.units})", ylabel="photons in each sample (%)")


def _histogram(data: xr.Dataset, axes: Axes) -> None:
    axes.fill_between(data.time, data.histogram, step="mid", color="0.8", label="seen")
    axes.plot(data.time, data.histogram_fit, linewidth=1, label="fitted")
    axes.plot(data.time, data.histogram_background, linewidth=1, label="background")
    axes.set(xlabel=f"time ({data.time.units})", ylabel=f"count ({data.histogram.units})", ylim=(0, None))
    axes.locator_params(nbins=5)
    axes.legend(frameon=False)
