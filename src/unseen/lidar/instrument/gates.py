"""w(t): when each pixel's detector was open."""

from dataclasses import replace

import numpy as np

from ...core.diagnostics import note
from ..model.histograms import block_numbers, whole_ticks
from ..scan import Scan

SURE = 25  # Photons that a stretch must lack for that to be no accident.


def with_gate_found(scan: Scan) -> Scan:
    """Return the scan with the gate that its photons show."""
    return _with_moving_gate(_without_padding(scan))


def with_ends_closed(scan: Scan, width: float) -> Scan:
    """Gate a record whose light breaks off between its end and its start, since its time cannot wrap."""
    span, end = whole_ticks(scan, width / 2), scan.edge + scan.period
    near = np.flatnonzero((scan.times < scan.edge + 2 * span) | (scan.times > end - 2 * span))
    first, second, next_to_last, last = (
        scan.counts[near][(scan.times[near] > start) & (scan.times[near] < start + span)].sum(dtype=float)
        for start in (scan.edge, scan.edge + span, end - 2 * span, end - span)
    )
    steps_beside = max(abs(first - second), abs(next_to_last - last))
    breaks_off = abs(first - last) > 1.5 * steps_beside + 4 * np.sqrt(first + last) and width > scan.tick
    return replace(scan, gate=np.array([[scan.edge, end]])) if breaks_off and scan.gate is None else scan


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


def _with_moving_gate(scan: Scan) -> Scan:
    """A pixel's gate lies within the span of its row's photons, of its column's, and of its block's."""
    lit = np.flatnonzero(np.diff(scan.starts))
    firsts = scan.times[scan.starts[lit]] - scan.tick / 2
    lasts = scan.times[scan.starts[lit + 1] - 1] + scan.tick / 2
    end = scan.edge + scan.period
    opens, closes = np.full(scan.pixels, scan.edge), np.full(scan.pixels, end)
    groups = [block_numbers(scan.shape, 8).ravel()]
    if 1 not in scan.shape:
        groups += np.divmod(np.arange(scan.pixels), scan.shape[1])
    for group in groups:
        first, last = np.full(group.max() + 1, end), np.full(group.max() + 1, scan.edge)
        np.minimum.at(first, group[lit], firsts)
        np.maximum.at(last, group[lit], lasts)
        photons = np.bincount(group, np.diff(scan.starts))
        if np.median(photons * (1 - (last - first) / scan.period)) > SURE:
            is_shown = (photons > SURE)[group]
            opens = np.where(is_shown, np.maximum(opens, first[group]), opens)
            closes = np.where(is_shown, np.minimum(closes, last[group]), closes)
    width = closes - opens
    if np.median(width) > 0.95 * scan.period or not width.min() > 0:
        return scan
    # The background runs level up to both ends of a gate. Returns alone would fade.
    pixel = scan.pixel_of_each
    rims = np.histogram(
        (scan.times - opens[pixel]) / width[pixel], [0.002, 0.04, 0.1, 0.9, 0.96, 0.998], weights=scan.counts
    )[0][[0, 1, 3, 4]]
    level = rims / [0.038, 0.06, 0.06, 0.038]
    if min(rims) < 4 * SURE or level.min() < 0.7 * level.max():
        return scan
    said = note(
        "moving-gate",
        f"The gate moves along the scan, and is about {np.median(width):.4g} {scan.units} wide.",
    )
    return replace(scan, gate=np.column_stack([opens, closes]), notes=(*scan.notes, said))
