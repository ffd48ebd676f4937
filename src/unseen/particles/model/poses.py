"""How the particles lie: the directions from which each is seen, and the likelihood of the outlines'
angles.
"""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import i0e, logsumexp

from ...core.types import Floats
from ..outlines import Outlines

# Priors.
CONCENTRATIONS = np.geomspace(0.05, 2000, 47)
ALIGNED = 1.5  # The least concentration that counts. Pixel grids alone align angles a little.
ANGLE_ERROR = 0.02  # Radians, over 1 - minor / major: a round outline's angle is noise.
DISTORTION = 0.04  # Lenses, scans and slanted light stretch all outlines alike by up to this share.
UNRULY = 0.01  # The share of outlines whose angle may be anything.
THICKNESS = 0.3, 1.0  # Over width, of a grain that lies flat. It follows a beta(2, 1.5) on this range.

ANGLE_BINS = 180
_COSINES = np.sin(np.linspace(0, np.pi / 2, 1500)) ** 2  # Dense at both ends.


class Pose(NamedTuple):
    """One way for the particles to lie.

    Attributes
    ----------
    orientation
        "isotropic"; "aligned", with each body's pole (its odd axis) near one direction across the view;
        or "flat", with the shortest axis toward the camera.
    body
        "prolate", "oblate", "triaxial", "spherical", or "auto" for any flatness.
    concentration
        Of the poles' Watson distribution, exp(concentration cos² tilt). Where it is infinite, the camera
        sees two axes of each body, and the third is hidden.
    """

    orientation: Literal["isotropic", "aligned", "flat"]
    body: str
    concentration: float = 0.0

    @property
    def hides_an_axis(self) -> bool:
        return self.concentration == np.inf

    @property
    def name(self) -> str:
        return self.orientation if self.body == "auto" else f"{self.orientation} {self.body}"

    @property
    def tilt(self) -> float:
        """The root mean square angle between a pole and the common axis."""
        tilts = np.linspace(0, np.pi / 2, 2000)
        weights = np.exp(-self.concentration * np.sin(tilts) ** 2) * np.sin(tilts)
        return float(np.sqrt(np.average(tilts**2, weights=weights)))

    def directions(self, polar: Floats, around: Floats) -> Floats:
        """Turn pairs of uniform numbers into lines of sight, in the frame of the axes, longest first."""
        if self.hides_an_axis:
            return np.tile([0.0, 0, 1], (len(polar), 1))
        density = np.exp(-self.concentration * _COSINES**2) * i0e(self.concentration * (1 - _COSINES**2) / 2)
        below = np.cumulative_sum((density[1:] + density[:-1]) * np.diff(_COSINES), include_initial=True)
        along = np.interp(polar, below / below[-1], _COSINES)
        first, second = np.sqrt(1 - along**2) * [np.cos(np.pi / 2 * around), np.sin(np.pi / 2 * around)]
        return np.column_stack([along, first, second] if self.body == "prolate" else [first, second, along])

    def hidden_axis(self, quantile: Floats) -> tuple[Floats, Floats]:
        """Return t and u, where the axis along the line of sight is t · width · (length / width)^u."""
        from scipy.special import betaincinv

        if self.orientation == "flat" and self.body != "prolate":
            return THICKNESS[0] + np.ptp(THICKNESS) * betaincinv(2, 1.5, quantile), 0 * quantile
        return 1 + 0 * quantile, {"prolate": 0 * quantile, "oblate": 1 + 0 * quantile}.get(
            self.body, quantile
        )


class Alignment(NamedTuple):
    """What the outlines' angles say."""

    log_odds: float  # For alignment.
    concentration: float  # Given that there is some.
    heading: float


def weigh_angles(outlines: Outlines) -> Alignment | None:
    """Return the posterior of the poles' concentration, or None if the angles are not known.

    Under a Watson distribution about an axis across the view, a pole's angle φ from that axis has

        p(φ) ∝ ∫ exp(concentration (1 - c²) cos² φ) dc,

    where c is its cosine to the line of sight. The error of measurement blurs this.
    """
    angle = np.full(len(outlines), np.nan) if outlines.angle is None else outlines.angle
    known = np.isfinite(angle) & (outlines.ratio < 1 - DISTORTION)
    if known.sum() < 5 or np.ptp(angle[known]) == 0:  # A constant is a placeholder.
        return None
    errors = np.geomspace(ANGLE_ERROR, 1, 6)
    grade = np.searchsorted(errors[:-1], ANGLE_ERROR / (1 - outlines.ratio[known]) / 1.5)
    place = (angle[known] % np.pi * (ANGLE_BINS / np.pi)).astype(int) % ANGLE_BINS
    weight = outlines.weight[known] * outlines.weight[known].sum() / np.sum(outlines.weight[known] ** 2)
    counts = np.bincount(grade * ANGLE_BINS + place, weight, len(errors) * ANGLE_BINS).reshape(-1, ANGLE_BINS)
    blur = np.exp(-2 * (errors[:, None] * np.arange(ANGLE_BINS // 2 + 1)) ** 2)
    density = np.fft.irfft(_angle_spectra()[:, None] * blur).clip(0) + UNRULY
    # A correlation gives the log likelihood at every heading.
    log_likelihood = np.fft.irfft((np.fft.rfft(np.log(density)).conj() * np.fft.rfft(counts)).sum(axis=1))
    evidence = logsumexp(log_likelihood, axis=1)
    is_aligned = CONCENTRATIONS >= ALIGNED
    aligned, random = (logsumexp(evidence[some]) - np.log(some.sum()) for some in (is_aligned, ~is_aligned))
    posterior = np.exp(evidence[is_aligned] - evidence[is_aligned].max())
    concentration = np.exp(np.average(np.log(CONCENTRATIONS[is_aligned]), weights=posterior))
    heading = (np.argmax(log_likelihood.max(axis=0)) + 0.5) * np.pi / ANGLE_BINS
    return Alignment(float(aligned - random), float(concentration), float(heading))


@cache
def _angle_spectra() -> Floats:
    """Return the Fourier series of p(φ), scaled to a mean of 1, for each concentration."""
    from scipy.special import erf

    strength = CONCENTRATIONS[:, None] * np.cos(np.arange(ANGLE_BINS) * np.pi / ANGLE_BINS) ** 2 + 1e-12
    density = np.exp(strength - CONCENTRATIONS[:, None]) * erf(np.sqrt(strength)) / np.sqrt(strength)
    return np.fft.rfft(density / density.mean(axis=1, keepdims=True))
