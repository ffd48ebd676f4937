"""Films, through FFmpeg's libraries."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.limits import check_limit
from .frame import Frame

SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg")
ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # EXIF's code for each turn anticlockwise.


def video_frames(path: Path) -> Iterator[Frame]:
    try:
        import av
    except ImportError as error:
        raise InputError('Video needs the extra "video": pip install "unseen[video]".') from error

    # A file may be a playlist in disguise. It must not reach for any other file or address.
    with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
        stream = container.streams.video[0]
        check_limit("pixels in a frame", stream.codec_context.width * stream.codec_context.height)
        shape = (float(stream.sample_aspect_ratio or 1), 1.0)
        packets = 0
        for packet in container.demux(stream):
            packets += packet.size > 0
            for picture in packet.decode():
                parts = picture.format.components
                deep = parts[0].bits > 8
                layout = (
                    ("gray", "gray16le")
                    if len(parts) == 1 and not picture.format.has_palette
                    else ("rgb24", "rgb48le")
                )
                frame = Frame(np.asarray(picture.to_ndarray(format=layout[deep])), pixel_size=shape)
                yield frame.upright(ORIENTATIONS.get(picture.rotation % 360, 1))
        # AVI counts the frames that a camera dropped, so only other containers show a loss this way.
        if packets < stream.frames and container.format.name != "avi":
            raise InputError(f"The film is truncated: it holds {packets:,} of its {stream.frames:,} frames.")
