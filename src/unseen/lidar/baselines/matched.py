"""The baseline: each pixel on its own, by a matched filter."""

import numpy as np
from numpy.typing import ArrayLike

from ...core.diagnostics import note
from ...core.result import INTERVAL
from ...core.threads import in_threads, one_blas_thread, spans
from ...core.types import Floats
from ..irf import Irf, as_irf
from ..model.intervals import gamma_interval
from ..model.likelihood import least_background, log_ratio, relative, responsibilities
from ..model.window import fitted_to
from ..result import Result, Surface, assemble
from ..scan import Scan, checked
from .published import even_start, fine_step_of, plain_window

ROUNDS = 5  # Of sharing photons between the bands and the background.


def matched_filter(scan: Scan, irf: Irf | ArrayLike) -> Result:
    """Find each pixel's likeliest depth from its own photons alone, then count the photons of each band.

    Parameters
    ----------
    scan
        The photons.
    irf
        The impulse response: an array of shape (bands, samples), or `gaussian_irf(fwhm)`.
    """
    scan, irf = fitted_to(checked(scan), as_irf(irf))
    window, signal_share = plain_window(scan, irf, fine_step_of(scan, irf))
    reflectivity, background = even_start(window, signal_share)

    def locate(pixels: slice) -> Floats:
        likelihood = log_ratio(
            window, np.arange(pixels.start, pixels.stop), reflectivity[pixels], background[pixels]
        )
        relative(likelihood)
        below = likelihood.cumsum(axis=1)
        ends = [np.argmax(below >= share * below[:, -1:], axis=1) for share in INTERVAL]
        return np.array([likelihood.argmax(axis=1), *ends, likelihood @ window.labels / below[:, -1]])

    with one_blas_thread():
        best, low, high, mean = np.hstack(
            in_threads(locate, spans(scan.pixels, 1 + 2_000_000 // len(window.labels)))
        )
    floor = least_background(window, reflectivity)
    for _ in range(ROUNDS):
        reflectivity = responsibilities(window, best, reflectivity, background).photons
        background = np.maximum(window.totals - reflectivity.sum(axis=1), floor)
    depth = np.array([best, np.minimum(low, best) - 0.5, np.maximum(high, best) + 0.5])
    surface = Surface(
        depth, mean, gamma_interval(reflectivity, reflectivity + 0.5), presence=window.totals > 0
    )
    said = note(
        "pixels-alone",
        "Each pixel was treated alone, and depth is its likeliest value. A pixel with no photons has none.",
    )
    return assemble("matched_filter", window, [surface], gamma_interval(background, background), [said], {})
