"""One row for each call in a recording, with its contour."""

from bisect import bisect, insort
from collections.abc import Callable
from operator import attrgetter

import numpy as np
import xarray as xr

from ...core.diagnostics import note
from ...core.display import summary_table
from ...core.errors import InputError, check_positive
from ...core.result import UNNAMED, variable, with_interval
from ...core.threads import one_blas_thread
from ..recording import Band, Recording, checked
from ..result import Result, completed, window_note
from ..timefreq.baseband import SILENT, Standardised
from . import network
from .detection import Call, find_calls

RUNGS, RUNG = 6, 4  # The ladder of windows, each this many times longer than the last.
FEWEST_FRAMES = 32
COLUMNS_HEARD = (6, 40)  # Lower calls are better seen under the next window, and higher under the last.
DIP = 2  # Frames. A pause so brief is a dip within a call. Without it, a finch's F1 falls from 0.97 to 0.90.
SURE = 0.8  # The mean chance over its frames at which a region is a call. It gives drawn calls the best F1.


def events(
    recording: Recording,
    *,
    band: Band | None = None,
    window: float | None = None,
    min_duration: float = 0.0,
    min_gap: float = 0.0,
    min_level: float | None = None,
) -> Result:
    """List the calls in a recording, without their harmonics and echoes. It needs no settings.

    A network marks where calls lie, under windows that are the longer the lower the calls are.

    Parameters
    ----------
    recording
        Any number of channels that share the calls.
    band
        List only what lies between these two frequencies, in hertz.
    window
        Use only the Gaussian window of this standard deviation, in seconds, or of 32 samples if that is
        longer. It sees up to 16 / window hertz.
    min_duration
        Leave out calls that are shorter than this, in seconds.
    min_gap
        Join calls in one band that are parted by less than this, in seconds.
    min_level
        Leave out calls whose `level` is under this, in decibels over an amplitude of 1.

    Returns
    -------
    Result
        Its data hold `start`, `stop`, `duration`, `frequency_min`, `frequency_max`, `frequency_peak`,
        `level`, `snr`, `presence` and `channel` over `event`, and the contours end to end over `point`.
        A rasp has no contour. `duration` is the direct sound's, while `stop` also takes in the reflections
        that overlap it.
    """
    settings = {name: value for name, value in locals().items() if name != "recording"}
    limits = checked(recording).in_cycles(band)
    check_positive(min_duration=min_duration, min_gap=min_gap, or_zero=True)
    if min_level is not None and not np.isfinite(min_level):
        raise InputError(f"min_level is {min_level}; it must be a number of decibels.")
    samples = Standardised.of(recording.stored)
    if not samples.scale:
        raise InputError(SILENT)
    with one_blas_thread():
        calls = _under_each_window(samples, widths := _widths(recording, window), limits)
    gain = samples.scale * (1 + recording.is_real)
    least_power = 0 if min_level is None else (10 ** (min_level / 20) / gain) ** 2
    calls = _joined([call for call in calls if call.power >= least_power], min_gap * recording.clock)
    calls = [call for call in calls if call.stop - call.start >= min_duration * recording.clock]
    data = _table(calls, recording, gain)
    (seconds, hertz), none = recording.units, (np.nan, np.nan)
    rows: dict[str, tuple[object, ...]] = {"events": (data.sizes["event"], *none, "1", "how many calls")}
    notes = [window_note(recording, widths[0])] if window else []
    if data.sizes["event"]:
        for name, unit in [("duration", seconds), ("frequency_peak", hertz), ("snr", "dB")]:
            rows[name] = (float(data[name].median()), *none, unit, f"median {data[name].long_name}")
    else:
        notes.append(note("no-event", "No call stands out. A sound that never stops counts as noise."))
    # The picture's window suits the calls' frequency, and is long enough that none falls between its frames.
    usual = float(abs(data.frequency_peak).median()) / recording.clock if data.sizes["event"] else 0.1
    shown = max(min(4 / (usual + 1e-9), len(recording) / 50), min(len(recording) // 3000, 2048), 4)
    return completed("events", recording, summary_table(rows), data, (shown, limits), notes, settings)


def _under_each_window(samples: Standardised, widths: list[int], band: Band) -> list[Call]:
    """List each call once: as the shortest window that resolves it shows it, and by its main harmonic."""
    calls: list[Call] = []
    for width in widths:
        spectrogram = network.spectrogram_for(samples, width, band[0])
        highest = band[1] if width == widths[0] else COLUMNS_HEARD[1] / spectrogram.bins
        if highest > band[0]:
            found = _joined(find_calls(spectrogram, band), DIP * spectrogram.hop)
            found = [call for call in found if call.chances.mean() > SURE and call.peak <= highest]
            calls += _each_once(found, Call.is_reflection_of)
    calls.sort(key=lambda call: (abs(call.peak) * call.bins < COLUMNS_HEARD[0], call.bins))
    calls = _each_once(calls, Call.is_another_view_of)
    # A line an octave up must be twice as strong, to be the call and not its overtone.
    calls.sort(key=lambda call: call.peak**2 / (call.power * (call.stop - call.start)))
    return _each_once(calls, Call.is_locked_to)


def _widths(recording: Recording, window: float | None) -> list[int]:
    """Return the windows in samples. Complex samples hold twice the band, and get only the shortest."""
    check_positive(window=window)
    shortest = network.SHORTEST_WIDTH // (1 if recording.is_real else 2)
    if window:
        return [max(round(window * recording.clock), shortest)]
    ladder = [shortest * RUNG**rung for rung in range(1, RUNGS * recording.is_real)]
    return [shortest, *(width for width in ladder if 2 * width * FEWEST_FRAMES <= len(recording))]


def _joined(calls: list[Call], gap: float) -> list[Call]:
    """Join each call to one in its band that ends at most `gap` samples before it."""
    joined: list[Call] = []
    recent: list[int] = []
    for call in calls:
        recent = [place for place in recent if joined[place].stop >= call.start - gap]
        if heads := [place for place in recent if joined[place].comes_before(call)]:
            joined[heads[0]] = joined[heads[0]].followed_by(call)
        else:
            recent.append(len(joined))
            joined.append(call)
    return joined


def _each_once(ranked: list[Call], repeats: Callable[[Call, Call], bool]) -> list[Call]:
    """Drop each call that repeats a better one, then or just before. Return the rest in order of time."""
    kept: list[Call] = []
    reach, start = 0.0, attrgetter("start")
    for call in ranked:
        near = kept[bisect(kept, call.start - reach, key=start) : bisect(kept, call.stop, key=start)]
        if not any(repeats(call, other) for other in near):
            insort(kept, call, key=start)
            reach = max(reach, 3 * (call.stop - call.start))
    return kept


def _table(calls: list[Call], recording: Recording, gain: float) -> xr.Dataset:
    """`gain` turns the root of a cell's power into an amplitude."""
    (seconds, hertz), clock, in_file = recording.units, recording.clock, recording.in_file
    times = np.reshape([(call.start, call.stop, call.stop + call.ringing) for call in calls], (-1, 3))
    start, direct_stop, stop = times.T.clip(0, len(recording)) / clock
    stop = stop.clip(max=np.r_[start, np.inf][start.searchsorted(direct_stop)])  # Not into the next call.
    bands = [call.contour[1] if call.contour.size else call.band for call in calls]
    channels = in_file.channels or range(recording.stored.shape[1])
    numbers = 1 + np.arange(len(calls))
    columns = {
        "start": (recording.start + start, seconds, "time at which the call begins"),
        "stop": (recording.start + stop, seconds, "time at which it ends, with its early reflections"),
        "duration": (direct_stop - start, seconds, "duration of the direct sound"),
        "frequency_min": ([clock * min(band) for band in bands], hertz, "lowest frequency"),
        "frequency_max": ([clock * max(band) for band in bands], hertz, "highest frequency"),
        "frequency_peak": ([clock * call.peak for call in calls], hertz, "frequency at the loudest moment"),
        "level": ([20 * np.log10(gain * call.power**0.5) for call in calls], "dB", "peak amplitude, over 1"),
        "snr": ([10 * np.log10(call.snr) for call in calls], "dB", "peak over the noise"),
        "presence": ([call.chances.mean() for call in calls], "1", "mean probability that it is a call"),
    }
    arrays = {
        name: variable("event", np.array(row, float), *words) for name, (row, *words) in columns.items()
    }
    loudest = np.array([channels[call.channel] for call in calls], int)
    time, *frequency, power = np.concatenate([np.empty((5, 0)), *(call.contour for call in calls)], axis=1)
    owners = np.repeat(numbers, [call.contour.shape[1] for call in calls])
    arrays |= {
        "channel": variable("event", loudest, "1", "loudest channel, from 0"),
        "contour_event": variable("point", owners, "1", "number of the event"),
        "contour_time": variable("point", recording.start + time / clock, seconds, "time"),
        "contour_amplitude": variable("point", gain * np.sqrt(power), UNNAMED, "amplitude"),
        **with_interval("contour_frequency", "point", clock * np.array(frequency), hertz, "frequency"),
        "file_origin": variable((), in_file.origin, seconds, "time of the file's first sample"),
        "file_expansion": variable((), in_file.expansion, "1", "true rate over that in the file's header"),
    }
    return xr.Dataset(arrays, {"event": variable("event", numbers, "1", "number of the event")})
