"""Writing into a folder: every file or none, and never over someone's work."""

import json
import os
import shutil
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from .errors import InputError
from .files import digest_of
from .types import AnyPath

LEDGER = ".unseen.json"  # The hash of each file, as it was written.
LOCK = ".unseen.lock"


@contextmanager
def staging(folder: Path, admit: Callable[[list[str]], Iterable[str]] = lambda names: ()) -> Iterator[Path]:
    """Give a scratch folder, whose files move into `folder` together once all have been written.

    `admit` is given their names while no other run can write there. It may refuse them, and it returns the
    names of any earlier files that should go. A file is destroyed only if it is just as unseen wrote it.
    Any other is kept under a new name.
    """
    from filelock import FileLock

    with _scratch_in(folder) as scratch:
        new = scratch / "new"
        new.mkdir()
        yield new
        written = {file.name: digest_of([file]) for file in sorted(new.iterdir())}
        with FileLock(folder / LOCK):
            leaving = [name for name in {*written, *admit(list(written))} if os.path.lexists(folder / name)]
            ledger = _read_ledger(folder)
            kept = {
                name: _free_name(folder / name)
                for name in sorted(leaving)
                if not _has_digest(folder / name, ledger.get(name), written.get(name))
            }
            ledger = {name: digest for name, digest in ledger.items() if name not in leaving} | written
            (new / LEDGER).write_text(json.dumps(ledger))
            # The stored result leaves first and arrives last: while it is there, so is everything else.
            order = sorted({*leaving, *written, LEDGER}, key=lambda name: name.endswith(".nc"))
            departures = [(folder / name, kept.get(name, scratch / name)) for name in reversed(order)]
            arrivals = [(new / name, folder / name) for name in order]
            _move_all([move for move in departures + arrivals if os.path.lexists(move[0])])
    for name, path in kept.items():
        print(f"{folder / name} may hold your own changes, so it was kept as {path.name}.", file=sys.stderr)


def write_whole(path: AnyPath, content: bytes | memoryview) -> None:
    """Write one file, at the path that the caller chose."""
    path = Path(path)
    with _scratch_in(path.parent) as scratch:
        (scratch / path.name).write_bytes(content)
        (scratch / path.name).replace(path)


def check_free(targets: Iterable[Path], overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse to take the names of files that are there unasked, and never take an input's."""
    for target in filter(Path.exists, targets):
        if is_among(target, inputs):
            raise InputError(f"{target} is an input, and an output has that name. Choose another --out.")
        if not overwrite:
            raise InputError(
                f"{target} is there already. Choose another --out, or replace it with --overwrite."
            )


def is_among(file: Path, others: Iterable[Path]) -> bool:
    return file.exists() and any(other.exists() and file.samefile(other) for other in others)


class HalfWrittenError(OSError):
    """A write failed, and so did undoing it."""


@contextmanager
def _scratch_in(folder: Path) -> Iterator[Path]:
    made = [parent for parent in (folder, *folder.parents) if not parent.exists()]
    # Not tempfile's: its folders are private, and on Windows their files stay so after they are moved.
    scratch = folder / f".unseen-{uuid.uuid4().hex}"
    try:
        scratch.mkdir(parents=True)
        yield scratch
    except HalfWrittenError as error:
        error.add_note(f"{folder} is incomplete. The files that it held before are in {scratch}.")
        raise
    except BaseException as error:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):  # Another run may have put its own files there.
            for parent in made:
                parent.rmdir()
        if isinstance(error, OSError):
            error.__notes__ = [f"Nothing was written to {folder}."]
        raise
    shutil.rmtree(scratch, ignore_errors=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move, or else undo them. Windows refuses to move a file that is open elsewhere."""
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        try:
            for source, target in reversed(begun):
                if not os.path.lexists(source):
                    target.replace(source)
        except OSError as error:
            raise HalfWrittenError(str(error)) from error
        raise


def _read_ledger(folder: Path) -> dict[str, str]:
    """Without one, no file is known to be unchanged."""
    try:
        return dict(json.loads((folder / LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _has_digest(path: Path, *digests: str | None) -> bool:
    return path.is_file() and digest_of([path]) in digests


def _free_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.kept" + f"-{n}" * (n > 1)) for n in count(1))
    return next(name for name in names if not os.path.lexists(name))
