"""Tables as they are really saved: find the delimiter, the header and the rows."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.errors import InputError, parsing
from ..core.types import AnyPath, Floats
from . import totals, units
from .clocks import is_written_time
from .numbers import AmbiguousError, decimal_mark, is_blank, is_number, number, points_are_decimal
from .text import not_a_table, read_sheets

HEAD_LINES = 2000  # The header must lie within these, and they decide the delimiter.
DELIMITERS = ("\t", ";", "|", ",", " ")  # Rarest in ordinary text first, since the first to fit wins.
UNDIVIDED = "\x1f"  # A delimiter that no file holds, for a single column.


def key_of(name: str) -> str:
    """Reduce a column's name to its letters and digits, without its unit.

    >>> key_of("Min. Feret (µm)"), key_of("major_axis_mm"), key_of("%Area")
    ('minferet', 'majoraxis', '%area')
    """
    return re.sub(r"[^\w%]|_", "", unicodedata.normalize("NFKC", units.split(name)[0]).lower())


@dataclass(frozen=True)
class Cells:
    """Some columns of a table, as text, with each row's line in the file."""

    names: list[str]
    text: list[list[str]]
    lines: list[int]
    mark: str | None  # The decimal mark, where the table shows it.
    doubts_points: bool  # They come from countries where a point may mark thousands.

    def numbers(self, column: int, *, blanks: bool = True, text: bool = True) -> Floats:
        """Return a column's values. Blank cells and words are NaN, unless they are forbidden."""
        cells = self.text[column]
        mark = decimal_mark(cells[:HEAD_LINES]) or self.mark
        values = np.full(len(cells), np.nan)
        if mark == "." or not (mark or self.doubts_points):
            values[:] = pd.to_numeric(np.array(cells, object), errors="coerce")
        for row in np.flatnonzero(~np.isfinite(values)):
            place = f"Line {self.lines[row]}, column {self.names[column]}"
            try:
                values[row] = number(cells[row], mark, doubt_points=self.doubts_points)
            except AmbiguousError:
                raise InputError(
                    f"{place}: the {'comma' if ',' in cells[row] else 'point'} in {cells[row]!r} may mark "
                    "thousands or decimals, and no other cell tells which. Save the table with commas "
                    "between the cells, decimal points and no thousands separators."
                ) from None
            if np.isnan(values[row]) and not (blanks if is_blank(cells[row]) else text):
                raise InputError(f"{place}: {cells[row]!r} is not a number.")
        return values


@dataclass(frozen=True)
class Table:
    """A sheet whose layout has been found. Columns are read only when asked for."""

    names: list[str]
    sheet: str
    delimiter: str
    skip: int  # Lines before the first row.

    @property
    def keys(self) -> list[str]:
        return [key_of(name) for name in self.names]

    def unit(self, column: int) -> str | None:
        """Return the unit that a column's name carries."""
        return units.split(self.names[column])[1]

    def find(self, name: str) -> int:
        """Return the place of the column that the user named."""
        for names, wanted in ((self.names, name), (self.keys, key_of(name))):
            if wanted in names:
                return names.index(wanted)
        raise InputError(f"No column is named {name!r}. The columns are: {', '.join(self.names)}.")

    def head(self) -> list[list[str]]:
        return [row for _, row, _ in islice(self._rows(keep_blank=False), HEAD_LINES)]

    def numeric_columns(self) -> list[int]:
        """Return the places of the columns that hold any number."""
        head = self.head()
        for name, *cells in zip(self.names, *head, strict=False):
            if (
                all(map(units.is_quantity, cells)) and len(set(cells)) > len(cells) / 2
            ):  # Else they are labels.
                raise InputError(f"Column {name} holds units, as in {cells[0]!r}. Move them to its header.")
        return [place for place in range(len(self.names)) if any(is_number(row[place]) for row in head)]

    def cells(self, columns: Sequence[int], *, keep_blank: bool = False) -> Cells:
        """Return some columns, without any rows of totals."""
        text: list[list[str]] = [[] for _ in columns]
        targets = list(zip(text, columns, strict=True))
        lines: list[int] = []
        labels = {}
        for line, row, label in self._rows(keep_blank):
            if label:
                labels[len(lines)] = label
            lines.append(line)
            for cells, column in targets:
                cells.append(row[column])
        head = self.head()
        mark = decimal_mark(chain.from_iterable(head))
        if dropped := totals.rows_of_totals(labels, head, text, mark):
            kept = [row not in dropped for row in range(len(lines))]
            text = [list(compress(cells, kept)) for cells in text]
            lines = list(compress(lines, kept))
        if not lines:
            raise InputError("The table has a header but no rows.")
        doubts_points = self.delimiter == ";" and not points_are_decimal(head, text[0])
        return Cells([self.names[column] for column in columns], text, lines, mark, doubts_points)

    def _rows(self, keep_blank: bool) -> Iterator[tuple[int, list[str], totals.Label | None]]:
        """Yield each row that is no comment or repeated header, with its line and any label like Mean."""
        width = len(self.names)
        for line, row in _split(self.sheet, self.delimiter):
            if line <= self.skip:
                continue
            label = None
            if len(row) != width or not (row[0][:1].isdigit() and row[min(1, width - 1)][-1:].isdigit()):
                words = [cell.strip() for cell in row]
                if not any(words):
                    if not keep_blank:
                        continue
                elif _is_comment(words) or _is_rule(words) or words[:width] == self.names:
                    continue
                label = totals.label_of(words)
                if any(words[width:]) and not label:
                    raise InputError(
                        f"Line {line} has {len(row)} cells, but there are {width} columns. If its numbers "
                        "have decimal commas, save the table with semicolons or tabs between the cells."
                    )
                row += [""] * (width - len(row))
            yield line, row, label


