"""Each file declares far more than the limit. It is read under caps that unpacking it would break."""

import struct
import subprocess
import sys
import zipfile
import zlib

import h5py
import numpy as np
import pytest

from unseen import InputError, particles
from unseen.core.limits import LIMITS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's.")
CAPPED = """
import resource, sys
from unseen import InputError, lidar, particles, ridges
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for instrument, path in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        globals()[instrument].read(path)
    except InputError as error:
        print(error)
"""


def hollow_hdf5(path, shape):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", shape, "f8", chunks=True)


def overstated_zip(path, member, size):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, "x")
        archive.filelist[0].file_size = size


def hollow_png(path, side):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"") + chunk(b"IEND", b"")
    )


def sparse_text(path, size):
    with path.open("wb") as file:
        file.truncate(size)


CASES = {
    "pixels.h5": ("lidar", lambda p: hollow_hdf5(p, (5000, 5000, 10_000)), "pixels in a scan"),
    "bins.h5": ("lidar", lambda p: hollow_hdf5(p, (2, 2, 10**8)), "bins"),
    "photons.h5": ("lidar", lambda p: hollow_hdf5(p, (10**9, 3)), "photons"),
    "bytes.h5": ("lidar", lambda p: hollow_hdf5(p, (2000, 2000, 4000)), "bytes when unpacked"),
    "samples.h5": ("ridges", lambda p: hollow_hdf5(p, (10**10,)), "samples"),
    "bomb.npz": ("lidar", lambda p: overstated_zip(p, "a.npy", 10**11), "bytes when unpacked"),
    "bomb.xlsx": ("particles", lambda p: overstated_zip(p, "xl/workbook.xml", 10**11), "bytes of text"),
    "huge.csv": ("particles", lambda p: sparse_text(p, 3 * 10**9), "bytes of text"),
    "frame.png": ("particles", lambda p: hollow_png(p, 100_000), "pixels"),
    "far.npy": ("lidar", lambda p: np.save(p, [[0, 0, 5e9], [1e6, 1e6, 9e9]] * 3), "pixels in a scan"),
    "gap.csv": ("ridges", lambda p: p.write_text("t,x\n0,1\n1,2\n2,1\n3,2\n1e12,1\n"), "samples"),
}


def test_input_past_a_limit_is_refused_before_it_is_allocated(tmp_path):
    words = []
    for name, (instrument, write, _) in CASES.items():
        write(tmp_path / name)
        words += [instrument, tmp_path / name]
    done = subprocess.run([sys.executable, "-c", CAPPED, *words], capture_output=True, text=True, check=True)
    for message, (name, (_, _, what)) in zip(done.stdout.splitlines(), CASES.items(), strict=True):
        assert message.startswith(name) and what in message and "limit" in message


def test_too_many_rows(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "rows", 5)
    (tmp_path / "t.csv").write_text("Major,Minor\n" + "2,1\n" * 9)
    with pytest.raises(InputError, match="10 rows"):
        particles.read(tmp_path / "t.csv")
