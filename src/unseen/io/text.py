"""A text file or a workbook, as sheets of delimited text."""

import csv
import io
import re
import zipfile
from pathlib import Path

from ..core.errors import InputError, UnknownFormatError, parsing
from ..core.files import readable
from ..core.limits import check_limit

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TEXTS = (".csv", ".tsv", ".tab", ".txt", ".dat", ".asc", ".log", ".arff", ".lst", ".pid", "")
# What Windows, spreadsheets and instruments write. With every code page allowed, a lone µ is misread.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
NO_TEXT = "This is not a text table or a workbook. Export it as CSV in UTF-8."
# Formats that name their columns one to a line: ARFF, and FlowCam's list.
_LISTED = {
    ",": re.compile(r"^@attribute\s+['\"]?((?<=['\"])[^'\"]+|\S+).*\n", re.IGNORECASE | re.MULTILINE),
    "|": re.compile(r"^(\w+)\|(?:int32|int64|double|string|timestamp|guid)\n", re.MULTILINE),
}


def read_sheets(path: Path) -> list[str]:
    """Return each sheet of a workbook, or the one sheet that a text file is."""
    readable(path)
    if path.suffix.lower() in WORKBOOKS:
        return _workbook(path)
    import charset_normalizer

    with path.open("rb") as stream:  # No text holds such a run, in any encoding.
        if bytes(8) in stream.read(1 << 16).rstrip(b"\0"):
            raise not_a_table(path, NO_TEXT)
    check_limit("bytes of text", path.stat().st_size)
    decoded = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=1.0).best()
    text = str(decoded).replace("\r\n", "\n").replace("\r", "\n").strip("\ufeff\x1a\0")
    if decoded is None or "\0" in text:
        raise not_a_table(path, NO_TEXT)
    check_limit("rows", text.count("\n"))
    return [_with_header_row(text)]


def not_a_table(path: Path, advice: str) -> InputError:
    """Any file is tried as a table, but advice about tables helps only where its name says that it is one."""
    if path.suffix.lower() in TEXTS + WORKBOOKS:
        return InputError(advice)
    return UnknownFormatError(f"This {path.suffix.lower()} file is in a format that is not read here.")


def check_archive(path: Path, limit: str = "bytes when unpacked") -> None:
    """Refuse a zip archive that would unpack past a limit."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_limit(limit, sum(member.file_size for member in archive.infolist()))


def _workbook(path: Path) -> list[str]:
    from python_calamine import CalamineWorkbook

    sheets = []
    with parsing("a workbook"):
        check_archive(path, "bytes of text")
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        for name in book.sheet_names:
            text = io.StringIO()
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cell, row) for row in rows)
            sheets.append(text.getvalue())
    return sheets


def _cell(value: object) -> object:
    """A workbook's 1.062 is surely not a thousand, so give it a form that says so."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else f"{value:.16e}"
    return value


def _with_header_row(text: str) -> str:
    """Gather column names that stand one to a line into one row, keeping every line's number."""
    for delimiter, pattern in _LISTED.items():
        if len(names := list(pattern.finditer(text, 0, 100_000))) > 1:
            end = names[-1].end()
            rest = re.sub(r"(?im)^@data.*$", "", text[end:], count=1)
            titles = [name[1] + (_flowcam_unit(name[1]) if delimiter == "|" else "") for name in names]
            return "\n" * (text.count("\n", 0, end) - 1) + delimiter.join(titles) + "\n" + rest
    return text


def _flowcam_unit(name: str) -> str:
    """A FlowCam list holds each size twice: raw, and calibrated with the blur at its edge taken off."""
    return " (px)" if name.startswith("raw_") else " (µm)" if name in ("length", "width") else ""
