"""Part the network's maps into particles, and say how sure each one is."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ...core.kernels import kernel
from ...core.types import Floats, Ints, Mask, Samples
from . import contours
from .network import Maps, depth_of

SADDLE = 0.72  # A tolerance: two peaks of depth are one particle if the pass between them is this high.
LEAST_CONFIDENCE = 0.2  # A tolerance: a region with less is never worth counting.
RADII = 2.5, 32  # Of the particles that the network knows well, in its own pixels.
# Of a logistic regression on `signs`, fitted to held-out drawings by training/confidence.py.
COEFFICIENTS = np.array(
    [-10.12, -2.24, -0.01, -1.32, -0.24, 0.29, -4.43, -0.59, 1.49, 3.31, 0.03, -3.83, 1.1]
)


class Region(NamedTuple):
    """A particle as the network sees it at one magnification, in the frame's own pixels."""

    contour: Samples
    is_free: Mask  # Whether each point borders on the ground, and not on a neighbour.
    step: float  # The size of a pixel at that magnification.
    radius: float  # Of the largest circle within it.
    confidence: float  # The probability that it is one whole particle.
    is_cut: bool


def regions_in(maps: Maps, step: float) -> list[Region]:
    labels = parted(maps)
    evidence, radius = signs(maps, labels)
    confidence = expit(evidence @ COEFFICIENTS)
    regions = []
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        if box is None or confidence[number] < LEAST_CONFIDENCE or radius[number] < 1:
            continue
        around = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        inside = maps.inside[around]
        contour = contours.traced(np.where(labels[around] == number, inside, np.minimum(inside, 1 - inside)))
        contour = contours.evenly_spaced(contour, int(np.clip(step * len(contour) / 1.2, 32, 160))) + complex(
            around[1].start, around[0].start
        )
        contour = contours.smoothed(contour, 0.6 * len(contour) / float(contours.perimeter(contour)))
        beyond = contours.nearest_pixels(labels, contour + 1.5 * contours.normals(contour))
        is_cut = any(side.start == 0 or side.stop == end for side, end in zip(box, labels.shape, strict=True))
        in_frame = step * (contour + (0.5 + 0.5j)) - (0.5 + 0.5j)
        is_free = (beyond == 0) | (beyond == number)
        regions.append(Region(in_frame, is_free, step, step * radius[number], confidence[number], is_cut))
    return regions


def parted(maps: Maps) -> Ints:
    """Number the particles, by a watershed on their depth."""
    depth = np.pad(maps.depth, 1)
    order = np.flatnonzero(np.pad(maps.inside > 0.5, 1))
    order = order[np.argsort(-depth.ravel()[order])]
    labels = np.zeros(depth.shape, np.int32)
    _flood(depth.ravel(), order, depth.shape[1], labels.ravel())
    return labels[1:-1, 1:-1]


def signs(maps: Maps, labels: Ints) -> tuple[Floats, Floats]:
    """Return, for each label, the signs that it is one whole particle, and the radius of its largest
    circle.
    """
    depth, radius = depth_of(labels)
    flat = labels.ravel()
    pixels = np.maximum(np.bincount(flat), 1)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(flat, values.ravel()) / pixels)

    # A true particle has the depth of its own shape, though a faint one is given only a share of it.
    share = mean(depth * maps.depth) / (mean(depth**2) + 1e-9)
    misfit = mean(abs(share[labels] * depth - maps.depth)) / (share + 1e-9)
    edge = mean(maps.slope * (depth < 0.5))
    logs = np.log(
        [misfit + 0.02, mean(maps.doubt) + 0.01, 1.02 - mean(maps.inside), share + 0.05, edge + 0.01]
    )
    # The particles in one picture are alike, so each is also judged by the others of its size.
    sizes, size = np.unique(np.round(4 * np.log(radius)) / 4, return_inverse=True)
    likeness = np.exp(-((sizes[:, None] - sizes) ** 2) / (2 * 0.4**2))
    is_peer = np.arange(len(radius)) > 0
    peers = likeness @ np.bincount(size, is_peer) + 1e-9
    usual = [(likeness @ np.bincount(size, row * is_peer) / peers)[size] for row in logs]
    scale = np.log(np.minimum(radius, RADII[1] / 2))
    return np.column_stack([np.ones(len(radius)), *logs, *usual, scale, scale**2]), radius


@kernel
def _flood(depth: Floats, order: Ints, width: int, labels: Ints) -> None:
    """Take pixels from the deepest down.

    Each joins its deepest neighbour, and may join two peaks into one.
    """
    parent = np.arange(len(order) + 1)
    peak = np.zeros(len(order) + 1, np.float32)
    count = 0
    for pixel in order:
        own, steepest = 0, np.float32(-1)
        for offset in (-1, 1, -width, width):
            if labels[pixel + offset] and depth[pixel + offset] > steepest:
                own, steepest = _root(parent, labels[pixel + offset]), depth[pixel + offset]
        if not own:
            own = count = count + 1
            peak[own] = depth[pixel]
        labels[pixel] = own
        for offset in (-1, 1, -width, width):
            other = _root(parent, labels[pixel + offset])
            if other and other != own and depth[pixel] > SADDLE * min(peak[own], peak[other]):
                parent[max(own, other)] = min(own, other)  # The earlier peak is the higher.
                own = min(own, other)
    number = np.cumsum(parent[: count + 1] == np.arange(count + 1)) - 1
    for pixel in order:
        labels[pixel] = number[_root(parent, labels[pixel])]


@kernel
def _root(parent: Ints, label: int) -> int:
    while parent[label] != label:
        parent[label] = parent[parent[label]]
        label = parent[label]
    return label
