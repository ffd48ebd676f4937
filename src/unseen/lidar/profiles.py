"""A line of photons, cut into columns along its track."""

from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.limits import check_limit
from ..core.types import Floats, Ints
from .counting import tick_of

SIGNAL = 8  # Photons in a column, by default.
RUN = 200  # Photons in a row, among which the share of signal is judged.
GENTLE = 200  # Columns, over which the datum is smooth.


@dataclass(frozen=True, eq=False)
class Track:
    """A profile's columns. Its times are metres below the datum, which follows the land from afar.

    So a track over mountains needs no longer a record than one over a plain.
    """

    along: Floats
    datum: Floats
    position: dict[str, Floats] = field(default_factory=dict)  # Latitude and longitude, if they are known.


def columns_of(along: Floats, height: Floats, spacing: float | None) -> tuple[Track, Ints]:
    """Return the track, and each photon's column."""
    spacing = spacing or _spacing_for(along, height)
    first = np.floor(along.min() / spacing)
    check_limit("pixels in a scan", along.max() / spacing - first)
    column = (np.floor(along / spacing) - first).astype(int)
    photons = np.bincount(column)
    lit = np.flatnonzero(photons)
    middle = np.interp(np.arange(len(photons)), lit, np.bincount(column, height)[lit] / photons[lit])
    datum = gaussian_filter1d(middle, GENTLE)
    if tick := tick_of(height - height.min()):  # Heights that were rounded stay on their steps.
        datum = tick * np.round(datum / tick)
    return Track(spacing * (first + np.arange(len(photons)) + 0.5), datum), column


def _spacing_for(along: Floats, height: Floats) -> float:
    """Stray photons fill a run's span of heights evenly, so its emptier tenths show their share."""
    order = np.argsort(along)
    runs = np.array_split(order, max(len(order) // RUN, 1))
    lengths = []
    for run in runs[:: 1 + len(runs) // 500]:
        stray = 10 * np.quantile(np.histogram(height[run], 10)[0], 0.3)
        lengths.append(np.ptp(along[run]) * SIGNAL / max(len(run) - stray, 1))
    length = np.median(lengths) or np.ptp(along) / len(runs) or 1.0
    rounder = 10 ** np.floor(np.log10(length)) * np.array([1, 2, 5, 10])
    return float(rounder[np.argmin(abs(np.log(rounder / length)))])
