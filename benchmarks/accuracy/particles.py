"""Fits of outlines."""

import numpy as np
import peers
from common import NAMED

from unseen import particles

from .harness import Figure, percent, seen
from .public import public
from .simulators import populations

PAPER = {"length_mean": 0.2, "length_sd": 0.1, "aspect_mu": 0.85, "aspect_sigma": 0.1}
CRAMER_RAO = np.array([0.00160, 0.00135, 0.00276, 0.00228])  # For those, from 4,000 outlines.


def observe(rng, axes, noise=0):
    return particles.Outlines(*(2 * populations.project(rng, axes, noise)).T)


def errors(samples, truth, **model):
    """Return (estimate, low, high) / truth - 1, each of shape (fit, quantity)."""
    ends = ["estimate", "low", "high"]
    rows = [particles.fit(outlines, **model).summary.loc[list(truth), ends] for outlines in samples]
    return np.moveaxis(np.array(rows, float), 2, 0) / list(truth.values()) - 1


def paper_case(effort):
    """The paper's case, with 4,000 outlines, given its distributions, body, pose and noise."""
    rng = effort.rng()
    samples = [observe(rng, populations.paper(rng, 4000) / 2) for _ in effort.seeds(30, 200)]
    estimate, low, high = errors(samples, PAPER, **NAMED)
    in_bounds = np.array(list(PAPER.values())) / CRAMER_RAO
    peer = ""
    if effort.has_peer("pyabc"):
        draws, weights = peers.pyabc_fit(samples[0]).get_distribution()
        spread = np.sqrt(np.cov(draws[["mean", "sd", "mu", "sigma"]].T, aweights=weights).diagonal())
        peer = f"pyABC {np.mean(spread / CRAMER_RAO):.2f}"
    yield Figure(
        "rms error over the Cramér-Rao bound", np.sqrt(np.mean((estimate * in_bounds) ** 2)), high=1.25
    )
    width = np.mean((high - low) * in_bounds) / 3.92
    yield Figure("posterior sd over that bound", width, 0.85, 1.25, peer)
    yield Figure("intervals that hold, %", percent((low < 0) & (high > 0)), 88, 99.5)


def five_populations(effort):
    """Five populations of unknown kind, with 4,000 noisy outlines; `orientation="isotropic"`."""
    rng = effort.rng()
    biases, inside = [], []
    for population in populations.POPULATIONS.values():
        truth = populations.truth(population(rng, 1_000_000))
        samples = [observe(rng, population(rng, 4000), 0.002) for _ in effort.seeds(3, 20)]
        estimate, low, high = errors(samples, truth, orientation="isotropic")
        biases.append(100 * estimate.mean(axis=0))
        inside.append((low < 0) & (high > 0))
    worst = dict(zip(truth, np.abs(biases).max(axis=0), strict=True))
    for quantity, limit in {"d32": 3, "mean_volume": 5, "mean_aspect": 3.5}.items():
        yield Figure(f"worst bias of {quantity}, %", worst[quantity], high=limit)
    yield Figure("intervals that hold, %", percent(inside), 85)


def at_random(effort):
    """Populations drawn at random, with one to three modes and any flatness; `orientation="isotropic"`."""
    for count in (30, 100, 500, 4000):
        inside = []
        for seed in effort.seeds(8, 200 if count < 100 else 60):  # Misses come five at a time there.
            rng = np.random.default_rng([seed, count])
            population = populations.random_population(rng)
            axes = population(rng, 100_000)
            outlines = observe(rng, population(rng, count), rng.choice([0, 0.02]) * np.quantile(axes, 0.05))
            _, low, high = errors([outlines], populations.truth(axes), orientation="isotropic")
            inside.append((low < 0) & (high > 0))
        yield Figure(
            f"intervals that hold with {count:,} outlines, %", percent(inside), 92 if effort.full else 80
        )


def coarse_few(effort):
    """A few drops ten times the size of the rest; `orientation="isotropic"`."""
    rng = effort.rng()
    for fine, coarse in [(1000, 6), (50_000, 150)]:
        diameter = rng.lognormal(np.log(np.repeat([20, 200], [fine, coarse])), 0.15)
        axes = populations.ellipsoids(diameter, rng.uniform(0.9, 1, diameter.size), np.zeros(diameter.size))
        error = errors(
            [observe(rng, axes)], {"dv50": populations.truth(axes)["dv50"]}, orientation="isotropic"
        )[0]
        yield Figure(f"{coarse} among {fine:,}: error of dv50, %", 100 * error.item(), -20, 20)


