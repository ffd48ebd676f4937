import numpy as np
import pytest
from scipy import stats

from unseen import particles


@pytest.mark.parametrize(
    ("size", "law"),
    [
        ("gamma", stats.gamma(4, scale=0.05)),
        ("lognormal", stats.lognorm(0.4, scale=3)),
        ("weibull", stats.weibull_min(1.7)),
    ],
)
def test_lengths_follow_their_law(size, law):
    _, axes = particles.simulate(20_000, size=size, length_mean=law.mean(), length_sd=law.std())
    assert stats.kstest(axes[:, 0], law.cdf).pvalue > 0.01


def test_aspects_follow_their_law():
    _, axes = particles.simulate(20_000)
    assert stats.kstest(axes[:, 2] / axes[:, 0], stats.truncnorm(-3.5, 1.5, 0.85, 0.1).cdf).pvalue > 0.01
    law = stats.beta(2, 5, 0.5, 0.5)
    _, axes = particles.simulate(
        20_000, aspect="beta", aspect_mu=law.mean(), aspect_sigma=law.std(), body="oblate"
    )
    assert stats.kstest(axes[:, 2] / axes[:, 1], law.cdf).pvalue > 0.01


def test_a_law_centred_far_outside_its_range_does_not_underflow():
    _, axes = particles.simulate(100, aspect_mu=9, aspect_sigma=0.01)
    assert np.all(axes[:, 2] / axes[:, 0] > 0.999)
