"""The published priors on reflectivity: pixels fall into clusters, and each cluster has its own
distribution.
"""

import warnings

import numpy as np
from scipy.ndimage import uniform_filter
from scipy.special import gammaln

from ...core.types import Floats, Ints

CLUSTERS = 7
PATCH_PHOTONS = 250  # A tolerance. Fainter patches are clustered by their noise, and not by their colour.
SHAPES = np.geomspace(1.01, 300, 30)  # The gamma shapes tried. Equation 7 keeps them above 1.
SAMPLE = 4000  # Pixels that are enough to place the clusters.


def cluster(photons: Floats, rng: np.random.Generator) -> Ints:
    """Group pixels by k-means on local means of their photons, shape (y, x, band)."""
    from scipy.cluster.vq import kmeans2, vq

    side = int(np.clip(np.sqrt(PATCH_PHOTONS / max(photons.sum(axis=2).mean(), 1e-3)), 3, 15)) | 1
    local = uniform_filter(photons, (side, side, 1)).reshape(-1, photons.shape[2]).astype(float)
    sample = np.unique(local[rng.integers(len(local), size=SAMPLE)], axis=0)
    with warnings.catch_warnings(action="ignore"):  # An empty cluster does no harm.
        centres, _ = kmeans2(sample, min(CLUSTERS, len(sample)), minit="++", rng=rng)
    return np.unique(vq(local, centres)[0], return_inverse=True)[1]


def fit_gamma(counts: Floats, *, hyperprior: bool = True) -> tuple[float, float]:
    """Return the shape and scale of the gamma distribution of Poisson means that best explains some counts.

    The means are integrated out, since maximising over them too makes the distribution collapse to a point.
    """
    resolution = max(0.05, counts.max() / 500)
    tally = np.bincount(np.round(counts / resolution).astype(int))
    values, tally = resolution * np.flatnonzero(tally), tally[tally > 0]
    shape, size, total = SHAPES, len(counts), counts.sum(dtype=float) + 1e-3
    # With equation 7's inverse gamma (1.01, 0.5), the best scale for each shape solves a quadratic.
    power, pull = (2.01, 0.5) if hyperprior else (0.0, 0.0)
    a, b = size * shape + power, total + pull - power
    scale = (b + np.sqrt(b**2 + 4 * a * pull)) / (2 * a)
    score = gammaln(values + shape[:, None]) @ tally - size * gammaln(shape)
    score += total * np.log(scale) - (total + size * shape) * np.log1p(scale)
    if hyperprior:
        score += np.log(shape) - shape / 0.5 - power * np.log(scale) - pull / scale
    return float(shape[np.argmax(score)]), float(scale[np.argmax(score)])


def cluster_gamma(photons: Floats, member: Ints) -> tuple[Floats, Floats]:
    """Return the mean and variance of each reflectivity under C-Gamma, equation 6."""
    fitted = np.array([[fit_gamma(band) for band in photons[member == c].T] for c in range(member.max() + 1)])
    shape, rate = fitted[member, :, 0] + photons, 1 + 1 / fitted[member, :, 1]
    return shape / rate, shape / rate**2


def cluster_dirichlet(photons: Floats, member: Ints) -> tuple[Floats, Floats]:
    """Return the same under C-Dirichlet: a gamma brightness, shared out by a Dirichlet distribution per
    cluster.
    """
    total = photons.sum(axis=1, keepdims=True)
    brightness, brightness_variance = cluster_gamma(total, member)
    weights = (
        np.array([_fit_dirichlet(photons[member == c]) for c in range(member.max() + 1)])[member] + photons
    )
    strength = weights.sum(axis=1, keepdims=True)
    share = weights / strength
    share_square = share * (weights + 1) / (strength + 1)
    return brightness * share, (brightness_variance + brightness**2) * share_square - (
        brightness * share
    ) ** 2


def _fit_dirichlet(photons: Floats) -> Floats:
    photons = photons[:: 1 + len(photons) // 500].astype(float)
    weights = SHAPES[:, None] * (photons.sum(axis=0) + 0.5) / (photons.sum() + 0.5 * photons.shape[1])
    score = (gammaln(photons + weights[:, None]) - gammaln(weights[:, None])).sum(axis=(1, 2))
    score -= (gammaln(photons.sum(axis=1) + SHAPES[:, None]) - gammaln(SHAPES[:, None])).sum(axis=1)
    return np.asarray(weights[np.argmax(score)])
