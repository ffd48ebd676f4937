"""The coarse search for one surface in each pixel: belief propagation, alternating with the levels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.progress import progress
from ...core.types import Floats, Mask
from ..denoising.levels import Levels, first_levels, hot, smooth_levels, take_reading
from ..irf import Irf
from ..model.background import first_shape, refined_shape
from ..model.detection import detect
from ..model.histograms import exposure, pyramid, whole_ticks
from ..model.likelihood import expected_signal
from ..model.window import Window, fitted_to, open_window
from ..scan import Scan
from .ambiguity import Verdict, try_shifts
from .propagation import Belief, Prior, propagate

LABEL_STEP = 0.85  # In pulse widths. Wider steps let a return fall between labels.
ROUNDS = 3  # One more changes little, unless the sky is still being told from the surfaces.
GREY = 0.55  # Share of neutral colour mixed in while seeking depths, so that a wrong colour cannot lock in.
LEAK = 0.01  # Of a surface's peak rate: the light that bright surfaces leak into every pixel.
LEAK_PHOTONS = 8  # The leak is allowed for up to this brightness. Beyond, it would hide dim surfaces.
LEAST_SEEN = 0.4  # The share of a surface's pulse that must fall within the gate.
WRAPPED = 0.1  # Prior weight of a depth whose pulse runs off the end of the record.
COMMON = 0.15  # A depth's prior is this power of its frequency in the scan. More would lose small objects.
JUMP = 0.13  # The chance of a jump between neighbours, at first. More finds thin objects; less bridges gaps.
JUMP_PER_EDGE = 3.0  # Afterwards it follows the share of edges found.
DIMMEST = 0.35  # A surface has at least this share of the usual signal, unless its photons show less.
EMPTY = 0.02, 0.3  # The least weight of an empty pixel, and its growth with their odds in the scan.


@dataclass(frozen=True)
class Survey:
    """What blocks of pixels show, before any one pixel is looked at."""

    window: Window
    is_cool: Mask  # False for a hot pixel.
    histogram: Floats  # Summed over the cool ones.
    shape: Floats | None  # s(t), or None if it is flat.
    signal_share: float  # Zero if nothing stands out from the background.


@dataclass(frozen=True)
class Rough:
    """A surface to the nearest label."""

    survey: Survey  # With the background's shape as it was last fitted.
    belief: Belief
    levels: Levels
    ambiguity: Verdict | None


def survey_of(scan: Scan, irf: Irf) -> Survey:
    """Find the background's shape, and the delays that are worth trying."""
    scan, irf = fitted_to(scan, irf)
    step = whole_ticks(scan, LABEL_STEP * irf.width)
    blocks = pyramid(scan, step)
    # Dark counts are level in time, so a few hot pixels would flatten the shape of everyone's fog.
    is_hot = hot(scan.totals)
    cool = pyramid(scan.with_bad_pixels(is_hot), step) if 0 < is_hot.mean() < 0.5 else blocks
    shape = first_shape(cool, irf.breadth / step, np.ptp(irf.samples.argmax(axis=1)) * irf.spacing / step)
    found = detect(scan, irf, step, blocks, shape)
    window = open_window(scan, irf, step, found.allowed, found.seam).with_ambient(shape)
    # A surface whose pulse is mostly cut off would cost nothing to believe in.
    some = np.arange(0, scan.pixels, 1 + scan.pixels // 1000)
    seen = np.resize(window.recorded(some[:, None], window.labels[None]).max(axis=(0, 2)), len(window.labels))
    window = replace(window, labels=window.labels[seen >= LEAST_SEEN * seen.max()])
    return Survey(window, ~is_hot, cool[-1].counts[0], shape, found.signal_share)


def search(
    survey: Survey, *, allow_empty: bool, earlier: Belief | None = None, rounds: int = ROUNDS
) -> Rough:
    """Alternate between the rough depths, and the levels and rates that they imply.

    `earlier` is a film's last frame, on this one's clock.
    """
    window, shape, ambiguity = survey.window, survey.shape, None
    stray = (1 - survey.signal_share) * window.totals.sum()
    levels = first_levels(window, max(1 - stray / (window.unexplained.sum() + 1e-9), 0.01))
    possible = np.where(window.wraps(window.labels), WRAPPED, 1)
    prior = Prior(possible, allow_empty * EMPTY[0], JUMP)
    presence = np.ones(window.shape, np.float32)
    most = rounds + 2 * allow_empty
    for turn in progress(range(1, most + 1), "Finding surfaces"):
        before = presence
        delay, presence = propagate(window, levels_to_test(window, levels, presence), prior)
        is_last = turn == most or (turn >= rounds and abs(presence - before).mean() < 0.02)
        if len(window.taps) > 1:
            ambiguity = try_shifts(window, delay, levels, possible, last=is_last)
            delay = (delay + ambiguity.shift) % np.float32(window.scan.period / window.step)
            moved = abs(ambiguity.shift) > window.width
            levels.reflectivity[moved] = levels.reflectivity[moved].mean(axis=1, keepdims=True)
        levels = smooth_levels(window, take_reading(window, delay, levels))
        if is_last:
            break
        if window.others.floor is None:  # Else the shape stays the one against which the floor was measured.
            reflectivity = levels.flat[0] * (survey.is_cool * presence).reshape(-1, 1)
            signal = expected_signal(window, delay.ravel(), reflectivity) + window.others.summed
            (lit,) = exposure(window.scan, window.step)
            shape = refined_shape(survey.histogram, signal, shape, lit, window.irf.breadth / window.step)
            window = window.with_ambient(shape)
        empty = float(1 - presence.mean())
        prior = Prior(
            possible * frequency(window, Belief(delay, presence))[window.labels] ** COMMON,
            allow_empty * (EMPTY[0] + EMPTY[1] * empty / (1.02 - empty)),
            float(np.clip(JUMP_PER_EDGE * _edge_share(delay, presence, window.width), JUMP / 3, 2.5 * JUMP)),
            earlier,
            _staying(earlier, Belief(delay, presence), window.width) if earlier else 0.0,
        )
    return Rough(replace(survey, window=window, shape=shape), Belief(delay, presence), levels, ambiguity)


def frequency(window: Window, belief: Belief) -> Floats:
    """Return how common each whole delay is among the surfaces, relative to the mean over the labels."""
    delays = np.round(belief.delay).astype(int).clip(0, len(window.ambient) - 1)
    held = gaussian_filter1d(
        np.bincount(delays.ravel(), belief.presence.ravel(), len(window.ambient)), 2 * window.width
    )
    return np.asarray(held / (held[window.labels].mean() + 1e-9) + 0.03)


def with_leak(window: Window, levels: Levels) -> Levels:
    """Raise the background to what a surface must stand out from: the leak, or the floor of other returns."""
    signal = min(levels.reflectivity.mean(), LEAK_PHOTONS / len(window.taps))
    leak = LEAK * signal * window.taps.max() / window.ambient.mean()
    floor = 0 if window.others.floor is None else window.others.floor.reshape(window.shape)
    return Levels(
        levels.reflectivity, np.maximum(levels.background, np.maximum(floor, leak), dtype=np.float32)
    )


def least_signal(window: Window, levels: Levels, presence: Floats) -> Floats:
    """Return the least that a surface reflects. With none at all, it would cost nothing to believe in one."""
    total = np.einsum("ijk,ij->ij", levels.reflectivity, presence)
    usual = max(np.vdot(total, total) / (total.sum() + 1e-9), window.others.photons.mean())
    # More than this would be seen in a few pixels, whatever the rest of the scene is like.
    stray = 3.5 * window.width * np.median(levels.background[::4, ::4]) * window.ambient.max()
    worth = np.quantile(window.weight[window.alive], 0.1) if window.scan.pulses else 1
    return np.asarray(min(DIMMEST * usual, 0.5 + 2 * np.sqrt(len(window.taps) * stray / worth)), np.float32)


def levels_to_test(window: Window, levels: Levels, presence: Floats) -> Levels:
    """Return the levels with which to seek surfaces: less sure of the colour, and never too faint to test."""
    signal = levels.reflectivity * presence[..., None]
    total, bands = np.einsum("ijk->ij", signal), np.float32(len(window.taps))
    least = least_signal(window, levels, presence)
    grey = np.hypot(total, least)[..., None] / bands
    tint = np.float32(1 - GREY) * (signal - total[..., None] / bands)
    return with_leak(window, Levels(grey + tint, levels.background))


def _edge_share(delay: Floats, presence: Floats, width: float) -> float:
    edges = sum(
        np.sum((abs(np.diff(d, axis=0)) > 3 * width) * p[1:])
        for d, p in ((delay, presence), (delay.T, presence.T))
    )
    return float(edges / (2 * presence.sum() + 1))


def _staying(earlier: Belief, now: Belief, width: float) -> float:
    """Return the share of the surfaces that have stayed where they were in a film's last frame."""
    both = now.presence * earlier.presence
    return float(min(np.sum(both * (abs(earlier.delay - now.delay) < 3 * width)) / (both.sum() + 1), 0.9))
