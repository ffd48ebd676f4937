"""What real instruments do to a scan, each on a cube whose truth is known."""

import numpy as np
import ptufile
import pytest
from scipy.io import savemat
from scipy.sparse import csc_matrix
from scipy.special import ndtr

from unseen import InputError, lidar

BINS, SD = 200, 2.0
ROW, COLUMN = np.mgrid[:32, :36]
DEPTH = np.where(np.hypot(ROW - 16, COLUMN - 18) < 9, 80.0, 120.0) + 0.13 * COLUMN
PULSE = lidar.gaussian_irf(2.3548 * SD)
FOG = 0.2 + np.exp(-5 * np.arange(BINS) / BINS)


def echoes(depth=DEPTH, photons=20.0, sd=SD):
    below = ndtr((np.arange(BINS + 1) - 0.5 - depth[..., None]) / sd)
    return np.asarray(photons)[..., None] * np.diff(below)


def solve(rng, rate, irf=PULSE, **options):
    return lidar.reconstruct(lidar.Scan.from_counts(rng.poisson(rate)), irf, **options)


def right(data, depth=DEPTH):
    return np.mean(abs(data.depth.values - depth) < SD)


def holds(data, depth=DEPTH):
    return np.mean((data.depth_low <= depth) & (depth <= data.depth_high))


def codes(result):
    return {said.code for said in result.diagnostics}


@pytest.mark.parametrize("stray", [0.05, 8 * FOG], ids=["level", "fog"])
def test_sky_stays_empty_among_hot_pixels(rng, stray):
    target, hot = DEPTH < 100, rng.random(DEPTH.shape) < 0.02
    data = solve(rng, echoes(photons=100.0 * target) + stray + 50 * hot[..., None]).data
    assert np.mean(data.presence.values[~target] > 0.5) < 0.03
    assert np.mean(abs(data.depth.values - DEPTH)[target & ~hot] < SD) > 0.97
    assert np.mean((data.bad_pixel.values == 1) == hot) > 0.995


def test_an_echo_from_the_optics_is_set_aside_unless_gated_in(rng):
    rate = echoes() + echoes(np.full(DEPTH.shape, 20.0), 60) + 0.02
    result = solve(rng, rate)
    assert right(result.data) > 0.97 and "fixed-echo" in codes(result)
    assert right(solve(rng, rate, gate=(0, 50)).data, 20) > 0.97


@pytest.mark.parametrize("gap", [4, 10])
def test_a_target_close_behind_glass_is_measured(rng, gap):
    depth = np.where(DEPTH < 100, 20 + gap * SD, DEPTH)
    glass = echoes(np.full(DEPTH.shape, 20.0), rng.uniform(200, 400, DEPTH.shape))
    data = solve(rng, echoes(depth, 100) + glass + 1).data
    assert right(data, depth) > 0.97 and holds(data, depth) > 0.88
    assert np.median(data.reflectivity.values[DEPTH < 100]) == pytest.approx(100, rel=0.1)


def test_a_moving_gate_adds_no_photons_and_no_surfaces(rng):
    is_open = abs(np.arange(BINS) - 75 - 1.5 * ROW[..., None]) < 70
    cube = rng.poisson((echoes(photons=20 * (DEPTH < 100)) + 0.3) * is_open)
    result = lidar.reconstruct(lidar.Scan.from_counts(cube), PULSE)
    data = result.data
    assert "moving-gate" in codes(result)
    assert np.mean(np.isfinite(data.depth.values) == (DEPTH < 100)) > 0.99
    fitted = data.background.sum() + data.reflectivity.sum()
    assert float(fitted) == pytest.approx(cube.sum(), rel=0.02)
    assert float(data.histogram.sum() * (data.time[1] - data.time[0])) == pytest.approx(cube.sum(), rel=0.005)


@pytest.mark.parametrize("pattern", ["rebinned", "alternating", "random"])
def test_an_uneven_clock_biases_no_depth(rng, pattern):
    lengths = {
        "rebinned": np.isin(np.arange(BINS), np.round(1.6 * np.arange(BINS))) * 1.6,
        "alternating": np.resize([0.5, 1.5], BINS),
        "random": rng.uniform(0.6, 1.4, BINS),
    }[pattern]
    result = solve(rng, (echoes(photons=30, sd=4) + 0.1) * lengths, None)
    assert "uneven-clock" in codes(result) and right(result.data) > 0.97 and holds(result.data) > 0.88
    assert "uneven-clock" not in codes(solve(rng, echoes(photons=3000, sd=4) + 10, None))


