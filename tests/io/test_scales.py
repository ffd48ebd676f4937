"""The scales that microscopes state. Each file holds a disc 30 pixels wide, at 2.5 nm a pixel."""

import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from unseen import InputError, particles

Y, X = np.indices((100, 120))
DISC = (200 - 160 * np.clip(0.5 + (15 - np.hypot(X - 40, Y - 36)) / 2, 0, 1)).astype("u1")
FEI = "[Scan]\r\nPixelWidth=2.5e-009\r\nPixelHeight=2.5e-009\r\n"
FEI += "[Image]\r\nResolutionX=120\r\nResolutionY=80\r\n"
JEOL = "$CM_FORMAT=JEOL/FE\t$CM_IMAGE_SIZE=120 80\t$CM_PIXEL_SIZE=0.00250\N{GREEK SMALL LETTER MU}m/pixel\t"


def with_text(path, tag, text, pixels=DISC):
    tifffile.imwrite(path, pixels, metadata=None, extratags=[(tag, "s", 0, text.encode("cp1252"), True)])


def jeol(path, pixels=DISC):
    note = b"UNICODE\0" + JEOL.encode("utf-16-le")
    Image.fromarray(pixels).save(path, tiffinfo={34665: {37500: note}})


def olympus(path):
    """The tag points to a header, which points to the calibration."""
    tifffile.imwrite(path, DISC, metadata=None, extratags=[(33560, "I", 1, 0, True)])
    end = path.stat().st_size
    place = path.read_bytes().index(struct.pack("<HHI", 33560, 4, 1)) + 8
    header = struct.pack("<4s6x5h6x32sHhhI", b"SIS0", 0, 0, 1, 0, 120, b"", 1, 1, 1, end + 68)
    content = bytearray(path.read_bytes() + header + struct.pack("<10xhdd84x", -9, 2.5, 2.5))
    content[place : place + 4] = struct.pack("<I", end)
    path.write_bytes(content)


def gatan_tiff(path):
    tags = [(65003, "s", 0, "nm", True), (65009, "d", 1, 2.5, True), (65010, "d", 1, 2.5, True)]
    tifffile.imwrite(path, DISC, metadata=None, extratags=tags)


def gatan(path, unit="µm"):
    """DM3 is a tree of tags. Its structure is big-endian, and its values little-endian."""

    def tag(name, value):
        head = struct.pack(">H", len(name)) + name.encode()
        if isinstance(value, dict):
            return b"\x14" + head + group(value)
        code = {"u1": 10, "u2": 4, "u4": 5, "f4": 6}[value.dtype.str[1:]]
        kind = [20, code, value.size] if value.ndim else [code]
        return (
            b"\x15" + head + b"%%%%" + struct.pack(f">{1 + len(kind)}I", len(kind), *kind) + value.tobytes()
        )

    def group(tags):
        named = (tag(name if isinstance(name, str) else "", value) for name, value in tags.items())
        return struct.pack(">BBI", 0, 1, len(tags)) + b"".join(named)

    axis = {"Origin": np.float32(0), "Scale": np.float32(0.0025), "Units": np.uint16(list(map(ord, unit)))}
    image = {
        "Calibrations": {"Dimension": {0: axis, 1: axis}},
        "Data": DISC.astype("<u2"),
        "DataType": np.uint32(10),
        "Dimensions": {0: np.uint32(120), 1: np.uint32(100)},
    }
    body = group({"ImageList": {0: {"ImageData": image}}})
    path.write_bytes(struct.pack(">III", 3, len(body), 1) + body)


WRITERS = {
    "fei.tif": lambda path: with_text(path, 34682, FEI),
    "older_fei.tif": lambda path: with_text(path, 34680, FEI),
    "zeiss.tif": lambda path: with_text(
        path, 34118, "0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 0.0025 µm\r\n"
    ),
    "older_zeiss.tif": lambda path: with_text(path, 34118, f"0\r\n0\r\n0\r\n{2.5e-9 * 120 / 1024:e}\r\n"),
    "jeol.tif": jeol,
    "olympus.tif": olympus,
    "gatan.tif": gatan_tiff,
    "gatan.dm3": gatan,
}


@pytest.mark.parametrize("name", WRITERS)
def test_the_makers_scale(tmp_path, name):
    WRITERS[name](tmp_path / name)
    found = particles.read(tmp_path / name)
    diameter, unit = (0.075, "µm") if name == "olympus.tif" else (75, "nm")
    assert (found.diameter, found.unit) == (pytest.approx([diameter], rel=0.02), unit)


@pytest.mark.parametrize("write", [jeol, lambda path, pixels: with_text(path, 34682, FEI, pixels)])
def test_a_data_bar_is_left_out_and_a_resized_picture_has_no_scale(tmp_path, write):
    write(tmp_path / "a.tif", np.minimum(DISC, np.roll(DISC, (44, 40), (0, 1))))
    found = particles.read(tmp_path / "a.tif")
    assert len(found) == 1 and found.picture.viewed_area == pytest.approx(120 * 80 * 2.5**2)
    write(tmp_path / "a.tif", DISC[::2, ::2])
    assert particles.read(tmp_path / "a.tif").unit == "px"


def test_reciprocal_space_has_no_scale(tmp_path):
    gatan(tmp_path / "a.dm3", "1/nm")
    assert particles.read(tmp_path / "a.dm3").unit == "px"


def test_magnifications_are_pooled_in_nanometres(tmp_path):
    with_text(tmp_path / "a.tif", 34682, FEI)
    with_text(tmp_path / "b.tif", 34682, FEI.replace("e-009", "e-006"))
    assert particles.read(tmp_path).diameter == pytest.approx([75, 75_000], rel=0.02)
    assert "several-scales" in [said.code for said in particles.read(tmp_path, scale=2).notes]


def test_a_missing_scale_is_said_and_never_invented(tmp_path):
    def level():
        return next(said.level for said in particles.read(tmp_path).notes if said.code == "no-scale")

    Image.fromarray(DISC).save(tmp_path / "a.png")
    assert level() == "note"
    with pytest.raises(InputError, match="--scale"):
        particles.read(tmp_path, unit="nm")
    Image.fromarray(DISC[:90]).save(tmp_path / "b.png")
    assert level() == "warning"
