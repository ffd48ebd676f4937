import numpy as np
import pytest
from scipy import stats

from unseen import particles
from unseen.particles.inference import solving
from unseen.particles.model import distributions
from unseen.particles.model.bins import ELONGATIONS, Bins
from unseen.particles.model.camera import Camera
from unseen.particles.model.forward import Forward, Selection, projection_kernel
from unseen.particles.model.poses import Pose, weigh_angles
from unseen.particles.model.projection import OBLATE, PROLATE
from unseen.particles.model.shapes import Shapes

BINS = Bins(np.linspace(np.log(0.005), np.log(1.5), 56), 0.62)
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


def population(body):
    """Return the paper's population as a pose, its shapes, its masses and its mixture of flatnesses."""
    pose = Pose("isotropic", body)
    shapes = Shapes.of(pose, (0.5, 1), 32, by_look=False, by_length=True)
    length = np.exp(BINS.log_size)[:, None]
    mass = LENGTH.pdf(length) * length * ASPECT.pdf(shapes.aspect[0]) * np.diff(shapes.aspect_edges[0])
    mixture = stats.beta(2.75, 2.75).pdf(shapes.flatness) if body == "triaxial" else np.ones(1)
    return pose, shapes, (mass / mass.sum()).astype("f4")[None], mixture[None] / mixture.sum()


def shares(body, noise=0.0):
    pose, shapes, mass, mixture = population(body)
    forward = Forward(shapes, pose, BINS, Camera.for_bins(BINS) if noise else None, Selection())
    return forward.counts(mass, mixture, np.log([noise or 1]))[0][0]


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
    mean, width = np.exp(BINS.log_size)[:, None], BINS.most_elongated / ELONGATIONS
    root = width * (np.arange(ELONGATIONS) + 0.5)
    exact = (
        exact_density(mean * (1 + root**2), mean * (1 - root**2), body)
        * 4
        * mean**2
        * root
        * BINS.step
        * width
    )
    assert abs(shares(body.name) - exact).sum() < 0.012


@pytest.mark.parametrize("body", ["prolate", "triaxial"])
def test_noisy_counts_match_simulation(body):
    seen = BINS.count(particles.simulate(600_000, body=body, noise=0.008)[0]) / 600_000
    assert abs(shares(body, 0.008) - seen).sum() < 0.04 < abs(shares(body) - seen).sum()


@pytest.mark.parametrize("body", ["prolate", "oblate", "triaxial"])
def test_quadrature_has_converged(body):
    pose, shapes, mass, mixture = population(body)
    usual, fine = (
        np.einsum(
            "j,k,jkoc->c",
            mixture[0],
            mass[0].sum(axis=0),
            projection_kernel(shapes, pose, BINS, ELONGATIONS, *views)[0],
        )
        for views in ((), (60_000,))
    )
    assert 4000 * np.sum((usual - fine) ** 2 / (fine + 1e-6)) / 2 < 0.2  # Nats lost on 4,000 outlines.


@pytest.mark.parametrize("size", [None, distributions.lognormal])
def test_the_gradient_matches_finite_differences(rng, size):
    problem = solving.Problem(
        particles.simulate(300, noise=0.005)[0], size, "flexible", None, None, Selection(0.02, 1)
    )
    pose = Pose("isotropic", "auto")
    posterior, top, covariance, _ = solving.solve(problem, {pose: 1})[0][pose].best
    root = np.linalg.cholesky(covariance)
    here = top + 0.5 * root @ rng.normal(size=len(root))
    moves = 0.02 * np.vstack([rng.normal(size=(5, len(root))) @ root.T, np.eye(len(root))[-4:]])
    rise = (posterior.log_density(here + moves) - posterior.log_density(here - moves)) / 2
    assert moves @ posterior.with_gradient(here[None])[1][0] == pytest.approx(rise, rel=0.05, abs=0.002)


@pytest.mark.parametrize("concentration", [0, 4, 60])
def test_angles_give_the_concentration_of_the_poles(rng, concentration):
    poles = rng.normal(size=(200_000, 3))
    poles /= np.linalg.norm(poles, axis=1, keepdims=True)
    poles = poles[rng.random(len(poles)) < np.exp(concentration * (poles[:, 0] ** 2 - 1))][:1500]
    angle = 1 + np.arctan2(poles[:, 1], poles[:, 0]) + rng.normal(0, 0.04, len(poles))
    found = weigh_angles(particles.Outlines(2 + 0 * angle, 1 + 0 * angle, angle=angle))
    assert (found.log_odds > 0) == bool(concentration)
    assert not concentration or found[1:] == pytest.approx((concentration, 1), rel=0.15)
