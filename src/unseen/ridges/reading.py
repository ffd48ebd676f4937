"""Recordings from sound files, arrays and tables."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import InputError, about, check_positive
from ..core.files import Source
from ..core.limits import check_limit
from ..core.types import AnyPath, Floats, Samples
from ..io import arrays, audio
from ..io.numbers import is_number
from ..io.tables import Cells, key_of, read_table
from .recording import FEWEST, Recording

TIME_NAMES = (
    r"t|time\w*|(milli|micro)?(seconds?|secs?)|ms|millis|micros|date(time)?|elapsed\w*|zeit|temps|tiempo"
)
RATE_NAMES = ("fs", "sr", "rate", "samplerate", "samplingrate", "samplingfrequency")
SECONDS = {"s": 1, "sec": 1, "second": 1, "ms": 1e-3, "msec": 1e-3, "millisecond": 1e-3, "us": 1e-6}
SECONDS |= {"\u00b5s": 1e-6, "\u03bcs": 1e-6, "ns": 1e-9, "min": 60, "minute": 60, "h": 3600, "hour": 3600}
SECONDS |= {
    "milli": 1e-3,
    "micro": 1e-6,
    "microsecond": 1e-6,
    "usec": 1e-6,
    "hr": 3600,
    "d": 86400,
    "day": 86400,
}


@dataclass
class Contents:
    """What a file holds, before the user's choices are applied."""

    samples: Samples  # (time, channel)
    rate: float | None = None
    start: float = 0.0
    names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read(
    path: AnyPath,
    *,
    rate: float | None = None,
    channel: int | str | list[int | str] | None = None,
    start: float | None = None,
    stop: float | None = None,
    variable: str | None = None,
) -> Recording:
    """Read sound (WAV, FLAC, OGG, MP3), an array (.npy, .npz, .mat, HDF5) or a table.

    Parameters
    ----------
    path
        The file.
    rate
        Samples a second. It replaces any rate that the file gives.
    channel
        Which to keep, by number from 0 or by column name. A time column is not a channel.
    start, stop
        The stretch to keep, in seconds on the file's own clock, or in samples if there is no rate.
    variable
        Which array, where the file holds several.
    """
    path = Path(path)
    with about(path.name):
        check_positive(rate=rate)
        if path.suffix.lower() in audio.SUFFIXES:
            length, count, own_rate = audio.audio_layout(path)
            span = _span(length, rate or own_rate, 0.0, start, stop)
            samples = audio.read_audio(path, span, _places(channel, count, []))
            found, channel = Contents(samples, own_rate), None
        else:
            found = (
                _array(path, variable) if path.suffix.lower() in arrays.SUFFIXES else _table(path, bool(rate))
            )
            span = _span(len(found.samples), rate or found.rate or 1.0, found.start, start, stop)
            found.samples = found.samples[span]
        if rate and found.rate and not np.isclose(rate, found.rate, rtol=1e-3):
            found.notes.append(f"The rate given, {rate:g} Hz, replaces the file's own {found.rate:g} Hz.")
        rate = rate or found.rate
        samples = (
            found.samples
            if channel is None
            else found.samples[:, _places(channel, found.samples.shape[1], found.names)]
        )
        return Recording(
            samples[:, 0] if samples.shape[1] == 1 else samples,
            rate,
            start=found.start + span.start / (rate or 1.0),
            notes=tuple(found.notes),
            source=Source.of(path),
        )


def _span(length: int, rate: float, origin: float, start: float | None, stop: float | None) -> slice:
    first, last = (
        default if time is None else np.clip(np.round((time - origin) * rate), 0, length)
        for time, default in ((start, 0), (stop, length))
    )
    if length and not first < last:
        raise InputError(
            f"Nothing lies from start to stop: the file runs from {origin:g} to {origin + length / rate:g}."
        )
    return slice(int(first), int(last))


def _places(channel: int | str | list[int | str] | None, count: int, names: list[str]) -> list[int]:
    if channel is None:
        return list(range(count))
    places = {str(place): place for place in range(count)}
    places |= {name.lower(): place for place, name in enumerate(names) if not name.isdigit()}
    wanted = [str(name).lower() for name in (channel if isinstance(channel, list | tuple) else [channel])]
    if unknown := [name for name in wanted if name not in places]:
        raise InputError(f"There is no channel {unknown[0]!r}. Choose from: {', '.join(places)}.")
    return [places[name] for name in wanted]


def _array(path: Path, name: str | None) -> Contents:
    variables = arrays.list_variables(path)
    signals = [v for v in variables if not v.ragged and v.size >= FEWEST and sum(n > 1 for n in v.shape) <= 2]
    clocks = [v for v in signals if re.fullmatch(TIME_NAMES, key_of(v.name)) and len(signals) > 1]
    others = variables if len(variables) == 1 else [v for v in signals if v not in clocks]
    chosen = arrays.choose(variables, others, name, "a signal")
    check_limit("samples", chosen.size)
    samples = np.atleast_1d(np.squeeze(arrays.read_variable(path, chosen)))
    if samples.ndim > 2 or chosen.ragged:
        raise InputError(f"{chosen} is not a signal: it must be (time,) or (time, channel).")
    samples = (
        samples[:, None] if samples.ndim == 1 else samples.T if len(samples) < samples.shape[1] else samples
    )
    for variable in variables:
        if variable.size == 1 and variable.name.lower().replace("_", "") in RATE_NAMES:
            rate = float(arrays.read_variable(path, variable).item())
            return Contents(samples, rate, notes=[f"The rate is the variable {variable.name}."])
    for variable in clocks:
        if variable.size == len(samples):
            seconds = arrays.read_variable(path, variable).ravel() * _in_seconds(variable.name)
            return _on_clock(seconds, samples, variable.name)
    return Contents(samples)


