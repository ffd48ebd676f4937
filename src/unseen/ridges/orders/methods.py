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
from ..result import Modes, Result, assemble, left_over
from ..timefreq.baseband import Baseband, check_not_silent, stretched, to_baseband
from ..timefreq.windows import given_spread
from ..tracking.search import best_search
from .envelopes import HIGHEST, OrderFit, fit_orders
from .harmonic_sum import HarmonicSum
from .tachometer import logged_speed, shaft_motion

MOST_ORDERS = 64


def harmonics(
    recording: Recording,
    *,
    band: Band,
    orders: Iterable[float],
    speed: Recording | ArrayLike | None = None,
    rpm: Recording | None = None,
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
    rpm
        A log of the speed in revolutions a minute, at its own rate, on the recording's clock.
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
        "speed": speed is not None or rpm is not None,
        "pulses": pulses,
        "window": window,
    }
    samples, limits = checked(recording).single(), recording.in_cycles(band)
    check_whole("pulses", pulses, 1)
    if rpm is not None:
        if speed is not None:
            raise InputError("Give speed or rpm, not both.")
        speed = logged_speed(checked(rpm), recording)
    if not (0 < len(multiples) <= MOST_ORDERS and multiples[0] > 0 and multiples[-1] <= 4 * MOST_ORDERS):
        raise InputError(
            f"Give from 1 to {MOST_ORDERS} orders, each above zero and at most {4 * MOST_ORDERS}."
        )
    if limits[0] <= 0 <= limits[1]:
        raise InputError("The band of a fundamental must be given, and must not reach zero.")
    top = min(multiples[-1] * max(map(abs, limits)), 0.5)
    with one_blas_thread():
        base = to_baseband(samples[:, None], (0 if recording.is_real else -top, top))
        known = angle = None
        if speed is not None:
            frequency, turned = shaft_motion(speed, recording, limits, pulses)
            known = frequency[:: base.factor] * base.factor
            angle = None if turned is None else TURN * turned
        check_not_silent(base)
        harmonic_sum = HarmonicSum(
            base.samples[:, 0],
            base.present[:, 0].astype(float),
            base.inner(limits),
            multiples,
        )
        spread = given_spread(window, recording, base) or (
            harmonic_sum.best_spread() if known is None else _turns(known, 3)
        )
        starts = _starts(harmonic_sum, spread) if known is None else [known]
        fits = [fit_orders(base, multiples, spread, start) for start in starts]
        best = max(fits, key=lambda fitted: fitted.evidence(base.samples[:, 0]))
        modes = _laid_out(recording, base, best, limits, angle)
    notes = [
        note("fundamental", "The fundamental starts from the speed given.")
        if known is not None
        else note("fundamental", "The fundamental was found from the orders."),
        note(
            "orders", f"The modes are the orders {', '.join(f'{order:g}' for order in multiples)}, in turn."
        ),
        note("noise", f"The noise is {best.noise.describe()}. It includes any order not asked for."),
    ]
    if lost := np.isnan(modes.extra["fundamental"].values).mean():
        said = f"For {lost:.0%} of the time the orders lead outside the band, and there is no fundamental."
        notes.append(warning("outside-band", said))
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


def _starts(harmonic_sum: HarmonicSum, spread: int) -> list[Floats]:
    """Return the path that the orders suggest, and the pitch too where that is clear and differs from it."""
    starts = [harmonic_sum.follow(spread)]
    if np.isrealobj(harmonic_sum.samples) and np.all(harmonic_sum.orders % 1 == 0):
        base = to_baseband(harmonic_sum.samples[:, None], (0, 0.5))
        time, frequency, *_, presence, _ = best_search(base, harmonic_sum.band).follow()
        if (voiced := presence >= 0.5).mean() > 0.5:
            heard = np.interp(np.arange(len(harmonic_sum.samples)), time[voiced], frequency[voiced])
            starts += [heard] * bool(np.mean(abs(heard / starts[0] - 1) > 0.1) > 0.2)
    return starts


def _turns(frequency: Floats, count: float) -> int:
    """Return how many samples some turns take."""
    return int(np.clip(count / np.median(abs(frequency)), 4, len(frequency) / 6))


def _laid_out(
    recording: Recording, base: Baseband, fitted: OrderFit, band: Band, shaft: Floats | None
) -> Modes:
    span, count = slice(0, len(recording)), len(fitted.orders)
    phase, (rate, variance) = (
        stretched(fitted.phase, span, base.factor, cubic=True),
        fitted.agreed_frequency(),
    )
    # Phases are told against the shaft's angle where that is known, and else against the loudest order.
    loudest = int(np.argmax(abs(fitted.envelopes).mean(axis=1)))
    own = stretched(np.unwrap(np.angle(fitted.envelopes[loudest])), span, base.factor)
    ahead = -own / fitted.orders[loudest] if shaft is None else phase - shaft
    ends = rate + MIDDLE_LOW_HIGH * np.sqrt(variance)
    fundamental = np.array([stretched(end, span, base.factor) for end in ends]) / (TURN * base.factor)
    fundamental[:, (fundamental[2] < band[0]) | (fundamental[1] > band[1])] = np.nan
    fundamental[0] = fundamental[0].clip(*band)
    present = abs(fitted.orders[:, None] * fundamental[0]) * base.factor < HIGHEST
    amplitude, waveform = (
        np.empty((3, count, len(recording))),
        np.empty((count, len(recording)), fitted.residual.dtype),
    )
    lag = np.empty((count, len(recording)), np.float32)
    for place, (order, parts) in enumerate(zip(fitted.orders, fitted.parts, strict=True)):
        envelope = (
            base.scale * stretched(fitted.envelopes[place], span, base.factor, cubic=True) * present[place]
        )
        sd = base.scale * stretched(
            np.sqrt(sum(part.variance() for part in parts if part) / 2), span, base.factor
        )
        amplitude[:, place] = np.maximum(abs(envelope) + MIDDLE_LOW_HIGH * sd, 0) * present[place]
        lag[place] = np.where(
            present[place], np.angle(envelope * np.exp(1j * order * ahead), deg=True), np.nan
        )
        waveform[place] = fitted.seen(envelope * np.exp(1j * order * phase))
    frequency = np.where(present, fitted.orders[:, None] * fundamental[:, None], np.nan)
    extra = with_interval(
        "fundamental", "time", fundamental * recording.clock, recording.units[1], "fundamental frequency"
    )
    against = "the loudest order" if shaft is None else "the tachometer's first pulse"
    extra["phase"] = variable(("mode", "time"), lag, "degrees", f"phase of a cosine, against {against}")
    extra["order"] = variable("mode", fitted.orders, "1", "multiple of the fundamental")
    trend = leftover_trend(left_over(recording, waveform))
    return Modes(
        range(len(recording)),
        frequency,
        amplitude[0],
        amplitude[1:],
        waveform,
        trend,
        extra,
    )
