import json
import subprocess
import sys
from inspect import signature

import numpy as np
import pytest
import soundfile
from scipy.io import savemat

import unseen
from unseen import cli


def test_particles_from_simulation_to_report(command, tmp_path):
    assert command("particles", "simulate", "--count", 500, "--out", tmp_path)[0] == 0
    words = "--steps", 1000, "--prior.length_mean", 0.1, 0.3, "--json"
    status, printed, _ = command(
        "particles", "abc", tmp_path / "outlines.csv", "--out", tmp_path / "r", *words
    )
    assert status == 0
    assert json.loads(printed)["length_mean"]["estimate"] == pytest.approx(0.2, abs=0.03)
    assert "Size distribution" in (tmp_path / "r/report.html").read_text(encoding="utf-8")
    assert unseen.load(tmp_path / "r/result.nc").source.name == "outlines.csv"


def test_lidar_from_a_cell_array(command, tmp_path, rng):
    cells = np.empty((6, 9), object)
    for y, x in np.ndindex(cells.shape):
        cells[y, x] = np.r_[rng.normal(500 + 2 * x, 8, 20 * (x != 4)), rng.uniform(0, 999, 2)].round()[
            :, None
        ]
    savemat(tmp_path / "scan.mat", {"tags": cells, "note": "text", "gain": 2.0})
    assert command("lidar", "em", tmp_path / "scan.mat", "--fwhm", 19, "--out", tmp_path / "r")[0] == 0
    assert abs(unseen.load(tmp_path / "r/result.nc").data.depth - 500 - 2 * np.arange(9)).max() < 8


def test_ridges_from_sound(command, tmp_path):
    soundfile.write(tmp_path / "a.wav", 0.5 * np.sin(2 * np.pi * 1000 * np.arange(900) / 8000), 8000)
    _, printed, _ = command("ridges", "pseudo-bayes", tmp_path / "a.wav", "--out", tmp_path / "r", "--json")
    assert json.loads(printed)["mode_1_frequency"]["estimate"] == pytest.approx(1000, abs=2)


def test_compare(command, tmp_path):
    (tmp_path / "t.csv").write_text("name,prior,likelihood\na,0.5,0.1\nb,0.5,0.3\n")
    assert json.loads(command("compare", tmp_path / "t.csv", "--json")[1])["b"]["posterior"] == pytest.approx(
        0.75
    )


@pytest.mark.parametrize(
    "words",
    [
        ("particles", "abc", "a.csv"),
        ("lidar", "em", "a.npy"),
        ("lidar", "em", "a.mat"),
        ("ridges", "pseudo-bayes", "a.wav"),
        ("ridges", "pseudo-bayes", "a.txt"),
    ],
)
@pytest.mark.parametrize("content", [None, b"", b"\x93NUMPY\x01", b"nothing of use\n"])
def test_bad_files_are_refused_by_name_and_nothing_is_written(command, tmp_path, words, content):
    if content is not None:
        (tmp_path / words[2]).write_bytes(content)
    status, printed, message = command(*words[:2], tmp_path / words[2], "--out", tmp_path / "out")
    assert (status, printed) == (2, "") and message.startswith(f"unseen: {words[2]}: ")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("instrument", "verb", "function"),
    [
        *((name, "simulate", "simulate") for name in ("particles", "lidar", "ridges")),
        ("particles", "fit", "fit"),
        ("particles", "abc", "fit_abc"),
        ("lidar", "reconstruct", "reconstruct"),
        ("lidar", "em", "stochastic_em"),
        *(("ridges", name, name) for name in ("decompose", "track", "harmonics", "pseudo_bayes")),
    ],
)
def test_each_keyword_is_an_option_with_the_same_default(instrument, verb, function):
    module, commands = getattr(unseen, instrument), getattr(cli, instrument)
    for ours, theirs in (
        (getattr(commands, verb), getattr(module, function)),
        (commands.Reading, module.read),
    ):
        keywords = {
            p.name: p.default for p in signature(theirs).parameters.values() if p.kind is p.KEYWORD_ONLY
        }
        assert keywords.items() <= {p.name: p.default for p in signature(ours).parameters.values()}.items()


def test_a_tachometer_in_another_channel(command, tmp_path):
    turns = np.cumsum(np.linspace(20, 40, 3000)) / 1000
    np.savetxt(tmp_path / "a.txt", np.column_stack([np.cos(4 * np.pi * turns), np.sin(2 * np.pi * turns)]))
    words = "--rate 1000 --channel 0 --speed-channel 1 --band 10 50 --orders 1-2 --json"
    _, printed, _ = command(
        "ridges", "harmonics", tmp_path / "a.txt", "--out", tmp_path / "r", *words.split()
    )
    assert json.loads(printed)["mode_2_frequency"]["estimate"] == pytest.approx(60, abs=0.05)


def test_help_loads_no_numerics():
    probe = "import sys, unseen.cli; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout == "set()\n"
