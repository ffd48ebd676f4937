"""Part the network's maps into regions, each of which may be a particle."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...core.kernels import kernel
from ...core.types import Floats, Ints, Mask, Samples
from . import contours
from .network import Maps, depth_of, predict

# Two peaks of depth are one region if the pass between them is this high. Under the first, thin rods may
# fall in pieces, and under the second stones run together. So the regions of both are judged.
SADDLE, LOW_SADDLE = 0.72, 0.45


class Region(NamedTuple):
    """What the network takes for a particle at one magnification, in the frame's own pixels."""

    label: int
    contour: Samples  # Of the part that shows.
    is_free: Mask  # Whether each point borders on the ground, and not on a neighbour.
    step: float  # The size of a pixel at that magnification.
    radius: float  # Of the largest circle within it.
    is_cut: bool


class Level(NamedTuple):
    """A frame at one magnification."""

    step: float
    planes: Floats
    maps: Maps
    labels: Ints
    regions: list[Region]

    @classmethod
    def of(cls, planes: Floats, step: float) -> "Level":
        labels = parted(maps := predict(planes), SADDLE)
        return cls(step, planes, maps, labels, _regions(maps, labels, 1 + np.arange(labels.max()), step))

    def merged(self) -> "Level":
        """Return the regions that join some of these, with labels of their own."""
        labels, areas = parted(self.maps, LOW_SADDLE), np.bincount(self.labels.ravel())
        labels += (labels > 0) * len(areas)
        is_joined = (labels > 0) & (np.bincount(labels.ravel())[labels] != areas[self.labels])
        regions = _regions(self.maps, labels, np.unique(labels[is_joined]), self.step)
        return self._replace(labels=labels, regions=regions)

    def within(self, points: Samples) -> Samples:
        """Return points of the frame in this level's pixels."""
        return np.asarray((points + (0.5 + 0.5j)) / self.step - (0.5 + 0.5j))


def _regions(maps: Maps, labels: Ints, wanted: Ints, step: float) -> list[Region]:
    if not len(wanted):
        return []
    (_, radius), boxes = depth_of(labels), ndimage.find_objects(labels)
    wide = wanted[radius[wanted] > 1].tolist()
    return [_region(maps.inside, labels, label, boxes[label - 1], step, radius[label]) for label in wide]


def _region(
    inside: Floats, labels: Ints, label: int, box: tuple[slice, slice], step: float, radius: float
) -> Region:
    rows, columns = around = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
    inside = inside[around]
    contour = contours.traced(np.where(labels[around] == label, inside, np.minimum(inside, 1 - inside)))
    contour = contours.evenly_spaced(contour, int(np.clip(step * len(contour) / 1.2, 32, 160)))
    contour += complex(columns.start, rows.start)
    contour = contours.smoothed(contour, 0.6 * len(contour) / float(contours.perimeter(contour)))
    beyond = contours.nearest_pixels(labels, contour + 1.5 * contours.normals(contour))
    is_cut = any(side.start == 0 or side.stop == end for side, end in zip(box, labels.shape, strict=True))
    in_frame = step * (contour + (0.5 + 0.5j)) - (0.5 + 0.5j)
    return Region(label, in_frame, (beyond == 0) | (beyond == label), step, step * radius, is_cut)


def parted(maps: Maps, saddle: float) -> Ints:
    """Number the particles, by a watershed on their depth."""
    depth = np.pad(maps.depth / maps.inside.clip(0.5), 1)  # So that doubt alone parts nothing.
    order = np.flatnonzero(np.pad(maps.inside > 0.5, 1))
    order = order[np.argsort(-depth.ravel()[order])]
    labels = np.zeros(depth.shape, np.int32)
    _flood(depth.ravel(), order, depth.shape[1], saddle, labels.ravel())
    return labels[1:-1, 1:-1]


@kernel
def _flood(depth: Floats, order: Ints, width: int, saddle: float, labels: Ints) -> None:
    """Take pixels from the deepest down. Each joins its deepest neighbour, and may join two peaks."""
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
            if other and other != own and depth[pixel] > saddle * min(peak[own], peak[other]):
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
