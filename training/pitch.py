"""Train the network that weighs pitches, on voices drawn as it goes. It hears no real sound.

python -m training.pitch CHECKPOINT

The weights are written beside the checkpoint. They ship as src/unseen/ridges/tracking/network.onnx.
"""

from functools import lru_cache

import numpy as np
import torch
from scipy.ndimage import maximum_filter1d, uniform_filter
from torch import nn
from torch.nn import functional

from unseen.ridges.model.readings import read_harmonics
from unseen.ridges.tracking import network as ear

from .chance import Chance
from .fitting import Convolution, in_bfloat16, train_from_command_line
from .sounds.synthesis import STEP
from .sounds.voices import draw_voices

STEPS = 48_000
BATCH, FRESH = 8, 2  # Recordings in a step, and how many of them are new.
POOL = 3000  # The latest recordings, from which batches are taken.
WIDTH, FRAMES, SHOWN = 64, 192, 96  # Of the window; of a recording; and of the part of it in a batch.
AUDIBLE = 2.5  # A voice has a pitch if, in a frame nearby, a harmonic has this many times the noise's power.
RIVAL = (-11, -4)  # Between these decibels, a second voice goes from being ignored to being one of several.


class Ear(nn.Module):
    """Convolutions over time and candidates. Each candidate also hears the best of its rivals."""

    def __init__(self, inputs=64, width=32, deep=48):
        super().__init__()
        self.first = nn.Sequential(Convolution(inputs, 48, (1, 1)), Convolution(48, width, (3, 1)))
        self.down = Convolution(width, deep, stride=2)
        self.local = nn.ModuleList(Convolution(deep, deep, dilation=(gap, 1)) for gap in (1, 2, 4))
        self.rivals = nn.ModuleList(Convolution(deep, deep, (3, 1), dilation=(gap, 1)) for gap in (1, 4, 1))
        self.narrow = Convolution(deep, width, (1, 1))
        self.last = Convolution(width, 16)
        self.pitch = nn.Conv2d(16, 1, 3, padding=1)
        self.frame = nn.Sequential(
            Convolution(16 + width, 32, (3, 1)), nn.Conv2d(32, 3, (3, 1), padding=(1, 0))
        )

    def forward(self, planes):
        fine = self.first(planes)
        coarse = self.down(fine)
        for local, rivals in zip(self.local, self.rivals, strict=True):
            coarse = coarse + local(coarse + rivals(best(coarse)))
        fine = fine + functional.interpolate(self.narrow(coarse), scale_factor=2.0)
        last = self.last(fine)
        frame = self.frame(torch.cat([best(last), best(fine)], 1))[..., 0].transpose(1, 2)
        logits = torch.cat([self.pitch(last)[:, 0], frame[..., :2] + 3], 2)
        return logits.float().log_softmax(2), 2 * frame[..., 2].float() - 4


def best(features):
    """Return the maximum over candidates. Pooling trains faster, but cannot be exported for any number."""
    if torch.onnx.is_in_onnx_export():
        return features.amax(3, keepdim=True)
    return functional.max_pool2d(features, (1, features.shape[3]))


@lru_cache(POOL + 1000)
def example(number):
    """Return a recording's levels; then each frame's pitch, chance of several voices, and reading error."""
    chance, hop = Chance(np.random.PCG64([1, number])), round(ear.HOP * WIDTH)
    sound, voices = draw_voices(chance, FRAMES * hop)
    scale = abs(sound).max() + 1e-30
    views = ear.spectrograms_for(sound[:, None] / scale, WIDTH)
    powers = [view.power(slice(None)) for view in views]
    noise = ear.noise_of(powers[-1])
    levels = ear.as_levels(powers, noise, WIDTH * views[0].frequencies)
    if not voices:
        return levels.astype(np.float16), np.full(FRAMES, np.nan), *np.zeros((2, FRAMES))
    pitch, amplitude = np.array([voice[1:] for voice in voices]).transpose(1, 0, 2)[..., :: hop // STEP]
    *alone, rest = (
        ear.spectrograms_for(part[:, None] / scale, WIDTH)[-1].power(slice(None))
        for part in (*(voice.sound for voice in voices), sound - sum(voice.sound for voice in voices))
    )
    masking = np.maximum(noise, uniform_filter(rest, (5, 25)))
    amplitude *= maximum_filter1d((alone / masking).max(axis=2), 13) > AUDIBLE
    pitch = pitch[amplitude.argmax(axis=0), np.arange(FRAMES)]
    place = np.where(
        amplitude.any(axis=0), ear.PER_OCTAVE * np.log2(WIDTH * pitch / ear.CANDIDATES[0]), np.nan
    )
    *_, second, first = np.sort([np.zeros(FRAMES), *amplitude], axis=0)
    several = np.interp(20 * np.log10(second / (first + 1e-9) + 1e-9), RIVAL, (0, 1))
    error = log_error(chance, powers[1], noise * ear.WINDOWS[-1], pitch * views[1].bins, views[1].ridge_width)
    return levels.astype(np.float16), place, several, error


def log_error(chance, power, noise, true, width):
    """Return by what share a reading of the harmonics is off, beyond what noise accounts for."""
    reading = read_harmonics(power, noise, true * chance.lognormal(0, 0.004, len(true)), width, 0 * true)
    excess = (reading.place - true) ** 2 - 2.5**2 / reading.precision
    return np.log((excess / true**2).clip(1e-10, 1e-2)) / 2


def batch(step):
    """Show each recording through a band of candidates, which mostly holds its pitch."""
    rng = np.random.default_rng(step)
    count, planes, targets = rng.choice([24, 48, 64, 80, 80, 120]), [], []
    for number in rng.integers(max(FRESH * step - POOL, 0), FRESH * step + 300, BATCH):
        levels, place, several, error = example(number)
        usual = np.nanmedian(place) if np.isfinite(place).any() else 60
        first = int(np.clip(usual - count * rng.uniform(0.02, 1.02), 0, len(ear.CANDIDATES) - count))
        frames = slice(start := rng.integers(FRAMES - SHOWN + 1), start + SHOWN)
        planes.append(ear.as_planes(levels[:, frames], slice(first, first + count)))
        place = np.nan_to_num(place[frames] - first, nan=-9)
        near = (1 - abs(np.arange(count) - place[:, None])).clip(0)  # So that its mean is the true pitch.
        one = np.c_[near, 1 - near.sum(axis=1)] * (1 - several[frames, None])
        targets.append(np.c_[one, several[frames], error[frames]])
    planes = torch.from_numpy(np.array(planes)).float().contiguous(memory_format=torch.channels_last)
    return planes, torch.from_numpy(np.array(targets, np.float32))


def loss_of(network, planes, targets):
    with in_bfloat16():
        log_chances, log_doubt = network(planes)
    chances, miss = targets[..., :-1], targets[..., -1] - log_doubt
    pinball = torch.maximum(0.95 * miss, -0.05 * miss)  # It is least at the 95th percentile.
    return (chances[..., :-2].sum(2) * pinball - (chances * log_chances).sum(2)).mean()


if __name__ == "__main__":
    train_from_command_line(Ear, loss_of, batch, STEPS)
