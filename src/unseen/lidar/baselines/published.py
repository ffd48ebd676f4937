"""The published method: stochastic EM for single-waveform multispectral lidar, after Legros (2023)."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from ...core.diagnostics import note
from ...core.errors import check_choice, check_whole
from ...core.progress import progress
from ...core.result import INTERVAL
from ...core.threads import in_threads, one_blas_thread, spans, widened
from ...core.types import Floats, Ints
from ..irf import FWHM_PER_SD, Irf, as_irf
from ..model.detection import detect
from ..model.histograms import pyramid, steps_in, whole_ticks
from ..model.intervals import gamma_interval
from ..model.likelihood import least_background, log_ratio, relative, responsibilities
from ..model.window import Window, fitted_to, open_window
from ..result import Result, Surface, assemble
from ..scan import Scan, checked
from . import clusters, gibbs

EPSILON = 2.8  # Total variation's weight per pulse standard deviation: 0.2 a bin for the slides' pulses.
ITERATIONS, RECLUSTER_AT = 20, (4, 9)
POOLING = 1.5  # Pixels. One pixel's few photons give a start from which the sampler never recovers.
BURN_IN, KEPT = 15, 60  # Sweeps of the last chain.
FINEST = 14.0  # The fine grid has at most about this many steps to a pulse standard deviation.
STRIP_CELLS = 20_000_000
PRIORS = {"gamma": clusters.cluster_gamma, "dirichlet": clusters.cluster_dirichlet}


def stochastic_em(
    scan: Scan,
    irf: Irf | ArrayLike,
    *,
    coarse: int = 10,
    draws: int = 1,
    prior: Literal["gamma", "dirichlet"] = "gamma",
    seed: int = 0,
) -> Result:
    """Estimate depth, reflectivity and background by the stochastic EM of Legros (2023).

    Parameters
    ----------
    scan
        The photons.
    irf
        The impulse response: an array of shape (bands, samples), or `gaussian_irf(fwhm)`.
    coarse
        T_s: during the iterations, depths are tried this many bins apart.
    draws
        N_t: depth samples in each iteration.
    prior
        On reflectivity: "gamma" for C-Gamma, or "dirichlet" for C-Dirichlet.
    seed
        Of the random numbers.
    """
    settings = {"coarse": coarse, "draws": draws, "prior": prior, "seed": seed}
    check_whole("coarse", coarse, 1)
    check_whole("draws", draws, 1, 1000)
    check_whole("seed", seed, 0)
    check_choice("prior", prior, PRIORS)
    scan, irf = fitted_to(checked(scan), as_irf(irf))
    rng, fine_step = np.random.default_rng(seed), fine_step_of(scan, irf)
    notes = [
        note("one-surface", "Assumed: one surface in every pixel, and a background that is constant in time.")
    ]
    if coarse > (most := max(int(FWHM_PER_SD * irf.width / fine_step / 2 + 0.05), 1)):
        coarse = most
        notes.append(
            note(
                "coarse-lowered",
                f"coarse was lowered to {coarse}, half the pulse's width, so that no echo falls between "
                "depths.",
            )
        )
    with one_blas_thread():
        window, signal_share = plain_window(scan, irf, coarse * fine_step)
        label, reflectivity, variance, background = _iterate(rng, window, signal_share, draws, prior)
        fine = _refined(window, coarse)
        mode, mean, quantiles = _last_chain(rng, fine, coarse * label, reflectivity, background[0])
    surface = Surface(quantiles, mean, gamma_interval(reflectivity, variance), mode=mode)
    return assemble("stochastic_em", fine, [surface], gamma_interval(*background), notes, settings)


def fine_step_of(scan: Scan, irf: Irf) -> float:
    return whole_ticks(scan, irf.width / FINEST * (0.7 if scan.tick else 1))


def plain_window(scan: Scan, irf: Irf, step: float) -> tuple[Window, float]:
    """Return one unbroken run of labels under a flat background, and the share of photons that is signal."""
    rough = step * max(round(0.75 * irf.width / step), 1)
    found = detect(scan, irf, rough, pyramid(scan, rough), None)
    turned, ratio = np.flatnonzero(np.roll(found.allowed, -found.seam)), round(rough / step)
    allowed, first = np.zeros(steps_in(scan, step), bool), (found.seam + turned[0]) * ratio
    allowed[(first + np.arange((turned[-1] - turned[0] + 1) * ratio)) % len(allowed)] = True
    window = open_window(scan, irf, step, allowed, first % len(allowed))
    return replace(window, labels=np.arange(len(window.labels))), max(found.signal_share, 0.01)


def even_start(window: Window, signal_share: float) -> tuple[Floats, Floats]:
    """Return a reflectivity and a background that are the same in every pixel and band."""
    mean, bands = window.totals.mean(), len(window.taps)
    reflectivity = np.full((len(window.totals), bands), signal_share * mean / bands, np.float32)
    return reflectivity, np.full(len(window.totals), (1 - signal_share) * mean, np.float32)


def _refined(window: Window, ratio: int) -> Window:
    step = window.step / ratio
    seam = round((window.origin - window.scan.edge) / step)
    allowed = np.zeros(steps_in(window.scan, step), bool)
    allowed[(seam + np.arange(len(window.labels) * ratio)) % len(allowed)] = True
    fine = open_window(window.scan, window.irf, step, allowed, seam)
    return replace(fine, labels=np.arange(len(fine.labels)))


def _strips(window: Window) -> list[slice]:
    return spans(window.shape[0], min(max(STRIP_CELLS // (window.shape[1] * len(window.labels)), 8), 100))


def _scores(window: Window, rows: slice, reflectivity: Floats, background: Floats) -> Floats:
    pixels = np.arange(rows.start * window.shape[1], rows.stop * window.shape[1])
    scores = log_ratio(window, pixels, reflectivity[pixels], background[pixels])
    return scores.reshape(-1, window.shape[1], len(window.labels))


def _sample(
    rng: np.random.Generator, window: Window, label: Ints, model: tuple[Floats, Floats], sweeps: int
) -> Ints:
    """Return the labels after each of some sweeps. Strips overlap, so that no seam shows."""

    def run(job: tuple[slice, np.random.Generator]) -> Ints:
        rows, inner = widened(job[0], min(2 * sweeps, 4), window.shape[0])
        relative(likelihood := _scores(window, rows, *model))
        peak, state = likelihood.argmax(axis=2), label[rows].clip(0, len(window.labels) - 1)
        chain = np.empty((sweeps, *state[inner].shape), np.int32)
        for kept in chain:
            gibbs.sweep(job[1], likelihood, peak, state, EPSILON / window.width)
            kept[:] = state[inner]
        return chain

    strips = _strips(window)
    return np.concatenate(
        in_threads(run, zip(strips, rng.spawn(len(strips)), strict=True), "Sampling depths"), axis=1
    )


def _iterate(
    rng: np.random.Generator, window: Window, signal_share: float, draws: int, prior: str
) -> tuple[Ints, Floats, Floats, tuple[Floats, Floats]]:
    reflectivity, background = even_start(window, signal_share)

    def pooled_start(strip: slice) -> Ints:
        rows, inner = widened(strip, 4, window.shape[0])
        scores = _scores(window, rows, reflectivity, background)
        return np.asarray(gaussian_filter(scores, (POOLING, POOLING, 0), truncate=2.5)[inner].argmax(axis=2))

    label, member = np.concatenate(in_threads(pooled_start, _strips(window))), np.zeros(len(background), int)
    for iteration in progress(range(ITERATIONS), "Stochastic EM"):
        chain = _sample(rng, window, label, (reflectivity, background), draws)
        label = chain[-1].astype(int)
        photons = np.mean(
            [responsibilities(window, state.ravel(), reflectivity, background).photons for state in chain],
            axis=0,
        )
        if iteration in RECLUSTER_AT:
            member = clusters.cluster(photons.reshape(*window.shape, -1), rng)
        reflectivity, variance = PRIORS[prior](photons, member)
        stray = np.maximum(window.totals - photons.sum(axis=1), 0)
        shape, scale = clusters.fit_gamma(stray, hyperprior=False)
        background = np.maximum((shape + stray) / (1 + 1 / scale), least_background(window, reflectivity))
    return label, reflectivity, variance, (background, background / (1 + 1 / scale))


def _last_chain(
    rng: np.random.Generator, window: Window, label: Ints, reflectivity: Floats, background: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return each depth's marginal MAP (equation 9), its mean, and its median and interval."""
    chain = _sample(rng, window, label, (reflectivity, background), BURN_IN + KEPT)[BURN_IN:]
    ordered = np.sort(chain.reshape(KEPT, -1).T.copy(), axis=1)
    ranks = np.round(np.array([0.5, *INTERVAL]) * (KEPT - 1)).astype(int)
    return (
        gibbs.most_frequent(ordered),
        ordered.mean(axis=1),
        ordered[:, ranks].T + np.array([[0], [-0.5], [0.5]]),
    )
