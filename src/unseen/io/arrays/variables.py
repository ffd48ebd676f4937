"""An array in a file, and what the file says of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...core.errors import InputError, parsing
from ...core.limits import check_limit
from ...core.types import Samples

NUMBERS_AND_TIMES = "biufcmM"  # NumPy's kinds.


@dataclass(frozen=True, eq=False)
class Variable:
    """An array that is known by its shape before it is read.

    Attributes
    ----------
    name
        Its path in the file, with / after each group or struct.
    ragged
        Whether each element is itself an array, as in a MATLAB cell array.
    is_time
        Whether it holds dates or durations.
    axes
        The names of its axes, where the file gives them.
    attributes
        Its own, and those of the groups that hold it.
    """

    name: str
    shape: tuple[int, ...]
    item_bytes: int
    load: Callable[[], Any]
    ragged: bool = False
    is_time: bool = False
    axes: tuple[str, ...] = ()
    attributes: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def holding(cls, name: str, values: Samples) -> "Variable":
        kind = values.dtype.kind
        return cls(name, values.shape, values.itemsize, lambda: values, kind == "O", kind in "mM")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def group(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def own_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def unit(self) -> str | None:
        return str(self.attributes.get("units") or self.attributes.get("unit") or "") or None

    def read(self) -> Samples:
        check_limit("bytes when unpacked", self.size * self.item_bytes)
        with parsing("an array"):
            return np.asarray(self.load())

    def __str__(self) -> str:
        return f"{self.name} ({' x '.join(map(str, self.shape))}{' cells' if self.ragged else ''})"


def choose(variables: list[Variable], suitable: list[Variable], name: str | None, wanted: str) -> Variable:
    """Return the variable that was named, or else the only suitable one. MATLAB's a.b also names a/b."""
    matches = suitable
    if name is not None:
        paths = name.lstrip("/"), name.replace(".", "/")
        matches = [variable for variable in variables if variable.name in paths]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f"Several variables could be {wanted}: {_listed(matches)}. Name one with --variable."
        )
    missing = f"No variable is named {name!r}" if name else f"No variable has the shape of {wanted}"
    raise InputError(f"{missing}. The file holds: {_listed(variables) or 'no numeric array'}.")


def _listed(variables: list[Variable]) -> str:
    return ", ".join(map(str, variables))
