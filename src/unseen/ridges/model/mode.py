"""One mode, a(t) cos φ(t), and its fit to the samples."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d

from ...core.types import Floats, Samples
from ..timefreq import spectrogram
from ..timefreq.paths import Lattice, best_path
from .noise import Noise
from .splines import Prior, Smoothness, smooth

TURN = 2 * np.pi
SHORTEST = 16  # Samples.
CAP = 1.5  # Over the spread: a mode may change no faster than its window could have seen.
PHASE_ORDERS, AMPLITUDE_ORDERS = (2, 5), (1, 4)
UPKEEP = 0.05  # Nats a spread that a mode must earn, so that a faded one ends.
SOFTNESS = 1.5  # In noise units. Path scores are linear in magnitudes below this, and logarithmic above.


@dataclass(frozen=True, eq=False)
class Mode:
    start: int
    phase: Floats
    amplitude: Floats
    real: bool
    spread: int  # Of the window that found it.
    phase_smoothness: Smoothness
    amplitude_smoothness: Smoothness
    cost: float = 0.0  # Occam factor, in nats.
    evidence: float | None = None  # Log odds for it. None until fitted.

    @property
    def stop(self) -> int:
        return self.start + len(self.phase)

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)

    @cached_property
    def frequency(self) -> Floats:
        steps = np.diff(self.phase) / (2 * TURN)
        return np.concatenate(
            [3 * steps[:1] - steps[1:2], steps[1:] + steps[:-1], 3 * steps[-1:] - steps[-2:-1]]
        )

    @cached_property
    def waveform(self) -> Samples:
        return self.amplitude * carrier(self.phase, self.real)

    def cut(self, start: int, stop: int) -> "Mode":
        kept = slice(max(start - self.start, 0), max(stop - self.start, 0))
        return replace(
            self, start=self.start + kept.start, phase=self.phase[kept], amplitude=self.amplitude[kept]
        )


@dataclass(frozen=True)
class Setting:
    """What a mode is fitted under."""

    noise: Noise
    level: float
    spread: int  # Sets how fast a sweep is expected to be.
    cap: float = 0.0  # Lets a mode with no close neighbour change faster than its window allows.

    def precision(self, mode: Mode) -> Floats:
        if not self.noise.colour:
            return self.noise.weight[mode.span] / self.level
        # Loud noise at one part of a mode's sweep leaks into the rest, so no part is taken as far quieter.
        colour = self.noise.power_at(mode.frequency)
        usual = (colour * mode.amplitude) @ mode.amplitude / (mode.amplitude @ mode.amplitude + 1e-30)
        return np.asarray(self.noise.weight[mode.span] / (self.level * np.maximum(colour, usual / 4)))

    def priors(self, mode: Mode) -> tuple[Prior, Prior]:
        """Return the priors on its amplitude and on its phase."""
        cap, size = max(CAP / mode.spread, self.cap), float(np.abs(mode.amplitude).mean()) + 1e-30
        band = TURN * (self.noise.band[1] - self.noise.band[0])
        return Prior((3 * size,), 0, size / 2, AMPLITUDE_ORDERS, cap), Prior(
            (TURN, band), 2, 4 / self.spread**2, PHASE_ORDERS, cap
        )


def carrier(phase: Floats, real: bool, *, quadrature: bool = False) -> Samples:
    """Return cos φ, or its slope -sin φ, or exp(iφ). Single precision is ten times quicker, and ample."""
    angle = (phase - TURN * np.rint(phase / TURN)).astype(np.float32)
    if real:
        return np.asarray(-np.sin(angle) if quadrature else np.cos(angle))
    return np.asarray(np.cos(angle) + 1j * np.sin(angle))


def amplitude_equations(mode: Mode, target: Samples, precision: Floats) -> tuple[Floats, Floats]:
    """Return the curvature and the slope of the log likelihood in the amplitude."""
    wave = carrier(mode.phase, mode.real)
    if mode.real:
        weighted = precision * wave
        return weighted * wave, weighted * (target - mode.amplitude * wave)
    return precision, precision * ((target * wave.conj()).real - mode.amplitude)


def phase_equations(mode: Mode, target: Samples, precision: Floats) -> tuple[Floats, Floats]:
    if mode.real:
        slope = mode.amplitude * carrier(mode.phase, True, quadrature=True)
        weighted = precision * slope
        return weighted * slope, weighted * (target - mode.waveform)
    return precision * mode.amplitude**2, precision * (target * mode.waveform.conj()).imag


def fit(mode: Mode, target: Samples, setting: Setting, steps: int, search: int = 1) -> Mode:
    """Improve a mode by Gauss-Newton steps. `target` is the whole signal less every other mode."""
    step = 0
    while step < steps:
        if mode.evidence is not None:
            before, mode = mode, _with_best_ends(mode, target, setting)
            steps += steps < 30 and (
                before.start - mode.start > mode.spread or mode.stop - before.stop > mode.spread
            )
        reach = (4 if mode.evidence is None else search) if step in (0, steps - 1) else 0
        precision, own, (amplitude_prior, phase_prior) = (
            setting.precision(mode),
            target[mode.span],
            setting.priors(mode),
        )
        amplitude = smooth(
            mode.amplitude,
            *amplitude_equations(mode, own, precision),
            mode.amplitude_smoothness,
            amplitude_prior,
            reach,
        )
        mode = replace(mode, amplitude=amplitude.values, amplitude_smoothness=amplitude.smoothness)
        phase = smooth(
            mode.phase, *phase_equations(mode, own, precision), mode.phase_smoothness, phase_prior, reach
        )
        mode = replace(mode, phase=phase.values, phase_smoothness=phase.smoothness, evidence=0.0)
        step += 1
    cost = amplitude.cost + phase.cost + np.log(len(target)) * ((mode.start > 0) + (mode.stop < len(target)))
    return weighed(mode, cost, target, precision)


def weighed(mode: Mode, cost: float, target: Samples, precision: Floats) -> Mode:
    """Return the mode with its cost and its evidence."""
    gain = _gain(mode.waveform, target[mode.span])
    # In steeply coloured noise, leakage can flatter a mode that in truth adds more than it explains.
    evidence = float(precision @ gain) - cost if gain @ (precision > 0) > 0 else -cost
    judged = replace(mode, cost=cost, evidence=evidence if np.isfinite(evidence) else -np.inf)
    vars(judged)["waveform"] = mode.waveform  # Unchanged, and costly.
    return judged


def propose(
    target: Samples,
    spread: int,
    setting: Setting,
    *,
    stiffness: float,
    threshold: float,
    relative: float,
    rates: int,
    ceiling: float = 0.0,
) -> Mode | None:
    """Follow the best ridge of a signal, and fit a mode to it.

    The ridge lasts while it stands `threshold` above the noise, and `relative` to the highest peak.
    """
    noise, lattice = setting.noise, Lattice(spread, rates)
    volume = lattice.magnitudes(target * noise.weight, noise.weight, lattice.centres(len(target)))
    frequency = spectrogram.frequencies(lattice.bins, noise.real)
    inside = (frequency >= noise.band[0]) & (frequency <= noise.band[1])
    if noise.real:  # Near these ends, a ridge merges with its own mirror image.
        inside &= np.minimum(frequency, 0.5 - frequency) > 0.1 / spread
    volume *= (inside / np.sqrt(setting.level * (2 - noise.real) * noise.power_at(frequency))).astype(
        np.float32
    )
    knee = np.float32(max(threshold, relative * volume.max()) + SOFTNESS)
    volume += np.float32(SOFTNESS)
    volume /= knee
    np.multiply(np.log(volume, out=volume), knee, out=volume)
    if ceiling:  # One clear ridge is then nearly as good as another, and the path has no cause to hop.
        np.minimum(volume, np.float32(0.1) * volume + np.float32(ceiling), out=volume)
    first, bins = best_path(volume, stiffness)
    times = lattice.hop * (first + np.arange(len(bins)))
    start, stop = max(times[0] - lattice.hop, 0), min(times[-1] + lattice.hop + 1, len(target))
    if stop - start < SHORTEST:
        return None
    phase = TURN * np.cumsum(np.interp(np.arange(start, stop), times, frequency[bins]))
    return fit(locked_on(target, noise.weight, int(start), phase, spread), target, setting, 4)


def locked_on(
    target: Samples, weight: Floats, start: int, phase: Floats, spread: int, blur: float = 0.8
) -> Mode:
    """Start a mode from a rough phase: demodulate along it, and take up what is left."""
    span, real = slice(start, start + len(phase)), not np.iscomplexobj(target)
    turned = target[span] * weight[span] * carrier(phase, False).conj()
    real_part, imaginary_part, mass = blurred(
        np.array([turned.real, turned.imag, weight[span]]), blur * spread
    )
    envelope = (1 + real) * (real_part + 1j * imaginary_part) / (mass + 1e-3 * mass.mean() + 1e-30)
    smoothness = Smoothness(3, 0.7 / spread), Smoothness(1, 0.3 / spread)
    return Mode(start, phase + np.unwrap(np.angle(envelope)), np.abs(envelope), real, spread, *smoothness)


def blurred(values: Floats, sd: float, mode: str = "constant") -> Floats:
    """Nearly a Gaussian blur along the last axis, at a cost that does not grow with its width."""
    for _ in range(2):
        values = uniform_filter1d(values, int(sd * 6**0.5) | 1, mode=mode)
    return values


def _gain(waveform: Samples, target: Samples) -> Floats:
    """Return what a waveform adds to each sample's log likelihood, at unit precision."""
    return np.asarray((waveform.conj() * (target - waveform / 2)).real)


