"""Carry modes across the boundary between two stretches of a signal."""

from collections.abc import Callable, Iterable
from typing import TypeVar

Part = TypeVar("Part")


def extend_chains(
    chains: list[list[Part]],
    arriving: list[list[Part]],
    parts: Iterable[Part],
    mismatch: Callable[[Part, Part], float],
) -> None:
    """Add each part to the arriving chain that it continues best, or else start a chain with it.

    `mismatch(last, part)` is under 1 where the part may follow. Earlier parts choose first.
    """
    for part in parts:
        mismatches = [mismatch(chain[-1], part) for chain in arriving]
        if min(mismatches, default=1) < 1:
            arriving.pop(mismatches.index(min(mismatches))).append(part)
        else:
            chains.append([part])
