"""How much broader than the pulse a return is: the Gaussian blur of the pulse that fits its photons best."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ...core.types import Floats, Mask
from ..denoising.levels import Levels
from ..model.likelihood import responsibilities
from ..model.window import Window

RUNG, RUNGS = 1.3, 11  # Each pulse that is tried is this much wider than the last.
POOLED = 100  # Signal photons from which a breadth is read.
CONVINCING = 10.0  # Nats, by which a broader pulse must win.


def breadth_of(window: Window, delay: Floats, levels: Levels, is_present: Mask) -> tuple[Floats, Floats]:
    """Return the blur's standard deviation in steps, or zero where the pulse itself fits.

    Also return the photons in the return's skirts, which the pulse alone leaves to the background.
    """
    breadth, skirts = np.zeros((2, *window.shape), np.float32)
    floor, fitted, narrow = levels.background.min(), levels, None
    for _ in range(3):
        if not is_present.any():
            break
        rung, claimed = _climb(window, delay, fitted, is_present)
        narrow = claimed[0] if narrow is None else narrow
        is_present = rung > 0
        breadth[:] = _blur_at(rung) * window.width
        skirts = (np.take_along_axis(claimed, np.rint(rung).astype(int)[None], 0)[0] - narrow) * is_present
        brighter = np.maximum(1 + skirts / levels.reflectivity.sum(axis=2), 1)[..., None]
        fitted = Levels(levels.reflectivity * brighter, np.maximum(levels.background - skirts, floor))
    return breadth, skirts


def _blur_at(rung: Floats) -> Floats:
    return np.asarray(np.sqrt(RUNG ** (2 * rung) - 1))


def _climb(window: Window, delay: Floats, levels: Levels, is_present: Mask) -> tuple[Floats, Floats]:
    """Try ever broader pulses while they fit better. Return the best rung, and each one's photons."""
    reflectivity, background = levels.flat
    axes = np.array(window.shape) > 1
    area = np.clip(POOLED / np.median(levels.reflectivity[is_present].sum(axis=1)), 1, 200)
    scale = axes * (area - 1) ** (1 / max(axes.sum(), 1)) / np.sqrt(2 * np.pi)
    ratios, fits, claimed = np.zeros(window.shape), [], np.zeros((RUNGS, *window.shape), np.float32)
    needed, is_rising = np.flatnonzero(is_present), is_present
    for rung, blur in enumerate(_blur_at(np.arange(RUNGS))):
        broad = window.with_pulse(window.irf.blurred(blur * window.irf.width)) if rung else window
        at = delay.flat[needed] + (window.depth(0) - broad.depth(0)) / window.step
        seen = responsibilities(broad, at, reflectivity[needed], background[needed], needed)
        ratios.flat[needed] = seen.log_ratio(reflectivity[needed])
        claimed[rung].flat[needed] = seen.photons.sum(axis=1)
        fits.append(np.where(is_rising, area * gaussian_filter(ratios, scale, truncate=2.5), -np.inf))
        if rung:
            is_rising = is_rising & (fits[-1] > np.maximum(fits[-2], fits[0] + CONVINCING))
            needed = np.flatnonzero(is_present & (gaussian_filter(1.0 * is_rising, scale, truncate=2.5) > 0))
        if not len(needed):
            break
    is_broad = fits[1] > fits[0] + CONVINCING
    table = np.array([*fits, fits[-2]])[:, is_broad]
    best = table.argmax(axis=0)
    before, top, after = (table[best + shift, np.arange(len(best))] for shift in (-1, 0, 1))
    rungs = np.zeros(window.shape)
    rungs[is_broad] = best + (after - before) / (2 * (2 * top - before - after))  # The parabola's top.
    return rungs, claimed
