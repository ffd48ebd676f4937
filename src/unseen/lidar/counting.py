"""From histograms and time tags to lists of photons: the clock's tick, the size of a count, and pile-up."""

import numpy as np

from ..core.errors import InputError
from ..core.types import Floats, Ints

MEDIAN_SQUARE = 0.455  # Of a Gaussian of unit variance.
FEWEST_COUNTS = 50  # Fewer may have a common factor by chance.
DISPERSED = 2.0  # Variance over mean. A record that its returns half fill can seem nearly so.


def tick_of(offset: Floats) -> float:
    """Return the step of the clock that timed the photons, or 0 if times are continuous.

    It may be 4 for picoseconds in fours, or 24.414 for ticks that were rounded to whole picoseconds.
    """
    distinct = np.unique(offset[:: 1 + len(offset) // 200_000])
    if len(distinct) < 2:
        return 0.0
    gaps = np.diff(distinct)
    is_whole = bool(np.all(distinct == np.round(distinct)))
    if is_whole and (unit := float(np.gcd.reduce(gaps.astype(int)))) == gaps.min():
        return unit
    usual = gaps[gaps < 1.6 * gaps.min()].mean()
    ticks = np.cumulative_sum(np.round(gaps / usual), include_initial=True)
    tick, origin = np.polyfit(ticks, distinct, 1)
    stray = np.abs(distinct - origin - tick * ticks).max()
    if ticks[-1] < 1e6 and (stray < 0.05 * tick or (is_whole and len(distinct) > 30 and stray < 0.6 * unit)):
        return float(distinct[-1] / ticks[-1] if stray < 1e-6 * tick else tick)
    return unit if is_whole else 0.0


def occupied(strip: Floats, top: int) -> tuple[Ints, Ints, Floats]:
    """Return how many bins hold photons in each pixel of a strip, with their times and counts."""
    block, bins = np.ascontiguousarray(strip), strip.shape[2]
    places = np.flatnonzero(block != 0)
    counts = block.ravel()[places]
    if not (good := (counts > 0) & (counts < np.inf)).all():
        y, x, t = np.unravel_index(places[np.argmin(good)], block.shape)
        raise InputError(
            f"The count at row {top + y}, column {x}, bin {t} is {block[y, x, t]}. Counts are never "
            "negative or NaN."
        )
    firsts = np.arange(0, block.size + 1, bins)
    lengths = np.diff(np.searchsorted(places, firsts))
    return lengths, (places - np.repeat(firsts[:-1], lengths)).astype(np.int32), counts


def one_photon(counts: Floats, times: Floats, bins: int) -> float:
    """Return the value that one photon adds to a histogram which has been scaled or averaged.

    Poisson counts have a variance equal to their mean, so scaled ones have a variance of `one photon` times
    their mean. Second differences show it, and hardly see a smooth pulse.
    """
    counts = counts.astype(float)
    if len(counts) < bins / 2:  # Most bins are empty, so most of the rest hold one photon.
        return float(np.median(counts) if len(counts) < bins / 5 else np.quantile(counts, 0.1))
    middle = np.flatnonzero(times[2:] - times[:-2] == 2)[:1_000_000] + 1
    around = counts[middle - 1] + counts[middle + 1]
    squares = (around - 2 * counts[middle]) ** 2 / (around + 4 * counts[middle])
    gain = float(np.median(squares)) / MEDIAN_SQUARE if len(squares) else 0.0
    return max(
        gain,
        float(counts.min()) if np.allclose(counts[:999] / counts.min() % 1, 0) else 0,
        1e-5 * float(counts.max()),
    )


def whole_gain(counts: Floats, lengths: Ints, times: Floats, bins: int) -> float:
    """Return the same for whole numbers: their common factor, or a dispersion far beyond Poisson's.

    A clock's pattern, which neighbouring pixels share, is no dispersion.
    """
    if len(counts) < FEWEST_COUNTS or (counts.min() == 1 and len(counts) < 0.9 * bins * len(lengths)):
        return 1.0
    if (factor := np.gcd.reduce(counts.astype(int))) > 1:
        return float(factor)
    lengths = lengths[: 2 + 200_000 // bins]
    dense = np.zeros((len(lengths), bins))
    dense[np.repeat(np.arange(len(lengths)), lengths), times[: lengths.sum()]] = counts[: lengths.sum()]
    around, middle = dense[:, :-2] + dense[:, 2:], dense[:, 1:-1]
    bends = (around - 2 * middle) / np.sqrt(around + 4 * middle + 1)
    gain = (
        min(np.median(one**2) for one in (bends, np.diff(bends, axis=0) / 2**0.5) if one.size) / MEDIAN_SQUARE
    )
    return float(gain) if gain > DISPERSED else 1.0


def without_pile_up(starts: Ints, counts: Floats, pulses: float) -> Floats:
    """Coates's correction: a moment sees only the pulses that no earlier photon has ended."""
    running = np.cumulative_sum(counts, dtype=float, include_initial=True)
    so_far = running[1:] - np.repeat(running[starts[:-1]], np.diff(starts))
    if so_far.max(initial=0) > pulses + 0.5:
        raise InputError(
            f"A pixel has {so_far.max():,.0f} photons, which is more than its {pulses:,} pulses."
        )
    waiting = pulses - so_far + counts
    return np.asarray(-pulses * np.log1p(-np.minimum(counts, waiting - 0.5) / waiting), np.float32)
