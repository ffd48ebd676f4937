"""Image filters, run a strip of rows at a time: on several threads, and within the processor's cache."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter

from ...core.threads import in_threads, spans, widened
from ...core.types import Floats

ROWS = 100


def by_strips(work: Callable[..., tuple[Floats, ...]], margin: int, *images: Floats) -> list[Floats]:
    """Apply a filter that reaches `margin` rows. Its inputs and outputs all have rows as their first axis."""

    def run(strip: slice) -> list[Floats]:
        rows, inner = widened(strip, margin, len(images[0]))
        return [output[inner] for output in work(*(image[rows] for image in images))]

    return [
        np.concatenate(parts) for parts in zip(*in_threads(run, spans(len(images[0]), ROWS)), strict=True)
    ]


def blurred(image: Floats, scale: float) -> Floats:
    """Return the sum around each pixel with Gaussian weights, of which those beyond the border are lost."""
    return np.asarray(gaussian_filter(image, scale, mode="constant", truncate=2.5, axes=(0, 1)))


def around(image: Floats, scale: float) -> Floats:
    """The same, without the pixel itself."""
    lags = np.arange(-int(2.5 * scale + 0.5), int(2.5 * scale + 0.5) + 1)
    return blurred(image, scale) - image / np.float32(np.exp(-(lags**2) / (2 * scale**2)).sum() ** 2)


def favour(errors: Floats, scale: float, sharpness: float) -> Floats:
    """Weigh rival predictors, (y, x, rival), by how well each has foreseen the pixels nearby."""
    local = around(errors, scale)
    weights = np.exp(np.maximum(sharpness * (local.min(axis=2, keepdims=True) - local), -30))
    return np.asarray(weights / weights.sum(axis=2, keepdims=True))
