from dataclasses import replace

import numpy as np
import pytest
import xarray as xr

import unseen
from unseen import ridges
from unseen.core import runs
from unseen.core.runs import Run, Runs, is_scattered

DENSE = np.full((3, 50), np.nan)
DENSE[0, 5:12], DENSE[2, 0:3], DENSE[2, 41:] = np.arange(7), 8, np.arange(9)


@pytest.mark.parametrize(
    "key",
    [np.s_[:], np.s_[2], np.s_[0, 7], np.s_[1:, 2::7], np.s_[:, ::-3], np.s_[[2, 0], 6:44], np.s_[:, 20:20]],
)
def test_runs_read_as_the_dense_array(monkeypatch, key):
    monkeypatch.setattr(runs, "SMALL", 0)
    pieces = [Run(0, 5, DENSE[0, 5:12]), Run(2, 0, DENSE[2, :3]), Run(2, 41, DENSE[2, 41:])]
    array = Runs((3, 50), DENSE.dtype, np.nan, pieces).as_variable(("mode", "time"), {})
    assert is_scattered(array)
    np.testing.assert_array_equal(array[key].values, DENSE[key])


def test_brief_modes_are_all_kept_and_open_dense_in_xarray(rng, monkeypatch, tmp_path):
    monkeypatch.setattr(runs, "SMALL", 0)
    samples = rng.normal(0, 0.1, 7000)
    for place in range(6):
        samples[300 + 1100 * place :][:400] += np.hanning(400) ** 0.5 * np.cos(
            (0.5 + 0.4 * place) * np.arange(400)
        )
    result = ridges.decompose(ridges.Recording(samples))
    assert result.data.sizes["mode"] == 6 and is_scattered(result.data.waveform)
    assert np.allclose(result.data.waveform.sum("mode") + result.data.trend + result.data.residual, samples)
    result.save(tmp_path / "result.nc")
    assert unseen.load(tmp_path / "result.nc") == result
    assert xr.load_dataset(tmp_path / "result.nc", group="data", engine="h5netcdf").identical(result.data)
    changed = replace(result, data=result.data.isel(mode=slice(None, None, -1)))
    changed.save(tmp_path / "changed.nc")
    assert unseen.load(tmp_path / "changed.nc") == changed
