"""Fit the coefficients that turn a region's signs into the probability that it is one whole particle.

python -m training.confidence

It runs the shipped network on drawings that it never saw, at every magnification, and prints the
COEFFICIENTS of src/unseen/particles/imaging/regions.py.
"""

import numpy as np
from scipy.special import expit

from unseen.particles.imaging.frames import halved
from unseen.particles.imaging.network import as_planes, predict
from unseen.particles.imaging.regions import parted, signs

from .rendering import draw

SEEDS = range(500_000, 500_400)
MATCH = 0.55, 0.8  # Between these intersections over union, a region goes from wrong to right.


def examples(seed):
    """Yield the signs of a drawing's regions, whether each is right, and its weight."""
    pixels, truth = draw(seed, 256, np.exp(np.random.default_rng(seed).uniform(np.log(3), np.log(40))))
    for octave in range(3):
        labels = parted(maps := predict(as_planes(pixels)))
        evidence, radius = signs(maps, labels)
        true = truth[2**octave // 2 :: 2**octave, 2**octave // 2 :: 2**octave]
        shared = np.zeros((labels.max() + 1, truth.max() + 1))
        np.add.at(shared, (labels, true), 1)
        overlap = shared / np.maximum(shared.sum(axis=0) + shared.sum(axis=1)[:, None] - shared, 1)
        counts = (radius > 1) & (np.arange(len(radius)) > 0)
        # A crowded drawing has a little more say than a sparse one, but not in proportion.
        weight = np.full(counts.sum(), (counts.sum() + 5) ** -0.5)
        yield evidence[counts], np.interp(overlap[counts, 1:].max(axis=1, initial=0), MATCH, (0, 1)), weight
        pixels = halved(pixels)


if __name__ == "__main__":
    found = [example for seed in SEEDS for example in examples(seed)]
    evidence, is_right, weight = map(np.concatenate, zip(*found, strict=True))
    coefficients = np.zeros(evidence.shape[1])
    for _ in range(12):  # Newton's method.
        chance = expit(evidence @ coefficients)
        curvature = (evidence.T * weight * chance * (1 - chance)) @ evidence
        coefficients += np.linalg.solve(curvature, evidence.T @ (weight * (is_right - chance)))
    print(f"COEFFICIENTS = np.array({coefficients.round(2).tolist()})")
