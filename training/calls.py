"""Train the network that finds calls, on sounds drawn as it goes. It hears no real sound.

python -m training.calls CHECKPOINT

The weights are written beside the checkpoint. They ship as src/unseen/ridges/calls/network.onnx.
"""

from functools import lru_cache

import numpy as np
import torch
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter
from torch import nn
from torch.nn import functional

from unseen.ridges.calls import network as listener

from .chance import Chance
from .fitting import Convolution, in_bfloat16, train_from_command_line
from .sounds.animals import RESOLVED, draw_habitat
from .sounds.synthesis import STEP

STEPS = 48_000
BATCH, FRESH = 6, 1  # Recordings in a step, and how many of them are new.
POOL = 2500  # The latest recordings, from which batches are taken.
FRAMES, SHOWN = 896, 448  # Of a recording, and of the part of it in a batch.
WIDTH, COLUMNS = listener.SHORTEST_WIDTH, listener.COLUMNS
POINTS = 2 * WIDTH // STEP  # In a frame.
CELL = 2, 4  # The frames and columns for which a cell of the finest layer speaks.
MARGIN = 2  # Columns on each side of a call that count as its own.
# Between the two ends of each range, a call is neither asked for nor held against the network.
AUDIBLE = (9, 18)  # Its signal-to-noise ratio, summed in quadrature over its frames.
CLEAR = (1.5, 3)  # That ratio in its better frames. Noise itself swells by as much.
HIGH_ENOUGH = (0.010, 0.02)  # Its frequency. Lower calls belong to a longer window.


class Listener(nn.Module):
    """A U-Net over time and frequency, with a branch that follows all frequencies at once through time."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(Convolution(2 + len(listener.TIES), 32, (4, 6), CELL), Convolution(32, 32))
        self.middle = nn.Sequential(Convolution(32, 48, stride=2), Convolution(48, 48))
        self.down = Convolution(48, 64, stride=2)
        self.deep = nn.ModuleList(Convolution(64, 64, dilation=gaps) for gaps in ((1, 1), (3, 2)))
        self.gather = Convolution(64, 96, (1, 8), (1, 8))
        self.slow = nn.ModuleList(Convolution(96, 96, (3, 1), dilation=(gap, 1)) for gap in (1, 3, 9))
        self.scatter = Convolution(96, 64, (1, 1))
        self.narrow = nn.ModuleList([Convolution(64, 48, (1, 1)), Convolution(48, 32, (1, 1))])
        self.up = nn.ModuleList([Convolution(64, 64), Convolution(48, 48), Convolution(32, 32, (1, 3))])
        self.pooled = Convolution(32 + 32, 64, (3, 1))
        self.quick = nn.ModuleList(Convolution(64, 64, (3, 1), dilation=(gap, 1)) for gap in (2, 4, 8, 1))
        self.spread = Convolution(64, 32, (1, 1))
        self.head = nn.Conv2d(32, 2 * CELL[0] * CELL[1], (3, 1), padding=(1, 0))
        nn.init.constant_(self.head.bias, -3)

    def forward(self, planes):
        fine = self.stem(planes)
        middle = self.middle(fine)
        deep = residual(self.deep, self.down(middle))
        deep = self.up[0](deep + self.scatter(residual(self.slow, self.gather(deep))))
        middle = self.up[1](middle + functional.interpolate(self.narrow[0](deep), scale_factor=2.0))
        context = functional.interpolate(self.narrow[1](middle), scale_factor=2.0)
        loudest = torch.cat(
            [functional.max_pool2d(one, (1, COLUMNS // CELL[1])) for one in (fine, context)], 1
        )
        fine = self.up[2](fine + context + self.spread(residual(self.quick, self.pooled(loudest))))
        logits = self.head(fine).float().unflatten(1, (2, *CELL)).permute(1, 0, 4, 2, 5, 3)
        return logits.flatten(4).flatten(2, 3).unbind()


def residual(layers, features):
    for layer in layers:
        features = features + layer(features)
    return features


@lru_cache(POOL + 500)
def example(number):
    """Return a recording's planes, its true bands and fundamentals, and the weight of each band."""
    chance = Chance(np.random.PCG64([2, number]))
    habitat = draw_habitat(chance, FRAMES * 2 * WIDTH)
    scale = abs(habitat.sound).max() + 1e-30

    def power_of(sound):
        return listener.spectrogram_for((sound[:, None] / scale).astype(np.float32), WIDTH).power(slice(None))

    power, background = power_of(habitat.sound), power_of(habitat.background)
    noise = uniform_filter(background, (15, 3)).clip(1e-20) * (2 * np.sqrt(np.pi) * WIDTH * scale**2)
    # In a long recording, the noise is also known from beyond this stretch.
    is_long = any(len(one.density) > FRAMES * POINTS / 5 for one in habitat.calls) or chance.happens(0.3)
    usual = background if is_long and habitat.background.any() else power
    if chance.happens(0.12):
        holes = compression_holes(chance, power / listener.colour_of(usual))
        power, usual = power * holes, usual * holes
    planes = listener.as_planes(power, listener.noise_of(power, listener.colour_of(usual)))
    return [one.astype(np.float16) for one in (planes, *targets(habitat.calls, noise))]


