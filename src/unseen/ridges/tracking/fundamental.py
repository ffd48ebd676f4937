"""The fundamental of a voice, an instrument or a pulse, from all its harmonics at once."""

import numpy as np

from ...core.diagnostics import warning
from ...core.errors import InputError, check_positive
from ...core.threads import one_blas_thread
from ..model.readings import HARMONICS
from ..recording import Band, Recording, checked
from ..result import Result
from ..timefreq.baseband import check_not_silent, to_baseband
from ..timefreq.hum import without_hum
from ..timefreq.windows import given_spread
from . import network
from .methods import as_result
from .search import PitchSearch, best_search

SEVERAL = 0.1  # With several voices for this share of the voiced time, the result warns.
TIMES_PER_FRAME = 4  # In a result, so that the ends of a voiced stretch are placed between frames.


def pitch(
    recording: Recording, *, band: Band | None = None, window: float | None = None, slew: float | None = None
) -> Result:
    """Follow the fundamental frequency, even where it is weak or missing. It needs no settings.

    A network weighs each candidate in each frame, a hidden Markov chain joins the frames, and the harmonics'
    peaks then give the frequency. `presence` is the probability that there is one pitch, and not none or
    several. Below a half, the frequency is NaN.

    Parameters
    ----------
    recording
        One channel of real samples.
    band
        Where the fundamental lies, in hertz.
    window
        The standard deviation of the Gaussian window, in seconds. Otherwise the data choose.
    slew
        The fastest that the pitch can change, in hertz a second.

    Returns
    -------
    Result
        Its data hold `frequency`, `amplitude` and `presence`.
    """
    settings = {"band": band, "window": window, "slew": slew}
    samples, limits = checked(recording).single(), recording.in_cycles(band)
    check_positive(slew=slew)
    if not recording.is_real:
        raise InputError("A pitch needs real samples. For complex ones, use `track` or `harmonics`.")
    top = min((HARMONICS + 1) * limits[1], 0.5)
    with one_blas_thread():
        base = to_baseband(samples[:, None], (0, top if top < 0.2 else 0.5))  # Filter only to thin it.
        check_not_silent(base)
        width = given_spread(window, recording, base)
        for heard in filter(None, (without_hum(base), base)):
            search = PitchSearch(heard, limits, width * base.factor) if width else best_search(heard, limits)
            centres, *rows = search.follow(slew and slew / recording.clock**2)
            *_, amplitude, presence, _ = rows
            hum = 2 * base.scale**2 * (base.samples - heard.samples).var()
            if np.mean(presence * amplitude**2) > hum:  # Steady lines are hum only beneath a louder pitch.
                break
    times = range(0, len(recording), max(round(network.HOP * search.width / TIMES_PER_FRAME), 1))
    found = np.array([np.interp(times, centres, row) for row in rows])
    found[:3] = found[:3].clip(*limits)
    notes = []
    if (share := found[5].sum() / (found[4:].sum() + TIMES_PER_FRAME)) > SEVERAL:
        said = f"For {share:.0%} of the voiced time several voices sound at once, with no one pitch."
        notes.append(warning("several-voices", f"{said} `decompose` or `track` can follow each."))
    if search.sway:
        said = f"A louder pure tone near {search.sway * recording.clock:.2g} {recording.units[1]}"
        notes.append(warning("sway", f"{said} was passed over. To follow it, give a band around it."))
    shown = 0, min(5 * np.max(found[0], where=found[4] >= 0.5, initial=0) or top, top)
    return as_result("pitch", recording, times, found[:5, None], search.width, shown, settings, notes)
