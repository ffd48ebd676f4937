"""What the benchmarks share: tables in Markdown, a stopwatch, and where pictures go."""

import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

PICTURES = Path(__file__).resolve().parent.parent / "docs" / "pictures"
# The options that give `particles.fit` the paper's model.
NAMED = {"size": "gamma", "aspect": "truncnorm", "aspect_range": (0.5, 1), "body": "prolate", "noise": 0}


def show(title, header, rows):
    """Print a table, a row as soon as it is known."""
    print(f"\n{title}\n\n| {' | '.join(map(str, header))} |\n|{'---|' * len(header)}")
    for row in rows:
        print(
            "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row) + " |",
            flush=True,
        )


def timed(work, *arguments, **keywords):
    """Return what a function returns, and the CPU seconds that it took over all threads."""
    start = time.process_time()
    return work(*arguments, **keywords), time.process_time() - start


def coverage(data, name, truth, where=True):
    """Return the per cent of true values that lie within their intervals."""
    truth = np.asarray(truth)
    inside = (data[f"{name}_low"].values <= truth) & (truth <= data[f"{name}_high"].values)
    return float(100 * np.mean(inside, where=where))


def grid(rows, columns, width=3.0, height=2.4, **options):
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def save(figure, name):
    PICTURES.mkdir(exist_ok=True)
    figure.savefig(PICTURES / f"studies_{name}.png", dpi=80)
