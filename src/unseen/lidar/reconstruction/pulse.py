"""Learning one band's impulse response from the scan itself.

Pairs of photons give its width. Stochastic EM then gives its shape: draw each depth from its posterior, line
the photons up on those depths, and smooth their histogram as much as best predicts photons that are held out.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.diagnostics import Diagnostic, note, warning
from ...core.display import figure_text
from ...core.kernels import kernel
from ...core.types import Floats, Ints, Mask
from ..instrument.clock import with_even_clock
from ..instrument.echoes import Echo
from ..instrument.gates import with_ends_closed
from ..irf import FWHM_PER_SD, Irf, gaussian_irf
from ..model.histograms import histograms, whole_ticks
from ..model.window import Window
from ..scan import Scan
from .layers import find_layers
from .search import survey_of

MOST_PAIRS, MOST_IN_PIXEL = 15_000_000, 3000
BINS_PER_OCTAVE, OCTAVES = 100, 24
CONVINCING = 6.0  # Standard deviations.
OWN = 0.25  # The share of a bunching that must be lost between unrelated pixels, for it to be the scene's.
BEST_SCALE = 0.87  # The difference of Gaussians answers most at this share of a Gaussian peak's width.
BEFORE, AFTER = 6, 24  # Pulse widths around the peak. Detectors have long tails.
SMOOTHINGS = (0.1, 0.2, 0.35)  # In pulse widths.
MOST_STEPS, SETTLED = 3, 1.4  # EM goes on while the width changes by more than this factor.


def learn_pulse(scan: Scan, echoes: list[Echo]) -> tuple[Irf, list[Diagnostic]]:
    if (pulse := rough_pulse(scan, echoes)) is None:
        said = "The photons do not bunch in time, so no pulse could be learned. If you know it, give it."
        return gaussian_irf(max(scan.period / 100, 2 * scan.tick)), [warning("no-pulse", said)]
    scan = with_ends_closed(with_even_clock(scan, pulse.width), pulse.width)
    for _ in range(MOST_STEPS):
        before, pulse = pulse.width, _em_step(scan, echoes, pulse)
        if 1 / SETTLED < pulse.width / before < SETTLED:
            break
    said = (
        "The impulse response was learned from the scan, as one band. It is "
        f"{figure_text(FWHM_PER_SD * pulse.width)} {scan.units} wide at half height, and depth marks its "
        "peak."
    )
    return pulse, [note("pulse-learned", said)]


def rough_pulse(scan: Scan, echoes: list[Echo]) -> Irf | None:
    """Return a Gaussian as wide as the bunches in which photons arrive, or None if they do not bunch."""
    gaps, near, unrelated = _pairs(scan, echoes)
    widest = max(scan.period / (7 if _is_dark_at_ends(scan) else 20), scan.tick)
    scales = np.geomspace(max(0.6 * scan.tick, scan.period / 2e5), widest, 120)[:, None]
    # Wide gaps are rarer merely because the record ends.
    core, halo = np.exp(-((gaps / scales) ** 2) / np.array([2, 8])[:, None, None]) / np.maximum(
        1 - gaps / scan.period, 0.1
    )
    probe = core - halo / 2
    excess = probe @ near
    answer, significance = excess / scales[:, 0], excess / np.sqrt(probe**2 @ near + 1)
    is_real = (significance > CONVINCING) & (excess > 0.003 * (abs(probe) @ near))
    crests = [n for n in np.flatnonzero(is_real[:-1]) if answer[n] >= answer[n : n + 12].max()]
    # Fog bunches photons more broadly than the pulse. A clock's pattern bunches them more narrowly, but it
    # does so for unrelated pixels too. So does one flat wall, whose bunching is the clearest of all.
    bunching, shared = (np.log((2 * core @ pairs + 1) / (halo @ pairs + 1)) for pairs in (near, unrelated))
    noise = np.sqrt(1 / (core @ near + 1) + 1 / (core @ unrelated + 1))
    own = [n for n in crests if bunching[n] - shared[n] > OWN * bunching[n] + 2 * noise[n]]
    if crests:
        peaks = [n for n in crests if n - 1 not in crests]
        crest = max(n for n in peaks if n <= own[0]) if own else max(peaks, key=lambda n: significance[n])
        return gaussian_irf(FWHM_PER_SD * scales[crest, 0] / BEST_SCALE / np.sqrt(2))
    # With one flat surface and no background, the tags span one pulse and nothing more.
    tenths = np.histogram(scan.times, 10, (scan.edge, scan.edge + scan.period), weights=scan.counts)[0]
    lone = not scan.is_cube and tenths.sum() > 100 and max(tenths[0], tenths[-1]) < 0.03 * tenths.sum()
    return gaussian_irf(FWHM_PER_SD * scan.times.std()) if lone else None


def _pairs(scan: Scan, echoes: list[Echo]) -> tuple[Floats, Floats, Floats]:
    """Return gaps in time, and the pairs of photons at each: in neighbouring pixels, and unrelated."""
    counts = scan.counts.copy()
    if np.diff(scan.starts).max() > MOST_IN_PIXEL:
        counts[:] = np.random.default_rng(0).binomial(
            np.ceil(counts).astype(int), MOST_IN_PIXEL / scan.totals.max()
        )
    for echo in echoes:
        counts[(scan.times > echo.start) & (scan.times < echo.stop)] = 0
    starts = np.cumulative_sum(counts > 0, dtype=int, include_initial=True)[scan.starts]
    times, counts = scan.times[counts > 0], counts[counts > 0]
    times -= sum((echo.stop - echo.start) * (times > echo.start) for echo in echoes)
    entries = np.diff(starts).astype(float)
    stride = int(1.5 * (entries @ entries) / MOST_PAIRS) + 1
    finest, pairs = scan.period / 2**OCTAVES, np.zeros((2, BINS_PER_OCTAVE * OCTAVES + 1))
    _count_pairs(
        starts, times, counts, stride, np.random.default_rng(0).permutation(scan.pixels), finest, pairs
    )
    return finest * (2 ** ((np.arange(pairs.shape[1]) + 0.5) / BINS_PER_OCTAVE) - 1), *pairs


def _is_dark_at_ends(scan: Scan) -> bool:
    """A broad echo rises and falls within the record. Fog is brightest where it begins."""
    parts = np.histogram(scan.times, 16, (scan.edge, scan.edge + scan.period), weights=scan.counts)[0]
    return bool(max(parts[0], parts[-1]) < parts.max() / 2)


def _em_step(scan: Scan, echoes: list[Echo], pulse: Irf) -> Irf:
    """Reconstruct with one pulse, and learn a better one from the surer half of the surface."""
    (layer,) = find_layers(survey_of(scan, pulse), echoes, rounds=2)
    window, depths = layer.window, layer.depths
    doubt = np.where(layer.is_present, depths.high - depths.low, np.inf)
    for echo in echoes:  # It would pass for a part of the pulse.
        doubt[
            (window.depth(depths.likeliest) - echo.start) % scan.period
            < echo.stop - echo.start + BEFORE * pulse.width
        ] *= 100
    is_sure = layer.is_present & (doubt <= np.quantile(doubt, layer.is_present.mean() / 2, method="lower"))
    drawn = np.random.default_rng(0).normal(depths.likeliest, depths.sd)
    return _lined_up(window, drawn, is_sure) if is_sure.any() else pulse


def _lined_up(window: Window, delay: Floats, is_sure: Mask) -> Irf:
    """Return the shape of the photons about some depths, less the background."""
    from scipy.interpolate import CubicSpline

    scan, width = window.scan, window.irf.width
    spacing = whole_ticks(scan, width / 6)
    before, after = (min(round(n * width / spacing), int(scan.period / spacing / 3)) for n in (BEFORE, AFTER))
    opening = window.depth(delay) - scan.edge - (before + 0.5) * spacing
    half = is_sure * (1 + is_sure.cumsum().reshape(is_sure.shape) % 2)
    halves = histograms(scan, spacing, half, opening)[1:, : before + after + 1]

    def held_out(smoothing: float) -> float:
        smooth = gaussian_filter1d(halves, smoothing * width / spacing, mode="nearest") + 0.5
        return float(np.sum(halves[::-1] * np.log(smooth / smooth.sum(axis=1, keepdims=True))))

    counts = halves.sum(axis=0)
    floor = min(np.median(counts[: before // 3 + 1]), np.median(counts[-(after // 4 + 1) :]))
    sharp, soft = (
        gaussian_filter1d(counts, n * width / spacing, mode="nearest") - floor
        for n in (max(SMOOTHINGS, key=held_out), 0.6)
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
    starts: Ints, times: Floats, counts: Floats, stride: int, strangers: Ints, finest: float, pairs: Floats
) -> None:
    """Count pairs by the log of their gap: in one pixel or two side by side, and in two unrelated."""
    for pixel in range(0, len(starts) - 1, stride):
        stranger = strangers[pixel]
        for i in range(starts[pixel], starts[pixel + 1]):
            pairs[0, 0] += max(counts[i] * (counts[i] - 1) / 2, 0)
            partners = (
                (i + 1, starts[min(pixel + 2, len(starts) - 1)]),
                (starts[stranger], starts[stranger + 1]),
            )
            for kind, (first, stop) in enumerate(partners):
                for j in range(first, stop):
                    rung = BINS_PER_OCTAVE * np.log2(1 + abs(times[j] - times[i]) / finest)
                    pairs[kind, min(int(rung), pairs.shape[1] - 1)] += counts[i] * counts[j]
