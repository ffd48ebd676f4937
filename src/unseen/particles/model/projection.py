"""The outline of an ellipsoid, and the families of ellipsoid that particles are drawn from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from ...core.arrays import check_each, numeric
from ...core.errors import InputError
from ...core.types import Floats

# How closely triaxial grains keep to their mean flatness: a spread of about 0.2, as in micro-CT of sand.
FLATNESS_CONCENTRATION = 5.5


@dataclass(frozen=True)
class Body:
    """Ellipsoids with axes (1, aspect ** (1 - flatness), aspect): prolate at flatness 0, oblate at 1."""

    name: str
    flatness: float
    varied: bool = False  # Each particle has its own flatness, from a beta distribution with that mean.

    def flatness_at(self, quantile: Floats) -> Floats:
        if not self.varied:
            return np.full(np.shape(quantile), self.flatness)
        a, b = FLATNESS_CONCENTRATION * np.array([self.flatness, 1 - self.flatness])
        knots = np.linspace(0, 1, 129)
        return np.asarray(np.interp(quantile, knots, betaincinv(a, b, knots)))


PROLATE, OBLATE = Body("prolate", 0.0), Body("oblate", 1.0)
SPHEROIDS = {body.name: body for body in (PROLATE, OBLATE)}


def unit_axes(aspect: Floats, flatness: Floats) -> Floats:
    """Return the three axes, longest first, of the ellipsoid whose volume-equivalent diameter is 1."""
    longest = aspect ** ((flatness - 2) / 3)
    return np.stack([longest, longest * aspect ** (1 - flatness), longest * aspect], axis=-1)


def project(axes: ArrayLike, direction: ArrayLike) -> tuple[Floats, Floats]:
    """Return the major and minor axes of an ellipsoid's outline.

    Their squares are the roots of x² - alpha x + beta: equations 3 and 4 of de Langlard et al. (2021).

    Parameters
    ----------
    axes
        The ellipsoid's three axes, shape (..., 3).
    direction
        The line of sight in the frame of those axes, shape (..., 3), of any length.

    Examples
    --------
    >>> [float(axis) for axis in project([3, 2, 1], [0, 1, 0])]
    [3.0, 1.0]
    """
    axes, direction = numeric("axes", axes).astype(float), numeric("direction", direction).astype(float)
    if axes.shape[-1:] != (3,) or direction.shape[-1:] != (3,):
        raise InputError("axes and direction must each end in a dimension of length 3.")
    check_each("axes", axes, np.isfinite(axes) & (axes > 0), "an axis must be finite and above zero")
    length = np.einsum("...i,...i", direction, direction)
    if not np.all((length > 0) & np.isfinite(length)):
        raise InputError("Each direction must be finite and not zero.")
    (a, b, c), (u, v, w) = np.moveaxis(axes**2, -1, 0), np.moveaxis(direction**2, -1, 0) / length
    alpha = u * (b + c) + v * (a + c) + w * (a + b)
    beta = u * b * c + v * a * c + w * a * b
    larger = (alpha + np.sqrt(np.maximum(alpha**2 - 4 * beta, 0))) / 2
    return np.sqrt(larger), np.sqrt(beta / larger)
