"""Closed outlines. A point is the complex number x + iy, with pixel [i, j] centred on j + ii."""

import numpy as np

from ...core.types import Floats, Mask, Samples

POINTS = 64  # Of each outline.


def traced(level: Floats) -> Samples:
    """Return the longest line on which an image is a half, turning from +x to +y around what is higher."""
    from skimage.measure import find_contours

    line = max(find_contours(np.pad(level, 1), 0.5, fully_connected="high"), key=len) - 1
    contour = line[:-1, 1] + 1j * line[:-1, 0]
    return np.asarray(contour if area(contour) > 0 else contour[::-1])


def evenly_spaced(contour: Samples, count: int = POINTS) -> Samples:
    closed = np.append(contour, contour[0])
    along = np.cumulative_sum(np.abs(np.diff(closed)), include_initial=True)
    return np.asarray(np.interp(np.arange(count) * (along[-1] / count), along, closed))


def following(contours: Samples) -> Samples:
    return np.concatenate([contours[..., 1:], contours[..., :1]], axis=-1)


def area(contours: Samples) -> Floats:
    centred = contours - contours[..., :1]
    return np.asarray((centred.conj() * following(centred)).imag.sum(axis=-1) / 2)


def perimeter(contours: Samples) -> Floats:
    return np.asarray(np.abs(following(contours) - contours).sum(axis=-1))


def normals(contour: Samples) -> Samples:
    """Return the unit vectors that point outward."""
    tangent = np.fft.ifft(np.fft.fft(contour) * 1j * np.sin(2 * np.pi * np.fft.fftfreq(contour.shape[-1])))
    return np.asarray(-1j * tangent / np.maximum(np.abs(tangent), 1e-12))


def smoothed(values: Samples, sd: float) -> Samples:
    """Damp a closed line's ripples that are shorter than `sd` points, and leave its broad shape alone."""
    frequency = 2 * np.pi * sd * np.fft.fftfreq(len(values))
    return np.asarray(np.fft.ifft(np.fft.fft(values) / (1 + frequency**4)))


def equivalent_ellipses(contours: Samples) -> tuple[Samples, Floats, Floats, Floats]:
    """Return the centre, full axes and angle of the ellipse with each outline's area and shape of inertia."""
    origin = contours.mean(axis=-1)
    start = contours - origin[..., None]
    end = following(start)
    triangles = (start.conj() * end).imag / 2
    total = triangles.sum(axis=-1)
    centre = (triangles * (start + end)).sum(axis=-1) / (3 * total)
    squares = abs(start) ** 2 + abs(end) ** 2 + (start.conj() * end).real
    spread = (triangles * squares).sum(axis=-1) / (6 * total) - abs(centre) ** 2
    spread = abs(spread)  # A doubtful outline may cross itself.
    stretch = (triangles * (start**2 + end**2 + start * end)).sum(axis=-1) / (6 * total) - centre**2
    elongation = np.sqrt((spread + abs(stretch)) / np.maximum(spread - abs(stretch), 1e-6 * spread))
    major = np.sqrt(4 / np.pi * total * elongation)
    return origin + centre, major, major / elongation, np.angle(stretch) / 2


def calipers(contours: Samples) -> tuple[Floats, Floats, Floats]:
    """Return the largest and least Feret diameters, and the area of the convex hull."""
    from scipy.spatial import ConvexHull

    found = np.empty((3, len(contours)))
    for number, contour in enumerate(contours):
        hull = ConvexHull(np.column_stack([contour.real, contour.imag]), qhull_options="QJ")
        corners = contour[hull.vertices]
        # The least width lies across one of the hull's sides.
        widths = np.ptp(hull.points[hull.vertices] @ hull.equations[:, :2].T, axis=0)
        found[:, number] = np.abs(corners[:, None] - corners).max(), widths.min(), hull.volume
    return found[0], found[1], found[2]


def nearest_pixels(image: Samples, points: Samples) -> Samples | Mask:
    rows = np.rint(points.imag).astype(int).clip(0, image.shape[0] - 1)
    return np.asarray(image[rows, np.rint(points.real).astype(int).clip(0, image.shape[1] - 1)])
