"""One self-contained HTML page for any result, and one for a batch."""

import base64
import io
import re
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from ..core.display import PANEL_INCHES, Panel, figure_text, interval_text, readable_summary
from ..core.progress import progress
from ..core.result import Result
from ..core.types import Floats
from ..core.version import __version__

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DOTS_PER_INCH = 110
MOST_COMPARED = 4  # Figures on a batch's page. Its CSV holds them all.
_templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True, trim_blocks=True)
_templates.globals["version"] = __version__


def page(result: Result) -> str:
    """Return the whole report."""
    pictures = [(panel, _picture(panel)) for panel in progress(result.panels(), "Drawing the report")]
    clips = [(title, base64.b64encode(ogg).decode()) for title, ogg in result.clips()]
    return _templates.get_template("result.html").render(
        title=result.title, pictures=pictures, clips=clips, **_findings(result)
    )


def fragment(result: Result) -> str:
    """Return the verdict, the summary and the diagnostics alone, for a notebook."""
    return _templates.get_template("summary.html").render(**_findings(result))


def batch_page(table: pd.DataFrame, headline: str) -> str:
    """Compare the inputs of a batch, with the doubtful ones first. `headline` picks the figures shown."""
    table = table.reindex(columns=table.columns.union(["warnings"], sort=False)).fillna({"warnings": ""})
    doubt = np.where(table.status == "failed", np.inf, table.warnings.astype(str).str.split().str.len())
    table = table.iloc[np.argsort(-doubt, kind="stable")]
    names = {column: column.split(" (")[0] for column in table.select_dtypes("number")}
    shown = [
        column
        for column, name in names.items()
        if re.fullmatch(headline, name) and not name.endswith(("_low", "_high"))
    ]
    figures = {
        column: table.reindex(
            columns=[column.replace(names[column], names[column] + end, 1) for end in ("", "_low", "_high")]
        ).to_numpy(float)
        for column in shown[:MOST_COMPARED]
    }
    caption = "In the table's order. Orange marks a warning, and lines are 95 % intervals."
    panels = [
        Panel(names[column], caption, partial(_compared, table, column, ends))
        for column, ends in figures.items()
    ]
    cells = {
        column: [interval_text(*row) if np.isfinite(row).all() else figure_text(row[0]) for row in ends]
        for column, ends in figures.items()
    }
    return _templates.get_template("batch.html").render(
        title=f"A batch of {len(table):,} inputs",
        rows=table.to_dict("records"),
        doubtful=int(np.count_nonzero(doubt)),
        cells=cells,
        pictures=[(panel, _picture(panel)) for panel in panels],
    )


def _compared(table: pd.DataFrame, label: str, ends: Floats, axes: "Axes") -> None:
    places, colours = 1 + np.arange(len(table)), np.where(table.warnings == "", "C0", "C1").tolist()
    axes.scatter(places, ends[:, 0], 16, colours)
    axes.vlines(places, ends[:, 1], ends[:, 2], colours)
    axes.set(xlabel="input (number in the table)", ylabel=label)
    axes.locator_params("x", integer=True)


def _findings(result: Result) -> dict[str, object]:
    summary = readable_summary(result.summary)
    leads = summary.index.str.fullmatch(result.headline)
    return {
        "result": result,
        "headline": summary[leads],
        "rest": summary[~leads],
        "warnings": [said for said in result.diagnostics if said.level == "warning"],
        "notes": [said for said in result.diagnostics if said.level != "warning"],
    }


def _picture(panel: Panel) -> str:
    from matplotlib.figure import Figure

    figure = Figure(figsize=PANEL_INCHES, dpi=DOTS_PER_INCH)
    # Fixed margins: working them out would draw each figure twice.
    figure.subplots_adjust(left=0.19, right=0.93, bottom=0.14, top=0.91)
    panel.draw_on(figure.add_subplot())
    png = io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    return base64.b64encode(png.getvalue()).decode()
