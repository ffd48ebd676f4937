import struct

import h5py
import hdf5storage
import imageio.v3 as iio
import laspy
import numpy as np
import ptufile
import pytest
import sdtfile.sdtfile as sdt
import xarray as xr
from scipy.io import savemat

from unseen import InputError, lidar
from unseen.io.clouds import write_las

CUBE = np.random.default_rng(1).poisson(0.2, (5, 7, 64)).astype(np.uint8)
PHOTONS = np.argwhere(CUBE).repeat(CUBE[CUBE > 0], axis=0)
TAGS = np.empty((5, 7), object)
for place in np.ndindex(5, 7):
    TAGS[place] = np.arange(64.0).repeat(CUBE[place])


def hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(
                f"scan/{name}", data=array, dtype=h5py.vlen_dtype(float) if array.dtype == object else None
            )


def becker_hickl(path, counts=CUBE):
    """Lay out a header, a description, one measurement's settings and one block, as the format has them."""
    info = b"*IDENTIFICATION\r\n  ID : SPC Setup & Data File\r\n*END\r\n"
    header, settings, block = (
        np.zeros(1, np.dtype(kind).newbyteorder("<")).view(np.recarray)
        for kind in (sdt.FILE_HEADER, sdt.MEASURE_INFO, sdt.BLOCK_HEADER)
    )
    places = np.cumsum([header.nbytes, len(info), settings.nbytes, block.nbytes])
    header.info_offs, header.meas_desc_block_offs, header.data_block_offs, block.data_offs = places
    header.revision, header.header_valid, header.info_length = 15, 0x5555, len(info)
    header.no_of_data_blocks = header.no_of_meas_desc_blocks = settings.tac_g = 1
    header.meas_desc_block_length = settings.nbytes
    settings.scan_y, settings.scan_x, settings.adc_re, settings.tac_r = *(0, 0, *counts.shape)[-3:], 6.4e-9
    block.block_type, block.block_length = 0x61, 2 * counts.size
    path.write_bytes(
        header.tobytes() + info + settings.tobytes() + block.tobytes() + counts.astype("<u2").tobytes()
    )


def undercounted(path):
    ptufile.imwrite(path, CUBE, global_resolution=6.4e-9, tcspc_resolution=1e-10)
    content = bytearray(path.read_bytes())
    struct.pack_into("<q", content, content.index(b"TTResult_NumberOfRecords") + 40, 100)
    path.write_bytes(content)


def renamed(path):
    hdf5storage.savemat(str(path.with_suffix(".mat")), {"y": CUBE}, store_python_metadata=False)
    path.with_suffix(".mat").rename(path)


WRITERS = {
    "image.sdt": becker_hickl,
    "undercounted.ptu": undercounted,
    "matlab.h5": renamed,
    "struct.mat": lambda p: savemat(p, {"scan": {"counts": CUBE, "by": "me"}}),
    "named axes.nc": lambda p: xr.Dataset({"n": (("x", "bin", "y"), CUBE.transpose(1, 2, 0))}).to_netcdf(
        p, engine="h5netcdf"
    ),
    "cube.npy": lambda p: np.save(p, CUBE),
    "time first.npy": lambda p: np.save(p, CUBE.transpose(2, 0, 1).astype(">f4")),
    "cube.npz": lambda p: np.savez(p, counts=CUBE, gain=np.ones((5, 7))),
    "cube.mat": lambda p: savemat(p, {"y": CUBE, "n": 3}, do_compression=True),
    "cube73.mat": lambda p: hdf5storage.savemat(str(p), {"y": CUBE}, store_python_metadata=False),
    "cube.h5": lambda p: hdf5(p, counts=CUBE),
    "tags.mat": lambda p: savemat(p, {"t": TAGS}),
    "tags73.mat": lambda p: hdf5storage.savemat(str(p), {"t": TAGS}, store_python_metadata=False),
    "tags.h5": lambda p: hdf5(p, tags=TAGS),
    "list.npy": lambda p: np.save(p, PHOTONS[::-1]),
    "from one.mat": lambda p: savemat(p, {"photons": (PHOTONS + np.array([1, 1, 0])).T}),
    "vectors.npz": lambda p: np.savez(p, time=PHOTONS[:, 2], x=PHOTONS[:, 1], y=PHOTONS[:, 0]),
    "list.csv": lambda p: np.savetxt(
        p, PHOTONS[:, ::-1], "%d", ";", header="Time (ps);Column;Row", comments=""
    ),
    "image.ptu": lambda p: ptufile.imwrite(p, CUBE, global_resolution=6.4e-9, tcspc_resolution=1e-10),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_form_gives_the_same_photons(tmp_path, name):
    WRITERS[name](tmp_path / name)
    scan = lidar.read(tmp_path / name)
    cube = np.zeros((35, 64))
    np.add.at(cube, (np.repeat(np.arange(35), np.diff(scan.starts)), scan.times.astype(int)), scan.counts)
    assert scan.shape == (5, 7) and np.array_equal(cube.reshape(CUBE.shape), CUBE)
    assert scan.bin_width == (pytest.approx(1e-10) if name.endswith(("ptu", "sdt")) else None)


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("csv", "counted.ptu"))])
def test_truncated_files_are_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        lidar.read(path)


