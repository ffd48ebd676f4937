"""How each type of argument is typed on a command line."""

import ast
from collections.abc import Callable
from functools import partial, reduce
from inspect import Parameter
from operator import or_
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..core.errors import InputError
from .signatures import Argument

Values = dict[str, Any]
MOST_IN_RANGE = 1000  # A limit: a longer range would only fill memory before it is refused.
# The types that can be typed. Others in a union, such as a function of the user's, are for Python alone.
TYPED: dict[str, Any] = {
    "None": None,
    "bool": bool,
    "int": int,
    "float": float,
    "str": str,
    "AnyPath": Path,
    "Band": tuple[float, float],
    "Channels": list[str] | None,
    "Mapping[str, Any]": dict[str, tuple[float, float]],
    "tuple[int, int]": tuple[int, int],
    "tuple[int, int, int, int]": tuple[int, int, int, int],
    "tuple[float, float]": tuple[float, float],
}


class Option(NamedTuple):
    name: str
    type: Any
    default: Any
    help: str


class Translation(NamedTuple):
    """The options that stand for an argument, and its value given theirs and those for reading."""

    options: list[Option]
    value: Callable[[Values, Values], Any]


def translate(argument: Argument) -> Translation:
    name, types, default, meaning = argument
    if "Irf" in types:
        file = Option(name, Path | None, None, "File of the impulse response: a row or column for each band.")
        width = "Use a Gaussian pulse of this full width at half maximum, in the scan's unit of time."
        step = Option("irf_bin_width", float | None, None, "That file's step in seconds, if not the scan's.")
        return Translation([file, step, Option("fwhm", float | None, None, width)], _response)
    if "Recording" in types:
        place = "Its channel, in that file or else in the input. Repeat it for several."
        options = [
            Option(name, Path | None, None, meaning),
            Option(f"{name}_channel", list[str] | None, None, place),
        ]
        return Translation(options, partial(_second_recording, name))
    if "Iterable[float]" in types:
        text = str if default is Parameter.empty else str | None
        option = Option(name, text, default, f"{meaning} Write them as 1-8, or as 0.5,1,2.")
        return Translation([option], partial(_numbers, name))
    if "Iterable[tuple[int, int]]" in types:
        option = Option(name, str | None, None, f"{meaning} Write them as 0:12,3:7.")
        return Translation([option], partial(_pairs, name))
    typed = [TYPED[one] for one in types if one in TYPED]
    typed += [Literal[ast.literal_eval(one[8:-1])] for one in types if one.startswith("Literal[")]
    return Translation([Option(name, reduce(or_, typed), default, meaning)], partial(_as_typed, name))


def _as_typed(name: str, values: Values, reading: Values) -> Any:
    """Paths are made absolute, since workers may start in another folder."""
    return values[name].absolute() if isinstance(values[name], Path) else values[name]


def _response(values: Values, reading: Values) -> object:
    from .. import batch, lidar

    if values["irf"] and values["fwhm"] is not None:
        raise InputError("Give --irf or --fwhm, not both.")
    if values["irf"]:
        return batch.Extra(lidar.read_irf, values["irf"].absolute(), {"bin_width": values["irf_bin_width"]})
    return None if values["fwhm"] is None else lidar.gaussian_irf(values["fwhm"])


def _second_recording(name: str, values: Values, reading: Values) -> object:
    """Return a recording to be read for each job, from another file or from other channels of the input."""
    from .. import batch, ridges

    path, channel = values[name], values[f"{name}_channel"]
    if path is None and channel is None:
        return None
    own_file = {} if path is None else {"variable": None} | ({"rate": None} if name == "rpm" else {})
    return batch.Extra(ridges.read, path and path.absolute(), reading | own_file | {"channel": channel})


def _numbers(name: str, values: Values, reading: Values) -> list[float] | None:
    if (text := values[name]) is None:
        return None
    numbers: list[float] = []
    try:
        for first, dash, last in (part.partition("-") for part in text.split(",")):
            numbers += range(int(first), min(int(last), MOST_IN_RANGE) + 1) if dash else [float(first)]
    except ValueError:
        raise InputError(f"--{name} is {text!r}; write it as 1-8, or as 0.5,1,2.") from None
    return numbers


def _pairs(name: str, values: Values, reading: Values) -> list[tuple[int, int]] | None:
    if (text := values[name]) is None:
        return None
    try:
        return [(int(frame), int(label)) for frame, label in (part.split(":") for part in text.split(","))]
    except ValueError:
        raise InputError(f"--{name} is {text!r}; write it as frame:label, such as 0:12,3:7.") from None
