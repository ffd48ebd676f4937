import numpy as np
import pytest
from scipy import stats

from unseen import particles
from unseen.particles.inference import fitting
from unseen.particles.model import distributions
from unseen.particles.model.bins import Bins, elongation_of, ratio_of
from unseen.particles.model.camera import Camera
from unseen.particles.model.forward import Forward, Selection, projection_kernel
from unseen.particles.model.orientation import Orientation
from unseen.particles.model.population import Grid
from unseen.particles.model.projection import OBLATE, PROLATE
from unseen.particles.simulation import BODIES

BINS = Bins(np.linspace(np.log(0.005), np.log(1.5), 56), 0.62)
GRID = Grid(BINS.log_size, ratio_of(np.linspace(elongation_of(0.5), 0, 33)))
LENGTH, ASPECT = stats.gamma(4, scale=0.05), stats.truncnorm(-3.5, 1.5, 0.85, 0.1)


def exact_density(a, b, body):
    """The density of an isotropic spheroid's outline, as one integral over the aspect."""
    nodes, weights = np.polynomial.legendre.leggauss(24)
    a, b = np.asarray(a)[..., None], np.asarray(b)[..., None]
    s = (a / b) ** 2 - 1 if body is PROLATE else 1 - (b / a) ** 2
    end = np.arccosh(np.sqrt(np.maximum((3 if body is PROLATE else 0.75) / s, 1)))
    stretch = s * np.cosh(end * (nodes + 1) / 2) ** 2
    if body is PROLATE:
        aspect = (1 + stretch) ** -0.5
        integrand = a / b**2 * LENGTH.pdf(b / aspect) * ASPECT.pdf(aspect) * aspect**2
    else:
        aspect = np.sqrt(np.maximum(1 - stretch, 0.01))
        integrand = b / a**2 * LENGTH.pdf(a) * ASPECT.pdf(aspect) / aspect
    return (integrand * end) @ weights / 2


def shares(body, noise=0.0):
    mass = distributions.normalised(
        GRID.log_mass(distributions.gamma, distributions.truncnorm, body, np.array([[0.2, 0.1, 0.85, 0.1]])),
        (1, 2),
    )
    forward = Forward(GRID, BINS, Camera.for_bins(BINS) if noise else None, Selection(), body, Orientation())
    return forward.counts(mass, np.log([noise or 1]))[0][0]


@pytest.mark.parametrize(
    ("body", "known"),
    [
        (PROLATE, [4.50943441, 0.61012405, 5.40724078, -4.50468577]),
        (OBLATE, [4.63237789, 0.32430131, 5.41550665, -4.9546677]),
    ],
)
def test_the_grid_matches_the_exact_likelihood(body, known):
    assert np.log(exact_density([0.2, 0.3, 0.1, 0.45], [0.19, 0.2, 0.099, 0.25], body)) == pytest.approx(
        known, abs=1e-5
    )
    mean, width = np.exp(BINS.log_size)[:, None], BINS.most_elongated / 32
    root = width * (np.arange(32) + 0.5)
    exact = (
        exact_density(mean * (1 + root**2), mean * (1 - root**2), body)
        * 4
        * mean**2
        * root
        * BINS.step
        * width
    )
    assert abs(shares(body) - exact).sum() < 0.012


@pytest.mark.parametrize("body", ["prolate", "triaxial"])
def test_noisy_counts_match_simulation(body):
    seen = BINS.count(particles.simulate(600_000, body=body, noise=0.008)[0]) / 600_000
    assert abs(shares(BODIES[body], 0.008) - seen).sum() < 0.04 < abs(shares(BODIES[body]) - seen).sum()


@pytest.mark.parametrize("body", BODIES.values())
def test_quadrature_has_converged(body):
    mass = ASPECT.pdf(GRID.aspect) * np.diff(GRID.aspect_edges)
    usual, fine = (
        mass @ projection_kernel(GRID.aspect_edges, body, Orientation(), BINS, views)[0].sum(axis=0)
        for views in (None, 40_000)
    )
    assert 4000 * np.sum((usual - fine) ** 2 / (fine + 1e-6)) / 2 < 0.2  # Nats lost on 4,000 outlines.


@pytest.mark.parametrize("size", [None, distributions.lognormal])
def test_the_gradient_matches_finite_differences(rng, size):
    problem = fitting.Problem(
        particles.simulate(300, noise=0.005)[0], size, "flexible", None, None, Selection(0.02, 1)
    )
    best = fitting._solve(problem, Orientation(), "prolate").best
    root = np.linalg.cholesky(best.peak.covariance)
    here = best.peak.values + 0.5 * root @ rng.normal(size=len(root))
    moves = 0.02 * rng.normal(size=(5, len(root))) @ root.T
    rise = (best.posterior.log_density(here + moves) - best.posterior.log_density(here - moves)) / 2
    assert moves @ best.posterior.with_gradient(here[None])[1][0] == pytest.approx(rise, rel=0.05, abs=0.002)
