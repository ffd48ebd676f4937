"""Which axis of a cube is time, and whether it holds counts at all."""

import re

import numpy as np

from ...core.errors import InputError
from ...core.types import Samples
from ...io.arrays import Variable
from ...io.tables import key_of

TIME_AXIS = r"t|tof|range|delay|\w*(time|bin)s?\w*"
SAMPLED = 1 << 20  # A unit of cost: the most entries looked at to judge their scatter.


def cube_axes(variable: Variable, cube: Samples) -> str:
    """Return the order of a cube's axes, such as "yxt": by their names, its shape or its photons."""
    if _holds_times(cube):
        raise InputError(
            f"{variable} does not scatter as counts do. If it holds frames of arrival times, say so with "
            "--axes fyx or yxf. If it holds histograms, give --axes yxt or tyx."
        )
    names = [key_of(name) for name, side in zip(variable.axes, variable.shape, strict=False) if side > 1]
    timed = [axis for axis, name in enumerate(names) if re.fullmatch(TIME_AXIS, name)]
    time = timed[0] if len(timed) == 1 and len(names) == 3 else _time_axis(cube)
    if time is None:
        raise InputError(
            f"Any axis of {variable} could be time. Give their order with --axes, as in yxt or tyx."
        )
    image = ["x", "y"] if [name for name in names if name in ("x", "y")] == ["x", "y"] else ["y", "x"]
    return "".join([*image[:time], "t", *image[time:]])


def _time_axis(cube: Samples) -> int | None:
    """Time is much the longest axis, or else the one along which every line meets a surface.

    A line along the image either lies in a surface or misses it, so the totals of such lines vary far more.
    """
    longest = int(np.argmax(cube.shape))
    shorter, longer = sorted(np.delete(cube.shape, longest))
    if (
        longest != 1 and cube.shape[longest] >= 4 * longer
    ):  # No image is so oblong and its histograms so short.
        return longest
    variation, error = np.transpose([_excess_variation(cube.sum(axis, dtype=float)) for axis in range(3)])
    steadiest = int(np.argmin(variation))
    if np.all(np.delete(variation - 3 * error, steadiest) > 2 * max(variation[steadiest], 0)):
        return steadiest
    return longest if longest != 1 and shorter == longer <= cube.shape[longest] / 2 else None


def _excess_variation(totals: Samples) -> tuple[float, float]:
    """Return the variance beyond Poisson's over the squared mean, and its standard error if there is none."""
    mean = max(float(totals.mean()), 1e-12)
    return (float(totals.var()) - mean) / mean**2, float(np.sqrt(2 / totals.size)) / mean


def _holds_times(cube: Samples) -> bool:
    """Large counts differ from their neighbours by about their square root, along some axis. Times do not."""
    rows = max(2, SAMPLED // cube[0].size)
    part = np.nan_to_num(cube[max(len(cube) - rows, 0) // 2 :][:rows].astype(np.float32)).clip(0)
    if not part.any() or np.median(part[part > 0]) < 25 or np.mean(part > 0) < 0.02:
        return False
    for axis in np.flatnonzero(np.array(part.shape) > 1):
        lines = np.moveaxis(part, axis, 0)
        total = lines[1:] + lines[:-1]
        sds = np.abs(lines[1:] - lines[:-1])[total > 0] / np.sqrt(total[total > 0])
        if np.mean((sds > 0.25) & (sds < 3)) > 0.5:  # For Poisson counts, four fifths are.
            return False
    return True
