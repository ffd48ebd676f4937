import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.signal import butter, lfilter

import unseen
from unseen import ridges
from unseen.ridges import reading
from unseen.ridges.calls import detection

RATE, STARTS = 20_000, (0.3, 1.1, 1.9, 2.6)
SWEEP = np.linspace(2000, 3000, 3000)


def calls(rng, sizes=(1,), echo=0.0):
    sound, phase = rng.normal(0, 0.02, 3 * RATE), 2 * np.pi * SWEEP.cumsum() / RATE
    call = sum(size * np.sin(k * phase) for k, size in enumerate(sizes, 1))
    call *= np.minimum(np.hanning(len(call)) * 30, 1)
    for start in STARTS:
        sound[int(start * RATE) :][: len(call)] += call
        sound[int((start + 0.17) * RATE) :][: len(call)] += echo * call
    return ridges.Recording(sound, RATE)


@pytest.mark.parametrize(("sizes", "echo"), [((1,), 0), ((0.4, 1, 0.3), 0), ((1,), 0.08)])
def test_a_call_is_one_row_with_its_harmonics_and_echoes(rng, sizes, echo):
    data = ridges.events(calls(rng, sizes, echo)).data
    assert data.start.values == pytest.approx(STARTS, abs=0.012)
    assert data.duration.values == pytest.approx(0.15, abs=0.02)
    assert data.frequency_min.values == pytest.approx(2000, abs=100)
    assert data.level.values == pytest.approx(20 * np.log10(sizes[0]), abs=2)
    true = 2000 + (data.contour_time - np.take(STARTS, data.contour_event - 1)) * 1000 / 0.15
    assert abs(data.contour_frequency - true).median() < 5


def test_two_animals_at_once_are_two_events(rng):
    sound = calls(rng).samples
    sound[6000:9000] += np.hanning(3000) ** 0.3 * np.sin(
        2 * np.pi * np.linspace(7000, 6000, 3000).cumsum() / RATE
    )
    assert ridges.events(ridges.Recording(sound, RATE)).data.sizes["event"] == 5


def test_a_call_across_two_blocks_is_one(rng, monkeypatch):
    monkeypatch.setattr(detection, "BLOCK", 128)
    assert ridges.events(calls(rng), window=0.001).data.start.values == pytest.approx(STARTS, abs=0.012)
    assert ridges.events(calls(rng)).data.start.values == pytest.approx(STARTS, abs=0.012)


def test_noise_and_hum_hold_no_call(rng, tmp_path):
    result = ridges.events(ridges.Recording(rng.normal(size=200_000) + 5 * np.sin(0.3 * np.arange(200_000))))
    assert result.data.sizes["event"] == 0
    result.export(tmp_path)
    result.report(tmp_path / "report.html")
    result.save(tmp_path / "result.nc")
    assert unseen.load(tmp_path / "result.nc") == result


def test_raven_and_audacity_get_the_same_calls(rng, tmp_path):
    result = ridges.events(calls(rng))
    result.export(tmp_path)
    raven = pd.read_csv(tmp_path / "raven.selections.txt", sep="\t")
    labels = [line.split("\t") for line in (tmp_path / "audacity_labels.txt").read_text().splitlines()]
    assert raven["Begin Time (s)"].values == pytest.approx(result.data.start.values, abs=1e-6)
    assert [float(row[1]) for row in labels[::2]] == raven["End Time (s)"].tolist()
    assert [(row[0], float(row[2])) for row in labels[1::2]] == [
        ("\\", high) for high in raven["High Freq (Hz)"]
    ]


def whistle(frequency):
    return np.hanning(len(frequency)) ** 0.3 * np.sin(2 * np.pi * np.cumsum(frequency))


@pytest.mark.parametrize(
    "gain",
    [lambda time: time > 0.3, lambda time: 1 + 2 * (time > 0.3), lambda time: np.exp(np.sin(15 * time))],
    ids=["after digital silence", "a step", "a swell"],
)
def test_noise_that_changes_level_holds_no_call(rng, gain):
    sound = gain(np.linspace(0, 1, 120_000)) * rng.normal(size=120_000)
    assert ridges.events(ridges.Recording(sound)).data.sizes["event"] == 0


def test_a_millisecond_and_two_seconds_are_found_together(rng):
    rate, sound = 250_000, rng.normal(0, 0.01, 1_200_000)
    sound[100_000:100_250] += whistle(np.linspace(80e3, 50e3, 250) / rate)
    sound[300_000:800_000] += whistle(np.linspace(900, 1400, 500_000) / rate)
    data = ridges.events(ridges.Recording(sound, rate)).data
    assert data.start.values == pytest.approx([0.4, 1.2], 0.02)
    assert data.duration.values == pytest.approx([0.001, 2], 0.3)


def test_a_rasp_has_a_box_and_no_contour(rng, tmp_path):
    sound = rng.normal(0, 0.01, 60_000)
    sound[20_000:24_000] += np.hanning(4000) ** 0.3 * lfilter(
        *butter(2, (0.25, 0.55), "band"), rng.normal(size=4000)
    )
    result = ridges.events(ridges.Recording(sound))
    assert result.data.duration.values == pytest.approx([4000], 0.1)
    assert result.data.frequency_min < 0.2 < result.data.frequency_max
    assert result.data.sizes["point"] == 0
    result.report(tmp_path / "report.html")
    result.export(tmp_path)


