"""Reading image files, stacks and folders."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

from unseen import particles
from unseen.core.errors import InputError
from unseen.core.files import Source
from unseen.core.limits import LIMITS
from unseen.io.images import read_frames

STACK = np.random.default_rng(0).integers(0, 65536, (5, 40, 50), dtype=np.uint16)


def write_stack(path, compression=None):
    first, *rest = map(Image.fromarray, STACK)
    first.save(path, save_all=True, append_images=rest, compression=compression)
    return path


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_stacks(tmp_path, compression):
    np.testing.assert_array_equal(list(read_frames(write_stack(tmp_path / "a.tif", compression))), STACK)


@pytest.mark.parametrize("options", [{"bigtiff": True}, {"imagej": True}, {"byteorder": ">"}])
def test_flavours_of_tiff(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK, **options)
    np.testing.assert_array_equal(list(read_frames(tmp_path / "a.tif")), STACK)


def test_folders_are_read_in_numerical_order(tmp_path):
    for number, frame in enumerate(STACK, 8):
        Image.fromarray(frame).save(tmp_path / f"frame{number}.png")
    (tmp_path / "notes.txt").write_text("Not an image.")
    np.testing.assert_array_equal(list(read_frames(tmp_path)), STACK)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp", "a.tif", "stack.tif", "lzw.tif"])
@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.9])
def test_truncated_files(tmp_path, name, share):
    path = tmp_path / name
    if name.startswith("a."):
        Image.fromarray(STACK[0].astype(np.uint8)).save(path)
    else:
        write_stack(path, "tiff_lzw" if name == "lzw.tif" else None)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=name):
        particles.read(path)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_the_size_limit(tmp_path, monkeypatch, name):
    Image.fromarray(STACK[0]).save(tmp_path / name)
    monkeypatch.setitem(LIMITS, "pixels in a frame", 100)
    with pytest.raises(InputError, match="limit"):
        next(read_frames(tmp_path / name))


def test_a_folder_with_its_background(tmp_path):
    y, x = np.indices((80, 120))
    dust, bubble = (1 - 0.7 * gaussian_filter(1.0 * (np.hypot(x - at, y - 40) < 10.1), 1) for at in (30, 80))
    for name, light in {"empty": dust, "one": dust * bubble, "two": dust * bubble}.items():
        Image.fromarray((60000 * light).astype(np.uint16)).save(tmp_path / f"{name}.png")
    found = particles.read(tmp_path, background=tmp_path / "empty.png")
    assert found.diameter == pytest.approx([20.2, 20.2], abs=0.3)
    assert "2 frames" in found.notes[0]
    assert found.source == Source.of(tmp_path)


def test_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="no images"):
        particles.read(tmp_path)
