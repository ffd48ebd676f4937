"""The network's inputs. They have no unit: delays are in pulse widths, or in their own standard errors.

Their order and scaling are those that it was trained on, so a change here needs new weights.
"""

from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter
from scipy.special import expit

from ....core.kernels import kernel
from ....core.types import Floats, Ints, Mask
from ...model.window import Window
from .candidates import BETWEEN, Candidates
from .maps import FAR, MIDDLE, NEAR, Evidence, Maps

OWN_FEATURES, SCAN_FEATURES = 26, 9
FEATURES = 3 * NEAR + 2 * MIDDLE + FAR + OWN_FEATURES + SCAN_FEATURES


def inputs_of(maps: Maps, evidence: Evidence, scan: Floats, places: Ints, tried: Candidates) -> list[Floats]:
    """Return the network's inputs: features, the neighbours as numbers to pool, their offsets, and scales."""
    features = np.empty((len(tried.owner), FEATURES), np.float32)
    features[:, -SCAN_FEATURES:] = scan
    neighbours = np.empty((4, len(features), FAR), np.float32)
    scales = np.empty((len(features), 4), np.float32)
    _describe(maps, evidence, places, tried, features, neighbours, scales)
    return [features, *neighbours, evidence.stencil.astype(np.float32), scales]


def scan_features(window: Window, maps: Maps, evidence: Evidence, allow_empty: bool) -> Floats:
    """Describe the whole tile: how full and rough it is, its edges, and whether pixels there are blends."""
    present: Mask = maps.presence > 0.5
    near, far = minimum_filter(maps.delay, 3), maximum_filter(maps.delay, 3)
    at_edge = (far - near > 5 * window.width) & minimum_filter(present, 3)
    near, span, own = near[at_edge], (far - near)[at_edge], maps.delay[at_edge]
    steps = np.sum(abs((own - near) / span - 0.5) < 0.3)

    def support(*delays: Floats) -> float:
        labels = evidence.label_of.take(np.rint(delays).astype(int), mode="clip")
        ratios = evidence.log_ratio[*np.nonzero(at_edge), labels]
        return float(np.sum(expit(ratios - 1) * (labels >= 0))) / len(delays)

    between, beyond = (
        support(*(near + span * one for one in shares)) for shares in ((0.3, 0.5, 0.7), (-0.3, 1.3))
    )
    blended = (between - beyond) / (max(support(own) - beyond, 0) + 20)
    shares = present.mean(), 2 * len(own) / (present.sum() + 10), 5 * steps / (len(own) + 10), 10 * blended
    return np.array(
        [
            *shares,
            *(_roughness(maps, window.width, gap) for gap in (1, 3)),
            allow_empty,
            1 in window.shape,
            len(window.taps) > 1,
        ],
        np.float32,
    )


def _roughness(maps: Maps, width: float, gap: int) -> float:
    """Return how much more the pixels' own readings bend than their photons explain."""
    squares = [np.ones(20)]
    images = np.array([maps.delay + maps.reading, maps.precision, maps.presence])
    for reading, precision, presence in (images, images.mT):
        before, here, after = np.s_[: -2 * gap], np.s_[gap:-gap], np.s_[2 * gap :]
        is_used = (precision * width**2 > 1) & (presence > 0.5)
        bend, noise = reading[before] - 2 * reading[here] + reading[after], 1 / (precision + 1e-6)
        variance = noise[before] + 4 * noise[here] + noise[after]
        is_used = is_used[before] & is_used[here] & is_used[after] & (bend**2 < 9 * (variance + width**2 / 4))
        squares.append(bend[is_used] ** 2 / variance[is_used])
    return float(_squash(np.log1p(np.concatenate(squares)).mean() - 0.5, 0.3))


@kernel
def _squash(x: Any, scale: Any) -> Any:
    """Bend a number into the range from -2 to 2."""
    return np.float32(2) * x / (abs(x) + np.float32(scale))


