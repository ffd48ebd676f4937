"""Two samples side by side, and replicates pooled."""

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

import numpy as np
import xarray as xr

from ..core.diagnostics import Diagnostic, note, warning
from ..core.display import summary_table
from ..core.errors import InputError
from ..core.files import Source
from ..core.result import INTERVAL, variable, with_interval
from ..core.types import Floats
from .result import KINDS, Result

DRAWS = 4000  # A unit of cost.
SCATTER = (
    0.1  # A prior: the scale of a half-Cauchy distribution of the scatter of log figures between replicates.
)
NOT_COMPARED = ("noise", "strays", "pose", "hidden")


def compare(before: Result | Sequence[Result], after: Result | Sequence[Result]) -> Result:
    """Give the ratio of each figure, after over before, with its interval.

    Both samples are taken to lie in the same way, so doubt about the pose cancels.

    Parameters
    ----------
    before
        A fit, or several of replicates, which are pooled.
    after
        The same, of the other sample.

    Returns
    -------
    Result
        Its summary holds the ratios, and its data both distributions, over `sample`.
    """
    groups = [_fits(before), _fits(after)]
    names, poses = _in_common([*groups[0], *groups[1]])
    rng = np.random.default_rng(0)
    order = rng.random(DRAWS)
    first, second = (_pooled_logs(rng, fits, names, poses, order) for fits in groups)
    ratios = np.exp(second - first)
    rows = {name: ("1", f"after over before: {groups[0][0].summary.description[name]}") for name in names}
    every = [*groups[0], *groups[1]]
    samples = xr.concat([_curves(fits, every).merge(_classes(fits, every)) for fits in groups], "sample")
    samples["sample"] = variable("sample", ["before", "after"], "1", "which sample")
    low, high = np.quantile(ratios, INTERVAL, axis=0)
    changed = [name for name, one, other in zip(names, low, high, strict=True) if not one <= 1 <= other]
    notes = [
        note("changed", f"Changed: {', '.join(changed)}.")
        if changed
        else note("unchanged", "No figure has clearly changed.")
    ]
    if min(map(len, groups)) == 1:
        notes.append(
            note(
                "no-replicates",
                "A single sample cannot show the scatter between replicates, so the intervals leave it out.",
            )
        )
    source = Source(
        " against ".join(", ".join(fit.source.name or "a sample" for fit in fits) for fits in groups[::-1])
    )
    return _result("compare", ratios, rows, samples, [*notes, *_warnings(every)], source)


def pool(replicates: Sequence[Result]) -> Result:
    """Combine the fits of replicate samples. Their scatter goes into the intervals.

    The logarithm of each figure is Gaussian between replicates, and its mean is what is estimated.

    Returns
    -------
    Result
        With the rows that all the fits have.
    """
    fits = _fits(replicates)
    names, poses = _in_common(fits)
    rng = np.random.default_rng(0)
    order = rng.random(DRAWS)
    figures = np.exp(_pooled_logs(rng, fits, names, poses, order))
    rows = {name: (fits[0].summary.unit[name], fits[0].summary.description[name]) for name in names}
    notes = [
        note("pooled", f"Pooled {len(fits)} replicates. The intervals include their scatter."),
        *_warnings(fits),
    ]
    pooled = _result(
        "pool",
        figures,
        rows,
        _curves(fits, fits).merge(_classes(fits, fits)),
        notes,
        Source(", ".join(filter(None, (fit.source.name for fit in fits)))),
    )
    assert pooled.posterior is not None
    pooled.posterior["pose"] = variable(("chain", "draw"), poses[None], "1", "as in the fits")
    pooled.posterior["hidden"] = variable(("chain", "draw"), order[None], "1", "as in the fits")
    return pooled


