"""Where an input came from, and writing files whole or not at all."""

import hashlib
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError
from .types import AnyPath


@dataclass(frozen=True)
class Source:
    """The name and SHA-256 hash of an input. Both are empty for data that came from memory."""

    name: str = ""
    digest: str = ""

    @classmethod
    def of(cls, path: AnyPath) -> "Source":
        path = Path(path)
        digest = hashlib.sha256()
        for part in visible_files(path) if path.is_dir() else [path]:
            with part.open("rb") as stream:
                hashlib.file_digest(stream, lambda: digest)
        return cls(path.resolve().name.encode(errors="replace").decode(), digest.hexdigest())


def visible_files(folder: Path) -> list[Path]:
    """Return a folder's files, without those that systems and file browsers leave in it."""
    return sorted(
        file
        for file in folder.iterdir()
        if file.is_file()
        and not file.name.startswith(".")
        and file.name.lower() not in ("thumbs.db", "desktop.ini")
    )


def readable(path: AnyPath) -> Path:
    """Return the path of a file that exists, may be read and is not empty."""
    path = Path(path)
    try:
        with path.open("rb") as stream:
            if stream.read(1):
                return path
    except OSError as error:
        raise InputError(f"The file cannot be opened: {error.strerror}.") from error
    raise InputError("The file is empty.")


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Give a scratch folder, whose files move into `folder` only once all have been written."""
    folder.mkdir(parents=True, exist_ok=True)
    # Not tempfile's: its folders are private, and on Windows their files stay so after they are moved.
    scratch = folder / f".unseen-{uuid.uuid4().hex}"
    scratch.mkdir()
    try:
        yield scratch
        # The stored result goes last: once it is there, so is everything else.
        for file in sorted(scratch.iterdir(), key=lambda file: file.suffix == ".nc"):
            file.replace(folder / file.name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_whole(path: AnyPath, content: bytes | memoryview) -> None:
    path = Path(path)
    with staging(path.parent) as scratch:
        (scratch / path.name).write_bytes(content)
