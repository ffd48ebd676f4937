"""Draw the README's pictures from the simulators and from public data: python benchmarks/pictures.py"""

import io
from pathlib import Path

import numpy as np
from accuracy.public import public
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from PIL import Image

from unseen import lidar, particles, ridges
from unseen.lidar.colour import as_rgb
from unseen.particles.overlays import overlay

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"


def draw_particles(figure):
    outlines, axes = particles.simulate(length_mean=200, length_sd=50, aspect_mu=0.6, aspect_range=(0.3, 1))
    data = particles.fit(outlines, orientation="isotropic").data
    seen, sizes, shapes = figure.subplots(1, 3)

    angles = np.random.default_rng(0).uniform(0, 180, 48)
    for n, angle in enumerate(angles):
        centre = 300 * (n % 8 + 0.5), 300 * (n // 8 + 0.5)
        seen.add_patch(Ellipse(centre, outlines.major[n], outlines.minor[n], angle=angle, color="0.25"))
    seen.set(xlim=(0, 2400), ylim=(0, 1800), aspect=1, xticks=[], yticks=[])
    seen.set_title(f"48 of {len(outlines):,} outlines")

    for panel, name, truth in (
        (sizes, "number_density", np.log(axes.prod(axis=1)) / 3),
        (shapes, "aspect_density", axes[:, 2] / axes[:, 0]),
    ):
        along = data[data[name].dims[0]]
        density, edges = np.histogram(truth, 30, density=True)
        edges = np.exp(edges) if panel is sizes else edges
        panel.stairs(density, edges, fill=True, color="0.85", label="truth")
        panel.plot(along, data[name], label="fit, 95 %")
        panel.fill_between(along, data[f"{name}_low"], data[f"{name}_high"], alpha=0.3, linewidth=0)
        panel.set(xlim=edges[[0, -1]], yticks=[])
    sizes.set(title="3D size", xlabel="volume-equivalent diameter")
    shapes.set(title="3D shape", xlabel="shortest / longest axis")
    sizes.legend(frameon=False)


def draw_lidar(figure):
    scan, truth = lidar.simulate((160, 160))
    alone, found = (
        method(scan, truth.irf.values).data for method in (lidar.matched_filter, lidar.reconstruct)
    )
    pictures = {
        "Depth, each pixel alone": alone.depth,
        "Depth, reconstructed": found.depth,
        "Colour, reconstructed": as_rgb(found.reflectivity.values),
        "Colour, true": as_rgb(truth.reflectivity.values),
    }
    for panel, (title, picture) in zip(figure.subplots(1, 4), pictures.items(), strict=True):
        panel.imshow(picture, vmin=truth.depth.min(), vmax=truth.depth.max(), interpolation="nearest")
        panel.set(title=title, xticks=[], yticks=[])


def draw_ridges(figure):
    recording, truth = ridges.simulate(family="crossing", snr=3, rate=1000)
    data = ridges.decompose(recording).data
    seen, found = figure.subplots(1, 2, sharex=True, sharey=True)

    seen.pcolormesh(data.frame, data["bin"], data.spectrogram.T, cmap="magma", vmin=-25, vmax=0)
    seen.set(title="Spectrogram", xlabel="time (s)", ylabel="frequency (Hz)")
    for place in range(data.sizes["mode"]):
        mode = data.isel(mode=place)
        found.plot(mode.time, mode.frequency, label=f"mode {place + 1}, 95 %")
        found.fill_between(mode.time, mode.frequency_low, mode.frequency_high, alpha=0.3, linewidth=0)
    found.plot(truth.time, truth.frequency.T, "k:", linewidth=1)[0].set_label("truth")
    found.set(title="Modes found", xlabel="time (s)")
    found.legend(frameon=False, ncols=3, loc="lower center", fontsize="small", handlelength=1.2)


def draw_real(figure):
    bubbles, calls = figure.subplots(1, 2, width_ratios=(1, 2))
    measured = particles.describe(particles.read(public("particles/images/pipe_bubbles.jpg")))
    picture = overlay(measured.data, 0)
    bubbles.imshow(picture[len(picture) // 2 :][: picture.shape[1]])
    bubbles.set(title="Bubbles in a pipe: measure", xticks=[], yticks=[])

    data = ridges.events(ridges.read(public("ridges/deermouse.wav"))).data
    calls.pcolormesh(data.frame, data["bin"] / 1000, data.spectrogram.T, cmap="Greys", vmin=-70, vmax=0)
    for _, call in data[["contour_event", "contour_time", "contour_frequency"]].groupby("contour_event"):
        calls.plot(call.contour_time, call.contour_frequency / 1000, color="C3", linewidth=1)
    calls.set(title="A deer mouse: events", xlabel="time (s)", ylabel="frequency (kHz)")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for draw in (draw_particles, draw_lidar, draw_ridges, draw_real):
        figure, png = Figure(figsize=(9, 2.6), dpi=100, layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(png, format="png")
        small = Image.open(png).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        small.save(FOLDER / f"{draw.__name__.removeprefix('draw_')}.png", optimize=True)