def read_table(
    path: AnyPath, *, header: Sequence[Callable[[list[str]], bool]] = (), wanted: str = ""
) -> Table:
    """Find the table in a text file or workbook.

    The tests in `header` are tried in turn, to recognise the header row from its keys, and `wanted` says in
    words what they look for. Without any, the table is the block of numbers, named by the row above.
    """
    sheets = read_sheets(Path(path))
    for find in [partial(_by_names, header=test) for test in header] or [partial(_by_numbers)]:
        if len(tables := [table for table in map(find, sheets) if table]) > 1:
            raise InputError(
                f"{len(tables)} sheets hold such a table. Save the one you want as its own file."
            )
        if tables:
            return tables[0]
    start = "".join(sheets).strip().partition("\n")[0][:200]
    missing = f"No row names the columns {wanted}" if header else "There are no rows of numbers"
    raise not_a_table(Path(path), f"{missing}. The file begins: {start!r}.")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write CSV in which text stays text."""
    table = table.rename(columns=inert)
    for name in table.select_dtypes(exclude="number"):
        table[name] = table[name].map(inert)
    table.to_csv(path, index=False, encoding="utf-8-sig")


def inert(cell: object) -> object:
    """Mark a cell as text if it starts like a formula, which a spreadsheet would run."""
    return f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell


def _split(sheet: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(sheet)
    if delimiter == " ":
        yield from ((line, text.split()) for line, text in enumerate(lines, 1))
        return
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with parsing("a table"):
        for row in reader:
            yield reader.line_num, row


def _head(sheet: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Return the first rows that hold anything, with their lines."""
    rows = islice(_split(sheet[: 2000 * HEAD_LINES], delimiter), HEAD_LINES)
    return [
        (line, [cell.strip() for cell in row])
        for line, row in rows
        if "".join(row).strip() and not _is_rule(row)
    ]


def _is_rule(cells: list[str]) -> bool:
    """Tell a line drawn across a table from a row of blanks, which are one dash or two."""
    line = " ".join(cells)
    return bool(re.fullmatch(r"[-=_+:|;,\s]+", line) and re.search(r"[-=_]{3}", line))


def _is_comment(cells: list[str]) -> bool:
    return cells[0][:1] in ("#", "`") and not any(map(is_number, cells[1:]))


def _by_names(sheet: str, header: Callable[[list[str]], bool]) -> Table | None:
    lonely = None
    for delimiter in DELIMITERS:
        head = _head(sheet, delimiter)
        for place, (line, names) in enumerate(head):
            if not header([key_of(name) for name in names]):
                continue
            above = head[place - 1][1] if place else []
            if len(set(names)) < len(names) == len(above) and all(above):
                # CellProfiler names each column's object in the row above.
                names = list(map("_".join, zip(above, names, strict=True)))
            below = head[place + 1 : place + 4]
            if below and _is_units(below[0][1]):
                line, names = below[0][0], _with_units(names, below[0][1])
            if any(sum(map(is_number, row)) > 0 and len(row) > 1 for _, row in below):
                return Table(names, sheet, delimiter, line)
            lonely = lonely or Table(names, sheet, delimiter, line)
    return lonely


