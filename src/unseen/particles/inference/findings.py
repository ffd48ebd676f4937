"""What a fit should tell its user in words: what was assumed, how well it fits, and what it cannot know."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from ...core.diagnostics import note, warning
from ...core.result import INTERVAL
from ...core.types import Floats
from ..model.orientation import Orientation
from ..model.population import Description
from ..outlines import Outlines

SETTLED = 0.9  # A kind of body with this much weight is named as the answer.
UNLIKELY = 0.001
ROUND = 0.95


def misfit(observed: Floats, predicted: Floats) -> tuple[float, float]:
    """Return the chance of so poor a match, and the share of outlines misplaced, in evenly filled cells."""
    count = observed.sum()
    side = int(np.clip(np.sqrt(count / 20), 2, 8))
    for axis in (0, 1):
        below = predicted.sum(axis=1 - axis).cumsum() / predicted.sum()
        starts = np.unique(np.r_[0, np.searchsorted(below, np.arange(1, side) / side)])
        observed, predicted = (np.add.reduceat(table, starts, axis) for table in (observed, predicted))
    expected = count * predicted / predicted.sum()
    statistic = np.sum((observed - expected) ** 2 / (expected + 1))
    freedom = 0.7 * observed.size  # The fit has used up the rest.
    return float(chdtrc(freedom, statistic)), float(abs(observed - expected).sum() / 2 / count)


def notes(
    outlines: Outlines,
    orientation: Orientation,
    odds: dict[str, float],
    described: Description,
    parameters: dict[str, Floats],
    observed: Floats,
    predicted: Floats,
    settings: dict[str, Any],
) -> list[str]:
    figures = described.figures
    said = [_orientation(outlines, orientation, settings), *_body(orientation, odds, figures, settings)]
    low, high = np.quantile(parameters["noise"], INTERVAL)
    gap = np.median(outlines.major - outlines.minor)
    if settings["noise"] == "auto" and high > gap / 4:
        said.append(
            note(
                "noise-or-shape",
                f"Noise alone may account for much of the outlines' elongation: it is {low:.2g} to "
                f"{high:.2g} "
                f"{outlines.unit_name}, and the axes typically differ by {gap:.2g}. "
                "The intervals allow for either "
                "noise or shape. If you know the noise, give it.",
            )
        )
    if settings["cutoff"]:
        flexible = settings["size"] == "flexible"
        scope = "only the particles above it" if flexible else "all particles, by extending the law below it"
        said.append(
            note("cutoff", f"With the cut-off at {settings['cutoff']:g}, the figures describe {scope}.")
        )
    chance, misplaced = misfit(observed, predicted)
    if chance > UNLIKELY:
        said.append(
            note("fit-check", f"Check: the fit reproduces the outlines' sizes and shapes (p = {chance:.3f}).")
        )
    else:
        said.append(
            warning(
                "misfit",
                f"Check: the fit does not reproduce the outlines (p < {UNLIKELY:g}), "
                f"and misplaces {misplaced:.0%} of "
                "them. They may be sections, clumps or only a few pixels wide, or lie otherwise than "
                "assumed. "
                "The true error may exceed the intervals.",
            )
        )
    if orientation.kind == "isotropic" and not (settings["cutoff"] or settings["depth_of_field"]):
        shadow = np.average(np.pi / 4 * outlines.major * outlines.minor, weights=outlines.weight)
        ratio = figures["mean_surface"].mean() / shadow
        said.append(
            note(
                "cauchy",
                f"Check: mean surface is {ratio:.2f} times the mean outline's area. Cauchy's rule gives 4.",
            )
        )
    return [*said, _precision(outlines, figures["d32"], observed.sum())]


def _orientation(outlines: Outlines, orientation: Orientation, settings: dict[str, Any]) -> str:
    if orientation.kind == "aligned":
        return note(
            "aligned",
            "The particles are aligned: their outlines lie near "
            f"{np.degrees(orientation.heading):.0f}° from the "
            f"x axis, with a tilt of about {np.degrees(orientation.tilt):.0f}°. Assumed: "
            "the camera looks across "
            "their common axis."
            + (
                " So slight an elongation could also be the camera's distortion."
                if np.median(outlines.ratio) > 0.9
                else ""
            ),
        )
    if orientation.kind == "flat":
        why = "Hardly any outline is round, so the particles are taken to lie flat. " * (
            settings["orientation"] == "auto"
        )
        span = (
            "equal to the width"
            if settings["body"] == "prolate"
            else "the width or less, down to width x (width / length)^1.5"
        )
        return note(
            "flat",
            f"{why}Lying flat hides the thickness, and the data cannot settle it. Assumed: it is {span}.",
        )
    basis = "The outlines' angles show no strong alignment. " * (
        outlines.angle is not None and settings["orientation"] == "auto"
    )
    return note(
        "isotropic",
        f"{basis}Assumed: the outlines are projections, not sections, of particles that point every way. If "
        'they lie on a slide or a bed, choose the orientation "flat": volumes will be smaller.',
    )


def _body(
    orientation: Orientation, odds: dict[str, float], figures: dict[str, Floats], settings: dict[str, Any]
) -> list[str]:
    best = max(odds, key=odds.__getitem__)
    if orientation.kind == "flat":
        return []
    if settings["body"] != "auto":
        return [note("body", f"Assumed: the particles are {best}.")]
    if len(odds) == 1:
        return [
            note(
                "body",
                "Assumed: they are oblate, as rising bubbles and falling drops are. From the side, "
                "prolate bodies in "
                'a horizontal flow look the same; for those, choose the body "prolate".',
            )
        ]
    weights = ", ".join(f"{name} {weight:.0%}" for name, weight in odds.items() if weight > 0.005)
    if figures["mean_aspect"].mean() > ROUND:
        return [
            note(
                "body",
                f"The particles are nearly spheres, so their kind ({weights}) cannot be settled, "
                "and hardly matters.",
            )
        ]
    if odds[best] > SETTLED:
        return [note("body", f"The evidence favours {best} particles ({weights}).")]
    return [
        note("body", f"The data cannot settle the kind of body ({weights}). The intervals cover them all.")
    ]


def _precision(outlines: Outlines, d32: Floats, effective: float) -> str:
    """Compare the posterior's width with what the luck of sampling alone would give."""
    weight, diameter = outlines.weight / outlines.weight.sum(), outlines.diameter / outlines.diameter.max()
    influence = diameter**3 / (weight @ diameter**3) - diameter**2 / (weight @ diameter**2)
    luck, total = weight @ influence**2 / effective, (d32.std() / d32.mean()) ** 2
    if luck < 0.4 * total:
        return note(
            "precision",
            "More outlines would not halve the interval of d32: it is set by what outlines cannot show.",
        )
    return note(
        "precision",
        f"About {4 * len(outlines):,} outlines would halve the part of d32's interval that is due to "
        "sampling.",
    )
