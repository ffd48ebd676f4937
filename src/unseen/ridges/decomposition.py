"""The default method: every mode's waveform, amplitude and frequency, and how many there are."""

from dataclasses import replace

import numpy as np

from ..core.errors import check_whole
from ..core.result import INTERVAL_SDS
from ..core.threads import one_blas_thread
from .baseband import Baseband, occupied, stretched, to_baseband
from .blocks import bridged, search_blocks
from .intervals import standard_errors
from .mode import TURN, Mode
from .model import Model, Signal, leftover_trend, room_of
from .noise import folded
from .recording import Band, Recording, checked
from .result import Modes, Result, assemble
from .search import MOST_MODES, Effort, find_modes
from .windows import best_spread, given_spread

SHORT, MEDIUM = 3000, 25_000  # Samples in the band. Up to these, every window is tried, or three.
OVERSAMPLED = 0.1  # Cycles per sample. A signal that lies wholly below this is thinned first.
SHORT_SPREADS, USUAL_SPREAD = (8, 12, 16, 24, 40, 64, 128), 16
PASSES = (0.6, 0.9, 0.9)  # Over a long signal: how near to the sharpest each window must be.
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
    with one_blas_thread():
        base = to_baseband(samples[:, None], limits)
        model = _explain(base, count, given_spread(window, recording, base))
        notes = _notes(recording, model, count)
        if oversampled:
            notes.append(
                f"There is next to nothing above {top * recording.clock:.4g} {recording.units[1]}, "
                "so no mode was sought there."
            )
        most = count or int(np.clip(MOST_VALUES // len(recording), 5, MOST_KEPT))
        strongest = sorted(model.modes, key=lambda mode: -np.sum(mode.amplitude**2))
        if len(strongest) > most and not count:
            notes.append(
                f"Only the {most} strongest of {len(strongest)} modes are kept. "
                "Take a shorter stretch for all."
            )
        spread = min(model.signal.spread, max(len(base.samples) // 32, 4)) * base.factor
        modes = _laid_out(recording, base, model, strongest[:most])
        del model, strongest
    return assemble("decompose", recording, modes, spread, limits, notes, settings)


def _explain(base: Baseband, count: int | None, spread: int | None) -> Model:
    samples = base.samples[:, 0].astype(float if base.is_real else complex, copy=False)
    has_trend = (base.centre == 0 and base.band[0] < 2 / len(samples)) or base.is_real
    signal = Signal(samples, base.trusted, base.band, spread or USUAL_SPREAD, has_trend, count)
    if len(samples) <= SHORT:
        spreads = (spread,) if spread else tuple(s for s in SHORT_SPREADS if s <= len(samples) / 3)
        model = find_modes(signal, Effort(spreads)).with_new_trend().with_new_noise().swept(2, free=True)
    else:
        model = _explain_long(replace(signal, count=None), spread)
    return model.with_new_trend().with_new_noise().swept(2, free=True)


def _explain_long(signal: Signal, given: int | None) -> Model:
    """Take the quick modes with a short window, and then from what is left the faint ones with a longer."""
    modes: tuple[Mode, ...] = ()
    residual, used = signal.samples, list[int]()
    for nearly in PASSES[: 1 if given else None]:
        spread, is_plain = (given, False) if given else best_spread(residual, signal.band, nearly)
        if used and (
            is_plain
            or _most_at_once(modes) >= MOST_MODES
            or any(0.4 < spread / other < 2.5 for other in used)
        ):
            break
        several = not given and len(residual) <= MEDIUM
        effort = Effort((spread, 2 * spread, 4 * spread) if several else (spread,))
        found = search_blocks(replace(signal, samples=residual, spread=spread), effort)
        if used and not found:
            break
        used.append(spread)
        model = bridged(Model.of(replace(signal, spread=used[0]), (*modes, *found)).swept(1, free=True))
        modes, residual = model.modes, model.residual
    return model


def _most_at_once(modes: tuple[Mode, ...]) -> int:
    return max((sum(other.start <= mode.start < other.stop for other in modes) for mode in modes), default=0)


def _laid_out(recording: Recording, base: Baseband, model: Model, modes: list[Mode]) -> Modes:
    """Put the modes on the recording's own samples, lowest first."""
    length, real = len(recording), recording.is_real
    modes = sorted(modes, key=lambda mode: (mode.phase[-1] - mode.phase[0]) / len(mode.phase))
    # Single precision halves the memory of a long result, and is far finer than its intervals.
    kind = np.float32 if length * len(modes) > 500_000 and 1e-30 < base.scale < 1e30 else np.float64
    frequency, amplitude = (
        np.full((3, len(modes), length), np.nan, kind),
        np.zeros((3, len(modes), length), kind),
    )
    waveform = np.zeros((len(modes), length), kind if real else np.result_type(kind, 1j))
    target = model.residual.copy()
    for place, mode in enumerate(modes):
        target[mode.span] += mode.waveform
        setting = replace(model.setting, cap=room_of(mode, [other for other in modes if other is not mode]))
        frequency_error, amplitude_error = standard_errors(mode, target, setting)
        target[mode.span] -= mode.waveform
        span = slice(
            mode.start * base.factor,
            length if mode.stop == len(target) else (mode.stop - 1) * base.factor + 1,
        )
        phase, size = (
            stretched(curve, span, base.factor, cubic=True) for curve in (mode.phase, mode.amplitude)
        )
        if base.centre:
            phase = phase + TURN * base.centre * np.arange(span.start, span.stop)
        waveform[place, span] = base.scale * size * (np.cos(phase) if real else np.exp(1j * phase))
        middle = folded(np.gradient(phase, edge_order=2) / TURN, real)
        for end, sds in enumerate((0, -INTERVAL_SDS, INTERVAL_SDS)):
            frequency[end, place, span] = middle + sds / base.factor * stretched(
                frequency_error, span, base.factor
            )
            amplitude[end, place, span] = base.scale * np.maximum(
                abs(size) + sds * stretched(amplitude_error, span, base.factor), 0
            )
    trend = leftover_trend(recording.single(), waveform)
    return Modes(np.arange(length), frequency, amplitude[0], (amplitude[1], amplitude[2]), waveform, trend)


def _notes(recording: Recording, model: Model, count: int | None) -> list[str]:
    notes = [f"The noise is {model.noise.describe()}."]
    if recording.missing:
        notes.append(
            f"{recording.missing:,} samples are missing. The modes bridge them, "
            "and the residual is NaN there."
        )
    if not model.modes:
        notes.append("No mode stands out from the noise.")
    elif count and (doubtful := sum((mode.evidence or 0) < 0 for mode in model.modes)):
        notes.append(f"The evidence is against {doubtful} of the {count} modes asked for. They may be noise.")
    elif count and len(model.modes) != count:
        notes.append(f"{len(model.modes)} modes were found, and {min(count, len(model.modes))} are shown.")
    if not count and _most_at_once(model.modes) >= MOST_MODES:
        notes.append(
            f"There are {MOST_MODES} or more modes at once, "
            "which is more than can be followed reliably. Narrow the "
            "band or, if they are multiples of one frequency, use `harmonics`."
        )
    return notes
