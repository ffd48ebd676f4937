"""Train the network that gives a lidar scene's prior, on scans drawn as it goes. It sees no real scan.

python -m training.scenes CHECKPOINT

The weights are written beside the checkpoint. They ship as
src/unseen/lidar/reconstruction/prior/network.onnx.

The loss is the surprise of the true depth under the posterior: the network's prior times the product's own
likelihood. So the network learns not to count a pixel's photons twice, though it may look at them.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from unseen.lidar.reconstruction import prior
from unseen.lidar.reconstruction.finishing import FINEST
from unseen.lidar.reconstruction.posterior import Gaussians, times_likelihood
from unseen.lidar.reconstruction.refinement import Tile
from unseen.lidar.reconstruction.search import search, survey_of

from .fitting import train, write_onnx
from .scans import draw

STEPS = 64_000
STEPS_PER_SCAN, POOL = 8, 2000
BATCH, KEPT, SHOWN = 14, 1000, 100  # Scans in a step; and the pixels of each that are kept, and shown.
FIRST_SEED = 10**6  # Lower seeds are held out.
STEEPEST = 40.0  # The most that one candidate may pull on one of its outputs.
SQUARED_ERROR = 2.0  # The weight of the posterior mean's relative squared error, beside the surprise.


class Dense(nn.Module):
    def __init__(self, inputs, outputs, gain=1.0):
        super().__init__()
        self.matrix = nn.Parameter(gain * torch.randn(outputs, inputs) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, values):
        return functional.linear(values, self.matrix, self.bias)


class ScenePrior(nn.Module):
    """A perceptron weighs each neighbour, and its last layer fits a plane to them by least squares.

    The fit is exact on any plane, so one network serves depths that are known to a pulse's width, or to a
    thousandth of it.
    """

    def __init__(self, wide=160, deep=128):
        super().__init__()
        self.first, self.second = Dense(prior.FEATURES, wide), Dense(wide, deep)
        self.third, self.fourth = Dense(deep, deep), Dense(deep, deep, 0.5)
        self.weights, self.scalars = Dense(deep, prior.FAR, 0.1), Dense(deep, 14, 0.1)
        self.register_buffer("start", torch.tensor([0, -5, 0, 0, -2, -2, -1, 0, 0, -6, -2, -2, -3.5, -6.0]))

    def forward(self, features, apart, move, precision, presence, offsets, scales):
        hidden = self.second(self.first(features).relu()).relu()
        hidden = hidden + self.fourth(self.third(hidden).relu())
        weight, said = self.weights(hidden).sigmoid(), 2 * self.scalars(hidden) + self.start
        energy, elsewhere, shift, own = said[:, :4].split(1, 1)
        rates = said[:, 4:12].clamp(-16, 5).exp()
        floor, anchor, level = rates[:, :3].split(1, 1)
        noise, span, slope_y, slope_x = scales.split(1, 1)
        tolerance = rates[:, 3:4] + rates[:, 4:5] * noise + rates[:, 5:6] * span
        nearness = tolerance / (tolerance + apart * apart)
        weight = weight * nearness * nearness * (presence * (precision + floor))
        value = apart + own.sigmoid() * move
        down, across = offsets.split(1, 1)
        terms = torch.cat(
            [torch.ones_like(down), down, across, down * down, across * across, down * across], 1
        )
        total, y, x, yy, xx, yx = (weight @ terms).split(1, 1)
        weighted = weight * value
        height, rise_y, rise_x = (weighted @ terms[:, :3]).split(1, 1)
        total = total + anchor + 1e-3
        ridge = level + 1e-3 * total
        yy, xx, yx = yy - y * y / total + ridge, xx - x * x / total + ridge, yx - y * x / total
        rise_y, rise_x = (
            rise_y - y * height / total - level * slope_y,
            rise_x - x * height / total - level * slope_x,
        )
        determinant = yy * xx - yx * yx
        tilt_y, tilt_x = (xx * rise_y - yx * rise_x) / determinant, (yy * rise_x - yx * rise_y) / determinant
        explained = (
            height * height / total
            + tilt_y * (rise_y + level * slope_y)
            + tilt_x * (rise_x + level * slope_x)
        )
        scatter = ((weighted * value).sum(1, keepdim=True) - explained).abs() / total
        sd = (
            rates[:, 6:7] * noise
            + rates[:, 7:8] * scatter
            + said[:, 12:13].sigmoid() * span / 4
            + 16 * (said[:, 13:14] - 2).sigmoid()
            + 1e-7
        ).sqrt()
        centre = (height - tilt_y * y - tilt_x * x) / total + shift * sd
        return torch.cat(
            [2 * energy + 3, centre, sd.log(), slope_y + tilt_y, slope_x + tilt_x, 2 * elsewhere + 5], 1
        )


class Example(NamedTuple):
    """Some pixels of one scan, each as it stood in one round of the refinement."""

    window: object
    stencil: np.ndarray
    inputs: list  # For each candidate.
    rows: dict  # Likewise.
    firsts: np.ndarray


def example(number, network):
    """Refine a drawn scan with the network as it is now, and keep what some of its pixels were shown."""
    scan, irf, depth = draw(FIRST_SEED + number)
    rng = np.random.default_rng(number)
    allow_empty = bool(np.isnan(depth).any() or rng.random() < 0.5)
    rough = search(survey_of(scan, irf), allow_empty=allow_empty)
    tile, window = Tile(rough, np.arange(depth.size).reshape(depth.shape), allow_empty), rough.survey.window
    truth = (depth - window.depth(0)) % scan.period / window.step
    padded = np.pad(truth, 1, constant_values=np.nan)
    slopes = [
        padded[2:, 1:-1] - truth,
        truth - padded[:-2, 1:-1],
        padded[1:-1, 2:] - truth,
        truth - padded[1:-1, :-2],
    ]
    inputs, rows = [], []
    every = np.arange(depth.size)
    for turn, share in enumerate((0.5, 0.28, 0.22)):
        # Edges are few, but hold most of the errors.
        odds = np.full(depth.size, 0.1 if turn else 0.4)
        rivals = prior.candidates_of(tile.maps, tile.evidence, every)
        odds[tile.unsettled() if turn else rivals.owner[rivals.kind != prior.OWN]] = 1
        places = np.sort(np.argsort(rng.exponential(size=depth.size) / odds)[: int(share * KEPT)])
        tried = prior.candidates_of(tile.maps, tile.evidence, places)
        features, *neighbours, stencil, scales = prior.inputs_of(
            tile.maps, tile.evidence, tile.scan_features, places, tried
        )
        inputs.append([features.astype(np.float16), *neighbours, scales])
        own = places[tried.owner]
        true, (mean, variance) = truth.flat[own], tile.anywhere
        rows.append(
            {
                "pixel": own,
                "colour": tile.reflectivity[tried.source],
                "background": tile.background[own],
                "plane": tried.plane[:, 0],
                "is_first": tried.kind == prior.OWN,
                "truth": (true - tried.plane[:, 0]) / window.width,
                "anywhere": (mean - tried.plane[:, 0]) / window.width,
                "log_anywhere": -((true - mean) ** 2) / variance / 2 - np.log(variance / window.width**2) / 2,
                "slopes": np.transpose([one.flat[own] for one in slopes]) / window.width,
                "weight": (odds.mean() / odds[own]) ** 0.5,
                "may_be_empty": np.full(len(own), allow_empty),
            }
        )
        if turn < 2:
            tile.update(tile.unsettled() if turn else every, network)
    joined = {name: np.concatenate([part[name] for part in rows]) for name in rows[0]}
    firsts = np.r_[np.flatnonzero(joined["is_first"]), len(joined["is_first"])]
    return Example(
        window, stencil, [np.concatenate(parts) for parts in zip(*inputs, strict=True)], joined, firsts
    )


def loss_of(network, examples, rng):
    """The examples must share their stencil."""
    chosen = []
    for one in examples:
        start = rng.integers(len(one.firsts) - SHOWN)
        chosen.append(slice(one.firsts[start], one.firsts[start + SHOWN]))
    pairs = list(zip(examples, chosen, strict=True))
    *inputs, scales = (
        torch.from_numpy(np.concatenate([one.inputs[k][some] for one, some in pairs])) for k in range(6)
    )
    answer = network(inputs[0].float(), *inputs[1:], torch.from_numpy(examples[0].stencil), scales)
    sizes = [some.stop - some.start for some in chosen]
    parts = []
    for (one, some), said in zip(pairs, answer.detach().double().split(sizes), strict=True):
        energy, shift, log_sd = said.numpy().T[:3]
        width, plane = one.window.width, one.rows["plane"][some]
        levels = (one.rows[name][some] for name in ("pixel", "colour", "background"))
        gaussians = Gaussians(energy, plane + width * shift, (width * np.exp(log_sd)) ** 2)
        log_mass, mean, variance = times_likelihood(one.window, *levels, gaussians)
        parts.append([log_mass, (mean - plane) / width, variance / width**2])
    names = "is_first", "truth", "anywhere", "log_anywhere", "slopes", "weight", "may_be_empty"
    rows = {
        name: torch.from_numpy(np.concatenate([one.rows[name][some] for one, some in pairs]))
        for name in names
    }
    return surprise(answer.double(), Gaussians(*torch.from_numpy(np.concatenate(parts, 1))), **rows)


def surprise(answer, posterior, is_first, truth, anywhere, log_anywhere, slopes, weight, may_be_empty):
    # One very bright pixel could otherwise outweigh the whole batch.
    steepest = torch.full_like(answer, STEEPEST / is_first.sum().item())
    steepest[:, 1] /= answer[:, 2].detach().exp().clamp(max=1)
    answer.register_hook(lambda gradient: gradient.clamp(-steepest, steepest))
    energy, centre, log_sd, slope_y, slope_x, elsewhere = answer.T
    owner, is_present = is_first.cumsum(0) - 1, ~truth[is_first].isnan()
    truth, precision = truth.nan_to_num(), (-2 * log_sd).exp()

    def total(values):
        return values.new_zeros(len(is_present)).index_add(0, owner, values)

    def log_total(values, *more):
        top = values.new_full((len(is_present),), -torch.inf).scatter_reduce(
            0, owner, values.detach(), "amax"
        )
        return torch.stack([top + total((values - top[owner]).exp()).log(), *more]).logsumexp(0)

    # The gradient of the log of an integral is the posterior's mean of the gradient of the log prior.
    expected = energy - log_sd - precision * (posterior.variance + (posterior.mean - centre) ** 2) / 2
    log_mass = posterior.log_mass + expected - expected.detach()
    elsewhere = elsewhere[is_first]
    log_surface = log_total(log_mass, elsewhere)
    log_all = torch.logaddexp(log_surface, torch.where(may_be_empty[is_first], 0, -torch.inf))
    # The moments move with the prior as they would if the likelihood were Gaussian.
    say = (posterior.variance * precision).detach().clamp(max=1)
    widening = say * (log_sd - log_sd.detach())
    mean = (
        posterior.mean + say * (centre - centre.detach()) + 2 * widening * (posterior.mean - centre.detach())
    )
    variance = posterior.variance * (2 * widening).exp() + FINEST**2
    at_truth = log_mass - variance.log() / 2 - (truth - mean) ** 2 / variance / 2
    at_truth = log_total(at_truth, elsewhere + log_anywhere[is_first].nan_to_num())
    # What no candidate could have explained teaches little.
    loss = -torch.logaddexp(torch.where(is_present, at_truth, 0) - log_all, torch.tensor(-16.0))
    share = (log_mass - log_surface[owner]).exp()
    error = total(share * (mean - truth)) + (elsewhere - log_surface).exp() * (anywhere - truth)[is_first]
    squares = (error**2 * is_present * weight[is_first]).view(-1, SHOWN).mean(1)
    tilts = torch.stack([slope_y, slope_y, slope_x, slope_x], 1)
    askew = torch.log1p(((tilts - slopes.nan_to_num()) / 0.3) ** 2).mul(~slopes.isnan()).mean(1)
    loss = loss + 0.1 * total(share.detach() * askew)
    return (loss * weight[is_first]).mean() + SQUARED_ERROR * torch.log(squares + 2).mean()


def main():
    torch.manual_seed(0)
    network, checkpoint, pool = ScenePrior(), Path(sys.argv[1]), {}

    def ask(*inputs):
        with torch.no_grad():
            return network(*map(torch.from_numpy, inputs)).numpy()

    def loss_at(step):
        latest = step // STEPS_PER_SCAN + 100
        for number in range(latest - 100, latest):
            if number not in pool:
                pool[number] = example(number, ask)
                pool.pop(number - POOL, None)
        rng = np.random.default_rng(step)
        numbers = rng.permutation(list(pool))
        kind = pool[numbers[0]].stencil[0, 0]
        alike = (pool[number] for number in numbers if pool[number].stencil[0, 0] == kind)
        return loss_of(network, [one for one, _ in zip(alike, range(BATCH), strict=False)], rng)

    def export():
        *inputs, scales = (torch.from_numpy(values).float() for values in pool[max(pool)].inputs)
        write_onnx(
            network,
            (*inputs, torch.from_numpy(pool[max(pool)].stencil), scales),
            checkpoint.with_suffix(".onnx"),
        )

    train(network, loss_at, STEPS, checkpoint, export, pace=0.3)


if __name__ == "__main__":
    main()
