import av
import edfio
import h5py
import matio
import numpy as np
import pandas as pd
import pytest
import soundfile
import xarray as xr
from scipy.io import savemat

from unseen import InputError, ridges

STEREO = 0.4 * np.cos(2 * np.pi * np.arange(16_000)[:, None] * [440, 1000] / 16_000)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_sound(tmp_path, suffix):
    soundfile.write(path := tmp_path / f"a.{suffix}", STEREO, 16_000)
    recording = ridges.read(path, channel=1, start=0.25, stop=0.75)
    assert (recording.rate, recording.start) == (16_000, 0.25)
    assert ridges.rqf(STEREO[4000:12_000, 1], recording.samples) > 15


def test_a_truncated_wav_is_refused(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", STEREO, 16_000)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match="truncated"):
        ridges.read(path)


def test_a_matlab_file_gives_its_rate_and_channels(tmp_path):
    savemat(tmp_path / "a.mat", {"sig": STEREO.T, "Fs": 16_000})
    recording = ridges.read(tmp_path / "a.mat")
    assert recording.rate == 16_000 and np.array_equal(recording.samples, STEREO)
    with pytest.raises(InputError, match="--channel"):
        ridges.decompose(recording)


def test_exports_hold_the_modes(tmp_path):
    np.save(tmp_path / "a.npy", STEREO[:600].sum(axis=1))
    assert "cycles per sample" in ridges.decompose(ridges.read(tmp_path / "a.npy")).diagnostics[0]
    ridges.decompose(ridges.read(tmp_path / "a.npy", rate=16_000)).export(tmp_path)
    sound, rate = soundfile.read(tmp_path / "mode_2.wav")
    assert rate == 16_000 and ridges.rqf(STEREO[:600, 1], sound) > 50
    assert "frequency (Hz)" in (tmp_path / "tracks.csv").read_text(encoding="utf-8")


def test_an_array_of_times_keeps_its_unit(tmp_path):
    np.savez(tmp_path / "a.npz", x=STEREO[:100, 0], time_ms=2.0 * np.arange(100))
    assert ridges.read(tmp_path / "a.npz").rate == 500


class Pipe:
    """A file that cannot seek, so that an encoder cannot go back to state the length."""

    def __init__(self, file):
        self.write = file.write


@pytest.mark.parametrize("kind", ["flac", "mp3"])
def test_sound_written_through_a_pipe(tmp_path, rng, kind):
    sound = np.r_[0.3 * rng.standard_normal(16_000), np.zeros(48_000)].astype("f4")
    with (tmp_path / f"a.{kind}").open("wb") as file, av.open(Pipe(file), "w", format=kind) as container:
        stream = container.add_stream(
            kind, 16_000, layout="mono", options={"abr": "1"} if kind == "mp3" else {}
        )
        frame = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
        frame.rate = 16_000
        container.mux([*stream.encode(frame), *stream.encode()])
    whole = ridges.read(tmp_path / f"a.{kind}")
    assert len(whole) == pytest.approx(64_000, abs=2000)
    np.testing.assert_array_equal(
        ridges.read(tmp_path / f"a.{kind}", start=0.5).samples, whole.samples[8000:]
    )


def test_an_mp3_with_cover_art(tmp_path):
    soundfile.write(path := tmp_path / "a.mp3", STEREO, 16_000)
    plain = ridges.read(path).samples
    path.write_bytes(b"ID3\3\0\0\0\x10\0\0" + bytes(16 * 128**2) + path.read_bytes())
    np.testing.assert_array_equal(ridges.read(path).samples, plain)


WAVE = STEREO[:200, 0]
DATES = pd.date_range("2020", periods=200, freq="4ms").as_unit("ns")
PACKED = {"x": {"dtype": "i2", "scale_factor": 2e-5, "add_offset": 0.1, "_FillValue": -32768}}


def with_attribute(path, holder, name, value):
    with h5py.File(path, "w") as file:
        file["run/x"] = WAVE
        file[holder].attrs[name] = value


WRITERS = {
    "struct.mat": lambda p: savemat(p, {"rec": {"x": WAVE, "fs": 250}, "rate": 3, "title": "Run 7"}),
    "struct73.mat": lambda p: matio.save_to_mat(p, {"rec": {"x": WAVE, "fs": np.array([[250.0]])}}, "v7.3"),
    "table.mat": lambda p: matio.save_to_mat(p, {"log": pd.DataFrame({"when": DATES, "x": WAVE})}, "v7"),
    "string.mat": lambda p: matio.save_to_mat(
        p, {"x": WAVE, "fs": np.array([[250.0]]), "by": np.array([["me"]], np.dtypes.StringDType())}, "v7"
    ),
    "own attribute.h5": lambda p: with_attribute(p, "run/x", "fs", 250),
    "group's attribute.h5": lambda p: with_attribute(p, "/", "sample_rate_kHz", 0.25),
    "dates.npz": lambda p: np.savez(p, x=WAVE, when=DATES.values),
    "records.npy": lambda p: np.save(p, np.rec.fromarrays([np.arange(200) / 250, WAVE], names="t,x")),
    "packed.nc": lambda p: xr.Dataset({"x": ("n", WAVE)}, {"n": DATES}).to_netcdf(
        p, engine="h5netcdf", encoding=PACKED
    ),
    "classic.nc": lambda p: xr.Dataset({"x": ("time", WAVE)}, {"time": DATES}).to_netcdf(
        p, engine="scipy", encoding=PACKED
    ),
    "a.edf": lambda p: edfio.Edf([edfio.EdfSignal(WAVE, 250)], data_record_duration=0.4).write(p),
    "a.bdf": lambda p: edfio.Bdf([edfio.BdfSignal(WAVE, 250)], data_record_duration=0.4).write(p),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_container_gives_the_signal_and_its_rate(tmp_path, name):
    WRITERS[name](tmp_path / name)
    recording = ridges.read(tmp_path / name)
    assert recording.rate == pytest.approx(250, rel=1e-5) and recording.samples == pytest.approx(
        WAVE, abs=2e-5
    )


def test_named_axes_and_fill_values(tmp_path):
    samples = np.where(np.arange(40) == 9, np.nan, np.ones((50, 1)) * WAVE[:40]).T
    xr.Dataset({"x": (("time", "sensor"), samples)}).to_netcdf(
        tmp_path / "a.nc", engine="h5netcdf", encoding=PACKED
    )
    assert ridges.read(tmp_path / "a.nc").samples == pytest.approx(samples, abs=2e-5, nan_ok=True)


def test_rates_that_disagree_are_refused_and_the_choice_is_recorded(tmp_path):
    savemat(path := tmp_path / "a.mat", {"rate": 25, "sr": 250, "a": {"x": STEREO[:200]}, "y": WAVE})
    with pytest.raises(InputError, match="--rate"):
        ridges.read(path, variable="y")
    notes = ridges.decompose(ridges.read(path, variable="a.x", channel=1, rate=250)).diagnostics
    assert {"Read the variable a/x.", "Read channel 1."} <= set(notes)


def test_edf_signals_at_several_rates(tmp_path):
    signals = [edfio.EdfSignal(WAVE, 100, label="EEG"), edfio.EdfSignal(WAVE[:50], 25, label="Breath")]
    edfio.Edf(signals).write(path := tmp_path / "a.edf")
    with pytest.raises(InputError, match=r"EEG at 100 Hz, Breath at 25 Hz.*--channel"):
        ridges.read(path)
    assert ridges.read(path, channel="breath").rate == 25
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="truncated"):
        ridges.read(path, channel=0)
