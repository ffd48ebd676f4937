"""The files in the folders format_1* are never rewritten: every later release must open them whole."""

import json
import shutil
from pathlib import Path

import h5py
import pytest
import xarray as xr

import unseen

SAVED = Path(__file__).parent / "format_1"


# Each file was made from a known truth: the value of one row of its summary.
TRUTHS = {
    "format_1/particles": ("length_mean", 0.2),
    "format_1/lidar": ("signal", 20),
    "format_1/ridges": ("mode_1_amplitude", 1),
} | {
    f"format_1_by_0.2.0/{name}": truth
    for name, truth in {
        "particles.fit": ("d32", 100),
        "particles.fit_abc": ("length_mean", 0.2),
        "particles.compare": ("d50", 1.5),
        "particles.pool": ("d32", 122),
        "particles.measure": ("outline_d50", 12),
        "lidar.reconstruct": ("distance", 0.3),
        "lidar.reconstruct.video": ("depth", 20),
        "lidar.reconstruct_layers": ("layer_2_depth", 45),
        "lidar.stochastic_em": ("depth", 20),
        "lidar.matched_filter": ("depth", 20),
        "ridges.decompose": ("mode_2_frequency", 200),
        "ridges.track": ("mode_1_frequency", 100),
        "ridges.pitch": ("mode_1_frequency", 100),
        "ridges.events": ("duration", 0.8),
        "ridges.harmonics": ("mode_2_amplitude", 0.5),
        "ridges.pseudo_bayes": ("mode_1_frequency", 100),
    }.items()
}


@pytest.mark.parametrize("name", TRUTHS)
def test_format_1_opens_whole(tmp_path, name):
    path, (row, value) = SAVED.parent / f"{name}.nc", TRUTHS[name]
    result, plain = unseen.load(path), xr.open_datatree(path, engine="h5netcdf")
    assert type(result) is getattr(unseen, path.name.partition(".")[0]).Result
    assert result.summary.estimate[row] == pytest.approx(value, rel=0.15)
    assert result.data.equals(plain["data"].to_dataset())
    assert "posterior" not in plain or result.posterior.equals(plain["posterior"].to_dataset())
    assert list(result.diagnostics) == json.loads(plain.attrs["diagnostics"])
    assert "diagnostic_codes" in plain.attrs or {said.level for said in result.diagnostics} == {"note"}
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


def test_stored_fits_can_be_compared():
    fit, pool = (
        unseen.load(SAVED.parent / f"format_1_by_0.2.0/particles.{name}.nc") for name in ("fit", "pool")
    )
    assert unseen.particles.compare(fit, pool).summary.estimate["d50"] == pytest.approx(1.5**0.5, rel=0.05)
