"""A pure colour looks just like another band at a shifted depth. Try each region at each such shift."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import label

from ...core.kernels import kernel
from ...core.threads import in_threads, spans
from ...core.types import Floats, Ints, Mask
from ..denoising.levels import Levels, hot
from ..denoising.strips import by_strips
from ..model.histograms import histograms
from ..model.likelihood import responsibilities
from ..model.window import FINE, Window

SMALLEST = 12  # Pixels. The sweeps absorb smaller regions once their neighbours are right.
SMOOTH = 1.5  # Pulse widths by which neighbours on one surface may differ.
PURE = 0.8  # The share of one band in a pure colour.
CREASED = 0.3  # Pulse widths by which neighbours stray from a plane.
NUDGES = (-0.3, 0.0, 0.3)  # In pulse widths: a ghost's depth is also a little off.
HOME, MARGIN = 1.0, 3.5  # Nats by which a shift must win to be taken, and lose to be ruled out.
DOUBT = 0.003  # Nats a photon that an inexact depth or pulse can sway, and so no proof either way.
MOST_BANDS_APART = 4  # With many bands, ambiguity further away than this are found a few steps at a time.


@dataclass(frozen=True)
class Verdict:
    shift: Floats  # (y, x): the best move, which is usually none.
    nearer: Floats  # From there, the nearest and the farthest depths that cannot be ruled out.
    farther: Floats


def regions(delay: Floats, tolerance: float, smallest: int) -> Ints:
    """Number the smooth regions from 1. Small ones are all 0."""
    links = np.zeros((2 * len(delay) - 1, 2 * delay.shape[1] - 1), bool)
    links[::2, ::2] = True
    links[1::2, ::2], links[::2, 1::2] = (abs(np.diff(delay, axis=axis)) < tolerance for axis in (0, 1))
    number = label(links)[0][::2, ::2]
    large = np.bincount(number.ravel()) >= smallest
    return np.asarray((large.cumsum() * large)[number])


def _pure_regions(window: Window, delay: Floats, levels: Levels) -> tuple[Ints, Floats]:
    """Return the regions, and the moves that give all of each one the same band.

    Patches of one pure surface may have been read as different bands. Their depths jump, but their
    echoes arrive together, so pure pixels are joined by the time of their echo.
    """
    tolerance, centres = SMOOTH * window.width, _centres(window)
    photons = responsibilities(window, delay.ravel(), *levels.flat).photons.reshape(levels.reflectivity.shape)

    photons[hot(levels.background)] = 0

    def dominant(photons: Floats, delay: Floats) -> tuple[Ints, Mask]:
        pooled = _mean_within(photons, regions(delay, tolerance, 1))[0]
        band = pooled.argmax(axis=2)
        return band, np.take_along_axis(pooled, band[..., None], 2)[..., 0] > PURE * np.einsum(
            "ijk->ij", pooled
        )

    band, pure = by_strips(dominant, 2, photons, delay)
    period = window.scan.period / window.step
    region = regions(
        np.where(pure, (delay + centres[band]) % period, delay - 2 * period), tolerance, SMALLEST
    )
    votes = np.bincount((region * len(centres) + band).ravel(), minlength=(region.max() + 1) * len(centres))
    commonest = votes.reshape(-1, len(centres)).argmax(axis=1)[region]
    return region, (centres[band] - centres[commonest]) * (pure & (region > 0))


def _centres(window: Window) -> Floats:
    """Return the middle of each band's peak."""
    weights = window.taps**2
    return np.asarray(weights @ np.arange(weights.shape[1]) / weights.sum(axis=1), np.float32)


