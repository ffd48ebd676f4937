import io
import sys
import threading

import pytest

from unseen.core import progress


class Terminal(io.StringIO):
    drawn = None

    def isatty(self):
        return True

    def write(self, text):
        if "Counting" in text:
            self.drawn.set()
        return super().write(text)


@pytest.mark.parametrize("patience", [0, 3600])
def test_the_bar_shows_only_once_patience_runs_out(monkeypatch, patience):
    terminal = Terminal()
    terminal.drawn = threading.Event()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(progress, "PATIENCE", patience)
    for _ in progress.progress(range(2), "Counting"):
        if not patience:
            terminal.drawn.wait(30)
    assert terminal.drawn.is_set() == (not patience)
