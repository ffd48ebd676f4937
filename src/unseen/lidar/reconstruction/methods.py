"""The default methods: one surface in each pixel, or several."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...core.diagnostics import Diagnostic, note, warning
from ...core.display import figure_text
from ...core.errors import InputError, check_whole
from ...core.progress import progress
from ...core.threads import one_blas_thread
from ..denoising.levels import Levels, smooth_levels, take_reading
from ..irf import FWHM_PER_SD, Irf, as_irf, gaussian_irf
from ..model.gates import is_cut_off, with_gates
from ..result import Result, Surface, as_video, assemble
from ..scan import Scan, Stack, checked
from .learning import learned_pulse, rough_pulse
from .stacks import summed, window_of_part
from .surface import Finished, Found, find_surface, finish

MOST_LAYERS = 8
MISFIT = 1.3  # A tolerance: intervals widened by more than this get a warning.
MOST_LESSONS, SETTLED = 3, 1.4  # The pulse is learned again while its width changes by more than this factor.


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
        Its data hold `depth`, `presence`, `reflectivity` and `background`. A video adds a leading `frame`.
    """
    settings = {"allow_empty": allow_empty, "gate": gate}
    response = None if irf is None else as_irf(irf)
    scans, wavelengths = (scan.scans if isinstance(scan, Stack) else [checked(scan)]), list[Scan]()
    if isinstance(scan, Stack) and scan.along == "wavelength":
        whole, response, wavelengths = summed(scan, response and response.in_unit_of(scans[0].bin_width))
        scans = [whole]
    scans, bands = [_gated(one, gate) for one in scans], len(response.samples) if response else 1
    brightest = checked(max(scans, key=lambda one: one.counts.sum()))  # A film may open in the dark.
    results: list[Result | None] = []
    found = None
    with one_blas_thread():
        brightest_gated = with_gates(brightest, find_echoes=True, bands=bands)
        pulse, pulse_notes = _pulse(brightest_gated, response)
        for one in progress(scans, "Frames" * (len(scans) > 1)):
            if not len(one.times):
                results.append(None)
                continue
            one = brightest_gated if one is brightest else with_gates(one, find_echoes=True, bands=bands)
            found = find_surface(one, pulse, allow_empty=allow_empty, earlier=found)
            finished = finish(found)
            surface = _coloured(found, finished.surface, wavelengths) if wavelengths else finished.surface
            notes = pulse_notes + _findings(found, [surface], finished)
            result = assemble(
                "reconstruct", found.window, [surface], finished.background, notes, settings, finished.hot
            )
            results.append(result)
    return as_video(results) if isinstance(scan, Stack) and scan.along == "video" else result


def reconstruct_layers(
    scan: Scan,
    irf: Irf | ArrayLike | None = None,
    *,
    layers: int = 2,
    gate: tuple[float, float] | None = None,
) -> Result:
    """Recover several surfaces in each pixel, as behind a screen, foliage or a window.

    The result's arrays gain a leading `layer` axis, nearest first. Where a pixel holds fewer surfaces,
    its last layers are empty.

    Parameters
    ----------
    scan
        The photons.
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
    with one_blas_thread():
        scan = with_gates(checked(_gated(checked(scan), gate)), find_echoes=False)
        pulse, notes = _pulse(scan, None if irf is None else as_irf(irf))
        scan = replace(scan, is_gated=scan.is_gated or is_cut_off(scan, pulse.width))
        found: dict[int, Found] = {}
        # The first layers take the later ones for background, so they are found again at the end.
        for layer in [*range(layers), *range(layers - 1)]:
            others = [other for place, other in found.items() if place != layer]
            found[layer] = last = find_surface(_without(scan, others), pulse, allow_empty=True)
        finished = {layer: finish(one) for layer, one in found.items()}
    final = finished[layer]
    window = replace(last.window, scan=replace(last.window.scan, counts=scan.counts))
    surfaces = [
        finished[n][0].moved((one.window.origin - window.origin) / window.step) for n, one in found.items()
    ]
    notes += _findings(last, surfaces, final)
    settings = {"layers": layers, "gate": gate}
    return assemble(
        "reconstruct_layers", window, surfaces, final.background, notes, settings, final.hot, layered=True
    )


def _gated(scan: Scan, gate: tuple[float, float] | None) -> Scan:
    if gate is not None and np.shape(gate) != (2,):
        raise InputError(f"gate is {gate}; it must be (start, stop).")
    return scan if gate is None else scan.with_gate(*gate)


def _coloured(found: Found, surface: Surface, wavelengths: list[Scan]) -> Surface:
    """Read each wavelength's reflectivity at the depths that they share."""
    bands = []
    for scan in wavelengths:
        window = window_of_part(found.window, scan)
        share = np.float32(window.totals.sum() / found.window.totals.sum() + 1e-6)
        levels = Levels(share * found.levels.reflectivity, share * found.levels.background)
        for _ in range(2):
            levels = smooth_levels(window, take_reading(window, found.depths.likeliest, levels))
        bands.append(finish(replace(found, window=window, levels=levels)).surface.reflectivity)
    return replace(surface, reflectivity=np.concatenate(bands, axis=2))


