"""Learning one band's impulse response from the scan itself."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.kernels import kernel
from ...core.types import Floats, Ints, Mask
from ..irf import FWHM_PER_SD, Irf, gaussian_irf
from ..model.window import Window, histograms, whole_ticks
from ..scan import Scan

MOST_PAIRS = 20_000_000
BINS_PER_OCTAVE, OCTAVES = 100, 24
CONVINCING = 6.0  # Standard deviations.
BEST_SCALE = 0.87  # The difference of Gaussians answers most at this share of a Gaussian peak's width.
BEFORE, AFTER = 6, 24  # Pulse widths around the peak. Detectors have long tails.


def rough_pulse(scan: Scan) -> Irf | None:
    """Return a Gaussian as wide as the bunches in which photons arrive, or None if they do not bunch."""
    entries = np.diff(scan.starts).astype(float)
    stride = int(1.5 * (entries @ entries) / MOST_PAIRS) + 1
    finest, pairs = scan.period / 2**OCTAVES, np.zeros(BINS_PER_OCTAVE * OCTAVES + 1)
    times = scan.times - sum(
        (stop - start) * (scan.times > start) for start, stop in scan.closed
    )  # As if never closed.
    _count_pairs(scan.starts, times, scan.counts, stride, finest, pairs)
    gaps = finest * (2 ** ((np.arange(len(pairs)) + 0.5) / BINS_PER_OCTAVE) - 1)
    scales = np.geomspace(
        max(0.6 * scan.tick, scan.period / 2e5),
        max(scan.period / (7 if _is_dark_at_ends(scan) else 20), scan.tick),
        120,
    )[:, None]
    probe = np.exp(-((gaps / scales) ** 2) / 2) - np.exp(-((gaps / scales) ** 2) / 8) / 2
    probe /= np.maximum(1 - gaps / scan.period, 0.1)  # Wide gaps are rarer merely because the record ends.
    excess = probe @ pairs
    answer = excess / scales[:, 0]
    significant = excess > CONVINCING * np.sqrt(probe**2 @ pairs + 1) + 0.003 * (abs(probe) @ pairs)
    # Fog bunches photons too, but more broadly: take the first clear peak.
    crests = [n for n in np.flatnonzero(significant[:-1]) if answer[n] >= answer[n : n + 12].max()]
    if crests:
        return gaussian_irf(FWHM_PER_SD * scales[crests[0], 0] / BEST_SCALE / np.sqrt(2))
    # With one flat surface and no background, the tags span one pulse and nothing more.
    tenths = np.histogram(scan.times, 10, (scan.edge, scan.edge + scan.period), weights=scan.counts)[0]
    lone = not scan.is_cube and tenths.sum() > 100 and max(tenths[0], tenths[-1]) < 0.03 * tenths.sum()
    return gaussian_irf(FWHM_PER_SD * scan.times.std()) if lone else None


def _is_dark_at_ends(scan: Scan) -> bool:
    """A broad echo rises and falls within the record. Fog is brightest where it begins."""
    parts = np.histogram(scan.times, 16, (scan.edge, scan.edge + scan.period), weights=scan.counts)[0]
    return bool(max(parts[0], parts[-1]) < parts.max() / 2)


def learned_pulse(window: Window, delay: Floats, sure: Mask) -> Irf:
    """Line up the photons on depths foreseen from their neighbours, and take away the background."""
    from scipy.interpolate import CubicSpline

    scan, width = window.scan, window.irf.width
    spacing = whole_ticks(scan, width / 6)
    before, after = (min(round(n * width / spacing), int(scan.period / spacing / 3)) for n in (BEFORE, AFTER))
    opening = window.depth(delay) - scan.edge - (before + 0.5) * spacing
    counts = histograms(scan, spacing, sure.astype(int), opening)[-1, : before + after + 1]
    floor = min(np.median(counts[: before // 3 + 1]), np.median(counts[-(after // 4 + 1) :]))
    sharp, soft = (
        gaussian_filter1d(counts, n * width / spacing, mode="nearest") - floor for n in (0.12, 0.6)
    )
    noise = np.sqrt((floor + 1) * spacing / (2 * width))
    pulse = np.maximum(np.where(soft > 5 * noise, sharp, soft), 0)
    peak = int(np.argmax(pulse))
    # Keep what joins on to the peak: beyond a gap lies noise, or another surface.
    faint = np.flatnonzero(soft < max(2 * noise, 1e-3 * pulse[peak]))
    first, last = faint[faint < peak].max(initial=0), faint[faint > peak].min(initial=len(pulse) - 1)
    if pulse[peak] < 15 * noise:
        return window.irf
    pulse = np.maximum(pulse[first : last + 1], 1e-5 * pulse[peak])
    # Straight lines between a narrow pulse's few samples would draw every depth towards a whole bin.
    finer = max(round(6 * spacing / width), 1)
    places = np.arange(-finer, finer * len(pulse) + 1) / finer
    curve = CubicSpline(np.arange(-1, len(pulse) + 1), np.sqrt(np.pad(pulse, 1)))(places) ** 2
    top = np.average(places + 1, weights=np.maximum(curve - 0.6 * curve.max(), 0))
    return Irf((curve / curve.sum())[None], -spacing * top, spacing / finer, binned=True)


@kernel
def _count_pairs(
    starts: Ints, times: Floats, counts: Floats, stride: int, finest: float, pairs: Floats
) -> None:
    """Count, by the log of their gap, the pairs of photons in one pixel or in two side by side."""
    for pixel in range(0, len(starts) - 1, stride):
        for i in range(starts[pixel], starts[pixel + 1]):
            pairs[0] += max(counts[i] * (counts[i] - 1) / 2, 0)
            for j in range(i + 1, starts[min(pixel + 2, len(starts) - 1)]):
                rung = BINS_PER_OCTAVE * np.log2(1 + abs(times[j] - times[i]) / finest)
                pairs[min(int(rung), len(pairs) - 1)] += counts[i] * counts[j]