def test_nothing_is_guessed(tmp_path):
    np.savez(tmp_path / "two.npz", day=CUBE, night=CUBE[:4])
    with pytest.raises(InputError, match=r"day \(5 x 7 x 64\), night \(4 x 7 x 64\).*--variable"):
        lidar.read(tmp_path / "two.npz")
    assert lidar.read(tmp_path / "two.npz", variable="night").shape == (4, 7)
    np.save(tmp_path / "odd.npy", np.ones((10, 12, 14)))
    with pytest.raises(InputError, match="--axes"):
        lidar.read(tmp_path / "odd.npy")
    assert lidar.read(tmp_path / "odd.npy", axes="xty").shape == (14, 10)


def test_a_ptu_with_two_channels_asks_which(tmp_path):
    both = np.stack([CUBE, 0 * CUBE, 2 * CUBE], axis=2)
    ptufile.imwrite(tmp_path / "a.ptu", both, global_resolution=6.4e-9, tcspc_resolution=1e-10)
    with pytest.raises(InputError, match=r"channel0.*channel2"):
        lidar.read(tmp_path / "a.ptu")
    assert lidar.read(tmp_path / "a.ptu", variable="channel2").counts.sum() == 2 * CUBE.sum()


def test_pickles_are_never_opened(tmp_path):
    np.save(tmp_path / "tags.npy", TAGS)
    with pytest.raises(InputError, match="pickled"):
        lidar.read(tmp_path / "tags.npy")


def test_a_flat_wall_exports_as_a_flat_cloud(tmp_path, rng):
    y, x = np.mgrid[-9.5:10, -14.5:15] * 2 * np.tan(np.radians(20)) / 30
    delay = 2 * 3.0 * np.sqrt(1 + x**2 + y**2) / 299_792_458 / 1e-10
    row, column = np.indices(delay.shape).reshape(2, -1).repeat(200, axis=1)
    scan = lidar.Scan.from_photons(row, column, rng.normal(delay[row, column], 3), bin_width=1e-10)
    result = lidar.reconstruct(scan.with_field_of_view(40), lidar.gaussian_irf(7.06))
    result.export(tmp_path)
    cloud = laspy.read(tmp_path / "points.las")
    assert len(cloud) == 600 and abs(np.array(cloud.y) - 3).max() < 0.015
    assert cloud.x[0] == pytest.approx(3 * x[0, 0], abs=0.01) and cloud.z[0] > 0
    assert np.array_equal(iio.imread(tmp_path / "depth.tif"), result.data.depth.astype(np.float32))
    assert iio.imread(tmp_path / "colour.png").shape == (20, 30, 3)


DEPTH = 20 + 10 * (np.arange(48) > 20) + np.arange(64)[:, None] // 8


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1)])
def test_the_photons_tell_which_axis_is_time(tmp_path, rng, order):
    cube = rng.poisson(0.3 * np.exp(-((np.arange(64) - DEPTH[..., None]) ** 2) / 8) + 0.02)
    np.save(tmp_path / "a.npy", cube.transpose(order))
    np.testing.assert_array_equal(lidar.read(tmp_path / "a.npy").times, lidar.Scan.from_counts(cube).times)


