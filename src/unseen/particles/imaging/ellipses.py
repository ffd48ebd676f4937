"""Ellipses in a frame. A point is the complex number x + iy, with pixel [i, j] centred on j + ii."""

import cmath
import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from ...core.types import Floats, Samples

SMALLEST = 4.0  # Pixels across the minor axis. Below this, an outline shows the blur and not the particle.


class Ellipse(NamedTuple):
    """Centre, semi-axes in pixels, and the major axis's angle from +x towards +y."""

    centre: complex
    a: float
    b: float
    angle: float

    @property
    def radius(self) -> float:
        return math.sqrt(self.a * self.b)

    @property
    def extent(self) -> tuple[float, float]:
        """Width and height of the bounding box."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return 2 * math.hypot(self.a * cos, self.b * sin), 2 * math.hypot(self.a * sin, self.b * cos)

    def is_within(self, shape: tuple[int, ...]) -> bool:
        width, height = self.extent
        x, y = self.centre.real + 0.5, self.centre.imag + 0.5
        return width / 2 < x < shape[1] - width / 2 and height / 2 < y < shape[0] - height / 2

    def stretched(self, across: float, down: float) -> "Ellipse":
        """Return the ellipse after x and y are multiplied by these."""
        major, minor = (
            complex(across * axis.real, down * axis.imag)
            for axis in (cmath.rect(self.a, self.angle), 1j * cmath.rect(self.b, self.angle))
        )
        spread = abs(major) ** 2 + abs(minor) ** 2
        stretch = major**2 + minor**2
        a = math.sqrt((spread + abs(stretch)) / 2)
        centre = complex(across * self.centre.real, down * self.centre.imag)
        return Ellipse(centre, a, across * down * self.a * self.b / a, cmath.phase(stretch) / 2)

    def rim(self, count: int) -> Samples:
        phase = np.arange(count) * 2 * np.pi / count
        points = self.a * np.cos(phase) + 1j * self.b * np.sin(phase)
        return np.asarray(self.centre + cmath.rect(1, self.angle) * points)

    def standardised(self, points: Samples) -> Samples:
        """Map points so that the ellipse becomes the unit circle."""
        turned = (points - self.centre) * cmath.rect(1, -self.angle)
        return np.asarray(turned.real / self.a + 1j * turned.imag / self.b)

    def distances(self, points: Samples) -> Floats:
        """Return how far each point is from the rim, along its line to the centre."""
        reach = np.maximum(np.abs(self.standardised(points)), 1e-9)
        return np.asarray(np.abs((points - self.centre) * (1 - 1 / reach)))


class Fate(Enum):
    """What became of an outline, in the words of the notes."""

    KEPT = "kept"
    CUT = "cut by the border"
    SMALL = f"under {SMALLEST:g} pixels across"
    BLURRED = "out of focus"
    IRREGULAR = "mostly hidden, or not convex"


class Sighting(NamedTuple):
    """An outline, its fate, and the standard deviation of its edge's blur in pixels."""

    ellipse: Ellipse
    fate: Fate
    blur: float = 0.0


def fit_ellipse(points: Samples) -> Ellipse | None:
    """Solve |z|² = Re(p̄ z² + q̄ z) + r by least squares. Return None unless that is an ellipse."""
    origin = points.mean()
    z = points - origin
    square = z * z
    terms = np.array([square.real, square.imag, z.real, z.imag, np.ones(len(z))])
    try:
        solution = np.linalg.solve(terms @ terms.T, terms @ np.abs(square))
    except np.linalg.LinAlgError:
        return None
    p, q, r = complex(*solution[:2]), complex(*solution[2:4]), solution[4]
    if abs(p) >= 1:
        return None
    centre = (q + p * q.conjugate()) / (2 * (1 - abs(p) ** 2))
    size = r + (q.conjugate() * centre).real / 2
    if size <= 0:
        return None
    a, b = math.sqrt(size / (1 - abs(p))), math.sqrt(size / (1 + abs(p)))
    return Ellipse(complex(origin + centre), a, b, cmath.phase(p) / 2)


def ellipse_of_pixels(points: Samples) -> Ellipse:
    """Return the ellipse with the second moments of these unit squares."""
    centre = complex(points.mean())
    square = (points - centre) ** 2
    spread, stretch = np.abs(square).mean() + 1 / 6, complex(square.mean())
    a, b = math.sqrt(2 * (spread + abs(stretch))), math.sqrt(2 * (spread - abs(stretch)))
    return Ellipse(centre, a, b, cmath.phase(stretch) / 2)
