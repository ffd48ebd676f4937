"""Other ways to read some ridges: parted, joined end to end, or with their tails swapped where they meet."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.types import Floats
from .mode import SHORTEST, TURN, Mode

MEETING = 0.4  # Over the spread: frequencies this close could not be told apart in the window.
FADED = 0.15  # Of its peak: below this a mode is silent.
LEAP = 4.0  # Times its usual sweep: a path that hops between ridges moves this fast.
LONGEST_GAP = 8  # Spreads.


def joined(head: Mode, tail: Mode, leave: int, enter: int) -> Mode | None:
    """Return one mode up to `leave` and another from `enter`, bridged with the nearest whole turns."""
    head, tail = head.cut(0, leave), tail.cut(enter, tail.stop)
    parts = [part for part in (head, tail) if len(part.phase) >= SHORTEST]
    if len(parts) < 2:
        return parts[0] if parts else None
    if (gap := tail.start - head.stop + 1) < 1:
        return None
    flip = np.sign(head.amplitude[-1] * tail.amplitude[0]) or 1  # A negative amplitude is half a turn.
    leaving, entering = head.phase[-1] - head.phase[-2], tail.phase[1] - tail.phase[0]
    slip = tail.phase[0] + np.pi * (flip < 0) - head.phase[-1] - gap * (leaving + entering) / 2
    u = np.arange(1, gap + 1) / gap
    bridge = head.phase[-1] + gap * u * (leaving + (entering - leaving) * u / 2)
    bridge += (slip - TURN * np.rint(slip / TURN)) * u**2 * (3 - 2 * u)
    level = head.amplitude[-1] + (flip * tail.amplitude[0] - head.amplitude[-1]) * u
    return replace(
        max(parts, key=lambda part: len(part.phase)),
        start=head.start,
        phase=np.concatenate([head.phase, bridge, tail.phase[1:] - tail.phase[0] + bridge[-1]]),
        amplitude=np.concatenate([head.amplitude, level, flip * tail.amplitude[1:]]),
    )


def apart(one: Mode, other: Mode) -> tuple[int, Floats]:
    """Return when two modes are first both present, and from then the gap between their frequencies."""
    start, stop = max(one.start, other.start), min(one.stop, other.stop)
    if stop - start < 3:
        return start, np.empty(0)
    return start, one.frequency[start - one.start : stop - one.start] - other.frequency[
        start - other.start : stop - other.start
    ]


def are_near(one: Mode, other: Mode) -> bool:
    """Say whether two modes meet, or one could carry on from the other."""
    spread, (_, gap) = min(one.spread, other.spread), apart(one, other)
    if len(gap):
        return bool(abs(gap).min() < MEETING / spread)
    first, second = sorted((one, other), key=lambda mode: mode.start)
    pause, jump = second.start - first.stop, abs(first.frequency[-1] - second.frequency[0])
    return bool(
        pause < LONGEST_GAP * max(one.spread, other.spread) and jump < (1 + pause / spread) * MEETING / spread
    )


def relinked(one: Mode, other: Mode, longest_spread: int) -> Iterator[list[Mode]]:
    """Yield the other modes that the same two ridges might be."""
    one, other = (replace(mode, spread=min(mode.spread, longest_spread)) for mode in (one, other))
    first, second = sorted((one, other), key=lambda mode: mode.start)
    spread, (start, gap) = min(one.spread, other.spread), apart(first, second)
    ways = []
    if first.stop < second.stop and len(gap) < LONGEST_GAP * first.spread:
        early, late = sorted((first.stop, second.start))
        ways.append([joined(first, second, early - spread // 2, late + spread // 2)])
    if len(gap) >= SHORTEST:
        crossings = (
            np.flatnonzero(gap[1:] * gap[:-1] < 0)[:2] if gap.min() < 0 < gap.max() else [np.argmin(abs(gap))]
        )
        for meeting in start + np.array(crossings, int):
            for reach in (2 * spread, 5 * spread):
                ways.append(
                    [joined(a, b, meeting - reach, meeting + reach) for a, b in ((one, other), (other, one))]
                )
    for way in ways:
        if modes := [mode for mode in way if mode]:
            yield modes


def prolonged(mode: Mode, before: int, after: int, length: int) -> Mode | None:
    """Carry a mode on at a steady frequency, fading out. It may not end abruptly, but sink into the noise."""
    before, after = min(before, mode.start), min(after, length - mode.stop)
    if before + after < 4:
        return None
    rate = TURN * mode.frequency
    phase = np.concatenate(
        [
            mode.phase[0] - rate[0] * np.arange(before, 0, -1),
            mode.phase,
            mode.phase[-1] + rate[-1] * np.arange(1, after + 1),
        ]
    )
    amplitude = np.pad(mode.amplitude, (before, after), "linear_ramp")
    return replace(mode, start=mode.start - before, phase=phase, amplitude=amplitude, evidence=None)


def parted(mode: Mode) -> Iterator[tuple[Mode, ...]]:
    """Yield the pieces that a mode might really be."""

    def pieces(*edges: int) -> tuple[Mode, ...]:
        cuts = (
            mode.cut(mode.start + a, mode.start + b) for a, b in zip(edges[::2], edges[1::2], strict=True)
        )
        return tuple(replace(cut, evidence=None) for cut in cuts if len(cut.phase) >= SHORTEST)

    length, size, sweep = len(mode.phase), abs(mode.amplitude), abs(np.gradient(mode.frequency))
    loud = np.flatnonzero(size >= FADED * size.max())
    gaps = np.diff(loud, append=loud[-1])
    if gaps.max() > 4:
        yield pieces(0, loud[gaps.argmax()], loud[gaps.argmax() + 1], length)
    if length - loud[-1] + loud[0] > 0.15 * length:
        yield pieces(loud[0], loud[-1])
    if sweep.max() > LEAP * np.median(sweep) + 0.05 / mode.spread**2:
        calm, top = np.flatnonzero(sweep < sweep.max() / 3), sweep.argmax()
        yield pieces(0, calm[calm < top].max(initial=0), calm[calm > top].min(initial=length), length)


def is_brief_chirp(mode: Mode, length: int) -> bool:
    """Say whether a mode is brief and sweeps one way. Narrow noise lasts, and wanders."""
    power = mode.amplitude**2
    spreads = np.cov(np.arange(len(power)), mode.frequency, aweights=power + 1e-30)
    return bool(
        power.sum() ** 2 < 0.45 * length * np.sum(power**2)
        and spreads[0, 1] ** 2 > 0.4 * spreads[0, 0] * spreads[1, 1]
    )


def rides_on(weak: Mode, strong: Mode, ratio: float = 3.0) -> bool:
    """Say whether a mode merely shadows a far stronger one, mopping up what its splines missed."""
    if weak.stop <= strong.start or strong.stop <= weak.start:
        return False
    start, gap = apart(weak, strong)
    ours, theirs = (abs(mode.amplitude[start - mode.start :][: len(gap)]) for mode in (weak, strong))
    # A true neighbour leaves the strong mode smooth. A rough one reaches far.
    roughness = max(strong.phase_smoothness.cutoff, strong.amplitude_smoothness.cutoff)
    shadowed = (abs(gap) < max(MEETING / max(weak.spread, strong.spread), 3 * roughness / TURN)) & (
        theirs > ratio * ours
    )
    return bool(np.sum(ours[shadowed] ** 2) > 0.5 * np.sum(weak.amplitude**2))
