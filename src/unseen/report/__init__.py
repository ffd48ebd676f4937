"""One self-contained HTML page for any result."""

import base64
import io

from jinja2 import Environment, PackageLoader

from ..core.display import PANEL_INCHES, Panel, readable_summary
from ..core.progress import progress
from ..core.result import Result
from ..core.version import __version__

DOTS_PER_INCH = 130
_templates = Environment(loader=PackageLoader(__name__, "."), autoescape=True, trim_blocks=True)


def page(result: Result) -> str:
    """Return the whole report."""
    pictures = [(panel, _picture(panel)) for panel in progress(result.panels(), "Drawing the report")]
    return _templates.get_template("page.html").render(
        result=result, summary=readable_summary(result.summary), pictures=pictures, version=__version__
    )


def fragment(result: Result) -> str:
    """Return the summary and the diagnostics alone, for a notebook."""
    return _templates.get_template("summary.html").render(
        result=result, summary=readable_summary(result.summary)
    )


def _picture(panel: Panel) -> str:
    from matplotlib.figure import Figure

    figure = Figure(figsize=PANEL_INCHES, dpi=DOTS_PER_INCH)
    # Fixed margins: working them out would draw each figure twice.
    figure.subplots_adjust(left=0.16, right=0.93, bottom=0.14, top=0.91)
    panel.draw_on(figure.add_subplot())
    png = io.BytesIO()
    figure.savefig(png, format="png", pil_kwargs={"compress_level": 3})
    return base64.b64encode(png.getvalue()).decode()
