"""A clock whose ticks are of unequal lengths: a timer's own unevenness, or ticks that were binned again.

The photons of all pixels together show each tick's true length, as in a code density test. Whatever is much
finer than the pulse, and runs through the whole record, belongs to the clock.
"""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.diagnostics import note
from ...core.limits import LIMITS
from ...core.types import Floats
from ..model.histograms import histograms, whole_ticks
from ..scan import Scan

FINER = 0.7  # Pulse widths. No return has structure on a finer scale.
NEGLIGIBLE = 0.03  # The root mean square share by which ticks may differ and be left alone.
PARTS = 8  # Of the record, most of which must show the pattern.


def with_even_clock(scan: Scan, width: float) -> Scan:
    """Share each tick's photons among ticks of one length, by the time that they have in common."""
    # Counts that were corrected for pile-up scatter beyond Poisson's, which would pass for a pattern.
    if scan.pulses or not 0 < 1.5 * scan.tick < width or scan.period / scan.tick > LIMITS["bins"]:
        return scan
    (seen,) = histograms(scan, scan.tick)
    once = gaussian_filter1d(seen, FINER * width / scan.tick)
    smooth = (2 * once - gaussian_filter1d(once, FINER * width / scan.tick)).clip(0)  # Twicing keeps peaks.
    if not _is_patterned(seen, smooth):
        return scan
    from scipy.sparse import csr_array

    tick = whole_ticks(scan, width / 4)
    even = np.add.reduceat(smooth, np.arange(0, len(seen), round(tick / scan.tick)))
    old_ends, new_ends = seen.cumsum(), even.cumsum() * seen.sum() / even.sum()
    ends = np.union1d(old_ends, new_ends.clip(0, old_ends[-1]))
    shared = np.diff(ends, prepend=0)
    old, new = (np.searchsorted(one[:-1], ends - shared / 2) for one in (old_ends, new_ends))
    shares = csr_array((shared / np.maximum(seen[old], 1e-30), (old, new)), (len(seen), len(even)))
    ticks = ((scan.times - scan.edge) / scan.tick).astype(int).clip(0, len(seen) - 1)
    evened = (csr_array((scan.counts, ticks, scan.starts), (scan.pixels, len(seen))) @ shares).tocoo()
    times = scan.edge + np.minimum(tick * (evened.col + 0.5), scan.period - scan.tick / 2)
    said = note("uneven-clock", "The clock's ticks are of unequal lengths, which were learned from the scan.")
    return replace(
        scan.with_photons(evened.row.astype(int), times, evened.data), tick=tick, notes=(*scan.notes, said)
    )


def _is_patterned(seen: Floats, smooth: Floats) -> bool:
    starts = np.arange(PARTS) * len(seen) // PARTS
    squares, photons, power = np.add.reduceat([(seen - smooth) ** 2, smooth, smooth**2], starts, axis=1)
    is_uneven = squares - photons > 4 * np.sqrt(photons + 2 * power + 1) + NEGLIGIBLE**2 * power
    return bool(is_uneven.sum() > max(0.7 * np.sum(photons > 50), 2))
