"""Sound files."""

import io
import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import InputError, parsing
from ..core.files import readable
from ..core.limits import check_limit
from ..core.types import Floats
from .containers import STREAMED, check_sound_whole, skip_id3

UNCOMPRESSED = (".wav", ".bwf", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".au", ".caf")
SUFFIXES = (*UNCOMPRESSED, ".flac", ".ogg", ".oga", ".opus", ".mp3")
BLOCK_FRAMES = 1 << 20  # A unit of cost: decoded at once.
UNKNOWN_LENGTH = 2**63 - 1  # What libsndfile reports for a file that was written through a pipe.


def audio_layout(path: Path) -> tuple[int, int, float, bool]:
    """Return the number of frames and of channels, the rate, and whether any part can be read quickly."""
    with _opened(path) as sound:
        _check_whole(sound.extra_info)
        check_sound_whole(path, sound.format)
        frames = sound.frames
        if frames == UNKNOWN_LENGTH:
            frames = sum(map(len, _blocks(sound, UNKNOWN_LENGTH)))
        return frames, sound.channels, float(sound.samplerate), _can_seek(sound) and sound.format != "OGG"


def read_audio(path: Path, span: slice, channels: list[int]) -> Floats:
    """Return some frames of some channels, in single precision to halve the memory."""
    check_limit("samples", (span.stop - span.start) * len(channels))
    samples = np.empty((span.stop - span.start, len(channels)), np.float32)
    filled = 0
    with _opened(path) as sound:
        if _can_seek(sound):
            sound.seek(span.start)
        else:
            for _ in _blocks(sound, span.start):
                pass
        for block in _blocks(sound, len(samples)):
            samples[filled : filled + len(block)] = block[:, channels]
            filled += len(block)
    if filled < len(samples):
        raise InputError("The file is truncated: it holds fewer samples than its header declares.")
    return samples


def write_audio(path: Path, samples: Floats, rate: int) -> None:
    """Write floating-point samples, so that any scale survives."""
    import soundfile

    try:
        soundfile.write(_spelled(path), samples, rate, subtype="FLOAT")
    except soundfile.LibsndfileError as error:
        raise OSError(f"{path.name} could not be written: {error}") from error


def as_ogg(samples: Floats, rate: int) -> bytes:
    """Compress samples within ±1, for a browser to play."""
    import soundfile

    content = io.BytesIO()
    soundfile.write(content, samples, rate, format="OGG", compression_level=0.8)
    return content.getvalue()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import soundfile

    class Stream(soundfile.SoundFile):  # type: ignore[misc]
        def seekable(self) -> bool:
            """Keep soundfile from seeking after each read, which fails where the length is unknown."""
            return False

    with parsing("sound"):
        # Given an MP3 file that does not state its length, libsndfile guesses one, and stops there.
        is_mp3 = soundfile.info(_spelled(readable(path))).format == "MP3"
        with Stream(_piped(path) if is_mp3 else _spelled(path)) as sound:
            yield sound


def _can_seek(sound: Any) -> bool:
    return bool(sound.format != "MP3" and sound.frames != UNKNOWN_LENGTH)


def _spelled(path: Path) -> bytes | str:
    """Outside Windows a name is bytes, in any encoding, and soundfile would insist on the system's."""
    return str(path) if os.name == "nt" else os.fsencode(path)


def _piped(path: Path) -> int:
    """Return the end of a pipe through which a file's sound comes."""

    def feed() -> None:
        with suppress(OSError), os.fdopen(writing, "wb") as pipe, path.open("rb") as file:
            skip_id3(file)  # libsndfile cannot, in a pipe.
            shutil.copyfileobj(file, pipe)

    reading, writing = os.pipe()
    threading.Thread(target=feed, daemon=True).start()
    return reading


def _blocks(sound: Any, frames: int) -> Iterator[Floats]:
    while frames and len(block := sound.read(min(frames, BLOCK_FRAMES), "float32", always_2d=True)):
        frames -= len(block)
        yield block


def _check_whole(log: str) -> None:
    """libsndfile opens a file that was cut short, and mentions it only in its log."""
    # W64 and RF64 mention only their whole length, and have 64 bits for it.
    found = re.search(r"(data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", log)
    most = UNKNOWN_LENGTH // 2 if found and found[1].lower().startswith("riff") else STREAMED
    if found and int(found[3]) + 8 < int(found[2]) < most:
        raise InputError(f"The file is truncated: it holds {found[3]} of its {found[2]} bytes.")
