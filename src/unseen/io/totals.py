"""Tell a row of totals from a row of data whose name happens to be SD or Max."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .numbers import AmbiguousError, is_blank, number

_SPREADS = (np.std, partial(np.std, ddof=1))
_STATISTICS: dict[str, tuple[Callable[..., Any], ...]] = {
    **dict.fromkeys(("sum", "total", "totals"), (np.sum,)),
    **dict.fromkeys(("mean", "average"), (np.mean,)),
    **dict.fromkeys(("sd", "std", "stdev"), _SPREADS),
    "min": (np.min,),
    "max": (np.max,),
    "median": (np.median,),
    "count": (len,),
}
_ALSO_NAMES = ("sd", "std", "min", "max")


class Label(NamedTuple):
    """The name of a statistic, and the column in which a row bears it."""

    word: str
    column: int


def label_of(row: list[str]) -> Label | None:
    words = [cell.strip().lower().rstrip(":") for cell in row[:2]]
    return next((Label(word, column) for column, word in enumerate(words) if word in _STATISTICS), None)


def rows_of_totals(
    labels: dict[int, Label], head: list[list[str]], columns: list[list[str]], mark: str | None
) -> set[int]:
    """Return which labelled rows are totals.

    A label among numbers or blanks marks one. In a column of names, the row's values must bear it out,
    or it must lie in a closing block that begins as no list of names would end.
    """
    if not labels:
        return set()
    ordinary = next((row for row in head if not label_of(row)), None)
    values = np.array([[_value(cell, mark) for cell in cells] for cells in columns])
    unlabelled = np.setdiff1d(np.arange(values.shape[1]), list(labels))
    closing = range(unlabelled[-1] + 1, values.shape[1]) if len(unlabelled) else range(0)
    words = [labels[row].word for row in closing]
    found = set(closing if words and words[0] not in _ALSO_NAMES and len(set(words)) == len(words) else ())
    block_start = 0
    for row, label in labels.items():
        above = unlabelled[: np.searchsorted(unlabelled, row)]
        if row - 1 not in labels:
            block_start = max((total for total in found if total < row), default=0)
        if (ordinary and not _is_name(ordinary[label.column])) or any(
            _sums_up(label.word, values[:, row], values[:, block], [cells[row] for cells in columns])
            for block in (above, above[np.searchsorted(above, block_start) :])
        ):
            found.add(row)
    return found


def _is_name(cell: str) -> bool:
    return not is_blank(cell) and np.isnan(_value(cell, ".")) and not cell.strip()[:4].isdigit()


def _value(cell: str, mark: str | None) -> float:
    with suppress(AmbiguousError):
        return number(cell, mark)
    return np.nan


def _sums_up(word: str, row: Any, block: Any, written: list[str]) -> bool:
    """Say whether each number in a row is that statistic of the block above, as far as it was rounded."""
    if block.shape[1] < (2 if np.sum in _STATISTICS[word] else 3):  # Among so few, chance would do it.
        return False
    for value, column, cell in zip(row, block, written, strict=True):
        column = column[np.isfinite(column)]
        if np.isfinite(value) and len(column) > 1:
            decimals = len(cell.strip().replace(",", ".").partition(".")[2])
            rounding = 10.0**-decimals / 2
            if not any(np.isclose(value, of(column), rtol=0.01, atol=rounding) for of in _STATISTICS[word]):
                return False
    return True
