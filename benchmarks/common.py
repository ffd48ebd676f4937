"""What the benchmarks share: tables in Markdown, a stopwatch, and where pictures go."""

import re
import time
from pathlib import Path

from matplotlib.figure import Figure

PICTURES = Path(__file__).resolve().parent.parent / "docs" / "pictures"
# The options that give `particles.fit` the paper's model.
NAMED = {"size": "gamma", "aspect": "truncnorm", "aspect_range": (0.5, 1), "body": "prolate", "noise": 0}
NAMED["orientation"] = "isotropic"


def markdown(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    cells = ([f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def show(title, header, rows):
    print(f"\n{title}\n\n{markdown(header, rows)}", flush=True)


def rewrite(name, table, page="figures.md"):
    """Replace the table that follows the mark `<!-- name -->` in a page of the manual."""
    path = PICTURES.parent / page
    mark = f"<!-- {name} -->\n\n"
    before, after = path.read_text(encoding="utf-8").split(mark)
    path.write_text(before + mark + table + "\n" + re.sub(r"\A(\|.*\n)*", "", after), encoding="utf-8")


def timed(work, *arguments, **keywords):
    """Return what a function returns, and the CPU seconds that it took over all threads."""
    start = time.process_time()
    return work(*arguments, **keywords), time.process_time() - start


def grid(rows, columns, width=3.0, height=2.4, **options):
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def save(figure, name):
    PICTURES.mkdir(exist_ok=True)
    figure.savefig(PICTURES / f"studies_{name}.png", dpi=80)
