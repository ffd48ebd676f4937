"""Reading image files, stacks and folders."""

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from unseen import particles
from unseen.core.errors import InputError
from unseen.core.files import Source
from unseen.core.limits import LIMITS
from unseen.io.images import read_frames

STACK = np.random.default_rng(0).integers(0, 65536, (5, 40, 50), dtype=np.uint16)


def pixels(path):
    return [frame.pixels for frame in read_frames(path)]


def write_stack(path, compression=None):
    first, *rest = map(Image.fromarray, STACK)
    first.save(path, save_all=True, append_images=rest, compression=compression)
    return path


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_stacks(tmp_path, compression):
    np.testing.assert_array_equal((pixels(write_stack(tmp_path / "a.tif", compression))), STACK)


@pytest.mark.parametrize("options", [{"bigtiff": True}, {"imagej": True}, {"byteorder": ">"}])
def test_flavours_of_tiff(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK, **options)
    np.testing.assert_array_equal((pixels(tmp_path / "a.tif")), STACK)


def test_folders_are_read_in_numerical_order(tmp_path):
    for number, frame in enumerate(STACK, 8):
        Image.fromarray(frame).save(tmp_path / f"frame{number}.png")
    (tmp_path / "notes.txt").write_text("Not an image.")
    np.testing.assert_array_equal((pixels(tmp_path)), STACK)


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


def disc(stretch=1):
    """One disc, 30 pixels wide, off the centre."""
    y, x = np.indices((80, 120))
    return (200 - 160 * np.clip(0.5 + (15 - np.hypot(x - 40, (y - 36) * stretch)) / 2, 0, 1)).astype("u1")


@pytest.mark.parametrize(
    ("options", "diameter", "unit"),
    [
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "micron"}}, 15, "µm"),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "\\u00B5m"}}, 7.5, "µm"),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, 30, "px"),
        ({"ome": True, "metadata": {"PhysicalSizeX": 2, "PhysicalSizeXUnit": "nm"}}, 60, "nm"),
        ({"resolution": (72, 72)}, 30, "px"),
    ],
)
def test_the_scale_that_a_file_states(tmp_path, options, diameter, unit):
    tifffile.imwrite(path := tmp_path / "a.tif", disc(), **options)
    found = particles.read(path)
    assert (found.diameter[0], found.unit) == (pytest.approx(diameter, rel=0.02), unit)
    assert particles.read(path, scale=3, unit="mm").diameter == pytest.approx([90], rel=0.02)
    assert particles.read(path, unit="px").diameter == pytest.approx([30], rel=0.02)


def test_each_frame_has_its_own_scale_and_pixels_may_be_oblong(tmp_path):
    tifffile.imwrite(
        tmp_path / "a.tif", disc(1.5), imagej=True, resolution=(2, 4 / 3), metadata={"unit": "um"}
    )
    tifffile.imwrite(tmp_path / "b.tif", disc(), imagej=True, resolution=(100, 100), metadata={"unit": "mm"})
    found = particles.read(tmp_path, unit="mm")
    assert found.diameter == pytest.approx([0.015, 0.3], rel=0.02) and found.ratio.min() > 0.97
    Image.fromarray(disc()).save(tmp_path / "c.png")
    with pytest.raises(InputError, match="--scale"):
        particles.read(tmp_path)


@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"imagej": True, "truncate": True}, {"ome": True, "compression": "zlib"}]
)
def test_channels_are_not_frames(tmp_path, options):
    hyperstack = STACK[:4].reshape(2, 2, 40, 50)
    tifffile.imwrite(tmp_path / "a.tif", hyperstack, metadata={"axes": "TCYX"}, **options)
    np.testing.assert_array_equal(pixels(tmp_path / "a.tif"), np.moveaxis(hyperstack, 1, -1))


