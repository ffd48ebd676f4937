import numpy as np
import pytest

from unseen.cli import main


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def command(capsys):
    """Run the command line in this process, and return its status, output and messages."""

    def run(*words):
        try:
            main([str(word) for word in words])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
