"""Recordings from sound files, EDF files, arrays and tables."""

import math
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from pathlib import Path

import numpy as np

from ..core.diagnostics import note
from ..core.errors import InputError, about, check_positive, expecting
from ..core.files import Source
from ..core.limits import check_limit
from ..core.types import AnyPath, Floats, Samples
from ..io import arrays, audio, biosignals, clocks, guano, units
from ..io.arrays import Variable
from ..io.numbers import is_number
from ..io.tables import Cells, key_of, read_table
from .recording import FEWEST, InFile, OnDisk, Recording

RATE_NAMES = ("fs", "sr", "srate", "sfreq", "rate", "samplerate", "samplingrate", "samplingfrequency")
FORMATS = "sound (WAV, FLAC, Ogg, MP3, AIFF), EDF, BDF, NumPy, MATLAB, HDF5, netCDF, or a table of samples"
MOST_HELD = 1 << 25  # Samples of sound. More are left on disk, where `events` reads them a block at a time.
Channels = int | str | list[int | str] | None


@dataclass
class Contents:
    """What a file holds, before the user's choices are applied."""

    samples: Samples  # (time, channel)
    rate: float | None = None
    start: float = 0.0
    names: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    channels: list[int] = field(default_factory=list)  # Those that were chosen.


def read(
    path: AnyPath,
    *,
    rate: float | None = None,
    channel: Channels = None,
    start: float | None = None,
    stop: float | None = None,
    variable: str | None = None,
) -> Recording:
    """Read sound (WAV, FLAC, OGG, MP3), EDF or BDF, an array (.npy, .npz, .mat, HDF5, netCDF) or a table.

    Parameters
    ----------
    path
        The file.
    rate
        Samples a second. It replaces any rate that the file gives.
    channel
        Which to keep, by number from 0 or by name. A time column is not a channel.
    start
        Begin here, in seconds on the file's own clock, or in samples if there is no rate.
    stop
        End here.
    variable
        Which array, where the file holds several.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    with about(path.name), expecting(FORMATS):
        check_positive(rate=rate)
        header_rate = on_disk = None
        if suffix in audio.SUFFIXES:
            length, count, header_rate, can_seek = audio.audio_layout(path)
            own_rate, notes = (header_rate, []) if rate else guano.true_rate(path, header_rate)
            span, places = _span(length, rate or own_rate, 0.0, start, stop), _places(channel, count, [])
            stored = OnDisk(
                partial(audio.read_audio, path.absolute(), channels=places), range(length)[span], len(places)
            )
            if can_seek and math.prod(stored.shape) > MOST_HELD:
                on_disk = stored
            found = Contents(stored[: 0 if on_disk else None], own_rate, notes=[*notes], channels=places)
        else:
            if suffix in biosignals.SUFFIXES:
                found = _biosignals(path, channel)
            else:
                found = _array(path, variable, rate) if suffix in arrays.SUFFIXES else _table(path, rate)
                if channel is not None:
                    found.channels = _places(channel, found.samples.shape[1], found.names)
                    found.samples = found.samples[:, found.channels]
            span = _span(len(found.samples), rate or found.rate or 1.0, found.start, start, stop)
            found.samples = found.samples[span]
        if channel is not None:
            found.notes.append(note("channel", f"Read channel {', '.join(map(str, _as_list(channel)))}."))
        if rate and found.rate and not np.isclose(rate, found.rate, rtol=1e-3):
            found.notes.append(
                note(
                    "rate-replaced",
                    f"The rate given, {rate:g} Hz, replaces the file's own {found.rate:g} Hz.",
                )
            )
        rate = rate or found.rate
        return Recording(
            on_disk or (found.samples[:, 0] if found.samples.shape[1] == 1 else found.samples),
            rate,
            start=found.start + span.start / (rate or 1.0),
            notes=tuple(found.notes),
            source=Source.of(path),
            in_file=InFile(
                found.start, rate / header_rate if rate and header_rate else 1.0, tuple(found.channels)
            ),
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


def _as_list(channel: Channels) -> list[int | str | None]:
    return list(channel) if isinstance(channel, list | tuple) else [channel]


def _places(channel: Channels, count: int, names: list[str]) -> list[int]:
    if channel is None:
        return list(range(count))
    places = {str(place): place for place in range(count)}
    places |= {name.lower(): place for place, name in enumerate(names) if not name.isdigit()}
    wanted = [str(name).lower() for name in _as_list(channel)]
    if unknown := [name for name in wanted if name not in places]:
        raise InputError(f"There is no channel {unknown[0]!r}. Choose from: {', '.join(places)}.")
    return [places[name] for name in wanted]


def _biosignals(path: Path, channel: Channels) -> Contents:
    signals = biosignals.list_signals(path)
    places = _places(channel, len(signals), [one.name for one in signals])
    chosen = [signals[place] for place in places]
    if len(rates := {signal.attributes["rate"] for signal in chosen}) != 1:
        listed = ", ".join(f"{signal.name} at {signal.attributes['rate']:g} Hz" for signal in chosen)
        raise InputError(
            f"The signals do not share one rate: {listed or 'there are none'}. Choose with --channel."
        )
    check_limit("samples", sum(signal.size for signal in chosen))
    return Contents(np.column_stack([signal.read() for signal in chosen]), rates.pop(), channels=places)


def _array(path: Path, name: str | None, rate: float | None) -> Contents:
    variables = arrays.list_variables(path)
    series = [v for v in variables if not v.ragged and v.size >= FEWEST and sum(n > 1 for n in v.shape) <= 2]
    times = [v for v in series if len(series) > 1 and v.size == max(v.shape) and _is_clock(v)]
    signals = [v for v in series if v not in times and not v.is_time]
    chosen = arrays.choose(variables, variables if len(variables) == 1 else signals, name, "a signal")
    check_limit("samples", chosen.size)
    if chosen.ragged or chosen.is_time or sum(side > 1 for side in chosen.shape) > 2:
        raise InputError(f"{chosen} is not a signal: it must hold numbers, as (time,) or (time, channel).")
    times = _nearest([v for v in times if v.size in chosen.shape and v is not chosen], chosen)
    times = [v for v in times if v.own_name in chosen.axes] or times
    found = Contents(_time_first(chosen, [v.size for v in times]))
    if len(variables) > 1:
        found.notes.append(note("variable", f"Read the variable {chosen.name}."))
    stated = _stated_rates(chosen, variables)
    if np.isnan(list(stated.values())).any() and not rate:
        raise InputError(f"The unit of {', '.join(stated)} is not known. Give the rate in hertz with --rate.")
    if len(set(stated.values())) > 1 and not rate:
        listed = ", ".join(f"{source} is {value:g}" for source, value in stated.items())
        raise InputError(f"Several numbers could be the rate: {listed}. Give it with --rate.")
    if len(set(stated.values())) == 1 and np.isfinite(sum(stated.values())):
        source, found.rate = stated.popitem()
        found.notes.append(note("rate", f"The rate is {source}."))
    elif times:
        seconds = clocks.in_seconds(times[0].read().ravel(), times[0].own_name, times[0].unit)
        _lay_on_clock(found, seconds, times[0].name, rate)
    return found


def _is_clock(variable: Variable) -> bool:
    if variable.is_time or " since " in (variable.unit or ""):
        return True
    return clocks.names_time(variable.own_name) and clocks.runs_one_way(
        variable.read().real.ravel().astype(float)
    )


def _nearest(variables: list[Variable], signal: Variable) -> list[Variable]:
    """Return those in the signal's own group or struct, or else in the nearest that has any."""

    def shared(variable: Variable) -> int:
        return len(variable.group) if f"{signal.group}/".startswith(f"{variable.group}/".lstrip("/")) else -1

    return [variable for variable in variables if shared(variable) == max(map(shared, variables))]


