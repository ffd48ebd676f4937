"""Outlines from a segmenter or a person: a mask, a map of classes, or a number for each particle.

A patch is a connected region of one value. Each patch is a particle, unless it is the ground, a window, or
one piece of a particle that another lies across.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...core.diagnostics import Diagnostic, warning
from ...core.errors import InputError
from ...core.types import Ints, Mask, Samples
from . import contours

FLAT_SHARE = 0.7  # In a label image, at least this share of the pixels equal their neighbour.
PATCHES_PER_LABEL = 2  # With more on average, values are classes or grey levels, and name no particle.
MOST_CLASSES = 10  # With more, they are grey levels.
FEWEST_IN_WINDOW = 5  # A bubble's highlights make fewer holes than this.
CONVEX = 0.85  # The solidity that tells particles in a window from the gaps in a cluster.


class Marks(NamedTuple):
    outlines: list[tuple[Samples, bool]]  # Each has the area of its pixels. With it, whether it is cut.
    reach: tuple[int, int]  # The width and height of the window.
    area: int
    notes: tuple[Diagnostic, ...]


def is_segmented(frame: Samples) -> bool:
    """Say whether a frame is made of flat patches, with no grey edges."""
    some_rows = frame[:: 1 + len(frame) // 500]
    if np.mean(some_rows[:, 1:] == some_rows[:, :-1]) < FLAT_SHARE:
        return False
    known, numbers = _numbered(frame)
    if len(known) < 2 or not _could_be_labels(known):
        return False
    patches = _patches(known, numbers)
    is_thick = _have_interior(patches)
    if len(known) == 2:  # A mask may be speckled, but a dark frame is nothing else.
        return bool(is_thick[patches[patches > 0] - 1].mean() > 0.5)
    is_plain = len(known) <= MOST_CLASSES or len(is_thick) <= PATCHES_PER_LABEL * len(known)
    return bool(is_plain and is_thick.mean() >= 0.5)


def read_marks(frame: Samples) -> Marks:
    known, numbers = _numbered(frame)
    if not _could_be_labels(known):
        raise InputError("A label image must hold whole numbers: 0 for the background, and one per particle.")
    patches, window = _in_window(numbers, _patches(known, numbers))
    values = len(np.unique(numbers[patches > 0]))
    are_instances = len(known) > 2 and _have_interior(patches).sum() <= PATCHES_PER_LABEL * values
    notes = []
    if are_instances:
        patches = _rejoined(patches, numbers)
    elif values > 1:
        patches = _without_cores(patches)
        said = (
            f"The {values} values were read as classes, as each marks many separate regions. "
            "Particles of one class that touch count as one. If a class is no particle, remove it first."
        )
        notes.append(warning("classes", said))
    if not window.all():
        said = f"The mask was read as a view through a window, which fills {window.mean():.0%} of it."
        notes.append(warning("window", said))
    cut = set(np.unique(patches[~ndimage.binary_erosion(window)]))
    outlines = [
        (_outline(patches[box] == number) + complex(box[1].start, box[0].start), number in cut)
        for number, box in enumerate(ndimage.find_objects(patches), 1)
        if box
    ]
    reach = int(window.any(axis=0).sum()), int(window.any(axis=1).sum())
    return Marks(outlines, reach, int(window.sum()), tuple(notes))


def _outline(own: Mask) -> Samples:
    from skimage.morphology import convex_hull_image

    own = ndimage.binary_fill_holes(own)
    if ndimage.label(own, np.ones((3, 3)))[1] > 1:  # Something lies across it.
        own = convex_hull_image(own)
    steps = contours.traced(own.astype(float))
    contour = contours.evenly_spaced(contours.smoothed(steps, 1.2 if len(steps) > 12 else 0))
    middle = contour.mean()
    return np.asarray(middle + (contour - middle) * np.sqrt(own.sum() / contours.area(contour)))


def _numbered(frame: Samples) -> tuple[Samples, Ints]:
    """Return the values in order, and each pixel's place among them. Labels may be painted in colours."""
    is_colour = frame.shape[2:] == (3,)
    values = frame @ np.array([1, 1 << 16, 1 << 32]) if is_colour else frame.reshape(frame.shape[:2])
    known = np.unique(values)
    return known, np.searchsorted(known, values).astype(np.int32)