@pytest.mark.parametrize("depth", [DEPTH, np.full(DEPTH.shape, 100.0)], ids=["scene", "wall"])
def test_ticks_split_over_two_tags_are_no_pulse_and_no_echo(rng, depth):
    row, column, tick = np.nonzero(rng.poisson(echoes(depth, 8, 4) + 0.01))
    tags = np.floor(24.414 * tick + rng.random(len(tick)))
    result = lidar.reconstruct(lidar.Scan.from_photons(row, column, tags))
    assert "fixed-echo" not in codes(result) and np.mean(abs(result.data.depth / 24.414 - depth) < 4) > 0.97


@pytest.mark.parametrize(("gain", "stray"), [(16, 0.02), (2.7, 30)])
def test_whole_counts_with_a_gain_are_brought_back_to_photons(rng, gain, stray):
    cube = rng.poisson(echoes() + stray)
    assert lidar.Scan.from_counts(np.round(gain * cube)).counts.sum() == pytest.approx(cube.sum(), rel=0.05)
    assert lidar.Scan.from_counts(cube).counts.sum() == cube.sum()


def test_sunlight_shows_its_own_pile_up(rng):
    wall = COLUMN[:8, :8] < 2
    rate = 0.002 * (2 + ROW[:8, :8, None]) + echoes(np.full((8, 8), 40.0), 0.1 * wall)
    first = np.exp(rate - rate.cumsum(axis=2)) * -np.expm1(-rate)
    cube = rng.multinomial(10_000, np.dstack([first, 1 - first.sum(axis=2)]))[..., :-1]
    result = lidar.reconstruct(lidar.Scan.from_counts(cube))
    assert "pile-up" in codes(result) and np.mean(np.isfinite(result.data.depth.values) == wall) > 0.95
    assert np.median(result.data.reflectivity.values[wall]) == pytest.approx(1000, rel=0.1)
    assert "pile-up" not in codes(solve(rng, (1 + ROW[..., None]) * FOG + echoes()))


def test_fractional_offsets_do_not_pass_for_a_narrow_pulse(rng):
    offsets = rng.normal(0, 1, DEPTH.shape)
    scan = lidar.Scan.from_counts(rng.poisson(echoes(DEPTH + offsets) + 0.02)).with_offsets(offsets)
    data = lidar.reconstruct(scan).data
    assert right(data) > 0.97 and holds(data) > 0.88


def test_a_pulse_cut_off_by_the_gate_is_not_biased(rng):
    wall = np.full(DEPTH.shape, 150.0)
    assert abs(solve(rng, echoes(wall, 60) + 0.02, gate=(100, 151)).data.depth.median() - 150) < 0.3


def test_a_narrow_learned_pulse_draws_no_depth_to_whole_bins(rng):
    data = solve(rng, echoes(photons=200, sd=0.8) + 0.05, None).data
    assert holds(data) > 0.88


def test_a_pulse_of_the_wrong_width_widens_the_intervals(rng):
    assert "misfit" not in codes(solve(rng, echoes(photons=100) + 0.02))
    assert "misfit" in codes(solve(rng, echoes(photons=100, sd=2 * SD) + 0.02))


def test_a_response_is_taken_as_it_was_measured(rng):
    measured = rng.normal(echoes(np.array(30.0), 1e4) + 20, 5) - 18  # It has a floor, and negative samples.
    data = solve(rng, echoes() + 0.02, measured).data
    assert right(data, DEPTH - 30) > 0.97 and data.reflectivity.mean() == pytest.approx(20, 0.05)


def test_offsets_time_zero_and_bad_pixels_come_from_files(rng, tmp_path):
    offsets, bad = rng.uniform(-15, 15, DEPTH.shape), rng.random(DEPTH.shape) < 0.03
    np.save(tmp_path / "cube.npy", rng.poisson(echoes(DEPTH + offsets + 40 * bad) + 0.02))
    np.savetxt(tmp_path / "offsets.csv", offsets, delimiter=",")
    np.save(tmp_path / "bad.npy", bad)
    maps = {"offsets": tmp_path / "offsets.csv", "bad_pixels": tmp_path / "bad.npy"}
    data = lidar.reconstruct(lidar.read(tmp_path / "cube.npy", time_zero=50, **maps), PULSE).data
    assert right(data, DEPTH - 50) > 0.97 and np.array_equal(data.bad_pixel == 3, bad)


