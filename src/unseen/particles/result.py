"""What a fit of outlines returns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from ..core import result
from ..core.diagnostics import as_diagnostics, note
from ..core.display import Panel, summary_table
from ..core.result import INTERVAL, variable, with_interval
from ..core.types import Floats
from .model.bins import Bins, ratio_of
from .model.population import PERCENTILES, Description
from .outlines import Outlines, checked

# Each row's power of the unit of length, and its meaning. Diameters are of the sphere of equal volume.
ROWS = {
    **{f"d{p}": (1, f"{p} % of the particles, by number, are smaller") for p in PERCENTILES},
    **{f"dv{p}": (1, f"{p} % of the volume is in smaller particles") for p in PERCENTILES},
    "d32": (1, "Sauter mean diameter: mean d³ over mean d²"),
    "d43": (1, "mean diameter by volume: mean d⁴ over mean d³"),
    "mean_volume": (3, "mean volume of a particle"),
    "mean_surface": (2, "mean surface of a particle"),
    "surface_per_volume": (-1, "total surface over total volume"),
    "mean_aspect": (0, "mean of shortest over longest 3D axis"),
    "noise": (1, "standard deviation of a measured axis"),
    "length_mean": (1, "mean of the longest 3D axis"),
    "length_sd": (1, "standard deviation of the longest 3D axis"),
    "aspect_mu": (0, "centre of the law of aspect"),
    "aspect_sigma": (0, "spread of the law of aspect"),
}


class Result(result.Result):
    """The 3D population behind a set of outlines."""

    instrument = "particles"

    def panels(self) -> list[Panel]:
        from .plots import panels

        return panels(self.data, self.posterior)

    def write_exports(self, folder: Path) -> None:
        from .exports import write

        write(folder, self.summary, self.data)


def unit_of(row: str, unit: str) -> str:
    return {-1: f"1/{unit}", 0: "1", 1: unit, 2: f"{unit}²", 3: f"{unit}³"}[ROWS[row][0]]


def sphere_rule(outlines: Outlines) -> dict[str, float]:
    """Return the figures that come of taking each outline for a sphere of the same projected area."""
    order = np.argsort(outlines.diameter)
    diameter, weight = outlines.diameter[order], outlines.weight[order] / outlines.weight.sum()
    second, third, fourth = (weight @ diameter**power for power in (2, 3, 4))
    figures: dict[str, float] = {}
    for prefix, share in (("d", weight), ("dv", weight * diameter**3 / third)):
        below = share.cumsum() - share / 2
        figures |= {f"{prefix}{p}": float(np.interp(p / 100, below, diameter)) for p in PERCENTILES}
    return figures | {
        "d32": third / second,
        "d43": fourth / third,
        "mean_volume": np.pi / 6 * third,
        "mean_surface": np.pi * second,
        "surface_per_volume": 6 * second / third,
        "mean_aspect": 1.0,
    }


def describe(outlines: Outlines) -> Result:
    """Measure outlines, with no fit: their table, their 2D figures and the first frame."""
    unit, none = checked(outlines).unit_name, (np.nan, np.nan)
    as_spheres = sphere_rule(outlines)
    rows = {
        "outlines": (len(outlines), *none, "1", "how many were kept"),
        "outline_d50": (as_spheres["d50"], *none, unit, "median diameter of the circle of equal area"),
        "outline_d32": (as_spheres["d32"], *none, unit, "Sauter mean of that diameter"),
        "outline_ratio": (
            np.average(outlines.ratio, weights=outlines.weight),
            *none,
            "1",
            "mean minor / major",
        ),
    }
    notes = (
        *outlines.notes,
        note("outlines-only", "These figures describe the outlines in 2D. `fit` gives the particles in 3D."),
    )
    data = outlines.table().merge(outlines.picture or {})
    return Result("measure", summary_table(rows), data, as_diagnostics(notes), {}, outlines.source)


def assemble(
    method: str,
    outlines: Outlines,
    described: Description,
    parameters: dict[str, Floats],
    check: tuple[Bins, Floats, Floats],
    notes: Sequence[str],
    settings: dict[str, Any],
    modes: dict[str, float] | None = None,
) -> Result:
    """Gather the draws into a result. `check` holds the bins, and the observed and predicted counts."""
    unit = outlines.unit_name
    draws = described.figures | parameters
    summary = summary_table(
        {
            name: (values.mean(), *np.quantile(values, INTERVAL), unit_of(name, unit), ROWS[name][1])
            for name, values in draws.items()
        }
    )
    summary.insert(3, "sd", [values.std() for values in draws.values()])
    if modes:
        summary.insert(4, "mode", [modes[name] for name in draws])
    summary["sphere_rule"] = summary.index.map(sphere_rule(outlines))
    longest = max(map(len, draws.values()))
    posterior = {
        name: variable(("chain", "draw"), values[None], unit_of(name, unit), ROWS[name][1])
        for name, values in draws.items()
        if len(values) == longest
    }
    opening = note(
        "fitted", f"Fitted {len(outlines):,} outlines. Diameters are those of the sphere of equal volume."
    )
    return Result(
        method,
        summary,
        _distributions(described, unit)
        .merge(_check(*check, unit))
        .merge(outlines.table().merge(outlines.picture) if outlines.picture else {}),
        as_diagnostics([opening, *outlines.notes, *notes]),
        settings,
        outlines.source,
        xr.Dataset(posterior, {"chain": [0], "draw": np.arange(longest)}),
    )


def _band(draws: Floats) -> list[Floats]:
    return [draws.mean(axis=0), *np.quantile(draws, INTERVAL, axis=0)]


def _distributions(described: Description, unit: str) -> xr.Dataset:
    grid = described.grid
    arrays: dict[str, xr.Variable] = {}
    for kind, mass in (("number", described.by_size), ("volume", grid.by_volume(described.by_size))):
        density, below = _band(mass / grid.step), _band(mass.cumsum(axis=1) - mass / 2)
        arrays |= with_interval(f"{kind}_density", "diameter", density, "1", f"share of {kind} per unit ln d")
        arrays |= with_interval(
            f"{kind}_below", "diameter", below, "1", f"share of {kind} in smaller particles"
        )
    density = _band(described.by_aspect / np.diff(grid.aspect_edges))
    arrays |= with_interval("aspect_density", "aspect", density, "1", "share of number per unit aspect")
    coordinates = {
        "diameter": variable("diameter", np.exp(grid.log_size), unit, "volume-equivalent diameter"),
        "aspect": variable("aspect", grid.aspect, "1", "shortest over longest 3D axis"),
    }
    return xr.Dataset(arrays, coordinates)


def _check(bins: Bins, observed: Floats, predicted: Floats, unit: str) -> xr.Dataset:
    dims, edges = ("outline_size", "outline_ratio"), bins.elongation_edges
    arrays = {
        "observed": variable(dims, observed / observed.sum(), "1", "share of outlines seen"),
        "predicted": variable(
            dims, predicted / predicted.sum(), "1", "share of outlines that the fit expects"
        ),
    }
    coordinates = {
        dims[0]: variable(dims[0], np.exp(bins.log_size), unit, "mean of an outline's two axes"),
        dims[1]: variable(dims[1], ratio_of((edges[1:] + edges[:-1]) / 2), "1", "minor over major axis"),
    }
    return xr.Dataset(arrays, coordinates)
