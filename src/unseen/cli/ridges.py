"""unseen ridges ..."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cyclopts import App, Parameter

from ..core.errors import InputError
from .running import READING, Flag, Output, keywords, run, writing

app = App(name="ridges", help="The modes of a noisy signal, and their frequencies.")


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a recording.

    Parameters
    ----------
    rate
        Samples a second, where the file does not say.
    channel
        Which to keep, by number from 0 or by column name. Repeat it for several.
    start
        Begin at this time, in seconds.
    stop
        End at this time.
    variable
        Which array, where the file holds several.
    """

    rate: float | None = None
    channel: list[str] | None = None
    start: float | None = None
    stop: float | None = None
    variable: str | None = None


def _beside(reading: Reading, path: Path | None, channel: list[str] | None) -> object:
    """Return a second recording to be read for each job, from another file or from other channels."""
    from .. import batch, ridges

    if path is None and channel is None:
        return None
    own_file = {} if path is None else {"variable": None}
    return batch.Extra(ridges.read, path and path.absolute(), vars(reading) | own_file | {"channel": channel})


@app.command
def decompose(
    *inputs: Path,
    output: Output,
    reading: Reading | None = None,
    count: int | None = None,
    band: tuple[float, float] | None = None,
    window: float | None = None,
) -> None:
    """Split a signal into modes, a trend and noise. It needs no settings.

    Parameters
    ----------
    inputs
        Recordings.
    count
        How many modes. Otherwise the evidence decides.
    band
        Look only between these two frequencies, in hertz.
    window
        The standard deviation of the Gaussian window, in seconds.
    """
    options = keywords(locals())
    from .. import ridges

    run(ridges.read, ridges.decompose, inputs, reading or Reading(), output, **options)


@app.command
def track(
    *inputs: Path,
    output: Output,
    reading: Reading | None = None,
    count: int = 1,
    band: tuple[float, float] | None = None,
    interference: Path | None = None,
    interference_channel: list[str] | None = None,
    window: float | None = None,
) -> None:
    """Follow the frequency of the strongest ridges, in messy or very long recordings.

    Parameters
    ----------
    inputs
        Recordings.
    count
        How many ridges.
    band
        Look only between these two frequencies, in hertz.
    interference
        A recording of what disturbs the signal, such as an accelerometer's.
    interference_channel
        Its channel, in that file or else in the input. Repeat it for several.
    window
        The standard deviation of the Gaussian window, in seconds.
    """
    from .. import ridges

    reading = reading or Reading()
    disturbance = _beside(reading, interference, interference_channel)
    run(
        ridges.read,
        ridges.track,
        inputs,
        reading,
        output,
        count=count,
        band=band,
        interference=disturbance,
        window=window,
    )


@app.command
def harmonics(
    *inputs: Path,
    output: Output,
    band: tuple[float, float],
    orders: str,
    reading: Reading | None = None,
    speed: Path | None = None,
    speed_channel: str | None = None,
    pulses: int = 1,
    window: float | None = None,
) -> None:
    """Follow a fundamental and split off its orders, with or without a tachometer.

    Parameters
    ----------
    inputs
        Recordings.
    band
        Where the fundamental lies, in hertz.
    orders
        Its multiples, as in 1-8 or 0.5,1,2.
    speed
        A recording of the fundamental in hertz, or of a tachometer's signal.
    speed_channel
        Its channel, in that file or else in the input.
    pulses
        The tachometer's pulses in each turn.
    window
        The standard deviation of the Gaussian window, in seconds.
    """
    from .. import ridges

    reading = reading or Reading()
    tachometer = _beside(reading, speed, None if speed_channel is None else [speed_channel])
    options = {
        "band": band,
        "orders": _orders(orders),
        "speed": tachometer,
        "pulses": pulses,
        "window": window,
    }
    run(ridges.read, ridges.harmonics, inputs, reading, output, **options)


def _orders(text: str) -> list[float]:
    orders: list[float] = []
    try:
        for first, dash, last in (part.partition("-") for part in text.split(",")):
            orders += range(int(first), min(int(last), 1000) + 1) if dash else [float(first)]
    except ValueError:
        raise InputError(f"--orders is {text!r}; write it as 1-8, or as 0.5,1,2.") from None
    return orders


@app.command
def pseudo_bayes(
    *inputs: Path,
    output: Output,
    reading: Reading | None = None,
    count: int | None = None,
    divergence: Literal["renyi", "beta", "kl"] = "renyi",
    exponent: float = 0.5,
    spread: float = 20,
) -> None:
    """Extract ridges by the published, pseudo-Bayesian method.

    Parameters
    ----------
    inputs
        Recordings.
    count
        How many modes. Otherwise it is read from the Renyi entropy.
    divergence
        Between the spectrogram and one ridge's model.
    exponent
        The divergence's alpha or beta.
    spread
        The Gaussian window's standard deviation, in samples.
    """
    options = keywords(locals())
    from .. import ridges

    run(ridges.read, ridges.pseudo_bayes, inputs, reading or Reading(), output, **options)


@app.command
def simulate(
    *,
    out: Path,
    overwrite: Flag = False,
    length: int = 500,
    family: Literal["paper", "chirp", "wandering", "crossing", "brief"] = "paper",
    snr: float = 10.0,
    noise: Literal["white", "coloured", "impulsive", "swelling"] = "white",
    real: bool = True,
    rate: float | None = None,
    seed: int = 0,
) -> None:
    """Write a simulated signal.csv (signal.npz if complex), and its true modes as truth.npz.

    Parameters
    ----------
    out
        The folder to write in.
    overwrite
        Replace files that are there.
    length
        In samples.
    family
        Which modes.
    snr
        Signal power over noise power, in dB.
    noise
        The kind of noise.
    real
        Otherwise complex.
    rate
        Samples a second.
    seed
        Of the random numbers.
    """
    options = keywords(locals())
    import numpy as np

    from .. import ridges
    from ..ridges.exports import write_recording

    recording, truth = ridges.simulate(**options)
    with writing(out, overwrite) as folder:
        write_recording(folder, recording)
        np.savez(folder / "truth.npz", waveform=truth.waveform, frequency=truth.frequency)
