"""The forward model: masses of particles, through projection and the camera, to counts of outlines."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.types import Floats
from .bins import ELONGATIONS, SIZES, Bins, elongation_of, share_rows
from .camera import FINER, Camera
from .orientation import Orientation
from .population import Grid
from .projection import Body, project, unit_axes

VIEWS = {False: 1500, True: 6000}  # For each cell of aspect. Bodies of varied flatness need more.
FINE_CELLS = FINER * ELONGATIONS


def even_points(count: int, dimensions: int) -> Floats:
    """Return points that fill the unit cube far more evenly than random ones, by Roberts's sequence."""
    root = 2.0
    for _ in range(40):
        root = (1 + root) ** (1 / (dimensions + 1))
    return np.asarray((0.5 + np.arange(count)[:, None] * root ** -np.arange(1.0, dimensions + 1)) % 1)


def projection_kernel(
    aspect_edges: Floats, body: Body, orientation: Orientation, bins: Bins, views: int | None = None
) -> tuple[Floats, int]:
    """Return the law of each aspect's outline, as (size offset, aspect, fine cell), and its first offset.

    Scaling a body scales its outline, so one kernel serves every size.
    """
    count = views or VIEWS[body.varied]
    points = even_points(count, 3 if body.varied else 2).T
    polar, within, around, flatness = np.vstack([(np.arange(count) + 0.5) / count, points, points])[:4]
    aspect = aspect_edges[:-1, None] + np.diff(aspect_edges)[:, None] * within
    major, minor = project(
        unit_axes(aspect, body.flatness_at(flatness)), orientation.directions(body, polar, around)
    )
    place = np.log((major + minor) / 2) / bins.step
    first = int(np.floor(place.min()))
    cell = (
        (elongation_of(minor / major) * (FINE_CELLS / bins.most_elongated))
        .astype(int)
        .clip(max=FINE_CELLS - 1)
    )
    column = cell + FINE_CELLS * np.arange(len(aspect))[:, None]
    shape = int(place.max()) - first + 2, len(aspect) * FINE_CELLS
    law = share_rows((place - first).ravel(), column.ravel(), np.full(place.size, 1 / count), shape)
    return law.reshape(shape[0], len(aspect), FINE_CELLS), first


@dataclass(frozen=True)
class Selection:
    """Which outlines get counted."""

    cutoff: float | None = None  # None with a smaller equivalent diameter.
    depth_of_field: float = 0.0  # In proportion to this power of size.

    def chance(self, bins: Bins, rows: Floats) -> Floats:
        """Return the relative chance of being counted, in rows that may lie beyond the bins."""
        edges = bins.elongation_edges
        gap = ((edges[1:] + edges[:-1]) / 2) ** 2
        log_diameter = bins.log_size[0] + bins.step * rows[:, None] + np.log1p(-(gap**2)) / 2
        chance = np.exp(self.depth_of_field * (log_diameter - bins.log_size.mean()))
        if self.cutoff:  # A row gathers outlines from a triangle one step wide on each side.
            above = np.clip((log_diameter - np.log(self.cutoff)) / bins.step, -1, 1)
            chance *= 0.5 + above - above * abs(above) / 2
        return np.asarray(chance, np.float32)


class Forward:
    """A linear map from masses, (draw, size, aspect), to counts, (draw, size, cell), and its transpose."""

    def __init__(
        self,
        grid: Grid,
        bins: Bins,
        camera: Camera | None,
        selection: Selection,
        body: Body,
        orientation: Orientation,
    ) -> None:
        law, first = projection_kernel(grid.aspect_edges, body, orientation, bins)
        self.camera, self.chance = camera, selection.chance(bins, np.arange(SIZES))
        if camera is None:
            law = law.reshape(len(law), -1, ELONGATIONS, FINER).sum(axis=3)
        self._kernel = law[::-1].reshape(-1, law.shape[2]).astype(np.float32)
        # Size node n sends outlines to the rows from n + lowest onward.
        lowest = first + round((grid.log_size[0] - bins.log_size[0]) / bins.step)
        self._offsets, self._shape = len(law), (len(grid.log_size), len(grid.aspect))
        nodes = np.arange(self._shape[0]) + lowest + len(law) - 1
        self._used = (nodes >= 0) & (nodes < SIZES + len(law) - 1)
        self._places = slice(nodes[self._used][0], nodes[self._used][-1] + 1)
        # No outline was seen beyond the bins, and that is evidence too.
        rows = np.arange(self._shape[0])[:, None] + lowest + np.arange(len(law))
        outside = selection.chance(bins, rows.ravel()).mean(axis=1).reshape(rows.shape) * (
            (rows < 0) | (rows >= SIZES)
        )
        self.beyond = (outside @ law.sum(axis=2)).astype(np.float32)

    def counts(self, mass: Floats, log_noise: Floats) -> tuple[Floats, Floats | None]:
        """Return the expected counts, and their slope in the log of the noise."""
        padded = np.zeros((len(mass), SIZES + self._offsets - 1, self._shape[1]), np.float32)
        padded[:, self._places] = mass[:, self._used]
        windows = sliding_window_view(padded.reshape(len(mass), -1), len(self._kernel), axis=1)[
            :, :: self._shape[1]
        ]
        ideal = (windows.reshape(-1, len(self._kernel)) @ self._kernel).reshape(len(mass), SIZES, -1)
        if self.camera is None:
            return ideal * self.chance, None
        measured, slope = self.camera.blur(ideal, log_noise)
        return measured * self.chance, slope * self.chance

    def pull_back(self, gradient: Floats, log_noise: Floats) -> Floats:
        """Carry a gradient in the counts back to the masses."""
        gradient = gradient * self.chance
        if self.camera is not None:
            gradient = self.camera.pull_back(gradient, log_noise)
        windows = gradient.reshape(-1, gradient.shape[2]) @ self._kernel.T
        windows = windows.reshape(len(gradient), SIZES, self._offsets, -1)
        padded = np.zeros((len(gradient), SIZES + self._offsets - 1, self._shape[1]), np.float32)
        for offset in range(self._offsets):
            padded[:, offset : offset + SIZES] += windows[:, :, offset]
        pulled = np.zeros((len(gradient), *self._shape), np.float32)
        pulled[:, self._used] = padded[:, self._places]
        return pulled
