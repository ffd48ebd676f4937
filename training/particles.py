"""Train the network that finds particles, on pictures drawn as it goes. It sees no real picture.

python -m training.particles CHECKPOINT

The weights are written beside the checkpoint. They ship as src/unseen/particles/imaging/network.onnx.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from unseen.particles.imaging.network import as_planes, depth_of

from .fitting import Convolution, in_bfloat16, train_from_command_line
from .rendering import draw

STEPS = 60_000
BATCH = 6
SIDE = 128  # Cut from a drawing of 160.
POOL = 3000  # The latest drawings, from which batches are taken. Each step adds one.
FIRST_SEED = 10**6  # Lower seeds are held out, for the tests and the benchmarks.


class UNet(nn.Module):
    def __init__(self, widths=(32, 64, 96, 128)):
        super().__init__()
        first, *_, last = widths
        self.stem = nn.Sequential(Convolution(3, 16, (4, 4), 2), Convolution(16, first))
        self.down = nn.ModuleList(Convolution(a, b, stride=2) for a, b in pairwise(widths))
        self.deepen = nn.ModuleList(Convolution(width, width) for width in widths[1:])
        self.context = Convolution(last, last, dilation=(2, 2))
        self.narrow = nn.ModuleList(Convolution(b, a, (1, 1)) for a, b in pairwise(widths))
        self.up = nn.ModuleList(Convolution(width, width) for width in widths[:-1])
        self.again = nn.ModuleList([nn.Identity(), *(Convolution(width, width) for width in widths[1:-1])])
        self.head = nn.Sequential(nn.Conv2d(first, 3 * 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, planes):
        levels = [self.stem(planes)]
        for down, deepen in zip(self.down, self.deepen, strict=True):
            features = down(levels[-1])
            levels.append(features + deepen(features))
        features = levels[-1] + self.context(levels[-1])
        for level in reversed(range(len(self.up))):
            coarse = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.up[level](levels[level] + coarse)
            features = features + self.again[level](features) if level else features
        return self.head(features)


@lru_cache(POOL + 401)
def example(number):
    """Return a drawing's three planes, then the depth and the weight of each pixel."""
    pixels, labels, *_ = draw(FIRST_SEED + number)
    depth, radius = depth_of(labels)
    depth *= radius[labels] > 1  # What is only two pixels wide belongs to a finer magnification.
    # Small particles and the lines between neighbours hold few pixels, but decide the count.
    weight = np.where(depth > 0, np.clip(8 / radius[labels], 0.7, 2) * (1.5 - depth / 2), 1)
    return np.array([*as_planes(pixels), depth, weight], np.float16)


def batch(step):
    rng = np.random.default_rng(step)
    examples = []
    for number in rng.integers(max(step - POOL, 0), step + 200, BATCH):
        top, left = rng.integers(0, 160 - SIDE + 1, 2)
        planes = example(number)[:, top : top + SIDE, left : left + SIDE].astype(np.float32)
        planes = np.rot90(planes[:, :: rng.choice([1, -1])], rng.integers(4), (1, 2))
        # In a larger picture, other things set the contrast and the middle grey.
        planes[:3] *= np.exp(rng.normal(-0.15, 0.4))
        planes[0] += rng.normal(0, 0.35)
        planes[1:3] *= rng.choice([1, -1], (2, 1, 1), p=[0.75, 0.25])
        examples.append(planes)
    stack = torch.from_numpy(np.array(examples))
    return stack[:, :3].contiguous(memory_format=torch.channels_last), stack[:, 3], stack[:, 4]


def loss_of(network, planes, depth, weight):
    with in_bfloat16():
        logits = network(planes).float().contiguous()
    error = (logits[:, 1].detach().sigmoid() - depth).abs()
    targets = torch.stack([(depth > 0).float(), depth, error], 1)
    weights = weight[:, None] * torch.tensor([1, 4, 1.0])[:, None, None]
    return functional.binary_cross_entropy_with_logits(logits, targets, weights)


if __name__ == "__main__":
    train_from_command_line(UNet, loss_of, batch, STEPS)