def _fits(given: Result | Sequence[Result]) -> list[Result]:
    fits = list(given) if isinstance(given, Sequence) else [given]
    if not fits or not all(
        isinstance(fit, Result) and fit.posterior is not None and fit.method != "compare" for fit in fits
    ):
        raise InputError("Give the results of particles.fit: one for each sample, or a list of replicates.")
    if len({fit.method == "pool" for fit in fits}) > 1:
        raise InputError(
            "One of the replicates is itself a pool, and may hold the others. Give the fits alone."
        )
    for one, other in combinations(fits, 2):
        if one.summary.equals(other.summary):
            names = " and ".join(fit.source.name or "a sample" for fit in (one, other))
            raise InputError(f"Two replicates are the same fit: {names}. Give each sample once.")
    return fits


def _draws(fit: Result, name: str) -> Floats:
    """Results that know of one pose alone have neither `pose` nor `hidden`."""
    assert fit.posterior is not None
    return np.asarray(
        fit.posterior[name].values.ravel()
        if name in fit.posterior
        else np.zeros(fit.posterior.draw.size * fit.posterior.chain.size)
    )


def _in_common(fits: list[Result]) -> tuple[list[str], Floats]:
    """Return the figures that all the fits have, and a pose for each draw. It is NaN if they share none."""
    if len(units := {fit.data.diameter.units for fit in fits}) > 1:
        raise InputError(
            f"The fits are in different units: {', '.join(sorted(units))}. Read them with one --unit."
        )
    names = [
        str(name)
        for name in fits[0].summary.index
        if name not in NOT_COMPARED
        and all(fit.posterior is not None and name in fit.posterior for fit in fits)
    ]
    shared = reduce(np.intersect1d, [_draws(fit, "pose") for fit in fits])
    poses = np.concatenate([_draws(fit, "pose") for fit in fits]).astype(float)
    poses = poses[np.isin(poses, shared)]
    return names, np.random.default_rng(0).choice(poses, DRAWS) if len(poses) else np.full(DRAWS, np.nan)


def _pooled_logs(
    rng: np.random.Generator, fits: list[Result], names: list[str], poses: Floats, order: Floats
) -> Floats:
    """Return draws of the mean log figures, as (draw, figure). Fits are paired in pose and in hidden axis."""
    logs = np.empty((len(fits), DRAWS, len(names)))
    for fit, drawn in zip(fits, logs, strict=True):
        figures = np.log(np.column_stack([_draws(fit, name) for name in names]))
        for pose in np.unique(poses):
            wanted = (poses == pose) | np.isnan(pose)
            rows = np.flatnonzero((_draws(fit, "pose") == pose) | np.isnan(pose))
            hidden = _draws(fit, "hidden")[rows]
            # Take out what the hidden axis explains, and put it back at the value that all the fits share.
            trend = np.polynomial.polynomial.polyfit(
                hidden, figures[rows], 4 if np.ptp(hidden) and len(rows) > 20 else 0
            )
            rest = figures[rows] - np.polynomial.polynomial.polyval(hidden, trend).T
            drawn[wanted] = (
                rng.choice(rest, wanted.sum()) + np.polynomial.polynomial.polyval(order[wanted], trend).T
            )
    mean = logs.mean(axis=0)
    if len(fits) == 1:
        return np.asarray(mean)
    # A replicate's centre scatters by the variance between replicates, plus its own.
    centres = (logs - mean).mean(axis=1)
    own = (logs - mean).var(axis=1).mean(axis=0) * len(fits) / (len(fits) - 1)
    between = (SCATTER * np.tan(np.pi / 2 * (np.arange(400) + 0.5) / 400))[:, None] ** 2
    log_chance = -(len(fits) - 1) / 2 * np.log(between + own) - np.sum(centres**2, axis=0) / (
        2 * (between + own)
    )
    below = np.exp(log_chance - log_chance.max(axis=0)).cumsum(axis=0)
    scatter = np.array(
        [between[np.searchsorted(column, column[-1] * rng.random(DRAWS)), 0] for column in below.T]
    ).T
    return np.asarray(mean + np.sqrt(scatter / len(fits)) * rng.normal(size=mean.shape))


