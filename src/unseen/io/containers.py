"""The chunks of sound and film files. Decoders stop quietly at a cut, but chunks state their length."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..core.errors import InputError

STREAMED = 2**31 - 2**16  # A recorder that cannot seek back declares about the largest length there is.
OGG_TAIL = 1 << 17  # Twice the longest page, which leaves room for a tag after it.
FIRST_CHUNK = 12  # Of a WAV file: after RIFF, the length and WAVE.
TRAILER = 4096  # Bytes that a program may append without harm.
JOINED = "The file holds several recordings, joined end to end."
ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")  # The GUID of its file properties.


def riff_chunks(file: BinaryIO, start: int) -> Iterator[tuple[bytes, int]]:
    """Yield the name and length of each chunk from `start` on, with the file at its contents."""
    while file.seek(start) >= 0 and len(head := file.read(8)) == 8:
        length = int.from_bytes(head[4:], "little")
        yield head[:4], length
        start += 8 + length + length % 2


def check_film_whole(path: Path) -> None:
    with path.open("rb") as file:
        head = file.read(8)
        if head.startswith(b"RIFF"):  # A long AVI is several of these.
            ends = [file.tell() + n for name, n in riff_chunks(file, 0) if name == b"RIFF" and n < STREAMED]
        elif head.startswith(b"\x1a\x45\xdf\xa3"):
            ends = [_matroska_end(file)]
        elif head.startswith(b"\x30\x26\xb2\x75"):
            ends = [_asf_end(file)]
        else:
            ends = [end for name, end in _mp4_boxes(file) if name in (b"mdat", b"moov", b"moof")]
    if (size := path.stat().st_size) < max(ends, default=0):
        raise InputError(
            f"The film is truncated: it holds {size:,} of its {max(ends):,} bytes. To use the part that is "
            "there, copy it into a new file: ffmpeg -i FILM -c copy whole.mkv"
        )


def check_sound_whole(path: Path, kind: str) -> None:
    """Refuse a file of which libsndfile would quietly give only a part."""
    with path.open("rb") as file:
        find_fault = {"OGG": _ogg_fault, "MP3": _mp3_fault, "WAV": _wav_fault, "WAVEX": _wav_fault}.get(kind)
        if find_fault and (fault := find_fault(file, path.stat().st_size)):
            option = " -ignore_length 1" * (find_fault is _wav_fault)
            raise InputError(f"{fault} To use what is there, copy it: ffmpeg{option} -i SOUND whole.flac")


def _ogg_fault(file: BinaryIO, size: int) -> str:
    """The last page must be complete, marked as the end, and of the same stream as the first."""
    serial = file.read(18)[14:]
    file.seek(max(size - OGG_TAIL, 0))
    tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    segments = page[26] if len(page) > 26 else 0
    if len(page) < 27 + segments + sum(page[27 : 27 + segments]) or not page[5] & 4:
        return "The file is truncated: its stream has no end."
    return JOINED * (page[14:18] != serial)


def _mp3_fault(file: BinaryIO, size: int) -> str:
    """A Xing header counts the frames and bytes of its own recording, after which the decoder stops."""
    skip_id3(file)
    start, xing = (
        file.tell(),
        re.search(rb"(?s)(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", file.read(64)),
    )
    if not xing:
        return ""
    file.seek(start + int.from_bytes(xing[1]))
    skip_id3(file)
    return JOINED * bool(re.search(rb"(Xing|Info)\0\0\0|^\xff[\xe0-\xff]", file.read(1024)))


def _wav_fault(file: BinaryIO, size: int) -> str:
    """A recorder that crashed leaves samples beyond the length that it last declared."""
    chunks = riff_chunks(file, FIRST_CHUNK) if file.read(4) == b"RIFF" else ()
    end = next((file.tell() + length for name, length in chunks if name == b"data"), size)
    file.seek(end)
    is_chunk = re.match(rb"\0?[ -~]{4}", file.read(5)) and int.from_bytes(file.read(3), "little") < size
    if size - end > TRAILER and not is_chunk and any(file.read(TRAILER)):
        return f"The file was not closed properly: {size - end:,} bytes follow the sound that it declares."
    return ""


def skip_id3(file: BinaryIO) -> None:
    """Move past any ID3 tags. Each gives its length in four digits of base 128."""
    while (tag := file.read(10)).startswith(b"ID3"):
        file.seek(sum(digit << 7 * place for place, digit in enumerate(tag[:5:-1])), os.SEEK_CUR)
    file.seek(-len(tag), os.SEEK_CUR)


def _mp4_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int]]:
    """Yield each box's name and end. A length of 1 stands for the 64 bits that follow, and 0 for the rest."""
    start = 0
    while file.seek(start) >= 0 and len(head := file.read(16)) == 16 and head[4:8].isalnum():
        length = int.from_bytes(head[:4])
        if (length := int.from_bytes(head[8:]) if length == 1 else length) < 8:
            return
        start += length
        yield head[4:8], start


def _matroska_end(file: BinaryIO) -> int:
    """A header and a segment each have four bytes of name, then a length that is all ones if unknown."""
    end = 0
    for _ in range(2):
        file.seek(end + 4)
        digits = file.read(8).ljust(8, b"\xff")
        count = min(9 - digits[0].bit_length(), 8)  # Leading zeros count the further bytes.
        ones = (1 << 7 * count) - 1
        if (length := int.from_bytes(digits[:count]) & ones) == ones:
            return 0
        end += 4 + count + length
    return end


def _asf_end(file: BinaryIO) -> int:
    """In the properties, the size follows their own length and the file's ID. A broadcast states none."""
    properties = file.read(1 << 16).partition(ASF_PROPERTIES)[2]
    is_broadcast = int.from_bytes(properties[72:76], "little") & 1
    return 0 if is_broadcast else int.from_bytes(properties[24:32], "little")
