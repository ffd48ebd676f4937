"""Depth and colour."""

import numpy as np
from scipy.io import loadmat

from unseen import lidar

from .harness import Figure, held, percent, slow
from .public import public
from .simulators import scenes

IRF = scenes.make_irf()


def solve(counts, irf=IRF, method=lidar.reconstruct, **options):
    return method(lidar.Scan.from_counts(counts), irf, **options).data


def wrong(data, depth, reach=15):
    """Per cent of depths out by more than `reach`. A missing one counts."""
    return percent(~(abs(data.depth.values - depth) <= reach))


def psnr(data, truth):
    error = np.mean((data.reflectivity.values - truth.reflectivity) ** 2)
    return 10 * np.log10(truth.reflectivity.max() ** 2 / error)


def room(effort):
    return scenes.procedural_scene(effort.seed, (200, 200) if effort.full else (120, 120))


def each_pixel(cells, change):
    return np.frompyfunc(change, 1, 1)(cells)


def operating_points(effort):
    """A room in four bands, by signal photons in a pixel and signal over background."""
    for signal, ratio, most_wrong, least_psnr in [
        (1000, 1, 0.5, 30),
        (44, 0.426, 0.5, 27),
        (10, 0.046, 4, 20),
        (5.7, 1.4, 1.5, 22),
        (1.1, 1.4, 6, 18),
        (1, 0.05, 35, 10),
    ]:
        truth = scenes.simulate(room(effort), IRF, signal, ratio, seed=effort.seed)
        data = solve(truth.counts, allow_empty=False)
        peers = "", ""
        if effort.full:
            published = solve(truth.counts, method=lidar.stochastic_em)
            peers = (
                f"stochastic EM {wrong(published, truth.depth):.3g}",
                f"stochastic EM {psnr(published, truth):.3g}",
            )
        point = f"{signal:g}, {ratio:g}"
        yield Figure(f"{point}: depths wrong, %", wrong(data, truth.depth), high=most_wrong, peer=peers[0])
        yield Figure(f"{point}: colour PSNR, dB", psnr(data, truth), least_psnr, peer=peers[1])
        yield Figure(f"{point}: depth intervals that hold, %", percent(held(data, "depth", truth.depth)), 80)
        inside = percent(held(data, "reflectivity", truth.reflectivity))
        yield Figure(f"{point}: colour intervals that hold, %", inside, 80)


def faults(effort):
    """That room at 5.7 photons, with faults."""
    rng = effort.rng()
    scene = room(effort)
    truth = scenes.simulate(scene, IRF, 5.7, 1.4, seed=effort.seed)
    hot = truth.counts + rng.poisson(0.2 * (rng.random((*scene.depth.shape, 1)) < 0.02), truth.counts.shape)
    loss = psnr(solve(truth.counts), truth) - psnr(solve(hot), truth)
    yield Figure("2 % of pixels hot: colour lost, dB", loss, high=1)
    fog = np.exp(-np.arange(1500) / 200)
    foggy = truth.counts + rng.poisson(10 * fog / fog.sum(), truth.counts.shape)
    yield Figure("fog: depths wrong, %", wrong(solve(foggy), truth.depth), high=50)
    pure = scene.albedo**6 * (scene.albedo.sum(-1) / (scene.albedo**6).sum(-1))[..., None]
    truth = scenes.simulate(scenes.Scene(scene.depth, pure), IRF, 5.7, 1.4, seed=effort.seed)
    yield Figure("pure colours: depths wrong, %", wrong(solve(truth.counts), truth.depth), high=12)
    sky = scene.depth > np.quantile(scene.depth, 0.6)
    truth = scenes.simulate(scenes.Scene(scene.depth, scene.albedo * ~sky[..., None]), IRF, 5.7, 1.4)
    empty = np.isnan(solve(truth.counts).depth.values)
    yield Figure("sky left empty, %", percent(empty[sky]), 93)
    yield Figure("surfaces kept beside it, %", percent(~empty[~sky]), 98)


@slow
def middlebury(effort):
    """Eight Middlebury scenes, by signal and stray photons in a pixel."""
    rng = effort.rng()
    pulse = np.exp(-0.5 * ((np.arange(27) - 12) / 1.6875) ** 2)
    pulse /= pulse.sum()
    for signal, stray, limit, network in [(10, 2, 8.2, 10.5), (2, 10, 24, 18.2), (2, 50, 33, 23.7)]:
        errors = []
        for metres, grey in np.load(public("lidar/middlebury_small.npz")).values():
            rate = np.repeat((stray * grey / grey.mean() / 1024)[..., None], 1024, axis=2)
            echo = grey / metres**2
            bins = np.round(metres / 0.012).astype(int)[..., None] + np.arange(27)
            rate[*np.indices(bins.shape)[:2], bins] += (signal * echo / echo.mean())[..., None] * pulse
            depth = solve(rng.poisson(rate), pulse, allow_empty=False).depth_mean.values
            errors.append(1000 * np.sqrt(np.mean((0.012 * depth - metres) ** 2)))
        peer = f"PRSNet reports {network}"
        yield Figure(f"{signal} and {stray}: depth rmse, mm", np.mean(errors), high=limit, peer=peer)


@slow
def real_face(effort):
    """A real face, with the pulse learned, against another scan."""
    rng = effort.rng()
    tags = each_pixel(loadmat(public("lidar/data_face.mat"))["Ts"], np.ravel)
    other = each_pixel(loadmat(public("lidar/data_mannequin_face_truth.mat"))["D_true"], np.max)
    reference = np.pad(other.astype(float), 10, constant_values=4000)[8:348, 13:353]
    starved = each_pixel(
        tags, lambda t: np.r_[t[rng.random(t.size) < 0.15], rng.integers(1000, 8000, rng.poisson(25))]
    )
    for name, photons, least in [
        ("as recorded", tags, 96),
        ("at 1.1 signal and 25 stray photons", starved, 91),
    ]:
        error = (lidar.reconstruct(lidar.Scan.from_tags(photons)).data.depth.values - reference)[
            reference < 3900
        ]
        yield Figure(f"{name}: within 10 mm, %", percent(1.2 * abs(error - np.nanmedian(error)) < 10), least)


@slow
def two_layers(effort):
    """A real mannequin behind a screen."""
    near, far = lidar.reconstruct_layers(lidar.read(public("lidar/two_layer.mat"))).data.depth.values
    screen = loadmat(public("lidar/two_layer_obj.mat"))["T_first"]
    yield Figure("screen found, %", percent(abs(near - screen) < 50), 93)
    yield Figure("torso found, %", percent(abs(far[50:80, 35:55] - 6060) < 100), 95)


CASES = [operating_points, faults, middlebury, real_face, two_layers]