def _table(path: Path, has_rate: bool) -> Contents:
    table = read_table(path)
    head = table.head()
    timed = [i for i, key in enumerate(table.keys) if re.fullmatch(TIME_NAMES, key)]
    if len(timed) > 1:  # Beside a true time column, T is a temperature.
        timed = [i for i in timed if table.keys[i] != "t"] or timed[:1]
    places = [i for i in range(len(table.names)) if i not in timed and any(is_number(row[i]) for row in head)]
    if not places:
        raise InputError("There is a column of times, but none of samples.")
    # With no clock, a blank line may be a missing sample, and dropping it would shift all that follow.
    cells = table.cells(places + timed, keep_blank=len(table.names) == 1)
    columns = [cells.numbers(i, text=False) for i in range(len(places))]
    names = cells.names[: len(places)]
    first_is_even = len(columns) > 1 and _is_even(columns[0])
    if first_is_even and np.all(np.diff(columns[0]) == 1):  # Row numbers, which give no rate.
        columns, names, first_is_even = columns[1:], names[1:], False
    if timed:
        seconds, clock = _seconds(cells, len(places)), cells.names[len(places)]
    elif first_is_even:
        seconds, clock, columns, names = (
            columns[0] * _in_seconds(names[0]),
            f"column {names[0]}",
            columns[1:],
            names[1:],
        )
    else:
        return Contents(_without_padding(np.column_stack(columns)), names=names)
    if has_rate and np.any(np.diff(seconds) == 0):  # Times too coarse to tell the rate, which the user gave.
        return Contents(np.column_stack(columns), start=seconds[0], names=names)
    return replace(_on_clock(seconds, np.column_stack(columns), clock), names=names)


def _without_padding(samples: Floats) -> Floats:
    """Drop blank lines at the ends, and those of a file that is double-spaced."""
    present = np.flatnonzero(np.isfinite(samples).any(axis=1))
    return samples[present[0] : present[-1] + 1 : max(np.gcd.reduce(np.diff(present)), 1)]


def _is_even(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(len(steps) and np.all(steps > 0) and np.mean(abs(steps / np.median(steps) - 1) < 0.3) > 0.9)


def _in_seconds(name: str) -> float:
    """Return the unit that a clock's name carries, as in "time (ms)", "time_ms" or "millis"."""
    bracketed = re.search(r"[(\[]\s*(.+?)\s*[)\]]", name)
    word = (
        bracketed[1] if bracketed else re.sub(r"^(time(stamp)?|elapsed|t(?=_))|[\W_]", "", name, flags=re.I)
    ).lower()
    unit = SECONDS.get(word) or SECONDS.get(word.removesuffix("s"))
    if bracketed and not unit:
        raise InputError(f"The unit of {name} is not known. Give times in s, ms, us, min or h.")
    return unit or 1.0


def _seconds(cells: Cells, first: int) -> Floats:
    """Return the times in the columns from `first` on: numbers, timestamps, or a date and a time apart."""
    numbered = [i for i in range(first, len(cells.text)) if is_number(cells.text[i][0])]
    if numbered:
        return cells.numbers(numbered[0], blanks=False, text=False) * _in_seconds(cells.names[numbered[0]])
    text = [
        " ".join(parts).strip()
        for parts in zip(*sorted(cells.text[first:], key=lambda c: ":" in c[0]), strict=True)
    ]
    dated = [cell if re.match(r"\d{4}-", cell) else f"2000-01-01 {cell}" for cell in text]
    moments = pd.to_datetime(
        pd.Series(dated).str.replace(",", "."), format="ISO8601", errors="coerce", utc=True
    )
    if moments.isna().any():
        row = int(moments.isna().argmax())
        raise InputError(
            f"Line {cells.lines[row]}, column {cells.names[first]}: {text[row]!r} is not a time. "
            "Give seconds, or dates as 2027-01-31 12:00:00."
        )
    seconds = (moments - moments[0]).dt.total_seconds().to_numpy()
    if dated[0] != text[0]:  # A clock with no date goes round at midnight.
        seconds = np.unwrap(seconds, period=86_400)
    return np.asarray(seconds - seconds.min())


def _on_clock(seconds: Floats, samples: Samples, name: str) -> Contents:
    """Lay samples on an even clock. Where rows are absent, the samples are missing."""
    order = np.argsort(seconds, kind="stable")
    seconds, samples = seconds[order], samples[order]
    steps = np.diff(seconds)
    if len(steps) < 2:
        return Contents(samples)
    uneven = InputError(
        f"The times in {name} repeat or are not evenly spaced. Save them with more digits, resample the "
        "signal, or give --rate."
    )
    if not np.all(steps > 0):
        raise uneven
    # Times are rounded when saved, so the mean of the ordinary steps is truer than any one of them.
    usual = steps[steps < 1.75 * np.median(steps)].mean()
    ticks = np.r_[0, np.cumsum(np.maximum(np.round(steps / usual), 1))]
    check_limit("samples", ticks[-1] * samples.shape[1])
    step, origin = np.polyfit(ticks, seconds - seconds[0], 1)
    if np.abs(seconds - seconds[0] - origin - step * ticks).max() > step / 2:
        raise uneven
    laid = np.full((int(ticks[-1]) + 1, samples.shape[1]), np.nan, np.result_type(samples, float))
    laid[ticks.astype(int)] = samples
    rate = float(f"{1 / step:.10g}")
    return Contents(
        laid,
        rate,
        seconds[0],
        notes=[
            f"The rate, {rate:.7g} Hz, comes from the times in {name}, "
            "read as seconds unless it says otherwise."
        ],
    )
