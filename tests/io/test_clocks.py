"""Times as loggers and spreadsheets write them."""

import numpy as np
import pandas as pd
import pytest

from unseen import InputError, ridges

TICKS = np.arange(600)
WAVE = np.cos(0.3 * TICKS).round(6)


@pytest.fixture
def read(tmp_path):
    def read(times, name="time", values=WAVE, **options):
        pd.DataFrame({name: times, "x": values}).to_csv(tmp_path / "a.csv", index=False)
        return ridges.read(tmp_path / "a.csv", **options)

    return read


@pytest.mark.parametrize("rate", [44.1, 256, 360, 512, 600, 700, 800, 833, 960, 1000])
@pytest.mark.parametrize("lost", [[], range(200, 290)])
def test_times_rounded_to_the_millisecond(read, rate, lost):
    kept = ~np.isin(TICKS, lost)
    recording = read((TICKS / rate).round(3)[kept], values=WAVE[kept])
    assert recording.rate == pytest.approx(rate, rel=1e-3)
    np.testing.assert_array_equal(recording.samples, np.where(kept, WAVE, np.nan))


@pytest.mark.parametrize("lost", [[300], [200, 400], [5, 17, 18, 230, 500]])
def test_lost_rows_are_not_taken_for_rounding(read, lost):
    recording = read(np.delete(TICKS / 1000, lost), values=np.delete(WAVE, lost))
    assert recording.rate == 1000 and np.flatnonzero(np.isnan(recording.samples)).tolist() == lost


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("elapsed_time_ms", 10 * TICKS),
        ("Zeit_ms", 10 * TICKS),
        ("device_time_us", 10_000 * TICKS),
        ("date", 43_891 + TICKS / 8_640_000),
        ("TimeUS", 10_000 * TICKS),
        ("time in min", TICKS / 6000),
        ("timestamp", 1_700_000_000_000 + 10 * TICKS),
        ("timestamp", 1_700_000_000_000_000_000 + 10_000_000 * TICKS),
    ],
)
def test_units(read, name, times):
    assert read(times, name).rate == pytest.approx(100, rel=1e-6)


@pytest.mark.parametrize(
    "layout",
    ["%d %b %Y %H:%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d.%m.%y %H:%M", "%B %d, %Y %H:%M"],
)
@pytest.mark.parametrize("step", ["10min", "24h"])
def test_dates(read, layout, step):
    recording = read(pd.date_range("2020-05-01", periods=600, freq=step).strftime(layout), "when")
    assert recording.rate == pytest.approx(1 / pd.Timedelta(step).total_seconds())
    np.testing.assert_array_equal(recording.samples, WAVE)


@pytest.mark.parametrize("second_start", [0, 0.005, 2.5, -100])
def test_a_clock_that_starts_again_needs_a_rate(read, second_start):
    times = np.r_[TICKS[:300] / 100, second_start + TICKS[:300] / 100]
    with pytest.raises(InputError, match=r"start again at row 301.*--rate"):
        read(times)
    np.testing.assert_array_equal(read(times, rate=100).samples, WAVE)


@pytest.mark.parametrize(
    "order", [TICKS[::-1], np.r_[0, 2, 1, 3:600], np.random.default_rng(0).permutation(600)]
)
def test_rows_out_of_order(read, order):
    np.testing.assert_array_equal(read(TICKS[order] / 100, values=WAVE[order]).samples, WAVE)


def test_uneven_times_are_resampled_but_not_across_a_gap(read, rng):
    times = np.cumsum(rng.uniform(0.005, 0.015, 600)) + (TICKS >= 300)
    recording = read(times, values=np.sin(30 * times))
    truth = np.sin(30 * (recording.start + np.arange(len(recording)) / recording.rate))
    assert np.nanmax(abs(recording.samples - truth)) < 1e-3 and "resampled" in recording.notes[0]
    assert recording.missing == pytest.approx(100, abs=5)


def test_a_channel_may_be_named_for_a_time(read, rng):
    assert read(rng.random(600), "reaction_time").samples.shape == (600, 2)


@pytest.mark.parametrize("slip", ["", "NaN", "#DIV/0!", "about 0"])
def test_a_flawed_first_row_is_no_header(read, slip):
    with pytest.raises(InputError, match="Line 2, column time_ms"):
        read([slip, *TICKS[1:]], "time_ms")


def test_units_in_cells_are_not_passed_over(read):
    with pytest.raises(InputError, match="header"):
        read([f"{tick} ms" for tick in TICKS])