def _pulse(scan: Scan, irf: Irf | None) -> tuple[Irf, list[Diagnostic]]:
    if irf is not None:
        return irf.in_unit_of(scan.bin_width), []
    if (rough := rough_pulse(scan)) is None:
        nominal = gaussian_irf(max(scan.period / 100, 2 * scan.tick))
        return nominal, [
            warning(
                "no-pulse",
                "The photons do not bunch in time, so no pulse could be learned. If you know it, give it.",
            )
        ]
    pulse = rough
    for _ in range(MOST_LESSONS):
        before, pulse = pulse.width, _lesson(scan, pulse)
        if 1 / SETTLED < pulse.width / before < SETTLED:
            break
    return pulse, [
        note(
            "pulse-learned",
            "The impulse response was learned from the scan, as one band. "
            f"It is {figure_text(FWHM_PER_SD * pulse.width)} "
            f"{scan.unit}s wide at half height, and depth marks its peak.",
        )
    ]


def _lesson(scan: Scan, pulse: Irf) -> Irf:
    """Reconstruct with one pulse, and learn a better one from the surer half of the surface."""
    found = find_surface(scan, pulse, allow_empty=True, rounds=2)
    doubt = np.where(found.present, found.planes.variance, np.inf)
    sure = found.present & (doubt <= np.quantile(doubt, found.present.mean() / 2, method="lower"))
    return learned_pulse(found.window, found.planes.delay, sure) if sure.any() else pulse


def _without(scan: Scan, others: list[Found]) -> Scan:
    """Fade each photon by the chance that it belongs to a surface already found."""
    counts, pixel = scan.counts, scan.pixel_of_each
    for other in others:
        window, (reflectivity, background) = other.window, other.levels.flat
        first, period = window.irf.support()[0], window.scan.period
        lag = (scan.times - window.depth(other.depths.likeliest).ravel()[pixel] - first) % period + first
        signal = np.einsum(
            "bi,ib->i", window.irf.density(lag), (reflectivity * other.present.reshape(-1, 1))[pixel]
        )
        stray = (
            background[pixel]
            * window.ambient[((scan.times - window.origin) % period / window.step).astype(int)]
        )
        # Twice the signal, so that a rough or bright patch leaves no remnant to pass for another layer.
        counts = (counts * stray / (stray + 2 * signal * window.step)).astype(np.float32)
    return replace(scan, counts=counts)


def _findings(found: Found, surfaces: list[Surface], finished: Finished) -> list[Diagnostic]:
    window, hot, pixels = found.window, finished.hot, finished.hot.size
    present = np.any([surface.present for surface in surfaces], axis=0)
    if not present.any():
        return [warning("no-surface", "No surface was found: the scan cannot be told from pure background.")]
    notes = [note("surface", f"A surface was found in {present.mean():.1%} of the pixels.")]
    if finished.check.widening > MISFIT:
        notes.append(
            warning(
                "misfit",
                f"Check: depths read from two halves of the photons differ {finished.check.scatter:.1f} "
                "times as much as the "
                "model expects, and the intervals were widened to match. The pulse may have the wrong "
                "shape, or a "
                "pixel may hold several surfaces.",
            )
        )
    elif np.isfinite(finished.check.scatter):
        notes.append(
            note("fit-check", "Check: depths read from two halves of the photons agree as the model expects.")
        )
    if hot.any():
        notes.append(
            note(
                "hot-pixels",
                f"Hot pixels: {hot.sum():,} of {pixels:,}. Their neighbours supply their colour.",
            )
        )
    if dead := np.sum(~window.alive) - np.sum(
        window.scan.bad_pixels if window.scan.bad_pixels is not None else 0
    ):
        notes.append(
            note(
                "dead-pixels",
                f"Dead pixels: {dead:,} of {pixels:,}. Their neighbours supply their depth and colour.",
            )
        )
    if np.ptp(window.ambient) > 0:
        notes.append(
            note(
                "background-varies",
                "The background varies in time, as in fog. Its shape was learned from the scan.",
            )
        )
        seen = rough_pulse(window.scan) if len(window.taps) == 1 else None
        if seen and seen.width > 1.5 * window.irf.breadth:
            notes.append(
                warning(
                    "pulse-too-narrow",
                    f"But the echoes are about {figure_text(FWHM_PER_SD * seen.width)} "
                    f"{window.scan.unit}s wide, much wider "
                    "than the impulse response given. If that is wrong, so is the reflectivity: "
                    "leave it out, to learn it.",
                )
            )
    wrapped = window.wraps(surfaces[0].delay[0])
    if window.scan.is_cube and (share := np.mean(wrapped & present)) > 0.01:
        notes.append(
            note("wrapped", f"In {share:.0%} of the pixels the pulse wraps around the end of the period.")
        )
    if found.ambiguity and (share := np.mean(found.ambiguity.farther > found.ambiguity.nearer)) > 0.001:
        notes.append(
            note(
                "band-ambiguity",
                f"{share:.1%} of the pixels are so pure in colour that they could be another band at "
                "another depth. "
                "Their depth intervals span both readings.",
            )
        )
    return notes
