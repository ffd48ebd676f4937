"""The default method: every mode's waveform, amplitude and frequency, and how many there are."""

from dataclasses import replace

import numpy as np

from ...core.diagnostics import Diagnostic, note, warning
from ...core.errors import check_whole
from ...core.runs import Run, Runs
from ...core.threads import one_blas_thread
from ..model.intervals import MIDDLE_LOW_HIGH
from ..model.likelihood import leftover_trend
from ..model.mode import TURN
from ..model.noise import folded
from ..recording import Band, Recording, checked
from ..result import Modes, Result, assemble, left_over
from ..timefreq.baseband import Baseband, occupied, stretched, to_baseband
from ..timefreq.windows import given_spread
from .search import MOST_MODES
from .sections import Explanation, Piece, explain

OVERSAMPLED = 0.1  # Cycles per sample. A signal that lies wholly below this is thinned first.
MOST_COUNT = 100  # A limit: on the modes that may be asked for.


def decompose(
    recording: Recording, *, count: int | None = None, band: Band | None = None, window: float | None = None
) -> Result:
    """Split a signal into modes, a trend and noise, with 95 % intervals. It needs no settings.

    The modes may be born, die, cross or lie close. The noise may be white, coloured, impulsive or
    changing. The modes' waveforms, the trend and the residual sum to the input.

    Parameters
    ----------
    recording
        One channel, real or complex.
    count
        How many modes. Otherwise the evidence decides.
    band
        Look only between these two frequencies, in hertz.
    window
        The standard deviation of the Gaussian window, in seconds. Otherwise the data choose.
    """
    settings = {"count": count, "band": band, "window": window}
    samples, limits = checked(recording).single(), recording.in_cycles(band)
    if count is not None:
        check_whole("count", count, 1, MOST_COUNT)
    oversampled = band is None and len(samples) > 1000 and (top := 1.3 * occupied(samples)) < OVERSAMPLED
    if oversampled:
        limits = 0.0 if recording.is_real else -top, top
    with one_blas_thread():
        base = to_baseband(samples[:, None], limits)
        found = explain(base, count, given_spread(window, recording, base))
        notes = _notes(recording, found, count)
        found.modes.sort(
            key=lambda pieces: -sum(float(piece.amplitude @ piece.amplitude) for piece in pieces)
        )
        del found.modes[count or len(found.modes) :]
        spread = min(found.spread, max(len(base.samples) // 32, 4)) * base.factor
        base = replace(base, samples=base.samples[:1].copy())  # Make room for the result.
        modes = _laid_out(recording, base, found.modes)
    if oversampled:
        notes.append(
            note(
                "band-narrowed",
                f"There is next to nothing above {top * recording.clock:.4g} {recording.units[1]}, "
                "so no mode was sought there.",
            )
        )
    return assemble("decompose", recording, modes, spread, limits, notes, settings)


def _laid_out(recording: Recording, base: Baseband, modes: list[list[Piece]]) -> Modes:
    """Put the modes on the recording's own samples, lowest first. The pieces are used up."""
    length, real, factor = len(recording), recording.is_real, base.factor
    modes.sort(key=lambda pieces: np.median(folded(base.outer(np.diff(pieces[0].phase) / TURN), real)))
    # Single precision halves the memory of a long result, and is far finer than its intervals.
    kind = np.float32 if length * len(modes) > 500_000 and 1e-30 < base.scale < 1e30 else np.float64
    shape = len(modes), length
    frequency, amplitude = (
        [Runs(shape, np.dtype(kind), blank, []) for _ in range(3)] for blank in (np.nan, 0)
    )
    waveform = Runs(shape, np.dtype(kind) if real else np.result_type(kind, 1j), 0, [])
    for place, pieces in enumerate(modes):
        while pieces:
            piece = pieces.pop()
            span = slice(piece.start * factor, min(piece.stop * factor, length))
            phase, size = (
                stretched(curve, span, factor, cubic=True) for curve in (piece.phase, piece.amplitude)
            )
            phase, size = phase + TURN * base.centre * np.arange(span.start, span.stop), size.astype(float)
            wave = base.scale * size * (np.cos(phase) if real else np.exp(1j * phase))
            middle = folded(np.gradient(phase, edge_order=2) / TURN, real)
            frequencies = middle + MIDDLE_LOW_HIGH / factor * stretched(piece.frequency_error, span, factor)
            sizes = abs(size) + MIDDLE_LOW_HIGH * stretched(piece.amplitude_error, span, factor)
            curves = wave, *frequencies, *(base.scale * np.maximum(sizes, 0))
            for runs, curve in zip((waveform, *frequency, *amplitude), curves, strict=True):
                runs.runs.append(Run(place, span.start, curve.astype(runs.dtype)))
    trend = leftover_trend(left_over(recording, waveform))
    return Modes(range(length), frequency, amplitude[0], amplitude[1:], waveform, trend)


def _notes(recording: Recording, found: Explanation, count: int | None) -> list[Diagnostic]:
    notes = [note("noise", f"The noise is {found.noise}.")]
    if recording.missing:
        notes.append(
            note(
                "missing-samples",
                f"{recording.missing:,} samples are missing. The modes bridge them, "
                "and the residual is NaN there.",
            )
        )
    if not found.modes:
        notes.append(note("no-mode", "No mode stands out from the noise."))
    elif count and len(found.modes) > count:
        notes.append(
            warning("modes-dropped", f"Only the {count} strongest of {len(found.modes)} modes are kept.")
        )
    elif count and len(found.modes) < count:
        notes.append(
            warning("too-few-modes", f"Only {len(found.modes)} of the {count} modes asked for were found.")
        )
    elif count and (doubtful := sum(pieces[0].evidence < 0 for pieces in found.modes)):
        notes.append(
            warning(
                "doubtful-modes",
                f"The evidence is against {doubtful} of the {count} modes asked for. They may be noise.",
            )
        )
    if found.crowded and not count:
        notes.append(
            warning(
                "crowded",
                f"There are {MOST_MODES} or more modes at once, "
                "which is more than can be followed reliably. Narrow the "
                "band or, if they are multiples of one frequency, use `harmonics`.",
            )
        )
    return notes
