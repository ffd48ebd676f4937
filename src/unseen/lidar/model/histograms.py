"""A scan's photons, and its exposure, in equal steps of time."""

from typing import NamedTuple

import numpy as np

from ...core.kernels import kernel
from ...core.limits import check_limit
from ...core.types import Floats, Ints
from ..scan import Scan

MOST_CELLS = 20_000_000  # Of block histograms held at once.


class Blocks(NamedTuple):
    """Histograms of blocks of pixels, as (block, step)."""

    counts: Floats
    exposure: Floats  # In any unit for each block. One row serves them all unless the gate moves.


def whole_ticks(scan: Scan, duration: float) -> float:
    """Round a duration to the scan's ticks. Bins of unequal numbers of ticks would show false peaks."""
    return scan.tick * max(round(duration / scan.tick), 1) if scan.tick else duration


def steps_in(scan: Scan, step: float) -> int:
    steps = int(np.ceil(scan.period / step - 1e-9))
    check_limit("bins", steps)
    return steps


def histograms(scan: Scan, step: float, group: Ints | None = None, lead: Floats | None = None) -> Floats:
    """Return the photons in each step for each group of pixels, shape (groups, steps).

    With `lead`, each pixel's clock starts that much later, and wraps around.
    """
    start = np.full(scan.pixels, scan.edge) + (0 if lead is None else lead.ravel() % scan.period)
    group = np.zeros(scan.pixels, int) if group is None else group.ravel()
    summed = np.zeros((group.max() + 1, steps_in(scan, step)))
    _accumulate(scan.starts, scan.times, scan.counts, group, start, scan.period, step, summed)
    return summed


def exposure(scan: Scan, step: float, group: Ints | None = None) -> Floats:
    """Return w(t): the share of each step for which the gate is open, averaged over each group of pixels.

    The shape is (groups, steps), with one row for them all if they share their gate.
    """
    gate = np.array([[0, scan.period]]) if scan.gate is None else scan.gate - scan.edge
    group = np.zeros(len(gate), int) if group is None or len(gate) == 1 else group.ravel()
    whole, part = np.divmod(gate / step, 1)
    changes = np.zeros((group.max() + 1, steps_in(scan, step) + 2))
    np.add.at(changes, (group[:, None], whole.astype(int)), [1, -1] * (1 - part))
    np.add.at(changes, (group[:, None], whole.astype(int) + 1), [1, -1] * part)
    return np.asarray(changes.cumsum(axis=1)[:, :-2].clip(0) / np.bincount(group)[:, None])


def block_numbers(shape: tuple[int, int], side: int) -> Ints:
    """Give each pixel the number of its square block."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.asarray(rows // side * -(-shape[1] // side) + columns // side)


def pyramid(scan: Scan, step: float) -> list[Blocks]:
    """Return histograms of ever larger blocks: small returns stand out in some, and faint ones in others."""
    rows, columns = scan.shape
    side = 6 if scan.counts.sum(dtype=float) < 3 * scan.pixels or scan.pixels > 10_000 else 4
    while -(-rows // side) * -(-columns // side) * scan.period / step > MOST_CELLS:
        side += 1
    grid = np.arange(-(-rows // side) * -(-columns // side)).reshape(-(-rows // side), -1)
    counts = histograms(scan, step, block_numbers(scan.shape, side)).astype(np.float32)
    counts = counts.reshape(*grid.shape, -1)
    levels = []
    while True:
        lit = exposure(scan, step, block_numbers(scan.shape, side)).astype(np.float32)
        levels.append(Blocks(counts.reshape(-1, counts.shape[2]), lit))
        if counts.shape[:2] == (1, 1):
            return levels
        side *= 3
        for axis in (0, 1):
            counts = np.add.reduceat(counts, np.arange(0, counts.shape[axis], 3), axis=axis)


@kernel
def _accumulate(
    starts: Ints,
    times: Floats,
    counts: Floats,
    group: Ints,
    start: Floats,
    period: float,
    step: float,
    summed: Floats,
) -> None:
    last = summed.shape[1] - 1
    for pixel in range(len(group)):
        row = summed[group[pixel]]
        for i in range(starts[pixel], starts[pixel + 1]):
            time = times[i] - start[pixel]
            row[min(int((time + period * (time < 0)) / step), last)] += counts[i]
