"""Train the network that judges regions, on those that the first network finds in fresh drawings.

python -m training.regions CHECKPOINT

The weights are written beside the checkpoint. They ship as src/unseen/particles/imaging/judge.onnx.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from unseen.particles.imaging import contours, judging
from unseen.particles.imaging.finding import levels_of

from .chance import Chance
from .fitting import Convolution, in_bfloat16, train_from_command_line
from .rendering import draw

STEPS = 30_000
BATCH, KEPT, SHOWN = 8, 64, 36  # Drawings in a step; and the most regions of each that are kept, and shown.
# What is a particle and what a gap is decided once a picture, so it takes many pictures to learn.
STEPS_PER_DRAWING, POOL = 2, 8000
FIRST_SEED = 2 * 10**6
MATCH = 0.65, 0.93  # Between these intersections over union, a region goes from wrong to right.
LEEWAY = 0.3  # Pixels by which an outline may stray beyond that, since the picture's edge will correct it.
SHOWING = 0.35, 0.6  # And between these shares of its particle that show.
BLURRED = 2, 3  # Between these multiples of the sharpest blur, it goes out of focus.
FEATURES = 9 * len(judging.OFFSETS) + 4


class Judge(nn.Module):
    """Convolutions round each outline, and attention among the regions of one picture."""

    def __init__(self, width=64, deep=96):
        super().__init__()
        self.first = nn.Sequential(Convolution(FEATURES, deep, (1, 1)), Convolution(deep, width, (1, 1)))
        self.around = nn.ModuleList(Convolution(width, width, (1, 3), dilation=(1, gap)) for gap in (1, 2, 4))
        self.gather = Convolution(2 * width, deep, (1, 1))
        self.ask = nn.Conv2d(deep, 3 * width, 1)
        self.compare = nn.Sequential(Convolution(deep + width, deep, (1, 1)), Convolution(deep, deep, (1, 1)))
        self.whole = nn.Conv2d(deep, 2, 1)
        self.scatter = Convolution(deep, width, (1, 1))
        self.points = nn.Sequential(Convolution(width, 32, (1, 3)), nn.Conv2d(32, 1, 1))

    def forward(self, profiles, apart=None):
        """`apart` is minus infinity for each pair of regions from two pictures."""
        along = self.first(profiles)
        along = torch.cat([along[..., -8:], along, along[..., :8]], 3)
        for layer in self.around:
            along = along + layer(along)
        once = along[..., 8:-8]
        own = self.gather(
            torch.cat([once.mean(3, keepdim=True), functional.max_pool2d(once, (1, judging.POINTS))], 1)
        )
        query, key, value = self.ask(own)[0, :, :, 0].reshape(3, 4, 16, -1).unbind()
        weights = query.transpose(1, 2) @ key / 4
        others = value @ (weights if apart is None else weights + apart).softmax(2).transpose(1, 2)
        whole = self.whole(own + self.compare(torch.cat([own, others.reshape(1, 64, -1, 1)], 1)))
        growth = self.points(along[..., 7:-7] + self.scatter(own))[0, 0, :, 1:-1]
        return torch.cat([whole[0, :, :, 0].T, growth / 8], 1).float()


@lru_cache(POOL + 400)
def example(number):
    """Return some regions of a drawing, unrolled, and their true verdicts, end to end."""
    chance = Chance(np.random.PCG64([3, number]))
    side = 32 * chance.integers(5, 12)
    radius = chance.scale(2, side / 6) if chance.happens(0.5) else None
    look = chance.choice([None, "backlit", "stones", "silhouettes"], p=[0.76, 0.07, 0.1, 0.07])
    drawing = draw(FIRST_SEED + number, side, radius, look)
    levels = levels_of(drawing.pixels)
    count = sum(len(level.regions) for level in levels)
    # Large regions are few, but matter as much as small ones.
    odds = np.array([region.radius for level in levels for region in level.regions]) ** 1.5
    kept = np.argsort(chance.exponential(size=count) / odds)[:KEPT]
    truth = np.concatenate([verdicts(level, drawing) for level in levels])
    return judging.unrolled(levels)[:, kept], truth[kept].astype(np.float32)


def verdicts(level, drawing):
    """Return, for each region: whether it is right, and in focus; where it is hidden; and its growth."""
    if not level.regions or not drawing.labels.any():
        return np.zeros((len(level.regions), 2 + 2 * judging.POINTS))
    row, column = np.indices(drawing.labels.shape)
    found = contours.nearest_pixels(level.labels, level.within(column + 1j * row)).astype(np.int64)
    shape = level.labels.max() + 1, len(drawing.outlines) + 1
    shared = np.bincount((found * shape[1] + drawing.labels).ravel(), minlength=np.prod(shape)).reshape(shape)
    showing, shared = shared.sum(axis=0)[1:], shared[[region.label for region in level.regions]]
    overlap = shared[:, 1:] / np.maximum(shared.sum(axis=1, keepdims=True) + showing - shared[:, 1:], 1)
    match = overlap.argmax(axis=1)
    outlines, points = drawing.outlines[match], judging.points_of(level)
    is_cut = np.array([region.is_cut for region in level.regions])
    forgiven = 2 * LEEWAY / np.array([region.radius for region in level.regions])
    is_right = np.interp(overlap.max(axis=1) * (1 + forgiven), MATCH, (0, 1))
    is_right *= np.interp(showing[match] / contours.area(outlines) + is_cut, SHOWING, (0, 1))
    centre = points.mean(axis=1, keepdims=True)
    whole = reach_of(outlines - centre, points - centre)
    is_hidden = [~judging.free_points(region) for region in level.regions]
    focus = np.interp(drawing.blur[match], BLURRED, (1, 0))
    return np.c_[is_right, focus, is_hidden, np.log(whole.clip(0.5, 6))]


def reach_of(polygons, rays):
    """Return the multiple of each ray from the origin at which it leaves its polygon."""
    start, edge = polygons[:, None], (contours.following(polygons) - polygons)[:, None]
    across = (rays[..., None].conj() * edge).imag + 1e-12
    along = (start.conj() * rays[..., None]).imag / across
    return np.max((start.conj() * edge).imag / across, axis=2, where=(along >= 0) & (along <= 1), initial=0)


def batch(step):
    rng = np.random.default_rng(step)
    latest = step // STEPS_PER_DRAWING
    profiles, truths = [], []
    while len(truths) < BATCH:
        unrolled, truth = example(rng.integers(max(latest - POOL, 0), latest + 300))
        if len(truth):
            shown = rng.permutation(len(truth))[:SHOWN]
            profiles.append(unrolled[:, shown].astype(np.float32))
            profiles[-1][: 3 * len(judging.OFFSETS)] *= rng.lognormal(0, 0.2)  # The picture's contrast,
            profiles[-1][: len(judging.OFFSETS)] += rng.normal(0, 0.15)  # and its middle grey.
            truths.append(truth[shown])
    picture = np.repeat(np.arange(BATCH), list(map(len, truths)))
    profiles = torch.from_numpy(np.concatenate(profiles, 1))[None].contiguous(
        memory_format=torch.channels_last
    )
    return profiles, torch.from_numpy(picture), torch.from_numpy(np.concatenate(truths))


def loss_of(network, profiles, picture, truth):
    with in_bfloat16():
        said = network(profiles, torch.where(picture[:, None] == picture, 0, -torch.inf))
    right, focus = functional.binary_cross_entropy_with_logits(said[:, :2], truth[:, :2], reduction="none").T
    is_hidden, growth = truth[:, 2:].chunk(2, dim=1)
    if_right = 3 * focus + 20 * (abs(said[:, 2:] - growth) * (0.25 + is_hidden)).mean(1)
    # A crowded drawing has a little more say than a sparse one, but not in proportion.
    weight = (picture.bincount()[picture] + 5) ** -0.5
    return torch.sum(weight * (right + truth[:, 0] * if_right)) / weight.sum()


if __name__ == "__main__":
    train_from_command_line(Judge, loss_of, batch, STEPS)
