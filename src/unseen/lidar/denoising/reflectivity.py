"""The final reflectivity: block shrinkage for texture, and a mean that stops at edges for flat paint."""

from functools import partial

import numpy as np
from scipy.fft import dct

from ...core.kernels import kernel
from ...core.threads import in_threads
from ...core.types import Floats
from .levels import RULED_OUT, Levels, Reading
from .shrinkage import shrink
from .strips import blurred, by_strips

SCALE, REACH = 3.5, 7  # Of the guided mean, in pixels.
DEPTH_TOLERANCE = 5.0  # Pulse widths.
COLOUR_TOLERANCE = 13.0  # Standard errors of the guide, which understate its error at edges.
FLAT_SHARE = 0.7  # Of the guided mean in the blend. More suits flat paint, and less suits texture.
FLAT_DOUBT = 40.0  # That share halves where the guided mean's excess error is this many variances.
BIAS = 0.9  # Set so that intervals hold 95 % on both painted scenes and photographs.


def denoise(
    reading: Reading, levels: Levels, delay: Floats, trust: Floats, width: float
) -> tuple[Floats, Floats]:
    """Return each reflectivity and its variance. `trust` is 0 where a pixel's reading is worthless."""
    signal = levels.reflectivity + trust[..., None] * (reading.signal - levels.reflectivity)
    noise = np.where(trust[..., None] > 0, reading.signal_variance, levels.reflectivity)
    # Bands rise and fall together, so most of the detail lies in their sum.
    mixing = dct(np.eye(signal.shape[2], dtype=np.float32), axis=0, norm="ortho")
    mixed, mixed_noise = signal @ mixing.T, noise @ mixing.T**2

    def shrunk(channel: int) -> list[Floats]:
        image, variance = mixed[..., channel], mixed_noise[..., channel]
        sides: tuple[int, ...] = (8, 16) if np.mean(blurred(image, 4) ** 2) > variance.mean() else (16, 32)
        sides = sides[bool(channel) :]  # The hue has less detail than the brightness.
        return by_strips(partial(shrink, sides=sides), sides[-1] // 2, image, variance)

    estimates, errors = zip(*in_threads(shrunk, range(len(mixing))), strict=True)
    textured, variance = np.dstack(estimates) @ mixing, np.dstack(errors) @ mixing**2
    typical = np.float32(COLOUR_TOLERANCE * np.sqrt(variance.mean()))

    def blend(
        signal: Floats, noise: Floats, textured: Floats, variance: Floats, delay: Floats, trust: Floats
    ) -> tuple[Floats, Floats]:
        guide = np.dstack([textured / typical, delay / np.float32(DEPTH_TOLERANCE * width)])
        flat = _guided(signal, guide, trust)
        # The flat estimate leaves each pixel out, so where it predicts no worse than noise, it is right.
        excess = np.einsum("ijk->ij", (signal - flat) ** 2 - noise) / np.einsum("ijk->ij", variance)
        share = FLAT_SHARE / (1 + np.maximum(blurred(excess, 4), 0) / FLAT_DOUBT)[..., None]
        estimate = np.maximum(textured + share * (flat - textured), 0)
        leeway = (
            RULED_OUT * (np.sqrt(noise) + 2) / np.maximum(trust, 1e-6)[..., None]
        )  # A glint keeps its own light.
        estimate = estimate.clip(signal - leeway, np.maximum(signal, 0) + leeway)
        # Beside the noise that is left, smoothing errs where the two disagree and where there is detail.
        inside = blurred(np.ones_like(trust), 1)[..., None]
        detail = blurred(estimate**2, 1) / inside - (blurred(estimate, 1) / inside) ** 2
        return estimate, variance + BIAS * ((flat - textured) ** 2 + detail.clip(0, noise))

    estimate, variance = by_strips(blend, REACH, signal, noise, textured, variance, delay, trust)
    return estimate, variance


def _guided(signal: Floats, guide: Floats, trust: Floats) -> Floats:
    margins = (0, 0), (REACH, REACH), (REACH, REACH)
    values = np.dstack([signal * trust[..., None], trust])
    padded = (
        np.pad(np.moveaxis(image, 2, 0), margins).astype(np.float32, order="C") for image in (values, guide)
    )
    sums = np.zeros((len(signal), values.shape[2], signal.shape[1]), np.float32)
    _guided_sums(next(padded), next(padded), sums)
    return np.moveaxis(sums[:, :-1] / (sums[:, -1:] + 1e-20), 1, 2)


@kernel
def _guided_sums(values: Floats, guide: Floats, sums: Floats) -> None:
    """Sum each pixel's neighbours, weighted by nearness and by likeness in the guide."""
    rows, channels, columns = sums.shape
    weight = np.empty(columns, np.float32)
    for y in range(rows):
        for dy in range(-REACH, REACH + 1):
            for dx in range(-REACH, REACH + 1):
                if not 0 < dy * dy + dx * dx <= REACH * (REACH + 1):
                    continue
                nearness = np.float32(np.exp(-(dy * dy + dx * dx) / (2 * SCALE**2)))
                weight[:] = 1
                for channel in range(len(guide)):
                    here, there = (
                        guide[channel, y + REACH, REACH:],
                        guide[channel, y + REACH + dy, REACH + dx :],
                    )
                    for x in range(columns):
                        weight[x] += (here[x] - there[x]) * (here[x] - there[x])
                for x in range(columns):
                    square = min(weight[x] * weight[x], np.float32(100))
                    weight[x] = nearness / (square * square)
                for channel in range(channels):
                    there, total = values[channel, y + REACH + dy, REACH + dx :], sums[y, channel]
                    for x in range(columns):
                        total[x] += weight[x] * there[x]