def _time_first(signal: Variable, clock_sizes: list[int]) -> Samples:
    """Time is the axis so named, or else the one as long as the clock, or else the longer."""
    axes = signal.axes or [""] * len(signal.shape)
    claims = [
        (clocks.names_time(name), side in clock_sizes, side)
        for name, side in zip(axes, signal.shape, strict=True)
    ]
    samples = np.atleast_1d(signal.read())
    samples = np.moveaxis(samples, claims.index(max(claims)) if claims else 0, 0)
    return samples.reshape(len(samples), -1)


def _stated_rates(signal: Variable, variables: list[Variable]) -> dict[str, float]:
    """Return the rates that the signal's attributes give, or else the scalars nearest to it."""

    def in_hertz(name: str, value: float, unit: str | None = None) -> float:
        own = units.split(name)[1]
        # A variable's `units` may be those of its whole group, such as volts.
        return value * (units.size_of(unit, "frequency") or units.size_of(own or "Hz", "frequency") or np.nan)

    scalars = [v for v in variables if v.size == 1 and not v.ragged and key_of(v.own_name) in RATE_NAMES]
    return {
        f"the attribute {name}": in_hertz(name, float(value))
        for name, value in signal.attributes.items()
        if key_of(name) in RATE_NAMES
        and (isinstance(value, Real) or str(value).replace(".", "", 1).isdigit())
    } or {
        f"the variable {v.name}": in_hertz(v.own_name, float(v.read().real.item()), v.unit)
        for v in _nearest(scalars, signal)
    }


