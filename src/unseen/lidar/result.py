"""What a reconstruction returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..core import result
from ..core.diagnostics import as_diagnostics, note, warning
from ..core.display import Panel, summary_table
from ..core.result import variable, with_interval
from ..core.types import Floats, Ints, Mask
from .irf import FWHM_PER_SD
from .model.histograms import exposure, histograms
from .model.likelihood import expected_signal
from .model.window import Window
from .profiles import Track
from .scan import Scan

LIGHT_SPEED = 299_792_458.0
SHOWN_BINS, SHOWN_PHOTONS = 2000, 100_000


class Result(result.Result):
    """The scene behind a scan."""

    instrument = "lidar"
    headline = r"(layer_[12]_)?(surface|height|distance|depth)(_error)?"

    def panels(self) -> list[Panel]:
        from .plots import panels

        return panels(self.data)

    def write_exports(self, folder: Path) -> None:
        from .exports import write

        write(folder, self.data)


@dataclass(frozen=True)
class Surface:
    """One surface in each pixel, flat over pixels, with delays on a window's clock."""

    delay: Floats  # (3, pixel): the median, and the ends of its interval.
    mean: Floats
    reflectivity: Floats  # (3, pixel, band), likewise.
    presence: Floats | None = None
    mode: Floats | None = None
    breadth: Floats | None = None  # The standard deviation by which its return is broader than the pulse.

    @property
    def present(self) -> Mask:
        return np.ones(len(self.mean), bool) if self.presence is None else self.presence >= 0.5


def assemble(
    method: str,
    window: Window,
    surfaces: list[Surface],
    background: Floats,
    notes: Sequence[str],
    settings: dict[str, Any],
    hot: Mask | None = None,
    order: Ints | None = None,
) -> Result:
    """Put surfaces into the scan's own units. `background` is (3, pixel), in photons over the period.

    Layers come with their `order` in each pixel.
    """
    scan, image = window.scan, ("y", "x")
    layers = [_layer(window, surface) for surface in surfaces]
    data = layers[0]
    if order is not None:
        data = xr.concat(layers, "layer").isel(layer=xr.DataArray(order, dims=("layer", *image)))
    data.update(
        with_interval("background", image, background.reshape(3, *scan.shape), "photons", "stray photons")
    )
    data.update(_fit(window, surfaces, background[0]))
    if hot is not None:
        given = np.zeros(scan.shape, bool) if scan.bad_pixels is None else scan.bad_pixels
        fault = np.select([given, ~window.alive.reshape(scan.shape), hot], [3, 2, 1]).astype(np.int8)
        data["bad_pixel"] = variable(image, fault, "1", "0: sound; 1: hot; 2: dead; 3: given as bad")
    data["irf"] = variable(
        ("band", "lag"),
        np.broadcast_to(window.irf.samples, (data.sizes["band"], len(window.irf.lags))).copy(),
        "1",
        "impulse response",
    )
    data.coords["lag"] = variable("lag", window.irf.lags, scan.unit, "time after the depth")
    notes = [*scan.notes, *notes]
    if scan.track:
        data = _as_profile(data, scan, scan.track)
    elif scan.bin_width:
        metres = [
            data[f"depth{end}"].values * scan.bin_width * LIGHT_SPEED / 2 for end in ("", "_low", "_high")
        ]
        data.update(with_interval("distance", tuple(map(str, data.depth.dims)), metres, "m", "distance"))
        if scan.field_of_view:
            data["field_of_view"] = variable(
                (), scan.field_of_view, "degree", "angle across the image's width"
            )
    else:
        notes.append(
            note(
                "no-bin-width",
                f"No bin width was given, so depth is a delay in {scan.units}, not a distance.",
            )
        )
    return Result(method, _summary(data), data, as_diagnostics(notes), settings, scan.source)


