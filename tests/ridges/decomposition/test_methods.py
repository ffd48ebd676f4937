import numpy as np
import pytest

from unseen import InputError, ridges
from unseen.ridges.simulation import draw_noise

TIME = np.arange(1000) / 400
TONES = np.cos(2 * np.pi * 20 * TIME) + np.cos(2 * np.pi * 50 * TIME)


def scored(data, truth):
    """Return each true mode's RQF, and how often its frequency lies in the interval."""
    table = np.array(
        [[ridges.rqf(true, found) for found in data.waveform.values] for true in truth.waveform.values]
    )
    match = data.isel(mode=table.argmax(axis=1))
    inside = (match.frequency_low.values <= truth.frequency.values) & (
        truth.frequency.values <= match.frequency_high.values
    )
    return table.max(axis=1), inside[truth.amplitude.values > 0.2].mean()


@pytest.mark.parametrize(
    ("family", "real"),
    [("paper", True), ("wandering", True), ("crossing", True), ("brief", True), ("crossing", False)],
)
def test_modes_are_counted_and_recovered(family, real):
    recording, truth = ridges.simulate(800, family=family, real=real, rate=1000)
    data = ridges.decompose(recording).data
    quality, coverage = scored(data, truth)
    assert data.sizes["mode"] == truth.sizes["mode"] and quality.mean() > 18.5 and coverage > 0.88
    assert np.allclose(data.waveform.sum("mode") + data.trend + data.residual, recording.samples)


@pytest.mark.parametrize(
    ("noise", "word"), [("coloured", "coloured"), ("impulsive", "impulses"), ("swelling", "changing")]
)
def test_awkward_noise_is_recognised_and_is_no_mode(rng, noise, word):
    recording, truth = ridges.simulate(800, snr=0, noise=noise)
    result = ridges.decompose(recording)
    assert word in str(result) and scored(result.data, truth)[0].mean() > 16
    assert (
        sum(
            ridges.decompose(ridges.Recording(draw_noise(rng, 1000, noise))).data.sizes["mode"]
            for _ in range(5)
        )
        == 0
    )


@pytest.mark.parametrize("samples", [TONES, 1e-21 * TONES, 1e200 * TONES, TONES + 100 + 3 * TIME])
def test_clean_tones_at_any_scale_and_offset(samples):
    data = ridges.decompose(ridges.Recording(samples, 400)).data
    assert data.frequency.shape == (2, 1000) and np.allclose(data.frequency, [[20], [50]], atol=0.01)


def test_close_tones_are_two_modes(rng):
    samples = (
        np.cos(2 * np.pi * 80 * TIME) + 0.4 * np.cos(2 * np.pi * 83 * TIME) + 0.2 * rng.normal(size=1000)
    )
    data = ridges.decompose(ridges.Recording(samples, 400)).data
    assert np.allclose(data.frequency.median("time"), [80, 83], atol=0.05)
    assert np.allclose(data.amplitude.median("time"), [1, 0.4], atol=0.04)


def test_missing_samples_are_bridged_not_zeroed():
    recording, truth = ridges.simulate(family="chirp", snr=20)
    gapped = np.where(abs(np.arange(500) - 250) < 30, np.nan, recording.samples)
    data = ridges.decompose(ridges.Recording(gapped)).data
    assert ridges.rqf(truth.waveform[0, 221:280], data.waveform[0, 221:280]) > 25
    assert np.array_equal(np.isnan(data.residual), np.isnan(gapped))


@pytest.mark.parametrize("band", [(900, 1100), (5, 1100), None])
def test_a_band_is_cut_out_and_thinned(rng, band):
    time = np.arange(20_000) / 48_000
    wanted = np.cos(2 * np.pi * (960 * time + 100 * time**2))
    loud = 0 if band is None else 30 * np.cos(2 * np.pi * 3000 * time) + rng.normal(size=len(time))
    data = ridges.decompose(ridges.Recording(wanted + loud, 48_000), band=band).data
    assert data.sizes["mode"] == 1 and ridges.rqf(wanted, data.waveform[0]) > 25
    assert float(abs(data.frequency - 960 - 200 * time).max()) < 1


