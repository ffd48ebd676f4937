"""unseen particles ..."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cyclopts import App, Parameter

from .running import READING, Flag, Output, keywords, run, writing

app = App(name="particles", help="3D size and shape from 2D outlines.")
SizeLaw = Literal["gamma", "lognormal", "weibull"]
AspectLaw = Literal["truncnorm", "beta"]


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a table or frames.

    Parameters
    ----------
    major
        The column of major axes, where it is not recognised.
    minor
        The column of minor axes.
    scale
        Multiply lengths by this: the size of a pixel, say.
    unit
        The unit of length after scaling.
    background
        For frames: the same view with no particles.
    labels
        Whether frames are label images or masks. By default, they are recognised.
    channel
        The one channel of the frames to use, counted from 0.
    """

    major: str | None = None
    minor: str | None = None
    scale: float | None = None
    unit: str | None = None
    background: Path | None = None
    labels: bool | None = None
    channel: int | None = None


@app.command
def fit(
    *inputs: Path,
    output: Output,
    reading: Reading | None = None,
    size: Literal["flexible"] | SizeLaw = "flexible",
    aspect: Literal["flexible"] | AspectLaw = "flexible",
    aspect_range: tuple[float, float] | None = None,
    body: Literal["auto", "prolate", "oblate", "triaxial"] = "auto",
    orientation: Literal["auto", "isotropic", "aligned", "flat"] = "auto",
    noise: float | Literal["auto"] = "auto",
    cutoff: float | None = None,
    depth_of_field: float = 0.0,
    seed: int = 0,
) -> None:
    """Recover 3D sizes and shapes. It needs no settings.

    Parameters
    ----------
    inputs
        Tables of outlines, images, or folders of frames.
    size
        Law of the longest axis.
    aspect
        Law of shortest over longest axis.
    aspect_range
        The aspects that can occur.
    body
        The kind of ellipsoid. By default all are weighed by their evidence.
    orientation
        How the particles lie.
    noise
        Standard deviation of the error on a measured axis.
    cutoff
        Outlines of smaller equivalent diameter were not all counted.
    depth_of_field
        The depth in focus grows as this power of size.
    seed
        Of the random numbers.
    """
    options = keywords(locals())
    from .. import particles

    run(particles.read, particles.fit, inputs, reading or Reading(), output, **options)


@app.command
def measure(*inputs: Path, output: Output, reading: Reading | None = None) -> None:
    """Measure outlines in frames, and write them as outlines.csv without fitting.

    Parameters
    ----------
    inputs
        Images, or folders of frames.
    """
    from .. import particles

    run(particles.read, particles.describe, inputs, reading or Reading(), output)


@app.command
def abc(
    *inputs: Path,
    output: Output,
    reading: Reading | None = None,
    size: SizeLaw = "gamma",
    aspect: AspectLaw = "truncnorm",
    aspect_range: tuple[float, float] = (0.5, 1),
    body: Literal["prolate", "oblate"] = "prolate",
    prior: dict[str, tuple[float, float]] | None = None,
    tolerance: float = 0.2,
    steps: int = 50_000,
    statistics: int = 4,
    sampler: Literal["mcmc", "rejection"] = "mcmc",
    bandwidth: Literal["cross-validated", "silverman"] = "cross-validated",
    seed: int = 0,
) -> None:
    """Fit named laws by the published method, approximate Bayesian computation.

    Parameters
    ----------
    inputs
        Tables of outlines, images, or folders of frames.
    size
        Law of the longest axis.
    aspect
        Law of shortest over longest axis.
    aspect_range
        The aspects that can occur.
    body
        The kind of spheroid.
    prior
        A uniform range for a parameter, as in --prior.length_mean 30 60.
    tolerance
        The largest relative gap between simulated and observed statistics.
    steps
        How many proposals.
    statistics
        How many statistics to match: 3, 4 or 5.
    sampler
        How to draw proposals.
    bandwidth
        Of the kernel density whose peak is the mode.
    seed
        Of the random numbers.
    """
    options = keywords(locals())
    from .. import particles

    run(particles.read, particles.fit_abc, inputs, reading or Reading(), output, **options)


@app.command
def simulate(
    *,
    out: Path,
    overwrite: Flag = False,
    count: int = 4000,
    size: SizeLaw = "gamma",
    aspect: AspectLaw = "truncnorm",
    aspect_range: tuple[float, float] = (0.5, 1),
    length_mean: float = 0.2,
    length_sd: float = 0.1,
    aspect_mu: float = 0.85,
    aspect_sigma: float = 0.1,
    body: Literal["prolate", "oblate", "triaxial"] = "prolate",
    noise: float = 0.0,
    seed: int = 0,
) -> None:
    """Write simulated outlines.csv, and the true axes as truth.npy.

    Parameters
    ----------
    out
        The folder to write in.
    overwrite
        Replace files that are there.
    count
        How many particles.
    size
        Law of the longest axis.
    aspect
        Law of shortest over longest axis.
    aspect_range
        The aspects that can occur.
    length_mean
        Mean of the longest axis.
    length_sd
        Its standard deviation.
    aspect_mu
        Centre of the law of aspect.
    aspect_sigma
        Its spread.
    body
        The kind of ellipsoid.
    noise
        Standard deviation of the error on each measured axis.
    seed
        Of the random numbers.
    """
    options = keywords(locals())
    import numpy as np

    from .. import particles
    from ..particles.exports import write_outlines

    outlines, axes = particles.simulate(**options)
    with writing(out, overwrite) as folder:
        write_outlines(folder / "outlines.csv", outlines.table())
        np.save(folder / "truth.npy", axes)