def sieved_sand(effort):
    """Sand of one size and every flatness; `orientation="isotropic"`."""
    rng = effort.rng()
    truth = populations.truth(populations.sieved(rng, 300_000))
    truth = {name: truth[name] for name in ("mean_volume", "mean_aspect")}
    samples = [observe(rng, populations.sieved(rng, 3000)) for _ in effort.seeds(3, 12)]
    for name, bias in zip(
        truth, errors(samples, truth, orientation="isotropic")[0].mean(axis=0), strict=True
    ):
        yield Figure(f"bias of {name}, %", 100 * bias, -3, 3)


def narrow_cuts(effort):
    """Three narrow cuts of elongated grains, sorted by sieves or by volume; `orientation="isotropic"`."""
    rng, biases, inside = effort.rng(), [], []
    for by_sieve in (True, False):
        truth = populations.truth(populations.three_cuts(rng, 300_000, by_sieve))
        samples = [observe(rng, populations.three_cuts(rng, 3000, by_sieve)) for _ in effort.seeds(2, 8)]
        estimate, low, high = errors(samples, truth, orientation="isotropic")
        biases.append(100 * estimate[:, list(truth).index("mean_aspect")].mean())
        inside.append((low < 0) & (high > 0))
    yield Figure("worst bias of mean_aspect, %", np.max(np.abs(biases)), high=3.5)
    yield Figure("intervals that hold, %", percent(inside), 85)


def quoted_figures(effort):
    """400 spheres in two modes; `body="sphere"`."""
    rng = effort.rng()

    def diameters(count):
        return rng.lognormal(np.log(rng.choice([40, 70], count, p=[0.7, 0.3])), 0.08)

    many = diameters(1_000_000)
    truth = {"mean_diameter": many.mean(), "sd_diameter": many.std(), "cv": many.std() / many.mean()}
    truth |= {"mode_1_diameter": many[many < 53].mean(), "mode_2_number": 0.3}
    samples = [particles.Outlines(diameters(400)) for _ in effort.seeds(10, 60)]
    _, low, high = errors(samples, truth, body="sphere")
    yield Figure("intervals that hold the mean, sd, cv and modes, %", percent((low < 0) & (high > 0)), 85)


def unknown_pose(effort):
    """Sand on a slide, drops in a flow and rising bubbles, with no settings."""
    rng = effort.rng()
    inside = []
    for _ in effort.seeds(1, 5):
        length = rng.lognormal(4, 0.3, 2000)
        width, short = length * rng.uniform([[0.6], [0.4]], [[0.98], [0.7]], (2, 2000))
        level = rng.normal(0, 0.1, 2000)
        for minor, hidden, angle in [
            (width, width * rng.uniform(0.55, 0.95, 2000), None),
            (short, short, level),
            (short, length, None),
            (short, length, level + np.pi / 2),
        ]:
            volume = {"mean_volume": np.pi / 6 * np.mean(length * minor * hidden)}
            _, low, high = errors([particles.Outlines(length, minor, angle=angle)], volume)
            inside.append(low < 0 < high)
    yield Figure("intervals that hold the mean volume, %", percent(inside), 90)


def rising_bubbles(effort):
    """Rising bubbles, seen from the side."""
    rng = effort.rng()
    for degrees in (5, 30):
        axes = populations.bubbles(rng, 4000)
        outlines, angle = populations.project_rising(rng, axes, np.radians(degrees))
        truth = {"d32": populations.truth(axes)["d32"]}
        error = errors([particles.Outlines(*(2 * outlines).T, angle=angle)], truth)[0].item()
        yield Figure(f"error of d32 at {degrees}° of tilt, %", 100 * error, -3, 3)


def noisy_spheres(effort):
    """Spheres whose noisy outlines have an aspect of 0.945."""
    rng = effort.rng()
    spheres = np.repeat(rng.lognormal(np.log(0.2), 0.35, (4000, 1)), 3, axis=1)
    yield Figure(
        "mean aspect", particles.fit(observe(rng, spheres, 0.006)).summary.estimate["mean_aspect"], 0.975
    )


@seen
def real_sand(effort):
    """Sand from micro-CT, projected; `orientation="isotropic"`."""
    rng = effort.rng()
    table = public("particles/truth3d/sand_hamburg.csv")
    axes = np.loadtxt(table, delimiter=",", skiprows=1, usecols=(3, 4, 5), encoding="utf-8") / 2
    truth = {name: populations.truth(axes)[name] for name in ("mean_volume", "mean_aspect")}
    estimate = errors([observe(rng, axes) for _ in range(6)], truth, orientation="isotropic")[0]
    for quantity, error in zip(truth, estimate.mean(axis=0), strict=True):
        yield Figure(f"error of {quantity}, %", 100 * error, -3, 3)


CASES = [
    paper_case,
    five_populations,
    at_random,
    coarse_few,
    sieved_sand,
    narrow_cuts,
    quoted_figures,
    unknown_pose,
    rising_bubbles,
    noisy_spheres,
    real_sand,
]
