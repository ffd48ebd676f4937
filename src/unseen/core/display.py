"""Figures as people read them: rounded to their uncertainty, and drawn in panels."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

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
        axes.set_title(self.title, loc="left")
        for chart in axes.figure.axes:
            # Units and names are the user's text, and a dollar sign in them is not mathematics.
            chart.xaxis.label.set_parse_math(False)
            chart.yaxis.label.set_parse_math(False)


def figure_text(value: float, width: float = math.nan) -> str:
    """Show four digits, or as many as it takes to tell the ends of an interval apart.

    >>> figure_text(0.123456), figure_text(440.0012, width=0.002), figure_text(40_000)
    ('0.1235', '440.0012', '40,000')
    """
    if not math.isfinite(value):
        return ""
    needed = math.ceil(math.log10(abs(value) / width)) + 1 if value and width > 0 else 0
    digits = min(max(4, needed), 9)
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"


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
            "mode": figure_text(row.get("mode", math.nan)),
            "sphere rule": figure_text(row.get("sphere_rule", math.nan)),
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
