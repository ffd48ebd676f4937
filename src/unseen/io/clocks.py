"""Times as files give them, and the even clock that they imply."""

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.diagnostics import note
from ..core.errors import InputError
from ..core.limits import check_limit
from ..core.types import Floats, Ints, Samples
from . import units

_TIME_WORDS = re.compile(
    r"t|ts|time\w*|\w*time|date|datum|fecha|elapsed|epoch|utc|zeit\w*|uhrzeit|temps|tiempo|tempo"
    r"|(milli|micro|nano)?(seconds?|secs?)|ms|millis|micros|nanos"
)
_WRITTEN_TIME = re.compile(
    r"\d:\d\d|\d[-/.]\d+[-/.]\d|\d[-/. ]+[A-Za-z]{3,9}[-/., ]+\d"
    r"|^[A-Za-z]{3,9}\.? \d+,? \d{4}"
)
EPOCH_SECONDS = (6e8, 4.2e9)  # 1989 to 2103: no stopwatch reads this, in seconds or in their thousandths.
SERIAL_DAYS = (366, 800_000)  # A date as spreadsheets and MATLAB number it.
DAY = 86_400
GAP_STEPS = 1.75  # A tolerance: a step this many times the usual one has skipped a sample.


class Clocked(NamedTuple):
    """Samples at an even rate, NaN where there were none, and how the rate was come by."""

    samples: Samples
    rate: float
    start: float
    note: str


def names_time(name: str) -> bool:
    """Say whether a column's name speaks of time.

    >>> [names_time(name) for name in ("t (s)", "device_time_us", "TimeUS", "temperature")]
    [True, True, True, False]
    """
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", units.split(name, "time")[0]))
    return any(_TIME_WORDS.fullmatch(word.lower()) and (len(word) > 2 or len(words) == 1) for word in words)


def is_written_time(cell: str) -> bool:
    return bool(_WRITTEN_TIME.search(cell))


def runs_one_way(values: Floats) -> bool:
    """A clock mostly rises, or mostly falls. A channel called reaction_time does neither."""
    directions = np.sign(np.diff(values[np.isfinite(values)]))
    return bool(abs(directions.sum()) > np.count_nonzero(directions) / 2)


def in_seconds(times: Samples, name: str, unit: str | None = None) -> Floats:
    """Convert times by the unit that the file states, or else their name's, or else that of an epoch."""
    if times.dtype.kind in "mM":
        return np.asarray((times - np.nanmin(times)) / np.timedelta64(1, "s"))
    stated = unit.partition(" since ")[0] if unit else units.split(name, "time")[1]
    if size := units.size_of(stated or name, "time"):
        return times * float(size)
    for size in (1, 1e-3, 1e-6, 1e-9):
        if EPOCH_SECONDS[0] < size * np.nanmin(times) <= size * np.nanmax(times) < EPOCH_SECONDS[1]:
            return times * float(size)
    if re.search("date|datum|fecha", name.lower()) and SERIAL_DAYS[0] < np.nanmin(times) < SERIAL_DAYS[1]:
        return times * float(DAY)
    if stated:
        raise InputError(f"The unit of {name}, {stated!r}, is not known. Give times in s, ms, us, min or h.")
    return times.astype(float)


def written_in_seconds(text: Sequence[str]) -> Floats:
    """Return the seconds since the earliest of some dates or times of day, and NaN for any other text."""
    cells = pd.Series(text).str.strip().str.replace(r"(:\d\d),", r"\1.", regex=True)
    if undated := bool(re.match(r"\d+:", cells[0])):
        cells = "2000-01-01 " + cells
    seconds = _elapsed(cells, "ISO8601")
    if np.isnan(seconds).any():
        seconds = _by_local_custom(cells)
    if undated and np.isfinite(seconds).all():  # A clock with no date goes round at midnight.
        seconds = np.unwrap(seconds, period=DAY)
    return np.asarray(seconds - np.fmin.reduce(seconds))


def _elapsed(cells: pd.Series, layout: str, day_first: bool = False) -> Floats:
    moments = pd.to_datetime(cells, format=layout, dayfirst=day_first, errors="coerce", utc=True)
    return np.asarray((moments - moments.min()).dt.total_seconds(), float)