def as_video(frames: list[Result | None]) -> Result:
    """Join the results of a film's frames, in which None stands for one with no photons.

    The summary and the diagnostics cover them all.
    """
    lit = [frame for frame in frames if frame]
    last = lit[-1].data
    images = [name for name, array in last.items() if "y" in array.dims]
    dark = xr.Dataset(
        {
            name: xr.full_like(
                last[name], np.nan if str(name).startswith(("depth", "distance", "breadth")) else 0
            )
            for name in images
        }
    )
    film = xr.concat([frame.data[images] if frame else dark for frame in frames], "frame")
    data = last.drop_vars(images).merge(film)
    by_code = {said.code: said for frame in lit for said in frame.diagnostics if said.code != "surface"}
    if len(empty := np.flatnonzero(film.depth.isnull().all(set(film.depth.dims) - {"frame"}))):
        said = f"No surface was found in {len(empty)} of the frames, of which frame {empty[0]} is the first."
        by_code["no-surface"] = warning("no-surface", said)
    said = note(
        "video",
        f"Each of {len(frames)} frames was helped by the one before. The histogram is the last one's.",
    )
    return replace(lit[0], summary=_summary(data), data=data, diagnostics=(said, *by_code.values()))


def _layer(window: Window, surface: Surface) -> xr.Dataset:
    scan, image = window.scan, ("y", "x")
    presence = np.ones(scan.pixels) if surface.presence is None else surface.presence.astype(float)
    present = surface.present
    # A cube's depths lie within its period. Tags may start anywhere, so there it is the pulse's peak.
    peak = (
        0 if scan.is_cube and scan.gate is None else window.irf.lags[window.irf.samples.argmax(axis=1).min()]
    )
    laps = (window.depth(surface.delay[0]) + peak - scan.edge) // scan.period

    def depth(delay: Floats) -> Floats:
        unwrapped = np.where(present, window.depth(delay) - laps * scan.period, np.nan)
        return unwrapped.reshape(*np.shape(delay)[:-1], *scan.shape)

    reflectivity = surface.reflectivity * np.array([present, presence > 0.975, presence > 0.025])[..., None]
    arrays = with_interval("depth", image, depth(surface.delay), scan.unit, "delay of the surface")
    arrays["depth_mean"] = variable(image, depth(surface.mean), scan.unit, "posterior mean of the delay")
    if surface.mode is not None:
        arrays["depth_mode"] = variable(image, depth(surface.mode), scan.unit, "marginal MAP of the delay")
    if surface.breadth is not None:
        breadth = np.where(present, FWHM_PER_SD * window.step * surface.breadth, np.nan).reshape(scan.shape)
        arrays["breadth"] = variable(image, breadth, scan.unit, "width at half height of the pulse's blur")
    arrays["presence"] = variable(image, presence.reshape(scan.shape), "1", "probability of a surface")
    shaped = reflectivity.reshape(3, *scan.shape, -1)
    return xr.Dataset(
        arrays | with_interval("reflectivity", (*image, "band"), shaped, "photons", "signal photons")
    )


def _as_profile(data: xr.Dataset, scan: Scan, track: Track) -> xr.Dataset:
    """Add heights, the places of the columns, and some of the photons for the picture."""
    heights = [track.datum - data[name].values for name in ("depth", "depth_high", "depth_low")]
    data.update(
        with_interval("height", tuple(map(str, data.depth.dims)), heights, "m", "height of the surface")
    )
    data.coords["along"] = variable("x", track.along, "m", "distance along the track")
    for name, degrees in track.position.items():
        data.coords[name] = variable("x", degrees, "degree", name)
    shown = np.random.default_rng(0).random(len(scan.times)) < SHOWN_PHOTONS / len(scan.times)
    column = scan.pixel_of_each[shown]
    data["photon_along"] = variable("photon", track.along[column], "m", "column of a photon that is kept")
    data["photon_height"] = variable("photon", track.datum[column] - scan.times[shown], "m", "its height")
    return data


