"""What every method returns."""

import json
import math
import textwrap
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
import xarray as xr

from . import storage
from .diagnostics import Diagnostic, as_diagnostics
from .display import PANEL_INCHES, Clip, Panel, readable_summary
from .files import Source
from .outputs import staging, write_whole
from .runs import Runs
from .types import AnyPath

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNNAMED = "input unit"  # The unit of whatever the user gave no unit for.
INTERVAL = (0.025, 0.975)  # Every interval holds 95 %.
INTERVAL_SDS = 1.959964  # Its half-width, for a Gaussian.


@dataclass(frozen=True, eq=False, repr=False)
class Result(ABC):
    """Estimates with their units, their 95 % intervals and the reasons to trust or doubt them.

    Attributes
    ----------
    method
        The name of the function that made it.
    summary
        The headline figures, a row each.
    data
        Every array, with its units.
    diagnostics
        Plain sentences on what was assumed, dropped or doubtful, each with a `code` and a `level`.
    settings
        The method's options, the seed among them.
    source
        The input file's name and hash.
    posterior
        Draws over (chain, draw), where the method makes them.
    """

    instrument: ClassVar[str]
    headline: ClassVar[str]  # A pattern for the few rows of the summary that matter most.
    method: str
    summary: pd.DataFrame
    data: xr.Dataset
    diagnostics: tuple[Diagnostic, ...]
    settings: dict[str, Any]
    source: Source = field(default_factory=Source)
    posterior: xr.Dataset | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "diagnostics", as_diagnostics(self.diagnostics))
        # Settings take the form in which they are stored, so that a result loads back equal.
        object.__setattr__(self, "settings", json.loads(json.dumps(self.settings, default=_plain)))

    @abstractmethod
    def panels(self) -> list[Panel]:
        """Return the pictures that this result's field reads."""

    @abstractmethod
    def write_exports(self, folder: Path) -> None:
        """Write the files that this result's field exchanges, straight into an existing folder."""

    def clips(self) -> list[Clip]:
        """Return the sounds that a report can play."""
        return []

    def linked_files(self) -> list[str]:
        """Return the exports that a report should lead to."""
        return []

    @property
    def title(self) -> str:
        return f"{self.instrument}.{self.method}" + (f" of {self.source.name}" if self.source.name else "")

    def plot(self) -> "Figure":
        """Draw every picture of the report in one matplotlib figure."""
        from matplotlib import pyplot

        panels = self.panels()
        rows = math.ceil(len(panels) / 2)
        figure = pyplot.figure(figsize=np.multiply(PANEL_INCHES, (2, rows)), layout="constrained")
        for place, panel in enumerate(panels, 1):
            panel.draw_on(figure.add_subplot(rows, 2, place))
        return figure

    def report(self, path: AnyPath) -> None:
        """Write one HTML page that needs no network."""
        from ..report import page

        write_whole(path, page(self).encode())

    def save(self, path: AnyPath) -> None:
        """Write a netCDF-4 file that `unseen.load` and xarray open."""
        storage.write(path, self.instrument, vars(self))

    def export(self, folder: AnyPath) -> None:
        """Write the field's usual files, such as CSV, TIFF or WAV, into a folder.

        A file in their way is replaced only if it is as unseen wrote it. Any other is kept under a new name.
        """
        with staging(Path(folder)) as scratch:
            self.write_exports(scratch)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            _same(value, getattr(other, name)) for name, value in vars(self).items()
        )

    def __repr__(self) -> str:
        table = readable_summary(self.summary)
        columns = [["", *table.index], *([name, *column] for name, column in table.items())]
        aligned = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
        rows = ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]
        marks = {"note": "-", "warning": "!"}
        notes = [
            textwrap.fill(
                f"{marks[said.level]} {said}" + f" [{said.remedy}]" * bool(said.remedy),
                100,
                subsequent_indent="  ",
                break_on_hyphens=False,
            )
            for said in self.diagnostics
        ]
        return "\n".join([self.title, "", *rows, "", *notes])

    def _repr_html_(self) -> str:
        from ..report import fragment

        return fragment(self)


def _plain(setting: object) -> object:
    if isinstance(setting, np.ndarray | np.generic | range):
        return np.asarray(setting).tolist()
    return getattr(setting, "__name__", type(setting).__name__)


def _same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, xr.Dataset):
        return isinstance(theirs, xr.Dataset) and ours.identical(theirs)
    return bool(ours.equals(theirs) if isinstance(ours, pd.DataFrame) else ours == theirs)


def variable(dims: str | tuple[str, ...], values: Any, units: str, description: str) -> xr.Variable:
    """Return an array of a result, with its units and its meaning."""
    attrs = {"units": units, "long_name": description}
    return (
        values.as_variable(tuple(dims), attrs)
        if isinstance(values, Runs)
        else xr.Variable(dims, values, attrs)
    )


def with_interval(
    name: str, dims: str | tuple[str, ...], values: Any, units: str, description: str
) -> dict[str, xr.Variable]:
    """Return the variables name, name_low and name_high, from values in that order."""
    ends = {"": "", "_low": ", low end of the 95 % interval", "_high": ", high end of the 95 % interval"}
    return {
        name + suffix: variable(dims, value, units, description + words)
        for (suffix, words), value in zip(ends.items(), values, strict=True)
    }
