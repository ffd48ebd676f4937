"""The lidar studies of Legros (2023): error against MSC and SBR, the timing table, and the pictures."""

from functools import partial

import numpy as np
from common import grid, save, show, timed

from unseen import lidar
from unseen.lidar.colour import as_rgb

METHODS = {
    "C-Gamma {1,1}": partial(lidar.stochastic_em, coarse=1),
    "C-Gamma {4,1}": partial(lidar.stochastic_em, coarse=4),
    "C-Gamma {10,1}": lidar.stochastic_em,
    "C-Dirichlet": partial(lidar.stochastic_em, prior="dirichlet"),
    "matched filter": lidar.matched_filter,
    "reconstruct": lidar.reconstruct,
}
SETTINGS = [(10, np.inf), (10, 0.046), (44, np.inf), (44, 0.426)]
PRINTED = [(104, 132, 350, 493), (43, 49, 55, 69), (34, 36, 38, 42), (530, 592, 629, 662), None, None]
SWEEPS = {
    "MSC, at SBR 1.4": {m: (m, 1.4) for m in (1.1, 5.7, 44)},
    "SBR, at MSC 10": {s: (10, s) for s in (0.046, 0.426, 10)},
}


def score(method, msc, sbr, side=200):
    """Return the per cent of depths over 15 bins out, the colour's PSNR, and the CPU seconds."""
    scan, truth = lidar.simulate((side, side), msc=msc, sbr=sbr)
    result, seconds = timed(method, scan, truth.irf)
    wrong = 100 * float((~(abs(result.data.depth - truth.depth) <= 15)).mean())
    error = float(((result.data.reflectivity - truth.reflectivity) ** 2).mean())
    return wrong, 10 * np.log10(float(truth.reflectivity.max()) ** 2 / error), seconds


for method in METHODS.values():  # Compile.
    score(method, 10, 1, side=8)
scores = {name: [score(method, *setting) for setting in SETTINGS] for name, method in METHODS.items()}
header = ["MSC / SBR", *(f"{msc} / {sbr}" for msc, sbr in SETTINGS)]
show(
    "CPU seconds on 200 x 200 x 1500, four bands (printed figures in brackets)",
    header,
    (
        [name, *(f"{row[2]:.1f}" + (f" ({printed[i]})" if printed else "") for i, row in enumerate(rows))]
        for (name, rows), printed in zip(scores.items(), PRINTED, strict=True)
    ),
)
show(
    "Per cent of depths over 15 bins out, and the colour's PSNR in dB",
    header,
    ([name, *(f"{wrong:.2f} %, {psnr:.1f}" for wrong, psnr, _ in rows)] for name, rows in scores.items()),
)

figure, panels = grid(2, 2, 4.5, 3)
for column, (label, sweep) in zip(panels.T, SWEEPS.items(), strict=True):
    for name, method in METHODS.items():
        wrong, psnr, _ = np.transpose([score(method, *setting, side=100) for setting in sweep.values()])
        column[0].loglog(list(sweep), np.maximum(wrong, 0.01), "o-", label=name)
        column[1].semilogx(list(sweep), psnr, "o-")
    column[1].set(xlabel=label, ylabel="colour PSNR (dB)")
    column[0].set(xlabel=label, ylabel="depths over 15 bins out (%)")
figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
save(figure, "lidar_errors")

figure, panels = grid(4, 4, 2.2, 2.3, subplot_kw={"xticks": [], "yticks": []})
for rows, msc in zip((panels[:2], panels[2:]), (5.7, 1.1), strict=True):
    scan, truth = lidar.simulate(msc=msc)
    shown = {
        name: METHODS[name](scan, truth.irf).data
        for name in ("matched filter", "C-Gamma {10,1}", "reconstruct")
    }
    for (above, below), (name, data) in zip(rows.T, ({"truth": truth} | shown).items(), strict=True):
        above.imshow(data.depth, vmin=truth.depth.min(), vmax=truth.depth.max())
        above.set_title(f"{name}, {msc} photons", fontsize=9)
        below.imshow(as_rgb(data.reflectivity.values))
save(figure, "lidar_scenes")