def test_a_channel_can_be_chosen(tmp_path):
    channels = np.array([disc()[:, ::-1], disc(2)])
    tifffile.imwrite(tmp_path / "a.tif", channels, imagej=True, metadata={"axes": "CYX", "mode": "composite"})
    with pytest.raises(InputError, match="--channel"):
        particles.read(tmp_path / "a.tif")
    found = particles.read(tmp_path / "a.tif", channel=1)
    assert found.ratio == pytest.approx([0.5], abs=0.03) and "Read channel 1." in found.notes


def test_a_large_imagej_stack_that_was_cut_short(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK, imagej=True, truncate=True)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(InputError, match="truncated"):
        pixels(path)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_pictures_are_turned_upright(tmp_path, orientation, name):
    image = Image.fromarray(disc())
    image.getexif()[274] = orientation
    image.save(tmp_path / name, exif=image.getexif())
    np.testing.assert_array_equal(pixels(tmp_path / name)[0], ImageOps.exif_transpose(image))


def test_lookup_tables_are_honoured_but_labels_are_the_stored_numbers(tmp_path):
    falling = np.tile(257 * np.arange(256, dtype="u2")[::-1], (3, 1))
    for options in ({"photometric": "miniswhite"}, {"imagej": True, "colormap": falling}):
        tifffile.imwrite(tmp_path / "a.tif", 255 - disc(), **options)
        np.testing.assert_array_equal(pixels(tmp_path / "a.tif")[0], disc())
    labels = ((disc() < 120) * np.where(np.arange(120) < 40, 1, 2)).astype("u1")
    tifffile.imwrite(tmp_path / "a.tif", labels, photometric="miniswhite")
    np.testing.assert_array_equal(next(read_frames(tmp_path / "a.tif")).stored, labels)
    tinted = Image.fromarray((disc()[..., None] * [1, 0.9, 0.8]).astype("u1")).quantize(256)
    tinted.save(tmp_path / "a.png")
    assert particles.read(tmp_path / "a.png").diameter == pytest.approx([30], abs=0.5)


def test_gif_and_pgm(tmp_path):
    frames = [disc(), disc(2)]
    Image.fromarray(frames[0]).save(
        tmp_path / "a.gif", save_all=True, append_images=[Image.fromarray(frames[1])]
    )
    np.testing.assert_array_equal(
        [np.atleast_3d(frame)[..., 0] for frame in pixels(tmp_path / "a.gif")], frames
    )
    (tmp_path / "a.pgm").write_bytes(b"P5\n# A comment\n50 40\n65535\n" + STACK[0].astype(">u2").tobytes())
    np.testing.assert_array_equal(pixels(tmp_path / "a.pgm"), STACK[:1])


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_video(tmp_path, name):
    with av.open(tmp_path / name, "w") as film:
        stream = film.add_stream("ffv1", 25, width=50, height=40, pix_fmt="gray16le")
        for frame in STACK:
            film.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray16le")))
        film.mux(stream.encode())
    np.testing.assert_array_equal(pixels(tmp_path / name), STACK)


def test_hidden_files_are_no_part_of_a_folder(tmp_path):
    Image.fromarray(disc()).save(tmp_path / "a.png")
    before = Source.of(tmp_path)
    for name in (".DS_Store", "._a.png", "Thumbs.db"):
        (tmp_path / name).write_bytes(b"litter")
    assert Source.of(tmp_path) == before and len(pixels(tmp_path)) == 1


def codes(outlines):
    return {said.code: said.level for said in outlines.notes}


def test_an_ome_series_in_several_files_is_read_once(tmp_path):
    planes = "".join(
        f'<TiffData FirstT="{t}" PlaneCount="1"><UUID FileName="{t}.ome.tif">urn:uuid:{t}</UUID></TiffData>'
        for t in range(3)
    )
    for t in range(3):
        Image.fromarray(STACK[t]).save(
            tmp_path / f"{t}.ome.tif",
            description=f'<?xml version="1.0"?><OME xmlns="urn:ome" UUID="urn:uuid:{t}"><Image><Pixels '
            'DimensionOrder="XYZCT" Type="uint16" SizeX="50" SizeY="40" SizeZ="1" SizeC="1" SizeT="3">'
            f"{planes}</Pixels></Image></OME>",
        )
    for path in (tmp_path, tmp_path / "1.ome.tif"):
        np.testing.assert_array_equal(pixels(path), STACK[:3])
    (tmp_path / "2.ome.tif").unlink()
    with pytest.raises(InputError, match="missing"):
        pixels(tmp_path)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("step", "marked"), [(4, 0), (4, 1), (1, 1)])
