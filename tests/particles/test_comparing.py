import json

import numpy as np
import pandas as pd
import pytest

import unseen
from unseen import InputError, particles


def fit(scale, seed, count=1500, **options):
    return particles.fit(
        particles.simulate(count, length_mean=scale, length_sd=scale / 4, seed=seed)[0], **options
    )


def test_doubt_about_the_pose_cancels():
    before, after = fit(1, 0), fit(1.1, 1)
    assert before.summary.high["d32"] > after.summary.low["d32"]
    change = particles.compare(before, after).summary
    assert 1.05 < change.low["d32"] < 1.1 < change.high["d32"] < 1.15
    assert change.low["span"] < 1 < change.high["span"]


def test_the_scatter_of_replicates_is_in_the_interval():
    scales = np.array([0.9, 1, 1.1, 1.04])
    fits = [fit(scale, seed, orientation="isotropic") for seed, scale in enumerate(scales)]
    logs = np.log([one.summary.estimate["d32"] for one in fits])
    pooled = particles.pool(fits).summary.loc["d32"]
    student = 3.18 * logs.std(ddof=1) / 2  # Half of the classical interval, with three degrees of freedom.
    assert np.log(pooled.estimate) == pytest.approx(logs.mean(), abs=0.01)
    assert np.log(pooled.high / pooled.low) / 2 == pytest.approx(student, rel=0.25)
    change = particles.compare(fits[:2], fits[2:]).summary.loc["d32"]
    assert change.low < 1 < change.estimate


def test_the_command_compares_results_and_tables(command, tmp_path):
    fit(1, 0, 200).save(tmp_path / "before.nc")
    command(
        "particles", "simulate", "--count", 200, "--length-mean", 2, "--length-sd", 0.5, "--out", tmp_path
    )
    words = "particles", "compare", tmp_path / "before.nc", tmp_path / "outlines.csv", "--json", "--out"
    assert json.loads(command(*words, tmp_path / "c")[1])["d50"]["estimate"] == pytest.approx(2, rel=0.08)
    assert unseen.load(tmp_path / "c/result.nc").data.sizes["sample"] == 2
    assert "before and after" in (tmp_path / "c/report.html").read_text(encoding="utf-8")
    assert "holds an input" in command(*words, tmp_path, "--overwrite")[2]
    assert (
        command(
            "particles", "pool", tmp_path / "before.nc", tmp_path / "outlines.csv", "--out", tmp_path / "p"
        )[0]
        == 0
    )


def test_units_must_agree():
    outlines = particles.simulate(30)[0]
    with pytest.raises(InputError, match="different units"):
        particles.compare(
            *(particles.fit(particles.Outlines(outlines.major, unit=unit)) for unit in ("mm", "µm"))
        )


def test_size_classes_are_pooled_and_compared(tmp_path):
    fits = [
        fit(scale, seed, 400, classes=[0.9], orientation="isotropic")
        for seed, scale in enumerate((0.9, 1, 1.1))
    ]
    shares = np.array([one.data.number_share[0] for one in fits])
    pooled = particles.pool(fits)
    pooled.export(tmp_path)
    row = pd.read_csv(tmp_path / "classes.csv").iloc[0]
    assert row.number_share == pytest.approx(shares.mean())
    assert row.number_share - row.number_share_low == pytest.approx(
        4.3 * shares.std(ddof=1) / 3**0.5, rel=0.05
    )
    particles.compare(fits[0], fits[2]).export(tmp_path)
    assert pd.read_csv(tmp_path / "classes.csv").number_share[::2].tolist() == pytest.approx(shares[::2])
    assert "classes-differ" in [said.code for said in particles.pool([fits[0], fit(1, 5, 50)]).diagnostics]
    for replicates, cause in (([fits[0], pooled], "itself a pool"), ([fits[0], fits[0]], "the same fit")):
        with pytest.raises(InputError, match=cause):
            particles.pool(replicates)


def test_a_batch_stands_for_its_last_inputs_alone(command, tmp_path):
    tables, out = [tmp_path / f"{name}.csv" for name in ("-a", "001", "dropped")], tmp_path / "batch"
    for seed, table in enumerate(tables):
        pd.DataFrame({"Diameter": particles.simulate(50, seed=seed)[0].major}).to_csv(table, index=False)

    def pooled(into):
        status, _, message = command("particles", "pool", out, "--out", into, "--overwrite")
        return message if status else unseen.load(into / "result.nc").source.name

    for inputs in (tables, tables[:2]):
        command("particles", "fit", *inputs, "--out", out)
    assert [pooled(into) for into in (out / "pool", out, tmp_path / "p")] == ["-a.csv, 001.csv"] * 3
    (out / "summary.csv").write_bytes((out / "summary.csv").read_bytes().replace(b",", b";") + b"Mean;;;;1\n")
    assert pooled(tmp_path / "p") == "-a.csv, 001.csv"
    tables[1].write_text("spoiled")
    command("particles", "fit", *tables, "--out", out)
    assert "these failed: 001" in pooled(tmp_path / "p")
    (out / "summary.csv").unlink()
    assert pooled(tmp_path / "p") == "-a.csv, 001.csv, dropped.csv"
