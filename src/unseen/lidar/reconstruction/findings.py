"""What a reconstruction tells its user."""

from collections.abc import Iterator

import numpy as np

from ...core.diagnostics import Diagnostic, note, warning
from ...core.display import figure_text
from ..irf import FWHM_PER_SD
from .finishing import Finished
from .layers import Layer
from .pulse import rough_pulse

MISFIT = 1.3  # A tolerance: intervals widened by more than this get a warning.


def findings(layers: list[Layer], finished: list[Finished]) -> Iterator[Diagnostic]:
    window, scan, first = layers[0].window, layers[0].window.scan, finished[0].surface
    is_present = np.any([one.surface.present for one in finished], axis=0)
    if not is_present.any():
        yield warning("no-surface", "No surface was found: the scan cannot be told from pure background.")
        return
    yield note("surface", f"A surface was found in {is_present.mean():.1%} of the pixels.")
    check = max((one.check for one in finished), key=lambda check: check.widening)
    if check.widening > MISFIT:
        yield warning(
            "misfit",
            f"Check: depths read from two halves of the photons differ {check.scatter:.1f} times as much "
            "as the model expects, and the intervals were widened to match. The pulse may have the wrong "
            "shape, or a pixel may hold several surfaces.",
        )
    elif np.isfinite(check.scatter):
        yield note(
            "fit-check", "Check: depths read from two halves of the photons agree as the model expects."
        )
    if count := finished[0].hot.sum():
        yield note(
            "hot-pixels", f"Hot pixels: {count:,} of {scan.pixels:,}. Their neighbours supply their colour."
        )
    if count := np.sum(~window.alive) - np.sum(0 if scan.bad_pixels is None else scan.bad_pixels):
        said = f"Dead pixels: {count:,} of {scan.pixels:,}. Their neighbours supply their depth and colour."
        yield note("dead-pixels", said)
    if np.ptp(window.ambient) > 0:
        yield note(
            "background-varies",
            "The background varies in time, as in fog. Its shape was learned from the scan.",
        )
    breadth = np.concatenate([np.asarray(one.surface.breadth)[one.surface.present] for one in finished])
    width = np.hypot(np.median(breadth), window.width) * window.step
    if np.ptp(window.ambient) > 0 and len(window.taps) == 1 and (seen := rough_pulse(scan, [])):
        width = max(width, seen.width)  # The skirts of a flat wall's return may have passed for background.
    if width > 1.5 * window.irf.breadth:
        wide = figure_text(FWHM_PER_SD * width)
        yield warning(
            "pulse-too-narrow",
            f"The returns are about {wide} {scan.units} wide, much wider than the impulse response. "
            "If that is wrong, so is the reflectivity: leave it out, to learn it.",
        )
    elif (share := np.mean(breadth > 0)) > 0.01:
        yield note(
            "broad-returns",
            f"{share:.0%} of the returns are broader than the pulse. `breadth` says how much.",
        )
    if scan.is_cube and (share := np.mean(window.wraps(first.delay[0]) & first.present)) > 0.01:
        yield note("wrapped", f"In {share:.0%} of the pixels the pulse wraps around the end of the period.")
    ambiguity = layers[0].rough.ambiguity
    if ambiguity and (share := np.mean(ambiguity.farther > ambiguity.nearer)) > 0.001:
        yield note(
            "band-ambiguity",
            f"{share:.1%} of the pixels are so pure in colour that they could be another band at "
            "another depth. Their depth intervals span both readings.",
        )
