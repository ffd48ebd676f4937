"""The forward model: masses of particles, through projection and the camera, to counts of outlines."""

from dataclasses import dataclass

import numpy as np

from ...core.kernels import kernel
from ...core.types import Floats
from .bins import ELONGATIONS, Bins, elongation_of, share_rows
from .camera import FINER, Camera
from .poses import Pose
from .projection import project
from .shapes import Shapes, even_points

VIEWS = 5000  # A unit of cost: for each cell of shape, over all its flatnesses.


def projection_kernel(
    shapes: Shapes, pose: Pose, bins: Bins, cells: int, views: int = VIEWS
) -> tuple[Floats, int]:
    """Return each shape's outlines, as (flatness, shape, size offset, cell), and the first offset.

    Scaling a body scales its outline, so one kernel serves every size.
    """
    count = 64 if pose.hides_an_axis else views // (2 + len(shapes.flatness) // 2)
    within, around = even_points(count, 2).T
    major, minor = project(shapes.axes(within), pose.directions((np.arange(count) + 0.5) / count, around))
    place = np.log((major + minor) / 2) / bins.step
    first = int(np.floor(place.min()))
    cell = (elongation_of(minor / major) * (cells / bins.most_elongated)).astype(int).clip(max=cells - 1)
    column = cell + cells * np.arange(shapes.aspect.size).reshape(*shapes.aspect.shape, 1)
    offsets = int(place.max()) - first + 2
    shares = share_rows(
        (place - first).ravel(),
        column.ravel(),
        np.full(place.size, 1 / count),
        (offsets, shapes.aspect.size * cells),
    )
    return np.ascontiguousarray(
        np.moveaxis(shares.reshape(offsets, *shapes.aspect.shape, cells), 0, 2), np.float32
    ), first


@dataclass(frozen=True)
class Selection:
    """Which outlines get counted."""

    cutoff: float | None = None  # None with a smaller equivalent diameter.
    depth_of_field: float = 0.0  # In proportion to this power of size.

    def chance(self, bins: Bins) -> Floats:
        """Return the relative chance of being counted, in each bin."""
        edges = bins.elongation_edges
        gap = ((edges[1:] + edges[:-1]) / 2) ** 2
        log_diameter = bins.log_size[:, None] + np.log1p(-(gap**2)) / 2
        chance = np.exp(self.depth_of_field * (log_diameter - bins.log_size.mean()))
        if self.cutoff:  # A row gathers outlines from a triangle one step wide on each side.
            above = np.clip((log_diameter - np.log(self.cutoff)) / bins.step, -1, 1)
            chance *= 0.5 + above - above * abs(above) / 2
        return np.asarray(chance, np.float32)


class Forward:
    """A linear map from masses, (draw, size, shape), to counts, (draw, size, cell), and its transpose.

    Each draw also has its `mixture` of flatnesses, and its noise.
    """

    def __init__(
        self, shapes: Shapes, pose: Pose, bins: Bins, camera: Camera | None, selection: Selection
    ) -> None:
        self.shapes = shapes
        self.camera = camera.for_circles() if camera and pose.body == "spherical" else camera
        self.chance = selection.chance(bins)
        self._kernel, self._first = projection_kernel(
            shapes, pose, bins, ELONGATIONS * (FINER if camera else 1)
        )

    def counts(self, mass: Floats, mixture: Floats, log_noise: Floats) -> tuple[Floats, Floats]:
        """Return the expected counts, and their slope in the log of the noise."""
        ideal = np.zeros((*mass.shape[:2], self._kernel.shape[3]), np.float32)
        _project(mass, self._mixed(mixture), self._first, ideal)
        measured, slope = self.camera.blur(ideal, log_noise) if self.camera else (ideal, 0 * ideal)
        return measured * self.chance, slope * self.chance

    def pull_back(
        self, gradient: Floats, mass: Floats, mixture: Floats, log_noise: Floats
    ) -> tuple[Floats, Floats]:
        """Carry a gradient in the counts back to the masses, and to the mixture."""
        gradient = gradient * self.chance
        if self.camera:
            gradient = self.camera.pull_back(gradient, log_noise)
        mixed = self._mixed(mixture)
        on_mass, on_kernel = np.empty_like(mass), np.zeros_like(mixed)
        _pull_back(gradient, mass, mixed, self._first, len(self._kernel) > 1, on_mass, on_kernel)
        return on_mass, on_kernel.reshape(len(mixed), -1) @ self._kernel.reshape(len(self._kernel), -1).T

    def _mixed(self, mixture: Floats) -> Floats:
        """Return each draw's kernel, as (draw, shape, offset and cell). With one flatness, all share one."""
        if len(self._kernel) == 1:
            return self._kernel.reshape(1, self._kernel.shape[1], -1)
        mixed = mixture.astype(np.float32) @ self._kernel.reshape(len(self._kernel), -1)
        return np.asarray(mixed.reshape(len(mixture), self._kernel.shape[1], -1))


@kernel
def _project(mass: Floats, kernels: Floats, first: int, ideal: Floats) -> None:
    """Convolve along the sizes. What falls beyond the rows goes in the end ones, where nothing was seen."""
    draws, rows, cells = ideal.shape
    spread = np.empty((rows, kernels.shape[2]), np.float32)
    for draw in range(draws):
        np.dot(mass[draw], kernels[min(draw, len(kernels) - 1)], spread)
        for row in range(rows):
            for offset in range(kernels.shape[2] // cells):
                target, source = (
                    ideal[draw, min(max(row + first + offset, 0), rows - 1)],
                    spread[row, offset * cells :],
                )
                for cell in range(cells):
                    target[cell] += source[cell]


@kernel
def _pull_back(
    gradient: Floats,
    mass: Floats,
    kernels: Floats,
    first: int,
    is_mixed: bool,
    on_mass: Floats,
    on_kernel: Floats,
) -> None:
    draws, rows, cells = gradient.shape
    gathered = np.empty((rows, kernels.shape[2]), np.float32)
    for draw in range(draws):
        for row in range(rows):
            for offset in range(kernels.shape[2] // cells):
                source, target = (
                    gradient[draw, min(max(row + first + offset, 0), rows - 1)],
                    gathered[row, offset * cells :],
                )
                for cell in range(cells):
                    target[cell] = source[cell]
        np.dot(gathered, kernels[min(draw, len(kernels) - 1)].T, on_mass[draw])
        if is_mixed:
            np.dot(mass[draw].T, gathered, on_kernel[draw])