def test_a_long_signal_is_sewn_from_blocks():
    recording, truth = ridges.simulate(30_000, family="wandering")
    data = ridges.decompose(recording).data
    quality, coverage = scored(data, truth)
    assert data.sizes["mode"] == 3 and quality.min() > 20 and coverage > 0.9


def test_intervals_allow_for_wiggles_below_the_noise(rng):
    frequency = 0.2 + np.cumsum(rng.normal(0, 2e-6, 20_000))
    samples = np.cos(2 * np.pi * np.cumsum(frequency)) + rng.normal(size=len(frequency))
    data = ridges.decompose(ridges.Recording(samples)).data
    assert ((data.frequency_low <= frequency) & (frequency <= data.frequency_high)).mean() > 0.85


def test_intervals_allow_for_losing_a_faint_mode():
    held = []
    for seed in range(3, 7):
        recording, truth = ridges.simulate(1000, family="wandering", snr=-3, seed=seed)
        data, true = ridges.decompose(recording).data, truth.frequency.rename(mode="true")
        inside = ((data.frequency_low <= true) & (true <= data.frequency_high)).any("true")
        held.append(float(inside.sum() / data.frequency.count()))
    assert np.mean(held) > 0.92


def test_a_count_is_obeyed_and_doubted(rng):
    result = ridges.decompose(ridges.Recording(TONES + 0.3 * rng.normal(size=1000), 400), count=3)
    assert result.data.sizes["mode"] == 3 and "evidence is against 1" in " ".join(result.diagnostics)


def test_too_many_modes_point_to_harmonics():
    samples = sum(np.cos(2 * np.pi * 13 * k * TIME[:600] + k * k) for k in range(1, 14))
    assert "harmonics" in " ".join(ridges.decompose(ridges.Recording(samples, 400), window=0.1).diagnostics)


@pytest.mark.parametrize("samples", [np.zeros(100), np.full(5000, 7.0), np.arange(32.0)])
def test_a_signal_with_no_oscillation_has_no_modes(samples, tmp_path):
    result = ridges.decompose(ridges.Recording(samples))
    assert result.data.sizes["mode"] == 0 and np.allclose(result.data.trend, samples, atol=1e-3)
    result.report(tmp_path / "report.html")
    result.export(tmp_path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"band": (300, 400)}, "band"), ({"window": 99}, "window"), ({"count": 0}, "count")],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        ridges.decompose(ridges.Recording(TONES, 400), **options)


@pytest.mark.parametrize("band", [None, (60, 100)])
@pytest.mark.parametrize("share", [0.1, 0.6])
@pytest.mark.parametrize("unthinned", [0, 10**6])
def test_scattered_gaps_leave_the_amplitude_alone(rng, monkeypatch, band, share, unthinned):
    monkeypatch.setattr("unseen.ridges.timefreq.baseband.UNTHINNED", unthinned)
    samples = np.ma.masked_array(
        np.cos(2 * np.pi * 83 * TIME) + 0.1 * rng.normal(size=1000), rng.random(1000) < share
    )
    data = ridges.decompose(ridges.Recording(samples, 400), band=band).data
    assert data.amplitude.median("time").values == pytest.approx([1], abs=0.07)


@pytest.mark.parametrize("end", [0.9, 1.25])
def test_digital_silence_adds_no_modes(rng, end):
    samples = (np.cos(2 * np.pi * 40 * TIME) + 0.1 * rng.normal(size=1000)) * (end > TIME)
    summary = ridges.decompose(ridges.Recording(samples, 400)).summary.estimate
    assert summary["modes"] == 1 and summary["mode_1_stop"] == pytest.approx(end, abs=0.01)
