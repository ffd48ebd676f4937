"""What a fit should tell its user in words: what was assumed, how well it fits, and what it cannot know."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...core.diagnostics import Diagnostic, note, warning
from ...core.display import interval_text
from ...core.result import INTERVAL
from ...core.types import Floats
from ..draws import MOST_RHAT, Draws, split_rhat
from ..model.poses import THICKNESS, Alignment, Pose
from ..outlines import Outlines
from .checking import Check
from .sampling import CHAINS

# Tolerances.
UNLIKELY = 0.005
MANY_STRAYS = 0.02  # Of the outlines.
ROUND = 0.9  # Minor over major.
WAYS = {
    "isotropic": "point every way",
    "flat": "lie flat, as on a slide",
    "aligned oblate": "are flattened and seen edge on, as rising bubbles are",
    "aligned prolate": "are drawn out across the view, as in a flow",
}


def findings(
    outlines: Outlines,
    poses: dict[Pose, Draws],
    alignment: Alignment | None,
    verdict: Check,
    settings: dict[str, Any],
) -> Iterator[Diagnostic]:
    """`poses` begins with the one that gives the estimates."""
    figures = next(iter(poses.values())).described.figures
    yield from _poses(outlines, poses, alignment)
    if "noise" in figures and settings["noise"] == "auto":
        low, high = np.quantile(figures["noise"], INTERVAL)
        if high > (gap := np.median(outlines.major - outlines.minor)) / 4:
            yield note(
                "noise-or-shape",
                f"Noise alone may account for much of the outlines' elongation: it is {low:.2g} to "
                f"{high:.2g} "
                f"{outlines.unit_name}, and the axes typically differ by {gap:.2g}. If you know the noise, "
                "give it.",
            )
    if settings["cutoff"]:
        is_flexible = settings["size"] == "flexible"
        scope = (
            "only the particles above it" if is_flexible else "all particles, by extending the distribution"
        )
        yield note("cutoff", f"With the cut-off at {settings['cutoff']:g}, the figures describe {scope}.")
    if (strays := round(np.median(figures["strays"]))) > 0:
        say = warning if strays > max(MANY_STRAYS * len(outlines), 2) else note
        yield say(
            "strays",
            f"Strays: about {strays:,} of the {len(outlines):,} outlines are unlike the rest, and do not "
            "count.",
        )
    if verdict.chance > UNLIKELY:
        yield note(
            "fit-check",
            f"Check: the fit reproduces the outlines' sizes and shapes (p = {verdict.chance:.2f}).",
        )
    else:
        yield warning(
            "misfit",
            f"Check: the fit does not reproduce the outlines (p < {UNLIKELY:g}), and misplaces "
            f"{verdict.misplaced:.0%} "
            "of them. They may be sections, clumps or only a few pixels wide, or lie otherwise than "
            "assumed. The "
            "intervals were widened, but may still be too narrow.",
        )
    rhat = max(split_rhat(figures[name].reshape(CHAINS, -1)) for name in ("d50", "d32", "d43"))
    if rhat > MOST_RHAT:
        said = f"The sampler has not converged: R-hat is {rhat:.2f}, so the intervals are rough."
        yield warning("poor-mixing", f"{said} Compare the result with that of another seed.", "--seed 1")
    yield _precision(outlines, figures["d32"])


def _poses(outlines: Outlines, poses: dict[Pose, Draws], alignment: Alignment | None) -> Iterator[Diagnostic]:
    first, ratio = next(iter(poses)), float(np.median(outlines.ratio))
    if first.body == "spherical" and outlines.has_shape:
        said = f"Assumed: the particles are spheres. Their outlines' median minor / major is {ratio:.2f}."
        if ratio > ROUND:
            yield note("pose", said)
        else:
            yield warning("not-spheres", f"{said} Spheres cast rounder ones.", "--body auto")
        return
    if first.body == "spherical":
        yield warning(
            "spheres-assumed",
            "Only diameters were given, so the particles are assumed to be spheres. Flattened or "
            "elongated ones "
            "hold less volume, and the intervals do not allow for that. Give both axes if you can.",
        )
        return
    if ratio > ROUND:
        said = "The outlines are round. If the particles are spheres, say so, to narrow the intervals."
        yield note("round-outlines", said, "--body sphere")
    if first.orientation == "aligned" and alignment:
        yield note(
            "aligned",
            "The particles are aligned: their outlines lie near "
            f"{round(np.degrees(alignment.heading)) % 180}° from the x "
            f"axis, with a tilt of about {np.degrees(first.tilt):.0f}°. Assumed: the camera looks across "
            "their common axis.",
        )
    if any(pose.orientation == "flat" and pose.body != "prolate" for pose in poses):
        yield note(
            "thickness",
            f"Lying flat hides the thickness. Assumed: it is then {THICKNESS[0]:g} to {THICKNESS[1]:g} "
            "times the width.",
        )
    if len(poses) == 1:
        kind = "" if first.body == "auto" else f" are {first.body}, and"
        yield note(
            "pose",
            f"Assumed: the outlines are projections, not sections, of particles that{kind} {_way(first)}.",
        )
        return
    yield note(
        "pose",
        "The outlines cannot tell how the particles lie. The estimates are for particles that "
        f"{_way(first)}. "
        "The intervals span every pose that the outlines allow, and one setting would narrow them.",
    )
    for pose, draws in poses.items():
        d32 = draws.described.figures["d32"]
        setting = f"--orientation {pose.orientation}" + f" --body {pose.body}" * (
            pose.orientation == "aligned"
        )
        value = interval_text(np.median(d32), *np.quantile(d32, INTERVAL))
        yield note("pose-setting", f"If they {_way(pose)}, d32 is {value} {outlines.unit_name}.", setting)


def _way(pose: Pose) -> str:
    return WAYS.get(pose.name) or WAYS.get(pose.orientation, "lie across the view")


def _precision(outlines: Outlines, d32: Floats) -> Diagnostic:
    """Compare the posterior's width with what the luck of sampling alone would give."""
    weight = outlines.weight / outlines.weight.sum()
    diameter = outlines.diameter / outlines.diameter.max()
    influence = diameter**3 / (weight @ diameter**3) - diameter**2 / (weight @ diameter**2)
    if (weight @ influence**2) * (weight @ weight) < 0.4 * np.log(d32).var():
        return note(
            "precision",
            "More outlines would not halve the interval of d32: it is set by what outlines cannot show.",
        )
    return note(
        "precision",
        f"About {4 * len(outlines):,} outlines would halve the part of d32's interval that is due to "
        "sampling.",
    )
