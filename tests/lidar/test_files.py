import h5py
import hdf5storage
import imageio.v3 as iio
import laspy
import numpy as np
import ptufile
import pytest
from scipy.io import savemat

from unseen import InputError, lidar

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


WRITERS = {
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
    assert scan.bin_width == (pytest.approx(1e-10) if name.endswith("ptu") else None)


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith("csv")])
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
