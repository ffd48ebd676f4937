import numpy as np
import pytest
from scipy.special import ndtr

from unseen import InputError, lidar
from unseen.lidar.denoising.shrinkage import Blocks
from unseen.lidar.model.likelihood import _log
from unseen.lidar.simulation import observe

BINS = 600
SCAN, TRUTH = lidar.simulate((80, 72), bins=BINS, msc=8)
IRF, DEPTH, COLOUR = TRUTH.irf.values, TRUTH.depth.values, TRUTH.reflectivity.values


def cube_of(scan):
    cube = np.zeros((scan.pixels, BINS), int)
    cube[np.repeat(np.arange(scan.pixels), np.diff(scan.starts)), scan.times.astype(int)] = scan.counts
    return cube.reshape(*scan.shape, BINS)


def wrong(data, depth=DEPTH):
    return np.mean(~(abs(data.depth.values - depth) < 6))


def covered(data, name, truth):
    return np.mean((data[f"{name}_low"].values <= truth) & (truth <= data[f"{name}_high"].values))


def colour_error(data):
    return np.mean((data.reflectivity.values - COLOUR) ** 2)


@pytest.mark.parametrize("bands", [1, 2, 4, 6])
def test_intervals_hold_for_any_number_of_bands(bands):
    scan, truth = lidar.simulate((64, 64), bins=BINS, bands=bands, msc=12, seed=bands)
    data = lidar.reconstruct(scan, truth.irf).data
    assert wrong(data, truth.depth.values) < 0.03
    assert float(abs(data.depth - truth.depth).median()) < 0.6
    for name in ("depth", "reflectivity", "background"):
        assert covered(data, name, truth[name].values) > 0.9, name


def test_it_beats_the_published_method():
    ours, theirs = lidar.reconstruct(SCAN, IRF).data, lidar.stochastic_em(SCAN, IRF).data
    assert wrong(ours) < 0.5 * wrong(theirs) and colour_error(ours) < 0.7 * colour_error(theirs)


def test_threads_change_nothing(monkeypatch):
    scan, truth = lidar.simulate((120, 30), bins=300)
    results = []
    for threads in "13":
        monkeypatch.setenv("UNSEEN_THREADS", threads)
        results.append(lidar.reconstruct(scan, truth.irf))
    assert results[0] == results[1]


def test_hot_and_dead_pixels_are_bridged(rng):
    scan = observe(rng, DEPTH, 6 * COLOUR, np.full(BINS, 30 / BINS), IRF)
    cube, (hot, dead) = cube_of(scan), rng.random((2, *DEPTH.shape)) < 0.02
    cube[hot] += rng.poisson(2, (hot.sum(), BINS))
    cube[dead] = 0
    result = lidar.reconstruct(lidar.Scan.from_counts(cube), IRF)
    assert "Hot pixels" in str(result) and "Dead pixels" in str(result)
    assert (
        wrong(result.data) < wrong(lidar.reconstruct(scan, IRF).data) + 0.005
        and np.isfinite(result.data.depth.values[dead]).all()
    )
    assert np.median(abs(result.data.reflectivity.values / 6 / COLOUR - 1)[hot | dead]) < 0.15


def test_fog_is_learned(rng):
    fog = 30 * np.exp(-np.arange(BINS) / 80) / 80
    result = lidar.reconstruct(lidar.Scan.from_counts(cube_of(SCAN) + rng.poisson(fog, (80, 72, BINS))), IRF)
    flat = lidar.reconstruct(
        lidar.Scan.from_counts(cube_of(SCAN) + rng.poisson(fog.mean(), (80, 72, BINS))), IRF
    )
    assert wrong(result.data) < 2 * wrong(flat.data) < 0.06
    assert "fog" in str(result) and "fog" not in str(flat)


def test_pulses_may_wrap_around():
    result = lidar.reconstruct(lidar.Scan.from_counts(np.roll(cube_of(SCAN), 380, axis=2)), IRF)
    assert wrong(result.data, (DEPTH + 380) % BINS) < 0.03 and "wraps" in " ".join(result.diagnostics)


def test_pure_colours_are_placed_or_admitted(rng):
    pure = 8 * (COLOUR.argmax(axis=2)[..., None] == np.arange(4))
    assert (
        covered(
            lidar.reconstruct(observe(rng, DEPTH, pure, np.full(BINS, 4 / BINS), IRF), IRF).data,
            "depth",
            DEPTH,
        )
        > 0.88
    )


def test_the_sky_is_empty_and_the_rest_is_not():
    scan, truth = lidar.simulate((80, 80), bins=BINS, sky=True)
    data, sky = lidar.reconstruct(scan, truth.irf).data, np.isnan(truth.depth.values)
    assert (
        np.isnan(data.depth.values[sky]).mean() > 0.93 and np.isfinite(data.depth.values[~sky]).mean() > 0.98
    )
    assert not data.reflectivity.values[np.isnan(data.depth.values)].any()


def test_a_dim_surface_in_a_bright_scan_is_kept(rng):
    shade = np.where(np.arange(24) < 12, 3000, 15.0)[None, :, None].repeat(24, axis=0)
    data = lidar.reconstruct(
        observe(rng, np.full((24, 24), 100.3), shade, np.full(BINS, 5 / BINS), IRF[:1]), IRF[:1]
    ).data
    assert wrong(data, 100.3) == 0 and covered(data, "reflectivity", shade) > 0.88


@pytest.mark.parametrize("irf", [None, IRF])
def test_pure_background_gives_an_empty_scene(rng, irf):
    result = lidar.reconstruct(lidar.Scan.from_counts(rng.poisson(0.03, (40, 40, BINS))), irf)
    assert result.data.depth.isnull().all() and "No surface" in str(result)
    assert float(result.data.background.mean()) == pytest.approx(18, rel=0.02)


