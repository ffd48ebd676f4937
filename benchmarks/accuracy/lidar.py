"""Depth and colour."""

import numpy as np
from scipy.io import loadmat
from scipy.ndimage import binary_dilation, gaussian_filter1d
from scipy.signal import lfilter

from unseen import lidar

from .harness import Figure, held, percent, seen
from .public import public
from .simulators import scenes
from .simulators.scenes import echoes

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
    """A room in four bands, by photons and signal over background; pulse given, `allow_empty=False`."""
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
    """That room at 5.7 photons, with faults; pulse given."""
    rng = effort.rng()
    scene = room(effort)
    truth = scenes.simulate(scene, IRF, 5.7, 1.4, seed=effort.seed)
    hot = truth.counts + rng.poisson(0.2 * (rng.random((*scene.depth.shape, 1)) < 0.02), truth.counts.shape)
    loss = psnr(solve(truth.counts), truth) - psnr(solve(hot), truth)
    yield Figure("2 % of pixels hot: colour lost, dB", loss, high=1)
    fog = np.exp(-np.arange(1500) / 200)
    foggy = truth.counts + rng.poisson(10 * fog / fog.sum(), truth.counts.shape)
    yield Figure("fog: depths wrong, %", wrong(solve(foggy), truth.depth), high=4)
    pure = scene.albedo**6 * (scene.albedo.sum(-1) / (scene.albedo**6).sum(-1))[..., None]
    truth = scenes.simulate(scenes.Scene(scene.depth, pure), IRF, 5.7, 1.4, seed=effort.seed)
    yield Figure("pure colours: depths wrong, %", wrong(solve(truth.counts), truth.depth), high=12)
    sky = scene.depth > np.quantile(scene.depth, 0.6)
    truth = scenes.simulate(scenes.Scene(scene.depth, scene.albedo * ~sky[..., None]), IRF, 5.7, 1.4)
    empty = np.isnan(solve(truth.counts).depth.values)
    yield Figure("sky left empty, %", percent(empty[sky]), 93)
    yield Figure("surfaces kept beside it, %", percent(~empty[~sky]), 98)


def instruments(effort):
    """A scene at 20 photons, with an instrument's faults and no settings."""
    rng = effort.rng()
    depth = scenes.procedural_scene(effort.seed, (48, 48), 1, 120, 220).depth
    clean = echoes(depth, 20, 3, 400) + 0.02
    opens = np.linspace(0, 100, 48)[:, None, None]
    tail = np.exp(-np.arange(400) / 25)
    lopsided = np.fft.irfft(np.fft.rfft(clean) * np.fft.rfft(tail / tail.sum())).clip(0)
    for name, rate, reach in [
        ("an echo from the optics", clean + echoes(np.array(30.0), 100, 3, 400), 6),
        ("counts piled in the first bin", clean + 60 * (np.arange(400) == 0), 6),
        ("a record padded with zeros", np.pad(clean + 0.1, ((0, 0), (0, 0), (0, 200))), 6),
        ("a moving gate", (clean + 0.2) * (abs(np.arange(400) - opens - 150) < 150), 6),
        ("a wide pulse", echoes(depth, 100, 22, 400) + 0.02, 12),
        ("a lopsided pulse", lopsided, 12),
    ]:
        yield Figure(f"{name}: depths wrong, %", wrong(solve(rng.poisson(rate), None), depth, reach), high=5)
    row, column, tick = np.nonzero(rng.poisson(clean))
    data = lidar.reconstruct(lidar.Scan.from_photons(row, column, np.round(24.414 * tick))).data
    yield Figure("ticks rounded to whole ps: depths wrong, %", wrong(data, 24.414 * depth, 150), high=5)


def clocks(effort):
    """Uneven clocks and gains, with the pulse learned."""
    rng = effort.rng()
    depth = scenes.procedural_scene(effort.seed, (40, 40), 1, 120, 220).depth
    rebinned = np.zeros((40, 40, 400), int)
    rebinned[..., np.round(1.6 * np.arange(250)).astype(int)] = rng.poisson(
        echoes(depth / 1.6, 12, 3, 250) + 0.1
    )
    plain, offsets = echoes(depth, 12, 3, 400) + 0.02, rng.normal(0, 1, depth.shape)
    row, column, tick = np.nonzero(rng.poisson(echoes(depth, 6, 3, 400) + 0.01))
    split = np.floor(24.414 * tick + rng.random(len(tick)))
    for name, scan, truth in [
        ("ticks binned again", lidar.Scan.from_counts(rebinned), depth),
        (
            "ticks of random lengths",
            lidar.Scan.from_counts(rng.poisson(plain * rng.uniform(0.8, 1.2, 400))),
            depth,
        ),
        ("ticks split over two tags", lidar.Scan.from_photons(row, column, split), 24.414 * depth),
        ("counts times 16", lidar.Scan.from_counts(16 * rng.poisson(plain)), depth),
        (
            "fractional offsets",
            lidar.Scan.from_counts(rng.poisson(plain)).with_offsets(offsets),
            depth - offsets,
        ),
    ]:
        yield Figure(
            f"{name}: intervals that hold, %", percent(held(lidar.reconstruct(scan).data, "depth", truth)), 88
        )


