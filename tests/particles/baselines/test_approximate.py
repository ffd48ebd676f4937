import numpy as np
import pytest
from scipy import stats

from unseen import InputError, particles
from unseen.particles.baselines.amap import density_peak
from unseen.particles.baselines.matching import matches, statistics_of
from unseen.particles.model import distributions

OUTLINES = particles.simulate(1000, seed=3)[0]


@pytest.mark.parametrize("body", ["prolate", "oblate"])
def test_matching_agrees_with_the_simulator(rng, body):
    observed = statistics_of(particles.simulate(200_000, body=body)[0])
    lengths = distributions.Tabulated(distributions.gamma, np.geomspace(1e-3, 3, 257))
    aspects = distributions.Tabulated(distributions.truncnorm, np.linspace(0.5, 1, 129))
    mean, sd, mu, sigma = np.array([[0.2, 0.1, 0.85, 0.1], [0.21, 0.1, 0.85, 0.1], [0.2, 0.1, 0.85, 0.11]]).T
    tables = lengths.mass(mean, sd), lengths.edges, aspects.mass(mu, sigma), aspects.edges
    assert matches(rng, *tables, body == "oblate", 200_000, observed, 0.015, False).tolist() == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("bandwidth", ["silverman", "cross-validated"])
def test_amap_finds_the_mode_of_a_skewed_density_despite_repeats(rng, bandwidth):
    draws = np.repeat(rng.gamma(3, [1, 10], (6000, 2)), rng.geometric(0.2, 6000), axis=0)
    assert density_peak(draws, bandwidth) / [1, 10] == pytest.approx([2, 2], abs=0.4)  # The mean is 3.


def test_the_two_samplers_agree():
    prior = {"length_mean": (0.12, 0.3), "length_sd": (0.06, 0.14)}
    chain, plain = (
        particles.fit_abc(OUTLINES, prior=prior, steps=8000, sampler=s) for s in ("mcmc", "rejection")
    )
    rows = list(distributions.PARAMETERS)
    assert np.all(abs(chain.summary.estimate - plain.summary.estimate)[rows] < 0.5 * plain.summary.sd[rows])
    assert chain.summary.estimate["length_mean"] == pytest.approx(0.2, abs=0.01)
    assert chain.data.ess.min() < 0.2 * chain.posterior.sizes["draw"] and plain.data.rhat.max() < 1.05
    assert float(plain.data.acceptance_rate) == plain.posterior.sizes["draw"] / 8000


@pytest.mark.parametrize("sampler", ["mcmc", "rejection"])
def test_a_sharp_prior_is_obeyed(sampler):
    fit = particles.fit_abc(
        OUTLINES, prior={"length_mean": stats.norm(0.22, 0.004)}, steps=20_000, sampler=sampler
    )
    assert fit.summary.loc["length_mean", "estimate"] == pytest.approx(0.22, abs=0.003)


def test_a_users_law_gives_what_its_named_twin_does():
    def own(aspect, mu, sigma):
        return -0.5 * ((aspect - mu) / sigma) ** 2

    named, given = (
        particles.fit_abc(OUTLINES, aspect=law, steps=500, statistics=5) for law in ("truncnorm", own)
    )
    assert np.allclose(named.summary.estimate, given.summary.estimate)


def test_the_fourth_statistic_narrows_the_spread_of_aspects():
    three, four = (
        particles.fit_abc(OUTLINES, steps=5000, statistics=n).summary.sd["aspect_mu"] for n in (3, 4)
    )
    assert four < three


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tolerance": 1e-6, "steps": 200}, "matched"),
        ({"size": "cauchy"}, "size"),
        ({"prior": {"x": (0, 1)}}, "prior"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        particles.fit_abc(OUTLINES, **options)


@pytest.mark.parametrize(
    ("major", "minor", "cause"),
    [
        ([1, 2], [1], "shape"),
        ([1, np.nan], [1, 1], r"major\[1\] is nan"),
        ([1, 1], [1, -1], "above zero"),
        (["a"], [1], "numbers"),
    ],
)
def test_bad_outlines(major, minor, cause):
    with pytest.raises(InputError, match=cause):
        particles.Outlines(major, minor)
