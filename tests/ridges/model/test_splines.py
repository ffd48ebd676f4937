import itertools

import numpy as np
import pytest
from scipy.interpolate import BSpline
from scipy.stats import multivariate_normal

from unseen.ridges.model.splines import Prior, Smoothness, smooth
from unseen.ridges.timefreq import paths


@pytest.mark.parametrize("order", [1, 2, 4])
def test_the_smoother_matches_a_dense_gaussian_model(rng, order):
    time, weight, cutoff = np.arange(90.0), rng.uniform(5, 30, 90), 0.1
    seen, width = np.sin(time / 14) + rng.normal(size=90) / np.sqrt(weight), 1e3
    curve = smooth(
        0 * time, weight, weight * seen, Smoothness(order, cutoff), Prior((width,), 0, 2.0, (1, 4), 1)
    )
    step, size = curve.spacing, 89 // curve.spacing + 4
    basis = BSpline.design_matrix(time, step * np.arange(-3.0, size + 1), 3).toarray()
    sd = [width / np.sqrt(2 * np.pi)] + [
        2.0 * max(cutoff * step / 2, 4 * step / 90) ** m for m in range(1, order)
    ]
    sd += [(cutoff * step) ** order / np.sqrt(np.trace(basis.T * weight @ basis) / (size - 3))] * (
        size - order
    )
    rows = np.vstack(
        [np.diff(np.eye(size), m, axis=0)[: None if m == order else 1] for m in range(order + 1)]
    )
    root = basis @ np.linalg.inv(rows) * sd
    prior, total = root @ root.T, root @ root.T + np.diag(1 / weight)
    assert np.allclose(curve.values, prior @ np.linalg.solve(total, seen), atol=1e-5)
    posterior = np.diag(prior - prior @ np.linalg.solve(total, prior))
    assert np.allclose(curve.variance()[::step], posterior[::step], rtol=1e-3)
    likelihood = multivariate_normal(curve.values, np.diag(1 / weight)).logpdf(seen)
    assert likelihood - curve.cost == pytest.approx(multivariate_normal(cov=total).logpdf(seen), abs=1e-2)


def test_viterbi_finds_the_best_of_all_paths(rng):
    scores = rng.normal(-0.5, 2, (3, 3, 9)).astype(np.float32)
    scores[..., [0, 1, -2, -1]] = -99
    states, best = list(itertools.product(range(3), range(2, 7))), (-np.inf,)
    for first, last in itertools.combinations(range(4), 2):
        for path in itertools.product(states, repeat=last - first):
            total = sum(scores[first + t, j, f] for t, (j, f) in enumerate(path)) - paths.BIRTH * (
                (first > 0) + (last < 3)
            )
            for (i, g), (j, f) in itertools.pairwise(path):
                drift = abs(f - g - (i + j - 2))
                total -= 0.3 * (i - j) ** 2 + (paths.STRAY * drift if drift < 2 else np.inf)
            best = max(best, (total, first, [f for _, f in path]))
    first, bins = paths.best_path(scores, 0.3)
    assert (first, bins.tolist()) == best[1:]
