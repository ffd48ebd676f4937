"""Stored values, unpacked as the CF conventions and netCDF's user guide say."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...core.types import Samples

MARKS = ("_FillValue", "missing_value")
PACKING = (*MARKS, "scale_factor", "add_offset", "_Unsigned")
NUMERIC = (*PACKING[:-1], "valid_range", "valid_min", "valid_max")
# What netCDF leaves where nothing was written. Bytes have too few values to spare one.
UNWRITTEN = {
    "i2": -32767,
    "u2": 65535,
    "i4": -2147483647,
    "u4": 4294967295,
    "i8": -9223372036854775806,
    "u8": 18446744073709551614,
    "f4": 9.969209968386869e36,
    "f8": 9.969209968386869e36,
}


def unpacked(stored: Samples, attributes: Mapping[str, Any], *, is_netcdf: bool) -> Samples:
    """Apply the scale and offset, and make fill values and those outside the valid range NaN."""
    if stored.dtype.kind not in "iuf":
        return stored
    attributes = {
        name: _as_numbers(value) if name in NUMERIC else value for name, value in attributes.items()
    }
    if stored.dtype.kind == "f":  # A mark may have been given in another precision.
        attributes |= {
            name: np.asarray(attributes[name], stored.dtype)[()] for name in MARKS if name in attributes
        }
    values = _decoded(stored, {name: attributes[name] for name in PACKING if name in attributes})
    absent = np.zeros(stored.shape, bool)
    # Outside netCDF, a whole number of that value is a sample at the end of its range.
    if stored.dtype.kind == "f" or (is_netcdf and "_FillValue" not in attributes):
        absent |= stored == UNWRITTEN.get(stored.dtype.str[1:], np.nan)
    limits = np.ravel(attributes.get("valid_range", ()))
    low, high = limits if len(limits) == 2 else (attributes.get("valid_min"), attributes.get("valid_max"))
    sign = {"_Unsigned": attributes["_Unsigned"]} if "_Unsigned" in attributes else {}
    for limit, is_beyond in ((np.asarray(low), np.less), (np.asarray(high), np.greater)):
        # A fraction is meant for the unpacked values, unless they could never reach it.
        if (
            limit.dtype.kind == "f"
            and stored.dtype.kind != "f"
            and abs(limit) <= _largest(stored, attributes)
        ):
            absent |= is_beyond(values, limit)
        elif limit.dtype.kind in "iuf":
            absent |= is_beyond(_decoded(stored, sign), _decoded(limit, sign))
    return np.where(absent, np.nan, values) if absent.any() else values


def _as_numbers(value: Any) -> Any:
    """Some programs write numbers as text."""
    if isinstance(value, str) and (words := value.replace(",", " ").split()):
        numbers = pd.to_numeric(words, errors="coerce")
        return numbers[0] if len(numbers) == 1 else numbers
    return value


def _largest(stored: Samples, attributes: Mapping[str, Any]) -> float:
    return float(
        2.0 ** (8 * stored.itemsize) * abs(attributes.get("scale_factor", 1))
        + abs(attributes.get("add_offset", 0))
    )


def _decoded(stored: Samples, packing: dict[str, Any]) -> Samples:
    if not packing:
        return stored
    packed = xr.Variable([f"axis{axis}" for axis in range(stored.ndim)], stored, packing)
    return xr.decode_cf(xr.Dataset({"values": packed}))["values"].values
