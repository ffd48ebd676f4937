"""unseen lidar ..."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cyclopts import App, Parameter

from ..core.errors import InputError
from .running import READING, Flag, Output, keywords, run, writing

app = App(name="lidar", help="Depth and colour from a few photons a pixel.")


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a scan.

    Parameters
    ----------
    variable
        Which array, where the file holds several.
    axes
        The order of a cube's axes or of a photon list's columns, such as yxt or tyx.
    bin_width
        The unit of time in seconds. With it, distances are given in metres.
    pulses
        Laser pulses fired at each pixel of a cube. With it, pile-up is corrected.
    field_of_view
        The angle across the image's width, in degrees. With the bin width, it gives points.las.
    """

    variable: str | None = None
    axes: str | None = None
    bin_width: float | None = None
    pulses: int | None = None
    field_of_view: float | None = None


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Pulse:
    """The impulse response.

    Parameters
    ----------
    irf
        File of the impulse response: a row or column for each band.
    fwhm
        Use a Gaussian pulse of this full width at half maximum, in the scan's unit of time.
    """

    irf: Path | None = None
    fwhm: float | None = None


def _response(pulse: Pulse | None) -> object:
    from .. import lidar

    pulse = pulse or Pulse()
    if pulse.irf and pulse.fwhm is not None:
        raise InputError("Give --irf or --fwhm, not both.")
    if pulse.irf:
        return lidar.read_irf(pulse.irf)
    return None if pulse.fwhm is None else lidar.gaussian_irf(pulse.fwhm)


@app.command
def reconstruct(
    *inputs: Path,
    output: Output,
    reading: Reading | None = None,
    pulse: Pulse | None = None,
    allow_empty: bool = True,
    layers: int | None = None,
) -> None:
    """Recover depth, colour and background. It needs no settings, and can learn one band's pulse.

    Parameters
    ----------
    inputs
        Scans.
    allow_empty
        Let pixels hold no surface, as the sky does.
    layers
        Look for up to this many surfaces in each pixel.
    """
    from .. import lidar

    job = inputs, reading or Reading(), output
    if layers is None:
        run(lidar.read, lidar.reconstruct, *job, irf=_response(pulse), allow_empty=allow_empty)
    elif allow_empty:
        run(lidar.read, lidar.reconstruct_layers, *job, irf=_response(pulse), layers=layers)
    else:
        raise InputError("A layer may always be absent, so --layers and --no-allow-empty do not go together.")


@app.command
def em(
    *inputs: Path,
    output: Output,
    reading: Reading | None = None,
    pulse: Pulse | None = None,
    coarse: int = 10,
    draws: int = 1,
    prior: Literal["gamma", "dirichlet"] = "gamma",
    seed: int = 0,
) -> None:
    """Reconstruct by the published method, stochastic EM.

    Parameters
    ----------
    inputs
        Scans.
    coarse
        T_s: during the iterations, depths are tried this many bins apart.
    draws
        N_t: depth samples in each iteration.
    prior
        On the reflectivity within a cluster.
    seed
        Of the random numbers.
    """
    options = keywords(locals(), "pulse")
    from .. import lidar

    run(
        lidar.read, lidar.stochastic_em, inputs, reading or Reading(), output, irf=_response(pulse), **options
    )


@app.command
def matched_filter(
    *inputs: Path, output: Output, reading: Reading | None = None, pulse: Pulse | None = None
) -> None:
    """Treat each pixel alone: the baseline.

    Parameters
    ----------
    inputs
        Scans.
    """
    from .. import lidar

    run(lidar.read, lidar.matched_filter, inputs, reading or Reading(), output, irf=_response(pulse))


@app.command
def simulate(
    *,
    out: Path,
    overwrite: Flag = False,
    shape: tuple[int, int] = (200, 200),
    bins: int = 1500,
    bands: int = 4,
    msc: float = 5.7,
    sbr: float = 1.4,
    sky: Flag = False,
    seed: int = 0,
) -> None:
    """Write a simulated scan.npz, its irf.npy, and the true scene as truth.npz.

    Parameters
    ----------
    out
        The folder to write in.
    overwrite
        Replace files that are there.
    shape
        Rows and columns.
    bins
        The length of each histogram.
    bands
        How many wavelengths.
    msc
        Mean signal photons in a pixel.
    sbr
        Signal photons over background photons.
    sky
        Leave some pixels empty.
    seed
        Of the random numbers.
    """
    options = keywords(locals())
    import numpy as np

    from .. import lidar
    from ..lidar.exports import write_cube

    scan, truth = lidar.simulate(**options)
    with writing(out, overwrite) as folder:
        write_cube(folder / "scan.npz", scan)
        np.save(folder / "irf.npy", truth.irf)
        np.savez(folder / "truth.npz", depth=truth.depth, reflectivity=truth.reflectivity)
