"""w(t) and e(t): when each pixel's detector was open, and the echoes that belong to the instrument.

A fixed echo may differ a little from pixel to pixel, so it is not subtracted: its stretch of time is closed.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import label, median_filter, uniform_filter1d

from ...core.diagnostics import note
from ...core.types import Floats, Ints
from ..scan import Scan
from .echoes import block_numbers
from .window import histograms, whole_ticks

# Tolerances.
SURE = 25  # Photons that a stretch must lack, or hold beyond the rest, for that to be no accident.
FIXED_STRENGTH = 0.5  # A fixed echo has at least this share of its mean strength in nearly every block.
FIXED_TIME = 0.25  # Its time varies between blocks by less than this share of its width.
GHOST = 0.15  # A later echo that is as fixed, and this much weaker, is only the first one's own ghost.
STEPS = 2000  # A unit of cost: of the summed histogram.


def with_gates(scan: Scan, *, find_echoes: bool, bands: int = 1) -> Scan:
    """Return the scan with what its photons show of its gate, and of any fixed echo."""
    scan = _filled_beyond_moving_gate(_without_padding(scan))
    if find_echoes and not scan.has_given_gate:
        for start, stop in _fixed_echoes(scan, bands):
            said = note(
                "fixed-echo",
                f"An echo from {start:.6g} to {stop:.6g} {scan.unit}s is alike in every pixel, and other "
                "returns lie "
                "behind it. It was taken for the instrument's own. If it is a surface, give a gate that "
                "holds it.",
                f"--gate {scan.edge:.6g} {scan.edge + scan.period:.6g}",
            )
            scan = replace(scan.closing(start, stop), notes=(*scan.notes, said))
    return scan


def is_cut_off(scan: Scan, width: float) -> bool:
    """Say whether the light breaks off between the record's end and its start, so that time cannot wrap."""
    span = whole_ticks(scan, width / 2)
    first, second, next_to_last, last = (
        scan.counts[(scan.times > start) & (scan.times < start + span)].sum(dtype=float)
        for start in (
            scan.edge,
            scan.edge + span,
            scan.edge + scan.period - 2 * span,
            scan.edge + scan.period - span,
        )
    )
    steps_beside = max(abs(first - second), abs(next_to_last - last))
    return bool(
        abs(first - last) > 1.5 * steps_beside + 4 * np.sqrt(first + last)
        and span > scan.tick / 2
        and width > scan.tick
    )


