import numpy as np
import pytest

from unseen import particles
from unseen.particles.model.population import Population, Scales, describe
from unseen.particles.model.projection import OBLATE, PROLATE, unit_axes


def test_outline_matches_the_projected_shape_matrix(rng):
    axes, frames = rng.uniform(0.1, 3, (200, 3)), np.linalg.qr(rng.normal(size=(200, 3, 3))).Q
    plane = frames[..., :2]
    minor, major = np.sqrt(np.linalg.eigvalsh(np.einsum("kia,ki,kib->kab", plane, axes**2, plane))).T
    assert np.allclose(particles.project(axes, 5 * frames[..., 2]), [major, minor])


@pytest.mark.parametrize("body", [PROLATE, OBLATE])
def test_surface_is_four_times_the_mean_shadow(rng, body):
    axes = unit_axes(np.array([0.3]), np.array([body.flatness]))
    major, minor = particles.project(axes, rng.normal(size=(200_000, 3)))
    one = Population(
        np.zeros(1), np.ones((1, 1, 1)), np.ones((1, 1)), np.broadcast_to(axes, (1, 1, 1, 3, 3)), np.zeros(1)
    )
    described = describe(one, Scales(np.linspace(-1, 1, 21), np.linspace(0, 1, 5)))
    assert described.figures["mean_surface"][0] == pytest.approx(np.pi * np.mean(major * minor), rel=3e-3)