def _curves(fits: list[Result], every: list[Result]) -> xr.Dataset:
    """Return the replicates' mean distributions, in a band that holds all of theirs, on axes that reach
    `every` fit.
    """
    arrays = {}
    for axis, spaced, names in (
        ("diameter", np.geomspace, [f"{kind}_{form}" for kind in KINDS for form in ("density", "below")]),
        ("aspect", np.linspace, ["aspect_density"]),
    ):
        known = np.concatenate([fit.data[axis].values for fit in every])
        places = spaced(known.min(), known.max(), 200)
        arrays[axis] = xr.Variable(axis, places, fits[0].data[axis].attrs)
        for name in (name for name in names if all(name in fit.data for fit in every)):
            for end, combine in (("", np.mean), ("_low", np.min), ("_high", np.max)):
                beyond = 1 if name.endswith("below") else 0 if axis == "diameter" else None
                curves = [np.interp(places, fit.data[axis], fit.data[name + end], 0, beyond) for fit in fits]
                arrays[name + end] = xr.Variable(
                    axis, combine(curves, axis=0), fits[0].data[name + end].attrs
                )
    return xr.Dataset(arrays)


def _share_classes(fits: list[Result]) -> bool:
    return all("class_to" in fit.data and fit.data.class_to.equals(fits[0].data.class_to) for fit in fits)


def _classes(fits: list[Result], every: list[Result]) -> xr.Dataset:
    """Return the replicates' mean share in each size class, if `every` fit has the same classes.

    Each end of its interval joins, in quadrature, Student's interval for their scatter and the fits' own.
    That does not shrink with their number, since doubt about the pose is common to all.
    """
    from scipy.special import stdtrit

    if not _share_classes(every):
        return xr.Dataset()
    classes = fits[0].data[["class_from", "class_to"]]
    for name in (f"{kind}_share" for kind in KINDS):
        middle, low, high = (
            np.array([fit.data[name + end] for fit in fits]) for end in ("", "_low", "_high")
        )
        count, mean = len(fits), middle.mean(axis=0)
        scatter = (
            stdtrit(count - 1, INTERVAL[1]) * middle.std(axis=0, ddof=1) / np.sqrt(count) if count > 1 else 0
        )
        below, above = (np.hypot(end.mean(axis=0) - mean, scatter) for end in (low, high))
        ends = np.clip([mean, mean - below, mean + above], 0, 1)
        classes.update(with_interval(name, "size_class", ends, "1", fits[0].data[name].long_name))
    return classes


def _warnings(fits: list[Result]) -> list[Diagnostic]:
    warnings = [
        warning(said.code, f"{fit.source.name or 'One sample'}: {said}")
        for fit in fits
        for said in fit.diagnostics
        if said.level == "warning"
    ]
    if any("class_to" in fit.data for fit in fits) and not _share_classes(fits):
        said = (
            "The fits do not all have the same size classes, so none are given. Fit them with one --classes."
        )
        warnings.append(warning("classes-differ", said))
    if any(said.code == "no-scale" for fit in fits for said in fit.diagnostics):
        said = "Some pictures state no scale, so lengths are in pixels. That holds only at one magnification."
        warnings.append(warning("no-scale", said))
    return warnings


def _result(
    method: str,
    draws: Floats,
    rows: dict[str, tuple[str, str]],
    data: xr.Dataset,
    notes: list[Diagnostic],
    source: Source,
) -> Result:
    columns = dict(zip(rows, draws.T, strict=True))
    summary = summary_table(
        {name: (*np.quantile(values, [0.5, *INTERVAL]), *rows[name]) for name, values in columns.items()}
    )
    posterior = xr.Dataset(
        {name: variable(("chain", "draw"), values[None], *rows[name]) for name, values in columns.items()},
        {"chain": [0], "draw": np.arange(DRAWS)},
    )
    return Result(method, summary, data, tuple(notes), {}, source, posterior)
