"""The default method: every mode's waveform, amplitude and frequency, and how many there are."""

from dataclasses import replace

import numpy as np

from ...core.diagnostics import Diagnostic, note, warning
from ...core.errors import check_whole
from ...core.threads import one_blas_thread
from ..model.intervals import MIDDLE_LOW_HIGH
from ..model.likelihood import leftover_trend
from ..model.mode import TURN
from ..model.noise import folded
from ..recording import Band, Recording, checked
from ..result import Modes, Result, assemble
from ..timefreq.baseband import Baseband, occupied, stretched, to_baseband
from ..timefreq.windows import given_spread
from .search import MOST_MODES
from .sections import Explanation, Piece, explain

OVERSAMPLED = 0.1  # Cycles per sample. A signal that lies wholly below this is thinned first.
MOST_VALUES = 25_000_000  # Modes times samples in a result.
MOST_KEPT = 100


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
        check_whole("count", count, 1, MOST_KEPT)
    oversampled = band is None and len(samples) > 1000 and (top := 1.3 * occupied(samples)) < OVERSAMPLED
    if oversampled:
        limits = 0.0 if recording.is_real else -top, top
    most = count or int(np.clip(MOST_VALUES // len(recording), 5, MOST_KEPT))
    with one_blas_thread():
        base = to_baseband(samples[:, None], limits)
        found = explain(base, count, given_spread(window, recording, base))
        notes = _notes(recording, found, count, most)
        found.modes.sort(
            key=lambda pieces: -sum(float(piece.amplitude @ piece.amplitude) for piece in pieces)
        )
        del found.modes[most:]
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
    frequency, amplitude = np.zeros((2, 3, len(modes), length), kind)
    waveform = np.zeros((len(modes), length), kind if real else np.result_type(kind, 1j))
    for place, pieces in enumerate(modes):
        frequency[:, place] = np.nan
        while pieces:
            piece = pieces.pop()
            span = slice(piece.start * factor, min(piece.stop * factor, length))
            phase, size = (
                stretched(curve, span, factor, cubic=True) for curve in (piece.phase, piece.amplitude)
            )
            phase, size = phase + TURN * base.centre * np.arange(span.start, span.stop), size.astype(float)
            waveform[place, span] = base.scale * size * (np.cos(phase) if real else np.exp(1j * phase))
            middle = folded(np.gradient(phase, edge_order=2) / TURN, real)
            frequency[:, place, span] = middle + MIDDLE_LOW_HIGH / factor * stretched(
                piece.frequency_error, span, factor
            )
            amplitude[:, place, span] = base.scale * np.maximum(
                abs(size) + MIDDLE_LOW_HIGH * stretched(piece.amplitude_error, span, factor), 0
            )
    trend = leftover_trend(recording.single(), waveform)
    return Modes(range(length), frequency, amplitude[0], (amplitude[1], amplitude[2]), waveform, trend)


def _notes(recording: Recording, found: Explanation, count: int | None, most: int) -> list[Diagnostic]:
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
    elif len(found.modes) > most:
        notes.append(
            warning("modes-dropped", f"Only the {most} strongest of {len(found.modes)} modes are kept.")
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