def small_sensors(effort):
    """Sensors of 8 by 8 zones, with no settings."""
    rng, behind, false = effort.rng(), [], []
    depth = np.pad(np.full((4, 4), 16.0), 2, constant_values=60)
    is_wall = np.indices((8, 8))[1] < 2
    sun = np.linspace(0.005, 0.015, 8)[:, None, None] + echoes(np.full((8, 8), 40.0), 0.1 * is_wall, 1.5, 128)
    first = np.exp(sun - sun.cumsum(axis=2)) * -np.expm1(-sun)
    for _ in effort.seeds(4, 20):
        glass = echoes(np.full((8, 8), 10.0), rng.uniform(200, 400, (8, 8)), 1.5, 128)
        behind.append(wrong(solve(rng.poisson(echoes(depth, 100, 1.5, 128) + glass + 1), None), depth, 1.5))
        counts = rng.multinomial(10_000, np.dstack([first, 1 - first.sum(axis=2)]))[..., :-1]
        false.append(np.isfinite(solve(counts, None).depth.values[~is_wall]))
    yield Figure("a target four pulse widths behind glass: depths wrong, %", np.mean(behind), high=5)
    yield Figure("sunlight that piles up: empty zones with a surface, %", percent(false), high=5)


def layers_at_random(effort):
    """One or two surfaces drawn at random, broad or with tails, with `reconstruct_layers`."""
    ghosts, found = [], []
    for seed in effort.seeds(10, 60):
        rng = np.random.default_rng(seed)
        sd, signal, stray, other = np.exp(rng.uniform(np.log([1, 5, 0.5, 5]), np.log([4, 1e5, 100, 300])))
        bins, shape = int(130 * sd), tuple(rng.integers(12, 36, 2))
        near = scenes.procedural_scene(seed, shape, 1, 15 * sd, 40 * sd).depth
        far = scenes.procedural_scene(seed + 1, shape, 1, 75 * sd, 100 * sd).depth
        rate = echoes(near, signal, sd * np.exp(rng.uniform(0, 1) * (rng.random() < 0.4)), bins)
        rate += lfilter([0.03 / sd * (rng.random() < 0.4)], [1, 0.15 / sd - 1], rate)
        is_there = np.indices(shape)[1] < rng.uniform(-0.3, 1.3) * shape[1]
        counts = rng.poisson(rate + echoes(far, other * is_there, sd, bins) + stray / bins)
        pulse = lidar.gaussian_irf(2.355 * sd) if rng.random() < 0.5 else None
        depth = solve(counts, pulse, lidar.reconstruct_layers, layers=3).depth.values
        is_far = (abs(depth - far) < 4 * sd) & is_there
        ghosts.append(np.mean((np.isfinite(depth) & ~is_far & (abs(depth - near) > 6 * sd)).any(axis=0)))
        found += [is_far.any(axis=0)[is_there].mean()] if is_there.any() else []
    yield Figure("pixels with a surface that is not there, %", percent(ghosts), high=1)
    yield Figure("second surfaces found, %", percent(found), 90)


def at_random(effort):
    """Scans drawn at random, with sky, fog and hot pixels, and mostly with the pulse learned."""
    sound, shares = [], []
    for seed in effort.seeds(16, 60):
        rng = np.random.default_rng(seed)
        bins, sd, signal, stray, surface = np.exp(
            rng.uniform(np.log([150, 0.8, 4, 0.05, 0.1]), np.log([1200, 5, 400, 5, 3]))
        )
        bins, shape = int(bins), tuple(rng.integers(32, 64, 2))
        scene = scenes.procedural_scene(seed, shape, 1, 0.2 * bins, 0.2 * bins + min(0.5 * bins, 30 * sd))
        present = scene.depth <= np.quantile(scene.depth, min(surface, 1))
        fog = 0.2 + np.exp(-5 * np.arange(bins) / bins) * (rng.random() < 0.35)
        hot = rng.random(shape) < 0.02 * (rng.random() < 0.35)
        rate = echoes(scene.depth, signal * present * scene.albedo[..., 0] / scene.albedo.mean(), sd, bins)
        rate += signal * (stray * fog / fog.sum() + 20 * (1 + stray) / bins * hot[..., None])
        data = solve(rng.poisson(rate), lidar.gaussian_irf(2.355 * sd) if rng.random() < 0.3 else None)
        judged, sky = present & ~hot, ~binary_dilation(present)
        shares.append(held(data, "depth", scene.depth)[judged].mean())
        right = np.mean(abs(data.depth.values - scene.depth)[judged] < 2 * sd)
        sound.append(
            right > 0.9
            and shares[-1] > 0.85
            and np.sum(data.presence.values[sky] > 0.5) < 0.03 * max(sky.sum(), 100)
        )
    yield Figure("sound: 90 % right, 85 % of intervals hold, under 3 % false sky, %", percent(sound), 80)
    yield Figure("intervals that hold in the median scan, %", 100 * np.median(shares), 92, 98.5)