def _with_best_ends(mode: Mode, target: Samples, setting: Setting) -> Mode:
    """Carry the mode on a little at each end, and put its birth and death where the likelihood is best."""
    before, after = min(2 * mode.spread, mode.start), min(2 * mode.spread, len(target) - mode.stop)
    longer = mode
    if before or after:
        lag = min(len(mode.phase) // 2 - 1, max(4, mode.spread // 2))
        phase = [
            _continued(mode.phase[::-1], before, lag)[::-1],
            mode.phase,
            _continued(mode.phase, after, lag),
        ]
        amplitude = [np.full(before, mode.amplitude[0]), mode.amplitude, np.full(after, mode.amplitude[-1])]
        longer = replace(
            mode, start=mode.start - before, phase=np.concatenate(phase), amplitude=np.concatenate(amplitude)
        )
    gain = setting.precision(longer) * _gain(longer.waveform, target[longer.span]) - UPKEEP / mode.spread
    total, event = np.cumulative_sum(gain, include_initial=True), np.log(len(target))
    total[0] -= event * (longer.start == 0)  # To be there from the start costs no birth.
    total[-1] += event * (longer.stop == len(target))
    middle = before + len(mode.phase) // 2
    birth = int(np.argmin(total[: middle - SHORTEST // 2 + 1]))
    death = middle + SHORTEST // 2 + int(np.argmax(total[middle + SHORTEST // 2 :]))
    return longer if death - birth == len(gain) else longer.cut(longer.start + birth, longer.start + death)


def _continued(phase: Floats, count: int, lag: int) -> Floats:
    time, bend = np.arange(1, count + 1), (phase[-1] - 2 * phase[-1 - lag] + phase[-1 - 2 * lag]) / lag**2
    return np.asarray(phase[-1] + time * (phase[-1] - phase[-2]) + time * (time + 1) / 2 * bend)
