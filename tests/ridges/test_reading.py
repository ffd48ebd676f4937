import av
import edfio
import h5py
import matio
import netCDF4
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


@pytest.mark.parametrize("suffix", ["w64", "rf64", "au", "caf", "aiff", "flac", "ogg", "opus", "mp3"])
@pytest.mark.parametrize("share", [0.5, 0.98])
def test_every_kind_of_sound_that_was_cut_short(tmp_path, rng, suffix, share):
    kind = {"format": "OGG", "subtype": "OPUS"} if suffix == "opus" else {}
    soundfile.write(path := tmp_path / f"a.{suffix}", rng.normal(0, 0.1, 50_000), 16_000, **kind)
    assert len(ridges.read(path)) == 50_000
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        ridges.read(path)


def with_guano(path, samples, rate, fields):
    soundfile.write(path, samples, rate, "FLOAT")
    text = f"GUANO|Version: 1.0\nNote: TE: 5\n{fields}".encode().ljust(100)
    body = path.read_bytes()[8:] + b"guan" + len(text).to_bytes(4, "little") + text
    path.write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)
    return path


@pytest.mark.parametrize(
    ("fields", "rate", "levels"),
    [
        ("TE: 10\nSamplerate: 384000", 384_000, ["note"]),
        ("TE:\t10", 384_000, ["note"]),
        ("TE: 1\nSamplerate: 38400", 38_400, []),
        ("TE:", 38_400, []),
        ("TE: 10\nSamplerate: 38400", 38_400, ["warning"]),
    ],
)
def test_time_expansion_is_undone(tmp_path, fields, rate, levels):
    recording = ridges.read(with_guano(tmp_path / "a.wav", STEREO, 38_400, fields), start=0.01)
    assert (recording.rate, len(recording)) == (rate, 16_000 - rate // 100)
    assert [said.level for said in recording.notes] == levels


def test_guano_that_contradicts_the_header(tmp_path):
    path = with_guano(tmp_path / "a.wav", STEREO, 38_400, "Samplerate: 500000")
    with pytest.raises(InputError, match="--rate"):
        ridges.read(path)
    assert ridges.read(path, rate=5e5).rate == 5e5


@pytest.mark.parametrize("options", [{"channel": 1, "start": 0.05}, {}, {"rate": 8000, "start": 1}])
def test_raven_and_audacity_get_the_files_own_clock_and_channel(tmp_path, rng, options):
    sound = rng.normal(0, 0.01, (48_000, 2))
    sound[20_000:24_000, 1] += 0.5 * np.sin(2 * np.pi * np.arange(4000) / 8)
    recording = ridges.read(with_guano(tmp_path / "a.wav", sound, 16_000, "TE: 10"), **options)
    ridges.events(recording).export(tmp_path)
    (row,) = pd.read_csv(tmp_path / "raven.selections.txt", sep="\t").to_dict("records")
    assert (row["Begin Time (s)"], row["End Time (s)"]) == pytest.approx((1.25, 1.5), abs=0.04)
    assert row["Channel"] == 2 and row["Low Freq (Hz)"] == pytest.approx(2000, abs=50)
    assert float((tmp_path / "audacity_labels.txt").read_text().split()[0]) == row["Begin Time (s)"]


@pytest.mark.parametrize(
    ("name", "rate"),
    [("fs_mHz", 2e-3), ("fs_MHz", 2e6), ("fs_mhz", 2e6), ("fs (GHz)", 2e9), ("fs [kS/s]", 2e3)],
)
def test_the_unit_of_a_rate(tmp_path, name, rate):
    with_attribute(tmp_path / "a.h5", "/", name, 2)
    assert ridges.read(tmp_path / "a.h5").rate == rate


def test_a_rate_in_an_unknown_unit(tmp_path):
    with_attribute(tmp_path / "a.h5", "/", "fs (per fortnight)", 2)
    with pytest.raises(InputError, match="--rate"):
        ridges.read(tmp_path / "a.h5")
    assert ridges.read(tmp_path / "a.h5", rate=3).rate == 3


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"])
@pytest.mark.parametrize(
    ("kind", "absent", "stated"),
    [
        ("i2", -9999, {"valid_range": np.int16([-2000, 2000])}),
        ("i2", 9999, {"valid_max": np.int16(2000)}),
        ("i2", -9999, {"valid_min": np.float32(-2)}),
        ("f4", -9999, {"valid_min": np.float32(-2000)}),
        ("i2", 9999, {"valid_range": np.float32([-2000, 2000])}),
        ("i2", 9999, {"valid_range": "-2000, 2000"}),
        ("i2", -999, {"missing_value": "-999"}),
        ("f4", 1e20, {"missing_value": 1e20}),
        ("i2", None, {}),
        ("i4", None, {}),
        ("f8", None, {}),
    ],
)
def test_what_netcdf_marks_as_absent(tmp_path, form, kind, absent, stated):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=form) as file:
        file.createDimension("n", 200)
        variable = file.createVariable("x", kind, "n")
        variable[:150] = (1000 * WAVE[:150]).round()
        if absent:
            variable[150:] = absent
        variable.setncatts({"scale_factor": 0.001, "fs": 250} | stated)
    recording = ridges.read(tmp_path / "a.nc")
    assert recording.samples[:150] == pytest.approx(WAVE[:150], abs=6e-4)
    assert (recording.missing, recording.rate) == (50, 250)


def test_a_classic_netcdf_file_that_was_cut_short(tmp_path):
    xr.Dataset({"x": ("n", STEREO[:, 0])}).to_netcdf(path := tmp_path / "a.nc", engine="scipy")
    path.write_bytes(path.read_bytes()[:-800])
    with pytest.raises(InputError, match="truncated"):
        ridges.read(path)


def test_plain_hdf5_has_no_default_fill(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x"] = np.int16(32767 * np.sign(WAVE))
    assert ridges.read(tmp_path / "a.h5").missing == 0


@pytest.mark.parametrize("suffix", ["ogg", "mp3"])
def test_recordings_joined_end_to_end(tmp_path, suffix):
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.{suffix}", STEREO, 16_000)
    (path := tmp_path / f"c.{suffix}").write_bytes(
        b"".join(f.read_bytes() for f in sorted(tmp_path.iterdir()))
    )
    with pytest.raises(InputError, match="several recordings"):
        ridges.read(path)


@pytest.mark.parametrize("declared", [0, 20_000])
def test_a_wav_that_was_never_closed(tmp_path, declared):
    soundfile.write(path := tmp_path / "a.wav", STEREO, 16_000)
    head, _, samples = path.read_bytes().partition(b"data")
    path.write_bytes(head + b"data" + declared.to_bytes(4, "little") + samples[4:])
    with pytest.raises(InputError, match="not closed"):
        ridges.read(path)