def _table(path: Path, rate: float | None) -> Contents:
    table = read_table(path)
    written = [
        i for i, cell in enumerate(table.head()[0]) if not is_number(cell) and clocks.is_written_time(cell)
    ]
    places = [i for i in table.numeric_columns() if i not in written]
    # With no clock, a blank line may be a missing sample, and dropping it would shift all that follow.
    cells = table.cells(places + written, keep_blank=len(table.names) == 1)
    columns = {i: cells.numbers(i, text=False) for i in range(len(places))}
    timed = [i for i in columns if clocks.names_time(cells.names[i]) and clocks.runs_one_way(columns[i])]
    if len(timed) > 1 or written:  # Beside a true time column, T is a temperature.
        timed = [i for i in timed if key_of(cells.names[i]) != "t"] or ([] if written else timed[:1])
    # Rows in no order leave only the name to go by.
    timed = timed or [i for i in columns if key_of(cells.names[i]) in ("time", "timestamp") and not written]
    channels = [i for i in columns if i not in timed]
    if len(channels) > 1 and _is_even(columns[channels[0]]):
        if np.all(np.diff(columns[channels[0]]) == 1) and not units.parse(table.unit(places[channels[0]])):
            channels.pop(0)  # Row numbers, which give no rate.
        elif not timed and not written:
            timed = [channels.pop(0)]
    if not channels:
        raise InputError("There is a column of times, but none of samples.")
    found = Contents(
        np.column_stack([columns[i] for i in channels]), names=[cells.names[i] for i in channels]
    )
    if timed:
        finest = max(timed, key=lambda i: len(np.unique(columns[i])))
        seconds = clocks.in_seconds(cells.numbers(finest, blanks=False), cells.names[finest])
        _lay_on_clock(found, seconds, f"column {cells.names[finest]}", rate)
    elif written:
        _lay_on_clock(found, _written_times(cells, len(places)), f"column {cells.names[len(places)]}", rate)
    else:
        found.samples = _without_padding(found.samples)
    return found


def _without_padding(samples: Floats) -> Floats:
    """Drop blank lines at the ends, and those of a file that is double-spaced."""
    present = np.flatnonzero(np.isfinite(samples).any(axis=1))
    return samples[present[0] : present[-1] + 1 : max(np.gcd.reduce(np.diff(present)), 1)]


def _is_even(values: Floats) -> bool:
    """Say whether a column rises steadily, as a clock does even when its times are rounded."""
    steps = np.diff(values)
    strides = np.diff(values[::4])
    return bool(
        len(strides) and np.all(steps > 0) and np.mean(abs(strides / np.median(strides) - 1) < 0.3) > 0.8
    )


def _written_times(cells: Cells, first: int) -> Floats:
    """Return the seconds in the columns from `first` on: whole timestamps, or a date and a time apart."""
    columns = sorted(cells.text[first:], key=lambda column: ":" in column[0])
    is_apart = ":" not in columns[0][0] and ":" in columns[-1][0][:3]
    text = list(map(" ".join, zip(columns[0], columns[-1], strict=True))) if is_apart else columns[-1]
    seconds = clocks.written_in_seconds(text)
    if np.isnan(seconds).any():
        row = int(np.isnan(seconds).argmax())
        raise InputError(
            f"Line {cells.lines[row]}, column {cells.names[first]}: {text[row]!r} is not a time. "
            "Give seconds, or dates as 2027-01-31 12:00:00."
        )
    return seconds


def _lay_on_clock(found: Contents, seconds: Floats, name: str, rate: float | None) -> None:
    if len(seconds) > 2:
        found.samples, found.rate, found.start, said = clocks.on_even_clock(
            seconds, found.samples, name, rate
        )
        found.notes.append(said)
