"""Turning a caller's values into an array of numbers, or saying why not."""

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError
from .types import Samples


def numeric(name: str, values: ArrayLike, *, allow_complex: bool = False) -> Samples:
    """Return the values as an array of numbers, without a copy where they already are one."""
    try:
        array = np.asarray(values)
        if np.ma.is_masked(values):
            array = np.where(np.ma.asarray(values).mask, np.nan, array)
        if array.dtype == object:
            array = array.astype(float)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} must be a regular array of numbers.") from error
    if array.dtype.kind not in ("biufc" if allow_complex else "biuf"):
        raise InputError(f"{name} must hold {'' if allow_complex else 'real '}numbers, not {array.dtype}.")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def check_each(name: str, values: Samples, good: Samples, rule: str) -> None:
    """Name the first value that breaks a rule."""
    if not good.all():
        where = np.unravel_index(np.argmin(good), good.shape)
        raise InputError(f"{name}[{', '.join(map(str, where))}] is {values[where]}; {rule}.")