@pytest.mark.parametrize(
    ("options", "starts"),
    [
        ({}, [5000, 10_000, 30_000, 45_000]),
        ({"min_gap": 1500}, [5000, 30_000, 45_000]),
        ({"min_duration": 2000}, [5000, 10_000, 45_000]),
        ({"min_level": -10}, [5000, 10_000, 30_000]),
        ({"band": (0.2, 0.4)}, [45_000]),
    ],
)
def test_options_join_calls_and_leave_them_out(rng, options, starts):
    sound = rng.normal(0, 0.005, 60_000)
    for start, length, size, usual in [
        (5000, 4000, 1, 0.1),
        (10_000, 4000, 1, 0.1),
        (30_000, 1000, 1, 0.1),
        (45_000, 4000, 0.1, 0.3),
    ]:
        sound[start : start + length] += size * whistle(np.linspace(0.9, 1.1, length) * usual)
    assert ridges.events(ridges.Recording(sound), **options).data.start.values == pytest.approx(
        starts, abs=200
    )


def test_complex_samples_keep_the_sign_of_a_call(rng):
    sound = rng.normal(0, 0.02, (40_000, 2)) @ [1, 1j]
    sound[9000:13_000] += np.hanning(4000) ** 0.3 * np.exp(
        2j * np.pi * np.linspace(-0.2, -0.25, 4000).cumsum()
    )
    assert ridges.events(ridges.Recording(sound)).data.frequency_min.values == pytest.approx(
        [-0.25], abs=0.01
    )


def test_a_long_file_is_read_in_pieces_to_the_same_calls(rng, tmp_path, monkeypatch):
    soundfile.write(tmp_path / "long.flac", calls(rng).samples / 2, RATE)
    whole = ridges.events(ridges.read(tmp_path / "long.flac", start=0.1))
    monkeypatch.setattr(reading, "MOST_HELD", 1000)
    recording = ridges.read(tmp_path / "long.flac", start=0.1)
    assert ridges.events(recording).data.equals(whole.data)
    assert "samples" not in vars(recording)


@pytest.mark.parametrize("size", [0.03, 0.08, 0.15, 0.3])
def test_a_subharmonic_does_not_drag_the_contour_down(rng, size):
    true = 0.12 * (1 + 0.05 * np.sin(np.linspace(0, 5, 20_000)))
    doubling = np.exp(-(np.linspace(-5, 5, len(true)) ** 4))
    call = sum(whistle(k / 2 * true) * (size * doubling if k % 2 else 4 / k**2) for k in range(1, 7))
    data = ridges.events(ridges.Recording(np.pad(call, 20_000) + rng.normal(0, 0.003, 60_000))).data
    assert data.frequency_min[0] == pytest.approx(true.min(), 0.02) and data.duration[0] > 19_000
    assert data.sizes["event"] == 1


@pytest.mark.parametrize("usual", [0.045, 0.06, 0.075, 0.09, 0.105])
@pytest.mark.parametrize("bend", [0, 0.02])
def test_the_overtones_of_a_steady_call_are_no_second_call(rng, usual, bend):
    true = usual * (1 + bend * np.sin(np.linspace(0, 2, 4000)))
    call = sum(whistle(k * true) * rng.uniform(0.6, 1) / k**0.5 for k in range(1, int(0.48 / usual)))
    data = ridges.events(ridges.Recording(np.pad(call, 9000) + rng.normal(0, 0.002, 22_000))).data
    assert data.sizes["event"] == 1 and data.contour_frequency.median() == pytest.approx(
        np.median(true), 0.002
    )


@pytest.mark.parametrize("count", [1, 4])
def test_a_closely_cropped_call_is_no_hum(rng, count):
    true = np.linspace(0.1, 0.102, 10_000)
    sound = np.tile(np.pad(whistle(true), 600), count)
    data = ridges.events(ridges.Recording(sound + rng.normal(0, 0.01, len(sound)))).data
    assert data.duration.values == pytest.approx([10_000] * count, 0.03)
    expected = np.interp(data.contour_time % 11_200 - 600, np.arange(10_000), true)
    assert np.median(abs(data.contour_frequency - expected)) < 1e-5


def test_a_hum_that_fades_in_with_the_noise_is_no_call(rng):
    time = np.arange(100_000)
    sound = (rng.normal(size=len(time)) + 10 * np.sin(time)) * np.minimum(time / 15_000, 1) ** 2
    assert ridges.events(ridges.Recording(sound)).data.sizes["event"] == 0


def test_reflections_widen_the_box_but_not_the_duration(rng):
    dry = np.pad(whistle(np.linspace(0.22, 0.08, 1500)), 20_000)
    room = 0.1 * rng.normal(size=6000) * np.exp(-np.arange(6000) / 1500) / np.sqrt(750)
    alone, in_a_room = (
        ridges.events(ridges.Recording(sound + rng.normal(0, 0.003, len(dry)))).data
        for sound in (dry, dry + np.convolve(dry, room)[: len(dry)])
    )
    assert np.r_[alone.duration, in_a_room.duration, alone.stop - alone.start] == pytest.approx(
        [1500] * 3, abs=150
    )
    assert 1800 < (in_a_room.stop - in_a_room.start).item() < 2250


@pytest.mark.parametrize(("size", "count"), [(0.08, 1), (0.5, 2)])
def test_a_faint_copy_is_an_echo_and_a_loud_one_a_call(rng, size, count):
    call, sound = whistle(np.linspace(0.08, 0.11, 4000)), rng.normal(0, 0.003, 40_000)
    sound[10_000:14_000] += call
    sound[17_800:21_800] += size * call
    assert ridges.events(ridges.Recording(sound)).data.sizes["event"] == count
