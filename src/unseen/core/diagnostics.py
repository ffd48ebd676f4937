"""What a result says in words, with a code that programs can rely on."""

from collections.abc import Iterable
from typing import Literal

Level = Literal["note", "warning"]


class Diagnostic(str):
    """A sentence on what was assumed, dropped or doubtful.

    Attributes
    ----------
    code
        A name that stays the same when the wording changes.
    level
        A "note" informs. A "warning" is a reason to doubt the result.
    remedy
        Options of the command line that would settle the doubt, if there are any.
    """

    code: str
    level: Level
    remedy: str

    def __new__(cls, text: str, code: str = "note", level: Level = "note", remedy: str = "") -> "Diagnostic":
        diagnostic = super().__new__(cls, text)
        vars(diagnostic).update(code=code, level=level, remedy=remedy)
        return diagnostic


def note(code: str, text: str, remedy: str = "") -> Diagnostic:
    return Diagnostic(text, code, "note", remedy)


def warning(code: str, text: str, remedy: str = "") -> Diagnostic:
    return Diagnostic(text, code, "warning", remedy)


def as_diagnostics(texts: Iterable[str]) -> tuple[Diagnostic, ...]:
    """Take any plain text among them, such as a user's own remark, as a note."""
    return tuple(text if isinstance(text, Diagnostic) else Diagnostic(text) for text in texts)
