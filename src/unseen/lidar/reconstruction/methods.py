"""The default methods: one surface in each pixel, or several."""

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from ...core.diagnostics import Diagnostic
from ...core.errors import InputError, check_whole
from ...core.progress import progress
from ...core.threads import one_blas_thread
from ..denoising.levels import Levels, smooth_levels, take_reading
from ..instrument.clock import with_even_clock
from ..instrument.echoes import Echo, fixed_echoes
from ..instrument.gates import with_ends_closed, with_gate_found
from ..instrument.pileup import with_pile_up_found
from ..irf import Irf, as_irf
from ..model.intervals import gamma_interval
from ..result import Result, Surface, as_video, assemble
from ..scan import Scan, Stack, checked
from .findings import findings
from .finishing import colour_of, finish
from .layers import Layer, find_layers
from .numbering import order_of
from .pulse import learn_pulse
from .search import survey_of
from .stacks import summed, window_of_part

MOST_LAYERS = 8


def reconstruct(
    scan: Scan | Stack,
    irf: Irf | ArrayLike | None = None,
    *,
    allow_empty: bool = True,
    gate: tuple[float, float] | None = None,
) -> Result:
    """Recover depth, reflectivity and background, each with a 95 % interval. It needs no settings.

    Parameters
    ----------
    scan
        The photons. A `Stack` of wavelengths shares its depths, and a video's frames each help the next.
    irf
        The impulse response: an array of shape (bands, samples), or `gaussian_irf(fwhm)`. Without it,
        one band is assumed, and its response is learned from the scan.
    allow_empty
        Let pixels hold no surface, as the sky does.
    gate
        Use only the photons between these two times. No echo within it is taken for the instrument's own.

    Returns
    -------
    Result
        Its data hold `depth`, `presence`, `breadth`, `reflectivity` and `background`. A video adds a leading
        `frame`, and a profile adds `height`.
    """
    return _reconstruct(scan, irf, {"allow_empty": allow_empty, "gate": gate})


def reconstruct_layers(
    scan: Scan | Stack,
    irf: Irf | ArrayLike | None = None,
    *,
    layers: int = 2,
    gate: tuple[float, float] | None = None,
) -> Result:
    """Recover several surfaces in each pixel, as behind a screen, foliage or a window.

    The result's arrays gain a leading `layer` axis, nearest first. A surface keeps its number: behind a
    hole in a screen, the first layer is empty.

    Parameters
    ----------
    scan
        The photons, as in `reconstruct`.
    irf
        As in `reconstruct`.
    layers
        The most surfaces that a pixel may hold.
    gate
        As in `reconstruct`.

    Returns
    -------
    Result
        As from `reconstruct`, over `layer`.
    """
    check_whole("layers", layers, 1, MOST_LAYERS)
    return _reconstruct(scan, irf, {"layers": layers, "gate": gate})


def _reconstruct(scan: Scan | Stack, irf: Irf | ArrayLike | None, settings: dict[str, Any]) -> Result:
    frames, wavelengths = (scan.scans if isinstance(scan, Stack) else [checked(scan)]), list[Scan]()
    pulse = None if irf is None else as_irf(irf).in_unit_of(frames[0].bin_width)
    if isinstance(scan, Stack) and scan.along == "wavelength":
        whole, pulse, wavelengths = summed(scan, pulse)
        frames = [whole]
    frames = [_gated(frame, settings["gate"]) for frame in frames]
    brightest = checked(max(frames, key=lambda frame: frame.counts.sum()))  # A film may open in the dark.
    most = settings.get("layers")
    calibrate = partial(_calibrated, bands=len(pulse.samples) if pulse else 1, has_layers=most is not None)
    results: list[Result | None] = []
    layers = None
    with one_blas_thread():
        calibrated = calibrate(brightest)
        pulse, notes = (pulse, []) if pulse else learn_pulse(*calibrated)
        for frame in progress(frames, "Frames" * (len(frames) > 1)):
            if not len(frame.times):
                results.append(None)
                continue
            frame, echoes = calibrated if frame is brightest else calibrate(frame)
            survey = survey_of(with_ends_closed(with_even_clock(frame, pulse.width), pulse.width), pulse)
            layers = find_layers(
                survey, echoes, most or 1, allow_empty=settings.get("allow_empty", True), earlier=layers
            )
            said = [*(echo.described(frame) for echo in echoes), *notes]
            results.append(_result_of(layers, wavelengths, said, settings))
    return (
        as_video(results) if isinstance(scan, Stack) and scan.along == "video" else cast(Result, results[0])
    )


def _gated(scan: Scan, gate: tuple[float, float] | None) -> Scan:
    if gate is not None and np.shape(gate) != (2,):
        raise InputError(f"gate is {gate}; it must be (start, stop).")
    return scan if gate is None else scan.with_gate(*gate)


def _calibrated(scan: Scan, bands: int, has_layers: bool) -> tuple[Scan, list[Echo]]:
    """Learn the parts of the instrument that need no pulse. Among layers, a fixed echo is one of them."""
    scan = with_pile_up_found(with_gate_found(scan))
    return scan, [] if has_layers else fixed_echoes(scan, bands)


def _result_of(
    layers: list[Layer], wavelengths: list[Scan], notes: list[Diagnostic], settings: dict[str, Any]
) -> Result:
    window, finished = layers[0].window, [finish(layer) for layer in layers]
    surfaces = [
        _coloured(layer, one.surface, wavelengths) if wavelengths else one.surface
        for layer, one in zip(layers, finished, strict=True)
    ]
    method, order = "reconstruct", None
    if "layers" in settings:
        surfaces += [replace(surfaces[0], presence=np.zeros(window.scan.pixels))] * (
            settings["layers"] - len(layers)
        )
        delays = [
            np.where(one.present, window.since_edge(one.delay[0] + window.taps[0].argmax()), np.nan)
            for one in surfaces
        ]
        method, order = (
            "reconstruct_layers",
            order_of(np.reshape(delays, (-1, *window.shape)), window.irf.width),
        )
    notes = [*notes, *findings(layers, finished)]
    return assemble(method, window, surfaces, finished[0].background, notes, settings, finished[0].hot, order)


def _coloured(layer: Layer, surface: Surface, wavelengths: list[Scan]) -> Surface:
    """Read each wavelength's reflectivity at the depths that they share."""
    bands = []
    for scan in wavelengths:
        share = float(scan.counts.sum() / sum(one.counts.sum() for one in wavelengths) + 1e-6)
        window = window_of_part(layer.window, scan, share)
        levels = Levels(share * layer.rough.levels.reflectivity, share * layer.rough.levels.background)
        for _ in range(2):
            levels = smooth_levels(window, take_reading(window, layer.depths.likeliest, levels))
        bands.append(gamma_interval(*colour_of(layer, window, levels)[:2]).reshape(3, -1, 1))
    return replace(surface, reflectivity=np.concatenate(bands, axis=2))
