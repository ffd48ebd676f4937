"""The one smoother: a penalised cubic spline, whose order and smoothness the evidence chooses.

The prior says that some derivative of the curve is white noise. Its `cutoff`, in radians a sample, is
the frequency above which the data are smoothed away. Knots follow the cutoff, which keeps the banded
equations small and well conditioned at any smoothness.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.kernels import kernel
from ...core.types import Floats

BAND = 6  # Diagonals of the equations: enough for a fifth derivative.
KNOT_PHASE = 0.4  # Cutoff times knot spacing.
STIFFEST = 1e11  # Penalty over data. Beyond this, double precision loses the data.
STRIDE = 1.35  # Of the search over cutoffs.
DIFFERENCES = np.array([np.pad(np.diff(np.eye(m + 1), m, axis=0)[0], (0, BAND - 1 - m)) for m in range(BAND)])


class Smoothness(NamedTuple):
    order: int
    cutoff: float


class Prior(NamedTuple):
    """Flat priors on the first derivatives would make noise look like signal, so all are proper."""

    ranges: tuple[float, ...]  # The value, and perhaps the slope, are uniform over ranges this wide.
    derivative: int  # The rest are Gaussian. This one has standard deviation `size`,
    size: float  # and each after it is smaller by half the cutoff.
    orders: tuple[int, int]
    cap: float  # The highest cutoff allowed.


@dataclass(frozen=True)
class Curve:
    values: Floats
    smoothness: Smoothness
    cost: float  # The Occam factor, in nats: log likelihood less this is the log evidence.
    log_evidence: float  # Up to a constant, for comparing fits of the same data.
    spacing: int
    factor: Floats  # The banded Cholesky factor of the coefficients' precision.

    def variance(self, *, of_slope: bool = False) -> Floats:
        """Return the posterior variance of the curve, or of its slope, at each sample."""
        stencil = np.array([-0.5, 0, 0.5]) / self.spacing if of_slope else np.array([1, 4, 1]) / 6
        at_knots = _variances(self.factor, stencil)
        return np.asarray(
            np.interp(np.arange(len(self.values)), self.spacing * np.arange(len(at_knots)), at_knots)
        )


def smooth(
    current: Floats, weight: Floats, pull: Floats, start: Smoothness, prior: Prior, search: int = 0
) -> Curve:
    """Take a Gauss-Newton step from a curve, given the likelihood's curvature and slope at each sample.

    With `search` 0 the smoothness is kept. Otherwise the cutoff is chosen again, and so is the order,
    among those within `search` of the present one.
    """
    cutoff = min(start.cutoff, prior.cap)
    spacing = int(max(2, min(KNOT_PHASE / cutoff, len(current) / 6)))
    basis = _basis(spacing)
    coefficients, normal, right = _equations(current, weight, pull, basis)
    log_range = sum(np.log(width * spacing**m / np.sqrt(2 * np.pi)) for m, width in enumerate(prior.ranges))
    belief = np.array(
        [len(prior.ranges), prior.size * spacing**prior.derivative, spacing / len(current), prior.derivative]
    )
    factor, step = np.empty((len(right), BAND)), np.empty(len(right))
    order = min(max(start.order, prior.orders[0]), prior.orders[1])
    orders = max(order - search, prior.orders[0]), min(order + search, prior.orders[1])
    order, cutoff, loss, cost = _choose(
        coefficients,
        normal,
        right,
        belief,
        *orders,
        cutoff * spacing,
        prior.cap * spacing,
        search > 0,
        factor,
        step,
    )
    if not np.isfinite(loss + step.sum()):  # There was no weight to go on.
        return Curve(current, start, np.inf, -np.inf, spacing, np.ones_like(factor))
    values = _evaluate(coefficients + step, basis, len(current))
    # Where the data say nothing, the Gaussian outgrows a uniform range. That must not count as a gain.
    return Curve(
        values, Smoothness(order, cutoff / spacing), max(cost + log_range, 0.0), -loss, spacing, factor
    )


@lru_cache(256)
def _basis(spacing: int) -> Floats:
    u = np.arange(spacing) / spacing
    return (
        np.column_stack([(1 - u) ** 3, 3 * u**3 - 6 * u**2 + 4, -3 * u**3 + 3 * u**2 + 3 * u + 1, u**3]) / 6
    )


@kernel
def _evaluate(c: Floats, basis: Floats, length: int) -> Floats:
    values = np.empty(length)
    for k in range(len(c) - 3):
        part = values[k * len(basis) : (k + 1) * len(basis)]
        for i in range(len(part)):
            part[i] = (
                basis[i, 0] * c[k] + basis[i, 1] * c[k + 1] + basis[i, 2] * c[k + 2] + basis[i, 3] * c[k + 3]
            )
    return values


@kernel
def _equations(current: Floats, weight: Floats, pull: Floats, basis: Floats) -> tuple[Floats, Floats, Floats]:
    """Return coefficients near the curve, and the normal equations for a step from them."""
    spacing, last = len(basis), len(current) - 1
    size = last // spacing + 4
    c, normal, right = np.empty(size), np.zeros((size, 4)), np.zeros(size)
    for k in range(size):
        t = (k - 1) * spacing
        inside = min(max(t, 0), last)
        slope = current[1] - current[0] if t < 0 else current[last] - current[last - 1]
        c[k] = current[inside] + (t - inside) * slope
    sums = np.empty(14)
    for k in range(size - 3):
        sums[:] = 0
        for i in range(min(spacing, last + 1 - k * spacing)):
            at, b = np.uint64(k * spacing + i), (basis[i, 0], basis[i, 1], basis[i, 2], basis[i, 3])
            w = weight[at]
            g = pull[at] + w * (
                current[at] - (b[0] * c[k] + b[1] * c[k + 1] + b[2] * c[k + 2] + b[3] * c[k + 3])
            )
            for m in range(4):
                sums[m] += g * b[m]
                sums[4 + m] += w * b[0] * b[m]
            for m in range(3):
                sums[8 + m] += w * b[1] * b[1 + m]
            sums[11] += w * b[2] * b[2]
            sums[12] += w * b[2] * b[3]
            sums[13] += w * b[3] * b[3]
        place = 4
        for m in range(4):
            right[k + m] += sums[m]
            for lag in range(4 - m):
                normal[k + m, lag] += sums[place]
                place += 1
    return c, normal, right


@kernel
def _solve(
    c: Floats,
    normal: Floats,
    right: Floats,
    belief: Floats,
    order: int,
    cutoff: float,
    factor: Floats,
    step: Floats,
) -> tuple[float, float]:
    """Fill in the factor and the step. Return minus the log evidence, and its part that is not misfit."""
    size, flat, scale = len(c), int(belief[0]), 1e-300
    for i in range(size):
        scale += normal[i, 0] / (size - 3)
    for i in range(size):
        step[i] = right[i]
        for lag in range(BAND):
            factor[i, lag] = normal[i, lag] if lag < 4 else 0.0
        factor[i, 0] += 1e-12 * scale
    # The prior is a list of differences, each with a precision: the first few once, and the highest all
    # along.
    precisions, shrink, cost = np.zeros(BAND), max(cutoff / 2, 4 * belief[2]), 0.0
    for m in range(flat, order + 1):
        free = scale / cutoff ** (2 * m) if m == order else (belief[1] * shrink ** (m - belief[3])) ** -2.0
        precisions[m] = min(free, STIFFEST * scale)
        cost -= (size - m if m == order else 1) * np.log(precisions[m]) / 2
        for i in range(size - m if m == order else 1):
            difference = 0.0
            for a in range(1, m + 1):
                difference += DIFFERENCES[m, a] * (c[i + a] - c[i])
            for a in range(m + 1):
                share = precisions[m] * DIFFERENCES[m, a]
                step[i + a] -= share * difference
                for b in range(a, m + 1):
                    factor[i + a, b - a] += share * DIFFERENCES[m, b]
    width, product = max(order + 1, 4), 1.0
    for i in range(size):  # LDLᵀ, with the pivots kept in the first column.
        pivot = factor[i, 0] = max(factor[i, 0], 1e-14 * scale)
        product *= pivot / scale
        if not 1e-100 < product < 1e100:
            cost, product = cost + np.log(product) / 2, 1.0
        for a in range(1, min(width, size - i)):
            ratio = factor[i, a] / pivot
            for b in range(a, width):
                factor[i + a, b - a] -= ratio * factor[i, b]
            step[i + a] -= ratio * step[i]
            factor[i, a] = ratio
    cost += (np.log(product) + size * np.log(scale)) / 2
    misfit = 0.0
    for i in range(size - 1, -1, -1):
        value, beside = step[i] / factor[i, 0], 0.0
        for a in range(1, min(width, size - i)):
            value -= factor[i, a] * step[i + a]
            beside += normal[i, a] * step[i + a] if a < 4 else 0.0
        step[i] = value
        misfit += value * (normal[i, 0] * value / 2 + beside - right[i])
    for m in range(flat, order + 1):
        for i in range(size - m if m == order else 1):
            difference = 0.0
            for a in range(1, m + 1):
                difference += DIFFERENCES[m, a] * ((c[i + a] - c[i]) + (step[i + a] - step[i]))
            cost += precisions[m] * difference**2 / 2
    return cost + misfit, cost


@kernel
def _choose(
    c: Floats,
    normal: Floats,
    right: Floats,
    belief: Floats,
    lowest: int,
    highest: int,
    start: float,
    cap: float,
    search: bool,
    factor: Floats,
    step: Floats,
) -> tuple[int, float, float, float]:
    """For each order, walk the cutoff downhill. Leave the best one's solution in `factor` and `step`."""
    least, best_order, best_cutoff = 1e300, lowest, start
    for order in range(lowest, highest + 1 if search else lowest):
        floor = max(STIFFEST ** (-0.5 / order), belief[2] / 2)
        cutoff = max(start, floor)
        loss = _solve(c, normal, right, belief, order, cutoff, factor, step)[0]
        for stride in (1 / STRIDE, STRIDE):
            first = cutoff
            for _ in range(40):
                tried = max(min(cutoff * stride, cap, 2.0), floor)
                new = (
                    loss
                    if tried == cutoff
                    else _solve(c, normal, right, belief, order, tried, factor, step)[0]
                )
                if new >= loss:
                    break
                cutoff, loss = tried, new
            if cutoff != first:
                break
        if loss < least:
            least, best_order, best_cutoff = loss, order, cutoff
    loss, cost = _solve(c, normal, right, belief, best_order, best_cutoff, factor, step)
    return best_order, best_cutoff, loss, cost


@kernel
def _variances(factor: Floats, stencil: Floats) -> Floats:
    """Return the variance of a three-point stencil at each knot, by Takahashi's recursion for the inverse."""
    size = len(factor)
    inverse, variances = np.zeros((size + BAND, BAND)), np.zeros(size - 2)
    for i in range(size - 1, -1, -1):
        for lag in range(BAND - 1, -1, -1):
            total = 0.0 if lag else 1 / factor[i, 0]
            for a in range(1, min(BAND, size - i)):
                total -= factor[i, a] * inverse[i + min(a, lag), abs(a - lag)]
            inverse[i, lag] = total
    for i in range(size - 2):
        for a in range(3):
            for b in range(3):
                variances[i] += stencil[a] * stencil[b] * inverse[i + min(a, b), abs(a - b)]
        variances[i] = max(variances[i], 0.0)
    return variances
