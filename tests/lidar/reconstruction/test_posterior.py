"""The posterior's arithmetic, against plain sums over a fine grid."""

import numpy as np
import pytest
from scipy.stats import norm

from unseen import lidar
from unseen.lidar.model.window import open_window
from unseen.lidar.reconstruction.posterior import Gaussians, quantiles, times_likelihood


@pytest.mark.parametrize(("photons", "sd"), [(2, 1), (2, 12), (40, 0.5), (40, 6), (4000, 1)])
def test_the_product_of_prior_and_likelihood(photons, sd):
    time, grid = np.arange(200), np.arange(50, 150, 0.005)
    counts = np.round(photons * norm.pdf(time, 100.4, 3) * (photons > 2)) + np.isin(time, [30, 99, 102])
    scan = lidar.Scan.from_counts(counts[None, None])
    window = open_window(scan, lidar.gaussian_irf(3 * 2.3548), 1.0, np.ones(200, bool), 0)
    signal, start = counts.sum() - 1, float(window.depth(0))
    log_product = np.log1p(signal * norm.pdf(time, grid[:, None], 3) * 200) @ counts - signal
    log_product += norm.logpdf(grid, 100, sd)
    mass = np.exp(log_product - log_product.max())
    mean = np.average(grid, weights=mass)
    spread = np.average((grid - mean) ** 2, weights=mass) ** 0.5
    prior = Gaussians(np.zeros(1), np.array([100 - start]), np.array([sd**2.0]))
    found = times_likelihood(window, np.zeros(1, int), np.array([[signal]]), np.ones(1), prior)
    assert found.mean[0] + start == pytest.approx(mean, abs=0.15 * spread)
    assert found.variance[0] ** 0.5 == pytest.approx(spread, rel=0.15)
    assert found.log_mass[0] == pytest.approx(
        log_product.max() + np.log(0.005 * mass.sum()), abs=0.3, rel=1e-3
    )


def test_quantiles_of_a_mixture():
    share, mean, sd = np.array([[1, 0.7, 0.2, 0.1], [5, 0, 10, -40], [2, 1, 3, 0.5]])
    alone, mixed = quantiles(share, mean, sd, np.array([0, 1, 4]))
    assert alone == pytest.approx(norm.ppf([0.025, 0.5, 0.975], 5, 2), abs=0.01)
    assert norm.cdf(mixed[:, None], mean[1:], sd[1:]) @ share[1:] == pytest.approx(
        [0.025, 0.5, 0.975], abs=0.004
    )
