"""What all commands share: where results go, and how one input or many are run and shown."""

import glob
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from ..core.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ..batch import Analysis
    from ..core.result import Result

Flag = Annotated[bool, Parameter(negative=())]


@Parameter(name="*", group=Group("Output and batches", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where results go.

    Parameters
    ----------
    out
        Folder for result.nc, report.html and the exports. Several inputs get a folder each within it.
    json
        Print an object keyed by summary row, with the diagnostics.
    overwrite
        Replace another input's result.
    jobs
        Run several inputs on this many processes.
    scheduler
        Run several inputs on the dask cluster at this address.
    """

    out: Path
    json: Flag = False
    overwrite: Flag = False
    jobs: int = 1
    scheduler: str | None = None


def run(analysis: "Analysis", inputs: tuple[Path, ...], output: Output) -> None:
    """Run an analysis on each input, write everything, and show the outcome."""
    from .. import batch

    if not inputs:
        raise InputError("Name at least one input.")
    inputs = tuple(match for pattern in inputs for match in _matches(pattern))
    if len(inputs) == 1 and not output.scheduler:
        result = batch.run_one(analysis, inputs[0], output.out, overwrite=output.overwrite)
        show(result, output.json)
        say(f"Report: {output.out / batch.REPORT}")
        return
    with _executor(output) as executor:
        table = batch.run(analysis, inputs, output.out, executor=executor, overwrite=output.overwrite)
    if output.json:
        print_json(table.set_index("folder"))
    else:
        doubts = table.reindex(columns=["warnings"]).warnings.fillna("")
        status = [
            f"{one}, with warnings: {codes}" if codes else one
            for one, codes in zip(table.status, doubts, strict=True)
        ]
        print(table[["input", "folder"]].assign(status=status).to_string(index=False))
    say(f"Summary: {output.out / batch.SUMMARY} and {output.out / batch.OVERVIEW}")
    if len(failures := table.message[table.status == "failed"]):
        raise InputError("\n".join([f"{len(failures)} of {len(table)} inputs failed.", *failures]))


def show(result: "Result", as_json: bool) -> None:
    if not as_json:
        print(result)
        return
    # The diagnostics take the form of one more row, so that a program may treat all rows alike.
    warnings = sum(said.level == "warning" for said in result.diagnostics)
    row = {"estimate": warnings, "unit": "1", "description": "how many warnings"}
    row["items"] = [vars(said) | {"text": said} for said in result.diagnostics]
    print_json(result.summary, diagnostics=dict.fromkeys(result.summary) | row)


def _matches(pattern: Path) -> list[Path]:
    """Expand wildcards, which Windows leaves to each program. A file that has that very name is itself."""
    found = [] if pattern.exists() else sorted(glob.glob(str(pattern), recursive=True))  # noqa: PTH207
    return [Path(name) for name in found] or [pattern]


@contextmanager
def writing(out: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a folder to write into. Its files reach `out` together, and replace nothing unasked."""
    import filecmp

    from ..batch import RESULT, exports_of
    from ..core.outputs import check_free, staging

    files: list[Path] = []

    def admit(names: list[str]) -> list[str]:
        files[:] = [out / name for name in names]
        others = [
            file for file in files if file.exists() and not filecmp.cmp(file, scratch / file.name, False)
        ]
        check_free(others, overwrite, inputs)
        # A result that is replaced takes its exports with it.
        return exports_of(out, inputs) if RESULT in names else []

    with staging(out, admit) as scratch:
        yield scratch
    say("Wrote " + ", ".join(map(str, files)))


def print_json(table: Any, **more_rows: object) -> None:
    rows = table.astype(object).where(table.notna(), None).to_dict("index")
    print(json.dumps(rows | more_rows, indent=2))


def say(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def _executor(output: Output) -> Iterator["Executor | None"]:
    from ..batch import Processes

    if output.scheduler:
        try:
            from distributed import Client

            client = Client(output.scheduler, timeout=10)
        except ImportError as error:
            raise InputError('--scheduler needs the extra "cluster": pip install ".[cluster]".') from error
        except (OSError, ValueError) as error:
            raise InputError(f"No dask scheduler answers at {output.scheduler}: {error}") from error
        with client:
            yield client.get_executor(pure=False)
    elif output.jobs == 1:
        yield None
    else:
        with Processes(output.jobs) as pool:
            yield pool