def _could_be_labels(known: Samples) -> bool:
    return len(known) <= 2 or bool(known[0] >= 0 and not (known % 1).any())


def _patches(known: Samples, numbers: Ints) -> Ints:
    """Number all but the ground's. In a binary mask, particles that meet only at a corner are two."""
    from skimage.measure import label

    if len(known) <= MOST_CLASSES:
        ground = _furthest_reaching(numbers)
    else:  # With no zero, it is the commonest value, as white is under painted labels.
        ground = 0 if known[0] == 0 else int(np.bincount(numbers.ravel()).argmax())
    return np.asarray(label(numbers, background=ground, connectivity=1 if len(known) == 2 else 2))


def _have_interior(patches: Ints) -> Mask:
    """Say of each patch whether it is anywhere two pixels thick."""
    corner = patches[1:, 1:]
    is_interior = (corner == patches[:-1, 1:]) & (corner == patches[1:, :-1]) & (corner == patches[:-1, :-1])
    return np.bincount(corner[is_interior], minlength=patches.max() + 1)[1:] > 0


def _furthest_reaching(numbers: Ints) -> int:
    """Return the value whose largest patch reaches furthest, or else the one that is more on the border."""
    from skimage.measure import label

    patches = label(numbers, background=-1, connectivity=2)
    reach = np.array([0, *(patches[box].size for box in ndimage.find_objects(patches))])
    furthest = np.unique(numbers[reach[patches] == reach.max()])
    border = np.concatenate([numbers[[0, -1]], numbers[:, [0, -1]]], axis=None)
    return int(max(furthest, key=lambda value: np.sum(border == value)))


def _in_window(numbers: Ints, patches: Ints) -> tuple[Ints, Mask]:
    """Return the patches and the part that is in view, where the picture was taken through a window.

    Its surround is either a patch that runs along the whole border, or was taken for the ground. In that
    case the window is a patch that spans half the frame, with nothing beside it, and full of particles.
    """
    from skimage.measure import label, regionprops
    from skimage.morphology import convex_hull_image

    whole = np.ones(patches.shape, bool)
    border = np.unique(np.concatenate([patches[[0, -1]], patches[:, [0, -1]]], axis=None))
    if len(border) == 1 and border[0]:
        return np.where(patches == border[0], 0, patches), patches != border[0]
    if not patches.any():
        return patches, whole
    largest = patches == 1 + np.bincount(patches.ravel())[1:].argmax()
    if 2 * largest.any(axis=0).sum() < min(patches.shape):
        return patches, whole
    window = ndimage.binary_fill_holes(largest)
    within = label((1 + numbers) * (window & ~largest), connectivity=1)
    solidity = [region.solidity for region in regionprops(within) if region.area > 4]
    beside = _have_interior(patches * ~window).sum()
    is_rectangle = window.sum() == window.any(axis=0).sum() * window.any(axis=1).sum()
    is_window = (
        len(solidity) >= max(1 if is_rectangle else FEWEST_IN_WINDOW, beside) and np.median(solidity) > CONVEX
    )
    return (within, convex_hull_image(window)) if is_window else (patches, whole)


def _rejoined(patches: Ints, numbers: Ints) -> Ints:
    """Join the patches of one label, if only other particles lie between them."""
    from skimage.morphology import convex_hull_image

    joined = patches.copy()
    for number, box in enumerate(ndimage.find_objects((1 + numbers) * (patches > 0))):
        own = box and (numbers[box] == number) & (patches[box] > 0)
        if box and len(pieces := np.unique(patches[box][own])) > 1:
            bare = convex_hull_image(own) & (patches[box] == 0)
            if not _have_interior(bare.astype(int)).any():
                joined[box][own] = pieces[0]
    return joined


def _without_cores(patches: Ints) -> Ints:
    """Drop the patches that lie within a whole particle of another class, as a core does within its shell."""
    cores = [
        np.unique(patches[box][ndimage.binary_fill_holes(own := patches[box] == number) & ~own])
        for number, box in enumerate(ndimage.find_objects(patches), 1)
        if box
        and all(side.start > 0 and side.stop < end for side, end in zip(box, patches.shape, strict=True))
    ]
    return np.where(np.isin(patches, np.concatenate([[0], *cores])), 0, patches)
