"""unseen ridges ..."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cyclopts import App, Parameter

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
