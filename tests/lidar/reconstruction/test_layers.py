"""Several surfaces in a pixel, and none that is not there."""

import numpy as np
import pytest
from accuracy.simulators.scenes import echoes
from scipy.signal import lfilter

from unseen import lidar
from unseen.lidar.reconstruction.numbering import order_of

ROW, COLUMN = np.mgrid[:20, :24]
DEPTH = np.where(np.hypot(ROW - 10, COLUMN - 12) < 6, 60.0, 130.0) + 0.2 * COLUMN
PULSE = lidar.gaussian_irf(2.3548 * 2)


def layers_of(rng, rate, irf=PULSE, **options):
    return lidar.reconstruct_layers(lidar.Scan.from_counts(rng.poisson(rate)), irf, **options).data


@pytest.mark.parametrize("photons", [20, 2000, 200_000])
@pytest.mark.parametrize("fault", ["none", "learned", "broad", "tail"])
def test_one_surface_is_one_layer(rng, photons, fault):
    rate = echoes(DEPTH, photons, 5 if fault == "broad" else 2, 250)
    rate += (fault == "tail") * lfilter([0.02], [1, -0.94], rate)
    near, far = layers_of(rng, rate + 0.02, None if fault == "learned" else PULSE).depth.values
    assert np.mean(abs(near - DEPTH) < 6) > 0.98 and np.isfinite(far).mean() < 0.01


@pytest.mark.parametrize(("photons", "gap"), [(3, 60), (100, 14), (100, -20)])
def test_a_faint_surface_is_found_beside_a_bright_one(rng, photons, gap):
    data = layers_of(rng, echoes(DEPTH, 1000, 2, 250) + echoes(DEPTH + gap, photons, 2, 250) + 0.01, layers=3)
    faint = data.isel(layer=int(gap > 0))
    assert np.mean(abs(faint.depth.values - DEPTH - gap) < 3) > 0.93 and data.depth[2].isnull().all()
    assert float(faint.reflectivity.median()) == pytest.approx(photons, rel=0.15)


@pytest.mark.parametrize("photons", [30, 3000])
def test_a_broad_return_says_how_broad(rng, photons):
    is_broad, blur = DEPTH < 100, 4.0
    rate = np.where(is_broad[..., None], *(echoes(DEPTH, photons, sd, 250) for sd in (np.hypot(2, blur), 2)))
    data = lidar.reconstruct(lidar.Scan.from_counts(rng.poisson(rate + 0.01)), PULSE).data
    assert np.median(data.breadth.values[is_broad]) == pytest.approx(2.3548 * blur, rel=0.15)
    assert np.mean(data.breadth.values[~is_broad] == 0) > 0.85
    assert np.mean(((data.depth_low <= DEPTH) & (data.depth_high >= DEPTH)).values[is_broad]) > 0.88


def test_a_video_has_layers(rng, tmp_path):
    screen = echoes(np.full(DEPTH.shape, 20.0), 15, 2, 250) + 0.02
    scans = [
        lidar.Scan.from_counts(rng.poisson(screen + echoes(DEPTH + n, 8, 2, 250)), bin_width=1e-10)
        for n in range(3)
    ]
    film = lidar.Stack(tuple(scan.with_field_of_view(20) for scan in scans), "video")
    result = lidar.reconstruct_layers(film, PULSE)
    assert result.data.depth.dims == ("frame", "layer", "y", "x")
    assert np.mean(abs(result.data.depth.values[:, 1] - DEPTH - np.arange(3)[:, None, None]) < 3) > 0.95
    result.export(tmp_path)
    result.report(tmp_path / "report.html")
    assert (tmp_path / "depth_3_2.tif").exists()


def test_a_surface_keeps_its_number_where_it_is_alone():
    net, wall, apart = np.full((3, 1, 60), np.nan)
    net[:, :20], wall[:, :40], apart[:, 45:] = 10, 50, 90
    delay = np.array([wall, apart, net])
    ordered = np.take_along_axis(delay, order_of(delay, 1), 0)
    assert np.array_equal(ordered, [np.fmin(net, apart), wall, np.full_like(wall, np.nan)], equal_nan=True)
