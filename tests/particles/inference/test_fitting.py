import numpy as np
import pytest

from unseen import InputError, particles
from unseen.particles.inference import fitting
from unseen.particles.simulation import observe

NAMED = {"size": "gamma", "aspect": "truncnorm", "aspect_range": (0.5, 1), "body": "prolate", "noise": 0}


def truth(axes):
    d = np.cbrt(axes.prod(axis=1))
    return {
        "d50": np.median(d),
        "d32": np.sum(d**3) / np.sum(d**2),
        "mean_aspect": np.mean(axes.min(1) / axes.max(1)),
    }


def assert_holds(fit, true, within):
    for name, value in true.items():
        row = fit.summary.loc[name]
        assert row.low < value < row.high and row.estimate == pytest.approx(value, rel=within), name


@pytest.mark.parametrize("body", ["prolate", "oblate", "triaxial"])
def test_no_settings_recover_size_shape_and_noise(body):
    outlines, axes = particles.simulate(3000, body=body, aspect_mu=0.55, aspect_range=(0.2, 1), noise=0.003)
    fit = particles.fit(outlines)
    assert_holds(fit, truth(axes) | ({"noise": 0.003} if body == "oblate" else {}), 0.3)
    assert_holds(fit, truth(axes), 0.05)
    assert "the fit reproduces" in str(fit)


@pytest.mark.parametrize("count", [30, 100, 500])
def test_intervals_of_named_laws_cover(count):
    true = {"length_mean": 0.2, "length_sd": 0.1, "aspect_mu": 0.85, "aspect_sigma": 0.1}
    fits = [particles.fit(particles.simulate(count, seed=seed)[0], **NAMED).summary for seed in range(30)]
    assert np.mean([s.low[n] < value < s.high[n] for s in fits for n, value in true.items()]) > 0.85


def test_noisy_spheres_come_out_round(rng):
    outlines = observe(rng, rng.lognormal(0, 0.35, (2000, 1)).repeat(3, axis=1), noise=0.04)
    fit = particles.fit(outlines)
    assert outlines.ratio.mean() < 0.94 and fit.summary.estimate["mean_aspect"] > 0.975
    assert "Noise alone" in str(fit)


def test_spheres_start_at_even_odds_with_all_other_bodies():
    bodies = (*fitting.BODIES["auto"], fitting.SPHERE)
    tied = [fitting.Candidate(body, None, fitting.Peak(None, None, 0.0)) for body in bodies]
    solution = fitting.Solution(fitting.Orientation("isotropic"), None, None, None, tied)
    assert solution.weights[-1] == pytest.approx(0.5)


def test_rising_bubbles_are_recognised_from_their_angles(rng):
    width, aspect, lean = (
        rng.lognormal(0, 0.3, 1500),
        rng.uniform(0.4, 0.7, 1500),
        rng.normal(0, 0.15, (2, 1500)),
    )
    minor = width * np.sqrt(aspect**2 + (1 - aspect**2) * np.sin(lean[0]) ** 2)
    fit = particles.fit(particles.Outlines(width, minor, angle=lean[1]))
    assert_holds(fit, truth(np.column_stack([width, width, width * aspect])), 0.02)
    assert "tilt of about 12°" in " ".join(fit.diagnostics)


@pytest.mark.parametrize("thickness", [0.95, 0.55])
def test_grains_that_lie_flat_get_intervals_wide_enough_for_their_hidden_thickness(rng, thickness):
    length = rng.lognormal(0, 0.1, 800)
    width = length * rng.normal(0.45, 0.03, 800)
    fit = particles.fit(particles.Outlines(length, width))
    assert_holds(fit, truth(np.column_stack([length, width, thickness * width])), 0.4)
    assert "hides the thickness" in " ".join(fit.diagnostics)


def test_selection_is_undone(rng):
    outlines = particles.simulate(12_000, seed=1)[0]
    assert_holds(particles.fit(outlines, cutoff=0.17, **NAMED), {"length_mean": 0.2, "length_sd": 0.1}, 0.05)
    focused = outlines.keeping(rng.random(len(outlines)) < outlines.diameter / 0.8, "blurred")
    assert_holds(particles.fit(focused, depth_of_field=1, **NAMED), {"length_mean": 0.2}, 0.03)
    weighted = particles.Outlines(focused.major, focused.minor, weight=1 / focused.diameter)
    assert_holds(particles.fit(weighted, **NAMED), {"length_mean": 0.2}, 0.03)


def test_an_absurd_value_is_left_out_and_reported():
    outlines = particles.simulate(300)[0]
    spoiled = particles.fit(
        particles.Outlines(np.r_[outlines.major, 9999], np.r_[outlines.minor, 0.2]), **NAMED
    )
    assert spoiled.summary.equals(particles.fit(outlines, **NAMED).summary)
    assert "Left out 1 of 301" in str(spoiled)


def test_a_wrong_model_is_caught():
    outlines = particles.simulate(
        2000, body="oblate", aspect_mu=0.5, aspect_range=(0.4, 1), aspect_sigma=0.02
    )[0]
    assert "does not reproduce" in " ".join(particles.fit(outlines, **NAMED).diagnostics)


@pytest.mark.parametrize("minor", [5.0, 2.5])
def test_identical_outlines(minor):
    fit = particles.fit(particles.Outlines(np.full(12, 5.0), np.full(12, minor)))
    assert 0.7 * minor < fit.summary.estimate["d50"] < 5.05


def test_too_few_outlines_are_refused():
    with pytest.raises(InputError, match="9 usable outlines, and a fit needs at least 10"):
        particles.fit(particles.simulate(9)[0])


def test_percentiles_admit_when_a_peak_is_finer_than_the_grid(rng):
    diameter = np.r_[rng.normal(10, 0.2, 700), rng.normal(100, 2, 300)]
    assert_holds(
        particles.fit(particles.Outlines(diameter, diameter), noise=0), {"d10": 9.79, "d50": 10.11}, 0.03
    )


def test_a_depth_of_field_given_as_a_length_is_refused():
    with pytest.raises(InputError, match="power of size"):
        particles.fit(particles.simulate(count=50)[0], depth_of_field=50)
