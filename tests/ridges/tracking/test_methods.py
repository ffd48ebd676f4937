import numpy as np
import pandas as pd
import pytest

from unseen import InputError, ridges
from unseen.ridges.tracking import methods as tracking

TIME = np.arange(12_000) / 1000
SHAFT = 12 + 2 * TIME + np.sin(TIME)
TURNS = 12 * TIME + TIME**2 - np.cos(TIME)
ORDERS = {1: 0.3, 2: 1.0, 3.5: 0.5, 5: 0.4}
PARTS = np.array([size * np.cos(2 * np.pi * order * TURNS + order) for order, size in ORDERS.items()])


def error(data, truth):
    return abs(
        data.frequency.values - np.array([np.interp(data.time, TIME, row) for row in np.atleast_2d(truth)])
    )


def test_track_follows_several_ridges_within_its_intervals():
    recording, truth = ridges.simulate(4000, family="wandering", snr=3)
    data = ridges.track(recording, count=3).data
    true = truth.frequency.sel(time=data.time).values
    assert np.median(abs(data.frequency.values - true)) < 0.001
    assert np.mean((data.frequency_low.values <= true) & (true <= data.frequency_high.values)) > 0.9


def test_faint_ridges_keep_their_numbers(rng):
    true = np.array([[80], [200], [330]]) + 25 * np.sin([[0.4], [0.9], [0.6]] * TIME + [[0], [2], [4]])
    sound = np.cos(2 * np.pi * true.cumsum(axis=1) / 1000).sum(axis=0) + rng.normal(0, 2.5, len(TIME))
    assert np.mean(error(ridges.track(ridges.Recording(sound, 1000), count=3).data, true) < 10) > 0.93


def test_an_interference_recording_sets_a_louder_ridge_aside(rng):
    motion = np.cos(2 * np.pi * 45 * TIME)
    channels = (PARTS[1] + 3 * motion)[:, None] * [1, 1e-3] + [0.5, 5e-4] * rng.normal(size=(len(TIME), 2))
    recording, accelerometer = (
        ridges.Recording(channels, 1000),
        ridges.Recording(motion + 0.1 * rng.normal(size=len(TIME)), 1000),
    )
    assert np.median(error(ridges.track(recording, band=(15, 90)).data, 45 + 0 * TIME)) < 0.2
    assert (
        np.median(error(ridges.track(recording, band=(15, 90), interference=accelerometer).data, 2 * SHAFT))
        < 0.2
    )


def test_silence_has_no_frequency_and_the_ridge_is_found_again():
    samples = np.where(TIME < 4, np.cos(2 * np.pi * 80 * TIME), (TIME > 8) * np.cos(2 * np.pi * 310 * TIME))
    hertz = (
        ridges.track(ridges.Recording(samples, 1000)).data.frequency[0].sel(time=[2, 6, 10], method="nearest")
    )
    assert np.allclose(hertz, [80, np.nan, 310], atol=0.3, equal_nan=True)


def test_blocks_of_a_track_leave_no_seam(monkeypatch):
    recording = ridges.simulate(20_000, family="wandering")[0]
    whole = ridges.track(recording, band=(0.17, 0.33)).data.frequency
    monkeypatch.setattr(tracking, "CELLS", 1)
    assert np.allclose(ridges.track(recording, band=(0.17, 0.33)).data.frequency, whole, atol=1e-6)


@pytest.mark.parametrize(
    "speed",
    [None, SHAFT, ridges.Recording(5.0 * (2 * TURNS % 1 < 0.2), 1000)],
    ids=["none", "hertz", "pulses"],
)
def test_harmonics_recover_each_order(rng, speed):
    recording = ridges.Recording(PARTS.sum(axis=0) + 0.5 * rng.normal(size=len(TIME)), 1000)
    data = ridges.harmonics(recording, band=(5, 50), orders=ORDERS, speed=speed, pulses=2).data
    assert min(map(ridges.rqf, PARTS, data.waveform.values)) > 18
    assert np.median(abs(data.fundamental - SHAFT)) < 0.005
    assert ((data.fundamental_low <= SHAFT) & (data.fundamental_high >= SHAFT)).mean() > 0.88
    assert np.allclose(data.waveform.sum("mode") + data.trend + data.residual, recording.samples)