def _is_units(cells: list[str]) -> bool:
    return all(len(cell) <= 12 and not re.search(r"^\W*\d", cell) for cell in cells)


def _with_units(names: list[str], below: list[str]) -> list[str]:
    """Join a row of units to the names above it. EcoTaxa's [f] and [t] are types, not units."""
    below = ["" if unit in ("[f]", "[t]") else unit.strip("()[]") for unit in below] + [""] * len(names)
    return [f"{name} ({unit})" if unit else name for name, unit in zip(names, below, strict=False)]


def _by_numbers(sheet: str) -> Table | None:
    """Take the delimiter that yields the most rows of numbers."""
    best, most = None, 0
    for delimiter in (*DELIMITERS[:3], UNDIVIDED, *DELIMITERS[3:]):
        head = _head(sheet, delimiter)
        numeric = [(line, row) for line, row in head if _is_data(row)]
        if not numeric:
            continue
        width = Counter(len(row) for _, row in numeric).most_common(1)[0][0]
        if width == 1 and delimiter != UNDIVIDED:
            continue
        rows = [(line, row) for line, row in numeric if len(row) == width]
        usual = Counter(is_number(row[0]) for _, row in rows).most_common(1)[0][0]
        first = next(line for line, row in rows if is_number(row[0]) == usual)
        for line, row in reversed(head):  # The first rows may have a blank or a slip among their numbers.
            if line < first:
                if len(row) != width or not _is_flawed_data(row):
                    break
                first = line
        above = [row for line, row in head if line < first and not all(map(is_blank, row))][-2:]
        names = _names_above(above, width)
        if delimiter == UNDIVIDED and _is_two_columns(names[0], [row[0] for _, row in rows]):
            continue
        # A single column of decimal commas also splits in two, so an earlier delimiter is hard to unseat.
        if len(rows) > 1.1 * most:
            best, most = Table(names, sheet, delimiter, first - 1), len(rows)
    return best


def _is_data(row: list[str]) -> bool:
    """A row of data may also hold a label or two, but a title holds more words than numbers."""
    numbers = sum(map(is_number, row))
    return numbers > 0 and 2 * numbers >= sum(bool(cell) and not is_written_time(cell) for cell in row)


def _is_flawed_data(row: list[str]) -> bool:
    """Names are words. These cells are numbers, dates, blanks or a spreadsheet's errors."""
    return (
        any(is_number(cell) or is_written_time(cell) for cell in row)
        and all(
            is_blank(cell)
            or is_written_time(cell)
            or re.search(r"^#\S+[!?]$|^-?inf|(^|\s)[-+]?\.?\d", cell, re.I)
            for cell in row
        )
        and row != ["", *map(str, range(len(row) - 1))]
        and not row[0].startswith(("# ", "%"))
    )


def _names_above(above: list[list[str]], width: int) -> list[str]:
    above = [[row[0].lstrip("#% "), *row[1:]] if row[0] not in ("#", "%") else row[1:] for row in above]
    if not above or len(above[-1]) != width:
        return [str(place) for place in range(width)]
    bracketed = re.fullmatch(r"[(\[].*[)\]]|", above[-1][0]) or any(map(units.parse, above[-1]))
    if len(above) == 2 and len(above[0]) == width and all(above[0]) and bracketed and _is_units(above[1]):
        return _with_units(*above)
    return above[-1]


def _is_two_columns(name: str, cells: list[str]) -> bool:
    """Tell whether lines such as 3,14 are two whole numbers, rather than one with a decimal comma."""
    if not all("," in cell for cell in cells) or any(re.search(r"^-0,|,0\d", cell) for cell in cells):
        return False
    if name != "0":
        return "," in name
    first = [number(cell.partition(",")[0], ".") for cell in cells]
    if len(set(np.diff(first))) == 1 and first[1] > first[0]:
        return True
    raise InputError(
        f"{cells[0]!r} may be two columns, or one number with a decimal comma. Add a header to tell which."
    )
