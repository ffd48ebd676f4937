"""The one error that bad input raises, and the checks that every public function shares."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real


class InputError(ValueError):
    """The input cannot be used. The message says why, and what to do."""


class UnknownFormatError(InputError):
    """The file is of a kind that no reader takes."""


@contextmanager
def expecting(formats: str) -> Iterator[None]:
    """Add, to the refusal of an unknown format, those that would do."""
    try:
        yield
    except UnknownFormatError as error:
        raise InputError(f"{error} Convert it to one of these: {formats}.") from error


@contextmanager
def about(name: object) -> Iterator[None]:
    """Make every InputError raised inside begin with the name of its input."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{name}: "):
            raise
        raise InputError(f"{name}: {error}") from error


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Turn a format library's complaint into an InputError. Each library has its own error types."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(
            f"This cannot be read as {kind} ({reason}). It may be truncated, damaged or of another kind."
        ) from error


def explained(error: BaseException) -> str:
    """Return an error's message, with the notes that were added on its way up."""
    return "\n".join([str(error), *getattr(error, "__notes__", ())])


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} is {value!r}; it must be one of {', '.join(map(repr, choices))}.")


def check_positive(*, or_zero: bool = False, **values: object) -> None:
    """Check that each value is None or a finite number above zero."""
    for name, value in values.items():
        if value is None or (or_zero and value == 0):
            continue
        if not (isinstance(value, Real) and 0 < float(value) < math.inf):
            least = "zero or more" if or_zero else "above zero"
            raise InputError(f"{name} is {value!r}; it must be a finite number, {least}.")


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        allowed = f"from {least:,} to {most:,}" if most < math.inf else f"of at least {least:,}"
        raise InputError(f"{name} is {value!r}; it must be a whole number {allowed}.")