@pytest.mark.parametrize("nothing", [0, 4095])
@pytest.mark.parametrize("share_echo", [0.2, 0.9])
def test_frames_of_arrival_times_are_not_counts(tmp_path, rng, nothing, share_echo):
    shape = (300, *DEPTH.shape)
    times = np.where(
        rng.random(shape) < share_echo, rng.normal(10 * DEPTH, 2, shape), rng.integers(1, 999, shape)
    )
    seen = rng.random(shape) < 0.4
    np.save(tmp_path / "a.npy", np.where(seen, times, nothing).astype("u2"))
    with pytest.raises(InputError, match="--axes fyx"):
        lidar.read(tmp_path / "a.npy")
    scan = lidar.read(tmp_path / "a.npy", axes="fyx")
    np.testing.assert_array_equal(np.diff(scan.starts), seen.sum(axis=0).ravel())


def test_a_period_longer_than_the_counter(tmp_path):
    ptufile.imwrite(tmp_path / "a.ptu", CUBE, 1e-6, 16e-12, record_type=ptufile.PtuRecordType.GenericT3)
    assert lidar.read(tmp_path / "a.ptu").counts.sum() == CUBE.sum()


def test_a_response_keeps_its_own_clock(tmp_path):
    times = 0.0244 * np.arange(-30, 31)
    rows = np.column_stack([times.round(3), np.exp(-((times / 0.1) ** 2) / 2)])
    np.savetxt(tmp_path / "irf.csv", rows, delimiter=",", header="time_ns,counts", comments="")
    irf = lidar.read_irf(tmp_path / "irf.csv")
    cube = np.round(50 * np.exp(-((np.arange(128) - DEPTH[:8, :8, None]) ** 2) / 8))
    found = lidar.matched_filter(lidar.Scan.from_counts(cube, bin_width=50e-12), irf)
    assert found.data.depth.values == pytest.approx(DEPTH[:8, :8], abs=0.5)
    with pytest.raises(InputError, match="--bin-width"):
        lidar.reconstruct(lidar.Scan.from_counts(cube), irf)


def test_a_cloud_numbers_its_returns_and_states_its_frame(tmp_path):
    points = np.array([[0, 5, 0], [1, 2, 0], [0, 3, 0.0]])
    write_las(tmp_path / "a.las", points, np.ones((3, 3)), np.array([4, 7, 4]), {})
    cloud = laspy.read(tmp_path / "a.las")
    assert (list(cloud.return_number), list(cloud.number_of_returns)) == ([2, 1, 1], [2, 1, 2])
    assert cloud.header.global_encoding.wkt and cloud.header.vlrs.get_by_id("LASF_Projection", [2112])


@pytest.mark.parametrize("is_image", [True, False])
def test_a_response_from_becker_and_hickl(tmp_path, is_image):
    curve = np.round(1000 * np.exp(-0.5 * ((np.arange(64) - 20) / 2) ** 2))
    becker_hickl(tmp_path / "a.sdt", np.tile(curve, (2, 3, 1)) if is_image else curve)
    irf = lidar.read_irf(tmp_path / "a.sdt")
    assert irf.spacing == pytest.approx(1e-10) and irf.samples[0] == pytest.approx(curve / curve.sum())


@pytest.mark.parametrize("delimiter", ["\t", ",", ";", "   "])
@pytest.mark.parametrize("rule", [["--------", "------"], ["=" * 20], ["-", "-"]])
def test_a_response_with_a_rule_under_its_header(tmp_path, delimiter, rule):
    curve = np.round(1000 * np.exp(-0.5 * ((np.arange(64) - 20) / 2) ** 2))
    rows = [["time(ns)", "counts"], rule, *([f"{n / 20}", f"{c:g}"] for n, c in enumerate(curve))]
    (tmp_path / "a.txt").write_text("\n".join(map(delimiter.join, rows)))
    irf = lidar.read_irf(tmp_path / "a.txt")
    assert irf.spacing * irf.unit_seconds == pytest.approx(5e-11)
    assert irf.samples[0] == pytest.approx(curve / curve.sum())
