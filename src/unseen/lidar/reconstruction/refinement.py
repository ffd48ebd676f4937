"""From rough depths to each pixel's posterior, in rounds of the network's prior times the likelihood."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.special import expit

from ...core.threads import in_threads, spans
from ...core.types import Floats, Ints
from ..model.likelihood import responsibilities
from . import prior
from .posterior import Gaussians, merged, quantiles, times_likelihood
from .search import Rough, least_signal, with_leak
from .tiles import by_tiles

ROUNDS = 3  # All but the first visit only the pixels that are unsettled.
FAR_OFF = 5.0  # Standard deviations. A pixel that started further from its posterior is looked at again.
SETTLED = 0.95  # The share of its posterior that a pixel's best candidate, or having no surface, must hold.


class Depths(NamedTuple):
    """Maps of the posterior, given that there is a surface."""

    low: Floats
    median: Floats
    high: Floats
    mean: Floats
    likeliest: Floats  # The mean within the likeliest candidate.
    sd: Floats  # Likewise.
    presence: Floats


def refine(rough: Rough, *, allow_empty: bool, rounds: int = ROUNDS) -> Depths:
    def work(pixels: Ints) -> Floats:
        tile = Tile(rough, pixels, allow_empty)
        found, places = np.empty((pixels.size, len(Depths._fields))), np.arange(pixels.size)
        for _ in range(rounds):
            found[places] = tile.update(places)
            places = tile.unsettled()
        return found.reshape(*pixels.shape, -1)

    return Depths(*by_tiles(rough.survey.window, work))


class Tile:
    """Some pixels that are refined together. Each `place` counts along the tile's own rows."""

    def __init__(self, rough: Rough, pixels: Ints, allow_empty: bool) -> None:
        self.window = window = rough.survey.window
        self.pixels, self.allow_empty = pixels.ravel(), allow_empty
        self.reflectivity, self.background = (
            one[self.pixels] for one in with_leak(window, rough.levels).flat
        )
        least = least_signal(window, rough.levels, rough.belief.presence)
        self.reflectivity *= np.maximum(least / self.reflectivity.sum(axis=1, keepdims=True), 1)
        self.maps, self.evidence = prior.first_maps(rough, pixels, self.background)
        common = np.exp(self.evidence.log_frequency[window.labels])
        mean = np.average(window.labels, weights=common)
        self.anywhere = mean, np.average((window.labels - mean) ** 2, weights=common) + 1  # In the scene.
        self.is_doubtful, self.has_moved = np.zeros((2, *pixels.shape), bool)
        self._read(np.arange(pixels.size))
        self.scan_features = prior.scan_features(window, self.maps, self.evidence, allow_empty)

    def unsettled(self) -> Ints:
        """Return the places that are in doubt, or beside one that moved far in the last round."""
        return np.flatnonzero(self.is_doubtful | maximum_filter(self.has_moved, 3))

    def update(self, places: Ints, network: Callable[..., Floats] = prior.ask_network) -> Floats:
        """Find the posterior at some places, all from the same maps. Return a row of Depths for each."""
        if not len(places):
            return np.zeros((0, len(Depths._fields)))

        def work(some: slice) -> Floats:
            tried = prior.candidates_of(self.maps, self.evidence, places[some])
            answer = network(
                *prior.inputs_of(self.maps, self.evidence, self.scan_features, places[some], tried)
            )
            mixture = prior.mixture_of(answer, tried, self.window.width)
            return self._summary(tried, mixture, self.posterior(places[some], tried, mixture))

        *depths, slope_y, slope_x, share = np.concatenate(
            in_threads(work, spans(len(places), prior.AT_ONCE), "Refining")
        ).T
        found, maps = Depths(*depths), self.maps
        is_there = found.presence > 0.5
        move = is_there * abs(found.likeliest - maps.delay.flat[places])
        is_clear = np.maximum(share * found.presence, 1 - found.presence) > SETTLED
        self.is_doubtful.flat[places] = ~is_clear | (move > FAR_OFF * found.sd)
        self.has_moved[:] = False
        self.has_moved.flat[places] = (is_there != (maps.presence.flat[places] > 0.5)) | (
            move > self.window.width / 2
        )
        maps.delay.flat[places], maps.sd.flat[places] = found.likeliest, found.sd
        maps.slope_y.flat[places], maps.slope_x.flat[places] = slope_y, slope_x
        maps.presence.flat[places] = found.presence
        self._read(places)
        return np.transpose(depths)

    def posterior(self, places: Ints, tried: prior.Candidates, mixture: prior.Mixture) -> Gaussians:
        """Return each candidate's part of its pixel's posterior. Having no surface has a mass of 1."""
        own = places[tried.owner]
        gaussians = Gaussians(mixture.energy, mixture.centre, mixture.sd**2)
        levels = self.reflectivity[tried.source], self.background[own]
        return times_likelihood(self.window, self.pixels[own], *levels, gaussians)

    def _summary(self, tried: prior.Candidates, mixture: prior.Mixture, parts: Gaussians) -> Floats:
        firsts = np.flatnonzero(tried.kind == prior.OWN)
        is_best = parts.log_mass == np.maximum.reduceat(parts.log_mass, firsts)[tried.owner]
        best = np.maximum.reduceat(is_best * np.arange(len(is_best)), firsts)
        elsewhere = mixture.elsewhere[firsts], *self.anywhere
        every = Gaussians(*(np.insert(part, firsts, one) for part, one in zip(parts, elsewhere, strict=True)))
        bounds = np.r_[firsts + np.arange(len(firsts)), len(every.mean)]
        whole = merged(every, bounds[:-1])
        share = np.exp(np.maximum(every.log_mass - np.repeat(whole.log_mass, np.diff(bounds)), -50))
        return np.column_stack(
            [
                quantiles(share, every.mean, np.sqrt(every.variance), bounds),
                whole.mean,
                parts.mean[best],
                np.sqrt(parts.variance[best]),
                expit(whole.log_mass) if self.allow_empty else np.ones(len(firsts)),
                mixture.slope_y[best],
                mixture.slope_x[best],
                np.exp(parts.log_mass[best] - whole.log_mass),
            ]
        )

    def _read(self, places: Ints) -> None:
        """Find where some pixels' own photons put their surfaces, by Fisher scoring."""
        maps, width, moving = self.maps, self.window.width, places
        maps.reading.flat[places] = 0
        for _ in range(3):
            at, levels = maps.delay.flat[moving] + maps.reading.flat[moving], self.reflectivity[moving]
            seen = responsibilities(self.window, at, levels, self.background[moving], self.pixels[moving])
            step, precision = seen.scoring_step(self.window), seen.weight * seen.information
            maps.reading.flat[moving] += step
            maps.precision.flat[moving] = precision
            # One step errs with its square, and pooling the neighbours does not average that away.
            moving = moving[(step**2 * np.sqrt(precision) > width / 2) & (precision * width**2 > 10)]
        label = self.evidence.label_of.take(np.rint(self.maps.delay.flat[places]).astype(int), mode="clip")
        ratios = self.evidence.log_ratio.reshape(len(self.pixels), -1)
        maps.support.flat[places] = ratios[places, label] * (label >= 0)
