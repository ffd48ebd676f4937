"""Outlines from a segmenter or a person: a mask, a map of classes, or a number for each particle.

A patch is a connected region of one value. Each patch is a particle, unless it is the ground, a window, or
one piece of a particle that another lies across.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...core.diagnostics import Diagnostic, note, warning
from ...core.errors import InputError
from ...core.types import Ints, Mask, Samples
from . import contours

FLAT_SHARE = 0.7  # In a label image, at least this share of the pixels equal their neighbour.
PATCHES_PER_LABEL = 2  # With more on average, values are classes or grey levels, and name no particle.
MOST_CLASSES = 10  # With more, they are grey levels.
SPECK = 9  # Pixels, at most.
FEWEST_IN_WINDOW = 5  # Holes. A bubble's highlights are fewer.
FILLING = 0.92  # A window that spans this much of the frame needs only one hole.
CONVEX = 0.85  # The solidity that tells particles from the gaps between them.


class Marks(NamedTuple):
    outlines: list[tuple[Samples, bool]]  # Each has the area of its pixels. With it, whether it is cut.
    reach: tuple[int, int]  # The width and height of the window.
    area: int
    notes: tuple[Diagnostic, ...]


def is_segmented(frame: Samples) -> bool:
    """Say whether a frame is made of flat patches, with no grey edges."""
    from skimage.measure import label

    some_rows = frame[:: 1 + len(frame) // 500]
    if np.mean(some_rows[:, 1:] == some_rows[:, :-1]) < FLAT_SHARE:
        return False
    known, numbers = _numbered(frame)
    if len(known) < 2 or not _could_be_labels(known):
        return False
    # A mask may have many specks, but a dark frame is nothing else.
    areas = np.bincount(
        label(numbers, background=np.bincount(numbers.ravel()).argmax(), connectivity=1).ravel()
    )[1:]
    if areas[areas > SPECK].sum() < areas.sum() / 2:
        return False
    is_thick = _have_interior(label(ndimage.median_filter(numbers, 3)))
    is_plain = len(known) <= MOST_CLASSES or len(is_thick) <= PATCHES_PER_LABEL * len(known)
    return bool(len(known) == 2 or (is_plain and 2 * is_thick.sum() > len(is_thick)))


def read_marks(frame: Samples, *, seek_window: bool) -> Marks:
    from skimage.measure import label

    known, numbers = _numbered(frame)
    if not _could_be_labels(known):
        raise InputError("A label image must hold whole numbers: 0 for the background, and one per particle.")
    ground, is_plain = _ground(known, numbers)
    # In a binary mask, particles that meet only at a corner are two.
    patches = label(numbers, background=ground, connectivity=1 if len(known) == 2 else 2)
    patches, window = _in_window(numbers, patches) if seek_window else (patches, np.ones(patches.shape, bool))
    values = len(np.unique(numbers[patches > 0]))
    are_instances = len(known) > 2 and _have_interior(patches).sum() < PATCHES_PER_LABEL * values
    notes = []
    if not is_plain and window.all():
        said = (
            f"Either shade of the mask could be the particles, and {known[ground]:g} was taken for the "
            "ground. Look at the overlays. If it is wrong, give each particle its own number."
        )
        notes.append(warning("polarity", said))
    if are_instances:
        patches = _rejoined(patches, numbers)
        if len(np.unique(patches[patches > 0])) > values:
            notes.append(
                note("labels-split", "Where one label marks separate regions, each counts by itself.")
            )
    elif values > 1:
        patches = _without_cores(patches)
        said = (
            f"The {values} values were read as classes, as each marks many separate regions. "
            "Particles of one class that touch count as one. If a class is no particle, remove it first."
        )
        notes.append(warning("classes", said))
    if not window.all():
        said = f"The mask was read as a view through a window, which fills {window.mean():.0%} of it."
        notes.append(
            warning("window", f"{said} If that is one particle, take the mask as given.", "--labels")
        )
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
    return len(known) <= 2 or bool(known[0] >= -1 and not (known % 1).any())


def _ground(known: Samples, numbers: Ints) -> tuple[int, bool]:
    """Return which value is the ground, and whether that is plain.

    By convention it is the lowest. A value whose largest patch reaches further takes its place if it also
    holds most of the frame and of its border, or if the patches that it surrounds are convex. The choice is
    in doubt if a particle then spans half the frame.
    """
    from skimage.measure import label

    if len(known) > MOST_CLASSES:  # With no zero, it is the commonest, as white is under painted labels.
        return 0 if known[0] <= 0 else int(np.bincount(numbers.ravel()).argmax()), True
    patches = label(numbers, background=-1, connectivity=2)
    reach = np.array([0, *(patches[box].size for box in ndimage.find_objects(patches))])
    border = _border(numbers)
    rival = int(
        max(np.unique(numbers[reach[patches] == reach.max()]), key=lambda value: np.sum(border == value))
    )
    ground = 0
    if rival:
        surrounded = label(numbers, background=rival, connectivity=1)
        is_most = np.mean(numbers == rival) > 0.5 and np.mean(border == rival) > 0.5
        ground = rival * (is_most or _are_convex(surrounded * ~np.isin(surrounded, _border(surrounded))))
    return ground, bool(
        np.all(border == ground) or 2 * reach[patches[numbers != ground]].max() < numbers.size
    )


def _border(image: Ints) -> Ints:
    return np.concatenate([image[[0, -1]], image[:, [0, -1]]], axis=None)


def _are_convex(patches: Ints) -> bool:
    """Say whether the patches fill most of their convex hulls, holes aside."""
    from skimage.measure import regionprops

    regions = sorted(regionprops(patches), key=lambda region: -region.area)[:100]
    filled, hull = (
        sum(getattr(region, name) for region in regions) for name in ("area_filled", "area_convex")
    )
    return bool(filled > CONVEX * hull)


def _have_interior(patches: Ints) -> Mask:
    """Say of each patch whether it is anywhere two pixels thick."""
    corner = patches[1:, 1:]
    is_interior = (corner == patches[:-1, 1:]) & (corner == patches[1:, :-1]) & (corner == patches[:-1, :-1])
    return np.bincount(corner[is_interior], minlength=patches.max() + 1)[1:] > 0


def _in_window(numbers: Ints, patches: Ints) -> tuple[Ints, Mask]:
    """Return the patches and the part that is in view, where the picture was taken through a window.

    Its surround is either a concave patch in each corner, or was taken for the ground. In that case the
    window is a patch that spans half the frame, with little beside it, and full of particles.
    """
    from skimage.measure import label
    from skimage.morphology import convex_hull_image

    whole, corners = np.ones(patches.shape, bool), np.ix_([0, -1], [0, -1])
    if patches[corners].all() and np.ptp(numbers[corners]) == 0:
        window = ~np.isin(patches, patches[corners])
        if _are_convex(window.astype(int)) and (
            np.ptp(patches[corners]) == 0 or not _are_convex(patches * ~window)
        ):
            return patches * window, window
    if not patches.any() or numbers.max() > 2:
        return patches, whole
    largest = patches == 1 + np.bincount(patches.ravel())[1:].argmax()
    if (span := largest.any(axis=0).sum() / min(patches.shape)) < 0.5:
        return patches, whole
    window = ndimage.binary_fill_holes(largest)
    within = label((1 + numbers) * (window & ~largest), connectivity=1)
    fewest = max(1 if span > FILLING else FEWEST_IN_WINDOW, _have_interior(patches * ~window).sum())
    is_window = (
        _have_interior(within).sum() >= fewest and _are_convex(within) and _are_convex(window.astype(int))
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
