"""The pictures of a particle fit."""

from functools import partial

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from ..core.display import Panel
from .overlays import overlay

SHOWN_FRAMES = 4  # A unit of cost.
BAND = "The band holds the truth with 95 % probability."
CHECK = "Bars are the outlines seen, and the line is what the fit expects. They should agree."


def panels(data: xr.Dataset, posterior: xr.Dataset | None) -> list[Panel]:
    found = []
    if "contour" in data:
        shown = np.unique(np.linspace(0, data.sizes["view"] - 1, SHOWN_FRAMES).round().astype(int))
        caption = (
            "Green outlines were kept, and magenta left out. Every frame's overlay is among the exports."
        )
        found += [
            Panel(f"Outlines on frame {frame}", caption, partial(_overlay, data, frame)) for frame in shown
        ]
    elif "frame" in data:  # As 0.1.0 stored it.
        found.append(
            Panel("Outlines on the first frame", "Green were kept, and red dropped.", partial(_frame, data))
        )
    if data.sizes.get("outline"):
        found.append(Panel("Outlines measured", "Each dot is one outline.", partial(_outlines, data)))
    if posterior is None:
        return found
    if "sample" in data.dims:
        return [
            Panel(f"{title}, before and after", BAND, partial(_both, data, name))
            for title, name in (
                ("Sizes by volume", "volume_density"),
                ("Sizes by number", "number_density"),
                ("Aspects", "aspect_density"),
            )
        ]
    found += [
        Panel("Size distribution", f"By number and by volume. {BAND}", partial(_sizes, data, "density")),
        Panel("Cumulative size", f"The share that is smaller. {BAND}", partial(_sizes, data, "below")),
        Panel("Aspect distribution", f"A sphere has aspect 1. {BAND}", partial(_aspects, data)),
    ]
    if "size_class" in data.dims:
        found.append(
            Panel(
                "Size classes",
                "The share of the volume in each, with its 95 % interval.",
                partial(_classes, data),
            )
        )
    if "observed" not in data:
        return found
    found += [
        Panel("Check: outline sizes", CHECK, partial(_check_sizes, data)),
        Panel("Check: outline shapes", CHECK, partial(_check_shapes, data)),
    ]
    pairs = [("d32", "mean_aspect"), ("length_mean", "length_sd"), ("aspect_mu", "aspect_sigma")]
    for x, y in pairs:
        if x in posterior and y in posterior:
            caption = "Each dot is one population that could have given these outlines."
            found.append(
                Panel(f"Posterior of {x} and {y}", caption, partial(_scatter, posterior[x], posterior[y]))
            )
    return found


def _overlay(data: xr.Dataset, frame: int, axes: Axes) -> None:
    width, height = data.view_size.values[frame]
    axes.imshow(overlay(data, frame), extent=(-0.5, width - 0.5, height - 0.5, -0.5))
    axes.set(xlabel="x (pixel)", ylabel="y (pixel)")


def _frame(data: xr.Dataset, axes: Axes) -> None:
    x, y = data.frame_x.values, data.frame_y.values
    axes.imshow(data.frame, "gray", extent=(x[0], x[-1], y[-1], y[0]))
    ellipses = EllipseCollection(
        data.drawn_major.values,
        data.drawn_minor.values,
        np.degrees(data.drawn_angle.values),
        units="xy",
        offsets=np.column_stack([data.drawn_x, data.drawn_y]),
        offset_transform=axes.transData,
        facecolors="none",
        edgecolors=["lime" if kept else "red" for kept in data.drawn_kept.values],
        linewidths=0.6,
    )
    axes.add_collection(ellipses, autolim=False)
    axes.set(xlabel="x (pixel)", ylabel="y (pixel)")


