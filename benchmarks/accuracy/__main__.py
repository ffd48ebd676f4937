"""Measure accuracy, and fail if a figure is below its floor.

python -m accuracy [--full] [--write] [--seed N] [AREA[.CASE] ...]     (from benchmarks/)
"""

import argparse
import importlib
import os
import sys
from concurrent.futures import ProcessPoolExecutor

from common import markdown, rewrite

from .harness import Effort
from .public import MissingDataError

AREAS = ("pictures", "particles", "lidar", "ridges")


def case_of(area, name):
    return getattr(importlib.import_module(f"accuracy.{area}"), name)


def measure(area, name, effort):
    """Return a case's description, and its figures or else why it was skipped."""
    case = case_of(area, name)
    try:
        return case.__doc__.partition("\n")[0].rstrip("."), list(case(effort))
    except MissingDataError as error:
        return str(error), None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", default=AREAS)
    parser.add_argument("--full", action="store_true", help="more runs, the public data and the peers")
    parser.add_argument("--write", action="store_true", help="rewrite the tables in docs/figures.md")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    effort = Effort(asked.full or asked.write, asked.seed)
    cases = [
        (area, case.__name__)
        for area in AREAS
        if any(name.startswith(area) for name in asked.only)
        for case in importlib.import_module(f"accuracy.{area}").CASES
        if f"{area}.{case.__name__}" in asked.only
        or (area in asked.only and (effort.full or not hasattr(case, "is_slow")))
    ]
    os.environ["UNSEEN_THREADS"] = "1"  # The cases run side by side instead.
    tables, incomplete, failures = {}, set(), 0
    with ProcessPoolExecutor() as pool:
        jobs = [pool.submit(measure, area, name, effort) for area, name in cases]
        for (area, name), job in zip(cases, jobs, strict=True):
            description, figures = job.result()
            print(f"{area}.{name}: {'skipped. ' * (figures is None)}{description}", flush=True)
            if figures is None:
                incomplete.add(area)
            for place, figure in enumerate(figures or []):
                failures += not figure.holds
                mark = "ok" if figure.holds else "SHORT"
                print(f"  {mark:6}{figure.name}: {figure.text} ({figure.floor}) {figure.peer}", flush=True)
                heading = (
                    ["", ""] if place else [description, getattr(case_of(area, name), "data", "simulated")]
                )
                row = [*heading, figure.name, figure.text, figure.peer]
                tables.setdefault(area, []).append(row)
    for area in set(tables) & set(asked.only) if asked.write else ():
        if area in incomplete:
            print(f"The table of {area} was left as it is, since some data are missing.")
        else:
            rewrite(area, markdown(["Case", "Data", "Figure", "unseen", "Others"], tables[area]))
    print(f"{failures} figures are below their floors.")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
