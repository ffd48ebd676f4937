import re

import numpy as np
import pytest
from accuracy.simulators import populations
from arviz_stats.base import array_stats

from unseen import InputError, particles
from unseen.particles.draws import split_rhat
from unseen.particles.inference import sampling
from unseen.particles.simulation import observe

NAMED = {"size": "gamma", "aspect": "truncnorm", "aspect_range": (0.5, 1), "body": "prolate", "noise": 0}
NAMED["orientation"] = "isotropic"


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
def test_any_body_gives_its_size_shape_and_noise(body):
    outlines, axes = particles.simulate(3000, body=body, aspect_mu=0.55, aspect_range=(0.2, 1), noise=0.003)
    fit = particles.fit(outlines, orientation="isotropic")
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


def test_rising_bubbles_are_recognised_from_their_angles(rng):
    width, aspect, lean = (
        rng.lognormal(0, 0.3, 1500),
        rng.uniform(0.4, 0.7, 1500),
        rng.normal(0, 0.15, (2, 1500)),
    )
    minor = width * np.sqrt(aspect**2 + (1 - aspect**2) * np.sin(lean[0]) ** 2)
    fit = particles.fit(particles.Outlines(width, minor, angle=lean[1]))
    assert_holds(fit, truth(np.column_stack([width, width, width * aspect])), 0.02)
    assert re.search("tilt of about 1[123]°", " ".join(fit.diagnostics))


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


def test_a_stray_is_counted_and_does_not_bend_the_fit():
    outlines, axes = particles.simulate(300)
    fit = particles.fit(
        particles.Outlines(np.r_[outlines.major, 9999], np.r_[outlines.minor, 0.2]), orientation="isotropic"
    )
    clean = particles.fit(outlines, orientation="isotropic").summary.estimate
    assert fit.summary.low["d32"] < truth(axes)["d32"] < fit.summary.high["d32"]
    assert fit.summary.estimate["d32"] == pytest.approx(clean["d32"], 0.03)
    assert fit.summary.estimate["strays"] == 1 and "strays" in [said.code for said in fit.diagnostics]


def test_a_few_large_drops_are_no_strays(rng):
    axes = rng.lognormal(np.log(np.repeat([20, 200], [1000, 6])), 0.15)[:, None] * [1, 0.95, 0.95]
    summary = particles.fit(observe(rng, axes), orientation="isotropic").summary
    assert summary.estimate["dv50"] == pytest.approx(populations.truth(axes / 2)["dv50"], rel=0.2)
    assert summary.estimate["strays"] == 0 and summary.high["mean_volume"] > 2 * summary.low["mean_volume"]


def test_sieve_sizes_classes_and_span(rng):
    axes = 2 * populations.gravel(rng, 4000)
    fit = particles.fit(observe(rng, axes), orientation="isotropic", classes=[0.3, 0.5])
    volume, diameter = axes.prod(axis=1), np.cbrt(axes.prod(axis=1))
    dv10, dv50, dv90 = np.quantile(diameter, [0.1, 0.5, 0.9], weights=volume, method="inverted_cdf")
    sieve = np.quantile(axes[:, 1], 0.5, weights=volume, method="inverted_cdf")
    assert_holds(fit, {"sieve_d50": sieve, "span": (dv90 - dv10) / dv50}, 0.06)
    for name, sizes, weights in [
        ("sieve", axes[:, 1], volume),
        ("volume", diameter, volume),
        ("number", diameter, None),
    ]:
        shares = np.histogram(sizes, [0, 0.3, 0.5, 99], weights=weights)[0]
        assert fit.data[f"{name}_share"].values == pytest.approx(shares / shares.sum(), abs=0.03)


def test_diameters_alone_are_taken_for_spheres(rng, tmp_path):
    diameter = rng.lognormal(3, 0.3, 2000)
    np.savetxt(tmp_path / "a.csv", diameter, header="Diameter (µm)", comments="", encoding="utf-8")
    fit = particles.fit(particles.read(tmp_path / "a.csv"))
    assert_holds(fit, {"d32": np.sum(diameter**3) / np.sum(diameter**2)}, 0.01)
    assert "mean_aspect" not in fit.summary.index and "spheres-assumed" in [
        said.code for said in fit.diagnostics
    ]
    fit.report(tmp_path / "report.html")
    fit.export(tmp_path)