def test_a_preview_is_no_frame(tmp_path, order, step, marked):
    preview = np.dstack([disc()[::step, ::step]] * 3)
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for image, kind in [(disc(), 0), (preview, marked)][::order]:
            tiff.write(image, subfiletype=kind, metadata=None)
    np.testing.assert_array_equal(pixels(tmp_path / "a.tif"), [disc()])


def test_the_still_of_an_animated_png_is_no_frame(tmp_path):
    still, *film = map(Image.fromarray, [disc(), disc(2), disc(3)])
    still.save(tmp_path / "a.png", save_all=True, append_images=film, default_image=True)
    np.testing.assert_array_equal(pixels(tmp_path / "a.png"), [disc(2), disc(3)])


@pytest.mark.parametrize(("channels", "kept"), [(2, 0), (3, slice(3)), (4, slice(3))])
def test_sixteen_bits_of_colour_are_kept(tmp_path, channels, kept):
    colour = np.dstack(STACK[:channels])
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(colour))
    np.testing.assert_array_equal(pixels(tmp_path / "a.png"), [colour[..., kept]])


def test_sixteen_bits_of_colour_in_a_ppm(tmp_path):
    colour = np.dstack(STACK[:3])
    (tmp_path / "a.ppm").write_bytes(b"P6\n50 40\n65535\n" + colour.astype(">u2").tobytes())
    np.testing.assert_array_equal(pixels(tmp_path / "a.ppm"), [colour])


def write_film(path, codec="mpeg4", first=0, count=20, **options):
    with av.open(path, "w", options=options) as film:
        film.metadata["comment"] = "50 Xm"
        stream = film.add_stream(codec, 25, width=120, height=80, pix_fmt="yuv420p", options={"g": "5"})
        for number in range(count):
            frame = av.VideoFrame.from_ndarray(np.roll(disc(), 3 * number, 1), "gray")
            frame.pts = first + number
            film.mux(stream.encode(frame))
        film.mux(stream.encode())
    return path


FILMS = {
    "a.mkv": {},
    "a.avi": {},
    "a.wmv": {"codec": "wmv2"},
    "a.mp4": {"movflags": "faststart"},
    "fragments.mp4": {"movflags": "frag_keyframe+empty_moov"},
}


@pytest.mark.parametrize("name", FILMS)
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_film_that_was_cut_short(tmp_path, name, share):
    path = write_film(tmp_path / name, **FILMS[name])
    assert len(pixels(path)) == 20
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        pixels(path)


def test_an_edit_list_hides_the_frames_before_it(tmp_path):
    assert len(pixels(write_film(tmp_path / "a.mp4", first=-12))) == 8


def test_latin_1_in_a_films_comment(tmp_path):
    path = write_film(tmp_path / "a.avi")
    path.write_bytes(path.read_bytes().replace(b"50 Xm", b"50 \xb5m"))
    assert len(pixels(path)) == 20


def test_a_film_with_no_whole_frame(tmp_path):
    path = write_film(tmp_path / "a.mkv", live="1")  # It states no length.
    content = path.read_bytes()
    path.write_bytes(content[: content.index(b"\x1f\x43\xb6\x75") + 40])
    with pytest.raises(InputError, match="no whole frame"):
        particles.read(path)


def test_a_folder_of_films_and_a_still(tmp_path):
    write_film(tmp_path / "a.avi", count=2)
    Image.fromarray(disc()).save(tmp_path / "b.png")
    (tmp_path / "c.czi").write_bytes(b"ZISRAWFILE")
    found = particles.read(tmp_path)
    assert found.picture.sizes["view"] == 3 and codes(found)["films-and-stills"] == "warning"
    assert any(".czi" in said for said in found.notes)
