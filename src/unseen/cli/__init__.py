"""The command line. A command reads, calls a public function and shows the result."""

import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from ..core.errors import InputError
from ..core.version import __version__
from . import lidar, particles, ridges
from .demo import demo

BAD_INPUT, CANNOT_WRITE, INTERRUPTED = 2, 1, 130

app = App(
    name="unseen",
    help="Recover what an instrument cannot see directly, with error bars that hold.",
    version=__version__,
    default_parameter=Parameter(negative_iterable=()),
    help_format="plaintext",
    result_action="return_none",
)
for instrument in (particles, lidar, ridges):
    app.command(instrument.app)
app.command(demo)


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
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")  # Not every console can show a µ.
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
        _stop(f"Nothing was written: {error}", CANNOT_WRITE)
    except KeyboardInterrupt:
        _stop("Interrupted.", INTERRUPTED)


def _stop(message: str, status: int) -> None:
    print(f"unseen: {message}", file=sys.stderr)
    sys.exit(status)