@kernel
def _describe(
    maps: Maps,
    evidence: Evidence,
    places: Ints,
    tried: Candidates,
    features: Floats,
    neighbours: Floats,
    scales: Floats,
) -> None:
    delays, _, _, presences, sds, readings, precisions, supports, light, signals, strays, peaks = maps
    ratios, label_of, log_frequency, stencil, _ = evidence
    owners, _, kinds, planes, spans = tried
    (rows, columns), one, per_width = delays.shape, np.float32(1), np.float32(1 / evidence.width)
    apart, move, precision, presence, support, held, brighter = np.empty((7, FAR), np.float32)
    nearness = (1 / np.sum(stencil**2, axis=1)).astype(np.float32)
    out = np.zeros(FEATURES - SCAN_FEATURES, np.float32)
    # For each neighbour: how near it lies to the plane, how its photons favour the plane, and how far they
    # would move it. For the nearest: where it lies, its brightness, and whether it would change surface.
    alike, favours, residual, offset = out, out[FAR:], out[FAR + MIDDLE :], out[FAR + 2 * MIDDLE :]
    contrast, prefers, own = offset[NEAR:], offset[2 * NEAR :], offset[3 * NEAR :]

    def log_ratio_at(v: Any, u: Any, delay: float) -> float:
        whole = min(max(int(delay), 0), len(label_of) - 2)
        label, following = label_of[np.uint64(whole)], label_of[np.uint64(whole + 1)]
        before, after = (
            ratios[v, u, np.uint64(max(label, 0))],
            ratios[v, u, np.uint64(max(following, label, 0))],
        )
        return float(before + (delay - np.float32(whole)) * (after - before)) * (
            label >= 0 and 0 <= delay - whole <= 1
        )

    for row in range(len(features)):
        y, x = divmod(places[owners[row]], columns)
        centre, slope_y, slope_x = planes[row, 0], planes[row, 1], planes[row, 2]
        for j in range(FAR):
            down, across = y + stencil[j, 0], x + stencil[j, 1]
            if not (0 <= down < rows and 0 <= across < columns):
                apart[j] = move[j] = precision[j] = presence[j] = support[j] = held[j] = brighter[j] = 0
                continue
            v, u = np.uint64(down), np.uint64(across)
            plane = centre + slope_y * np.float32(stencil[j, 0]) + slope_x * np.float32(stencil[j, 1])
            apart[j], move[j] = (delays[v, u] - plane) * per_width, readings[v, u] * per_width
            precision[j], presence[j] = precisions[v, u] / (per_width * per_width), presences[v, u]
            if j < MIDDLE:
                support[j], held[j] = log_ratio_at(v, u, plane), supports[v, u] * presences[v, u]
                brighter[j] = light[v, u] - light[y, x]
        total = usual = np.float32(1e-3)
        for j in range(FAR):
            alike[j] = presence[j] / (one + np.float32(0.4) * apart[j] * apart[j])
            total += alike[j]
            usual += alike[j] * precision[j]
        usual, grain = usual / total + np.float32(0.1), np.float32(2 + 0.1 * light[y, x])
        for j in range(NEAR):
            offset[j], contrast[j] = presence[j] * _squash(apart[j], 4), _squash(brighter[j], grain)
            prefers[j] = _squash(support[j] - held[j], 5)
        # Stray light often follows the scene's brightness, and so shows which neighbours share the surface.
        similar = votes = pooled = inside = glow = squares = outside = beyond = np.float32(0.01)
        for j in range(MIDDLE):
            favours[j] = _squash(support[j], 5)
            residual[j] = alike[j] * _squash((apart[j] + move[j]) * np.sqrt(precision[j]), 3)
            change = np.float32(3) * brighter[j] / grain
            weight = nearness[j] * presence[j] / (one + change * change) ** 2
            similar, votes, pooled = similar + weight, votes + weight * alike[j], pooled + weight * favours[j]
            weight = nearness[j] * alike[j]
            inside, glow, squares = (
                inside + weight,
                glow + weight * change,
                squares + weight * change * change,
            )
            weight = nearness[j] * (presence[j] - alike[j])
            outside, beyond = outside + weight, beyond + weight * change
        away, sharpness = (delays[y, x] - centre) * per_width, np.sqrt(precisions[y, x]) / per_width
        span, scatter = spans[row] * per_width, np.sqrt(abs(squares / inside - (glow / inside) ** 2) + 0.2)
        for kind in range(BETWEEN + 1):
            own[kind] = kind == kinds[row]
        own[4], own[5] = _squash(log_ratio_at(y, x, centre), 5), _squash(log_ratio_at(y, x, peaks[y, x]), 5)
        own[6] = _squash((away + readings[y, x] * per_width) * sharpness, 3) / (1 + away * away)
        own[7], own[8], own[9] = _squash(away, 4), presences[y, x], _squash(span, 15)
        own[10], own[11] = _squash(np.log(signals[y, x] + 0.1), 3), _squash(np.log(strays[y, x] + 0.01), 4)
        own[12], own[13] = _squash(np.log(usual), 4), _squash(np.log(light[y, x]), 3)
        own[14], own[15] = _squash(slope_y * per_width, 1), _squash(slope_x * per_width, 1)
        own[16] = log_frequency[min(max(int(centre), 0), len(log_frequency) - 1)] / 2
        own[17], own[18] = sds[y, x] > 0, _squash(sds[y, x] * per_width * np.sqrt(usual), 1)
        own[19], own[20] = 4 * votes / similar - 2, 2 * pooled / similar
        own[21], own[22] = _squash(abs(glow / inside) / scatter, 1), _squash(abs(beyond / outside), 1)
        own[23], own[24] = _squash(-glow / inside * beyond / outside, 1), _squash(scatter, 1)
        own[25] = _squash(abs(glow / inside) - abs(beyond / outside), 1)
        for k in range(len(out)):
            features[row, k] = out[k]
        for j in range(FAR):
            neighbours[0, row, j], neighbours[1, row, j] = apart[j], move[j]
            neighbours[2, row, j], neighbours[3, row, j] = precision[j] / usual, presence[j]
        scales[row, 0], scales[row, 1] = 1 / usual, span * span
        scales[row, 2], scales[row, 3] = slope_y * per_width, slope_x * per_width
