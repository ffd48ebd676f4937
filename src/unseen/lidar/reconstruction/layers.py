"""The surfaces of one scan, found one after another. Each must stand out from the returns before it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from ...core.types import Floats, Mask
from ..denoising.levels import smooth_levels, take_reading
from ..instrument.echoes import Echo
from ..model.window import Others, Window
from .propagation import Belief
from .refinement import Depths, refine
from .returns import Return, beside, return_of, return_of_echo
from .search import LEAST_SEEN, ROUNDS, Rough, Survey, search

# A line's pulse is learned from its first surface, often water. A column of the next may hold metres of rough
# ground, so it is sought with this much blur, in pulse widths.
ROUGHER = 1.6
RESOLVED = 2.5  # Pulse widths. Two returns that are closer make one peak, and are one broad return.


class Layer(NamedTuple):
    rough: Rough
    depths: Depths

    @property
    def window(self) -> Window:
        return self.rough.survey.window

    @property
    def is_present(self) -> Mask:
        return np.asarray(self.depths.presence >= 0.5)

    def as_return(self, window: Window) -> Return:
        return return_of(window, self.depths.likeliest, self.rough.levels, self.is_present)

    def with_presence(self, presence: Floats) -> "Layer":
        return self._replace(depths=self.depths._replace(presence=presence))


def find_layers(
    survey: Survey,
    echoes: list[Echo],
    most: int = 1,
    *,
    allow_empty: bool = True,
    earlier: list[Layer] | None = None,
    rounds: int = ROUNDS,
) -> list[Layer]:
    """Return up to `most` surfaces in each pixel, strongest first. `earlier` holds a film's last frame."""
    window, layers = survey.window, list[Layer]()
    returns = [return_of_echo(window, echo) for echo in echoes]
    for number in range(most):
        last = _on_clock(window, earlier[number]) if earlier and number < len(earlier) else None
        blur = ROUGHER if number and 1 in window.shape else 0
        rest = _against(survey, beside(window, returns), blur) if returns else survey
        rough = search(rest, allow_empty=allow_empty, earlier=last, rounds=rounds)
        layer = Layer(rough, refine(rough, allow_empty=allow_empty))
        if allow_empty:
            # The network sees a few pixels, which is enough to move a surface's rim but not to found one.
            presence = np.minimum(
                layer.depths.presence, maximum_filter(rough.belief.presence, 25 if 1 in window.shape else 5)
            )
            layer = layer.with_presence(presence * _may_count(layer, layers))
        if layers and not layer.is_present.any():
            break
        layers.append(layer)
        if echoes or most > 1:
            returns.append(layer.as_return(window))
    if len(returns) < 2:
        return layers
    for number in range(len(layers)):
        own = returns.pop(len(echoes))
        layers[number] = _measured(layers[number], beside(window, returns, own.fitted.rate))
        returns.append(layers[number].as_return(window) if number + 1 < len(layers) else own)
    return layers


def _against(survey: Survey, others: Others, blur: float = 0.0) -> Survey:
    window = survey.window.with_pulse(survey.window.irf, blur * survey.window.irf.width / survey.window.step)
    return replace(survey, window=replace(window, others=others))


def _on_clock(window: Window, layer: Layer) -> Belief:
    delay = (layer.window.depth(layer.depths.likeliest) - window.depth(0)) % window.scan.period / window.step
    return Belief(delay, layer.depths.presence)


def _may_count(layer: Layer, before: list[Layer]) -> Mask:
    """A surface outside its pixel's gate, on another, or at no depth in particular would explain nothing."""
    window, delay = layer.window, layer.depths.likeliest
    recorded = window.recorded(np.arange(delay.size).reshape(delay.shape), delay).max(axis=2)
    counts = np.full(delay.shape, layer.rough.survey.signal_share > 0) & (recorded > LEAST_SEEN / 2)
    for one in before:
        counts &= ~one.is_present | (abs(one.depths.likeliest - delay) > RESOLVED * window.width)
    if before:
        counts &= abs(layer.depths.median - delay) < RESOLVED * window.width
    return np.asarray(counts)


def _measured(layer: Layer, others: Others) -> Layer:
    """Fit a layer's levels and depths again, now that the other returns are known. Its presence stands."""
    survey, levels = _against(layer.rough.survey, others), layer.rough.levels
    for _ in range(3):
        levels = smooth_levels(survey.window, take_reading(survey.window, layer.depths.likeliest, levels))
    rough = replace(
        layer.rough,
        survey=survey,
        levels=levels,
        belief=Belief(layer.depths.likeliest, layer.depths.presence),
    )
    depths = refine(rough, allow_empty=True, rounds=1)
    # Where it would now rather be another surface, it stays as it was found.
    stays = abs(depths.median - layer.depths.median) > RESOLVED * survey.window.width
    return Layer(rough, Depths(*np.where(stays, layer.depths, depths))).with_presence(layer.depths.presence)