def try_shifts(window: Window, delay: Floats, levels: Levels, prior: Floats, *, last: bool) -> Verdict:
    """Fit each region's photons, lined up on its depths, at each shift with its colour free."""
    (region, joining), period = _pure_regions(window, delay, levels), window.scan.period / window.step
    # Lined up on its own depth, a pixel's photons would bunch too well, and favour the narrowest band.
    smooth, scatter = by_strips(_mean_within, 2, ((delay + joining) % np.float32(period))[..., None], region)
    # Where the surface is creased they would bunch too little, so those pixels have no say.
    delay, speaking, count = smooth[..., 0], region * (scatter < CREASED * window.width), region.max() + 1
    speaking *= ~hot(levels.background)
    counts = histograms(window.scan, window.step, speaking, window.since_edge(delay)).astype(np.float32)
    counts = np.pad(counts, ((0, count - len(counts)), (0, 0)))
    sizes = np.maximum(np.bincount(region.ravel()), 1)
    middle, stray = (
        np.bincount(region.ravel(), delay.ravel()) / sizes,
        np.bincount(speaking.ravel(), levels.background.ravel(), count),
    )
    lags = np.arange(counts.shape[1]) + 0.5
    ambient = stray[:, None] * window.ambient[((middle[:, None] + lags) % period).astype(int)] + 1e-6
    shifts, templates = window.remembered(_templates)
    fits = np.vstack(
        in_threads(lambda some: _fit(counts[some], ambient[some], templates), spans(len(counts), 8))
    )
    allowed = np.zeros(len(lags) + 1)
    allowed[window.labels] = prior
    fits += np.log(allowed[np.round((middle[:, None] + shifts[:, 1]) % period).astype(int)] + 1e-300)[
        ..., None
    ]
    # The bands' shapes differ less than a slight misfit in depth does, so find the top between nudges.
    slope, bend = (fits[..., 2] - fits[..., 0]) / 2, 2 * fits[..., 1] - fits[..., 0] - fits[..., 2]
    nudge = np.clip(slope / np.maximum(bend, 1e-9), -2, 2)
    scores = fits[..., 1] + nudge * (slope - np.maximum(bend, 0) * nudge / 2)
    moves = shifts[:, 1] + nudge * (shifts[:, 2] - shifts[:, 1])
    every = np.arange(len(scores))
    best = np.argmax(scores + HOME * (np.arange(len(shifts)) == 0), axis=1)
    doubt = MARGIN + DOUBT * np.maximum(counts.sum(axis=1) - stray, 0)
    move = np.where(best > 0, moves[every, best], 0)
    rivals = (scores > (scores[every, best] - doubt)[:, None]) & (np.arange(len(shifts)) != best[:, None])
    others = ((middle[:, None] + moves) % period - ((middle + move) % period)[:, None]) * rivals
    answers = np.array([move, others.min(axis=1), others.max(axis=1)], np.float32)
    answers[:, 0] = 0
    shift, nearer, farther = answers[:, region]
    if not last:
        return Verdict(joining + shift, nearer, farther)
    # Two surfaces' echoes may cross by chance. With no sweep left to undo a wrong join, only admit the doubt.
    stays = joining != 0
    offer = (joining + shift) * stays
    return Verdict(shift * ~stays, np.minimum(offer + nearer, 0), np.maximum(offer + farther, 0))


@kernel
def _mean_within(values: Floats, region: Ints) -> tuple[Floats, Floats]:
    """Average each pixel with those nearby in its region, in opposite pairs so that slopes are kept.

    Also return how the pairs scatter in the first channel, which is huge where they are too few to tell.
    """
    rows, columns, channels = values.shape
    smooth, scatter = values.copy(), np.empty((rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            down, across, pairs, squares = min(2, y, rows - 1 - y), min(2, x, columns - 1 - x), 0, 0.0
            for dy in range(down + 1):
                for dx in range(-across if dy else 1, across + 1):
                    if region[y + dy, x + dx] == region[y, x] == region[y - dy, x - dx]:
                        pairs += 1
                        squares += (
                            (values[y + dy, x + dx, 0] + values[y - dy, x - dx, 0]) / 2 - values[y, x, 0]
                        ) ** 2
                        for c in range(channels):
                            smooth[y, x, c] += values[y + dy, x + dx, c] + values[y - dy, x - dx, c]
            for c in range(channels):
                smooth[y, x, c] /= 2 * pairs + 1
            offset = (smooth[y, x, 0] - values[y, x, 0]) * (1 + 0.5 / max(pairs, 1))
            scatter[y, x] = np.sqrt(max(squares / pairs - offset**2, 0)) if pairs > 2 else 1e9
    return smooth, scatter


def _templates(window: Window) -> tuple[Floats, Floats]:
    """Return the shifts, (pair of bands, nudge) with none first, and the pulses at each."""
    period, fine = window.scan.period / window.step, np.arange(len(window.pulse)) / FINE
    centres = np.sort(_centres(window))
    gaps = np.concatenate([centres[n:] - centres[:-n] for n in range(1, min(len(centres), MOST_BANDS_APART))])
    shifts = np.r_[0, gaps, -gaps][:, None] + window.width * np.array(NUDGES)
    lags = (np.arange(np.ceil(period - 1e-9)) + 0.5 - shifts[..., None]) % period
    # Counts fill whole steps, which widens the pulse.
    blur = np.array([-0.36, 0, 0.36])[:, None, None, None]
    pulses = [np.interp(lags + blur, fine, band, left=0, right=0).mean(axis=0) for band in window.pulse.T]
    templates = np.stack(pulses, axis=2)
    return shifts, (templates / templates.sum(axis=3, keepdims=True)).astype(np.float32)


def _fit(counts: Floats, ambient: Floats, templates: Floats) -> Floats:
    """Return the best log likelihood, as (region, pair of bands, nudge), found by EM over the colour."""
    ambient = ambient.astype(np.float32)
    colour = np.ones((*templates.shape[:2], len(counts), templates.shape[2]), np.float32)
    colour *= counts.sum(axis=1, keepdims=True) / templates.shape[2]
    for _ in range(6):
        colour *= (counts / (ambient + colour @ templates)) @ templates.swapaxes(2, 3)
    gain = np.einsum("pnrt,rt->rpn", np.log(1 + colour @ templates / ambient), counts, dtype=float)
    return np.asarray(gain - np.moveaxis(colour.sum(axis=3), 2, 0))
