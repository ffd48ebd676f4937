"""The network that says what is where. `training/particles.py` makes its weights."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ...core.networks import run_network
from ...core.threads import in_threads, spans, widened
from ...core.types import Floats, Ints

STRIDE = 16  # Of its coarsest layer.
TILE = 768  # A unit of cost: pixels a side that it sees at once.
MARGIN = 48  # Pixels of context around a tile, which hold the largest particle that it is trusted with.


class Maps(NamedTuple):
    """What the network says of each pixel."""

    inside: Floats  # The probability that it belongs to a particle.
    depth: Floats  # As `depth_of` gives it.
    doubt: Floats  # The error that it expects in that depth.


def predict(planes: Floats) -> Maps:
    """Run the network on the planes that `as_planes` gives, a tile at a time."""
    logits = np.empty((3, *planes.shape[1:]), np.float32)

    def run(tile: tuple[slice, ...]) -> None:
        (rows, inner_rows), (columns, inner_columns) = (
            widened(span, MARGIN, length) for span, length in zip(tile, planes.shape[1:], strict=True)
        )
        part = planes[:, rows, columns]
        padded = np.pad(part, [(0, 0), *((0, -side % STRIDE) for side in part.shape[1:])], "symmetric")
        (output,) = run_network(__package__, "network.onnx", padded[None])
        logits[:, *tile] = output[0, :, inner_rows, inner_columns]

    in_threads(run, product(spans(planes.shape[1], TILE), spans(planes.shape[2], TILE)))
    return Maps(*expit(logits, out=logits))


def as_planes(pixels: Floats) -> Floats:
    """Turn (rows, columns, 1 or 3) into planes of brightness and two of hue, on the picture's own scale."""
    mixing = np.array([[1, 1, 1], [2, 0, -2], [-1, 2, -1]] if pixels.shape[2] == 3 else [[3], [0], [0]]) / 3
    planes = np.tensordot(mixing.astype(np.float32), pixels.astype(np.float32, copy=False), (1, 2))
    step = 1 + int(np.sqrt(planes[0].size) / 400)
    low, middle, high = np.quantile(planes[:, ::step, ::step].reshape(3, -1), [0.001, 0.5, 0.999], axis=1)
    middle[0] = (low[0] + 2 * middle[0] + high[0]) / 4
    planes -= middle[:, None, None]
    planes *= 3 / (float(np.max(high - low)) or float(np.ptp(planes)) or 1)
    return np.asarray(planes.clip(-4, 4, out=planes))


def depth_of(labels: Ints) -> tuple[Floats, Floats]:
    """Return each pixel's distance from its particle's edge over the largest there, and those largest."""
    on_edge = np.zeros(labels.shape, bool)
    for edge, image in ((on_edge, labels), (on_edge.T, labels.T)):
        differs = image[1:] != image[:-1]
        edge[1:] |= differs
        edge[:-1] |= differs
    distance = (ndimage.distance_transform_edt(~on_edge).astype(np.float32) + 0.5) * (labels > 0)
    radius = np.full(labels.max() + 1, 0.5, np.float32)
    np.maximum.at(radius, labels.ravel(), distance.ravel())
    return distance / radius[labels], radius
