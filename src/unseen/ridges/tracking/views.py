"""A recording's band as the tracker sees it, and the window through which it is clearest."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter1d

from ...core.threads import spans
from ...core.types import Floats
from ..model.cells import FAINT, MEMORY, log_ratio, noise_colour, noise_swell
from ..recording import Band
from ..timefreq import spectrogram
from ..timefreq.baseband import Baseband
from ..timefreq.windows import LADDER
from . import chain

BINS_PER_SPREAD, FRAMES_PER_SPREAD = 12, 4
SWITCH = 1e-5  # A prior: the chance in each frame that a ridge is born, or dies.
CLUTTER = (
    0.03  # A prior: this share of a frame's mean power strays into every cell, as side bands and leakage.
)
EDGE = 0.2  # Cycles in a spread. Nearer to zero or to half the rate, a real ridge meets its mirror image.
BLUR = 0.5  # Of a ridge's own width. It evens out the speckle of noise.
STEPS = (0.3, 0.45, 0.7, 1.1, 1.6, 2.3)  # How far a ridge may move in a frame, in bins.
TRIAL_CELLS = 200_000  # A unit of cost: on which each window and step is tried.
CLEAR = 0.1  # Nats a frame. Noise alone scores less.
PLENTY = 1.0  # Nats a frame. A ridge this clear gains nothing from a longer window.
NEARLY = 0.88  # A tolerance: a score this far below the best is past the peak.
BREVITY = (
    0.2  # A prior: a window must beat a shorter one by this power of their ratio, since it blurs changes.
)


class Cells(NamedTuple):
    """Each is (frame, column)."""

    power: Floats  # Averaged over the channels.
    noise: Floats
    clearness: Floats  # The power over all that is no ridge: noise, clutter and interference.


@dataclass(frozen=True)
class View:
    """Samples that hold a band and some noise on each side of it, seen through one window."""

    base: Baseband
    interference: Baseband | None
    band: Band  # In the baseband's cycles per sample.
    spread: int

    @property
    def bins(self) -> int:
        return int(scipy.fft.next_fast_len(BINS_PER_SPREAD * self.spread, True))

    @property
    def centres(self) -> range:
        return range(0, len(self.base.samples), max(round(self.spread / FRAMES_PER_SPREAD), 1))

    @property
    def ridge_width(self) -> float:
        """The standard deviation of a steady tone's magnitude, in bins."""
        return self.bins / (2 * np.pi * self.spread)

    @property
    def seen(self) -> slice:
        edge = EDGE / self.spread if self.base.is_real else -1
        return self._columns((max(self.base.band[0], edge), min(self.base.band[1], 0.5 - edge)))

    @property
    def inside(self) -> slice:
        """The band, among the columns that are seen."""
        band, seen = self._columns(self.band), self.seen
        first = int(np.clip(band.start, seen.start, seen.stop - 1))
        return slice(first - seen.start, int(np.clip(band.stop, first + 1, seen.stop)) - seen.start)

    def _columns(self, band: Band) -> slice:
        frequency = spectrogram.frequencies(self.bins, self.base.is_real)
        first = min(int(np.searchsorted(frequency, band[0])), len(frequency) - 1)
        return slice(first, max(int(np.searchsorted(frequency, band[1], "right")), first + 1))

    def steps(self, slew: float | None) -> Floats:
        """Return the bins that a ridge might move in a frame, at most `slew` cycles per sample per sample."""
        most = np.inf if slew is None else max(slew * self.centres.step * self.bins / 2, 0.1)
        return np.unique(np.minimum(STEPS, most))

    def cells(self, centres: range) -> Cells:
        powers = self._powers(self.base, centres)
        noises, clearness = [], []
        for power in powers:
            colour = noise_colour(power, max(power.shape[1] // 3, round(16 * self.ridge_width)))
            noises.append(colour * noise_swell(power, colour))
            clutter = np.float32(CLUTTER) * power[:, self.inside].mean(axis=1, keepdims=True)
            clearness.append(power / (noises[-1] + clutter))
        pooled = _mean(clearness)
        if self.interference:
            shares = [
                p / (p.mean(axis=1, keepdims=True) + 1e-30) for p in self._powers(self.interference, centres)
            ]
            disturbed = 1 + _mean(shares)
            pooled *= np.median(disturbed[:, self.inside], axis=1, keepdims=True) / disturbed
        return Cells(_mean(powers), _mean(noises), pooled)

    def log_ratio(self, clearness: Floats, strength: float = FAINT) -> Floats:
        """Return each frame's share of the evidence for a ridge. Overlapping frames repeat each other."""
        evened = gaussian_filter1d(np.sqrt(clearness), BLUR * self.ridge_width, truncate=2.5) ** 2
        return np.asarray(
            log_ratio(evened, strength) * np.float32(self.centres.step / (MEMORY * self.spread))
        )

    def _powers(self, base: Baseband, centres: range) -> list[Floats]:
        return [
            spectrogram.power(channel, self.spread, self.bins, centres)[:, self.seen].astype(np.float32)
            for channel in base.samples.T
        ]


def clearest_view(
    base: Baseband,
    interference: Baseband | None,
    band: Band,
    spread: int | None,
    slew: float | None,
    count: int,
) -> tuple[View, float]:
    """Return the view in which a ridge stands out best, and the bins that it moves in a frame."""
    width, longest = base.band[1] - base.band[0], len(base.samples) / 12
    usable = [s for s in LADDER if s * width >= 2.5 and s <= longest] or [LADDER[0]]
    views, table = [], []
    for one in [spread] if spread else usable:
        views.append(view := View(base, interference, band, one))
        steps = view.steps(slew)
        scores, sounding = _sharpness(view, steps)
        table.append((scores.max(), steps[scores.argmax()]))
        # Far longer windows blur a ridge into a steady band, which scores well again: stop at the first peak.
        if CLEAR < NEARLY * max(table)[0] > table[-1][0] or table[-1][0] > PLENTY * max(sounding, 0.5):
            break
    brevity = BREVITY * min(
        count, 3
    )  # The calmest of several ridges scores best, but the quickest must show too.
    best = int(
        np.argmax([score / view.spread**brevity for (score, _), view in zip(table, views, strict=True)])
    )
    return views[best], float(table[best][1])


def _sharpness(view: View, steps: Floats) -> tuple[Floats, float]:
    """Return, for each step, the nats a frame by which one ridge beats a frequency drawn afresh each time.

    With them comes the share of the frames in which any cell speaks for a ridge.
    """
    frames = max(TRIAL_CELLS // view.bins, 100)
    parts = spans(len(view.centres), len(view.centres) // 6 + 1 if len(view.centres) > frames else frames)
    evidence, total, sounding = np.zeros(len(steps)), 0, 0
    for part in parts:
        logs = view.log_ratio(view.cells(view.centres[part][: max(frames // len(parts), 60)]).clearness)
        sounding += np.sum(logs[:, view.inside].max(axis=1) > logs[:, view.inside].max() / 3)
        logs -= np.log(np.exp(logs).mean(axis=1, keepdims=True))
        inside = logs[:, view.inside]
        evidence += chain.evidence(inside, steps, SWITCH) + np.log(inside.shape[1] / logs.shape[1])
        total += len(logs)
    return evidence / total, sounding / total


def _mean(arrays: list[Floats]) -> Floats:
    return arrays[0] if len(arrays) == 1 else np.asarray(sum(arrays) / np.float32(len(arrays)))