def _by_local_custom(cells: pd.Series) -> Floats:
    """Read dates month first and day first. The wrong way fails on some, or leaps by months."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # pandas objects when a date allows only one order.
        readings = []
        for day_first in (False, True):
            layout = pd.tseries.api.guess_datetime_format(cells[0], dayfirst=day_first)
            readings.append(_elapsed(cells, layout or "mixed", day_first))
        if all(np.isnan(seconds).any() for seconds in readings):  # May is both a short name and a long one.
            readings = [_elapsed(cells, "mixed", day_first) for day_first in (False, True)]
    leaps = [np.nan_to_num(np.abs(np.diff(seconds)).max(initial=0), nan=np.inf) for seconds in readings]
    if max(leaps) < 2 * min(leaps) and not np.allclose(readings[0], readings[1]):
        raise InputError(f"{cells[0]!r} may give the day or the month first. Write dates as 2027-01-31.")
    return readings[int(np.argmin(leaps))]


def on_even_clock(seconds: Floats, samples: Samples, name: str, rate: float | None = None) -> Clocked:
    """Lay rows of samples on an even clock, by their times.

    `rate` is the user's. It settles times that repeat or start again: the rows then stand as they are.
    """
    if not np.isfinite(seconds).all():
        raise InputError(f"Time {np.argmin(np.isfinite(seconds)) + 1} in {name} is missing.")
    order = _order(seconds)
    if order is not None:
        seconds = seconds[order]
        samples = samples[order]
    start = float(seconds[0])
    elapsed = seconds - start
    if (order is None or not np.diff(elapsed).all()) and not rate:
        fault = "start again" if order is None else "repeat"
        row = np.argmax(np.diff(elapsed) < 0 if order is None else np.diff(elapsed) == 0) + 2
        raise InputError(
            f"The times in {name} {fault} at row {row}. Save one run with times that rise, "
            "or give --rate to take the rows in the order in which they stand."
        )
    ticks = None if order is None or not elapsed.any() else _ticks(elapsed)
    if ticks is not None:
        check_limit("samples", ticks[-1] * samples.shape[1])
        laid = np.full((ticks[-1] + 1, samples.shape[1]), np.nan, np.result_type(samples, float))
        laid[ticks] = samples
        found = float(f"{1 / np.polyfit(ticks, elapsed, 1)[0]:.10g}")
        return Clocked(
            laid, found, start, note("rate", f"The times in {name} give a rate of {found:.7g} Hz.")
        )
    if rate and (order is None or not np.diff(elapsed).all()):
        return Clocked(
            samples,
            rate,
            start,
            note("times-ignored", f"The times in {name} repeat or start again, and were not used."),
        )
    return _resampled(elapsed, samples, start, name, rate)


def _order(seconds: Floats) -> Ints | None:
    """Return the order that puts rows in time, or None if the clock starts again."""
    rows = np.arange(len(seconds))
    if np.sign(np.diff(seconds)).sum() < 0:  # Newest first.
        rows = rows[::-1]
    backward = np.count_nonzero(np.diff(seconds[rows]) < 0)
    order = np.argsort(seconds[rows], kind="stable")
    if not backward or backward > len(rows) / 4:  # In order, or in none.
        return rows[order]
    # A row that came late mends with three joins. Two runs would interleave, or leave a gap at their join.
    steps = np.diff(seconds[rows][order])
    joins = steps[np.diff(order) != 1]
    mended = len(joins) <= 3 * backward and joins.max() < GAP_STEPS * np.median(steps)
    return rows[order] if mended else None


def _ticks(elapsed: Floats) -> Ints | None:
    """Return the tick of an even clock that each row was taken at, or None if there is no such clock."""
    steps = np.diff(elapsed)
    # Times are rounded when saved: at 800 Hz and to the millisecond, every fourth step is twice as long.
    digit = 10 ** np.round(np.log10(steps[steps > 0].min()))
    digits = steps / digit
    if np.allclose(digits, np.round(digits), atol=0.01) and np.median(digits) < 1.5:
        ticks, strays = _counted(elapsed, steps < 2.5 * digit)
        # Once or twice, a longer step is more likely a lost row than a rhythm.
        if np.ptp(strays) < 1.1 * digit and np.count_nonzero(np.round(digits) != 1) > 2:
            return ticks
    if not steps.all():
        return None
    ticks, _ = _counted(elapsed, steps < GAP_STEPS * np.median(steps))
    step, origin = np.polyfit(ticks, elapsed, 1)
    return ticks if np.abs(elapsed - origin - step * ticks).max() <= step / 2 else None


def _counted(elapsed: Floats, ordinary: Samples) -> tuple[Ints, Floats]:
    """Count one tick for each ordinary step. Return the ticks, and each time's error within its run."""
    rows = np.arange(len(elapsed))
    run = np.cumulative_sum(~ordinary, include_initial=True)
    mean_row, mean_time = (np.bincount(run, values) / np.bincount(run) for values in (rows, elapsed))
    along = rows - mean_row[run]
    later = elapsed - mean_time[run]
    step = along @ later / (along @ along) or np.inf
    skipped = np.maximum(np.round(np.diff(mean_time) / step - np.diff(mean_row)), 0)
    ticks = rows + np.cumulative_sum(skipped, include_initial=True)[run].astype(int)
    return ticks, later - np.nan_to_num(step) * along


def _resampled(elapsed: Floats, samples: Samples, start: float, name: str, rate: float | None) -> Clocked:
    """Interpolate at the mean rate, or at the user's where that is about the same, but never across a gap."""
    from scipy.interpolate import make_interp_spline

    steps = np.diff(elapsed)
    longest = GAP_STEPS * np.quantile(steps, 0.9)
    found = float(f"{1 / steps[steps < longest].mean():.7g}")
    if rate and 0.5 < rate / found < 2:
        found = rate
    check_limit("samples", elapsed[-1] * found * samples.shape[1])
    times = np.arange(int(elapsed[-1] * found) + 1) / found
    laid = np.full((len(times), samples.shape[1]), np.nan, np.result_type(samples, float))
    for channel, values in enumerate(samples.T):
        known = np.flatnonzero(np.isfinite(values))
        for rows in np.split(known, 1 + np.flatnonzero(np.diff(elapsed[known]) >= longest)):
            if len(rows) > 1:
                covered = slice(*np.searchsorted(times, elapsed[rows[[0, -1]]]))
                # A cubic keeps high frequencies, but swings wildly between rows that came in a burst.
                degree = 3 if len(rows) > 3 and np.diff(elapsed[rows]).min() * found > 0.1 else 1
                laid[covered, channel] = make_interp_spline(elapsed[rows], values[rows], degree)(
                    times[covered]
                )
    return Clocked(
        laid,
        found,
        start,
        note("resampled", f"The times in {name} are uneven, so the signal was resampled at {found:.7g} Hz."),
    )
