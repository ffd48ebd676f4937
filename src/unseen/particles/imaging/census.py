"""Which of the outlines in some frames count, and for how many particles each one stands."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...core.arrays import numeric
from ...core.diagnostics import Diagnostic
from ...core.errors import InputError
from ...core.types import Box, Floats, Mask, Samples
from ..outlines import COLUMNS
from . import contours

SMALLEST = 3.0  # A tolerance: pixels across. Below this, an outline shows the blur and not the particle.
DENSE = 0.3  # The cover beyond which particles pack or pile up, and no longer overlap at random.
MERGED = 0.4  # Of its own radius. In drawn swarms, a shadow so near to another's outline merges with it.
STILL = 0.2  # A tolerance: an outline stays put if its place and size change by less than this share of it.
Name = tuple[int, int]  # Of an outline: its frame and its label.


class Field(NamedTuple):
    """What was in view in one frame, in its own pixels."""

    box: Box  # The part that was looked at.
    reach: tuple[int, int]  # The width and height of the window in it, which may be all of it.
    area: int  # Of that window.
    shape: tuple[int, int]  # Of the whole frame.
    pixel_size: tuple[float, float]
    file: str


class Survey(NamedTuple):
    """The outlines in one frame, in its own pixels, and all else that is kept of it."""

    contours: Samples  # (outline, point)
    is_cut: Mask
    blur: Floats
    confidence: Floats
    focus: Floats
    is_marked: bool  # By a label image.
    field: Field
    thumbnail: bytes
    notes: tuple[Diagnostic, ...]


def odd_frames(surveys: list[Survey]) -> Mask:
    """Find masks among pictures, or pictures among masks: dark frames, or one view saved both ways."""
    is_marked = np.array([survey.is_marked for survey in surveys])
    has_outlines = np.array([len(survey.contours) > 0 for survey in surveys])
    are_masks = np.sum(is_marked & has_outlines) > np.sum(~is_marked & has_outlines)
    return np.asarray(has_outlines & (is_marked != are_masks))


def choices_of(include: Iterable[Name] | None, exclude: Iterable[Name] | None) -> dict[Name, bool]:
    """Return whether each outline that the user names is to count."""
    choices: dict[Name, bool] = {}
    for option, names in (("include", include), ("exclude", exclude)):
        pairs = numeric(option, list(names) if isinstance(names, Iterable) else names or [])
        if pairs.size and pairs.shape[1:] != (2,):
            raise InputError(f"{option} must list pairs of frame and label, such as [(0, 12), (3, 7)].")
        for frame, label in pairs.tolist():
            if choices.setdefault((frame, label), option == "include") != (option == "include"):
                raise InputError(f"Outline {frame:g}:{label:g} is both included and excluded.")
    return choices


def census(
    surveys: list[Survey], size_range: tuple[float, float] | None, choices: dict[Name, bool]
) -> pd.DataFrame:
    """Return a row for each outline. Its weight is the inverse of its chance of being counted."""
    found = pd.concat([_measured(number, survey) for number, survey in enumerate(surveys)], ignore_index=True)
    diameter = np.sqrt(found.major * found.minor)
    low, high = size_range or (0, np.inf)
    found["left_out"] = ""
    for reason, applies in {
        "in a frame of another kind": odd_frames(surveys)[found.frame],
        "doubtful": found.is_doubtful,
        "cut by the border": found.is_cut | (found.room <= 0),
        f"under {SMALLEST:g} pixels across": found.resolved_pixels < SMALLEST,
        "out of focus": found.focus < 0.5,
        "outside the range of sizes": (diameter < low) | (diameter > high),
        "still through the film": _is_still(found, len(surveys)),
    }.items():
        found.loc[applies & (found.left_out == ""), "left_out"] = reason
    for (frame, label), counts in choices.items():
        if not (named := (found.frame == frame) & (found.label == label)).any():
            raise InputError(f"There is no outline {label:g} in frame {frame:g}. particles.csv lists them.")
        found.loc[named, "left_out"] = "" if counts else "excluded"
    found["weight"] = (found.left_out == "") / (found.room.where(found.room > 0, 1) * found.unhidden)
    return found[[name for name in found if name in COLUMNS]]


def _measured(number: int, survey: Survey) -> pd.DataFrame:
    points, field = survey.contours, survey.field
    width, height = field.reach
    centre, major_pixels, minor_pixels, _ = contours.equivalent_ellipses(points)
    scaled = field.pixel_size[0] * points.real + 1j * field.pixel_size[1] * points.imag
    _, major, minor, angle = contours.equivalent_ellipses(scaled)
    feret_max, feret_min, hull = contours.calipers(scaled)
    area, is_sure = contours.area(scaled), _are_worth_counting(survey.confidence)
    unhidden = np.ones(len(points))
    unhidden[is_sure] = _chance_unhidden(points[is_sure], field.area, survey.is_marked)
    return pd.DataFrame(
        {
            "frame": np.full(len(points), number),
            "label": 1 + np.arange(len(points)),
            "x": centre.real,
            "y": centre.imag,
            "area": area,
            "perimeter": contours.perimeter(scaled),
            "major": major,
            "minor": minor,
            "angle": -angle % np.pi,  # Rows run downward.
            "feret_max": feret_max,
            "feret_min": feret_min,
            "solidity": np.minimum(area / hull, 1),
            "blur": survey.blur,
            "confidence": survey.confidence,
            "minor_pixels": minor_pixels,
            # A mask may mark a thin fibre on purpose, but not a stray pixel.
            "resolved_pixels": major_pixels if survey.is_marked else minor_pixels,
            "is_cut": survey.is_cut,
            "is_marked": np.full(len(points), survey.is_marked),
            # The share of the view where its centre can lie, with the outline uncut.
            "room": (1 - np.ptp(points.real, axis=1) / width).clip(0)
            * (1 - np.ptp(points.imag, axis=1) / height),
            "unhidden": unhidden,
            "is_doubtful": ~is_sure,
            "focus": survey.focus,
        }
    )


def _are_worth_counting(confidence: Floats) -> Mask:
    """Take the surest, as many as make the expected F1 greatest: false ones then balance missed ones."""
    right = np.cumsum(np.sort(confidence)[::-1])
    best_f1 = np.max(2 * right / (1 + np.arange(len(right)) + confidence.sum()), initial=0)
    return np.asarray(confidence > best_f1 / 2)


def _chance_unhidden(points: Samples, view_area: float, is_marked: bool) -> Floats:
    """A particle is lost when its centre lies in or just beside another, as it may in a random swarm.

    A smaller one does that harm in proportion to its area. Where none overlap, they are solids on one plane,
    and none is lost.
    """
    from scipy.spatial import KDTree

    if is_marked or len(points) < 2:
        return np.ones(len(points))
    area, centre = contours.area(points), points.mean(axis=1)
    radius = np.sqrt(area / np.pi)
    places = np.column_stack([centre.real, centre.imag])
    distance, nearest = KDTree(places).query(places, [2])
    overlapping = np.mean(distance[:, 0] < 0.85 * (radius + radius[nearest[:, 0]]))
    cover = min(area.sum() / view_area, DENSE, overlapping)
    own, other = radius[:, None], np.quantile(radius, np.linspace(0.005, 0.995, 100))
    harmful = (other + MERGED * own) ** 2 * np.minimum(other / own, 1) ** 2
    return np.asarray((1 - cover) ** (harmful.mean(axis=1) / np.mean(other**2)))


def _is_still(found: pd.DataFrame, frames: int) -> Mask:
    """Find the outlines that recur in most frames. If hardly any move, the scene is still and counts once."""
    from scipy.spatial import KDTree

    if frames < 3 or found.empty:
        return np.zeros(len(found), bool)
    places, size, frame = found[["x", "y"]].to_numpy(), found.minor_pixels.to_numpy(), found.frame.to_numpy()
    tree = KDTree(places)
    is_still, is_first = np.zeros((2, len(found)), bool)
    crowd = tree.query_ball_point(places, STILL * size / 2, return_length=True)
    for one in np.flatnonzero(crowd > max(frames / 2, 2)):
        if is_still[one] or found.is_marked.iloc[one]:
            continue
        near = np.array(tree.query_ball_point(places[one], STILL * size[one] / 2))
        if len(np.unique(frame[near[abs(np.log(size[near] / size[one])) < STILL]])) > max(frames / 2, 2):
            # Whatever passes in front of it merges with it.
            is_still[tree.query_ball_point(places[one], size[one] / 2)] = True
            is_first[one] = True
    return np.asarray(is_still & ~is_first if np.mean(~is_still) < 0.1 else is_still)
