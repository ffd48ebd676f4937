"""Public data, fetched by address and hash into a cache. docs/data.md gives the credits.

UNSEEN_DATA names a folder that already holds them. A few files were cut or converted from their source, and
have no address: they can come only from that folder.
"""

import os
from pathlib import Path

import pooch

REGISTRY = [line.split() for line in Path(__file__).with_name("public.txt").read_text().splitlines()]


class MissingDataError(Exception):
    pass


def public(name):
    """Return the path of a file, or of a folder once all of its files are there."""
    folder = Path(os.environ.get("UNSEEN_DATA") or pooch.os_cache("unseen"))
    entries = [entry for entry in REGISTRY if entry[0] == name or entry[0].startswith(f"{name}/")]
    if not entries:
        raise LookupError(f"{name} is not in public.txt.")
    for file, digest, *address in entries:
        path = folder / file
        if path.exists() and pooch.file_hash(path) == digest:
            continue
        if not address or "UNSEEN_DATA" in os.environ:
            raise MissingDataError(f"{file} is not in {folder}, or differs. See docs/data.md.")
        try:
            pooch.retrieve(address[0], digest, path.name, path.parent)
        except (OSError, ValueError) as error:
            raise MissingDataError(f"{file} could not be fetched: {error}") from error
    return folder / name
