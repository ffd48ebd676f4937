"""Scans with a fourth axis: a histogram for each wavelength, or a film."""

from dataclasses import replace

import numpy as np

from ...core.errors import InputError
from ...core.types import Floats
from ..irf import Irf
from ..model.window import Others, Window, open_window
from ..scan import Scan, Stack


def summed(stack: Stack, irf: Irf | None) -> tuple[Scan, Irf | None, list[Scan]]:
    """Return all the wavelengths as one scan with one pulse, and each one's scan on that same clock."""
    scans = list(stack.scans)
    if irf is not None and len(irf.samples) > 1:
        if len(irf.samples) != len(scans):
            raise InputError(
                f"There are {len(scans)} wavelengths, and the impulse response has {len(irf.samples)} bands."
            )
        peaks = irf.lags[irf.samples.argmax(axis=1)]
        lags = np.round(peaks - peaks[0])
        scans = [
            scan.with_photons(
                scan.pixel_of_each, (scan.times - lag - scan.edge) % scan.period + scan.edge, scan.counts
            )
            for scan, lag in zip(scans, lags, strict=True)
        ]
        pulse = np.average(
            [
                np.interp(irf.lags + lag, irf.lags, band, 0, 0)
                for band, lag in zip(irf.samples, lags, strict=True)
            ],
            0,
            [scan.counts.sum() for scan in scans],
        )
        irf = replace(irf, samples=(pulse / pulse.sum())[None])
    lists = [
        np.concatenate(parts)
        for parts in zip(*((scan.pixel_of_each, scan.times, scan.counts) for scan in scans), strict=True)
    ]
    return scans[0].with_photons(*lists), irf, scans


def window_of_part(window: Window, part: Scan, share: float) -> Window:
    """Return one wavelength's photons, on the clock of them all. It has that share of the other returns."""
    whole = window.scan
    opens, closes = (
        (whole.edge, whole.edge + whole.period)
        if whole.gate is None
        else (whole.gate.min(), whole.gate.max())
    )
    inside = (part.times > opens) & (part.times < closes)
    part = whole.with_photons(part.pixel_of_each[inside], part.times[inside], part.counts[inside])
    seam = round((window.origin - whole.edge) / window.step)
    opened = open_window(part, window.irf, window.step, np.ones(len(window.others.summed), bool), seam)
    ambient: Floats = np.pad(window.ambient, (0, max(len(opened.ambient) - len(window.ambient), 0)), "edge")
    places, known = (one.pixel_of_each * len(ambient) + one.times for one in (opened, window))
    rate = np.interp(places, known, window.others.rate) if window.others.rate.any() else opened.others.rate
    others = Others(*(np.float32(share) * one.astype(np.float32) for one in (rate, *window.others[1:3])))
    return replace(opened, ambient=ambient[: len(opened.ambient)], alive=window.alive, others=others)
