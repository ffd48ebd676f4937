import numpy as np
import pytest
import soundfile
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
