"""What a fit of outlines returns."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ..core import result
from ..core.arrays import numeric
from ..core.diagnostics import as_diagnostics, note
from ..core.display import Panel, summary_table
from ..core.errors import InputError
from ..core.result import INTERVAL, variable, with_interval
from ..core.types import Floats
from .draws import Draws, interleaved, spanning
from .model.bins import Bins, ratio_of
from .model.modes import MOST_MODES, mode_figures, valleys
from .model.population import PERCENTILES, Description, Scales
from .outlines import Outlines, checked

# Each row's power of the unit of length, and its meaning. Diameters are of the sphere of equal volume.
ROWS = {
    **{f"d{p}": (1, f"{p} % of the particles, by number, are smaller") for p in PERCENTILES},
    **{f"dv{p}": (1, f"{p} % of the volume is in smaller particles") for p in PERCENTILES},
    **{
        f"sieve_d{p}": (1, f"{p} % of the volume has a smaller middle axis, and would pass this mesh")
        for p in PERCENTILES
    },
    "mean_diameter": (1, "mean diameter by number"),
    "sd_diameter": (1, "standard deviation of the diameter, by number"),
    "cv": (0, "coefficient of variation: sd_diameter / mean_diameter"),
    "span": (0, "(dv90 - dv10) / dv50"),
    "d32": (1, "Sauter mean diameter: mean d³ over mean d²"),
    "d43": (1, "mean diameter by volume: mean d⁴ over mean d³"),
    "mean_volume": (3, "mean volume of a particle"),
    "mean_surface": (2, "mean surface of a particle"),
    "surface_per_volume": (-1, "total surface over total volume"),
    "mean_length": (1, "mean of the longest 3D axis"),
    "mean_width": (1, "mean of the middle 3D axis"),
    "mean_aspect": (0, "mean of shortest over longest 3D axis"),
    "number_per_area": (-2, "particles in a unit of the viewed area"),
    "number_per_volume": (-3, "particles in a unit of the viewed volume"),
    "noise": (1, "standard deviation of a measured axis"),
    "strays": (0, "outlines that belong to no particle of the population"),
    "length_mean": (1, "mean of the longest 3D axis"),
    "length_sd": (1, "standard deviation of the longest 3D axis"),
    "aspect_mu": (0, "centre of the distribution of aspect"),
    "aspect_sigma": (0, "spread of the distribution of aspect"),
    **{
        f"mode_{number}_{name}": (power, f"{meaning} mode {number}, from the smallest")
        for number in range(1, MOST_MODES + 1)
        for name, power, meaning in [
            ("diameter", 1, "mean diameter of"),
            ("cv", 0, "coefficient of variation of"),
            ("number", 0, "share of the particles in"),
            ("volume", 0, "share of the volume in"),
        ]
    },
}
KINDS = {"number": "by number", "volume": "by volume", "sieve": "by volume, sized by the middle axis"}
# Results store a pose as its place here, so new ones go at the end.
POSES = [
    f"{orientation} {body}".removesuffix(" auto")
    for orientation in ("isotropic", "flat", "aligned")
    for body in ("auto", "prolate", "oblate", "triaxial", "spherical")
]


class Result(result.Result):
    """The 3D population behind a set of outlines."""

    instrument = "particles"
    headline = r"d32|d50|dv50|mean_aspect|outline.*|number_per_.*"

    def panels(self) -> list[Panel]:
        from .plots import panels

        return panels(self.data, self.posterior)

    def linked_files(self) -> list[str]:
        from .exports import overlay_names

        return overlay_names(self.data)

    def write_exports(self, folder: Path) -> None:
        from .exports import write

        write(folder, self.summary, self.data)


def unit_of(row: str, unit: str) -> str:
    power = ROWS[row][0]
    return ("1/" * (power < 0) + unit + {1: "", 2: "²", 3: "³"}[abs(power)]) if power else "1"


def sphere_rule(outlines: Outlines) -> dict[str, float]:
    """Return the figures that come of taking each outline for a sphere of the same projected area."""
    order = np.argsort(outlines.diameter)
    diameter, weight = outlines.diameter[order], outlines.weight[order] / outlines.weight.sum()
    mean, second, third, fourth = (weight @ diameter**power for power in (1, 2, 3, 4))
    sd = np.sqrt(weight @ (diameter - mean) ** 2)
    figures: dict[str, float] = {}
    for prefix, share in (("d", weight), ("dv", weight * diameter**3 / third)):
        below = share.cumsum() - share / 2
        figures |= {f"{prefix}{p}": float(np.interp(p / 100, below, diameter)) for p in PERCENTILES}
    return figures | {
        "mean_diameter": mean,
        "sd_diameter": sd,
        "cv": sd / mean,
        "span": (figures["dv90"] - figures["dv10"]) / figures["dv50"],
        "d32": third / second,
        "d43": fourth / third,
        "mean_volume": np.pi / 6 * third,
        "mean_surface": np.pi * second,
        "surface_per_volume": 6 * second / third,
        "mean_aspect": 1.0,
    }


def describe(outlines: Outlines) -> Result:
    """Measure outlines, with no fit: their table, their 2D figures and their frames."""
    unit = checked(outlines).unit_name
    rows: dict[str, tuple[object, ...]] = {
        "outlines": (len(outlines), np.nan, np.nan, "1", "how many were kept")
    }
    if outlines.weight.any():
        as_spheres = sphere_rule(outlines)
        ratio = np.average(outlines.ratio, weights=outlines.weight)
        rows |= {
            "outline_d50": (
                as_spheres["d50"],
                np.nan,
                np.nan,
                unit,
                "median diameter of the circle of equal area",
            ),
            "outline_mean": (as_spheres["mean_diameter"], np.nan, np.nan, unit, "mean of that diameter"),
            "outline_sd": (as_spheres["sd_diameter"], np.nan, np.nan, unit, "its standard deviation"),
            "outline_d32": (as_spheres["d32"], np.nan, np.nan, unit, "Sauter mean of that diameter"),
            "outline_ratio": (ratio, np.nan, np.nan, "1", "mean minor / major"),
        }
    evenly = (np.arange(2000) + 0.5) / 2000
    for name, draws in concentrations(outlines, evenly).items():
        rows[name] = (
            np.median(draws) * bool(len(outlines)),
            *np.quantile(draws, INTERVAL) * [bool(len(outlines)), 1],
            unit_of(name, unit),
            ROWS[name][1],
        )
    scope = note(
        "outlines-only", "These figures describe the outlines in 2D. `fit` gives the particles in 3D."
    )
    return Result(
        "measure",
        summary_table(rows),
        _measurements(outlines),
        as_diagnostics([*outlines.notes, scope]),
        {},
        outlines.source,
    )


def concentrations(outlines: Outlines, quantiles: Floats) -> dict[str, Floats]:
    """Return quantiles of the number in an area and in a volume, where the frames' size is known.

    The count is Poisson, so under Jeffreys's prior its rate is gamma. A false outline is one more doubt.
    """
    from scipy.special import gammaincinv

    if outlines.picture is None:
        return {}
    weight = outlines.weight
    confidence = outlines.table()["confidence"].values
    each = weight @ weight / weight.sum() if weight.any() else 1.0
    variance = each * (weight.sum() + each / 2) + (weight @ (1 - confidence) / 2) ** 2
    mean = weight.sum() + each / 2
    number = gammaincinv(mean**2 / variance, quantiles) * variance / mean
    found = {"number_per_area": number / float(outlines.picture.viewed_area)}
    if "viewed_depth" in outlines.picture:
        found["number_per_volume"] = found["number_per_area"] / float(outlines.picture.viewed_depth)
    return found


def _measurements(outlines: Outlines) -> xr.Dataset:
    axes = outlines.table().drop_vars([] if outlines.details is None else list(outlines.details))
    return axes.merge({} if outlines.picture is None else outlines.picture)


class Fit(NamedTuple):
    """What a method found."""

    poses: dict[str, Draws]  # The first gives the estimates.
    weights: list[float]
    scales: Scales
    check: tuple[Bins, Floats, Floats]  # With the observed and the predicted counts.
    middle: Callable[..., Floats] = np.median  # What an estimate is. A mean would follow a rare giant.


def class_edges(classes: Iterable[float] | None) -> list[float] | None:
    if classes is None:
        return None
    edges = np.unique(numeric("classes", list(classes) if isinstance(classes, Iterable) else [classes]))
    if not (len(edges) and edges[0] >= 0 and np.isfinite(edges[-1])):
        raise InputError("classes must hold at least one size, and none that is negative or infinite.")
    return [float(edge) for edge in edges if edge > 0]


def assemble(
    method: str, outlines: Outlines, found: Fit, notes: Sequence[str], settings: dict[str, Any]
) -> Result:
    """Gather the draws into a result."""
    unit, rng = outlines.unit_name, np.random.default_rng(settings["seed"])
    poses = list(found.poses.values())
    limits = valleys(poses[0].described, len(outlines))
    for draws in poses:
        draws.described.figures.update(mode_figures(draws.described, found.scales, limits))
        draws.described.figures.update(
            concentrations(outlines, (rng.permutation(len(draws.hidden)) + 0.5) / len(draws.hidden))
        )
    names = [name for name in ROWS if name in poses[0].described.figures]
    figures = spanning(
        poses, lambda described: np.column_stack([described.figures[name] for name in names]), found.middle
    )
    summary = summary_table(
        {
            name: (*ends, unit_of(name, unit), ROWS[name][1])
            for name, ends in zip(names, figures.T, strict=True)
        }
    )
    places = interleaved(
        rng, poses[0].chains, [len(draws.hidden) // draws.chains for draws in poses], found.weights
    )

    def chains(per_pose: Iterable[Floats], units: str, meaning: str) -> xr.Variable:
        return variable(("chain", "draw"), np.concatenate(list(per_pose))[places], units, meaning)

    posterior = xr.Dataset(
        {
            name: chains(
                (draws.described.figures[name] for draws in poses), unit_of(name, unit), ROWS[name][1]
            )
            for name in names
        },
        {"chain": np.arange(places.shape[0]), "draw": np.arange(places.shape[1])},
    )
    if method == "fit":
        numbers = (np.full(len(draws.hidden), POSES.index(name)) for name, draws in found.poses.items())
        posterior["pose"] = chains(
            numbers, "1", "; ".join(f"{number}: {name}" for number, name in enumerate(POSES))
        )
        posterior["hidden"] = chains(
            (draws.hidden for draws in poses), "1", "quantile of its prior that a hidden axis takes"
        )
    summary.insert(3, "sd", [float(posterior[name].values.std()) for name in names])
    summary["sphere_rule"] = summary.index.map(sphere_rule(outlines))
    data = xr.merge(
        [
            _distributions(poses, found.scales, unit),
            _classes(poses, found.scales, unit, settings.get("classes")),
            _check(*found.check, unit),
            xr.Dataset() if outlines.picture is None else _measurements(outlines),
        ]
    )
    opening = note(
        "fitted", f"Fitted {len(outlines):,} outlines. Diameters are those of the sphere of equal volume."
    )
    return Result(
        method,
        summary,
        data,
        as_diagnostics([opening, *outlines.notes, *notes]),
        settings,
        outlines.source,
        posterior,
    )


def _of_kind(kind: str, form: Callable[[Floats], Floats], described: Description) -> Floats:
    return form(described.shares[kind])


def _below(shares: Floats) -> Floats:
    return np.asarray(shares.cumsum(axis=1) - shares / 2)


def _distributions(poses: list[Draws], scales: Scales, unit: str) -> xr.Dataset:
    total = sum(shares.max(axis=0) for draws in poses for shares in draws.described.shares.values())
    first, last = np.flatnonzero(total > 1e-5)[[0, -1]]
    used = slice(max(first - 1, 0), last + 2)
    arrays: dict[str, xr.Variable] = {}
    for kind, words in KINDS.items():
        density = spanning(poses, partial(_of_kind, kind, np.asarray), np.mean)[:, used] / scales.step
        below = spanning(poses, partial(_of_kind, kind, _below), np.mean)[:, used]
        arrays |= with_interval(f"{kind}_density", "diameter", density, "1", f"share per unit ln d, {words}")
        arrays |= with_interval(f"{kind}_below", "diameter", below, "1", f"share that is smaller, {words}")
    density = spanning(poses, lambda described: described.by_aspect / np.diff(scales.aspect_edges), np.mean)
    arrays |= with_interval("aspect_density", "aspect", density, "1", "share of number per unit aspect")
    middles = (scales.aspect_edges[1:] + scales.aspect_edges[:-1]) / 2
    coordinates = {
        "diameter": variable(
            "diameter", np.exp(scales.log_diameter[used]), unit, "volume-equivalent diameter"
        ),
        "aspect": variable("aspect", middles, "1", "shortest over longest 3D axis"),
    }
    return xr.Dataset(arrays, coordinates)


def _classes(poses: list[Draws], scales: Scales, unit: str, edges: list[float] | None) -> xr.Dataset:
    """Return the share between each pair of limits, below the first and above the last."""
    if edges is None:
        return xr.Dataset()

    def in_classes(kind: str, described: Description) -> Floats:
        below = [np.interp(np.log(edges), scales.log_diameter, row) for row in _below(described.shares[kind])]
        return np.diff(below, prepend=0, append=1)

    arrays = {
        "class_from": variable("size_class", np.r_[0, edges], unit, "lower limit"),
        "class_to": variable("size_class", np.r_[edges, np.inf], unit, "upper limit"),
    }
    for kind, words in KINDS.items():
        shares = spanning(poses, partial(in_classes, kind), np.mean)
        arrays |= with_interval(f"{kind}_share", "size_class", shares, "1", f"share {words}")
    return xr.Dataset(arrays)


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
