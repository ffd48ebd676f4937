"""One row for each call in a recording, with its contour."""

import numpy as np
import xarray as xr

from ...core.diagnostics import note
from ...core.display import summary_table
from ...core.result import UNNAMED, variable, with_interval
from ...core.threads import in_threads, one_blas_thread, spans
from ..model.cells import noise_colour
from ..recording import Band, Recording, checked
from ..result import Result, completed, window_note
from ..timefreq.baseband import Baseband, check_not_silent, to_baseband
from ..timefreq.windows import given_spread
from .channels import loudest_channels
from .joining import joined
from .regions import Listener, Sound

CELLS = 4_000_000  # A unit of cost: of a block, over which the noise is taken as steady.
SPREADS, FIRST_SPREAD = (8, 16, 32, 64, 128, 256, 512, 1024), 32
SURVEYED, MOMENTS = 20_000, 12  # Units of cost: frames in which calls are sought to choose the window on.
NEARLY = 0.75  # Of windows this nearly the best, the shortest follows changes best.


def events(recording: Recording, *, band: Band | None = None, window: float | None = None) -> Result:
    """List the calls in a recording, each with its harmonics and echoes joined. It needs no settings.

    Parameters
    ----------
    recording
        Any number of channels that share the calls.
    band
        Look only between these two frequencies, in hertz.
    window
        The standard deviation of the Gaussian window, in seconds. Otherwise the data choose.

    Returns
    -------
    Result
        Its data hold `start`, `stop`, `duration`, `frequency_min`, `frequency_max`, `frequency_peak`, `level`
        and `snr` over `event`, and all the contours end to end over `point`.
    """
    limits = checked(recording).in_cycles(band)
    with one_blas_thread():
        base = to_baseband(recording.channels, limits)
        check_not_silent(base)
        listener = Listener(base, given_spread(window, recording, base) or _clearest_spread(base))
        blocks = spans(len(listener.centres), max(2 * CELLS // listener.bins, 1000))
        sounds = [sound for found in in_threads(listener.sounds, blocks, "Listening") for sound in found]
    data = _table(joined(sounds, listener.spread), listener, recording)
    in_file = recording.in_file
    data["channel"] = variable("event", loudest_channels(data, recording), "1", "loudest channel, from 0")
    data["file_origin"] = variable((), in_file.origin, recording.units[0], "time of the file's first sample")
    data["file_expansion"] = variable((), in_file.expansion, "1", "true rate over that in the file's header")
    (seconds, hertz), none = recording.units, (np.nan, np.nan)
    rows: dict[str, tuple[object, ...]] = {"events": (data.sizes["event"], *none, "1", "how many calls")}
    for name, unit in [("duration", seconds), ("frequency_peak", hertz), ("snr", "dB")] * bool(sounds):
        rows[name] = (float(data[name].median()), *none, unit, f"median {data[name].long_name}")
    spread = listener.spread * base.factor
    notes = [window_note(recording, spread)]
    if not sounds:
        notes.append(note("no-event", "No call stands out. A sound that never stops counts as noise."))
    shown = max(
        spread, min(len(recording) // 3000, 2048)
    )  # So that no call falls between the picture's frames.
    settings = {"band": band, "window": window}
    return completed("events", recording, summary_table(rows), data, (shown, limits), notes, settings)


def _clearest_spread(base: Baseband) -> int:
    """Find a few of the clearest moments, and return the window in which they stand highest over the
    noise.
    """
    length = len(base.samples)
    spreads = [s for s in SPREADS if s <= length / 60 and s * (base.band[1] - base.band[0]) > 2] or [
        SPREADS[0]
    ]
    survey = Listener(base, min(FIRST_SPREAD, spreads[-1]))
    centres = range(0, length, max(2 * survey.spread, length // SURVEYED))
    power = np.concatenate([survey.power(centres[some]) for some in spans(len(centres), 200)])
    noise = noise_colour(power, 3) + 1e-8 * power.max()
    height = (power / noise).max(axis=1)
    tops = [
        part.start + int(np.argmax(height[part])) for part in spans(len(height), len(height) // MOMENTS + 1)
    ]
    moments = [centres[top] for top in tops if height[top] >= np.median(height[tops])]
    scores = []
    for listener in (Listener(base, spread) for spread in spreads):
        floor = np.interp(listener.frequencies[listener.columns], survey.frequencies[survey.columns], noise)
        peaks = [(listener.power(range(moment, moment + 1)) / floor).max() for moment in moments]
        scores.append(listener.spread * np.exp(np.mean(np.log(np.add(peaks, 1e-30)))))
    return spreads[int(np.argmax(np.array(scores) >= NEARLY * max(scores)))]


def _table(calls: list[Sound], listener: Listener, recording: Recording) -> xr.Dataset:
    base, (seconds, hertz) = listener.base, recording.units
    tick, half = base.factor / recording.clock, listener.centres.step / 2
    contours = [base.outer(call.frequency) * recording.clock for call in calls]
    start = tick * np.array([call.start - half for call in calls])
    stop = tick * np.array([call.stop + half for call in calls])
    gain = base.scale * (1 + base.is_real)
    peaks = [contour[0, call.magnitude.argmax()] for call, contour in zip(calls, contours, strict=True)]
    columns = {
        "start": (recording.start + start, seconds, "time at which the call begins"),
        "stop": (recording.start + stop, seconds, "time at which it ends"),
        "duration": (stop - start, seconds, "duration"),
        "frequency_min": ([contour[0].min() for contour in contours], hertz, "lowest frequency"),
        "frequency_max": ([contour[0].max() for contour in contours], hertz, "highest frequency"),
        "frequency_peak": (peaks, hertz, "frequency at the loudest moment"),
        "level": ([20 * np.log10(gain * c.magnitude.max()) for c in calls], "dB", "peak amplitude, over 1"),
        "snr": ([10 * np.log10(call.clearness) for call in calls], "dB", "peak over the noise"),
    }
    numbers = 1 + np.arange(len(calls))
    points = {
        "contour_event": (np.repeat(numbers, [len(call.time) for call in calls]), "1", "number of the event"),
        "contour_time": (
            recording.start + tick * np.concatenate([[], *(c.time for c in calls)]),
            seconds,
            "time",
        ),
        "contour_amplitude": (
            gain * np.concatenate([[], *(c.magnitude for c in calls)]),
            UNNAMED,
            "amplitude",
        ),
    }
    frequency = np.concatenate([np.empty((3, 0)), *contours], axis=1)
    arrays = {
        name: variable("event", np.array(values, float), *words) for name, (values, *words) in columns.items()
    }
    arrays |= {name: variable("point", *parts) for name, parts in points.items()}
    arrays |= with_interval("contour_frequency", "point", frequency, hertz, "frequency")
    return xr.Dataset(arrays, {"event": variable("event", numbers, "1", "number of the event")})
