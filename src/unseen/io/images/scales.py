"""The size of a pixel and the height of a data bar, as microscopes and their programs state them in a TIFF.

Electron microscopes give nanometres at every magnification, so that their results can be pooled.
"""

import re
from collections.abc import Iterator
from typing import Any

from .. import units
from .frame import Scale

FEI_TAGS = (34682, 34680)
ZEISS_TAG, TVIPS_TAG, OLYMPUS_TAG, EXIF_TAG = 34118, 37706, 33560, 34665
GATAN_UNIT_TAG, GATAN_WIDTH_TAG, GATAN_HEIGHT_TAG = 65003, 65009, 65010
ZEISS_COLUMNS = 1024  # Its unnamed pixel size is that of a picture this wide.


def microscope_scale(page: Any) -> Scale:
    return next((scale for scale in _stated_scales(page) if scale.unit), Scale())


def specimen_rows(page: Any) -> int:
    """Return the height of the picture above its data bar."""
    stated = (
        _fei(page).get("Image", {}).get("ResolutionY") or _jeol(page).get("CM_IMAGE_SIZE", "0 0").split()[1]
    )
    return min(int(stated) or page.imagelength, int(page.imagelength))


def converted(width: Any, height: Any, unit: str | None, to: str = "nm") -> Scale:
    """Return no scale for a unit that is no length, as a diffraction pattern's is, or for a blank size."""
    factor = units.ratio(unit, to)
    if not (factor and width and float(width) > 0):
        return Scale()
    across, down = (float(f"{float(size) * factor:.7g}") for size in (width, height or width))
    return Scale(across, down, to)


def imagej_scale(stated: dict[str, Any], page: Any, *, any_unit: bool) -> Scale:
    """TIFF's own resolution is for printing, as are ImageJ's inches: 72 dpi says nothing of the specimen."""
    unit, y_unit = (
        re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), str(name))
        for name in (stated.get("unit", ""), stated.get("yunit", stated.get("unit")))
    )
    across, down = page.resolution
    is_length = units.size_of(unit, "length") and units.ratio(unit, "inch") != 1
    if not (unit and (is_length or any_unit) and across * down):
        return Scale()
    return Scale(1 / across, (units.ratio(y_unit, unit) or 1) / down, units.symbol(unit) or unit)


def ome_scale(pixels: Any) -> Scale:
    """Read the `Pixels` element of OME's XML."""
    unit, y_unit = (pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XY")  # The schema's default.
    width = float(pixels.get("PhysicalSizeX", 0))
    height = float(pixels.get("PhysicalSizeY", 0)) * (units.ratio(y_unit, unit) or 1)
    return Scale(width, height or width, unit) if width and units.size_of(unit, "length") else Scale()


def _stated_scales(page: Any) -> Iterator[Scale]:
    scan = _fei(page).get("Scan", {})
    yield converted(scan.get("PixelWidth"), scan.get("PixelHeight"), "m")
    if jeol := re.fullmatch(r"([\d.]+)\s*(\w+)/pixel", _jeol(page).get("CM_PIXEL_SIZE", "")):
        yield converted(jeol[1], None, jeol[2])
    zeiss = _section(page, ZEISS_TAG)
    if len(named := zeiss.get("ap_image_pixel_size", ())) == 3:
        yield converted(named[1], None, named[2])
    if len(unnamed := zeiss.get("", ())) > 3:  # Older versions state only this.
        yield converted(unnamed[3] * ZEISS_COLUMNS / page.imagewidth, None, "m")
    tvips = _section(page, TVIPS_TAG)
    yield converted(tvips.get("PixelSizeX"), tvips.get("PixelSizeY"), "nm")
    olympus = _section(page, OLYMPUS_TAG)
    if olympus.get("pixelsizex") != 1:  # A metre is no calibration.
        yield converted(olympus.get("pixelsizex"), olympus.get("pixelsizey"), "m", to="µm")
    if isinstance(unit := page.tags.valueof(GATAN_UNIT_TAG), str):
        yield converted(page.tags.valueof(GATAN_WIDTH_TAG), page.tags.valueof(GATAN_HEIGHT_TAG), unit)


def _section(page: Any, tag: int) -> dict[str, Any]:
    """Return what tifffile has parsed of a maker's tag."""
    return value if isinstance(value := page.tags.valueof(tag), dict) else {}


def _fei(page: Any) -> dict[str, Any]:
    """An editor may have resized the picture and kept the tag, which is then not believed."""
    stated = {name: part for tag in FEI_TAGS for name, part in _section(page, tag).items()}
    return stated if stated.get("Image", {}).get("ResolutionX", page.imagewidth) == page.imagewidth else {}


def _jeol(page: Any) -> dict[str, str]:
    """Return the fields of the maker's note, which is text in UTF-16. They too must fit the width."""
    note = _section(page, EXIF_TAG).get("MakerNote")
    if not (isinstance(note, bytes) and note.startswith(b"UNICODE\0")):
        return {}
    stated = dict(re.findall(r"\$(\w+)=([^\t\r\n]*)", note[8:].decode("utf-16-le", "replace")))
    return stated if stated.get("CM_IMAGE_SIZE", "").startswith(f"{page.imagewidth} ") else {}
