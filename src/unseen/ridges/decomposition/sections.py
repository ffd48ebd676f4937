"""A recording's band, explained a section at a time, so that memory does not grow with its length."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...core.progress import progress
from ...core.threads import spans, widened
from ...core.types import Floats
from ..model.intervals import standard_errors
from ..model.joins import MEETING
from ..model.likelihood import Model, Signal, room_of
from ..model.mode import TURN, Mode
from ..timefreq.baseband import Baseband
from ..timefreq.windows import best_spread
from .blocks import bridged, search_blocks
from .chains import extend_chains
from .search import MOST_MODES, QUICKEST, Effort, find_modes

SHORT, MEDIUM = 3000, 25_000  # Samples in the band. Up to these, every window is tried, or three.
SECTION, OVERLAP = 50_000, 2000
SHORT_SPREADS, USUAL_SPREAD = (8, 12, 16, 24, 40, 64, 128), 16
PASSES = (0.6, 0.9, 0.9)  # Over a long signal: how near to the sharpest each window must be.


@dataclass(frozen=True)
class Piece:
    """All that is kept of a mode within one section."""

    start: int
    phase: Floats
    amplitude: Floats
    frequency_error: Floats
    amplitude_error: Floats
    evidence: float

    @property
    def stop(self) -> int:
        return self.start + len(self.phase)


@dataclass(frozen=True)
class Explanation:
    modes: list[list[Piece]]
    spread: int
    noise: str
    crowded: bool  # Whether there were more modes at once than can be followed.


def explain(base: Baseband, count: int | None, spread: int | None) -> Explanation:
    length, trusted = len(base.samples), base.trusted
    has_trend = base.is_real or (base.centre == 0 and base.band[0] < 0)
    chains: list[list[Piece]] = []
    models = []
    for section in progress(sections := spans(length, SECTION), "Finding modes" * (len(sections) > 1)):
        wide, inner = widened(section, OVERLAP, length)
        samples = base.samples[wide, 0].astype(float if base.is_real else complex)
        model = _explain(
            Signal(samples, trusted[wide], base.band, spread or USUAL_SPREAD, has_trend, count), spread
        )
        arriving = [chain for chain in chains if chain[-1].stop == section.start]
        pieces = sorted(_pieces(model, inner, wide.start), key=lambda piece: -abs(piece.amplitude[0]))
        extend_chains(chains, arriving, pieces, partial(_mismatch, model.signal.spread))
        models.append((model.signal.spread, model.noise.describe(), _most_at_once(model.modes) >= MOST_MODES))
    spreads, noises, crowded = zip(*models, strict=True)
    return Explanation(chains, min(spreads), max(noises, key=len), any(crowded))


def _mismatch(spread: int, last: Piece, piece: Piece) -> float:
    gap = abs(np.diff(last.phase[-2:]) - np.diff(piece.phase[:2]))[0] / TURN
    return float(gap * spread / MEETING if piece.start == last.stop else np.inf)


def _pieces(model: Model, inner: slice, offset: int) -> list[Piece]:
    pieces, target = [], model.residual.copy()
    for mode in model.modes:
        kept = slice(max(inner.start - mode.start, 0), max(inner.stop - mode.start, 0))
        if len(mode.phase[kept]) < 4:
            continue
        target[mode.span] += mode.waveform
        setting = replace(
            model.setting, cap=room_of(mode, [other for other in model.modes if other is not mode])
        )
        curves = (
            curve[kept].astype(np.float32)
            for curve in (mode.amplitude, *standard_errors(mode, target, setting))
        )
        target[mode.span] -= mode.waveform
        pieces.append(
            Piece(
                offset + mode.start + kept.start,
                mode.phase[kept],
                next(curves),
                next(curves),
                next(curves),
                mode.evidence or 0,
            )
        )
    return pieces


def _explain(signal: Signal, spread: int | None) -> Model:
    if len(signal.samples) <= SHORT:
        spreads = (spread,) if spread else tuple(s for s in SHORT_SPREADS if s <= len(signal.samples) / 3)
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
        # The calmest mode sets the window, so a shorter one is tried too.
        effort = Effort(
            (max(spread // 6 * 2, min(spread, QUICKEST)), spread, 3 * spread) if several else (spread,)
        )
        found = search_blocks(replace(signal, samples=residual, spread=spread), effort)
        if used and not found:
            break
        used.append(spread)
        model = bridged(Model.of(replace(signal, spread=used[0]), (*modes, *found)).swept(1, free=True))
        modes, residual = model.modes, model.residual
    return model


def _most_at_once(modes: tuple[Mode, ...]) -> int:
    return max((sum(other.start <= mode.start < other.stop for other in modes) for mode in modes), default=0)
