"""unseen demo"""

from pathlib import Path

from . import lidar, particles, ridges
from .running import Output, say


def demo(*, out: Path = Path("demo")) -> None:
    """Run all three instruments on simulated files.

    Parameters
    ----------
    out
        The folder for the inputs, results and reports.
    """
    inputs = {name: out / name / "input" for name in ("particles", "lidar", "ridges")}
    outputs = {name: Output(out=out / name) for name in inputs}
    particles.simulate(out=inputs["particles"], length_mean=200, length_sd=100, noise=2)
    particles.fit(
        inputs["particles"] / "outlines.csv",
        output=outputs["particles"],
        reading=particles.Reading(unit="µm"),
    )
    lidar.simulate(out=inputs["lidar"], sky=True)
    pulse, timing = (
        lidar.Pulse(irf=inputs["lidar"] / "irf.npy"),
        lidar.Reading(bin_width=4e-12, field_of_view=30),
    )
    lidar.reconstruct(inputs["lidar"] / "scan.npz", output=outputs["lidar"], pulse=pulse, reading=timing)
    ridges.simulate(out=inputs["ridges"], rate=8000)
    ridges.decompose(inputs["ridges"] / "signal.csv", output=outputs["ridges"])
    say("\nOpen the reports in a browser:")
    for output in outputs.values():
        say(f"  {(output.out / 'report.html').resolve()}")
