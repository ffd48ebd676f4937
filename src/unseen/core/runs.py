"""Rows that hold values only here and there. They read as a dense array, and cost only what they hold."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from xarray.core import indexing

from .types import Samples

SMALL = 1_000_000  # A unit of cost: an array with fewer values is simply made dense.


class Run(NamedTuple):
    row: int
    start: int
    values: Samples


def is_scattered(array: xr.Variable | xr.DataArray) -> bool:
    return array.ndim == 2 and array.size > 0 and "blank" in array.encoding


@dataclass(eq=False)
class Runs(xr.backends.BackendArray):
    """A matrix that is `blank` outside its runs."""

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    blank: float
    runs: list[Run]

    @classmethod
    def of(cls, array: xr.Variable | xr.DataArray) -> "Runs":
        """Gather the runs of a scattered variable.

        They are read afresh, as it may have been sorted or cut.
        """
        blank, runs = array.encoding["blank"], []
        for row in range(len(array)):
            values = array[row].values
            held = ~np.isnan(values) if np.isnan(blank) else values != blank
            edges = np.flatnonzero(np.diff(held, prepend=False, append=False)).reshape(-1, 2).tolist()
            runs += [Run(row, start, values[start:stop].copy()) for start, stop in edges]
        return cls((array.shape[0], array.shape[1]), array.dtype, blank, runs)

    def as_variable(self, dims: tuple[str, ...], attrs: dict[str, Any]) -> xr.Variable:
        size = self.shape[0] * self.shape[1]
        if size < SMALL or 2 * sum(len(run.values) for run in self.runs) > size:
            return xr.Variable(dims, self._read((slice(None), slice(None))), attrs)
        return xr.Variable(dims, indexing.LazilyIndexedArray(self), attrs, {"blank": self.blank})

    def __getitem__(self, key: Any) -> Samples:
        support = indexing.IndexingSupport.BASIC
        return np.asarray(indexing.explicit_indexing_adapter(key, self.shape, support, self._read))

    def _read(self, key: tuple[int | slice, ...]) -> Samples:
        picked = [range(side)[one] for side, one in zip(self.shape, key, strict=True)]
        rows, columns = (one if isinstance(one, range) else range(one, one + 1) for one in picked)
        dense = np.full((len(rows), len(columns)), self.blank, self.dtype)
        for row, start, values in self.runs:
            first = max(-((columns.start - start) // columns.step), 0)
            if row in rows and first < len(columns):
                part = values[columns[first] - start :: columns.step][: len(columns) - first]
                dense[rows.index(row), first : first + len(part)] = part
        return dense.reshape([len(one) for one in picked if isinstance(one, range)])
