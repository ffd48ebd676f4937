"""How the particles lie: it decides from which directions each is seen."""

from dataclasses import dataclass

import numpy as np
from scipy.special import i0e, i1e

from ...core.errors import InputError
from ...core.types import Floats
from ..outlines import Outlines
from .projection import Body

LEAST_ALIGNMENT = 0.2  # Pixel grids alone align angles a little, and so little barely moves the result.
ONE_SIDED = 3.0  # The concentration at which poles tilt by about 40°.
RAYLEIGH_LIMIT = 9.0  # Random angles exceed this once in eight thousand tables.
_COSINES = np.sin(np.linspace(0, np.pi / 2, 1500)) ** 2  # Dense at both ends.


@dataclass(frozen=True)
class Orientation:
    """One of "isotropic", "flat" with the shortest axis toward the camera, or "aligned" across the view.

    Aligned bodies have a pole, their odd axis, that follows a Watson law, exp(concentration cos² tilt).
    """

    kind: str = "isotropic"
    concentration: float = 0.0
    heading: float = 0.0  # The usual angle of the outlines' major axes.

    def directions(self, body: Body, polar: Floats, around: Floats) -> Floats:
        """Turn pairs of uniform numbers into lines of sight, in the frame of the axes, longest first."""
        if self.kind == "flat":
            along = np.ones_like(polar)
        else:
            along = np.interp(polar, _cumulative(_view_density(self.concentration)), _COSINES)
        across = np.sqrt(1 - along**2)
        first, second = across * np.cos(np.pi / 2 * around), across * np.sin(np.pi / 2 * around)
        pole_is_longest = body.flatness < 0.4 and self.kind != "flat"
        return np.stack([along, first, second] if pole_is_longest else [first, second, along], axis=-1)

    @property
    def is_one_sided(self) -> bool:
        """Whether the particles nearly always show the same side."""
        return self.kind == "flat" or self.concentration > ONE_SIDED

    @property
    def tilt(self) -> float:
        """The root mean square angle between a pole and the common axis."""
        tilts = np.linspace(0, np.pi / 2, 2000)
        weights = np.exp(-self.concentration * np.sin(tilts) ** 2) * np.sin(tilts)
        return float(np.sqrt(np.average(tilts**2, weights=weights)))


def find_orientation(outlines: Outlines, asked: str) -> Orientation:
    """Take the orientation that was asked for. For "auto", see whether the outlines' angles are aligned."""
    if asked in ("isotropic", "flat"):
        return Orientation(asked)
    angle = np.full(len(outlines), np.nan) if outlines.angle is None else outlines.angle
    known = np.isfinite(angle) & (outlines.ratio < 1)
    if known.sum() < 5 or (asked == "auto" and np.ptp(angle[known]) == 0):  # A constant is a placeholder.
        if asked == "aligned":
            raise InputError("An aligned fit takes its tilt from the outlines' angles, and there are none.")
        return Orientation()
    # A round outline's angle is noise, so the longer ones count for more.
    weight = outlines.weight[known] * np.minimum(1 - outlines.ratio[known], 0.3) ** 2
    mean = np.average(np.exp(2j * angle[known]), weights=weight)
    count = weight.sum() ** 2 / np.sum(weight**2)
    if asked == "auto" and (abs(mean) < LEAST_ALIGNMENT or count * abs(mean) ** 2 < RAYLEIGH_LIMIT):
        return Orientation()
    tried = np.geomspace(0.01, 3000, 60)
    concentration = np.exp(np.interp(abs(mean), [_alignment(value) for value in tried], np.log(tried)))
    return Orientation("aligned", float(concentration), float(np.angle(mean) / 2))


def _view_density(concentration: float) -> Floats:
    """Return the density of the cosine between the pole and the line of sight."""
    return np.asarray(np.exp(-concentration * _COSINES**2) * i0e(concentration * (1 - _COSINES**2) / 2))


def _cumulative(density: Floats) -> Floats:
    below = np.cumulative_sum((density[1:] + density[:-1]) * np.diff(_COSINES), include_initial=True)
    return np.asarray(below / below[-1])


def _alignment(concentration: float) -> float:
    """Return the mean cosine of twice the angle between a projected pole and the common axis."""
    half = concentration * (1 - _COSINES**2) / 2
    weights = _view_density(concentration) * np.gradient(_COSINES)
    return float(np.average(i1e(half) / i0e(half), weights=weights))
