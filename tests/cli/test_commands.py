import json
import pickle
import re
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
        *((name, "simulate", "simulate") for name in cli.INSTRUMENTS),
        *(
            (name, verb, function)
            for name, (_, verbs) in cli.INSTRUMENTS.items()
            for verb, functions in verbs.items()
            for function in ("read", functions.split()[0])
        ),
    ],
)
def test_each_keyword_is_an_option_with_the_same_default_and_some_help(instrument, verb, function):
    options = {option.name: option for option in cli.app[instrument][verb].assemble_argument_collection()}
    for name, keyword in signature(getattr(getattr(unseen, instrument), function)).parameters.items():
        if keyword.kind is keyword.KEYWORD_ONLY:
            option = options["--" + name.replace("_", "-")]
            assert option.field_info.default == keyword.default and option.parameter.help


def test_layers_choose_the_layered_method(command, tmp_path):
    command("lidar", "simulate", "--shape", 12, 12, "--bands", 1, "--bins", 200, "--out", tmp_path)
    words = "lidar", "reconstruct", tmp_path / "scan.npz", "--fwhm", 5, "--layers", 2, "--out", tmp_path / "r"
    assert command(*words)[0] == 0 and unseen.load(tmp_path / "r/result.nc").data.sizes["layer"] == 2
    assert "do not go together" in command(*words, "--no-allow-empty")[2]


def test_diagnostics_keep_their_codes_everywhere(command, tmp_path, rng):
    for name in "ab":
        np.save(tmp_path / name, rng.normal(size=300))
    words = "--count", 1, "--json", "--out"
    rows = json.loads(command("ridges", "decompose", tmp_path / "a.npy", *words, tmp_path / "one")[1])
    stored = pickle.loads(pickle.dumps(unseen.load(tmp_path / "one/result.nc"))).diagnostics
    printed = [(said["text"], said["code"], said["level"]) for said in rows["diagnostics"]["items"]]
    assert printed == [(said, said.code, said.level) for said in stored] and stored[0].code == "no-rate"
    assert rows["diagnostics"].keys() > rows["modes"].keys()
    jobs = json.loads(command("ridges", "decompose", tmp_path / "*.npy", *words, tmp_path / "all")[1])
    assert jobs["a"]["notes"].split() == [said.code for said in stored if said.level == "note"]
    assert "no-rate" in (tmp_path / "all/summary.csv").read_text(encoding="utf-8")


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


@pytest.mark.parametrize("instrument", cli.INSTRUMENTS)
def test_help_lists_every_option(command, instrument):
    for verb in (name for name in cli.app[instrument] if not name.startswith("-")):
        arguments = cli.app[instrument][verb].assemble_argument_collection()
        options = {one.name for one in arguments if one.field_info.is_keyword_only} - {"*"}
        listed = re.findall(r"^│[ *]+(--[\w-]+)", command(instrument, verb, "--help")[1], re.MULTILINE)
        assert set(listed) >= options > {"--out"}


@pytest.mark.parametrize("words", ["particles fit", "lidar reconstruct", "ridges track"])
@pytest.mark.parametrize(
    ("name", "content"),
    [("a.czi", b"ZISRAWFILE" + bytes(22) + b"\1"), ("a.m4a", b"\0\0\0 ftypM4A "), ("a.svg", b"<svg></svg>")],
)
def test_a_format_that_is_not_read_is_named(command, tmp_path, words, name, content):
    (tmp_path / name).write_bytes(content)
    status, _, message = command(*words.split(), tmp_path / name, "--out", tmp_path / "out")
    assert status == 2 and f"{name[1:]} file is in a format that is not read" in message
    assert "CSV" not in message and "row" not in message
