"""Outlines from what a segmenter writes: a binary mask, or a number for each particle."""

import numpy as np
from scipy import ndimage

from ...core.errors import InputError
from ...core.types import Samples
from .ellipses import SMALLEST, Fate, Sighting, ellipse_of_pixels
from .shadows import find_shadows

FLAT_SHARE = 0.7  # In a label image, at least this share of the pixels equal their neighbour.
PATCHES_PER_LABEL = 2  # On average, at most. In a photograph, each grey level makes many patches.
LEAST_FILL = 0.8  # Share of its ellipse that a label fills. A convex shape fills more.
MASK_SMOOTHING = 1.0  # Pixels: enough that the stairs of a mask's edge do not count as concave.


def is_segmented(frame: Samples) -> bool:
    """Say whether a frame is made of flat patches, with no grey edges."""
    from skimage.measure import label

    if np.count_nonzero(frame[:, 1:] == frame[:, :-1]) < FLAT_SHARE * frame.size:
        return False
    if _is_binary(frame):
        return True
    if frame.min() != 0 or (frame.dtype.kind == "f" and (frame % 1).any()):
        return False
    patches = label(frame.astype(np.int64), connectivity=2).max()
    return bool(patches <= PATCHES_PER_LABEL * len(np.unique(frame)))


def find_segments(frame: Samples) -> list[Sighting]:
    """Return an outline for each label. In a binary mask, overlaps are split as shadows are."""
    if _is_binary(frame):
        high = frame > frame.min()
        border = np.concatenate([high[0], high[-1], high[:, 0], high[:, -1]])
        clear = high if border.mean() > 0.5 else ~high
        sightings, _ = find_shadows(ndimage.gaussian_filter(clear.astype(np.float32), MASK_SMOOTHING))
        return [sighting._replace(blur=0.0) for sighting in sightings]
    if frame.min() < 0 or (frame % 1).any():
        raise InputError("A label image must hold whole numbers: 0 for the background, and one per particle.")
    height, width = frame.shape
    sightings = []
    for rows, columns in ndimage.value_indices(frame.astype(np.int64), ignore_value=0).values():
        ellipse = ellipse_of_pixels(columns + 1j * rows)
        on_border = 0 in (rows.min(), columns.min(), height - 1 - rows.max(), width - 1 - columns.max())
        if on_border or not ellipse.is_within(frame.shape):
            fate = Fate.CUT
        elif 2 * ellipse.b < SMALLEST:
            fate = Fate.SMALL
        else:
            fate = Fate.KEPT if len(rows) > LEAST_FILL * np.pi * ellipse.radius**2 else Fate.IRREGULAR
        sightings.append(Sighting(ellipse, fate))
    return sightings


def _is_binary(frame: Samples) -> bool:
    return bool(((frame == frame.min()) | (frame == frame.max())).all())
