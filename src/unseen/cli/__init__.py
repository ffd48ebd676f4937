"""The command line. Each command is built from the public function that it calls."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from ..core.errors import InputError, explained
from ..core.version import __version__
from . import comparing
from .commands import analysis, simulation
from .running import say

# Exit statuses.
CANNOT_WRITE = 1
BAD_INPUT = 2
INTERRUPTED = 130

app = App(
    name="unseen",
    help="Recover what an instrument cannot see directly, with error bars that hold.",
    version=__version__,
    default_parameter=Parameter(negative_iterable=()),
    help_format="plaintext",
    result_action="return_none",
)
INSTRUMENTS = {
    "particles": (
        "3D size and shape from 2D outlines.",
        {"fit": "fit", "measure": "describe", "abc": "fit_abc"},
    ),
    "lidar": (
        "Depth and colour from a few photons a pixel.",
        {
            "reconstruct": "reconstruct reconstruct_layers",
            "em": "stochastic_em",
            "matched-filter": "matched_filter",
        },
    ),
    "ridges": (
        "The modes of a noisy signal, and their frequencies.",
        {
            "decompose": "decompose",
            "track": "track",
            "pitch": "pitch",
            "events": "events",
            "harmonics": "harmonics",
            "pseudo-bayes": "pseudo_bayes",
        },
    ),
}
for instrument, (purpose, commands) in INSTRUMENTS.items():
    group = app.command(App(name=instrument, help=purpose))
    for name, functions in commands.items():
        group.command(analysis(instrument, *functions.split()), name=name)
    group.command(simulation(instrument), name="simulate")
app["particles"].command(comparing.compare)
app["particles"].command(comparing.pool)


@app.command
def demo(*, out: Path = Path("demo")) -> None:
    """Run all three instruments on simulated files.

    Parameters
    ----------
    out
        The folder for the inputs, results and reports.
    """
    for instrument, simulating, analysing in (
        ("particles", "--length-mean 200 --length-sd 100 --noise 2", "fit {}/outlines.csv --unit µm"),
        ("lidar", "--sky", "reconstruct {}/scan.npz --irf {}/irf.npy --bin-width 4e-12 --field-of-view 30"),
        ("ridges", "--rate 8000", "decompose {}/signal.csv"),
    ):
        inputs = (out / instrument / "input").absolute()
        app([instrument, "simulate", *simulating.split(), f"--out={inputs}"])
        app([instrument, *(word.format(inputs) for word in analysing.split()), f"--out={out / instrument}"])
    say("\nOpen the reports in a browser:")
    for instrument in INSTRUMENTS:
        say(f"  {(out / instrument / 'report.html').resolve()}")


@app.command
def compare(table: Path, *, json: Annotated[bool, Parameter(negative=())] = False) -> None:
    """Print the probability of each hypothesis.

    Parameters
    ----------
    table
        CSV or workbook with a name, a prior, and a likelihood column for each observation.
    json
        Print an object keyed by hypothesis.
    """
    from ..hypotheses import read  # Late, here and in every command, so that --help stays quick.
    from .running import print_json

    comparison = read(table)
    if json:
        print_json(comparison.posterior.to_frame())
    else:
        print(comparison)


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input gets one message and exit status 2, never a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")  # Not every console can show a µ, or every file's name.
    # The libraries make millions of lasting objects, which the collector would search again and again.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        _stop(str(error), BAD_INPUT)
    except MemoryError:
        _stop("There is not enough memory for this input. Crop or split it.", CANNOT_WRITE)
    except OSError as error:
        _stop(explained(error), CANNOT_WRITE)
    except KeyboardInterrupt:
        _stop("Interrupted.", INTERRUPTED)


def _stop(message: str, status: int) -> None:
    print(f"unseen: {message}", file=sys.stderr)
    sys.exit(status)
