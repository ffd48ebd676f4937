"""The orders of one fundamental, with or without a tachometer."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import numeric
from ...core.diagnostics import note, warning
from ...core.errors import InputError, check_whole
from ...core.result import variable, with_interval
from ...core.threads import one_blas_thread
from ...core.types import Floats
from ..model.intervals import MIDDLE_LOW_HIGH
from ..model.likelihood import leftover_trend
from ..model.mode import TURN
from ..recording import Band, Recording, checked
from ..result import Modes, Result, assemble
from ..timefreq.baseband import Baseband, check_not_silent, stretched, to_baseband
from ..timefreq.windows import given_spread
from .comb import Teeth
from .envelopes import HIGHEST, Comb, fit_comb
from .tachometer import shaft_frequency

MOST_ORDERS = 64


def harmonics(
    recording: Recording,
    *,
    band: Band,
    orders: Iterable[float],
    speed: Recording | ArrayLike | None = None,
    pulses: int = 1,
    window: float | None = None,
) -> Result:
    """Follow a fundamental and split off its orders, with or without a tachometer.

    Parameters
    ----------
    recording
        One channel.
    band
        Where the fundamental lies, in hertz.
    orders
        The multiples of it to look for, such as `range(1, 9)`. They need not be whole.
    speed
        The fundamental in hertz, as one number or one for each sample; or else a tachometer's signal.
    pulses
        The tachometer's pulses in each turn.
    window
        The standard deviation of the Gaussian window, in seconds. Otherwise the data choose.
    """
    multiples = np.unique(
        numeric("orders", list(orders) if isinstance(orders, Iterable) else [orders]).astype(float)
    )
    settings = {
        "band": band,
        "orders": multiples,
        "speed": speed is not None,
        "pulses": pulses,
        "window": window,
    }
    samples, limits = checked(recording).single(), recording.in_cycles(band)
    check_whole("pulses", pulses, 1)
    if not (0 < len(multiples) <= MOST_ORDERS and multiples[0] > 0 and multiples[-1] <= 4 * MOST_ORDERS):
        raise InputError(
            f"Give from 1 to {MOST_ORDERS} orders, each above zero and at most {4 * MOST_ORDERS}."
        )
    if limits[0] <= 0 <= limits[1]:
        raise InputError("The band of a fundamental must be given, and must not reach zero.")
    top = min(multiples[-1] * max(map(abs, limits)), 0.5)
    with one_blas_thread():
        base = to_baseband(samples[:, None], (0 if recording.is_real else -top, top))
        known = (
            None
            if speed is None
            else shaft_frequency(speed, recording, limits, pulses)[:: base.factor] * base.factor
        )
        check_not_silent(base)
        teeth = Teeth(
            base.samples[:, 0],
            base.present[:, 0].astype(float),
            (limits[0] * base.factor, limits[1] * base.factor),
            multiples,
        )
        spread = given_spread(window, recording, base) or (
            teeth.best_spread() if known is None else _turns(known, 3)
        )
        best = fit_comb(base, multiples, spread, teeth.follow(spread) if known is None else known)
        modes = _laid_out(recording, base, best)
    notes = [
        note("fundamental", "The fundamental starts from the speed given.")
        if known is not None
        else note("fundamental", "The fundamental was found from the orders."),
        note(
            "orders", f"The modes are the orders {', '.join(f'{order:g}' for order in multiples)}, in turn."
        ),
        note("noise", f"The noise is {best.noise.describe()}. It includes any order not asked for."),
    ]
    if known is None and best.evidence(base.samples[:, 0]) < 0:
        notes.append(
            warning(
                "doubtful-modes",
                "The evidence is against these orders: the track may follow nothing but noise.",
            )
        )
    return assemble(
        "harmonics",
        recording,
        modes,
        best.spread * base.factor,
        (-top * (not recording.is_real), top),
        notes,
        settings,
    )


def _turns(frequency: Floats, count: float) -> int:
    """Return how many samples some turns take."""
    return int(np.clip(count / np.median(abs(frequency)), 4, len(frequency) / 6))


def _laid_out(recording: Recording, base: Baseband, comb: Comb) -> Modes:
    span, count = slice(0, len(recording)), len(comb.orders)
    phase, (rate, variance) = stretched(comb.phase, span, base.factor, cubic=True), comb.agreed_frequency()
    ends = rate + MIDDLE_LOW_HIGH * np.sqrt(variance)
    fundamental = np.array([stretched(end, span, base.factor) for end in ends]) / (TURN * base.factor)
    present = abs(comb.orders[:, None] * fundamental[0]) * base.factor < HIGHEST
    amplitude, waveform = (
        np.empty((3, count, len(recording))),
        np.empty((count, len(recording)), comb.residual.dtype),
    )
    for place, (order, parts) in enumerate(zip(comb.orders, comb.parts, strict=True)):
        envelope = (
            base.scale * stretched(comb.envelopes[place], span, base.factor, cubic=True) * present[place]
        )
        sd = base.scale * stretched(
            np.sqrt(sum(part.variance() for part in parts if part) / 2), span, base.factor
        )
        amplitude[:, place] = np.maximum(abs(envelope) + MIDDLE_LOW_HIGH * sd, 0) * present[place]
        waveform[place] = comb.seen(envelope * np.exp(1j * order * phase))
    frequency = np.where(present, comb.orders[:, None] * fundamental[:, None], np.nan)
    extra = with_interval(
        "fundamental", "time", fundamental * recording.clock, recording.units[1], "fundamental frequency"
    )
    extra["order"] = variable("mode", comb.orders, "1", "multiple of the fundamental")
    trend = leftover_trend(recording.single(), waveform)
    return Modes(
        range(len(recording)),
        frequency,
        amplitude[0],
        (amplitude[1], amplitude[2]),
        waveform,
        trend,
        extra,
    )
