"""Pile-up that nobody mentioned: a detector that times only the first photon of each of N pulses.

Steady light then seems to decay, at a rate that follows each pixel's own count. Fog decays alike in all.
"""

from dataclasses import replace

import numpy as np

from ...core.diagnostics import note
from ...core.types import Floats
from ..counting import without_pile_up
from ..model.histograms import exposure, histograms, whole_ticks
from ..scan import Scan

PARTS, PIXELS = 16, 1000  # Of the record, and of the scan, that are looked at.
FEWEST = 10  # Photons in a typical part. With fewer, pile-up is too slight to show.
OUTLIER = 3.0  # Standard deviations, beyond which a part holds a return.
CONVINCING = 40.0  # In chi-squared.


def with_pile_up_found(scan: Scan) -> Scan:
    """Correct for pile-up, if steady light and some N explain the background better than any s(t)."""
    if scan.pulses or scan.counts.sum(dtype=float) < FEWEST * PARTS * scan.pixels:
        return scan
    step, number = whole_ticks(scan, scan.period / PARTS), np.arange(scan.pixels)
    stride = 1 + scan.pixels // PIXELS
    counts = histograms(scan, step, np.where(number % stride, 0, 1 + number // stride))[1:]
    (lit,) = exposure(scan, step)
    if np.median(counts) < FEWEST:
        return scan
    counts, most = counts[:, lit > 0.99] + 0.25, float(scan.totals.max()) + 0.25 * len(lit)

    def misfit(pulses: float) -> float:
        return _misfit(np.log(-np.log1p(-counts / (pulses - counts.cumsum(axis=1) + counts))), counts)

    # The brightest pixel's photons in a pulse, ever more finely.
    rates = np.geomspace(0.01, 10, 25)
    for _ in range(3):
        best = rates[np.argmin([misfit(-most / np.expm1(-rate)) for rate in rates])]
        rates = best * (rates[1] / rates[0]) ** np.linspace(-1, 1, 9)
    pulses, logs = float(-most / np.expm1(-best)), np.log(counts)
    shape = np.median(logs - np.median(logs, axis=1, keepdims=True), axis=0)
    if misfit(pulses) > min(_misfit(logs - shape, counts), _misfit(logs, counts)) - CONVINCING:
        return scan
    said = note(
        "pile-up",
        f"The background decays as pile-up would make it, with about {pulses:,.0f} pulses a pixel. That was "
        "corrected. If you know their number, give it.",
        "--pulses N",
    )
    corrected = without_pile_up(scan.starts, scan.counts, pulses)
    return replace(scan, counts=corrected, pulses=pulses, notes=(*scan.notes, said))


def _misfit(log_rate: Floats, counts: Floats) -> float:
    """Return the chi-squared of a rate that is steady in each pixel, apart from its returns."""
    squares = (log_rate - np.median(log_rate, axis=1, keepdims=True)) ** 2 * counts
    return float(np.minimum(squares, OUTLIER**2).sum())
