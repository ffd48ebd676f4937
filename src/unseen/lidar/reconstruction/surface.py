"""Finding one surface in each pixel: the steps of the default method, in order."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.progress import progress
from ...core.types import Floats, Mask
from ..denoising.levels import Levels, final_background, first_levels, hot, smooth_levels, take_reading
from ..denoising.reflectivity import denoise
from ..denoising.strips import around
from ..irf import Irf
from ..model.gate import block_histograms, find_gate
from ..model.intervals import gamma_interval
from ..model.likelihood import expected_signal
from ..model.window import Window, exposure, fitted_to, open_window, whole_ticks
from ..result import Surface
from ..scan import Scan
from .ambient import first_ambient, refined_ambient
from .ghosts import Verdict, try_shifts
from .planes import Planes, fit_planes
from .posterior import Depths, weigh_surfaces
from .sweeps import Rough, locate

LABEL_STEP = 0.85  # In pulse widths. Wider steps let an echo fall between labels.
ROUNDS, REFINEMENTS = 3, 3  # Of rough depths and of fine ones. One more of either changes little.
GREY = 0.55  # Share of neutral colour mixed in while seeking depths, so that a wrong colour cannot lock in.
GLARE = 0.01  # Bright surfaces leak into dark pixels, so a lone photon may tip the odds only so far.
GLARE_PHOTONS = 8  # The leak is allowed for up to this brightness. Beyond, it would hide dim surfaces.
WRAPPED = 0.1  # Prior weight of a depth whose pulse runs off the end of the record.
FAMILIAR = 0.15  # Depths are favoured by this power of how common they are. More would lose small objects.
# The chance of a jump between neighbours, at first. More finds thin objects; less bridges dark gaps.
JUMP = 0.13
JUMP_PER_EDGE = 3.0  # Afterwards it follows the share of edges found.
SOFTNESS, UNSURE = (
    0.45,
    5.0,
)  # A mean is drawn up to this far, once its interval spans this many pulse widths.
ROUNDING = 0.005  # Pulse widths: the tables' own error, which shows only in the brightest scans.
EMPTY = (0.02, 0.1)  # Prior weight of an empty pixel: at least the first, plus the second times their share.


@dataclass(frozen=True)
class Found:
    """A surface, with all that was learned on the way to it."""

    window: Window
    rough: Rough
    levels: Levels
    planes: Planes
    depths: Depths
    ghosts: Verdict | None

    @property
    def present(self) -> Mask:
        return np.asarray(self.rough.presence >= 0.5)


def find_surface(scan: Scan, irf: Irf, *, allow_empty: bool, rounds: int = ROUNDS) -> Found:
    window, histogram, signal_share = _survey(*fitted_to(scan, irf))
    levels, ghosts = first_levels(window, max(signal_share, 0.01)), None
    unwrapped = np.where(window.wraps(window.labels), WRAPPED, 1.0)
    prior, empty, jump = unwrapped, 0.0, JUMP
    for turn in progress(range(rounds), "Finding surfaces"):
        rough = locate(window, *_with_glare(window, _neutral(levels)).flat, prior, empty, jump)
        delay = rough.delay
        if len(window.taps) > 1:
            ghosts = try_shifts(window, delay, levels, unwrapped, last=turn == rounds - 1)
            delay = (delay + ghosts.shift) % np.float32(window.scan.period / window.step)
            moved = abs(ghosts.shift) > window.width
            levels.reflectivity[moved] = levels.reflectivity[moved].mean(axis=1, keepdims=True)
        levels = smooth_levels(window, take_reading(window, delay, levels))
        if turn < rounds - 1:
            signal = expected_signal(window, delay.ravel(), levels.flat[0] * rough.presence.reshape(-1, 1))
            lit = exposure(window.scan, window.step)
            window = window.with_ambient(
                refined_ambient(histogram, signal, lit, window.irf.breadth / window.step)
            )
            prior = unwrapped * _familiarity(window, delay, rough.presence)
            jump = float(
                np.clip(
                    JUMP_PER_EDGE * _edge_share(delay, rough.presence * _is_bright(levels), window.width),
                    JUMP / 3,
                    2.5 * JUMP,
                )
            )
            empty = allow_empty * (EMPTY[0] + EMPTY[1] * float(1 - rough.presence.mean()))
    if allow_empty and not signal_share:
        rough = replace(rough, presence=np.zeros_like(delay))
    return Found(window, rough, levels, *_refine(window, delay, rough, levels), ghosts)


def finish(found: Found) -> tuple[Surface, Floats, Mask]:
    """Return the surface with its colour, the background with its interval, and the hot pixels."""
    window, depths = found.window, found.depths
    reading = take_reading(window, depths.likeliest, found.levels)
    broken = hot(reading.stray)
    sound = ~broken & window.alive.reshape(window.shape)
    edges = np.where(
        found.present, depths.likeliest, np.float32(-1e3 * window.width)
    )  # Emptiness is one too.
    reflectivity, variance = denoise(reading, found.levels, edges, sound.astype(np.float32), window.width)
    low, high = depths.low - ROUNDING * window.width, depths.high + ROUNDING * window.width
    if found.ghosts:
        low, high = low + found.ghosts.nearer, high + found.ghosts.farther
    surface = Surface(
        np.array([depths.median, low, high]).reshape(3, -1),
        _softened(depths, found.rough.presence, window.width).ravel(),
        gamma_interval(reflectivity, variance).reshape(3, low.size, -1),
        found.rough.presence.ravel(),
    )
    stray = np.where(found.present, reading.stray, window.totals.reshape(window.shape))
    return surface, final_background(stray, sound).reshape(3, -1), broken


def _softened(depths: Depths, presence: Floats, width: float) -> Floats:
    """Return the mean, drawn toward its neighbours' where unsure: an edge may lie on either side."""
    weight = around(presence, 0.7)
    local = around(depths.mean * presence, 0.7) / (weight + 1e-9)
    doubt = ((depths.high - depths.low) / width) ** 2
    pull = SOFTNESS * doubt / (doubt + UNSURE**2) * (weight > 1e-3)
    return np.asarray(depths.mean + pull * (local - depths.mean))


def _survey(scan: Scan, irf: Irf) -> tuple[Window, Floats, float]:
    """Look at the whole scan. Return its window, its summed histogram, and the share that is signal."""
    step = whole_ticks(scan, LABEL_STEP * irf.width)
    layers = block_histograms(scan, step)
    ambient = first_ambient(layers, exposure(scan, step), irf.breadth / step)
    gate = find_gate(scan, irf, step, layers, ambient)
    window = open_window(scan, irf, step, gate.allowed, gate.seam).with_ambient(ambient)
    return window, layers[-1][0], gate.signal_share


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


def _is_bright(levels: Levels) -> Mask:
    """Where there is no surface, one is invented from noise, and it is all edges. It is also dim."""
    signal = np.einsum("ijk->ij", levels.reflectivity)
    return np.asarray(signal > 0.5 * signal.mean())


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


def _neutral(levels: Levels) -> Levels:
    """Return the levels with which to seek depths: less sure of the colour, and never too faint to test."""
    signal = levels.reflectivity
    grey = np.einsum("ijk->ij", signal)[..., None] / np.float32(signal.shape[2])
    usual = np.minimum(signal.mean(), grey + 0.8)
    return Levels(np.float32(1 - GREY) * signal + np.float32(GREY / 2) * (grey + usual), levels.background)
