"""Lines of photons: columns of distance and height, and ICESat-2's ATL03 granules."""

import re
from dataclasses import replace

import numpy as np

from ...core.diagnostics import note
from ...core.errors import InputError
from ...core.limits import check_limit
from ...core.types import Floats
from ...io import units
from ...io.arrays import Variable
from ...io.tables import Table, key_of
from ..scan import Scan

NAMES = (r"along(track)?(dist(ance)?)?|dist(ance)?(along(track)?)?|xatc|x", r"heights?|h|hph|elev(ation)?|z")
ACROSS = r"y|rows?"  # With this beside x and z, the photons are a cloud.
TRANSMITTER_ECHO = -2  # In ATL03's signal_conf_ph: light that never left the instrument.


def profile_in(table: Table, spacing: float | None) -> Scan | None:
    if not (places := _places(table.keys)):
        return None
    cells = table.cells(places)
    along, height = (
        _in_metres(cells.numbers(n, blanks=False, text=False), table.unit(place), table.names[place])
        for n, place in enumerate(places)
    )
    return Scan.from_profile(along, height, spacing=spacing)


def profile_among(variables: list[Variable], name: str | None, spacing: float | None) -> Scan | None:
    beams = {
        one.name.partition("/")[0]: one
        for one in variables
        if re.fullmatch(r"gt[123][lr]/heights/h_ph", one.name)
    }
    if beams:
        return _granule({one.name: one for one in variables}, beams, name, spacing)
    vectors = [one for one in variables if not one.ragged and 1 < one.size == max(one.shape, default=0)]
    pair = [vectors[place] for place in _places([key_of(one.own_name) for one in vectors])]
    if name or not pair or pair[0].size != pair[1].size or any(one.size > pair[0].size for one in variables):
        return None
    check_limit("photons", pair[0].size)
    along, height = (_in_metres(one.read().ravel(), one.unit, one.name) for one in pair)
    return Scan.from_profile(along, height, spacing=spacing)


def _places(keys: list[str]) -> list[int]:
    """Return where the distance and the height lie among some names. A bare x or z is the last resort."""
    places = []
    for pattern in NAMES:
        found = [place for place, key in enumerate(keys) if re.fullmatch(pattern, key)]
        places += sorted(found, key=lambda place: len(keys[place]) == 1)[:1]
    is_cloud = len(places) == 2 and keys[places[0]] == "x" and any(re.fullmatch(ACROSS, key) for key in keys)
    return places if len(places) == 2 and not is_cloud else []


def _in_metres(values: Floats, unit: str | None, name: str) -> Floats:
    if (size := units.size_of(unit or "m", "length")) is None:
        raise InputError(f"{name} is in {unit}, and a profile needs lengths.")
    return values * size


def _granule(
    named: dict[str, Variable], beams: dict[str, Variable], beam: str | None, spacing: float | None
) -> Scan:
    """A photon's distance is that of its 20 m segment, plus its own within the segment."""
    if beam is None:
        beam = max(
            beams,
            key=lambda one: (
                beams[one].size > 0,
                beams[one].attributes.get("atlas_beam_type") == "strong",
                beams[one].size,
            ),
        )
    if (beam := beam.strip("/").partition("/")[0]) not in beams:
        raise InputError(f"No beam is named {beam!r}. The granule holds: {', '.join(beams)}.")
    check_limit("photons", beams[beam].size)

    def read(name: str) -> Floats:
        if f"{beam}/{name}" not in named:
            raise InputError(f"The granule lacks {beam}/{name}. Include it when you subset.")
        return named[f"{beam}/{name}"].read()

    height, in_segment = read("heights/h_ph"), read("geolocation/segment_ph_cnt").astype(int)
    if in_segment.sum() != len(height):
        raise InputError(
            f"The segments of {beam} count {in_segment.sum():,} photons, and it has {len(height):,}."
        )
    along = np.repeat(read("geolocation/segment_dist_x"), in_segment) + read("heights/dist_ph_along")
    is_kept = np.ones(len(height), bool)
    if f"{beam}/heights/signal_conf_ph" in named:
        is_kept = (read("heights/signal_conf_ph") != TRANSMITTER_ECHO).all(axis=1)
    scan = Scan.from_profile(along[is_kept], height[is_kept], spacing=spacing)
    assert scan.track
    order = np.argsort(along)
    for name, stored in (("latitude", "heights/lat_ph"), ("longitude", "heights/lon_ph")):
        if f"{beam}/{stored}" in named:
            degrees = np.interp(scan.track.along, along[order], np.unwrap(read(stored)[order], period=360))
            scan.track.position[name] = (degrees + 180) % 360 - 180
    said = note(
        "beam",
        f"Read the beam {beam}, of {', '.join(beams)}. Heights are above the WGS 84 ellipsoid.",
        "--variable BEAM",
    )
    return replace(scan, notes=(said,))
