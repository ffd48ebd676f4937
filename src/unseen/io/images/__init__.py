"""Image files, and folders, stacks and films of them."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...core.diagnostics import Diagnostic, note, warning
from ...core.errors import InputError, about, parsing
from ...core.files import legible, readable, visible_files
from ...core.types import AnyPath, Samples
from . import gatan, video
from .frame import Frame, Scale
from .labels import write_labels
from .stills import pillow_frames
from .tiff import tiff_frames

__all__ = ["Frame", "Scale", "holds_images", "read_frames", "write_image", "write_labels"]

STILLS = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".pgm", ".ppm", ".pbm", ".pnm", ".webp")
SUFFIXES = STILLS + gatan.SUFFIXES + video.SUFFIXES
TIFF_MARKS = (b"II", b"MM")


def holds_images(path: AnyPath) -> bool:
    return Path(path).is_dir() or Path(path).suffix.lower() in SUFFIXES


def read_frames(path: AnyPath, *, skip: AnyPath | None = None) -> Iterator[Frame]:
    """Yield the frames of an image, stack, film or folder, decoding each only when it is asked for."""
    files, notes = _listed(Path(path), skip) if Path(path).is_dir() else ([Path(path)], ())
    read: set[Path] = set()  # A series may span several files.
    for file in (file for file in files if file.resolve() not in read):
        with about(file.name), parsing("a film" if _is_film(file) else "an image"):
            frame = None
            for frame in _frames(readable(file), read):
                yield frame._replace(
                    notes=notes + frame.notes, file=legible(file.name) * (file != Path(path))
                )
            if frame is None:
                raise InputError("It holds no whole frame.")


def write_image(path: Path, image: Samples) -> None:
    import imageio.v3 as iio

    iio.imwrite(path, image)


def _frames(file: Path, read: set[Path]) -> Iterator[Frame]:
    if _is_film(file):
        return video.video_frames(file)
    if file.suffix.lower() in gatan.SUFFIXES:
        return gatan.gatan_frames(file)
    with file.open("rb") as stream:
        return tiff_frames(file, read) if stream.read(2) in TIFF_MARKS else pillow_frames(file)


def _is_film(file: Path) -> bool:
    return file.suffix.lower() in video.SUFFIXES


def _listed(folder: Path, skip: AnyPath | None) -> tuple[list[Path], tuple[Diagnostic, ...]]:
    """Return a folder's images and films, with frame2 before frame10, and what should be said of them."""
    with parsing("a folder"):
        every = [file for file in visible_files(folder) if skip is None or not file.samefile(skip)]
    files = sorted(
        filter(holds_images, every), key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name)
    )
    if not files:
        raise InputError(f"The folder holds no images. Their names must end in {', '.join(SUFFIXES)}.")
    notes = []
    if others := [file.suffix.lower() or file.name for file in every if not holds_images(file)]:
        kinds = legible(", ".join(sorted(set(others))))
        notes.append(note("files-skipped", f"Skipped {len(others):,} other files: {kinds}."))
    if inner := sum(one.is_dir() and not one.name.startswith(".") for one in folder.iterdir()):
        notes.append(note("folders-skipped", f"Folders within it were not read. It has {inner:,}."))
    if 0 < (films := sum(map(_is_film, files))) < len(files):
        said = (
            f"The folder holds both films ({films}) and stills ({len(files) - films}). All were measured. "
            "If a still is an empty view or a preview, give it as --background or move it away."
        )
        notes.append(warning("films-and-stills", said))
    return files, tuple(notes)
