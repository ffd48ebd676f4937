"""Outlines from what a segmenter or a person has marked: a binary mask, or a number for each particle."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ...core.errors import InputError
from ...core.types import Ints, Mask, Samples
from . import contours

FLAT_SHARE = 0.7  # A tolerance: in a label image, at least this share of the pixels equal their neighbour.
PATCHES_PER_LABEL = 2  # On average, at most. In a photograph, each grey level makes many patches.


def is_segmented(frame: Samples) -> bool:
    """Say whether a frame is made of flat patches, with no grey edges."""
    from skimage.measure import label

    some_rows = frame[:: 1 + len(frame) // 500]
    if np.mean(some_rows[:, 1:] == some_rows[:, :-1]) < FLAT_SHARE:
        return False
    values = _one_value_each(frame)
    if _is_binary(values):
        return True
    if values.min() < 0 or (values.dtype.kind == "f" and (values % 1).any()):
        return False
    patches = label(values.astype(np.int64), connectivity=2)
    has_interior = np.bincount(patches[_is_interior(patches)], minlength=patches.max() + 1)[1:] > 0
    return bool(patches.max() <= PATCHES_PER_LABEL * len(np.unique(values)) and has_interior.mean() > 0.5)


def marked_outlines(frame: Samples) -> Iterator[tuple[Samples, bool]]:
    """Yield each marked particle's outline, which has the area of its pixels, and whether the border
    cuts it.
    """
    labels = _as_labels(_one_value_each(frame))
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        own = ndimage.binary_fill_holes(labels[box] == number)
        pieces = ndimage.label(own, np.ones((3, 3)))[1]
        if pieces > 1:  # Something lies across it.
            from skimage.morphology import convex_hull_image

            own = convex_hull_image(own)
        steps = contours.traced(own.astype(float))
        contour = contours.evenly_spaced(contours.smoothed(steps, 1.2 if len(steps) > 12 else 0))
        middle = contour.mean()
        contour = middle + (contour - middle) * np.sqrt(own.sum() / contours.area(contour))
        is_cut = any(side.start == 0 or side.stop == end for side, end in zip(box, labels.shape, strict=True))
        yield contour + complex(box[1].start, box[0].start), is_cut


def _one_value_each(frame: Samples) -> Samples:
    """Labels may be painted in colours."""
    if frame.shape[2:] != (3,):
        return frame.reshape(frame.shape[:2])
    return np.asarray(frame @ np.array([1, 1 << 16, 1 << 32]))


def _is_interior(labels: Ints) -> Mask:
    return np.asarray(ndimage.maximum_filter(labels, 2) == ndimage.minimum_filter(labels, 2))


def _as_labels(values: Samples) -> Ints:
    """Number the particles from 1, without gaps."""
    from skimage.measure import label

    if _is_binary(values):
        high = values > values.min()
        return np.asarray(
            label(high if _ground_likeness(~high) >= _ground_likeness(high) else ~high, connectivity=1)
        )
    if values.min() < 0 or (values.dtype.kind == "f" and (values % 1).any()):
        raise InputError("A label image must hold whole numbers: 0 for the background, and one per particle.")
    known, numbers, counts = np.unique(values, return_inverse=True, return_counts=True)
    if known[0] == 0:
        return np.asarray(numbers)
    # With no zero, the ground is the commonest value, as white is under painted labels.
    ground = np.argmax(counts)
    return np.asarray(np.where(numbers == ground, 0, numbers + (numbers < ground)))


def _ground_likeness(shade: Mask) -> tuple[int, int]:
    """The ground is the shade whose largest patch reaches furthest, or else the one more on the border."""
    boxes = ndimage.find_objects(ndimage.label(shade, np.ones((3, 3)))[0])
    reach = max((shade[box].size for box in boxes), default=0)
    return reach, int(shade[[0, -1]].sum() + shade[:, [0, -1]].sum())


def _is_binary(values: Samples) -> bool:
    return bool(((values == values.min()) | (values == values.max())).all())
