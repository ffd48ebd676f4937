"""The frames that a result stores, with their outlines drawn on them or filled in as labels."""

import io

import numpy as np
import xarray as xr
from PIL import Image, ImageDraw

from ..core.types import Ints, Samples

KEPT, LEFT_OUT = (0, 255, 120), (255, 40, 200)  # Green and magenta, which few people confuse.
SHOWN_SIDE = 900  # A smaller frame is enlarged to about this, so that the lines hide little.


def overlay(data: xr.Dataset, frame: int) -> Samples:
    ends = np.r_[0, data.jpeg_end.values]
    picture = Image.open(io.BytesIO(data.jpeg.values[ends[frame] : ends[frame + 1]].tobytes())).convert("RGB")
    zoom = max(SHOWN_SIDE // max(picture.size), 1)
    picture = picture.resize((zoom * picture.width, zoom * picture.height), Image.Resampling.BICUBIC)
    factor = np.divide(picture.size, data.view_size.values[frame])
    pen = ImageDraw.Draw(picture)
    for row in np.flatnonzero(data.found_frame.values == frame):
        corners = (data.contour.values[row] + 0.5) * factor
        pen.polygon(corners.ravel().tolist(), outline=LEFT_OUT if data.found_left_out.values[row] else KEPT)
    return np.asarray(picture)


def label_image(data: xr.Dataset, frame: int) -> Ints:
    """Fill in the outlines that were kept. Where they overlap, the smaller lies on top."""
    from skimage.draw import polygon

    width, height = data.view_size.values[frame]
    labels = np.zeros((height, width), np.uint16)
    rows = np.flatnonzero((data.found_frame.values == frame) & (data.found_left_out.values == ""))
    for row in rows[np.argsort(-data.found_area.values[rows])]:
        x, y = data.contour.values[row].T
        labels[polygon(y, x, labels.shape)] = 1 + (data.found_label.values[row] - 1) % 65_535
    return labels
