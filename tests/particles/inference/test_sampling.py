import numpy as np
import pytest
from scipy.special import digamma, polygamma

from unseen.particles.inference import sampling
from unseen.particles.inference.laplace import Peak


class LogGamma:
    """The logs of five gamma variables. The smaller their shape, the less Gaussian they are."""

    sd = np.full(5, 100.0)

    def __init__(self, shape):
        self.shape, self.gradients = shape, 0

    def log_density(self, values):
        return np.sum(self.shape * values - np.exp(values), axis=1)

    def with_gradient(self, values):
        self.gradients += 1
        return self.log_density(values), self.shape - np.exp(values)

    def information(self, values):
        return self.shape * np.eye(5)


@pytest.mark.parametrize("shape", [1.5, 1000])
def test_the_draws_have_a_known_mean_and_variance(rng, shape):
    posterior, variance = LogGamma(shape), polygamma(1, shape)
    draws = sampling.sample(rng, Peak(posterior, np.full(5, np.log(shape)), np.eye(5) / shape, 0), 600)
    assert draws.mean() == pytest.approx(digamma(shape), abs=0.04 * variance**0.5)
    assert draws.var() == pytest.approx(variance, 0.08)
    assert (posterior.gradients > 0) == (shape < 10)
