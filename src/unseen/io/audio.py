"""Sound files."""

import re
from pathlib import Path

import numpy as np

from ..core.errors import InputError, parsing
from ..core.files import readable
from ..core.limits import check_limit
from ..core.types import Floats

PREROLL = 50_000  # Frames.
SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".w64", ".rf64", ".au", ".caf")


def audio_layout(path: Path) -> tuple[int, int, float]:
    """Return the number of frames and of channels, and the rate."""
    import soundfile

    with parsing("sound"):
        info = soundfile.info(readable(path))
    _check_whole(info.extra_info)
    return info.frames, info.channels, float(info.samplerate)


def read_audio(path: Path, span: slice, channels: list[int]) -> Floats:
    """Return some frames of some channels, in single precision to halve the memory."""
    import soundfile

    check_limit("samples", (span.stop - span.start) * len(channels))
    samples, filled = np.empty((span.stop - span.start, len(channels)), np.float32), 0
    with parsing("sound"), soundfile.SoundFile(path) as sound:
        # Each read ends in a seek, after which an MP3 decoder gives silence: so read those in one, from
        # earlier.
        lead, size = (min(span.start, PREROLL), len(samples)) if sound.format == "MP3" else (0, 1 << 20)
        sound.seek(span.start - lead)
        while len(
            block := sound.read(lead + min(size, len(samples) - filled), "float32", always_2d=True)[lead:]
        ):
            samples[filled : filled + len(block)] = block[:, channels]
            filled, lead = filled + len(block), 0
    return samples[:filled]  # A compressed file's stated length may be an estimate.


def write_audio(path: Path, samples: Floats, rate: int) -> None:
    """Write floating-point samples, so that any scale survives."""
    import soundfile

    try:
        soundfile.write(path, samples, rate, subtype="FLOAT")
    except soundfile.LibsndfileError as error:
        raise OSError(f"{path.name} could not be written: {error}") from error


def _check_whole(log: str) -> None:
    """libsndfile opens a file that was cut short, and mentions it only in its log."""
    streamed = 2**31 - 2**16  # A recorder that cannot seek back declares about the largest length there is.
    found = re.search(r"(?:data|SSND)\s*: (\d+) \(should be (\d+)\)", log)
    if found and int(found[2]) + 8 < int(found[1]) < streamed:
        raise InputError(f"The file is truncated: it holds {found[2]} of its {found[1]} bytes of sound.")
