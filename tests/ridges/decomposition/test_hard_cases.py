"""Signals that a plain greedy search gets wrong, each for its own reason."""

import numpy as np
import pytest
from accuracy.simulators import signals
from scipy.signal import butter, sosfiltfilt

from unseen import ridges

TIME = np.arange(1000)


def decompose(samples, rate=None, **options):
    return ridges.decompose(ridges.Recording(samples, rate), **options).data


@pytest.mark.parametrize(
    ("family", "snr", "seed", "length", "least"),
    [
        pytest.param("birth_death", 10, 1, 1024, 19.8, id="a mode fades, and does not stop dead"),
        pytest.param("crossing", 0, 2, 1024, 10, id="faint modes keep their course through a crossing"),
        pytest.param("amfm", 3, 0, 26_000, 5, id="a long search does not hop between modes"),
    ],
)
def test_quality(family, snr, seed, length, least):
    truth = signals.draw(family, seed, length)
    assert (
        signals.assign(truth, decompose(signals.observe(truth, snr, seed)).waveform.values)[0].mean() > least
    )


def test_intervals_allow_for_slipped_cycles():
    truth = signals.draw("amfm", 1)
    data = decompose(signals.observe(truth, -2, 1))
    data = data.isel(mode=signals.assign(truth, data.waveform.values)[1])
    assert np.mean((data.frequency_low <= truth.frequency) & (truth.frequency <= data.frequency_high)) > 0.975


def test_brief_coloured_noise_is_no_mode():
    assert not any(decompose(signals.noise(150, seed, "coloured")).sizes["mode"] for seed in range(4))


def test_padding_holds_no_noise(rng):
    padded = (np.cos(TIME) + rng.normal(0, 0.5, 1000)) * (TIME < 400)
    assert signals.rqf(np.cos(TIME) * (TIME < 400), decompose(padded).waveform.values.sum(axis=0)) > 20


def test_a_spur_80_db_down_is_no_mode():
    assert decompose(np.cos(0.7 * TIME) + 1e-4 * np.cos(2 * TIME)).sizes["mode"] == 1


def test_oversampled_tones():
    tones = np.cos(np.outer([0.01, 0.02], np.arange(4000)))
    assert signals.rqf(tones, decompose(tones.sum(axis=0)).waveform.values) > 40


def test_a_brief_loud_chirp_is_no_swell_of_the_noise():
    time = np.arange(3440) / 16384
    before = np.maximum(0.175 - time, 0.002)
    hertz = 250 * (before / 0.002) ** -0.42
    chirp = (
        (hertz / 250) ** 0.8
        * np.exp(np.minimum(0.173 - time, 0) / 0.004)
        * np.cos(2 * np.pi * hertz.cumsum() / 16384)
    )
    noise = sosfiltfilt(
        butter(4, (35, 350), "band", fs=16384, output="sos"),
        signals.noise(9000, 0),
    )[2000:5440]
    found = decompose(chirp + 0.08 * noise / noise.std(), 16384, band=(20, 500)).waveform.values.sum(axis=0)
    assert signals.rqf(chirp, found) > 6


def test_a_random_walk_is_no_mode(rng):
    walks = [ridges.decompose(ridges.Recording(rng.normal(size=2000).cumsum())) for _ in range(3)]
    assert not any(walk.data.sizes["mode"] for walk in walks)


def test_a_tone_55_db_down_is_found(rng):
    time = np.arange(4000)
    samples = np.cos(0.1 * np.pi * time) + 10**-2.75 * np.cos(0.62 * np.pi * time) + rng.normal(0, 1e-4, 4000)
    found = ridges.decompose(ridges.Recording(samples)).data.frequency.median("time")
    assert np.allclose(found, [0.05, 0.31], atol=1e-4)


def test_a_wide_vibrato_is_one_mode_and_no_side_bands(rng):
    wave = np.cos(2 * np.pi * np.cumsum(0.18 + 0.04 * np.cos(np.arange(7800) / 155)))
    found = ridges.decompose(ridges.Recording(wave + rng.normal(0, 0.035, len(wave)))).data.waveform.values
    assert len(found) == 1 and ridges.rqf(wave, found[0]) > 25
