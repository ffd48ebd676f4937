"""The chunks of sound and film files. Decoders stop quietly at a cut, but chunks state their length."""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..core.errors import InputError

STREAMED = 2**31 - 2**16  # A recorder that cannot seek back declares about the largest length there is.
OGG_TAIL = 1 << 17  # Twice the longest page, which leaves room for a tag after it.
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


def check_ogg_whole(path: Path) -> None:
    """The last page must be complete, and marked as the end of the stream."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - OGG_TAIL, 0))
        tail = file.read()
    page = tail[tail.rfind(b"OggS\0") :]
    segments = page[26] if len(page) > 26 else 0
    if len(page) < 27 + segments + sum(page[27 : 27 + segments]) or not page[5] & 4:
        raise InputError(
            "The file is truncated: its stream has no end. To use the part that is there, copy it into a new "
            "file: ffmpeg -i SOUND whole.flac"
        )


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
