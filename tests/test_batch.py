import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import unseen
from unseen import InputError, batch, ridges

ANALYSIS = batch.Analysis(ridges.read, ridges.decompose, {"rate": 100})


def tone(path, *hertz):
    path.parent.mkdir(exist_ok=True)
    np.savetxt(path, sum(np.cos(2 * np.pi * f * np.arange(200) / 100) for f in hertz))
    return path


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.glob("[!.]*")}


def test_a_batch_survives_a_bad_file_and_alike_stems_and_skips_what_is_done(tmp_path):
    inputs = [tone(tmp_path / "a/run.txt", 10), tone(tmp_path / "b/run.txt", 20), tmp_path / "=absent.txt"]
    with ThreadPoolExecutor(2) as executor:
        batch.run(ANALYSIS, inputs, tmp_path / "out", executor=executor)
    table = pd.read_csv(tmp_path / "out/summary.csv")
    assert table.status.tolist() == ["done", "done", "failed"] and table.input[2] == "'=absent.txt"
    assert table["mode_1_frequency (Hz)"][:2].tolist() == pytest.approx([10, 20])
    tone(inputs[2], 30)
    assert batch.run(ANALYSIS, inputs, tmp_path / "out").status.tolist() == ["skipped", "skipped", "done"]
    other = batch.Analysis(ridges.read, ridges.decompose, {"rate": 200})
    assert batch.run(other, inputs, tmp_path / "out")["mode_1_frequency (Hz)"].tolist() == pytest.approx(
        [20, 40, 60]
    )


def test_only_the_same_input_is_replaced_unasked(tmp_path):
    out, first, second = tmp_path / "out", tone(tmp_path / "a.txt", 10, 30), tone(tmp_path / "b.txt", 20)
    batch.run_one(ANALYSIS, first, out)
    batch.run_one(ANALYSIS, first, out)
    (out / "mine.txt").write_text("keep")
    before = contents(out)
    with pytest.raises(InputError, match=r"a\.txt.*--overwrite"):
        batch.run_one(ANALYSIS, second, out)
    assert contents(out) == before
    batch.run_one(ANALYSIS, second, out, overwrite=True)
    assert set(contents(out)) == set(before) - {"mode_2.wav"}


def test_an_input_is_never_replaced_by_an_output(tmp_path):
    path = tone(tmp_path / "tracks.csv", 10)
    with pytest.raises(InputError, match="is an input"):
        batch.run_one(ANALYSIS, path, tmp_path, overwrite=True)
    assert list(contents(tmp_path)) == ["tracks.csv"]


@pytest.mark.parametrize(
    ("mishap", "status"), [(KeyboardInterrupt(), 130), (OSError(28, "No space left on device"), 1)]
)
def test_a_failed_write_changes_nothing(command, tmp_path, monkeypatch, mishap, status):
    words = "ridges", "decompose", tone(tmp_path / "a.txt", 10), "--out", tmp_path / "out"
    command(*words)
    before, write = contents(tmp_path / "out"), Path.write_bytes

    def fail_on_the_last_file(path, content):
        write(path, content[:100] if path.suffix == ".nc" else content)
        if path.suffix == ".nc":
            raise mishap

    monkeypatch.setattr(Path, "write_bytes", fail_on_the_last_file)
    assert command(*words, "--rate", 5)[0] == status and contents(tmp_path / "out") == before


def test_a_dead_process_loses_only_its_own_job():
    with batch.Processes(2) as pool:
        futures = [pool.submit(abs, -1), pool.submit(os._exit, 1), pool.submit(abs, -2), pool.submit(abs, -3)]
        assert [f.result() if not f.exception() else None for f in futures] == [1, None, 2, 3]


def test_jobs_from_the_command_line(command, tmp_path):
    inputs = tone(tmp_path / "a.txt", 10), tmp_path / "absent.txt", tone(tmp_path / "b.txt", 20)
    status, printed, message = command(
        "ridges", "decompose", *inputs, "--out", tmp_path / "out", "--jobs", 2, "--json"
    )
    assert status == 2 and "absent.txt: The file cannot be opened" in message
    assert [row["status"] for row in json.loads(printed).values()] == ["done", "failed", "done"]


