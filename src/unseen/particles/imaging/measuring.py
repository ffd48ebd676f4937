"""From frames to weighted outlines, with an account of those dropped."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.diagnostics import note, warning
from ...core.errors import InputError, check_choice, check_positive
from ...core.types import Floats, Samples
from ..outlines import Outlines
from .ellipses import Ellipse, Fate, Sighting
from .frames import grey, grey_frames
from .lighting import transmission
from .picture import thumbnail, with_outlines
from .segmented import find_segments, is_segmented
from .shadows import find_shadows

BLUR_RATIO = 3.0  # An edge this many times wider than the sharp ones is out of focus, whatever its size.
SHARP_QUANTILE = 0.25  # The sharp edges are this share of all, by length, so that dust does not set the bar.
CROWDED = 0.1  # Share of the frame in shadow, above which unsplit pairs move d32 by a percent or more.
DENSE = 0.3  # Share of the frame in shadow, above which overlaps can no longer be split reliably.


class View(NamedTuple):
    """A frame, and the width and height of its pixels."""

    pixels: Samples
    pixel_size: tuple[float, float]


class _Survey(NamedTuple):
    """All that is kept of a frame. A label image has no coverage."""

    sightings: list[Sighting]
    shape: tuple[int, ...]
    coverage: float | None


def measure(
    frames: ArrayLike | Iterable[ArrayLike],
    *,
    background: ArrayLike | None = None,
    labels: bool | None = None,
    scale: float = 1.0,
    unit: str | None = None,
) -> Outlines:
    """Measure the outlines of dark particles on a bright ground, or those that a segmenter has marked.

    Parameters
    ----------
    frames
        A grey or colour image, a stack of shape (frames, rows, columns), or any iterable of images.
        They are taken one at a time.
    background
        The same view with no particles. It removes dust and marks. Uneven light is removed without it.
    labels
        Whether the frames are label images or binary masks. By default, they are recognised.
    scale
        The size of a pixel.
    unit
        The unit of that size.

    Examples
    --------
    >>> y, x = np.mgrid[:64, :64]
    >>> measure(np.hypot(x - 30, y - 30) < 10).diameter.round()
    array([20.])
    """
    check_positive(scale=scale)
    views = (View(frame, (scale, scale)) for frame in grey_frames(frames))
    return measure_views(
        views, background=background, labels=labels, unit=unit or ("px" if scale == 1 else None)
    )


def measure_views(
    views: Iterable[View], *, background: ArrayLike | None, labels: bool | None, unit: str | None
) -> Outlines:
    check_choice("labels", labels, (None, True, False))
    if labels and background is not None:
        raise InputError("A label image has no background to divide by. Give labels or background, not both.")
    empty = None if background is None else grey("background", background)
    surveys: list[_Survey] = []
    sizes = []
    for view in views:
        frame = grey(f"frames[{len(surveys)}]", view.pixels)
        sizes.append(view.pixel_size)
        if not surveys:
            picture = thumbnail(frame)
        surveys.append(_survey(frame, empty, labels))
    if not surveys:
        raise InputError("There are no frames.")
    surveys = _focused(surveys)
    kept = [(s.ellipse, survey.shape) for survey in surveys for s in survey.sightings if s.fate is Fate.KEPT]
    notes = _notes(surveys, has_background=empty is not None)
    if not kept:
        raise InputError(
            f"No outline could be measured. {' '.join(notes[1:])} "
            "Particles must be dark on a bright ground, or marked in a label image."
        )
    weight = np.array([1 / _room(ellipse, shape) for ellipse, shape in kept])
    a, b, angle = np.array([ellipse[1:] for ellipse, _ in kept]).T
    weight /= _chance_unhidden(a * b, float(np.mean([survey.coverage or 0 for survey in surveys])))
    a, b, angle = np.transpose(
        [
            s.ellipse.stretched(*size)[1:]
            for survey, size in zip(surveys, sizes, strict=True)
            for s in survey.sightings
            if s.fate is Fate.KEPT
        ]
    )
    return Outlines(
        2 * a,
        2 * b,
        angle=-angle % np.pi,  # Rows run downwards.
        weight=weight / weight.mean(),
        unit=unit,
        notes=notes,
        picture=with_outlines(picture, surveys[0].sightings),
    )


def _survey(frame: Samples, background: Samples | None, labels: bool | None) -> _Survey:
    if labels or (labels is None and background is None and is_segmented(frame)):
        return _Survey(find_segments(frame), frame.shape, None)
    sightings, coverage = find_shadows(transmission(frame, background))
    return _Survey(sightings, frame.shape, coverage)


def _focused(surveys: list[_Survey]) -> list[_Survey]:
    """Mark the outlines that are much more blurred than the sharp ones of all the frames."""
    edges = [(s.blur, s.ellipse.radius) for one in surveys for s in one.sightings if s.fate is Fate.KEPT]
    if not edges:
        return surveys
    blur, length = np.transpose(edges)
    sharp = np.quantile(blur, SHARP_QUANTILE, weights=length, method="inverted_cdf")

    def judged(sighting: Sighting) -> Sighting:
        blurred = sighting.fate is Fate.KEPT and sighting.blur > BLUR_RATIO * sharp
        return sighting._replace(fate=Fate.BLURRED) if blurred else sighting

    return [survey._replace(sightings=list(map(judged, survey.sightings))) for survey in surveys]


def _room(ellipse: Ellipse, shape: tuple[int, ...]) -> float:
    """Return the share of the frame where an outline's centre can lie, with the outline uncut."""
    width, height = ellipse.extent
    return (1 - width / shape[1]) * (1 - height / shape[0])


def _chance_unhidden(area: Floats, coverage: float) -> Floats:
    """A particle is lost when it lies within a larger one, so the small ones are undercounted."""
    ordered = np.sort(area)
    in_larger = 1 - np.interp(area, ordered, ordered.cumsum() / ordered.sum())
    return np.asarray((1 - min(coverage, DENSE)) ** in_larger)


def _notes(surveys: list[_Survey], *, has_background: bool) -> tuple[str, ...]:
    fates = Counter(sighting.fate for survey in surveys for sighting in survey.sightings)
    coverages = [survey.coverage for survey in surveys if survey.coverage is not None]
    frames = f"{len(surveys):,} frame{'s' * (len(surveys) > 1)}"
    kept = fates.pop(Fate.KEPT, 0)
    notes = [
        note(
            "outlines-kept",
            f"Kept {kept:,} outlines from {frames}, weighted for the chance of being cut or hidden.",
        )
    ]
    if fates:
        reasons = "; ".join(f"{count:,} {fate.value}" for fate, count in fates.most_common())
        notes.append(note("outlines-dropped", f"Dropped {fates.total():,}: {reasons}."))
    if not coverages:
        return (*notes, note("labels", "The frames were read as label images or binary masks."))
    if not has_background:
        notes.append(
            note(
                "no-background",
                "The lighting was estimated from each frame. A background frame would also remove dust.",
            )
        )
    if (coverage := np.mean(coverages)) > DENSE:
        notes.append(
            warning(
                "dense",
                f"Shadows cover {100 * coverage:.0f} % of the view. Above {100 * DENSE:.0f} %, as in dense "
                "foam, "
                "overlaps cannot be split reliably and sizes are biased. Give label images from a segmenter.",
            )
        )
    elif coverage > CROWDED:
        notes.append(
            note(
                "crowded",
                f"Shadows cover {100 * coverage:.0f} % of the view. Some close pairs pass for one particle, "
                "so sizes may be a percent or two high.",
            )
        )
    return tuple(notes)
