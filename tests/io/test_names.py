"""Names in Latin-1, as old instruments and archives leave them on Linux."""

import os
import sys

import av
import edfio
import hdf5storage
import numpy as np
import pandas as pd
import ptufile
import pytest
import soundfile
import tifffile
import xarray as xr
from PIL import Image
from scipy.io import savemat

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Other systems take no such names.")
NAME = os.fsdecode(b"5 \xb5m")
WAVE = 0.5 * np.cos(0.3 * np.arange(400))
DISC = 255 * (np.hypot(*np.mgrid[-20:20, -20:20]) < 10).astype("u1")
CUBE = np.random.default_rng(0).poisson(0.02 + 5 * (np.arange(64) == 20), (6, 6, 64)).astype("u1")


def film(path):
    with av.open(path, "w") as file:
        stream = file.add_stream("ffv1", 25, width=40, height=40, pix_fmt="gray")
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(DISC, "gray")), *stream.encode()])


WRITERS = {
    "ridges decompose": {
        "wav": lambda p: soundfile.write(p, WAVE, 8000),
        "mp3": lambda p: soundfile.write(p, WAVE, 8000),
        "csv": lambda p: np.savetxt(p, WAVE),
        "xlsx": lambda p: pd.DataFrame({"x": WAVE}).to_excel(p, index=False),
        "npy": lambda p: np.save(p, np.rec.fromarrays([np.arange(400) / 250, WAVE], names="t,x")),
        "npz": lambda p: np.savez(p, x=WAVE),
        "mat": lambda p: savemat(p, {"x": WAVE}),
        "73.mat": lambda p: hdf5storage.savemat(str(p), {"x": WAVE}, store_python_metadata=False),
        "nc": lambda p: xr.Dataset({"x": ("n", WAVE)}).to_netcdf(p, engine="scipy"),
        "h5": lambda p: xr.Dataset({"x": ("n", WAVE)}).to_netcdf(p, engine="h5netcdf"),
        "edf": lambda p: edfio.Edf([edfio.EdfSignal(WAVE, 100)]).write(p),
    },
    "particles measure": {
        "png": Image.fromarray(DISC).save,
        "tif": lambda p: tifffile.imwrite(p, DISC),
        "mkv": film,
    },
    "lidar matched-filter --fwhm 2 --field-of-view 9 --bin-width 1e-10": {
        "ptu": lambda p: ptufile.imwrite(p, CUBE, global_resolution=6.4e-9, tcspc_resolution=1e-10),
    },
}


@pytest.mark.parametrize("words", WRITERS)
def test_inputs_and_outputs_named_in_latin_1(command, tmp_path, words):
    (folder := tmp_path / NAME).mkdir()
    for suffix, write in WRITERS[words].items():
        write(tmp_path / f"plain.{suffix}")
        (tmp_path / f"plain.{suffix}").rename(folder / f"{NAME}.{suffix}")
    command(*words.split(), *sorted(folder.iterdir()), folder / f"{NAME}.absent", "--out", folder / "out")
    table = pd.read_csv(folder / "out/summary.csv")
    assert table.message.isna().tolist() == [True] * len(WRITERS[words]) + [False], table.message.tolist()
    assert table.input.str.startswith("5 ?m.").all()
