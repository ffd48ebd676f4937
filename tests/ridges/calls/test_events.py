import numpy as np
import pandas as pd
import pytest

import unseen
from unseen import ridges
from unseen.ridges.calls import methods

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
    monkeypatch.setattr(methods, "CELLS", 1)
    assert ridges.events(calls(rng), window=0.001).data.start.values == pytest.approx(STARTS, abs=0.012)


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