def _without_padding(scan: Scan) -> Scan:
    """Crop empty bins at a record's ends, if the light stops there abruptly and does not merely fade."""
    first, last = scan.times.min() - scan.tick / 2, scan.times.max() + scan.tick / 2
    if not scan.is_cube or last - first > scan.period - 1 or last - first < 16:
        return scan
    counts = np.bincount(np.rint(scan.times - scan.times.min()).astype(int), scan.counts)
    ends = [scan.edge, scan.edge + scan.period]
    for side, (inward, end) in enumerate(((counts, first), (counts[::-1], last))):
        level = np.median(inward[: max(8, len(counts) // 20)])
        if level * abs(end - ends[side]) > SURE and inward[:2].mean() > level / 2:
            ends[side] = end
    return (
        scan
        if ends[1] - ends[0] == scan.period
        else replace(scan.with_gate(*ends), has_given_gate=scan.has_given_gate)
    )


def _filled_beyond_moving_gate(scan: Scan) -> Scan:
    """Where the gate moves along the scan, draw the stray photons that each pixel would have seen outside it.

    The pixels then share one background, as the rest of the model needs. These photons say nothing of depth.
    """
    lit = np.flatnonzero(np.diff(scan.starts))
    firsts, lasts = scan.times[scan.starts[lit]], scan.times[scan.starts[lit + 1] - 1]
    end = scan.edge + scan.period
    opens, closes = np.full(scan.pixels, scan.edge), np.full(scan.pixels, end)
    row, column = np.divmod(np.arange(scan.pixels), scan.shape[1])
    # A pixel's gate lies within the span of its row's photons, of its column's, and of its block's.
    for group in (row, column, block_numbers(scan.shape, 8).ravel()):
        first, last = np.full(group.max() + 1, end), np.full(group.max() + 1, scan.edge)
        np.minimum.at(first, group[lit], firsts)
        np.maximum.at(last, group[lit], lasts)
        photons = np.bincount(group, np.diff(scan.starts))
        if np.median(photons * (1 - (last - first) / scan.period)) > SURE:
            opens, closes = np.maximum(opens, first[group]), np.minimum(closes, last[group])
    width = closes - opens
    if np.median(width) > 0.95 * scan.period or not width.min() > 0.7 * np.median(width):
        return scan
    # A gate has one width, and the background runs level up to both of its ends. Echoes alone would fade.
    pixel = scan.pixel_of_each
    rims = np.histogram(
        (scan.times - opens[pixel]) / width[pixel], [0, 0.02, 0.06, 0.94, 0.98, 1.001], weights=scan.counts
    )[0]
    level = rims[[0, 1, 3, 4]] / [0.02, 0.04, 0.04, 0.02] / scan.pixels
    if min(rims) < 4 * SURE or level.min() < 0.7 * level.max():
        return scan
    rng = np.random.default_rng(0)
    filled = np.repeat(np.arange(scan.pixels), rng.poisson(level.mean() * scan.period / width))
    times = scan.edge + scan.period * rng.random(len(filled))
    if scan.tick:
        times = scan.times[0] + scan.tick * np.round((times - scan.times[0]) / scan.tick)
    outside = ((times < opens[filled]) | (times > closes[filled])) & (times > scan.edge) & (times < end)
    said = note(
        "moving-gate",
        f"The gate moves along the scan, and is about {np.median(width):.4g} {scan.unit}s wide. The "
        "background is given for the whole record.",
    )
    joined = (
        np.r_[pixel, filled[outside]],
        np.r_[scan.times, times[outside]],
        np.r_[scan.counts, np.ones(outside.sum())],
    )
    return replace(scan.with_photons(*joined), notes=(*scan.notes, said))


def _fixed_echoes(scan: Scan, bands: int) -> Iterator[tuple[float, float]]:
    """Yield the stretches of echoes that are alike everywhere, and have another return behind them."""
    step = whole_ticks(scan, scan.period / STEPS)
    side = max(-(-max(scan.shape) // 6), 1)
    if scan.pixels < 16:  # Too few to show that anything is everywhere.
        return
    group = block_numbers(scan.shape, side)
    blocks, pixels = histograms(scan, step, group), np.bincount(group.ravel())
    summed = blocks.sum(axis=0)
    # Padded with the level near each end, fog is its own median, and counts piled in one bin are not.
    reach = len(summed) // 8
    padded = np.pad(summed, reach, "median", stat_length=max(len(summed) // 50, 5))
    floor = median_filter(padded, 2 * reach + 1)[reach : reach + len(summed)]
    smooth = uniform_filter1d(summed - floor, 3, mode="constant")
    runs, count = label(smooth > 0.1 * floor + 2 * np.sqrt(floor + 1) + 0.002 * smooth.max())
    peaks = []
    for number in range(1, count + 1):
        steps = np.flatnonzero(runs == number)
        if (photons := np.sum((summed - floor)[steps])) > 4 * SURE + 8 * np.sqrt(floor[steps].sum()):
            share = blocks.sum(axis=1) / blocks.sum()
            peaks.append(
                (steps, photons, _is_fixed(blocks[:, steps] - np.outer(share, floor[steps]), pixels, steps))
            )
    for place, (steps, photons, is_fixed) in enumerate(peaks):
        behind = [
            later > (GHOST if later_is_fixed else GHOST / 10) * photons
            for _, later, later_is_fixed in peaks[place + 1 :]
            if bands == 1 or not later_is_fixed  # A flat wall's other bands are no other return.
        ]
        if not (is_fixed and any(behind)):
            return
        yield scan.edge + step * steps[0], scan.edge + step * (steps[-1] + 1)


def _is_fixed(excess: Floats, pixels: Ints, steps: Ints) -> bool:
    photons = excess.sum(axis=1)
    expected = pixels * photons.sum() / pixels.sum()
    if np.mean(photons > FIXED_STRENGTH * expected - 2 * np.sqrt(expected)) < 0.95:
        return False
    shape = excess.sum(axis=0).clip(0)
    lag = steps - np.average(steps, weights=shape)
    variance = np.average(lag**2, weights=shape) + 1 / 12
    # Each block's mean time scatters by chance too.
    scatter = np.sum((excess @ lag) ** 2 / expected) / photons.sum() - variance * len(pixels) / photons.sum()
    return bool(scatter < FIXED_TIME**2 * variance and steps[-1] - steps[0] < 12 * np.sqrt(variance) + 3)
