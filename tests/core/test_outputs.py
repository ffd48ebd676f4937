import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from unseen.core.errors import explained
from unseen.core.outputs import staging, write_whole

NAMES = ("a.csv", "b.tif", "result.nc")


def publish(folder, text, admit=lambda names: ()):
    with staging(folder, admit) as scratch:
        for name in NAMES:
            (scratch / name).write_text(text)


def contents(folder):
    return {file.name: file.read_text() for file in folder.glob("[!.]*")}


def failing(monkeypatch, turns, mishap):
    replace, turn = Path.replace, count()

    def fail(source, target):
        if next(turn) in turns:
            raise mishap
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fail)


@pytest.mark.parametrize("mishap", [PermissionError, KeyboardInterrupt])
@pytest.mark.parametrize("turn", range(8))
def test_whichever_move_fails_the_folder_is_as_it_was(tmp_path, monkeypatch, turn, mishap):
    publish(tmp_path, "old")
    (tmp_path / "b.tif").write_text("edited")
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    failing(monkeypatch, [turn], mishap("open elsewhere"))
    with pytest.raises(mishap) as raised:
        publish(tmp_path, "new")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert ("Nothing was written" in explained(raised.value)) == (mishap is PermissionError)


def test_a_write_that_cannot_be_undone_says_so_and_keeps_the_old_files(tmp_path, monkeypatch):
    publish(tmp_path, "old")
    failing(monkeypatch, range(5, 99), OSError("the disk is gone"))
    with pytest.raises(OSError) as raised:
        publish(tmp_path, "new")
    assert "incomplete" in explained(raised.value) and "Nothing" not in explained(raised.value)
    assert sorted(file.name for file in tmp_path.glob("*/[!.]*.*") if file.read_text() == "old") == [*NAMES]


def test_a_failed_write_leaves_no_new_folder(tmp_path):
    with pytest.raises(OSError), staging(tmp_path / "new/deep"):
        raise OSError
    assert not list(tmp_path.iterdir())


def test_every_edit_is_kept_and_nothing_else(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("not ours")
    publish(tmp_path, "first")
    for edit in ("one", "two"):
        (tmp_path / "b.tif").write_text(edit)
        publish(tmp_path, "later")
    kept = {"a.kept.csv": "not ours", "b.kept.tif": "one", "b.kept-2.tif": "two"}
    assert contents(tmp_path) == dict.fromkeys(NAMES, "later") | kept
    assert "kept as b.kept-2.tif" in capsys.readouterr().err


def test_runs_that_share_a_folder_take_turns(tmp_path):
    start, seen = threading.Barrier(8), []

    def admit(names):
        seen.append(contents(tmp_path))
        return ()

    def run(number):
        start.wait()
        for turn in range(3):
            publish(tmp_path, f"{number}.{turn}", admit)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run, range(8)))
    assert all(len(files) == 3 and len(set(files.values())) == 1 for files in seen[1:])


def test_outputs_are_made_in_a_folder_like_any_other(tmp_path):
    (tmp_path / "plain").mkdir()
    with staging(tmp_path) as scratch:
        assert scratch.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_one_file_leaves_nothing_beside_it(tmp_path):
    write_whole(tmp_path / "report.html", b"page")
    assert [file.name for file in tmp_path.iterdir()] == ["report.html"]
