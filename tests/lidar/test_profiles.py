"""Lines of photons, from arrays, tables and granules."""

import h5py
import numpy as np
import pandas as pd
import pytest

import unseen
from unseen import InputError, lidar


def land(along):
    return 2400 + 0.05 * along + 6 * np.sin(along / 70)


def photons(rng, length=1500, slope=0.0):
    """Ground at 2 photons a metre, and daylight in a window of 120 m that follows it in steps."""
    along, stray = rng.uniform(0, length, (2, 2 * length))
    window = 140 * (stray // 140 + 0.5)
    height = np.r_[rng.normal(land(along), 0.3), land(window) + rng.uniform(-60, 60, len(stray))]
    return np.r_[along, stray], height + slope * np.r_[along, window]


@pytest.mark.parametrize(("length", "slope"), [(1500, 0), (20_000, 0.1)])
def test_heights_are_in_metres_and_their_intervals_hold(rng, length, slope):
    data = lidar.reconstruct(lidar.Scan.from_profile(*photons(rng, length, slope))).data.squeeze("y")
    true = land(data.along) + slope * data.along
    assert data.height.units == "m" and np.mean(abs(data.height - true) < 0.5) > 0.97
    assert np.mean((data.height_low <= true) & (true <= data.height_high)) > 0.88


def test_a_rough_faint_floor_is_found_under_calm_water(rng):
    sea, floor, stray = (rng.uniform(0, 2000, count) for count in (8000, 400, 4000))
    bed = -15 + 4 * np.sin(floor / 120)
    height = np.r_[rng.normal(0, 0.15, len(sea)), rng.normal(bed, 0.7), rng.uniform(-50, 50, len(stray))]
    data = lidar.reconstruct_layers(lidar.Scan.from_profile(np.r_[sea, floor, stray], height, spacing=5)).data
    assert np.mean(abs(data.height[0]) < 0.3) > 0.98
    assert np.mean(abs(data.height[1] + 15 - 4 * np.sin(data.along / 120)) < 1) > 0.6


def test_a_table_may_have_units_and_other_columns(rng, tmp_path):
    along, height = photons(rng, 600)
    table = pd.DataFrame({"Elevation (m)": height, "beam": 1, "Distance (km)": along / 1000})
    table.to_csv(tmp_path / "line.csv", index=False)
    result = lidar.reconstruct_layers(lidar.read(tmp_path / "line.csv", spacing=4))
    result.export(tmp_path / "out")
    result.report(tmp_path / "report.html")
    result.save(tmp_path / "result.nc")
    rows = pd.read_csv(tmp_path / "out" / "profile.csv").query("layer == 1")
    assert np.array_equal(rows.along, 2 + 4 * np.arange(150))
    assert np.mean(abs(rows.height - land(rows.along)) < 1) > 0.98
    assert unseen.load(tmp_path / "result.nc") == result
    with pytest.raises(InputError, match="no bin width"):
        lidar.read(tmp_path / "line.csv", bin_width=1e-10)


def test_a_granule_gives_its_strong_beam_without_the_transmitters_echo(rng, tmp_path):
    with h5py.File(tmp_path / "ATL03.h5", "w") as file:
        for beam, kind, rise in (("gt1l", "weak", 50), ("gt1r", "strong", 0)):
            along, height = photons(rng, 600)
            order = np.argsort(along)
            segment, within = np.divmod(along[order], 20)
            confidence = np.zeros((len(along), 5), "i1")
            confidence[::3] = -2
            file[f"{beam}/heights/h_ph"] = np.where(confidence[:, 0], 2300, height[order] + rise).astype("f4")
            file[f"{beam}/heights/dist_ph_along"] = within.astype("f4")
            file[f"{beam}/heights/signal_conf_ph"] = confidence
            file[f"{beam}/heights/lat_ph"] = 40 + along[order] / 111_000
            file[f"{beam}/geolocation/segment_ph_cnt"] = np.bincount(segment.astype(int))
            file[f"{beam}/geolocation/segment_dist_x"] = 1.5e7 + 20.0 * np.arange(30)
            file[beam].attrs["atlas_beam_type"] = kind
    for beam, rise in ((None, 0), ("gt1l", 50)):
        data = lidar.reconstruct(lidar.read(tmp_path / "ATL03.h5", variable=beam)).data
        assert np.mean(abs(data.height - rise - land(data.along - 1.5e7)) < 0.6) > 0.95
        assert np.allclose(data.latitude, 40 + (data.along - 1.5e7) / 111_000, rtol=0, atol=1e-5)
    with pytest.raises(InputError, match="holds: gt1l, gt1r"):
        lidar.read(tmp_path / "ATL03.h5", variable="gt3l")


@pytest.mark.parametrize(
    ("along", "height", "cause"),
    [([1, 2], [1], "one length"), ([1, 2], [1, np.nan], "finite"), ([], [], "no photons")],
)
def test_bad_profiles_are_refused(along, height, cause):
    with pytest.raises(InputError, match=cause):
        lidar.Scan.from_profile(along, height)
