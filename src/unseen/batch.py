"""Many inputs as separate jobs, on any `concurrent.futures.Executor`."""

import hashlib
import json
import multiprocessing
import os
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from .core import storage
from .core.errors import InputError, about, check_whole, explained, parsing
from .core.files import Source, legible, readable
from .core.fingerprints import fingerprint, named_files
from .core.outputs import check_free, is_among, staging
from .core.progress import progress
from .core.result import Result
from .core.threads import thread_count
from .core.types import AnyPath
from .core.version import __version__
from .io.tables import inert, write_table
from .report import batch_page

__all__ = ["Analysis", "Extra", "Processes", "run", "run_one"]

RESULT, REPORT, SUMMARY, OVERVIEW = "result.nc", "report.html", "summary.csv", "summary.html"
MARKS = {SUMMARY: rb"input\W+folder\W+status", OVERVIEW: b'name="generator" content="unseen"'}


@dataclass(frozen=True)
class Analysis:
    """What to do with each input: `method(read(path, **reading), **options)`.

    An option that is itself an `Extra` is read where the job runs.
    """

    read: Callable[..., Any]
    method: Callable[..., Result]
    reading: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, path: Path) -> Result:
        with about(path.name):
            measurement = self.read(path, **self.reading)
            options = {name: v.load(path) if isinstance(v, Extra) else v for name, v in self.options.items()}
            return self.method(measurement, **options)

    def fingerprint(self) -> str:
        """Return a hash that changes with the method, any setting, any file they name, or the version."""
        return fingerprint([__version__, self])

    def named_files(self) -> list[Path]:
        """Return the files that its settings name, such as a background frame."""
        return named_files(self)


@dataclass(frozen=True)
class Extra:
    """A second input of a job, such as an impulse response. With no path, it lies in the job's own file."""

    read: Callable[..., Any]
    path: Path | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)

    def load(self, own: Path) -> Any:
        return self.read(self.path or own, **self.reading)


def run_one(analysis: Analysis, path: AnyPath, out: AnyPath, *, overwrite: bool = False) -> Result:
    """Analyse one input, and write its result, report and exports into a folder: all of them, or none.

    The same input's earlier result is replaced. Anything else is replaced only with `overwrite`.
    A file that has changed since it was written is always kept, under a new name.

    Returns
    -------
    Result
        What was written as `out/result.nc`.
    """
    return _run_one(analysis, Path(path), Path(out), overwrite, [Path(path)])


def _run_one(analysis: Analysis, path: Path, out: Path, overwrite: bool, inputs: list[Path]) -> Result:
    _earlier(path, out, overwrite)
    inputs = [*inputs, *analysis.named_files()]
    if path.is_dir() and out.is_dir() and out.samefile(path):
        raise InputError(f"{out} is the input, and the results would join its frames. Choose another --out.")
    job = analysis.fingerprint()
    result = analysis(path)

    def admit(names: list[str]) -> list[str]:
        _earlier(path, out, overwrite)  # Another run may have written here in the meantime.
        owned = exports_of(out, inputs)
        check_free([out / name for name in names], overwrite=True, inputs=inputs)
        check_free([out / name for name in names if name not in (RESULT, *owned)], overwrite)
        return owned  # It may have had more modes.

    with staging(out, admit) as scratch:
        result.write_exports(scratch)
        result.report(scratch / REPORT)
        written = json.dumps(sorted(file.name for file in scratch.iterdir()))
        storage.write(scratch / RESULT, result.instrument, vars(result), job=job, files=written)
    return result


