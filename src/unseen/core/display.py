"""Figures as people read them: rounded to their uncertainty, and drawn in panels."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PANEL_INCHES = (5.0, 3.6)


@dataclass(frozen=True)
class Panel:
    """One picture of a result."""

    title: str
    caption: str
    draw: Callable[["Axes"], object]

    def draw_on(self, axes: "Axes") -> None:
        self.draw(axes)
        axes.set_title(self.title, loc="left", y=1)
        for chart in axes.figure.axes:
            chart.set_title("", y=1)  # A fixed place spares measuring every tick label again.
            # Units and names are the user's text, and a dollar sign in them is not mathematics.
            chart.xaxis.label.set_parse_math(False)
            chart.yaxis.label.set_parse_math(False)


class Clip(NamedTuple):
    """A sound to play in a report."""

    title: str
    ogg: bytes


def figure_text(value: float, width: float = math.nan) -> str:
    """Round to two digits of the interval's width, or to four digits where there is no interval.

    >>> figure_text(43.8412, width=3.5), figure_text(440.00123, width=0.002), figure_text(41_234, width=5000)
    ('43.8', '440.0012', '41,200')
    >>> figure_text(0.123456), figure_text(40_000)
    ('0.1235', '40,000')
    """
    if not math.isfinite(value):
        return ""
    if not (value and 0 < width < math.inf):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
    size = math.floor(math.log10(abs(value)))
    digits = min(max(size - math.floor(math.log10(width)) + 2, 1), 9)
    decimals = digits - 1 - size
    return f"{round(value, decimals):,.{max(decimals, 0)}f}" if -5 < size < 9 else f"{value:.{digits - 1}e}"


def interval_text(estimate: float, low: float, high: float) -> str:
    """Write an estimate with its interval, to the digits that the interval warrants."""
    middle, low_text, high_text = (figure_text(value, high - low) for value in (estimate, low, high))
    return f"{middle} ({low_text} to {high_text})"


def readable_summary(summary: pd.DataFrame) -> pd.DataFrame:
    """Return a summary as text, without the columns that hold nothing."""
    rows = {}
    for name, row in summary.iterrows():
        low, estimate, high = (
            figure_text(row[end], row.high - row.low) for end in ("low", "estimate", "high")
        )
        rows[name] = {
            "estimate": estimate,
            "95 % interval": f"{low} to {high}" if low else "",
            "mode": figure_text(row.get("mode", math.nan), row.high - row.low),
            "sphere rule": figure_text(row.get("sphere_rule", math.nan), row.high - row.low),
            "unit": "" if row.unit == "1" else row.unit,
            "meaning": row.description,
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.loc[:, (table != "").any()]


def summary_table(rows: Mapping[str, tuple[object, ...]]) -> pd.DataFrame:
    """Build a summary from each quantity's estimate, low, high, unit and description."""
    columns = ["estimate", "low", "high", "unit", "description"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="quantity"), columns)
    return table.astype(dict.fromkeys(columns[:3], float))
