"""Films, through FFmpeg's libraries."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...core.limits import check_limit
from ..containers import check_film_whole
from .frame import Frame, Scale

SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg")
ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # EXIF's code for each turn anticlockwise.


def video_frames(path: Path) -> Iterator[Frame]:
    try:
        import av
        from av.stream import Disposition
    except ImportError as error:
        raise InputError('Video needs the extra "video": pip install "unseen[video]".') from error

    check_film_whole(path)
    # PyAV 18, the last for Python 3.11, must be told to bear with comments that are not UTF-8.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
    # A file may be a playlist in disguise. It must not reach for any other file or address.
    # Given a number in place of a name, the library does not stumble on the name's encoding.
    with (
        path.open("rb") as named,
        open(named.fileno(), "rb", closefd=False) as file,
        av.open(file, "r", options={"protocol_whitelist": "none"}, **lenient) as container,
    ):
        if not container.streams.video:
            raise InputError("It holds no pictures.")
        # Any smaller stream is a preview.
        stream = max(
            container.streams.video,
            key=lambda one: (Disposition.attached_pic not in one.disposition, one.codec_context.width),
        )
        check_limit("pixels in a frame", stream.codec_context.width * stream.codec_context.height)
        scale = Scale(float(stream.sample_aspect_ratio or 1))
        is_labels = False if stream.codec_context.codec.lossy else None
        for packet in container.demux(stream):
            if packet.is_corrupt:  # A film that was streamed states no length.
                raise InputError("The film is truncated or damaged: it holds only a part of one frame.")
            for picture in packet.decode():
                parts = picture.format.components
                is_grey = len(parts) == 1 and not picture.format.has_palette
                layouts = ("gray", "gray16le") if is_grey else ("rgb24", "rgb48le")
                pixels = np.asarray(picture.to_ndarray(format=layouts[parts[0].bits > 8]))
                frame = Frame(pixels, scale=scale, is_labels=is_labels)
                yield frame.upright(ORIENTATIONS.get(picture.rotation % 360, 1))
