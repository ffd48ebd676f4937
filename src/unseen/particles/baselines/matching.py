"""The inner step of ABC: do outlines simulated from a proposal have the observed statistics?"""

import numpy as np

from ...core.kernels import kernel
from ...core.types import Floats, Mask
from ..outlines import Outlines

LENGTHS, ASPECTS = 2048, 512  # Equally likely values that stand for each distribution.
FIRST_LOOK = 64
HOPELESS = 4.5  # Standard errors beyond the tolerance: such a proposal recovers a few times in a million.


def statistics_of(outlines: Outlines) -> Floats:
    """Return the mean and sd of the major axis, those of minor / major, and the mean of their product."""
    weight, count = outlines.weight / outlines.weight.sum(), len(outlines)
    moments = []
    for values in (outlines.major, outlines.ratio):
        mean = weight @ values
        moments += [mean, np.sqrt(weight @ (values - mean) ** 2 * count / (count - 1))]
    return np.array([*moments, weight @ (outlines.major * outlines.minor)])


@kernel
def matches(
    rng: np.random.Generator,
    length_mass: Floats,
    length_edges: Floats,
    aspect_mass: Floats,
    aspect_edges: Floats,
    oblate: bool,
    count: int,
    observed: Floats,
    tolerance: float,
    first_only: bool,
) -> Mask:
    """Say which proposals, a row of masses each, give `count` outlines within the tolerance.

    Most proposals are far out, so each is tested after 64, 128, ... outlines and dropped once hopeless.
    """
    matched, values = np.zeros(len(length_mass), np.bool_), np.empty((3, count))
    lengths, aspects = np.empty(LENGTHS), np.empty(ASPECTS)
    for proposal in range(len(matched)):
        _fill_quantiles(length_mass[proposal], length_edges, lengths)
        _fill_quantiles(aspect_mass[proposal], aspect_edges, aspects)
        done = 0
        while done < count:
            goal = min(max(2 * done, FIRST_LOOK), count)
            for i in range(done, goal):  # One random number has digits enough for all three draws.
                digits = rng.random() * (LENGTHS * ASPECTS)
                whole = np.uint32(digits)
                length, aspect = lengths[whole // ASPECTS], aspects[whole % ASPECTS]
                foreshortening = (1 - aspect * aspect) * (digits - whole) ** 2
                if oblate:
                    major, ratio = length, np.sqrt(aspect * aspect + foreshortening)
                else:
                    shrink = np.sqrt(1 - foreshortening)
                    major, ratio = length * shrink, aspect / shrink
                values[0, i], values[1, i], values[2, i] = major, ratio, major * major * ratio
            done = goal
            if not _within(values, done, observed, tolerance, HOPELESS if done < count else 0.0):
                break
            matched[proposal] = done == count
        if first_only and matched[proposal]:
            break
    return matched


@kernel
def _fill_quantiles(mass: Floats, edges: Floats, quantiles: Floats) -> None:
    """Find equally likely values of a distribution, from its mass in each cell."""
    cell, below = 0, 0.0
    for i in range(len(quantiles)):
        share = (i + 0.5) / len(quantiles)
        while below + mass[cell] < share:
            below += mass[cell]
            cell += 1
        quantiles[i] = edges[cell] + (share - below) / mass[cell] * (edges[cell + 1] - edges[cell])


@kernel
def _within(values: Floats, count: int, observed: Floats, tolerance: float, errors: float) -> bool:
    """Test the largest relative gap between statistics, allowing each some standard errors."""
    for statistic in range(0, len(observed), 2):
        row = values[statistic // 2, :count]
        mean = second = fourth = 0.0
        for i in range(count):
            mean += row[i] / count
        for i in range(count):
            square = (row[i] - mean) ** 2
            second += square / (count - 1)
            fourth += square * square / count
        sd = np.sqrt(second)
        if abs(mean - observed[statistic]) > tolerance * observed[statistic] + errors * sd / np.sqrt(count):
            return False
        if statistic + 1 < len(observed):
            sd_error = np.sqrt(max(fourth / (second + 1e-300) - second, 2 * second) / (4 * count))
            if abs(sd - observed[statistic + 1]) > tolerance * observed[statistic + 1] + errors * sd_error:
                return False
    return True
