"""The manual's snippets and commands, and the examples, all run."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
from pathlib import Path

import pytest

import unseen

ROOT = Path(__file__).parents[1]
MEASURED = ("figures.md", "studies.md")  # Their commands are benchmarks.
PAGES = [ROOT / "README.md", *(page for page in sorted(ROOT.glob("docs/*.md")) if page.name not in MEASURED)]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def commands(block):
    """Yield the arguments of each `unseen` line. Patterns are expanded late, as a shell would."""
    for line in block.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if program == "unseen":
            yield [
                found for word in words for found in (sorted(Path().glob(word)) if "*" in word else [word])
            ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_runs(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            lines_above = "\n" * text.count("\n", 0, block.start(2))  # So that a traceback names the line.
            exec(compile(lines_above + block[2], str(page), "exec"), names)
            continue
        for words in commands(block[2]):
            status, _, messages = command(*words)
            assert not status, f"{words}: {messages}"


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_example_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_the_examples_in_docstrings():
    names = [
        module.name
        for module in pkgutil.walk_packages(unseen.__path__, "unseen.")
        if "__main__" not in module.name
    ]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(outcome.attempted for outcome in outcomes) > 10 and not any(
        outcome.failed for outcome in outcomes
    )