def test_a_skewed_pulse_is_learned():
    scan, truth = lidar.simulate((80, 80), bands=1, msc=6)
    data, true = lidar.reconstruct(scan).data, truth.irf.values[0]
    assert float((data.depth - truth.depth).median()) == pytest.approx(true.argmax(), abs=2)
    learned = np.interp(np.arange(len(true)) - true.argmax(), data.lag, data.irf[0], left=0, right=0)
    assert abs(learned / learned.sum() - true).sum() < 0.12


def test_two_layers_come_nearest_first_and_keep_their_numbers(rng):
    hole = np.indices(DEPTH.shape)[1] < 20
    screen = observe(rng, np.full(DEPTH.shape, 20.0), 12 * ~hole[..., None], np.full(BINS, 2 / BINS), IRF[:1])
    behind = observe(rng, DEPTH + 60, np.full((80, 72, 1), 6.0), np.full(BINS, 2 / BINS), IRF[:1])
    data = lidar.reconstruct_layers(lidar.Scan.from_counts(cube_of(screen) + cube_of(behind)), IRF[0]).data
    near, far = data.depth.values
    assert np.mean(np.where(hole, np.isnan(near), abs(near - 20) < 6)) > 0.97
    assert (
        np.mean(abs(far - DEPTH - 60)[~hole] < 6) > 0.95 and np.mean(abs(far - DEPTH - 60)[hole] < 6) > 0.95
    )
    assert np.median(data.reflectivity.values[:, ~hole, 0], axis=1) == pytest.approx([12, 6], rel=0.1)


def test_pile_up_is_undone(rng):
    pulses, rate = 400, 1.5 * np.pad(IRF[0], (100, BINS - 100 - IRF.shape[1])) + 0.3 / BINS
    first = np.exp(-np.r_[0, rate.cumsum()])
    cube = rng.multinomial(pulses, np.r_[-np.diff(first), first[-1]], (12, 12))[..., :-1]
    raw, fixed = (
        lidar.reconstruct(lidar.Scan.from_counts(cube, pulses=n), IRF[0]).data for n in (None, pulses)
    )
    assert float(raw.depth.mean()) < 99 and float(fixed.depth.mean()) == pytest.approx(100, abs=0.15)
    assert float(fixed.reflectivity.mean()) == pytest.approx(600, rel=0.03)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2)])
def test_tiny_scans(rng, shape):
    scan = observe(rng, np.full(shape, 200.0), np.full((*shape, 4), 30.0), np.full(BINS, 5 / BINS), IRF)
    assert wrong(lidar.reconstruct(scan, IRF).data, 200) == 0


def test_blocks_put_an_image_back_together(rng):
    image = rng.normal(size=(21, 30)).astype(np.float32)
    assert np.allclose(Blocks(image, np.full_like(image, 1e-9), 8).filtered(image)[0], image, atol=1e-3)


def test_the_quick_logarithm():
    for x in np.geomspace(1e-20, 1e20, 50, dtype=np.float32):
        assert _log(x) == pytest.approx(np.log(float(x)), rel=1e-6, abs=1e-6)


def wall(rng, depth=80.3, fwhm=5.0, photons=20):
    """A flat wall, timed by a clock that rounds to whole bins."""
    edges = ndtr((np.arange(201) - 0.5 - depth) / fwhm * 2.3548)
    return lidar.Scan.from_counts(
        rng.poisson(np.broadcast_to(photons, (16, 16))[..., None] * np.diff(edges) + 0.02)
    )


@pytest.mark.parametrize(("fwhm", "photons"), [(0.3, 50), (0.5, 50), (1, 50), (20, 100_000)])
def test_very_short_pulses_and_very_bright_ones(rng, fwhm, photons):
    data = lidar.reconstruct(wall(rng, fwhm=fwhm, photons=photons), lidar.gaussian_irf(fwhm)).data
    assert covered(data, "depth", 80.3) > 0.85 and abs(data.depth - 80.3).median() < 0.06


def test_an_echo_at_the_end_of_the_record_is_not_fog(rng):
    result = lidar.reconstruct(wall(rng, depth=2), lidar.gaussian_irf(5))
    assert "fog" not in str(result) and float(result.data.depth.median()) == pytest.approx(2, abs=0.6)


def test_a_glint_is_not_a_hot_pixel(rng):
    photons = np.full((16, 16), 20)
    photons[8, 8] = 400
    result = lidar.reconstruct(wall(rng, photons=photons), lidar.gaussian_irf(5))
    assert "Hot" not in str(result) and float(result.data.reflectivity[8, 8, 0]) == pytest.approx(
        400, rel=0.2
    )


def test_a_wrong_pulse_width_is_named(rng):
    scan = wall(rng, fwhm=10, photons=200)
    assert "much wider than the impulse response" in " ".join(
        lidar.reconstruct(scan, lidar.gaussian_irf(4)).diagnostics
    )
    with pytest.raises(InputError, match="not seconds"):
        lidar.reconstruct(scan, lidar.gaussian_irf(5e-10))


def test_a_pulse_is_learned_from_one_wall_with_no_background(rng):
    row, column = np.indices((16, 16)).reshape(2, -1).repeat(20, axis=1)
    data = lidar.reconstruct(lidar.Scan.from_photons(row, column, rng.normal(80.3, 2.1, len(row)))).data
    assert abs(data.depth - 80.3).max() < 1 and float(data.reflectivity.mean()) == pytest.approx(20, rel=0.1)
