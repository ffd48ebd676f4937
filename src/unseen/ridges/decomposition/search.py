"""Finding the modes of one stretch of signal: a greedy pass at each window, then a polish of the best."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ...core.types import Samples
from ..model.joins import are_near, is_brief_chirp, parted, prolonged, relinked, rides_on
from ..model.likelihood import THRESHOLD, Model, Signal
from ..model.mode import Mode, Setting, blurred, fit, locked_on, propose

ROUNDS = 3
MOST_MODES = 10  # At once in one stretch. More are nearly always harmonics.
MOST_PAIRS = 6
QUICKEST = 8  # The shortest spread that a mode may come to have.
CONVINCING = 15.0  # Nats by which a mode must win where the noise was measured in its favour.
ABRUPT = 3.0  # Nats. Where the data barely tell, a mode more likely fades than stops dead.
HOPELESS = 100.0  # Nats. When two windows in a row fall this far behind, longer ones are not tried.
CLEAR = 10.0  # Signal over noise in one spread.
SETTLED = 2.0  # Nats. A round of polish that gains less is the last.
# How a ridge is followed: the cost of bending, and its least height over the noise and against the peak.
BOLD = {"stiffness": 0.25, "threshold": 1.7, "relative": 0.35}
PATIENT = {"stiffness": 0.7, "threshold": 1.4, "relative": 0.2}
STRICT = {"stiffness": 0.5, "threshold": 2.0, "relative": 0.6}
STEADY = {"stiffness": 1.2, "threshold": 1.7, "relative": 0.15, "ceiling": 0.5}  # Over many frames.
WHOLE = {"stiffness": 0.3, "threshold": 1.4, "relative": 0.0}


@dataclass(frozen=True)
class Effort:
    """How hard to look. A long recording gets one window; a short one, all of them."""

    spreads: tuple[int, ...]

    def propose(self, target: Samples, spread: int, setting: Setting, style: dict[str, float]) -> Mode | None:
        # A window far longer than the usual one helps only if it can follow the same sweeps.
        rates = int(
            np.clip(4 * spread / setting.spread, 3, 24 if len(self.spreads) > 3 else 3 * len(self.spreads))
        )
        return propose(target, spread, setting, rates=rates, **style)

    @staticmethod
    def style(signal: Signal, spread: int) -> dict[str, float]:
        return STEADY if len(signal.samples) > 130 * spread else BOLD

    def near(self, spread: int) -> list[int]:
        return [other for other in self.spreads if 0.45 < other / spread < 2.2]


def find_modes(signal: Signal, effort: Effort) -> Model:
    empty = Model.of(signal)
    runs: list[Model] = []
    for spread in effort.spreads:
        runs.append(_grown(empty, effort, spread, effort.style(signal, spread)).swept(2))
        if len(runs) > 3 and max(run.score for run in runs[-2:]) < max(run.score for run in runs) - HOPELESS:
            break
    if len(effort.spreads) > 3 and not _agree(runs):
        plans = [(spread, PATIENT) for spread in effort.spreads] + [
            (spread, STRICT) for spread in effort.spreads[1:4]
        ]
        runs += [_grown(empty, effort, *plan).swept(2) for plan in plans]
    model = _polished(max(runs, key=lambda run: run.score), effort)
    return model if model.modes else _polished(_with_hidden_chirp(empty, effort), effort)


def _agree(runs: list[Model]) -> bool:
    """Say whether two windows have found the same clear modes, so that other ways need not be tried."""
    second, best = sorted(runs, key=lambda run: run.score)[-2:]
    clear = min(map(_evidence, best.modes), default=0) > HOPELESS
    return clear and len(best.modes) == len(second.modes) and best.score - second.score < CONVINCING


def _polished(model: Model, effort: Effort) -> Model:
    # Over a long block every refit gains a little, and only a real repair is worth another round.
    worthwhile = SETTLED * (1 + len(model.residual) / 100 * (len(effort.spreads) == 1))
    for _ in range(ROUNDS):
        if not model.modes:
            break
        model = model.with_new_trend().with_new_noise().swept(2)
        before, model = model.score, _retracked(model, effort)
        model = _with_births(_relinked(_split(model, model.modes), effort), effort)
        if model.score < before + worthwhile:
            break
    return model


def _with_hidden_chirp(model: Model, effort: Effort) -> Model:
    """A short, loud chirp can pass for a swell of coloured noise. Seek one as if the noise were plain."""
    noise = model.noise
    if len(effort.spreads) == 1 or not noise.swells:
        return model
    colour = noise.colour and (
        noise.colour[0],
        np.minimum(noise.colour[1], np.quantile(noise.colour[1], 0.6)),
    )
    plain = replace(model, noise=replace(noise, weight=1.0 * (noise.weight > 0), colour=colour))
    proposals = [
        effort.propose(plain.residual, spread, plain.setting, style)
        for spread in effort.spreads[:4]
        for style in (BOLD, WHOLE)
    ]
    best = max(filter(None, proposals), key=_evidence, default=None)
    if best is None or not plain.wants(best):
        return model
    plain = plain.swapped((), (replace(best, spread=QUICKEST),)).swept(3)
    plain = _retracked(_split(plain, plain.modes), effort).swept(2)
    chirps = tuple(mode for mode in plain.modes if is_brief_chirp(mode, len(model.residual)))
    judged = plain.swapped(plain.modes, chirps).with_new_noise().swept(1)
    if not any(_evidence(mode) > CONVINCING for mode in judged.modes):
        return model
    # The question is now settled. Left open, the noise would nibble the chirp away again.
    return replace(judged, signal=replace(model.signal, count=len(judged.modes)))


def _is_full(model: Model) -> bool:
    return len(model.modes) >= (model.signal.count or MOST_MODES)


def _grown(
    model: Model, effort: Effort, spread: int, style: dict[str, float], most: int = MOST_MODES + 4
) -> Model:
    for _ in range(max(most, model.signal.count or 0)):
        if _is_full(model):
            break
        larger = _with(model, effort.propose(model.residual, spread, model.setting, style))
        if larger is None:
            break
        model = larger
    return model


def _with(model: Model, mode: Mode | None) -> Model | None:
    """Add a mode, or let a stronger neighbour change faster if that explains more. None if neither helps."""
    if mode is None or not model.wants(mode):
        return None
    near = tuple(other for other in model.modes if are_near(mode, other))
    rivals = [model.swapped((), (mode,)).swept(1, only=(*near, mode))]
    if model.signal.count:
        return rivals[0]
    if hosts := [other for other in near if other.spread >= 2 * QUICKEST and rides_on(mode, other, 1.5)]:
        host = max(hosts, key=_evidence)
        quicker = replace(host, spread=max(host.spread // 3, QUICKEST))
        quicker = fit(quicker, model.swapped((host,), ()).residual, model.setting, 3, search=2)
        rivals.append(model.swapped((host,), (quicker,)))
    best = max(rivals, key=lambda rival: rival.score)
    return best if best.score > model.score - THRESHOLD else None


def _retracked(model: Model, effort: Effort) -> Model:
    """Follow each mode again with all the others taken out, and repair any turns that it has slipped."""
    for mode in model.modes:
        setting, target = model.setting, model.swapped((mode,), ()).residual
        rivals = [fit(mode, target, setting, 1, search=4)]
        rivals += filter(
            None,
            (
                effort.propose(target, spread, setting, WHOLE)
                for spread in effort.near(mode.spread)
                if len(effort.spreads) > 1
            ),
        )
        best = max(rivals, key=_evidence)
        # A turn can slip only where the mode is faint. On a long recording, look nowhere else.
        faint = len(effort.spreads) > 1 or np.min(best.amplitude**2) * best.spread < CLEAR * setting.level
        for blur in (1, 2.5)[: 2 * bool(faint)]:
            phase = np.cumsum(blurred(np.gradient(best.phase), blur * best.spread, "nearest"))
            again = locked_on(target, model.noise.weight, best.start, phase, best.spread, blur)
            best = max(best, fit(again, target, setting, 3), key=_evidence)
        for before, after in ((1, 0), (0, 1)):
            if longer := prolonged(
                best, before * len(best.phase) // 2, after * len(best.phase) // 4, len(target)
            ):
                longer = locked_on(target, model.noise.weight, longer.start, longer.phase, best.spread, 1.2)
                longer = fit(longer, target, setting, 5)
                best = longer if _evidence(longer) > _evidence(best) - ABRUPT else best
        model = model.swapped((mode,), (best,))
    return model.swept(1)


def _split(model: Model, modes: tuple[Mode, ...]) -> Model:
    """Try parting each mode where it fades or leaps. What lies beyond may be another mode, or noise."""
    for mode in () if model.signal.count else modes:
        rest = model.swapped((mode,), ())
        rivals = [rest.swapped((), parts).swept(3, only=parts) for parts in parted(mode)]
        model = max([model, *rivals], key=lambda rival: rival.score)
    return model


def _relinked(model: Model, effort: Effort) -> Model:
    """Try the other ways to read each pair of modes that meet."""
    tried: list[tuple[Mode, Mode]] = []
    for _ in range(MOST_PAIRS // (1 if len(effort.spreads) > 3 else 2)):
        pairs = (pair for pair in combinations(model.modes, 2) if pair not in tried and are_near(*pair))
        if (pair := next(pairs, None)) is None:
            break
        tried.append(pair)
        rest = model.swapped(pair, ())
        rivals = [
            rest.swapped((), tuple(way)).swept(4, only=tuple(way))
            for way in relinked(*pair, 2 * model.signal.spread)
        ]
        for spread in {mode.spread for mode in pair} & set(effort.spreads):
            afresh = _grown(rest, effort, spread, PATIENT, 2)
            rivals.append(
                afresh.swept(3, only=tuple(mode for mode in afresh.modes if mode not in rest.modes))
            )
        rivals = [rival for rival in rivals if not model.signal.count or len(rival.modes) == len(model.modes)]
        best = max(rivals, key=lambda rival: rival.score, default=model)
        model = best if best.score > model.score + 0.5 else model
    return model


def _with_births(model: Model, effort: Effort) -> Model:
    for _ in range(MOST_MODES):
        if _is_full(model):
            break
        proposals = (
            effort.propose(model.residual, spread, model.setting, effort.style(model.signal, spread))
            for spread in effort.spreads
        )
        larger = _with(model, max(filter(None, proposals), key=_evidence, default=None))
        if larger is None or (
            (larger := larger.swept(1)).score < model.score + 0.5 and not model.signal.count
        ):
            break
        model = larger
    return model


def _evidence(mode: Mode) -> float:
    return -np.inf if mode.evidence is None else mode.evidence
