"""One frame with its outlines, small enough to store with a result."""

import numpy as np
import xarray as xr

from ...core.result import variable
from ...core.types import Samples
from .ellipses import Fate, Sighting
from .frames import shrunk

LONGEST_SIDE = 1000  # Pixels: as many as a report shows.


def thumbnail(frame: Samples) -> xr.Dataset:
    small, step = shrunk(frame, LONGEST_SIDE)
    small -= min(small.min(), 0)
    grey = np.round(255 * (small / (small.max() or 1))).astype(np.uint8)
    y, x = ((np.arange(length) + 0.5) * step - 0.5 for length in grey.shape)
    return xr.Dataset(
        {"frame": variable(("frame_y", "frame_x"), grey, "1", "brightness of the first frame")},
        {"frame_y": variable("frame_y", y, "px", "row"), "frame_x": variable("frame_x", x, "px", "column")},
    )


def with_outlines(picture: xr.Dataset, sightings: list[Sighting]) -> xr.Dataset:
    ellipses = [sighting.ellipse for sighting in sightings]
    kept = np.array([sighting.fate is Fate.KEPT for sighting in sightings], np.int8)
    return picture.assign(
        drawn_x=variable("drawn", [e.centre.real for e in ellipses], "px", "column of the centre"),
        drawn_y=variable("drawn", [e.centre.imag for e in ellipses], "px", "row of the centre"),
        drawn_major=variable("drawn", [2 * e.a for e in ellipses], "px", "full major axis"),
        drawn_minor=variable("drawn", [2 * e.b for e in ellipses], "px", "full minor axis"),
        drawn_angle=variable("drawn", [e.angle for e in ellipses], "rad", "angle from +x towards +y"),
        drawn_kept=variable("drawn", kept, "1", "1 if the outline was kept, and 0 if dropped"),
    )
