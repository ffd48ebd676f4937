"""Work on a large scan a tile at a time, so that its table of pixels and labels stays small."""

from collections.abc import Callable
from itertools import product

import numpy as np

from ...core.threads import spans, widened
from ...core.types import Floats, Ints
from ..model.window import Window

CELLS = 24_000_000  # Pixels times labels held at once.
OVERLAP = 12  # Pixels. What one pixel says of another fades within this.


def by_tiles(window: Window, work: Callable[[Ints], Floats]) -> Floats:
    """Give `work` each tile's pixel numbers as (y, x). Join its answers, (y, x, map), as (map, y, x)."""
    height, width = window.shape
    area = CELLS // len(window.labels)
    side = max(max(int(np.sqrt(area)), area // min(height, width)) - 2 * OVERLAP, 2 * OVERLAP)
    numbers = np.arange(height * width).reshape(window.shape)
    joined = None
    for rows, columns in product(spans(height, side), spans(width, side)):
        (tall, inner_rows), (wide, inner_columns) = (
            widened(rows, OVERLAP, height),
            widened(columns, OVERLAP, width),
        )
        tile = work(numbers[tall, wide])[inner_rows, inner_columns]
        joined = np.empty((tile.shape[2], height, width), np.float32) if joined is None else joined
        joined[:, rows, columns] = np.moveaxis(tile, 2, 0)
    return np.asarray(joined)