def run(
    analysis: Analysis,
    inputs: Iterable[AnyPath],
    out: AnyPath,
    *,
    executor: Executor | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Run each input as its own job, into `out/<stem>/`, and return the table that is `out/summary.csv`.

    A job that fails loses only itself. One whose result is there already, from the same input and
    settings, is skipped.

    Parameters
    ----------
    analysis
        What to do with each input.
    inputs
        Files, or folders of frames.
    out
        The folder for all results.
    executor
        Where the jobs run: `Processes(4)`, a dask client's `get_executor()`, or any other. By default, here.
    overwrite
        Replace the results of other inputs.

    Returns
    -------
    pandas.DataFrame
        A row for each input: its status, its figures, and the codes of its warnings and notes.
    """
    paths = list(dict.fromkeys(Path(path).absolute() for path in inputs))
    out = Path(out).absolute()
    if not paths:
        raise InputError("There are no inputs.")
    if len(paths) > 1 and any(analysis.reading.get(name) is not None for name in ("include", "exclude")):
        raise InputError("include and exclude name the outlines of one input. Give that one alone.")
    check_free([out / name for name in MARKS if not _is_ours(out / name)], overwrite, inputs=paths)
    names = folder_names(paths)
    by_folder = defaultdict(list)  # One job's input may lie in another's folder.
    for path in paths:
        by_folder[path.resolve().parent].append(path)
    jobs = [
        partial(_job, analysis, path, out / name, overwrite, by_folder[(out / name).resolve()])
        for path, name in zip(paths, names, strict=True)
    ]
    futures = [executor.submit(job) for job in jobs] if executor else []
    rows = []
    try:
        for place in progress(range(len(jobs)), "Running jobs"):
            try:
                outcome = futures[place].result() if futures else jobs[place]()
            except Exception as error:  # Whatever befell one job, even its worker's death, the rest go on.
                cause = (
                    "" if isinstance(error, InputError) else f"{paths[place].name}: {type(error).__name__}: "
                )
                outcome = {"status": "failed", "message": legible(cause + explained(error))}
            rows.append({"input": legible(paths[place].name), "folder": names[place]} | outcome)
    finally:
        for future in futures:
            future.cancel()
    table = pd.DataFrame(rows)
    table = table[sorted(table, key=lambda column: column in ("warnings", "notes"))]
    try:
        with staging(out) as scratch:
            write_table(scratch / SUMMARY, table)
            (scratch / OVERVIEW).write_text(batch_page(table, _headline(table, out)), encoding="utf-8")
    except OSError as error:
        finished = sum(table.status != "failed")
        error.__notes__ = [f"The summary was not written. {finished} of {len(table)} inputs have results."]
        raise
    return table


def exports_of(out: Path, inputs: Iterable[Path]) -> list[str]:
    """Return the files in a folder that were written with the result there, and are not now inputs."""
    try:
        listed = json.loads(storage.read_record(out / RESULT).get("files", "[]"))
    except InputError:
        return []
    return [file.name for file in out.iterdir() if file.name in listed and not is_among(file, inputs)]


def members(out: Path) -> dict[Path, bool] | None:
    """Return the folders of the last batch that ran into `out`, and whether each one's job succeeded.

    Folders that earlier batches left there are no part of it. If no batch ran there, return None.
    """
    if not _is_ours(out / SUMMARY):
        return None
    with about(out / SUMMARY), parsing("a batch's summary"):
        # A spreadsheet may have saved it again, with other delimiters or more rows.
        table = pd.read_csv(
            out / SUMMARY,
            sep=None,
            engine="python",
            dtype=str,
            keep_default_na=False,
            encoding_errors="replace",
        )
        table = table[table.status.isin(["done", "skipped", "failed"])]
    folders = {inert(folder.name): folder for folder in out.iterdir()}
    return {folders.get(row.folder, out / row.folder): row.status != "failed" for row in table.itertuples()}


def _is_ours(summary: Path) -> bool:
    return summary.is_file() and bool(re.search(MARKS[summary.name], summary.read_bytes()[:500]))


def _headline(table: pd.DataFrame, out: Path) -> str:
    """Return the pattern of the figures that matter most, for the instrument that made a batch's results."""
    for folder in table.folder[table.status != "failed"]:
        instrument = storage.read_record(out / folder / RESULT)["instrument"]
        return str(import_module(f"{__package__}.{instrument}").Result.headline)
    return ""


def folder_names(paths: list[Path]) -> list[str]:
    """Name each input's folder by its stem. Where stems are alike, a hash of the path tells them apart."""
    stems = [legible(path.stem).replace("?", "_").strip(". ") or "input" for path in paths]
    uses = Counter(stem.casefold() for stem in [*stems, SUMMARY, OVERVIEW])
    return [
        stem if uses[stem.casefold()] == 1 else f"{stem}-{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
        for stem, path in zip(stems, paths, strict=True)
    ]


class Processes(ThreadPoolExecutor):
    """A pool of processes in which a death loses only one job. In the standard pool it loses them all."""

    def __init__(self, count: int) -> None:
        check_whole("jobs", count, 1, 1024)
        super().__init__(count)
        self._threads_each = max(thread_count() // count, 1)
        self._workers: dict[int, ProcessPoolExecutor] = {}

    def submit(self, job: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return super().submit(self._run, partial(job, *arguments, **keywords))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        for worker in list(self._workers.values()):
            worker.shutdown(wait)

    def _run(self, job: Callable[[], Any]) -> Any:
        """Each thread minds one process, and replaces it if it dies."""
        thread = threading.get_ident()
        if thread not in self._workers:
            context = multiprocessing.get_context("spawn")
            self._workers[thread] = ProcessPoolExecutor(1, context, _use_threads, (self._threads_each,))
        try:
            return self._workers[thread].submit(job).result()
        except BrokenExecutor:
            self._workers.pop(thread).shutdown()
            raise


def _use_threads(count: int) -> None:
    os.environ["UNSEEN_THREADS"] = str(count)


def _earlier(path: Path, out: Path, overwrite: bool) -> dict[str, Any]:
    """Return the record of the result that this run may replace, or refuse before any work is done."""
    with about(path.name):
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file, and --out must be a folder.")
        if not (out / RESULT).exists():
            return {}
        try:
            record = storage.read_record(out / RESULT)
        except InputError:
            check_free([out / RESULT], overwrite)
            return {}
        if (
            not overwrite
            and record["input_sha256"] != Source.of(path if path.is_dir() else readable(path)).digest
        ):
            raise InputError(
                f"{out} holds the result of another input ({record['input_name']}, as it then was). "
                "Choose another --out, or replace it with --overwrite."
            )
    return record


def _job(analysis: Analysis, path: Path, out: Path, overwrite: bool, inputs: list[Path]) -> dict[str, Any]:
    earlier = _earlier(path, out, overwrite)
    finished = (
        earlier.get("job") == analysis.fingerprint()
        and earlier["input_sha256"] == Source.of(path).digest
        and "ome-series" not in earlier["diagnostic_codes"]  # The hash covers only one of its files.
        and all((out / name).exists() for name in json.loads(earlier["files"]))
    )
    if not finished:
        _run_one(analysis, path, out, overwrite, [path, *inputs])
    summary = storage.read_summary(out / RESULT)
    diagnostics = storage.diagnostics_of(storage.read_record(out / RESULT))
    row: dict[str, Any] = {"status": "skipped" if finished else "done", "message": ""}
    for name, figure in summary.iterrows():
        unit = "" if figure.unit == "1" else f" ({figure.unit})"
        ends = {"": figure.estimate, "_low": figure.low, "_high": figure.high}
        row |= {f"{name}{end}{unit}": value for end, value in ends.items() if pd.notna(value)}
    for level in ("warning", "note"):
        row[f"{level}s"] = " ".join(dict.fromkeys(said.code for said in diagnostics if said.level == level))
    return row
