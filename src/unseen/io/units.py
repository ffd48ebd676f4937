"""Units, as files spell them and as the names of columns carry them.

A table of our own, since pint takes half a second to start and would read "min" or "px" in any name.
"""

import math
import re
import unicodedata
from typing import Literal, NamedTuple

Kind = Literal["length", "pixel", "time", "angle", "frequency"]


class Unit(NamedTuple):
    """What a unit measures, its size in metres, pixels, seconds, radians or hertz, and its power."""

    kind: Kind
    size: float
    power: int = 1


_SPELLINGS = {
    Unit("length", 1e-12): "pm picometer picometre",
    Unit("length", 1e-10): "å angstrom",
    Unit("length", 1e-9): "nm nanometer nanometre",
    Unit("length", 1e-6): "um micron micrometer micrometre",
    Unit("length", 1e-3): "mm millimeter millimetre",
    Unit("length", 1e-2): "cm centimeter centimetre",
    Unit("length", 0.0254): "in inch inches",
    Unit("length", 1): "m meter metre",
    Unit("length", 1e3): "km kilometer kilometre",
    Unit("pixel", 1): "px pix pixel",
    Unit("time", 1e-12): "ps psec picosecond",
    Unit("time", 1e-9): "ns nsec nanos nanosecond",
    Unit("time", 1e-6): "us usec micros microsec microsecond",
    Unit("time", 1e-3): "ms msec millis millisec millisecond",
    Unit("time", 1): "s sec sek second",
    Unit("time", 60): "min minute",
    Unit("time", 3600): "h hr hrs hour",
    Unit("time", 86_400): "d day",
    Unit("angle", 1): "rad radian",
    Unit("angle", math.pi / 180): "° deg degree grad",  # Grad is German for degree.
    Unit("frequency", 1e-6): "uhz microhertz",
    Unit("frequency", 1e-3): "mHz millihertz",
    Unit("frequency", 1): "hz hertz 1/s sps s/s sa/s samples/s",
    Unit("frequency", 1e3): "khz kilohertz ksps ks/s ksa/s",
    Unit("frequency", 1e6): "mhz megahertz msps ms/s msa/s",
    Unit("frequency", 1e9): "ghz gigahertz gsps gs/s gsa/s",
}
_UNITS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
_BRACKETED = re.compile(r"[(\[\uff08\uff3b]\s*(.*?)\s*[)\]\uff09\uff3d]")
_LAST_WORD = re.compile(r"(?:[_/., ]+(?:in[_ ])?|(?<=[a-z])(?=[A-Z]))([^\W\d_]+(?:\^?2|²)?)$")
_ALSO_WORDS = ("min", "in", "h", "d", "second", "grad")  # As in "Feret min": units only where one is due.


def parse(text: str | None) -> Unit | None:
    """Return the unit that some text spells, if it is one.

    >>> parse("Microns"), parse("sq. mm")
    (Unit(kind='length', size=1e-06, power=1), Unit(kind='length', size=0.001, power=2))
    >>> parse("mHz").size, parse("MHz").size
    (0.001, 1000000.0)
    """
    spelled = unicodedata.normalize("NFKC", text or "").strip()
    # Case is ignored, as files do, except where it alone tells two units in use apart.
    plain = spelled if spelled == "mHz" else spelled.lower().replace("\u03bc", "u")
    word = side_of(plain)
    unit = _UNITS.get(word) or (_UNITS.get(word.removesuffix("s")) if len(word) > 3 else None)
    return unit and unit._replace(power=1 if word == plain else 2)


def side_of(area_unit: str) -> str:
    """Return the unit of length whose square this is. A unit of length is returned as it is."""
    return re.sub(r"\^?2$|²$|^sq(uare)?\.? ?", "", area_unit)


def ratio(source: str | None, target: str | None) -> float | None:
    """Return how many of `target` make one `source`, or None if nothing says. Squares count as their sides.

    >>> ratio("mm", "µm"), ratio("px", "µm"), ratio("furlong", "furlong")
    (1000.0, None, 1.0)
    """
    if source and target and (old := parse(source)) and (new := parse(target)):
        return float(f"{old.size / new.size:.15g}") if old.kind == new.kind else None
    return 1.0 if side_of(source or "") == side_of(target or "") else None


def split(name: str, kind: Kind | None = None) -> tuple[str, str | None]:
    """Part a name from the unit in its brackets or at its end. `kind` is the kind of unit that is due.

    >>> split("Major (µm)"), split("elapsed_time_ms"), split("Feret min"), split("time_min", "time")
    (('Major', 'µm'), ('elapsed_time', 'ms'), ('Feret min', None), ('time', 'min'))
    """
    name = name.strip()
    if bracketed := _BRACKETED.findall(name):
        known = [
            text.lower().replace("\u03bc", "µ") if text.isupper() else text
            for text in bracketed
            if parse(text)
        ]
        return _BRACKETED.sub("", name).strip(), (known or bracketed)[0] or None
    last = _LAST_WORD.search(name)
    unit = parse(last[1] if last else None)
    if last and unit and (unit.kind == kind if kind else last[1].lower() not in _ALSO_WORDS):
        return name[: last.start()], last[1]
    return name, None


def size_of(text: str | None, kind: Kind) -> float | None:
    """Return a unit's size in metres, seconds, radians or hertz, if it is of that kind."""
    unit = parse(text)
    return unit.size if unit and unit.kind == kind else None


def is_quantity(cell: str) -> bool:
    """Say whether a cell is a number with a unit after it, such as 12.5 ms."""
    found = re.fullmatch(r"\s*[-+]?[\d.,]+\s*(\D+?)\s*", cell)
    return bool(found and parse(found[1]))


def symbol(text: str | None) -> str | None:
    """Return the standard symbol of a unit of length, however it was spelled."""
    return next(
        (one for one in ("pm", "Å", "nm", "µm", "mm", "cm", "in", "m") if ratio(text, one) == 1), None
    )