def test_harmonics_admit_to_following_noise(rng):
    result = ridges.harmonics(ridges.Recording(rng.normal(size=5000), 1000), band=(20, 50), orders=[1, 2, 3])
    assert "evidence is against" in " ".join(result.diagnostics)


def test_a_speed_in_the_wrong_unit_is_refused():
    with pytest.raises(InputError, match="revolutions a minute"):
        ridges.harmonics(ridges.Recording(PARTS[0], 1000), band=(5, 50), orders=[1], speed=60 * SHAFT)


def test_an_rpm_log_has_its_own_rate_and_orders_come_against_it(rng, tmp_path):
    recording = ridges.Recording(PARTS.sum(axis=0) + 0.2 * rng.normal(size=len(TIME)), 1000)
    log = ridges.Recording(60 * SHAFT[::100], 10)
    ridges.harmonics(recording, band=(5, 50), orders=ORDERS, rpm=log).export(tmp_path)
    table = pd.read_csv(tmp_path / "orders.csv")
    assert table.groupby("order").amplitude.median().to_dict() == pytest.approx(ORDERS, abs=0.02)
    assert [table.rpm.min(), table.rpm.max()] == pytest.approx(60 * SHAFT[[0, -1]], 0.02)
    with pytest.raises(InputError, match="must cover"):
        ridges.harmonics(recording, band=(5, 50), orders=[1], rpm=ridges.Recording(log.samples[:50], 10))


def test_phases_are_told_against_the_tachometer(rng):
    recording = ridges.Recording((PARTS[0] + PARTS[1]) + 0.1 * rng.normal(size=len(TIME)), 1000)
    tachometer = ridges.Recording(np.sin(2 * np.pi * TURNS), 1000)
    data = ridges.harmonics(recording, band=(5, 50), orders=[1, 2], speed=tachometer).data
    assert data.phase.median("time").values == pytest.approx(np.degrees([1, 2]), abs=2)


def test_no_fundamental_lies_outside_its_band(rng):
    tone = ridges.Recording(np.cos(2 * np.pi * 120 * TIME[:4000]) + rng.normal(0, 0.3, 4000), 1000)
    assert not np.any(ridges.harmonics(tone, band=(124, 140), orders=[1]).data.fundamental < 124)


def test_a_brief_pause_in_a_clear_ridge_has_no_frequency(rng):
    sounding = TIME % 1 > 0.2
    sound = sounding * np.cos(2 * np.pi * 120 * TIME) + rng.normal(0, 0.05, len(TIME))
    data = ridges.track(ridges.Recording(sound, 1000), window=0.024).data
    assert data.frequency.sel(time=np.arange(1.1, 12), method="nearest").isnull().all()
    assert data.frequency.sel(time=np.arange(0.3, 12), method="nearest").notnull().all()


@pytest.mark.parametrize("seed", [34, 46])
def test_a_quick_faint_ridge_is_not_lost_beside_calm_ones(seed):
    rng, time = np.random.default_rng(seed), np.arange(20_000) / 1000
    swings = np.sin(rng.uniform(0.3, 1, (3, 1)) * time + rng.uniform(0, 7, (3, 1)))
    true = np.array([[80], [200], [330]]) + 25 * swings
    sound = np.cos(2 * np.pi * true.cumsum(axis=1) / 1000).sum(axis=0) + rng.normal(0, 3, len(time))
    data = ridges.track(ridges.Recording(sound, 1000), count=3).data
    for found, ridge in zip(data.frequency.values, true, strict=True):
        assert np.mean(abs(np.interp(time, data.time, found) - ridge) < 2) > 0.95
