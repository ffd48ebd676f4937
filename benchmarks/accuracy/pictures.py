"""Outlines from pictures."""

import numpy as np

from unseen import particles

from .harness import Figure
from .simulators import frames


def d32(diameter, weight=1):
    return np.sum(weight * diameter**3) / max(np.sum(weight * diameter**2), 1e-9)


def backlit_bubbles(effort):
    """Rendered backlit bubbles."""
    rng = effort.rng()
    for count, cover, limit in [(130, 15, 3), (290, 30, 5)]:
        drawn, pictures = [], []
        for seed in effort.seeds(10, 40):
            a = np.minimum(rng.lognormal(np.log(12), 0.35, count), 60)
            ellipses = frames.scatter(a, a * rng.uniform(0.6, 1, count), (512, 512), rng)
            pictures.append(frames.render(ellipses, (512, 512), spot=0.4, seed=seed)[0])
            drawn.append(2 * np.sqrt(ellipses[:, 2] * ellipses[:, 3]))
        found = particles.measure(pictures)
        error = 100 * (d32(found.diameter, found.weight) / d32(np.concatenate(drawn)) - 1)
        yield Figure(f"error of d32 at {cover} % cover, %", error, -limit, limit)


CASES = [backlit_bubbles]
