"""The studies of de Langlard et al. (2021), beside their printed figures and beside `particles.fit`.

python benchmarks/study_particles.py [REPEATS IN TABLES 1 AND 3] [REPEATS IN THE OTHER STUDIES]
"""

import sys
from functools import cache

import numpy as np
from common import NAMED, grid, save, show

from unseen import particles

TRUTH = {"length_mean": 0.2, "length_sd": 0.1, "aspect_mu": 0.85, "aspect_sigma": 0.1}
TRUE = np.array(list(TRUTH.values()))
MANY, FEW = map(int, sys.argv[1:3] or (20, 20))
# Bias, then rmse, for each parameter.
PRINTED = {
    (4, "AMAP"): (0.0055, 0.0070, -0.0320, -0.0141, 0.0158, 0.0112, 0.0713, 0.0340),
    (4, "APM"): (0.0059, 0.0009, -0.0355, -0.0196, 0.0059, 0.0009, 0.0358, 0.0197),
    (5, "AMAP"): (0.0051, -0.0003, 0.0062, 0.0069, 0.0137, 0.0102, 0.0743, 0.0281),
    (5, "APM"): (0.0076, 0.0005, -0.0129, -0.0089, 0.0076, 0.0005, 0.0140, 0.0093),
}
PRINTED_RANGES = {
    100: (11, 4, 18, 83),
    500: (4, 6, 7, 27),
    1000: (3, 14, 15, 54),
    2000: (3, 8, 9, 37),
    3000: (3, 11, 8, 29),
    4000: (3, 7, 9, 34),
}
USUAL = {"tolerance": 0.2, "steps": 50_000, "count": 4000, "statistics": 4}
STUDIES = {
    "tolerance": (0.8, 0.6, 0.4, 0.2),
    "steps": range(10_000, 60_000, 10_000),
    "count": PRINTED_RANGES,
    "statistics": (3, 4, 5),
}


@cache
def run(seed, data_seed, tolerance, steps, count, statistics):
    outlines = particles.simulate(count, seed=data_seed)[0]
    summary = particles.fit_abc(
        outlines, tolerance=tolerance, steps=steps, statistics=statistics, seed=seed
    ).summary
    return summary.loc[list(TRUTH), ["mode", "estimate"]].to_numpy().T


def abc(repeats, *, fresh=False, **changes):
    """Return AMAP and APM, each (repeat, parameter). The paper seems to repeat on one set of outlines."""
    return np.stack([run(seed, seed * fresh, **USUAL | changes) for seed in range(repeats)], axis=1)


def exact(repeats, count=4000):
    fits = (particles.fit(particles.simulate(count, seed=seed)[0], **NAMED) for seed in range(repeats))
    return np.array([fit.summary.estimate[list(TRUTH)] for fit in fits])


def errors(estimates):
    error = estimates - TRUE
    return [
        *error.mean(axis=0),
        *np.sqrt(np.mean(error**2, axis=0)),
        *100 * np.mean(abs(error), axis=0) / TRUE,
    ]


def error_rows(statistics):
    for place, name in enumerate(("AMAP", "APM")):
        yield [f"{name}, printed", *PRINTED[statistics, name], *[""] * 4]
        for fresh in (False, True)[: 1 + (statistics == 4)]:
            yield [
                f"{name}, {'fresh outlines' if fresh else 'one set'}",
                *errors(abc(MANY, fresh=fresh, statistics=statistics)[place]),
            ]
    if statistics == 4:
        yield ["`fit`, fresh outlines", *errors(exact(100))]


def relative_range(estimates):
    low, middle, high = np.quantile(estimates, [0.25, 0.5, 0.75], axis=0)
    return ", ".join(f"{value:.0f}" for value in 100 * (high - low) / middle)


header = [
    "",
    *(f"{kind} {symbol}" for kind in ("bias", "rmse", "% error") for symbol in ("μ₁", "σ₁", "μ₂", "σ₂")),
]
show(f"Table 1: four statistics, {MANY} repeats", header, error_rows(4))
show(f"Table 3: five statistics, {MANY} repeats", header, error_rows(5))
show(
    f"Table 2: interquartile range over median of the four parameters, %, {FEW} repeats",
    ["outlines", "AMAP, printed", "AMAP", "`fit`, 40 fresh sets"],
    (
        [k, ", ".join(map(str, printed)), relative_range(abc(FEW, count=k)[0]), relative_range(exact(40, k))]
        for k, printed in PRINTED_RANGES.items()
    ),
)
figure, panels = grid(len(STUDIES), len(TRUTH))
for row, (option, values) in zip(panels, STUDIES.items(), strict=True):
    estimates = np.array([abc(FEW, **{option: value}) for value in values])
    for place, (axes, name) in enumerate(zip(row, TRUTH, strict=True)):
        for kind, shift in enumerate((-0.18, 0.18)):
            axes.violinplot(
                estimates[:, kind, :, place].T,
                np.arange(len(values)) + shift,
                widths=0.35,
                showmedians=True,
                showextrema=False,
            )
        axes.axhline(TRUTH[name], color="red", linewidth=1)
        axes.set_xticks(range(len(values)), [f"{v // 1000}k" if v >= 1000 else v for v in values])
        axes.set(xlabel=option, ylabel=name)
figure.suptitle("AMAP on the left of each pair, APM on the right, and the truth in red")
save(figure, "abc")