def test_each_pose_is_offered_as_a_setting_that_narrows_the_interval():
    outlines = particles.simulate(1000, aspect_mu=0.6, aspect_range=(0.3, 1))[0]
    unknown, flat = particles.fit(outlines), particles.fit(outlines, orientation="flat").summary
    assert {"--orientation flat", "--orientation isotropic"} < {said.remedy for said in unknown.diagnostics}
    assert unknown.summary.low["d32"] == pytest.approx(flat.low["d32"], rel=0.05)
    assert unknown.summary.high["d32"] > 1.1 * flat.high["d32"]


def test_the_chains_are_true_ones():
    posterior = particles.fit(particles.simulate(2000)[0], orientation="isotropic").posterior
    assert posterior.sizes["chain"] > 1
    assert array_stats.rhat(posterior.d32.values) < 1.05 and array_stats.ess(posterior.d32.values) > 100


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
        particles.fit(particles.Outlines(diameter, diameter), noise=0, orientation="isotropic"),
        {"d10": 9.79, "d50": 10.11},
        0.03,
    )


def test_a_depth_of_field_given_as_a_length_is_refused():
    with pytest.raises(InputError, match="power of size"):
        particles.fit(particles.simulate(count=50)[0], depth_of_field=50)


def test_spheres_give_the_figures_that_laboratories_quote(rng):
    diameter = rng.lognormal(np.log(40), 0.1, 2000)
    outlines = particles.Outlines(diameter * 1.01, diameter / 1.01)
    fit = particles.fit(outlines, body="sphere")
    true = {"mean_diameter": diameter.mean(), "sd_diameter": diameter.std(), "cv": 0.1003}
    assert_holds(fit, true | {"d50": np.median(diameter)}, 0.04)
    assert fit.summary.high["d50"] / fit.summary.low["d50"] < 1.02
    assert not fit.summary.filter(like="mode", axis=0).size and "warning" not in levels(fit).values()
    assert levels(particles.fit(outlines))["round-outlines"] == "note"


def levels(fit):
    return {said.code: said.level for said in fit.diagnostics}


def test_known_noise_is_taken_out_of_the_spread_of_spheres(rng):
    true = rng.normal(50, 2, 5000)
    fit = particles.fit(particles.Outlines(*true + rng.normal(0, 2, (2, 5000))), body="sphere", noise=2)
    assert_holds(fit, {"sd_diameter": true.std()}, 0.03)


def test_long_outlines_are_not_taken_for_spheres_in_silence():
    outlines, _ = particles.simulate(300, aspect_mu=0.5, aspect_range=(0.2, 1))
    assert levels(particles.fit(outlines, body="sphere"))["not-spheres"] == "warning"


@pytest.mark.parametrize("spread", [0, 0.3])
def test_exact_circles_are_diameters(rng, spread):
    diameter = rng.lognormal(np.log(5), spread, 200)
    fit = particles.fit(particles.Outlines(diameter, diameter))
    assert fit.summary.estimate["mean_diameter"] == pytest.approx(diameter.mean(), 0.02)
    assert "misfit" not in levels(fit)


def test_a_camera_s_slight_stretch_is_no_alignment(rng):
    diameter = rng.lognormal(np.log(100), 0.03, 300)
    outlines = particles.Outlines(diameter * 1.015, diameter, angle=rng.normal(0, 0.2, 300))
    assert "aligned" not in levels(particles.fit(outlines))


@pytest.mark.parametrize("by_sieve", [True, False])
def test_narrow_cuts_give_their_shape_and_each_mode(rng, by_sieve):
    axes = 2 * populations.three_cuts(rng, 3000, by_sieve)
    outlines = particles.Outlines(*populations.project(rng, axes).T)
    diameter = np.cbrt(axes.prod(axis=1))
    is_coarse = (axes[:, 1] if by_sieve else diameter) > 3
    true = {
        "mean_aspect": np.mean(axes[:, 2] / axes[:, 0]),
        "mean_length": axes[:, 0].mean(),
        "mean_width": axes[:, 1].mean(),
        "mode_3_diameter": diameter[is_coarse].mean(),
        "mode_3_number": is_coarse.mean(),
    }
    assert_holds(particles.fit(outlines, orientation="isotropic"), true, 0.04)


def test_chains_that_disagree_give_a_warning(rng, monkeypatch):
    chains = rng.normal(size=(8, 40)) + np.arange(8)[:, None] / 5
    assert split_rhat(chains) == pytest.approx(array_stats.rhat(chains, method="split"))
    outlines, _ = particles.simulate(300)
    assert "poor-mixing" not in levels(particles.fit(outlines, orientation="isotropic"))
    monkeypatch.setattr(sampling, "ACCEPTANCE", 1.6)  # The steps then shrink, and the chains hardly move.
    assert levels(particles.fit(outlines, orientation="isotropic"))["poor-mixing"] == "warning"
