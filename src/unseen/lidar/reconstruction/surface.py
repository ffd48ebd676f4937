"""Finding one surface in each pixel: the steps of the default method, in order."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter

from ...core.progress import progress
from ...core.types import Floats, Mask
from ..denoising.levels import Levels, final_background, first_levels, hot, smooth_levels, take_reading
from ..denoising.reflectivity import denoise
from ..irf import Irf
from ..model.background import first_shape, refined_shape
from ..model.echoes import block_histograms, find_gate
from ..model.gates import is_cut_off
from ..model.intervals import gamma_interval
from ..model.likelihood import expected_signal
from ..model.window import Window, exposure, fitted_to, open_window, whole_ticks
from ..result import Surface
from ..scan import Scan
from .ambiguity import Verdict, try_shifts
from .checking import Check, check_depths
from .planes import Planes, fit_planes
from .posterior import Depths, weigh_surfaces
from .sweeps import Prior, Rough, locate

LABEL_STEP = 0.85  # In pulse widths. Wider steps let an echo fall between labels.
ROUNDS, REFINEMENTS = 3, 3  # Of rough depths and of fine ones. One more of either changes little.
GREY = 0.55  # Share of neutral colour mixed in while seeking depths, so that a wrong colour cannot lock in.
GLARE = 0.01  # Bright surfaces leak into dark pixels, so a lone photon may tip the odds only so far.
GLARE_PHOTONS = 8  # The leak is allowed for up to this brightness. Beyond, it would hide dim surfaces.
LEAST_SEEN = 0.4  # A prior: the share of a surface's pulse that falls within the gate.
FINEST = 0.003  # A tolerance, in pulse widths: the tables of the pulse place no depth more exactly.
WRAPPED = 0.1  # Prior weight of a depth whose pulse runs off the end of the record.
FAMILIAR = 0.15  # Depths are favoured by this power of how common they are. More would lose small objects.
# The chance of a jump between neighbours, at first. More finds thin objects; less bridges dark gaps.
JUMP = 0.13
JUMP_PER_EDGE = 3.0  # Afterwards it follows the share of edges found.
DIMMEST = (
    0.35  # A prior: a surface has at least this share of the usual signal, unless its photons show less.
)
EMPTY = 0.02, 0.3  # A prior: the least weight of an empty pixel, and its growth with their odds in the scan.


@dataclass(frozen=True)
class Found:
    """A surface, with all that was learned on the way to it."""

    window: Window
    rough: Rough
    levels: Levels
    planes: Planes
    depths: Depths
    ambiguity: Verdict | None

    @property
    def present(self) -> Mask:
        return np.asarray(self.rough.presence >= 0.5)


class Finished(NamedTuple):
    surface: Surface
    background: Floats  # With its interval, as (3, pixel).
    hot: Mask
    check: Check


def find_surface(
    scan: Scan, irf: Irf, *, allow_empty: bool, rounds: int = ROUNDS, earlier: Found | None = None
) -> Found:
    """Alternate between the rough depths, and the levels and rates that they imply.

    Then refine the depths.
    """
    scan = replace(scan, is_gated=scan.is_gated or is_cut_off(scan, irf.width))
    window, sound, histogram, shape, signal_share = _survey(*fitted_to(scan, irf))
    levels, ambiguity = first_levels(window, max(signal_share, 0.01)), None
    unwrapped = np.where(window.wraps(window.labels), WRAPPED, 1.0) * (
        window.recorded(window.labels).mean(axis=1) + 1e-3
    )
    prior = Prior(unwrapped, allow_empty * EMPTY[0], JUMP)
    presence = np.ones(window.shape, np.float32)
    for turn in progress(range(rounds + 2 * allow_empty), "Finding surfaces"):
        rough = locate(window, *_with_glare(window, _to_test(window, levels, presence)).flat, prior)
        is_last = turn == rounds + 2 * allow_empty - 1 or (
            turn >= rounds - 1 and abs(rough.presence - presence).mean() < 0.02
        )
        delay, presence = rough.delay, rough.presence
        if len(window.taps) > 1:
            ambiguity = try_shifts(window, delay, levels, unwrapped, last=is_last)
            delay = (delay + ambiguity.shift) % np.float32(window.scan.period / window.step)
            moved = abs(ambiguity.shift) > window.width
            levels.reflectivity[moved] = levels.reflectivity[moved].mean(axis=1, keepdims=True)
        levels = smooth_levels(window, take_reading(window, delay, levels))
        if is_last:
            break
        signal = expected_signal(window, delay.ravel(), levels.flat[0] * (sound * presence).reshape(-1, 1))
        shape = refined_shape(
            histogram, signal, shape, exposure(window.scan, window.step), window.irf.breadth / window.step
        )
        window = window.with_ambient(shape)
        empty = float(1 - presence.mean())
        edges = _edge_share(delay, presence, window.width)
        prior = Prior(
            unwrapped * _familiarity(window, delay, presence),
            allow_empty * (EMPTY[0] + EMPTY[1] * empty / (1.02 - empty)),
            float(np.clip(JUMP_PER_EDGE * edges, JUMP / 3, 2.5 * JUMP)),
            *_carried_over(earlier, window, delay, presence),
        )
    if allow_empty and not signal_share:
        rough = replace(rough, presence=np.zeros_like(delay))
    return Found(window, rough, levels, *_refine(window, delay, rough, levels), ambiguity)


def finish(found: Found) -> Finished:
    """Add the colour and the background, and check the fit."""
    window, depths = found.window, found.depths
    reading = take_reading(window, depths.likeliest, found.levels)
    stray = np.where(found.present, reading.stray, window.totals.reshape(window.shape))
    broken = hot(stray)
    sound = ~broken & window.alive.reshape(window.shape)
    edges = np.where(
        found.present, depths.likeliest, np.float32(-1e3 * window.width)
    )  # Emptiness is one too.
    reflectivity, variance = denoise(reading, found.levels, edges, sound.astype(np.float32), window.width)
    check = check_depths(window, depths.likeliest, found.levels, found.present & sound)
    low, high = (depths.median + check.widening * (end - depths.median) for end in (depths.low, depths.high))
    exact = FINEST * window.width
    low, high = (
        depths.median - np.hypot(low - depths.median, exact),
        depths.median + np.hypot(high - depths.median, exact),
    )
    if found.ambiguity:
        low, high = low + found.ambiguity.nearer, high + found.ambiguity.farther
    surface = Surface(
        np.array([depths.median, low, high]).reshape(3, -1),
        depths.mean.ravel(),
        gamma_interval(reflectivity, check.widening**2 * variance).reshape(3, low.size, -1),
        found.rough.presence.ravel(),
    )
    return Finished(surface, final_background(stray, sound).reshape(3, -1), broken, check)


def _carried_over(
    earlier: Found | None, window: Window, delay: Floats, presence: Floats
) -> tuple[Rough | None, float]:
    """Return a film's last frame on this one's clock, and the share of pixels that have stayed as they
    were.
    """
    if earlier is None:
        return None, 0.0
    before = (
        (earlier.window.depth(earlier.depths.likeliest) - window.depth(np.zeros(())))
        % window.scan.period
        / window.step
    )
    both = presence * earlier.rough.presence
    staying = np.sum(both * (abs(before - delay) < 3 * window.width)) / (both.sum() + 1)
    return Rough(before, earlier.rough.presence), float(min(staying, 0.9))


def _survey(scan: Scan, irf: Irf) -> tuple[Window, Mask, Floats, Floats | None, float]:
    """Look at the whole scan.

    Return its window, the pixels that are not hot, their summed histogram, the background's shape, and the
    share that is signal.
    """
    step = whole_ticks(scan, LABEL_STEP * irf.width)
    layers = block_histograms(scan, step)
    # Dark counts are level in time, so a few hot pixels would flatten the shape of everyone's fog.
    is_hot = hot(scan.totals)
    cool = block_histograms(scan.with_bad_pixels(is_hot), step) if 0 < is_hot.mean() < 0.5 else layers
    ambient = first_shape(
        cool,
        exposure(scan, step),
        irf.breadth / step,
        np.ptp(irf.samples.argmax(axis=1)) * irf.spacing / step,
    )
    gate = find_gate(scan, irf, step, layers, ambient)
    window = open_window(scan, irf, step, gate.allowed, gate.seam).with_ambient(ambient)
    # A surface whose pulse is mostly cut off would cost nothing to believe in.
    window = replace(
        window,
        labels=window.labels[(seen := window.recorded(window.labels).max(axis=1)) >= LEAST_SEEN * seen.max()],
    )
    return window, ~is_hot, cool[-1][0], ambient, gate.signal_share


def _refine(window: Window, delay: Floats, rough: Rough, levels: Levels) -> tuple[Planes, Depths]:
    """Go from labels to depths finer than a bin."""
    reading = take_reading(window, delay, levels)
    cautious = _with_glare(window, levels)
    planes = fit_planes(reading, delay, rough.presence, None, window.width)
    delay = planes.joined_with(reading)[0]
    for _ in progress(range(REFINEMENTS), "Refining depths"):
        reading = take_reading(window, delay, levels)
        planes = fit_planes(reading, delay, rough.presence, planes, window.width)
        depths = weigh_surfaces(window, planes, reading, cautious, rough)
        delay = depths.likeliest
    return planes, depths


def _edge_share(delay: Floats, presence: Floats, width: float) -> float:
    edges = sum(
        np.sum((abs(np.diff(d, axis=0)) > 3 * width) * p[1:])
        for d, p in ((delay, presence), (delay.T, presence.T))
    )
    return float(edges / (2 * presence.sum() + 1))


def _familiarity(window: Window, delay: Floats, presence: Floats) -> Floats:
    held = np.bincount(np.round(delay).astype(int).ravel(), presence.ravel(), window.labels[-1] + 1)
    held = gaussian_filter1d(held, 2 * window.width)[window.labels]
    return np.asarray((held / (held.mean() + 1e-9) + 0.03) ** FAMILIAR)


def _with_glare(window: Window, levels: Levels) -> Levels:
    signal = min(levels.reflectivity.mean(), GLARE_PHOTONS / len(window.taps))
    glare = GLARE * signal * window.taps.max() / window.ambient.mean()
    return Levels(levels.reflectivity, np.maximum(levels.background, np.float32(glare)))


def _to_test(window: Window, levels: Levels, presence: Floats) -> Levels:
    """Return the levels with which to seek surfaces: less sure of the colour, and never too faint to test.

    A surface must earn its presence. With a reflectivity near zero, it would cost nothing to believe in one.
    """
    signal = levels.reflectivity * presence[..., None]
    total = np.einsum("ijk->ij", signal)
    usual = float(np.vdot(total, total) / (total.sum() + 1e-9))
    # More than this would be seen in a few pixels, whatever the rest of the scene is like.
    stray = 3.5 * window.width * np.median(levels.background[::4, ::4]) * window.ambient.max()
    detectable = 0.5 + 2 * np.sqrt(len(window.taps) * stray)
    # At the rim of the sky, a surface would be the one beside it carried on, and as bright as that.
    filled = uniform_filter(presence, 5)
    beside = (1 - uniform_filter(presence, 3)) * uniform_filter(total, 5) / (filled + np.float32(0.05))
    least = np.float32(min(DIMMEST * usual, detectable))
    grey = np.hypot(total + np.minimum(beside, np.float32(3 * detectable)), least)[..., None] / np.float32(
        signal.shape[2]
    )
    mean = total[..., None] / np.float32(signal.shape[2])
    return Levels(grey + np.float32(1 - GREY) * (signal - mean), levels.background)