def compression_holes(chance, snr):
    """MP3 and its like drop faint tiles, the more often the nearer they lie to the cut-off."""
    rows, columns = chance.integers(3, 19), chance.integers(1, 9)
    cutoff = chance.uniform(0.5, 1.1) * COLUMNS
    dropping = np.exp(
        -(cutoff - columns * np.arange(COLUMNS)).clip(0) / chance.scale(1, 40)
    ) * chance.uniform(0.2, 1)
    is_dropped = (
        (chance.random((FRAMES, COLUMNS)) < dropping).repeat(rows, 0)[:FRAMES].repeat(columns, 1)[:, :COLUMNS]
    )
    is_dropped |= np.arange(COLUMNS) > cutoff
    return np.where(is_dropped & (snr < 10), np.float32(chance.scale(1e-5, 0.1)), np.float32(1))


def targets(calls, noise):
    bands, unsure = np.zeros((2, FRAMES, COLUMNS), bool)
    fundamental = np.zeros((FRAMES, COLUMNS), np.float32)
    for call, start, density in calls:
        frames = np.arange(max(-(-start // POINTS), 0), min((start + len(density) - 1) // POINTS + 1, FRAMES))
        points = POINTS * frames - start
        columns = (COLUMNS * (call.low + call.high)[points]).astype(int).clip(0, COLUMNS - 1)
        snr = density[points] / noise[frames, columns]
        if not snr.any():
            continue
        # A call lasts while it is within 30 dB of its peak, and until it has faded well into the noise.
        heard = np.flatnonzero(
            (density[points] > density[points].max() / 1000) & (snr >= min(snr.max() / 8, 0.5))
        )
        kept = np.arange(heard.min(initial=len(snr)), heard.max(initial=0) + 1)
        frames, points, snr = (one[kept[snr[kept] > 0]] for one in (frames, points, snr))
        if not len(snr):
            continue
        merits = [
            (np.linalg.norm(snr) * np.sqrt(np.median(call.breadth) / RESOLVED), AUDIBLE),
            (np.quantile(snr, 0.8), CLEAR),
            (np.median(call.high), HIGH_ENOUGH),
        ]
        if any(value < least for value, (least, _) in merits):
            continue
        # The band reaches across a jump, so that the call stays in one piece.
        low = minimum_filter1d(call.low, 4 * POINTS + 1)[points, None] * 2 * COLUMNS - MARGIN
        high = maximum_filter1d(call.high, 4 * POINTS + 1)[points, None] * 2 * COLUMNS + MARGIN
        inside = (low < np.arange(COLUMNS)) & (np.arange(COLUMNS) < high)
        (bands if all(value > enough for value, (_, enough) in merits) else unsure)[frames] |= inside
        away = np.arange(COLUMNS) - 2 * COLUMNS * call.fundamental[points, None]
        fundamental[frames] = np.fmax(fundamental[frames], np.exp(-0.5 * (away / 0.8) ** 2))
    # The few frames at a call's ends, in a brief call or in a brief pause decide the count.
    is_end = np.diff(bands.any(axis=1), prepend=bands[0].any())
    weight = np.ones((FRAMES, COLUMNS)) + 2 * maximum_filter1d(is_end, 6)[:, None]
    weight *= np.where(bands, np.clip(16 / np.maximum(bands.sum(axis=1, keepdims=True), 1), 0.7, 2), 1)
    return bands, fundamental, weight * (bands | ~unsure)


def batch(step):
    rng = np.random.default_rng(step)
    examples = []
    for number in rng.integers(max(FRESH * step - POOL, 0), FRESH * step + 200, BATCH):
        start = np.clip(rng.integers(-60, FRAMES - SHOWN + 60), 0, FRAMES - SHOWN)
        examples.append([one[..., start : start + SHOWN, :] for one in example(number)])
    planes, *rest = (torch.from_numpy(np.array(part)).float() for part in zip(*examples, strict=True))
    return planes.contiguous(memory_format=torch.channels_last), *rest


def loss_of(network, planes, bands, fundamental, weight):
    with in_bfloat16():
        call_logits, fundamental_logits = network(planes)
    cross_entropy = functional.binary_cross_entropy_with_logits
    # Whether a frame holds a call at all matters more than which bands it fills.
    sounding = bands.amax(2)
    sounding_weight = torch.where(sounding > 0, weight.amax(2), weight.amin(2))
    loss = 8 * cross_entropy(call_logits, bands, weight)
    loss += cross_entropy(call_logits.max(2).values, sounding, sounding_weight)
    return loss + 20 * cross_entropy(fundamental_logits, fundamental, (weight > 0).float())


if __name__ == "__main__":
    train_from_command_line(Listener, loss_of, batch, STEPS)
