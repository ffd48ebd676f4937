"""A long signal, searched in overlapping blocks whose modes are then sewn together."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.threads import in_threads, spans, widened
from ..model.joins import LONGEST_GAP, MEETING, are_near, joined
from ..model.likelihood import Model, Signal
from ..model.mode import SHORTEST, Mode, fit
from .chains import extend_chains
from .search import Effort, find_modes

BLOCK, OVERLAP = 160, 8  # In spreads.
FORGIVEN = (
    0.03  # Of the evidence. Two pieces each have their own smoothness, which is no reason to part them.
)
LONGEST_BLOCK = 32_768  # Samples, unless the window is so long that a block would hold too few frames.


def search_blocks(signal: Signal, effort: Effort) -> list[Mode]:
    length, spread = len(signal.samples), signal.spread
    blocks = spans(length, max(min(BLOCK * spread, LONGEST_BLOCK), 3 * OVERLAP * spread))

    def search(block: slice) -> list[Mode]:
        wide, _ = widened(block, OVERLAP * spread, length)
        part = replace(signal, samples=signal.samples[wide], present=signal.present[wide], count=None)
        if part.present.sum() < 2 * SHORTEST or not part.samples.any():
            return []
        modes = [replace(mode, start=mode.start + wide.start) for mode in find_modes(part, effort).modes]
        return [
            piece for mode in modes if len((piece := mode.cut(block.start, block.stop)).phase) >= SHORTEST
        ]

    found = in_threads(search, blocks, "Finding modes")
    chains: list[list[Mode]] = []
    for block, pieces in zip(blocks, found, strict=True):
        arriving = [chain for chain in chains if chain[-1].stop > block.start - spread]
        pieces.sort(key=lambda piece: -abs(piece.amplitude[0]))
        extend_chains(chains, arriving, pieces, partial(_mismatch, block.start, spread))
    return [_sewn(chain) for chain in chains]


def _mismatch(boundary: int, spread: int, last: Mode, piece: Mode) -> float:
    gap = abs(last.frequency[-1] - piece.frequency[0])
    return float(gap * min(spread, piece.spread) / MEETING if piece.start < boundary + spread else np.inf)


def bridged(model: Model) -> Model:
    """Join each mode that ends to one that carries on from it, where one mode explains as much as two."""
    modes, target = sorted(model.modes, key=lambda mode: mode.start), model.residual.copy()
    done: list[Mode] = []
    for mode in modes:
        for head in sorted(done, key=lambda head: abs(head.stop - mode.start))[:4]:
            early, late = sorted((head.stop, mode.start))
            spread = model.signal.spread
            if head.stop - mode.start > LONGEST_GAP * spread:  # Both have followed one ridge for a while.
                shared = slice(mode.start, head.stop)
                sizes = [abs(one.cut(shared.start, shared.stop).amplitude).mean() for one in (head, mode)]
                early = late = head.stop - spread if sizes[0] > sizes[1] else mode.start + spread
            if (
                head.stop > mode.stop
                or head.stop - mode.start > min(len(head.phase), len(mode.phase)) / 2 + LONGEST_GAP * spread
                or late - early > LONGEST_GAP * spread
                or not are_near(replace(head, spread=spread), replace(mode, spread=spread))
            ):
                continue
            if (whole := joined(head, mode, early - spread // 2, late + spread // 2)) is None:
                continue
            for part in (head, mode):
                target[part.span] += part.waveform
            whole = fit(replace(whole, spread=min(head.spread, mode.spread)), target, model.setting, 2)
            apart = (head.evidence or 0) + (mode.evidence or 0)
            is_better = (whole.evidence or 0) > (1 - FORGIVEN) * apart
            for part in (whole,) if is_better else (head, mode):
                target[part.span] -= part.waveform
            if is_better:
                done.remove(head)
                mode = whole
                break
        done.append(mode)
    return replace(model, modes=tuple(done), residual=target)


def _sewn(chain: list[Mode]) -> Mode:
    """Join by halves, so that no sample is copied more than a few times."""
    if len(chain) == 1:
        return chain[0]
    head, tail = _sewn(chain[: len(chain) // 2]), _sewn(chain[len(chain) // 2 :])
    seam = min(head.spread // 2, len(head.phase) - SHORTEST, len(tail.phase) - SHORTEST)
    return joined(head, tail, head.stop - seam, tail.start + seam) or head
