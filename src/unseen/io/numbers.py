"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata
from collections.abc import Iterable

BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?"}
_TIDY = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys("'\u2019\u00a0\u202f\u2009"))
_SPACED = re.compile(r"(?<=\d) (?=\d{3}(\D|$))")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,062 is a thousand or one, by country.
_STYLES = {
    mark: re.compile(rf"[-+]?(\d{{1,3}}(\{group}\d{{3}})+|\d+|(?=\{mark}\d))(\{mark}\d*)?([eE][-+]?\d+)?")
    for mark, group in (".,", ",.")
}


class AmbiguousError(ValueError):
    """Nothing says whether a comma separates thousands or decimals."""


def _tidy(cell: str) -> str:
    return _SPACED.sub("", unicodedata.normalize("NFKC", cell.translate(_TIDY))).strip()


def _marks(cell: str) -> list[str]:
    """Return the decimal marks with which a cell would be a number."""
    return [mark for mark, style in _STYLES.items() if style.fullmatch(cell)]


def is_number(cell: str) -> bool:
    return bool(_marks(_tidy(cell)))


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in BLANKS


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the mark of the first cell that can be read only one way."""
    for cell in cells:
        if len(marks := _marks(_tidy(cell).rstrip("% "))) == 1:
            return marks[0]
    return None


def points_are_decimal(rows: list[list[str]], column: list[str]) -> bool:
    """Say whether all of a column has points, in a table that writes its thousands with none."""
    is_ungrouped = any(len(cell) > 3 and cell.isdecimal() for row in rows for cell in row[1:])
    return is_ungrouped and all("." in cell or is_blank(cell) for cell in column)


def number(cell: str, mark: str | None, *, doubt_points: bool = False) -> float:
    """Read one cell, or return NaN. `mark` settles those that can be read both ways.

    >>> number("1.234,5", None), number("1,062", "."), number("1,062", ","), number("20 %", None)
    (1234.5, 1062.0, 1.062, 0.2)
    """
    cell = _tidy(cell)
    if cell.endswith("%"):
        return number(cell[:-1], mark) / 100
    if "/" in cell:
        above, below = (number(part, mark) for part in cell.split("/", 1))
        return above / below if below and cell.count("/") == 1 else math.nan
    if not (marks := _marks(cell)):
        return math.nan
    if mark is None and (doubt_points or "," in cell) and _EITHER.fullmatch(cell):
        raise AmbiguousError(cell)
    chosen = mark if mark in marks else marks[0]
    return float(cell.replace("," if chosen == "." else ".", "").replace(",", "."))
