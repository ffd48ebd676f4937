import itertools

import numpy as np
import pytest

from unseen import InputError, lidar
from unseen.lidar.baselines import clusters, gibbs
from unseen.lidar.irf import as_irf
from unseen.lidar.model.likelihood import log_ratio, responsibilities
from unseen.lidar.model.window import FINE, open_window

SCAN, TRUTH = lidar.simulate((64, 64), bins=600, msc=10)


def wrong(result):
    return np.mean(~(abs(result.data.depth - TRUTH.depth) < 6))


def test_likelihood_and_claims_match_the_poisson_formula(rng):
    cube, irf = rng.poisson(0.3, (2, 3, 40)), as_irf(rng.random((2, 6)))
    window = open_window(lidar.Scan.from_counts(cube), irf, 1.0, np.ones(40, bool), 7)
    signal, stray = rng.uniform(1, 3, (6, 2)), rng.uniform(1, 3, 6)
    turned = np.roll(cube.reshape(6, 40), -7, axis=1)
    rates = np.pad(signal @ window.taps, ((0, 0), (0, 40 - window.taps.shape[1])))
    slow = [
        np.sum(turned * np.log1p(np.roll(rates, d, axis=1) * 40 / stray[:, None]), axis=1) for d in range(40)
    ]
    slow = np.transpose(slow) - signal.sum(axis=1, keepdims=True)
    assert np.allclose(log_ratio(window, np.arange(6), signal, stray), slow, atol=1e-4)
    lags = (np.arange(40) + 0.5 - 37.25) % 40  # A delay whose pulse wraps around.
    pulse = np.array(
        [np.interp(lags * FINE, np.arange(len(window.pulse)), band, right=0) for band in window.pulse.T]
    )
    shares = signal[..., None] * pulse / (signal @ pulse + stray[:, None] / 40)[:, None]
    assert np.allclose(
        responsibilities(window, np.full(6, 37.25), signal, stray).photons,
        (shares * turned[:, None]).sum(2),
        atol=1e-4,
    )


def test_gibbs_samples_the_total_variation_posterior(rng):
    likelihood, epsilon = rng.uniform(0.2, 1, (2, 2, 3)).astype(np.float32), 0.3
    exact = np.zeros(3)
    for a, b, c, d in itertools.product(range(3), repeat=4):  # In a 2 x 2 image each edge counts twice.
        variation = 2 * (abs(a - b) + abs(c - d) + abs(a - c) + abs(b - d))
        exact[a] += np.prod(likelihood.reshape(4, 3)[range(4), (a, b, c, d)]) * np.exp(-epsilon * variation)
    label, seen = np.zeros((2, 2), int), np.zeros(3)
    for _ in range(20_000):
        gibbs.sweep(rng, likelihood, likelihood.argmax(axis=2), label, epsilon)
        seen[label[0, 0]] += 1
    assert seen / seen.sum() == pytest.approx(exact / exact.sum(), abs=0.02)


def test_the_gamma_law_is_recovered_from_counts(rng):
    shape, scale = clusters.fit_gamma(rng.poisson(rng.gamma(3, 2, 20_000)).astype(float))
    assert (shape, shape * scale) == (pytest.approx(3, rel=0.12), pytest.approx(6, rel=0.02))


def test_the_simulator_has_the_stated_msc_and_sbr():
    assert SCAN.counts.sum() / SCAN.pixels == pytest.approx(10 + 10 / 1.4, rel=0.02)
    assert float(TRUTH.reflectivity.sum("band").mean()) == pytest.approx(10)


@pytest.mark.parametrize("options", [{}, {"prior": "dirichlet"}, {"coarse": 2, "draws": 2}])
def test_stochastic_em_beats_the_matched_filter(options):
    em, plain = lidar.stochastic_em(SCAN, TRUTH.irf, **options), lidar.matched_filter(SCAN, TRUTH.irf)
    assert wrong(em) < 0.04 and 0.04 < wrong(plain) < 0.4
    errors = [float(((r.data.reflectivity - TRUTH.reflectivity) ** 2).mean()) for r in (em, plain)]
    assert errors[0] < 0.5 * errors[1]
    assert float(abs(em.data.depth_mode - TRUTH.depth).median()) < 1.5
    assert ((em.data.depth_low <= TRUTH.depth) & (TRUTH.depth <= em.data.depth_high)).mean() > 0.85


def test_tags_with_no_background_give_the_peak_time(rng):
    tags = np.empty((12, 12), object)
    for place in np.ndindex(12, 12):
        tags[place] = np.round(rng.normal(4_500_000, 200, 30))
    depth = lidar.stochastic_em(lidar.Scan.from_tags(tags), lidar.gaussian_irf(471)).data.depth
    assert float(depth.mean()) == pytest.approx(4_500_000, abs=15)


@pytest.mark.parametrize(
    ("cube", "cause"),
    [
        (np.zeros((4, 4, 20)), "no photons"),
        (-np.ones((4, 4, 20)), "negative"),
        (np.full((4, 4, 20), np.nan), "is nan"),
        (np.ones(20), "shape"),
        (np.ones((4, 4, 2)), "too short"),
    ],
)
def test_bad_cubes(cube, cause):
    with pytest.raises(InputError, match=cause):
        lidar.Scan.from_counts(cube)