def test_a_dask_cluster_outlives_one_of_its_workers(command, tmp_path):
    from distributed import Client, Scheduler, SpecCluster

    quiet = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    inputs = [tone(tmp_path / f"{hertz}.txt", hertz) for hertz in range(10, 40, 5)]
    with SpecCluster(scheduler={"cls": Scheduler, "options": quiet}) as cluster, Client(cluster) as client:
        line = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--nthreads=1",
        ]
        line += ["--host=127.0.0.1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        workers = [subprocess.Popen([*line, f"--name={name}"], stderr=subprocess.DEVNULL) for name in "ab"]
        try:
            client.wait_for_workers(2, timeout=120)
            doomed = next(w for w in cluster.scheduler.workers.values() if w.name == "a")
            with ThreadPoolExecutor(1) as background:
                words = "--out", tmp_path / "out", "--scheduler", cluster.scheduler_address, "--rate", 100
                running = background.submit(command, "ridges", "decompose", *inputs, *words)
                while not doomed.processing and not running.done():
                    time.sleep(0.005)
                assert not running.done()
                workers[0].kill()
                assert running.result(300)[0] == 0
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    found = [
        unseen.load(tmp_path / f"out/{path.stem}/result.nc").summary.estimate["mode_1_frequency"]
        for path in inputs
    ]
    assert found == pytest.approx(range(10, 40, 5))


def test_an_input_among_the_earlier_outputs_survives(tmp_path):
    out = tmp_path / "out"
    batch.run_one(ANALYSIS, tone(tmp_path / "a.txt", 10, 30), out)
    beside = {"interference": batch.Extra(ridges.read, out / "mode_2.wav")}
    batch.run_one(
        batch.Analysis(ridges.read, ridges.track, options=beside), out / "mode_1.wav", out, overwrite=True
    )
    assert (out / "mode_1.wav").exists() and (out / "mode_2.wav").exists()


@pytest.mark.parametrize(
    "method",
    [
        lambda count: partial(ridges.track, count=count),
        lambda count: lambda recording: ridges.track(recording, count=count),
        lambda count: lambda recording, count=count: ridges.track(recording, count=count),
        lambda count: partial(
            ridges.track, interference=ridges.Recording(np.r_[np.ones(2000), count, np.ones(2000)])
        ),
    ],
)
def test_the_fingerprint_sees_every_setting(method):
    first, again, other = (batch.Analysis(ridges.read, method(count)).fingerprint() for count in (1, 1, 2))
    assert first == again != other


def test_wildcards_are_expanded(tmp_path, command):
    for name in ("a.txt", "b.txt", ".hidden.txt"):
        tone(tmp_path / name, 10)
    assert command("ridges", "track", tmp_path / "*.txt", "--out", tmp_path / "out")[0] == 0
    assert pd.read_csv(tmp_path / "out/summary.csv").input.tolist() == ["a.txt", "b.txt"]


def test_of_two_inputs_that_race_for_one_folder_the_second_is_refused(tmp_path):
    first, second = tone(tmp_path / "a.txt", 10, 30), tone(tmp_path / "b.txt", 20)

    def overtaken(recording):
        batch.run_one(ANALYSIS, first, tmp_path / "out")
        return ridges.decompose(recording)

    with pytest.raises(InputError, match="another input"):
        batch.run_one(batch.Analysis(ridges.read, overtaken), second, tmp_path / "out")
    assert unseen.load(tmp_path / "out/result.nc").source.name == "a.txt"
    assert (tmp_path / "out/mode_2.wav").exists()


@pytest.mark.parametrize("overwrite", [False, True])
def test_changed_exports_outlive_the_next_run(tmp_path, overwrite):
    out, path = tmp_path / "out", tone(tmp_path / "a.txt", 10, 30)
    batch.run_one(ANALYSIS, path, out)
    for name in ("tracks.csv", "mode_2.wav"):
        (out / name).write_text("mine")
    batch.run_one(batch.Analysis(ridges.read, ridges.track), path, out, overwrite=overwrite)
    mine = {name for name, content in contents(out).items() if content == b"mine"}
    assert mine == {"tracks.kept.csv", "mode_2.kept.wav"} and not (out / "mode_1.wav").exists()


def test_a_batch_whose_summary_fails_does_not_deny_its_results(command, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(batch, "write_table", full)
    inputs = tone(tmp_path / "a.txt", 10), tone(tmp_path / "b.txt", 20)
    status, _, message = command("ridges", "track", *inputs, "--out", tmp_path / "out")
    assert status == 1 and "Nothing" not in message and "2 of 2 inputs have results" in message


def test_a_batch_prints_each_inputs_warnings(command, tmp_path):
    y, x = np.mgrid[:64, :64]
    Image.fromarray(np.hypot(x - 30, y - 30) < 10).save(tmp_path / "disc.png")
    Image.new("L", (64, 64), 200).save(tmp_path / "empty.png")
    for status in ("done", "skipped"):
        lines = command("particles", "measure", tmp_path / "*.png", "--out", tmp_path / "out")[1].splitlines()
        assert lines[1].endswith(status) and lines[2].endswith(f"{status}, with warnings: no-particles")


def test_outlines_are_named_for_one_input_only(tmp_path):
    analysis = batch.Analysis(unseen.particles.read, unseen.particles.describe, {"exclude": [(0, 1)]})
    with pytest.raises(InputError, match="one input"):
        batch.run(analysis, [tmp_path / "a.png", tmp_path / "b.png"], tmp_path / "out")
