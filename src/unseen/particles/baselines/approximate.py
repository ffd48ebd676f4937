"""The published method: approximate Bayesian computation, after de Langlard et al. (2021)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import xarray as xr

from ...core.diagnostics import Diagnostic, note, warning
from ...core.errors import InputError, check_choice, check_positive, check_whole
from ...core.progress import progress
from ...core.result import INTERVAL, variable
from ...core.threads import one_blas_thread, spans
from ...core.types import Floats, Mask
from ..draws import MOST_RHAT, Draws
from ..model import distributions
from ..model.bins import Bins
from ..model.population import Description, Population, Scales, describe
from ..model.projection import SPHEROIDS, Body, unit_axes
from ..model.shapes import Shapes
from ..outlines import Outlines, usable
from ..result import Fit, Result, assemble
from ..simulation import observe
from .amap import density_peak
from .matching import matches, statistics_of

BURN_IN = 100
STEP = 1 / 8  # Of each side of the box: equation 28.
LOOK_AHEAD = 8  # Proposals tabulated at once. At the paper's acceptance rate, about six are used.
MOST_SIMULATED = 20_000  # Beyond this, sampling noise is nothing beside any workable tolerance.
DESCRIBED = 1000  # Draws turned into distributions.
SIMULATED = 100_000  # Outlines that show what the fit expects.
Test = Callable[[Floats, bool], Mask]


@dataclass(frozen=True)
class Prior:
    """Independent priors on a box, tabulated so that any distribution is quick to evaluate and to draw
    from.
    """

    knots: Floats  # (parameter, knot)
    log_density: Floats

    def at(self, points: Floats) -> Floats:
        tables = zip(points.T, self.knots, self.log_density, strict=True)
        return np.asarray(sum(np.interp(*table) for table in tables))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        tables = zip(distributions.normalised(self.log_density).cumsum(axis=1), self.knots, strict=True)
        return np.column_stack([np.interp(rng.random(count), *table) for table in tables])


def fit_abc(
    outlines: Outlines,
    *,
    size: Literal["gamma", "lognormal", "weibull"] | distributions.Distribution = "gamma",
    aspect: Literal["truncnorm", "beta"] | distributions.Distribution = "truncnorm",
    aspect_range: tuple[float, float] = (0.5, 1),
    body: Literal["prolate", "oblate"] = "prolate",
    prior: Mapping[str, Any] | None = None,
    tolerance: float = 0.2,
    steps: int = 50_000,
    statistics: int = 4,
    sampler: Literal["mcmc", "rejection"] = "mcmc",
    bandwidth: Literal["cross-validated", "silverman"] = "cross-validated",
    seed: int = 0,
) -> Result:
    """Fit spheroids that point every way, by the ABC of de Langlard et al. (2021).

    In the summary, `estimate` is the approximate posterior mean (APM) and `mode` its maximum (AMAP).

    Parameters
    ----------
    outlines
        What was seen.
    size
        Law of the longest axis: "gamma", "lognormal", "weibull", or your own `log_density(x, mean, sd)`.
    aspect
        Law of shortest over longest axis: "truncnorm", "beta", or your own `log_density(x, mu, sigma)`.
    aspect_range
        The aspects that can occur.
    body
        "prolate" or "oblate".
    prior
        For any of length_mean, length_sd, aspect_mu and aspect_sigma: a range (low, high), or a distribution
        with a `logpdf`, such as SciPy's. The others are uniform on the paper's box.
    tolerance
        The largest relative gap allowed between a simulated statistic and the observed one.
    steps
        How many proposals.
    statistics
        3, 4 or 5 of: mean and sd of the major axis, mean and sd of minor / major, mean area.
    sampler
        "mcmc" or "rejection".
    bandwidth
        For AMAP's kernel density: "cross-validated" or "silverman".
    seed
        Of the random numbers.
    """
    settings = {name: value for name, value in locals().items() if name not in ("outlines", "prior")}
    settings["prior"] = prior and dict(prior)
    check_choice("body", body, SPHEROIDS)
    check_choice("statistics", statistics, (3, 4, 5))
    check_choice("sampler", sampler, ("mcmc", "rejection"))
    check_choice("bandwidth", bandwidth, ("cross-validated", "silverman"))
    check_positive(tolerance=tolerance)
    check_whole("steps", steps, 100, 100_000_000)
    check_whole("seed", seed, 0)
    distributions.check_aspect_range(aspect_range)
    outlines, rng = usable(outlines), np.random.default_rng(seed)
    observed = statistics_of(outlines)
    if observed[1] < 1e-9 * observed[0] or observed[3] < 1e-9:
        raise InputError("The outlines all have one size or one shape, so ABC has no spread to match.")
    belief = _prior(outlines, observed, aspect_range, prior or {})
    reach = (outlines.minor.min() / 4, 4 * outlines.major.max())
    lengths = distributions.Tabulated(distributions.of_size(size), np.geomspace(*reach, 257))
    aspects = distributions.Tabulated(
        distributions.of_aspect(aspect, aspect_range), np.linspace(*aspect_range, 129)
    )

    def test(proposals: Floats, first_only: bool) -> Mask:
        tables = lengths.mass(*proposals.T[:2]), lengths.edges, aspects.mass(*proposals.T[2:]), aspects.edges
        count = min(len(outlines), MOST_SIMULATED)
        return matches(
            rng, *tables, body == "oblate", count, observed[:statistics], float(tolerance), first_only
        )

    with one_blas_thread():
        if sampler == "mcmc":
            draws, accepted = _chain(rng, test, belief, observed[:4], steps)
        else:
            draws, accepted = _rejection(rng, test, belief, steps)
        if accepted < 10:
            raise InputError(
                f"Only {accepted} of {steps:,} proposals matched the outlines. Raise the tolerance or the "
                "steps, or widen aspect_range."
            )
        peak = density_peak(draws, bandwidth)
    notes = [
        note(
            "body",
            f"Assumed: {body} spheroids that point every way, measured without noise, with aspects from "
            f"{aspect_range[0]:g} to {aspect_range[1]:g}.",
        ),
        note(
            "acceptance",
            f"{accepted / steps:.1%} of {steps:,} proposals were accepted at tolerance {tolerance:g}. The "
            "intervals reflect that tolerance more than the data; `fit` gives far tighter ones.",
        ),
    ]
    if beyond := np.sum(outlines.ratio < aspect_range[0]):
        notes.append(
            warning(
                "aspect-range",
                f"Outlines longer than aspect_range allows: {beyond:,}. Lower its first value.",
            )
        )
    mixing = _mixing(draws, notes)
    result = _result(rng, outlines, (lengths, aspects), SPHEROIDS[body], draws, peak, notes, settings)
    result.data.update(mixing | {"acceptance_rate": xr.Variable((), accepted / steps, {"units": "1"})})
    return result


def _prior(
    outlines: Outlines, observed: Floats, aspect_range: tuple[float, float], given: Mapping[str, Any]
) -> Prior:
    roundest = min(outlines.ratio.max(), aspect_range[1])
    if roundest <= aspect_range[0]:
        raise InputError(f"Every outline is longer than aspect_range allows. Start it below {roundest:.2g}.")
    box = [(0, outlines.major.max()), (0, 3 * observed[1]), (aspect_range[0], roundest), (0, 3 * observed[3])]
    knots, densities = [], []
    for name in given:
        check_choice("A name in prior", name, distributions.PARAMETERS)
    for name, side in zip(distributions.PARAMETERS, box, strict=True):  # Equation 27.
        choice = given.get(name, side)
        is_distribution = hasattr(choice, "logpdf")
        if not is_distribution and not (np.shape(choice) == (2,) and 0 <= choice[0] < choice[1] < np.inf):
            raise InputError(f"The prior of {name} must be a range with 0 <= low < high, or have a logpdf.")
        low, high = side if is_distribution else choice
        knots.append(np.linspace(low, high, 20_002)[1:-1])
        densities.append(
            np.fmax(choice.logpdf(knots[-1]), distributions.LOG_ZERO) if is_distribution else 0 * knots[-1]
        )
        if densities[-1].max() <= distributions.LOG_ZERO:
            raise InputError(f"The prior of {name} rules out all of {side[0]:.4g} to {side[1]:.4g}.")
    return Prior(np.array(knots), np.array(densities))


def _chain(
    rng: np.random.Generator, test: Test, prior: Prior, start: Floats, steps: int
) -> tuple[Floats, int]:
    """Algorithm 1. Until one is accepted all proposals leave the same state, so several are made at once."""
    low, high = prior.knots[:, 0], prior.knots[:, -1]
    state, side = np.clip(start, low, high), high - low
    states = np.empty((BURN_IN + steps, len(state)))
    step = accepted = 0
    for stretch in progress(spans(len(states), 500), "Running the chain"):
        while step < stretch.stop:
            moved = state + STEP * side * rng.uniform(
                -1, 1, (min(LOOK_AHEAD, stretch.stop - step), len(state))
            )
            proposals = high - abs(side - abs(moved - low))  # Reflection keeps the proposal symmetric.
            log_prior = prior.at(np.vstack([proposals, state]))
            allowed = np.flatnonzero(log_prior[:-1] + rng.exponential(size=len(moved)) >= log_prior[-1])
            taken = allowed[test(proposals[allowed], True)]
            stay = taken[0] if len(taken) else len(proposals)
            states[step : step + stay] = state
            step += stay
            if len(taken):
                states[step] = state = proposals[taken[0]]
                accepted += step >= BURN_IN
                step += 1
    return states[BURN_IN:], int(accepted)


def _rejection(rng: np.random.Generator, test: Test, prior: Prior, steps: int) -> tuple[Floats, int]:
    kept = []
    for stretch in progress(spans(steps, 1000), "Testing proposals"):
        proposals = prior.draw(rng, stretch.stop - stretch.start)
        kept.append(proposals[test(proposals, False)])
    return np.vstack(kept), sum(map(len, kept))


def _mixing(draws: Floats, notes: list[Diagnostic]) -> dict[str, Any]:
    """Return the effective sample size and R-hat of the chain's two halves, and note them."""
    from arviz_stats.base import array_stats

    halves = draws[: len(draws) // 2 * 2].T.reshape(draws.shape[1], 2, -1)
    with np.errstate(invalid="ignore", divide="ignore"):
        ess, rhat = array_stats.ess(halves), array_stats.rhat(halves)
    said = f"The least effective sample size is {ess.min():,.0f}, and the worst R-hat {rhat.max():.3f}."
    if ess.min() > 100 and rhat.max() < MOST_RHAT:
        notes.append(note("mixing", said))
    else:
        notes.append(warning("poor-mixing", f"{said} That is not enough to trust: run more steps."))
    return {
        name: xr.DataArray(values, {"parameter": list(distributions.PARAMETERS)}, attrs={"units": "1"})
        for name, values in (("ess", ess), ("rhat", rhat))
    }


def _result(
    rng: np.random.Generator,
    outlines: Outlines,
    tables: tuple[distributions.Tabulated, distributions.Tabulated],
    body: Body,
    draws: Floats,
    peak: Floats,
    notes: list[Diagnostic],
    settings: dict[str, Any],
) -> Result:
    lengths, aspects = tables
    log_length = np.log(lengths.edges[::2])
    edges = aspects.edges[None, ::4]
    shapes = Shapes(np.array([body.flatness]), edges, 0 * edges)
    step = log_length[1] - log_length[0]
    scales = Scales(
        log_length[0] + step * np.arange(int(np.log(edges.min()) / step) - 2, len(log_length) + 2), edges[0]
    )

    def described(parameters: Floats) -> Description:
        centre, spread, mu, sigma = parameters.T[..., None, None]
        log_mass = (
            distributions.log_density(lengths.distribution, np.exp(log_length)[:, None], centre, spread)
            + log_length[:, None]
        )
        mass = distributions.normalised(
            log_mass + distributions.log_density(aspects.distribution, shapes.aspect, mu, sigma), (1, 2)
        )
        ones = np.ones((len(mass), 1))
        found = describe(
            Population(log_length, mass, ones, shapes.axes(np.array([0, 0.5, 1]))[None], 0 * ones[:, 0]),
            scales,
        )
        found.figures.update(zip(distributions.PARAMETERS, parameters.T, strict=True))
        return found

    some = draws[:: 1 + len(draws) // DESCRIBED]
    mean, sd, mu, sigma = draws.mean(axis=0)
    length = lengths.draw(rng, mean, sd, SIMULATED)
    shape = unit_axes(aspects.draw(rng, mu, sigma, SIMULATED), np.full(SIMULATED, body.flatness))
    bins = Bins.around(outlines, aspects.edges[0])
    check = bins, bins.count(outlines), bins.count(observe(rng, shape * (length / shape[:, 0])[:, None]))
    found = Fit({body.name: Draws(described(some), 1, np.zeros(len(some)))}, [1.0], scales, check, np.mean)
    result = assemble("fit_abc", outlines, found, notes, settings)
    # The parameters cost nothing to keep, so they are given from the whole chain.
    summary, whole = result.summary, xr.Dataset(coords={"chain": [0], "draw": np.arange(len(draws))})
    for name, values in zip(distributions.PARAMETERS, draws.T, strict=True):
        summary.loc[name, ["estimate", "low", "high", "sd"]] = (
            values.mean(),
            *np.quantile(values, INTERVAL),
            values.std(),
        )
        whole[name] = variable(("chain", "draw"), values[None], summary.unit[name], summary.description[name])
    modes = {name: values[0] for name, values in described(peak[None]).figures.items()}
    summary.insert(4, "mode", summary.index.map(modes))
    return result if len(some) == len(draws) else replace(result, posterior=whole)