def _probes(surface: Surface) -> Ints:
    """Return a sure pixel, a typical one and a doubtful one."""
    pixels = np.flatnonzero(surface.present) if surface.present.any() else np.arange(len(surface.present))
    pixels = pixels[:: 1 + len(pixels) // 10_000]
    ranked = pixels[np.argsort(surface.delay[2, pixels] - surface.delay[1, pixels])]
    return np.asarray(ranked[(len(ranked) * np.array([0.02, 0.5, 0.98])).astype(int)])


def _by_pulse(surface: Surface, pulses: int) -> Floats:
    """Return the photons under each pulse. A stack's wavelengths have been laid on one."""
    photons = surface.reflectivity[0] * surface.present[:, None]
    return np.asarray(photons.reshape(len(photons), pulses, -1).sum(axis=2))


def _fit(window: Window, surfaces: list[Surface], background: Floats) -> dict[str, xr.Variable]:
    scan, lit = window.scan, exposure(window.scan, window.step)[0]
    stray = background.sum(dtype=float) * np.roll(
        window.ambient[: len(lit)], round((window.origin - scan.edge) / window.step)
    )
    stray = stray * (lit > 0)
    signal = sum(expected_signal(window, s.delay[0], _by_pulse(s, len(window.taps))) for s in surfaces)
    groups = np.arange(0, len(lit), 1 + len(lit) // SHOWN_BINS)
    duration = np.diff(np.minimum(np.r_[groups, len(lit)] * window.step, scan.period))
    curves = {
        "histogram": (histograms(scan, window.step)[0], "photons seen, over all pixels"),
        "histogram_fit": (signal + stray * lit, "photons that the fit expects"),
        "histogram_background": (stray * lit, "stray photons that the fit expects"),
    }
    arrays = {
        name: variable("time", np.add.reduceat(counts, groups) / duration, f"photons per {scan.unit}", words)
        for name, (counts, words) in curves.items()
    }
    probes = _probes(surfaces[0])
    place = scan.edge + window.step * np.r_[groups, len(lit)]
    own = [slice(scan.starts[n], scan.starts[n + 1]) for n in probes]
    seen = [np.histogram(scan.times[span], place, weights=scan.counts[span])[0] for span in own]
    fitted = [
        background[n] * stray * lit / max(stray @ lit, 1e-30)
        + sum(expected_signal(window, s.delay[0, [n]], _by_pulse(s, len(window.taps))[[n]]) for s in surfaces)
        for n in probes
    ]
    row, column = np.divmod(probes, scan.shape[1])
    return arrays | {
        "probe_y": variable("probe", row, "1", "row of a pixel whose histogram is kept"),
        "probe_x": variable("probe", column, "1", "its column"),
        "probe_histogram": variable(
            ("probe", "time"), np.array(seen, float), "photons", "photons seen in it"
        ),
        "probe_fit": variable(
            ("probe", "time"), np.add.reduceat(fitted, groups, axis=1), "photons", "photons expected"
        ),
        "time": variable("time", scan.edge + groups * window.step + duration / 2, scan.unit, "time"),
    }


def _summary(data: xr.Dataset) -> pd.DataFrame:
    none = (np.nan, np.nan)
    rows = {
        "pixels": (
            data.sizes["y"] * data.sizes["x"],
            *none,
            "1",
            f"{data.sizes['y']} rows of {data.sizes['x']}",
        )
    }
    layers = data.sizes.get("layer")
    for place in range(layers or 1):
        layer, prefix = (data.isel(layer=place), f"layer_{place + 1}_") if layers else (data, "")
        present = np.isfinite(layer.depth.values)
        rows[f"{prefix}surface"] = (100 * present.mean(), *none, "%", "pixels that hold a surface")
        if not present.any():
            continue
        name = next(name for name in ("height", "distance", "depth") if name in layer)
        middle, low, high = (layer[name + end].values[present] for end in ("", "_low", "_high"))
        unit = layer[name].units
        rows[prefix + name] = (np.median(middle), *none, unit, "median over those pixels")
        rows[f"{prefix}{name}_error"] = (
            np.median(high - low) / 2,
            *none,
            unit,
            "median half-width of the 95 % interval",
        )
        photons = layer.reflectivity.values[present].sum(axis=-1).mean()
        rows[f"{prefix}signal"] = (photons, *none, "photons", "mean signal in those pixels")
    rows["background"] = (data.background.values.mean(), *none, "photons", "mean stray light in a pixel")
    return summary_table(rows)