def test_wavelengths_share_their_depth(rng, tmp_path):
    np.save(tmp_path / "cube.npy", rng.poisson([echoes(photons=n) + 0.01 for n in (1, 3, 9)]))
    data = lidar.reconstruct(lidar.read(tmp_path / "cube.npy", axes="wyxt"), PULSE).data
    assert right(data) > 0.97
    assert data.reflectivity.mean(["y", "x"]).values == pytest.approx([1, 3, 9], 0.1)


def test_each_frame_of_a_video_helps_the_next(rng, tmp_path):
    np.save(tmp_path / "film.npy", rng.poisson([echoes(photons=0.6) + 0.1] * 4))
    film = lidar.read(tmp_path / "film.npy", axes="vyxt")
    result = lidar.reconstruct(film, PULSE, allow_empty=False)
    alone = [lidar.reconstruct(scan, PULSE, allow_empty=False).data for scan in film.scans[1:]]
    assert right(result.data.isel(frame=slice(1, None))) > np.mean([right(data) for data in alone])
    result.export(tmp_path / "out")
    result.report(tmp_path / "report.html")


def test_a_sparse_matrix_of_histograms_is_a_line_or_is_folded(rng, tmp_path):
    cube = rng.poisson(echoes() + 0.02)
    savemat(tmp_path / "sparse.mat", {"counts": csc_matrix(cube.reshape(-1, BINS).astype(float))})
    assert lidar.read(tmp_path / "sparse.mat", axes="xt").shape == (1, DEPTH.size)
    assert np.array_equal(lidar.read(tmp_path / "sparse.mat", shape=DEPTH.shape).totals, cube.sum(axis=2))
    with pytest.raises(InputError, match="--axes xt"):
        lidar.read(tmp_path / "sparse.mat")


def test_scaled_histograms_are_brought_back_to_photons(rng):
    cube = rng.poisson(echoes() + 0.02)
    scan = lidar.Scan.from_counts(0.37 * cube)
    assert scan.counts.sum() == pytest.approx(cube.sum(), 0.01) and "0.37" in scan.notes[0]


def test_pile_up_is_undone_on_time_tags(rng):
    pulses, rate = 400, echoes(np.full((6, 6), 100.0), 2.0)
    arrivals = rng.poisson(rate[:, :, None], (6, 6, pulses, BINS)) > 0
    row, column, _ = np.nonzero(seen := arrivals.any(axis=3))
    scan = lidar.Scan.from_photons(row, column, arrivals.argmax(axis=3)[seen])
    corrected = scan.without_pile_up(pulses)
    assert scan.times.mean() < 99.2
    assert np.average(corrected.times, weights=corrected.counts) == pytest.approx(100, abs=0.1)


def test_a_ptu_gives_a_response_or_a_scan_without_markers(rng, tmp_path):
    cube, path = rng.poisson(echoes(np.full((2, 3), 30.0), 500)).astype("u2"), tmp_path / "point.ptu"
    ptufile.imwrite(path, cube, global_resolution=2e-8, tcspc_resolution=1e-10)
    content = bytearray(path.read_bytes())
    content[content.index(b"Measurement_SubMode") + 40] = 1  # A point, and no image.
    path.write_bytes(content)
    irf = lidar.read_irf(path).in_unit_of(2e-10)
    assert irf.lags @ irf.samples[0] == pytest.approx(15, abs=0.1)
    assert lidar.read(path, shape=(1, 2)).counts.sum() == cube.sum()
    with pytest.raises(InputError, match="--shape"):
        lidar.read(path)


def test_the_simulator_draws_fog_and_echoes():
    scan, truth = lidar.simulate((48, 48), bins=600, bands=1, msc=20, fog=True, echo=30, sky=True)
    result = lidar.reconstruct(scan, truth.irf)
    assert {"fixed-echo", "background-varies"} <= codes(result)
    assert np.mean(np.isfinite(result.data.depth) == np.isfinite(truth.depth)) > 0.95


@pytest.mark.parametrize(("dark", "photons"), [(0, 0), (0, 2), (2, 0)])
def test_a_dark_frame_of_a_video_is_empty_and_spoils_no_other(rng, tmp_path, dark, photons):
    film = rng.poisson([echoes() + 0.02] * 3)
    film[dark] = 0
    film[dark, 0, :photons, 1] = 1
    np.save(tmp_path / "film.npy", film)
    result = lidar.reconstruct(lidar.read(tmp_path / "film.npy", axes="vyxt"), gate=(3, BINS))
    assert result.data.depth[dark].isnull().all() and right(result.data.drop_isel(frame=dark)) > 0.95
    assert [said.code for said in result.diagnostics if said.level == "warning"] == ["no-surface"]
    result.export(tmp_path / "out")
    result.report(tmp_path / "report.html")
