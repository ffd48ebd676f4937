import numpy as np
import pytest

from unseen import InputError, ridges

TIME = np.arange(8000)


def voice(frequency, sizes):
    phase = 2 * np.pi * np.cumsum(frequency + 0.0 * TIME)
    return sum(size * np.cos(k * phase + k) for k, size in enumerate(sizes, 1))


def along(result, name="frequency"):
    return np.interp(TIME, result.data.time, result.data[name][0])


@pytest.mark.parametrize("sizes", [[1], [0.15, 1, 0.1, 0.3], [0, 1, 0.7, 0.5, 0.3]])
@pytest.mark.parametrize("usual", [0.004, 0.05])
def test_pitch_finds_a_weak_or_missing_fundamental(rng, sizes, usual):
    true = usual * (1 + 0.05 * np.sin(TIME / 900))
    result = ridges.pitch(ridges.Recording(voice(true, sizes) + rng.normal(0, 0.05, len(TIME))))
    assert np.mean(abs(along(result) / true - 1) < 0.01) > 0.93
    assert np.mean((along(result, "frequency_low") < true) & (true < along(result, "frequency_high"))) > 0.88


@pytest.mark.parametrize("method", [ridges.track, ridges.pitch])
def test_there_is_a_frequency_only_while_there_is_a_sound(rng, method):
    sounding = abs(TIME % 4000 - 2000) < 1000
    result = method(ridges.Recording(sounding * voice(0.03, [1, 0.5, 0.3]) + rng.normal(0, 0.4, len(TIME))))
    assert np.mean(np.isfinite(along(result)) == sounding) > 0.9
    assert np.array_equal(result.data.presence >= 0.5, np.isfinite(result.data.frequency))
    assert np.isnan(method(ridges.Recording(rng.normal(size=8000))).data.frequency).mean() > 0.97


@pytest.mark.parametrize("band", [None, (0.1, 0.15)])
def test_track_resolves_far_below_a_bin(band):
    found = ridges.track(ridges.Recording(voice(0.12537, [1])), band=band).data.frequency
    assert found.median() == pytest.approx(0.12537, abs=2e-6)


@pytest.mark.parametrize("usual", [0.125, 0.12525, 0.31])
def test_a_clean_tone_is_tracked_to_both_ends(usual):
    assert ridges.track(ridges.Recording(np.cos(2 * np.pi * usual * TIME))).data.frequency.notnull().all()


def test_a_slew_rate_keeps_a_track_off_a_louder_sweep(rng):
    sweep = 0.25 + 0.2 * (TIME % 800) / 800
    recording = ridges.Recording(voice(0.1, [1]) + voice(sweep, [4]) + rng.normal(0, 0.3, len(TIME)), 1000)
    assert ridges.track(recording, window=0.024).data.frequency.median() > 250
    assert ridges.track(recording, window=0.024, slew=2).data.frequency.median() == pytest.approx(
        100, abs=0.1
    )
    with pytest.raises(InputError, match="slew"):
        ridges.track(recording, slew=-1)


def test_a_wild_sample_does_no_harm(rng):
    samples = voice(0.12, [1]) + rng.normal(0, 0.3, len(TIME))
    samples[1000] = 1e9
    assert np.mean(abs(along(ridges.track(ridges.Recording(samples))) - 0.12) < 0.001) > 0.98


def test_a_voice_keeps_its_pitch_through_a_fade_and_to_the_ends(rng):
    true = 0.01 * (1 + 0.05 * np.sin(TIME / 500))
    sound = (voice(true, [1, 0.6, 0.3]) + rng.normal(0, 0.03, len(TIME))) * np.geomspace(1, 0.01, len(TIME))
    assert np.mean(abs(along(ridges.pitch(ridges.Recording(sound))) / true - 1) < 0.012) > 0.98


def test_a_buzz_far_under_the_voice_is_no_pitch(rng):
    sounding = abs(TIME - 4000) < 1500
    buzz = voice(0.007 * (1 + 0.01 * np.sin(TIME / 300)), [1e-4] * 8) + rng.normal(0, 1e-4, len(TIME))
    sound = sounding * voice(0.025 * (1 + 0.1 * np.sin(TIME / 400)), [1, 0.5, 0.2]) + buzz
    found = along(ridges.pitch(ridges.Recording(sound), band=(0.005, 0.05)))
    assert np.mean(np.isfinite(found) == sounding) > 0.93


def test_two_voices_have_no_one_pitch(rng):
    wander = 1 + 0.02 * np.sin(TIME / 700)
    first, second = voice(0.02 * wander, [1, 0.7, 0.5, 0.3]), voice(0.0252 / wander, [1, 0.7, 0.5, 0.3])
    alone, both = (
        ridges.pitch(ridges.Recording(sound + rng.normal(0, 0.02, len(TIME))), band=(0.01, 0.05))
        for sound in (first, first + second)
    )
    assert alone.data.presence.mean() > 0.9
    assert both.data.presence.mean() < 0.3
    warned = [[one.code for one in result.diagnostics].count("several-voices") for result in (alone, both)]
    assert warned == [0, 1]


