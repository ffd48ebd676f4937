"""How often the default methods' 95 % intervals hold the truth, from easy data to hard.

python benchmarks/calibration.py [particles] [lidar] [ridges]
"""

import sys

import numpy as np
from common import coverage, show

from unseen import lidar, particles, ridges

POPULATIONS = {
    "near-round, prolate": {},
    "needles": {"size": "lognormal", "length_sd": 0.07, "aspect_range": (0.1, 1), "aspect_mu": 0.35},
    "flat, oblate": {"body": "oblate", "aspect_range": (0.2, 1), "aspect_mu": 0.6},
    "triaxial": {"body": "triaxial", "size": "weibull", "aspect_range": (0.2, 1), "aspect_mu": 0.55},
}
FITS = 10


def population_figures(axes):
    diameter = np.sort(np.cbrt(axes.prod(axis=1)))
    volume = diameter**3
    return {
        "d50": np.median(diameter),
        "dv50": np.interp(0.5, volume.cumsum() / volume.sum(), diameter),
        "d32": volume.sum() / np.sum(diameter**2),
        "mean_volume": np.pi / 6 * volume.mean(),
        "mean_aspect": np.mean(axes[:, 2] / axes[:, 0]),
    }


def particle_rows():
    for name, law in POPULATIONS.items():
        true, row = population_figures(particles.simulate(1_000_000, **law)[1]), [name]
        for count in (30, 100, 500, 4000):
            outlines = (
                particles.simulate(count, noise=0.002, seed=count + seed, **law)[0] for seed in range(FITS)
            )
            fits = [particles.fit(one).summary for one in outlines]
            held = 100 * np.mean([s.low[q] <= value <= s.high[q] for s in fits for q, value in true.items()])
            row.append(
                f"{held:.0f} (±{50 * np.mean([s.high.d32 - s.low.d32 for s in fits]) / true['d32']:.1f} %)"
            )
        yield row


def lidar_rows():
    for bands, msc, sbr in [
        (4, 1000, 1),
        (4, 44, 0.426),
        (4, 5.7, 1.4),
        (4, 1.1, 1.4),
        (4, 10, 0.046),
        (1, 2, 0.04),
        (4, 0.3, 1),
        (4, 1, 0.05),
    ]:
        scan, truth = lidar.simulate((150, 150), bands=bands, msc=msc, sbr=sbr, seed=1)
        data = lidar.reconstruct(scan, truth.irf).data
        present = data.presence.values >= 0.5
        held = (
            coverage(data, name, truth[name], where)
            for name, where in (
                ("depth", present),
                ("reflectivity", present[..., None]),
                ("background", True),
            )
        )
        yield [bands, f"{msc:g}", f"{sbr:g}", f"{100 * present.mean():.1f}", *held]


def held_by(data, truth, name):
    """Return the coverage of each true mode by the mode nearest to it, while both are present."""
    truth = truth.sel(time=data.time)
    for place in range(truth.sizes["mode"] * bool(data.sizes["mode"])):
        true = truth.isel(mode=place)
        nearest = data.isel(
            mode=int(abs(data.frequency - true.frequency).fillna(0.1).sum("time").argmin("mode"))
        )
        if (both := np.isfinite(nearest.frequency.values) & (true.amplitude.values > 0.2)).any():
            yield coverage(nearest, name, true[name], both)


def lowest_first(truth):
    """`track` numbers its ridges from the lowest at each moment."""
    return truth.isel(mode=truth.frequency.fillna(1).argsort(axis=0).variable).drop_vars(
        "mode", errors="ignore"
    )


def ridge_rows():
    cases = [("wandering", snr, "white") for snr in (30, 10, 0, -3, -5)] + [
        ("crossing", 5, "white"),
        ("brief", 5, "white"),
    ]
    for family, snr, noise in cases + [
        ("wandering", 5, noise) for noise in ("coloured", "impulsive", "swelling")
    ]:
        draws = [ridges.simulate(1000, family=family, snr=snr, noise=noise, seed=seed) for seed in range(10)]
        split = [(ridges.decompose(recording).data, truth) for recording, truth in draws]
        tracked = [
            (ridges.track(recording, count=truth.sizes["mode"]).data, lowest_first(truth))
            for recording, truth in draws
        ]
        right = sum(data.sizes["mode"] == truth.sizes["mode"] for data, truth in split)
        held = (
            np.mean([c for pair in pairs for c in held_by(*pair, name)])
            for pairs, name in ((split, "frequency"), (split, "amplitude"), (tracked, "frequency"))
        )
        yield [family, snr, noise, right, *held]


def harmonic_rows():
    time, rng = np.arange(10_000) / 1000, np.random.default_rng(0)
    shaft, turns = 15 + 2 * time + np.sin(time), 15 * time + time**2 - np.cos(time)
    clean = sum(np.cos(2 * np.pi * order * turns + order) / order for order in range(1, 5))
    for snr in (20, 0, -10, -20):
        recordings = (
            ridges.Recording(clean + clean.std() * 10 ** (-snr / 20) * rng.normal(size=len(time)), 1000)
            for _ in range(4)
        )
        fits = [
            ridges.harmonics(recording, band=(8, 50), orders=range(1, 5)).data for recording in recordings
        ]
        yield [snr, np.mean([coverage(data, "fundamental", shaft) for data in fits])]


asked = sys.argv[1:] or ["particles", "lidar", "ridges"]
if "particles" in asked:
    show(
        f"`fit`: per cent of five figures held over {FITS} fits, and the half-width for d32",
        ["outlines", 30, 100, 500, 4000],
        particle_rows(),
    )
if "lidar" in asked:
    show(
        "`reconstruct`: per cent held",
        ["bands", "MSC", "SBR", "surface found", "depth", "reflectivity", "background"],
        lidar_rows(),
    )
if "ridges" in asked:
    header = ["modes", "SNR, dB", "noise", "counts right of 10", "frequency", "amplitude", "`track`"]
    show("`decompose` and `track`: per cent held", header, ridge_rows())
    show("`harmonics`: per cent held", ["SNR, dB", "fundamental"], harmonic_rows())
