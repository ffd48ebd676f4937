"""The default methods: one surface in each pixel, or several."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...core.diagnostics import Diagnostic, note, warning
from ...core.display import figure_text
from ...core.errors import check_whole
from ...core.threads import one_blas_thread
from ...core.types import Mask
from ..irf import FWHM_PER_SD, Irf, as_irf, gaussian_irf
from ..result import Result, Surface, assemble
from ..scan import Scan, checked
from .learning import learned_pulse, rough_pulse
from .surface import Found, find_surface, finish

MOST_LAYERS = 8
MOST_LESSONS, SETTLED = 3, 1.4  # The pulse is learned again while its width changes by more than this factor.


def reconstruct(scan: Scan, irf: Irf | ArrayLike | None = None, *, allow_empty: bool = True) -> Result:
    """Recover depth, reflectivity and background, each with a 95 % interval. It needs no settings.

    Parameters
    ----------
    scan
        The photons.
    irf
        The impulse response: an array of shape (bands, samples), or `gaussian_irf(fwhm)`. Without it,
        one band is assumed, and its response is learned from the scan.
    allow_empty
        Let pixels hold no surface, as the sky does.
    """
    with one_blas_thread():
        pulse, notes = _pulse(checked(scan), irf)
        found = find_surface(scan, pulse, allow_empty=allow_empty)
        surface, background, hot = finish(found)
    notes += _findings(found, [surface], hot)
    return assemble("reconstruct", found.window, [surface], background, notes, {"allow_empty": allow_empty})


def reconstruct_layers(scan: Scan, irf: Irf | ArrayLike | None = None, *, layers: int = 2) -> Result:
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
    """
    check_whole("layers", layers, 1, MOST_LAYERS)
    with one_blas_thread():
        pulse, notes = _pulse(checked(scan), irf)
        found: dict[int, Found] = {}
        # The first layers take the later ones for background, so they are found again at the end.
        for layer in [*range(layers), *range(layers - 1)]:
            others = [other for place, other in found.items() if place != layer]
            found[layer] = last = find_surface(_without(scan, others), pulse, allow_empty=True)
        finished = {layer: finish(one) for layer, one in found.items()}
    _, background, hot = finished[layer]
    window = replace(last.window, scan=replace(last.window.scan, counts=scan.counts))
    surfaces = [
        finished[n][0].moved((one.window.origin - window.origin) / window.step) for n, one in found.items()
    ]
    notes += _findings(last, surfaces, hot)
    return assemble(
        "reconstruct_layers", window, surfaces, background, notes, {"layers": layers}, layered=True
    )


def _pulse(scan: Scan, irf: Irf | ArrayLike | None) -> tuple[Irf, list[Diagnostic]]:
    if irf is not None:
        return as_irf(irf).in_unit_of(scan.bin_width), []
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
    counts, pixel = scan.counts, np.repeat(np.arange(scan.pixels), np.diff(scan.starts))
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


def _findings(found: Found, surfaces: list[Surface], hot: Mask) -> list[Diagnostic]:
    window, pixels = found.window, hot.size
    present = np.any([surface.present for surface in surfaces], axis=0)
    if not present.any():
        return [warning("no-surface", "No surface was found: the scan cannot be told from pure background.")]
    notes = [note("surface", f"A surface was found in {present.mean():.1%} of the pixels.")]
    if hot.any():
        notes.append(
            note(
                "hot-pixels",
                f"Hot pixels: {hot.sum():,} of {pixels:,}. Their neighbours supply their colour.",
            )
        )
    if dead := np.sum(~window.alive):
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
    if found.ghosts and (share := np.mean(found.ghosts.farther > found.ghosts.nearer)) > 0.001:
        notes.append(
            note(
                "band-ambiguity",
                f"{share:.1%} of the pixels are so pure in colour that they could be another band at "
                "another depth. "
                "Their depth intervals span both readings.",
            )
        )
    return notes
