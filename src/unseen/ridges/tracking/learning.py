"""What `track` learns from the chain's evidence: window, step, strength and rate of switching."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.types import Floats
from ..model import chain
from ..model.cells import FAINTEST
from ..timefreq.windows import shortest_good
from .evidence import RidgeEvidence

STEPS = (0.05, 0.12, 0.25, 0.5, 1.0)  # A typical slope, in columns a frame.
STRENGTHS = (FAINTEST, 12.0, 40.0, 120.0)  # A ridge's power over the noise.
SWITCHES = (1e-12, 1e-5, 1e-3, 1e-2)  # The chance in each frame that it is born, or dies.
DECISIVE = 5.0  # Nats by which silences must be the better account, since noise makes any faint ridge fade.
CLEAR = 0.1  # Nats a frame. Noise scores less.
PLENTY = 0.94  # Beyond this, a longer window only blurs silences. With less, close ridges pull on each other.
NEARLY = 0.85  # Of the best score. A longer window scores more on calm ridges, and loses a quick one.


class Model(NamedTuple):
    step: float
    strength: float = STRENGTHS[0]
    switch: float = 0.0

    def path(self, seen: RidgeEvidence, snr: Floats) -> chain.Path:
        return chain.follow(seen.log_ratio(snr, self.strength), self.step, self.switch)

    def coarse_path(self, seen: RidgeEvidence, snr: Floats) -> Floats:
        """Return a ridge's column, or NaN where it is absent. Every second frame and column is enough."""
        path = chain.follow(2 * seen.log_ratio(snr[::2, ::2], self.strength), self.step, 2 * self.switch)
        return np.where(path.presence >= 0.5, 2 * path.median, np.nan).repeat(2)[: len(snr)]


def best_window(ladder: list[RidgeEvidence], count: int) -> RidgeEvidence:
    """Score each by the nats a frame by which its ridges beat a frequency drawn afresh in each frame."""
    return shortest_good(
        ladder, lambda seen: _step_of_all(seen, count)[1], clear=CLEAR, most=PLENTY, nearly=NEARLY
    )


def learned_model(seen: RidgeEvidence, count: int) -> Model:
    """Maximise the marginal likelihood.

    The strength and the switching are judged along unbroken paths. Over all paths, quick switching would
    always win, by hopping to whichever ridge is loudest.
    """
    step, _, excerpts = _step_of_all(seen, count)
    model = Model(step)
    paths = [model.path(seen, snr).median.round().astype(int).clip(0, snr.shape[1] - 1) for snr in excerpts]
    along = [np.take_along_axis(snr, path[:, None], 1) for snr, path in zip(excerpts, paths, strict=True)]

    def evidence(pair: tuple[float, float]) -> float:
        strength, switch = pair
        total = sum(chain.evidence(seen.log_ratio(snr, strength), (0,), switch, 0.5)[0] for snr in along)
        return float(total - DECISIVE * (switch > SWITCHES[0]))

    return Model(model.step, *max(product(STRENGTHS, SWITCHES), key=evidence))


def each_alone(seen: RidgeEvidence, snr: Floats, model: Model, count: int) -> Iterator[Floats]:
    """Yield the cells once for each ridge, from the lowest, with the others turned to noise.

    The ridges are first found one by one. Such a path may pass from one ridge to another, so they are
    numbered afresh in each frame. One that is absent is placed between its last and next sightings.
    """
    frames, left = np.arange(len(snr)), snr
    places, centres = np.full((2, count, len(snr)), np.inf)
    for place, centre in zip(places, centres, strict=True) if count > 1 else ():
        centre[:] = model.coarse_path(seen, left)
        if (present := np.isfinite(centre)).any():
            place[:] = np.interp(frames, frames[present], centre[present])
        left = np.where(seen.covered(centre), np.minimum(left, 1), left)
    for centre in np.take_along_axis(centres, np.argsort(places, axis=0), axis=0):
        yield np.where(seen.covered(centre), snr, left)


def _step_of_all(seen: RidgeEvidence, count: int) -> tuple[float, float, list[Floats]]:
    """Return the quickest ridge's step, a score in which the faint count most, and each ridge's excerpts."""
    model = Model(_best_step(seen, seen.excerpt_snr)[0] if count > 1 else 0)
    ridges = list(zip(*(each_alone(seen, snr, model, count) for snr in seen.excerpt_snr), strict=True))
    steps, scores = np.transpose([_best_step(seen, excerpts) for excerpts in ridges]).clip(0)
    step = steps[scores >= scores.max() / 4].max()  # Any fainter may be noise, which has no step.
    return float(step), float(np.sqrt(scores).mean() ** 2), [snr for excerpts in ridges for snr in excerpts]


def _best_step(seen: RidgeEvidence, excerpts: Sequence[Floats]) -> tuple[float, float]:
    """Return the step with which an unbroken ridge best beats a fresh draw in each frame, and by how much."""
    fastest = (seen.slew or np.inf) * seen.spectrogram.hop * seen.spectrogram.bins
    steps = np.unique(np.minimum(STEPS, fastest / 3))  # A ridge seldom moves faster than three steps.
    evidence = np.zeros(len(steps))
    for snr in excerpts:
        logs = seen.log_ratio(snr, STRENGTHS[0])
        evidence += chain.evidence(logs - np.log(np.exp(logs).mean(axis=1, keepdims=True)), steps, 0)
    return float(steps[evidence.argmax()]), float(evidence.max()) / sum(map(len, excerpts))
