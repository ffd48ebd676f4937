"""unseen particles compare, and pool: the commands whose inputs are results."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.errors import InputError
from .running import Flag, say, show, writing

if TYPE_CHECKING:
    from ..core.result import Result


def compare(before: Path, after: Path, *, out: Path, json: Flag = False, overwrite: Flag = False) -> None:
    """Give the ratio of each figure, after over before, with its interval.

    Parameters
    ----------
    before
        The folder or result.nc of a fit, the folder of a batch of replicates, or a table or image to fit.
    after
        The same, of the other sample.
    out
        Folder for result.nc, report.html and the exports.
    json
        Print an object keyed by summary row.
    overwrite
        Replace files that are there.
    """
    from .. import particles

    _write(particles.compare(_fits(before), _fits(after)), [before, after], out, json, overwrite)


def pool(*replicates: Path, out: Path, json: Flag = False, overwrite: Flag = False) -> None:
    """Combine replicate samples, with their scatter in the intervals.

    Parameters
    ----------
    replicates
        Folders or result.nc files of fits, the folder of a batch, or tables or images to fit.
    out
        Folder for result.nc, report.html and the exports.
    json
        Print an object keyed by summary row.
    overwrite
        Replace files that are there.
    """
    from .. import particles

    _write(
        particles.pool([fit for path in replicates for fit in _fits(path)]),
        list(replicates),
        out,
        json,
        overwrite,
    )


def _stored(path: Path) -> list[Path]:
    """Return the results that a path stands for: none, if it is an input that is still to be fitted."""
    from ..batch import RESULT, members
    from ..core.storage import read_record

    def is_fit(file: Path) -> bool:
        return file.is_file() and read_record(file)["method"] not in ("pool", "compare")

    if not path.is_dir():
        return [path] if path.suffix == ".nc" else []
    batch = members(path)
    if batch is None:  # Samples may have been run one at a time, into folders side by side.
        own = [path / RESULT] if (path / RESULT).exists() else []
        within = list(filter(is_fit, sorted(path.glob(f"*/{RESULT}"))))
        return own if is_fit(path / RESULT) else within or own
    if is_fit(path / RESULT):
        raise InputError(
            f"{path} holds both a batch and a single fit. Name the result.nc of each that you mean."
        )
    if failed := [folder.name for folder, succeeded in batch.items() if not succeeded]:
        raise InputError(
            f"In the batch {path}, these failed: {', '.join(failed)}. Run it again without them, or name the "
            "other folders."
        )
    return [folder / RESULT for folder in batch]


def _fits(path: Path) -> list[Any]:
    from .. import load, particles

    files = _stored(path)
    if absent := [file for file in files if not file.exists()]:
        raise InputError(f"{absent[0]} is not there.")
    if others := [file.parent.name for file in sorted(path.glob("*/result.nc")) if file not in files]:
        say(f"Left out of {path}, as no fits of its last batch: {', '.join(others)}.")
    return [load(file) for file in files] or [particles.fit(particles.read(path))]


def _write(result: "Result", inputs: list[Path], out: Path, as_json: bool, overwrite: bool) -> None:
    files = [file for path in inputs for file in _stored(path) or [path]]
    if any(
        out.resolve() in (file.resolve(), file.resolve().parent)
        for file in files
        if file.suffix == ".nc" or file.is_dir()
    ):
        raise InputError(f"{out} holds an input. Choose another --out.")
    with writing(out, overwrite, files) as folder:
        result.write_exports(folder)
        result.report(folder / "report.html")
        result.save(folder / "result.nc")
    show(result, as_json)
    say(f"Report: {out / 'report.html'}")
