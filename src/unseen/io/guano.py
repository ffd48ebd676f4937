"""The true rate of a bat recorder's WAV file, from its GUANO metadata.

The `guano` package opens files with Python's `wave`, which refuses floating-point samples.
"""

import re
from pathlib import Path

from ..core.diagnostics import Diagnostic, note, warning
from ..core.errors import InputError

REACH = 1 << 20  # Bytes. The metadata lie before the samples or after them.


def true_rate(path: Path, header_rate: float) -> tuple[float, list[Diagnostic]]:
    """Undo time expansion. By the specification, Samplerate is TE times the rate in the header."""
    with path.open("rb") as file:
        head = file.read(REACH)
        file.seek(max(path.stat().st_size - REACH, len(head)))
        ends = head + file.read()
    # Some recorders do not pad their chunks, so this one is found by its first words.
    start = re.search(rb"(?s)guan(....)(?=\s*GUANO\|)", ends)
    text = ends[start.end() :][: int.from_bytes(start[1], "little")] if start else b""
    fields = re.findall(rb"(?m)^\s*(TE|Samplerate)\s*:[ \t]*(\d+(?:\.\d*)?)", text)
    stated = {name.decode(): float(value) for name, value in fields if float(value)}
    expansion = stated.get("TE", 1)
    rate = stated.get("Samplerate", expansion * header_rate)
    if rate == header_rate and expansion == 1:
        return rate, []
    if abs(rate - expansion * header_rate) < expansion:  # The header holds a whole number.
        said = f"GUANO states a time expansion of {expansion:g}. Times and frequencies are the real ones."
        return rate, [note("time-expansion", said)]
    said = (
        f"GUANO states {rate:g} Hz and a time expansion of {expansion:g}, and the header {header_rate:g} Hz."
    )
    if rate != header_rate:
        raise InputError(f"{said} These disagree. Give the true rate with --rate.")
    remedy = f"--rate {expansion * rate:g}"
    return rate, [warning("time-expansion", f"{said} The expansion was taken to be undone already.", remedy)]