@seen
def through_foam(effort):
    """A real echo through foam, against the peak of each smoothed histogram."""
    import h5py

    with h5py.File(public("lidar/diffuse_s.mat")) as file:
        counts = file["meas"][:].astype(float)
    error = solve(counts, None).depth.values - gaussian_filter1d(counts, 8, axis=2).argmax(axis=2)
    yield Figure("within 10 bins, %", percent(abs(error - np.nanmedian(error)) < 10), 95)


@seen
def middlebury(effort):
    """Middlebury scenes, by signal and stray photons; pulse given, `allow_empty=False`, `depth_mean`."""
    rng = effort.rng()
    pulse = np.exp(-0.5 * ((np.arange(27) - 12) / 1.6875) ** 2)
    pulse /= pulse.sum()
    for signal, stray, limit, network in [(10, 2, 7, 10.5), (2, 10, 19.5, 18.2), (2, 50, 28, 23.7)]:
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


@seen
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


@seen
def two_layers(effort):
    """A real mannequin behind a screen, with `reconstruct_layers`."""
    near, far = lidar.reconstruct_layers(lidar.read(public("lidar/two_layer.mat"))).data.depth.values
    screen = loadmat(public("lidar/two_layer_obj.mat"))["T_first"]
    yield Figure("screen found, %", percent(abs(near - screen) < 50), 93)
    yield Figure("torso found, %", percent(abs(far[50:80, 35:55] - 6060) < 100), 95)


@seen
def pyramid(effort):
    """A real sensor of 3 by 3 zones, with `reconstruct_layers`. A ghost lies on its histogram's floor."""
    stored = np.load(public("lidar/tmf8820_pyramid.npz"))
    for name, pulse in {"given": stored["reference"], "learned": None}.items():
        ghosts = 0
        for frame in stored["hists"]:
            peak = solve(frame, pulse, lidar.reconstruct_layers).depth.values + (
                0 if pulse is None else pulse.argmax()
            )
            for layer, y, x in np.argwhere(np.isfinite(peak)):
                floor = np.median(frame[y, x, :9])
                around = frame[y, x].take(round(peak[layer, y, x]) + np.arange(-1, 2), mode="wrap")
                ghosts += around.mean() < floor + 4 * np.sqrt(floor)
        yield Figure(
            f"pulse {name}: ghosts for 100 zones", 100 * ghosts / stored["hists"][..., 0].size, high=1
        )


@seen
def reef(effort):
    """ICESat-2 over a reef, in columns of 5 m, with `reconstruct_layers`, against NOAA's survey."""
    along, height, ground = (
        np.load(public("lidar/coast.npz"))[name] for name in ("along", "height", "ground")
    )
    data = lidar.reconstruct_layers(lidar.Scan.from_profile(along, height, spacing=5)).data
    found, sea = data.height.values[:, 0], -43.77
    floor = np.interp(data.along, along, ground)
    seems = np.where(floor < sea, sea - (sea - floor) / 0.746, floor)  # Light is slower in water.
    column = (along // 5 - along.min() // 5).astype(int)
    photons = np.convolve(np.bincount(column, abs(height - seems[column]) < 1.5), np.ones(4), "same")
    is_visible = (sea - 20 < floor) & (floor < sea - 1.5) & (photons >= 4)
    is_false = ((found > sea + 3) & (floor < sea)) | ((found < seems - 4) & (floor > sea - 20))
    is_false |= (found < sea - 3) & (found > seems + 4) & (floor < sea - 20)
    yield Figure("columns with a ghost, %", percent(is_false.any(axis=0)), high=1)
    yield Figure(
        "the visible floor within 1.3 m, %", percent((abs(found - seems) < 1.3).any(axis=0)[is_visible]), 93
    )


CASES = [operating_points, faults, instruments, clocks, small_sensors, at_random, layers_at_random]
CASES += [middlebury, through_foam, real_face, two_layers, pyramid, reef]
