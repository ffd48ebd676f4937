"""Frequency alone, for signals too messy to be split into waveforms."""

from typing import Any

import numpy as np

from ...core.diagnostics import note, warning
from ...core.errors import InputError, check_positive, check_whole
from ...core.result import variable
from ...core.threads import in_threads, one_blas_thread, spans, widened
from ...core.types import Floats
from ..model.cells import FAINT
from ..recording import Band, Recording, checked
from ..result import Modes, Result, assemble, window_note
from ..timefreq import spectrogram
from ..timefreq.baseband import check_not_silent, to_baseband
from ..timefreq.windows import given_spread
from . import chain
from .readings import read_peaks, refined
from .views import SWITCH, View, clearest_view

CELLS, OVERLAP = 500_000, 200  # Of a block, and the frames over which the chain forgets its start.
MOST_FRAMES = 400_000  # In a result.
MOST_RIDGES = 20


def track(
    recording: Recording,
    *,
    count: int = 1,
    band: Band | None = None,
    interference: Recording | None = None,
    window: float | None = None,
    slew: float | None = None,
) -> Result:
    """Follow the frequency of the clearest ridges, with 95 % intervals, through noise and silences.

    `presence` is the probability that a ridge is there. Below a half, its frequency is NaN.

    Parameters
    ----------
    recording
        Any number of channels that share the ridges.
    count
        How many ridges. They are numbered from the lowest.
    band
        Look only between these two frequencies, in hertz.
    interference
        A recording made at the same time of what disturbs the signal, such as an accelerometer's.
    window
        The standard deviation of the Gaussian window, in seconds. Otherwise the data choose.
    slew
        The fastest that a frequency can change, in hertz a second. Otherwise the data choose.
    """
    settings = {
        "count": count,
        "band": band,
        "interference": interference and (interference.source.name or "given"),
        "window": window,
        "slew": slew,
    }
    limits = checked(recording).in_cycles(band)
    check_whole("count", count, 1, MOST_RIDGES)
    check_positive(slew=slew)
    if interference is not None:
        layouts = [(len(one), one.clock, one.is_real) for one in (recording, checked(interference))]
        if layouts[0][::2] != layouts[1][::2] or (interference.rate and layouts[0] != layouts[1]):
            raise InputError(
                f"The interference must match the recording in length, rate and kind: {interference!r}."
            )
    # The noise is measured beside the band too, and a short window sees there anyway.
    (lowest, highest), width = recording.in_cycles(None), limits[1] - limits[0]
    around = max(limits[0] - width, lowest), min(limits[1] + width, highest)
    with one_blas_thread():
        base = to_baseband(recording.channels, around)
        check_not_silent(base)
        other = to_baseband(interference.channels, around) if interference else None
        inner = base.inner(limits)
        rate = slew and slew * (base.factor / recording.clock) ** 2
        view, step = clearest_view(base, other, inner, given_spread(window, recording, base), rate, count)
        steps = view.steps(rate)
        decimation = 1 + len(view.centres) // MOST_FRAMES
        blocks = spans(len(view.centres), max(CELLS // view.bins, 4 * OVERLAP))
        found = np.concatenate(
            in_threads(
                lambda b: _follow(view, steps[steps >= step], count, b, decimation), blocks, "Tracking"
            ),
            axis=2,
        )
    first = spectrogram.frequencies(view.bins, base.is_real)[view.seen.start]
    found[:3] = base.outer(first + found[:3] / view.bins).clip(*limits)
    found[3] *= base.scale * (1 + base.is_real)
    times = range(0, len(base.samples) * base.factor, view.centres.step * decimation * base.factor)
    return as_result("track", recording, times, found, view.spread * base.factor, limits, settings)


def as_result(
    method: str,
    recording: Recording,
    times: range,
    found: Floats,
    spread: int,
    band: Band,
    settings: dict[str, Any],
) -> Result:
    """Assemble ridges from their frequency, its two ends, amplitude and presence, each (ridge, frame)."""
    present = found[4] >= 0.5
    presence = variable(("mode", "time"), found[4], "1", "probability that the ridge is there")
    modes = Modes(
        times, np.where(present, found[:3], np.nan), found[3] * present, extra={"presence": presence}
    )
    notes = [window_note(recording, spread)]
    if not present.any():
        notes.append(warning("no-mode", "Nothing stands out from the noise, so there is no frequency."))
    elif not present.all():
        notes.append(note("silence", f"There is no frequency for {1 - present.mean():.0%} of the time."))
    return assemble(method, recording, modes, spread, band, notes, settings)


def _follow(view: View, steps: Floats, count: int, block: slice, decimation: int) -> Floats:
    """Return each ridge's column, its two ends, its magnitude and its presence, in a block of frames."""
    wide, inner = widened(block, OVERLAP, len(view.centres))
    centres, width = view.centres[wide], view.ridge_width
    power, noise, clearness = view.cells(centres)
    recorded = view.base.present[centres.start : centres.stop : centres.step].any(axis=1)
    ridges, columns = [], np.arange(power.shape[1], dtype=np.float32)
    for ridge in range(count):
        logs = view.log_ratio(clearness)[:, view.inside]
        # The clearest ridge set the pace. The others may be quicker.
        step = steps[np.argmax(chain.evidence(logs, steps, SWITCH)) if ridge else 0]
        path = chain.follow(logs, step, SWITCH)
        # Once a ridge is known to be strong, a stretch in which it is faint is more likely a silence.
        along = clearness[
            np.arange(len(centres)),
            view.inside.start
            + np.round(path.median).astype(int).clip(0, view.inside.stop - view.inside.start - 1),
        ]
        if (strength := float(np.quantile(along, 0.75)) / 2) > 2 * FAINT:
            path = chain.follow(view.log_ratio(clearness, strength)[:, view.inside], step, SWITCH)
        places, presence = np.array(path[:3]) + view.inside.start, path.presence * recorded
        reading = read_peaks(power, noise, places[0], width)
        ends = refined(places, reading, presence >= 0.5, width, view.spread / centres.step)
        ridges.append([*ends, np.sqrt(reading.power), presence])
        if ridge + 1 < count:  # What one ridge explains is noise to the next.
            distance = (columns - ends[0, :, None].astype(np.float32)) / np.float32(3.5 * width)
            clearness = np.where(
                (abs(distance) < 1) & (presence >= 0.5)[:, None], np.minimum(clearness, 1), clearness
            )
    found = np.stack(ridges, axis=1)[..., -block.start % decimation + inner.start : inner.stop : decimation]
    return _in_order(found)


def _in_order(found: Floats) -> Floats:
    """Number the ridges from the lowest. One that is absent is placed between its last and next sightings."""
    frames, places = np.arange(found.shape[2]), np.full(found.shape[1:], np.inf)
    for place, column, present in zip(places, found[0], found[4] >= 0.5, strict=True):
        if present.any():
            place[:] = np.interp(frames, frames[present], column[present])
    return np.take_along_axis(found, np.argsort(places, axis=0)[None], axis=1)
