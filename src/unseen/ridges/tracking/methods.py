"""Frequency alone, for signals too messy to be split into waveforms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core.diagnostics import Diagnostic, note, warning
from ...core.errors import InputError, check_positive, check_whole
from ...core.result import variable
from ...core.threads import in_threads, one_blas_thread, spans, widened
from ...core.types import Floats
from ..model.readings import Estimate, Reading, read_peaks
from ..recording import Band, Recording, checked
from ..result import Modes, Result, assemble, window_note
from ..timefreq.baseband import Baseband, check_not_silent, to_baseband
from ..timefreq.windows import LADDER, given_spread
from .evidence import RidgeEvidence
from .learning import Model, best_window, each_alone, learned_model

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

    A hidden Markov chain runs over frequency, slope and silence. `presence` is the probability that a ridge
    is there. Below a half, its frequency is NaN.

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

    Returns
    -------
    Result
        Its data hold `frequency`, `amplitude` and `presence`, over `mode` and `time`.
    """
    settings = {name: value for name, value in locals().items() if name != "recording"}
    settings["interference"] = interference and (interference.source.name or "given")
    limits = checked(recording).in_cycles(band)
    check_whole("count", count, 1, MOST_RIDGES)
    check_positive(slew=slew)
    if interference is not None:
        is_alike = (len(checked(interference)), interference.is_real) == (len(recording), recording.is_real)
        if not is_alike or (interference.rate and interference.clock != recording.clock):
            raise InputError(f"The interference must match in length, rate and kind: {interference!r}.")
    # The noise is measured beside the band too, and a short window sees there anyway.
    (lowest, highest), width = recording.in_cycles(None), limits[1] - limits[0]
    width = max(width, 50 / len(recording))  # Over 25 ridges wide, under the longest window.
    around = max(limits[0] - width, lowest), min(limits[1] + width, highest)
    with one_blas_thread():
        base = to_baseband(recording.channels, around)
        check_not_silent(base)
        other = to_baseband(interference.channels, around) if interference else None
        rate = slew and slew * (base.factor / recording.clock) ** 2
        given = given_spread(window, recording, base)
        widths = [given] if given else _widths(base)
        ladder = [RidgeEvidence(base, other, base.inner(limits), rate, one) for one in widths]
        seen = best_window(ladder, count)
        spectrogram, model = seen.spectrogram, learned_model(seen, count)
        thinning = 1 + len(spectrogram) // MOST_FRAMES
        blocks = spans(len(spectrogram), max(CELLS // spectrogram.bins, 4 * OVERLAP))
        parts = in_threads(lambda block: _follow(seen, model, count, block, thinning), blocks, "Tracking")
    frames_per_width = seen.width / (spectrogram.hop * thinning)
    found = np.empty((5, count, len(spectrogram.centres[::thinning])))
    for ridge, rows in enumerate(np.concatenate(parts, axis=2)):
        reading, presence = Reading(*rows[3:6]), rows[6]
        estimate = Estimate.of(rows[:3], reading, spectrogram.ridge_width)
        ends = estimate.smoothed(presence >= 0.5, frames_per_width).with_ends()
        found[:3, ridge] = base.outer(spectrogram.frequencies[0] + ends / spectrogram.bins).clip(*limits)
        found[3:, ridge] = base.scale * (1 + base.is_real) * np.sqrt(reading.power), presence
    times = range(0, len(base.samples) * base.factor, spectrogram.hop * thinning * base.factor)
    return as_result("track", recording, times, found, seen.width * base.factor, limits, settings)


def as_result(
    method: str,
    recording: Recording,
    times: range,
    found: Floats,
    width: float,
    band: Band,
    settings: dict[str, Any],
    doubts: Sequence[Diagnostic] = (),
) -> Result:
    """Assemble ridges from their frequency, its two ends, amplitude and presence, each (ridge, frame)."""
    present = found[4] >= 0.5
    chance = variable(("mode", "time"), found[4], "1", "probability that the ridge is there")
    modes = Modes(times, np.where(present, found[:3], np.nan), found[3] * present, extra={"presence": chance})
    notes = [window_note(recording, width), *doubts]
    if not present.any() and not doubts:
        notes.append(warning("no-mode", "Nothing stands out from the noise, so there is no frequency."))
    elif not present.all():
        notes.append(note("silence", f"There is no frequency for {1 - present.mean():.0%} of the time."))
    return assemble(method, recording, modes, width, band, notes, settings)


def _widths(base: Baseband) -> list[int]:
    """Return the windows that resolve a few ridges in the band, and fit a dozen times into the recording."""
    breadth, longest = base.band[1] - base.band[0], len(base.samples) / 12
    fitting = [width for width in LADDER if 2.5 / breadth <= width <= longest]
    return fitting or [max(round(longest), LADDER[0])]


def _follow(seen: RidgeEvidence, model: Model, count: int, block: slice, thinning: int) -> Floats:
    """Return each ridge's path, its readings and its presence, as (ridge, row, frame)."""
    spectrogram = seen.spectrogram
    wide, inner = widened(block, OVERLAP, len(spectrogram))
    power, noise, snr = seen.cells(wide)
    recorded = seen.base.present[:: spectrogram.hop][wide].any(axis=1) & power.any(axis=1)
    ridges = []
    for alone in each_alone(seen, snr, model, count):
        path = model.path(seen, alone)
        places = np.array(path[:3]) + seen.columns.start
        reading = read_peaks(power, noise, places[0], spectrogram.ridge_width)
        ridges.append([*places, *reading, path.presence * recorded])
    return np.array(ridges)[..., -block.start % thinning + inner.start : inner.stop : thinning]
