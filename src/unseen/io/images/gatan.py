"""Gatan's DigitalMicrograph files."""

from collections.abc import Iterator
from pathlib import Path

from ...core.errors import InputError
from ...core.limits import check_limit
from .. import units
from .frame import Frame
from .scales import converted

SUFFIXES = (".dm3", ".dm4")


def gatan_frames(path: Path) -> Iterator[Frame]:
    try:
        from ncempy.io.dm import fileDM  # Of ncempy, only `io` is under the MIT licence.
    except ImportError as error:
        raise InputError('Gatan files need the extra "gatan": pip install "unseen[gatan]".') from error

    check_limit("bytes when unpacked", path.stat().st_size)
    with fileDM(path) as file:
        image = file.getDataset(0)
    pixels, sizes, axis_units = image["data"], image["pixelSize"], image["pixelUnit"]
    if pixels.ndim not in (2, 3) or any(unit.endswith("eV") for unit in axis_units):
        raise InputError("This Gatan file holds spectra or diffraction patterns, and no image.")
    scale = converted(
        sizes[-1], sizes[-2] * (units.ratio(axis_units[-2], axis_units[-1]) or 1), axis_units[-1]
    )
    for plane in pixels.reshape(-1, *pixels.shape[-2:]):
        yield Frame(plane, scale=scale)