@pytest.mark.parametrize("method", [ridges.track, ridges.pitch])
@pytest.mark.parametrize("gain", [TIME > 3000, 1 + 9 * (TIME > 3000), np.exp(np.sin(TIME / 900))])
def test_noise_that_changes_level_has_no_frequency(rng, method, gain):
    assert np.isnan(method(ridges.Recording(gain * rng.normal(size=len(TIME)))).data.frequency).mean() > 0.97


@pytest.mark.parametrize("low", [0.004, 0.0084, 0.011, 0.019, 0.49])
def test_a_clear_tone_near_zero_or_half_the_rate_is_not_read_from_its_skirt(rng, low):
    found = ridges.track(ridges.Recording(voice(low, [1]) + rng.normal(0, 0.01, len(TIME)))).data.frequency
    assert found.median() == pytest.approx(low, abs=1e-5)


def test_a_loud_tone_beside_the_band_is_no_ridge_in_it(rng):
    recording = ridges.Recording(voice(0.098, [1]) + rng.normal(0, 0.05, len(TIME)))
    assert np.isnan(ridges.track(recording, band=(0.1, 0.2), window=64).data.frequency).mean() > 0.97


@pytest.mark.parametrize("hum", [0, 0.03])
def test_neither_a_formant_nor_a_hum_is_the_pitch(rng, hum):
    true = 0.006 * (1 + 0.05 * np.sin(TIME / 900))
    sizes = [1 / (1 + (k - 30) ** 2) + 0.5 / k for k in range(1, 41)]
    sound = voice(true, sizes) + voice(0.0025, [hum, hum]) + rng.normal(0, 0.01, len(TIME))
    assert np.mean(abs(along(ridges.pitch(ridges.Recording(sound))) / true - 1) < 0.01) > 0.9


@pytest.mark.parametrize("sway", [0.0015, 0.003])
def test_a_louder_pure_sway_is_not_the_pitch(rng, sway):
    true = 0.04 * (1 + 0.1 * np.sin(TIME / 500))
    sound = voice(true, [1, 0.7, 0.5]) + voice(sway, [6]) + rng.normal(0, 0.01, len(TIME))
    result = ridges.pitch(ridges.Recording(sound))
    assert np.mean(abs(along(result) / true - 1) < 0.03) > 0.9
    assert any(f"louder pure tone near {sway:g}" in str(said) for said in result.diagnostics)


def test_a_slow_tone_is_the_pitch_over_a_faint_whine(rng):
    sound = voice(0.003, [1]) + voice(0.05, [0.1]) + rng.normal(0, 0.01, len(TIME))
    assert np.nanmedian(along(ridges.pitch(ridges.Recording(sound)))) == pytest.approx(0.003, 0.01)


@pytest.mark.parametrize(
    ("length", "band"), [(600, (0.01, 0.03)), (1000, (0.099, 0.101)), (8000, (0.0499, 0.0501))]
)
def test_a_band_may_be_narrower_than_the_recording_resolves(rng, length, band):
    noise, true = rng.normal(0, 0.1, length), np.mean(band)
    found = ridges.track(ridges.Recording(voice(true, [1])[:length] + noise), band=band).data.frequency
    assert found.median() == pytest.approx(true, abs=0.02 / length)
    assert np.isnan(ridges.track(ridges.Recording(noise), band=band).data.frequency).all()


def test_a_drift_is_no_ridge(rng):
    for walk in rng.normal(size=(5, 6000)).cumsum(axis=1):
        assert np.isnan(ridges.track(ridges.Recording(walk)).data.frequency).all()


@pytest.mark.parametrize("band", [None, (0.002, 0.03)])
@pytest.mark.parametrize("mains", [0.003, 0.0075])
def test_a_loud_hum_is_neither_a_pitch_nor_a_second_voice(rng, band, mains):
    true, sounding = 0.012 * (1 + 0.15 * np.sin(TIME / 500)), abs(TIME % 4000 - 2000) < 1000
    sound = sounding * voice(true, [1, 0.7, 0.5]) + voice(mains, [0.3, 0.1, 0.2])
    result = ridges.pitch(ridges.Recording(sound + rng.normal(0, 0.01, len(TIME))), band=band)
    assert np.mean(abs(along(result) / true - 1)[sounding] < 0.03) > 0.9
    assert np.mean(np.isfinite(along(result)) == sounding) > 0.9


@pytest.mark.parametrize(("step", "gust"), [(1, 0), (8, 0), (1, 4)])
def test_a_steady_tone_is_no_hum_if_nothing_louder_has_a_pitch(rng, step, gust):
    late = TIME > 6000
    sound = voice(0.02, [1, 0.5]) * np.where(late, step, 1) + rng.normal(0, 0.05 + gust * late)
    assert along(ridges.pitch(ridges.Recording(sound)))[300:5500] == pytest.approx(0.02, 0.01)