def _outlines(data: xr.Dataset, axes: Axes) -> None:
    some = data.isel(outline=slice(None, None, 1 + data.sizes["outline"] // 5000))
    axes.plot(some.major, some.minor / some.major, ".", markersize=3, alpha=0.5)
    _size_axis(
        axes, f"major axis ({data.major.units})", some.major.values.min() / 1.1, some.major.values.max() * 1.1
    )
    axes.set(ylabel="minor / major axis (ratio)")


def _curve(axes: Axes, data: xr.Dataset, name: str, label: str) -> None:
    x = data[data[name].dims[0]]
    axes.plot(x, data[name], label=label)
    axes.fill_between(x, data[f"{name}_low"], data[f"{name}_high"], alpha=0.25, linewidth=0)


def _size_axis(axes: Axes, label: str, low: float, high: float) -> None:
    axes.set(xscale="log", xlim=(low, high), xlabel=label)
    steps = (1,) if high / low > 300 else (1, 2, 5)
    axes.xaxis.set_major_locator(LogLocator(subs=steps) if high / low > 8 else MaxNLocator(5))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_locator(NullLocator())


def _sizes(data: xr.Dataset, form: str, axes: Axes) -> None:
    for kind in ("number", "volume"):
        _curve(axes, data, f"{kind}_{form}", f"by {kind}")
    if form == "below" and "sieve_below" in data:
        axes.plot(data.diameter, data.sieve_below, "--", label="passing that sieve")
    low, high = (
        np.interp(5e-4, data.number_below, data.diameter),
        np.interp(0.9995, data.volume_below, data.diameter),
    )
    _size_axis(axes, f"volume-equivalent diameter ({data.diameter.units})", low / 1.02, high * 1.02)
    axes.set(
        ylabel="share (per unit of ln d)" if form == "density" else "share smaller (fraction)", ylim=(0, None)
    )
    axes.legend(frameon=False)


def _both(data: xr.Dataset, name: str, axes: Axes) -> None:
    for sample in data["sample"].values:
        _curve(axes, data.sel(sample=sample), name, sample)
    if name == "aspect_density":
        axes.set(xlabel="shortest / longest 3D axis (ratio)", ylabel="share (per unit of aspect)")
    else:
        shown = data.diameter.values[data[name].max("sample") > 0.002 * data[name].max()]
        _size_axis(
            axes, f"volume-equivalent diameter ({data.diameter.units})", shown[0] / 1.05, shown[-1] * 1.05
        )
        axes.set(ylabel="share (per unit of ln d)")
    axes.set_ylim(0, None)
    axes.legend(frameon=False)


def _classes(data: xr.Dataset, axes: Axes) -> None:
    places = np.arange(data.sizes["size_class"])
    for kind, words, offset in (("volume", "by diameter", -0.2), ("sieve", "by sieve", 0.2)):
        axes.bar(places + offset, 100 * data[f"{kind}_share"], 0.4, label=words, alpha=0.7)
        axes.vlines(places + offset, 100 * data[f"{kind}_share_low"], 100 * data[f"{kind}_share_high"], "0.2")
    axes.set_xticks(places[1:] - 0.5, [f"{limit:g}" for limit in data.class_from.values[1:]])
    axes.set(xlabel=f"class limit ({data.class_from.units})", ylabel="share of the volume (%)")
    axes.legend(frameon=False)


def _aspects(data: xr.Dataset, axes: Axes) -> None:
    _curve(axes, data, "aspect_density", "")
    axes.set(xlabel="shortest / longest 3D axis (ratio)", ylabel="share (per unit of aspect)", ylim=(0, None))


def _compare(axes: Axes, shares: xr.Dataset, along: str) -> None:
    axes.fill_between(shares[along], 100 * shares.observed, step="mid", color="0.8", label="seen")
    axes.plot(shares[along], 100 * shares.predicted, label="fitted")
    axes.set(ylabel="outlines in each bin (%)", ylim=(0, None))
    axes.legend(frameon=False)


def _check_sizes(data: xr.Dataset, axes: Axes) -> None:
    _compare(axes, data[["observed", "predicted"]].sum("outline_ratio"), "outline_size")
    _size_axis(axes, f"mean of the two axes ({data.outline_size.units})", *data.outline_size.values[[0, -1]])


def _check_shapes(data: xr.Dataset, axes: Axes) -> None:
    _compare(axes, data[["observed", "predicted"]].sum("outline_size"), "outline_ratio")
    axes.set(xlabel="minor / major axis (ratio)")


def _scatter(x: xr.DataArray, y: xr.DataArray, axes: Axes) -> None:
    some = slice(None, None, 1 + x.size // 2000)
    axes.plot(x.values.ravel()[some], y.values.ravel()[some], ".", markersize=3, alpha=0.4)
    axes.locator_params(nbins=5)
    axes.set(
        **{
            f"{on}label": f"{v.name} ({'ratio' if v.units == '1' else v.units})"
            for on, v in zip("xy", (x, y), strict=True)
        }
    )
