import numpy as np
from accuracy.simulators import populations

from unseen import particles


def test_noisy_spheres_are_never_certain(rng):
    spheres = np.repeat(rng.lognormal(-1.6, 0.35, (2000, 1)), 3, axis=1)
    outlines = particles.Outlines(*(2 * populations.project(np.random.default_rng(0), spheres, 0.006)).T)
    assert particles.fit(outlines, orientation="isotropic").summary.low["mean_aspect"] < 0.99
