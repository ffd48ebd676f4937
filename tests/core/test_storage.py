"""The files in format_1/ are never rewritten: every later release must open them whole."""

import shutil
from pathlib import Path

import h5py
import pytest
import xarray as xr

import unseen

SAVED = Path(__file__).parent / "format_1"


@pytest.mark.parametrize(
    ("instrument", "row", "value"),
    [("particles", "length_mean", 0.2), ("lidar", "signal", 20), ("ridges", "mode_1_amplitude", 1)],
)
def test_format_1_opens_whole(tmp_path, instrument, row, value):
    result, plain = (
        unseen.load(SAVED / f"{instrument}.nc"),
        xr.open_datatree(SAVED / f"{instrument}.nc", engine="h5netcdf"),
    )
    assert type(result) is getattr(unseen, instrument).Result
    assert result.summary.estimate[row] == pytest.approx(value, rel=0.15)
    assert all(result.data[name].equals(array) for name, array in plain["data"].data_vars.items())
    assert {diagnostic.level for diagnostic in result.diagnostics} == {"note"}
    result.report(tmp_path / "report.html")
    result.export(tmp_path)
    result.save(tmp_path / "again.nc")
    assert unseen.load(tmp_path / "again.nc") == result


def test_a_newer_format_is_refused_by_name(tmp_path):
    with h5py.File(shutil.copy(SAVED / "ridges.nc", tmp_path / "new.nc"), "r+") as file:
        file.attrs.update(format=7, version="9.0")
    with pytest.raises(unseen.InputError, match=r"new\.nc: It is in format 7, written by unseen 9\.0"):
        unseen.load(tmp_path / "new.nc")


def test_other_files_are_refused(tmp_path):
    xr.Dataset({"a": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    (tmp_path / "cut.nc").write_bytes((SAVED / "ridges.nc").read_bytes()[:3000])
    for name, cause in (
        ("other.nc", "not a result"),
        ("cut.nc", "truncated"),
        ("absent.nc", "cannot be opened"),
    ):
        with pytest.raises(unseen.InputError, match=cause):
            unseen.load(tmp_path / name)


def test_arviz_reads_the_posterior():
    from arviz_stats.base import array_stats

    draws = xr.open_datatree(SAVED / "particles.nc", engine="h5netcdf")["posterior"].d32
    assert draws.dims == ("chain", "draw") and array_stats.ess(draws.values) > 100
