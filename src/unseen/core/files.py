"""Where an input came from."""

import hashlib
from collections.abc import Iterable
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
        digest = digest_of(visible_files(path) if path.is_dir() else [path])
        return cls(legible(path.resolve().name), digest)


def digest_of(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            hashlib.file_digest(stream, lambda: digest)
    return digest.hexdigest()


def legible(text: str) -> str:
    """Mark the bytes of a file's name that are not in the system's encoding: no page or table takes them."""
    return text.encode(errors="replace").decode()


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
