"""Outlines measured in frames of known ellipses."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from unseen.core.errors import InputError
from unseen.particles.imaging import measure

SHAPE = (200, 300)
ROWS, COLUMNS = np.indices(SHAPE)
LIGHTING = 0.9 - 0.3 * (COLUMNS / 300) ** 2 - 0.1 * ROWS / 200
APART = [(50.3, 50.6, 20, 12, 0.5), (150.2, 60.1, 14, 9, 2.0), (240.7, 140.4, 25, 20, 1.0)]


def reach(x, y, a, b, angle):
    """1 on the rim. The angle is anticlockwise as the frame is viewed."""
    turned = (COLUMNS - x + 1j * (y - ROWS)) * np.exp(-1j * angle)
    return np.hypot(turned.real / a, turned.imag / b)


def render(ellipses, *, blur=1.0, noise=0.01, centre=0.0, seed=0):
    frame = LIGHTING.copy()
    for ellipse, sd in zip(ellipses, np.broadcast_to(blur, len(ellipses)), strict=True):
        rho = reach(*ellipse)
        dark = np.clip(0.5 + (1 - rho) / np.maximum(np.hypot(*np.gradient(rho)), 1e-9), 0, 1)
        frame *= 1 - 0.9 * gaussian_filter(dark * (rho >= centre), sd)
    return frame + np.random.default_rng(seed).normal(0, noise, SHAPE)


def assert_finds(found, ellipses, within):
    order = np.argsort(found.major)
    true = np.array(sorted(ellipse[2:] for ellipse in ellipses))
    np.testing.assert_allclose(np.c_[found.major, found.minor][order], 2 * true[:, :2], atol=within)
    np.testing.assert_allclose(found.angle[order], true[:, 2], atol=0.1)


@pytest.mark.parametrize("background", [None, LIGHTING, LIGHTING[::2, ::2]])
@pytest.mark.parametrize("centre", [0, 0.4])
def test_axes_and_angles(background, centre):
    assert_finds(measure(render(APART, centre=centre), background=background), APART, 0.2)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: (255 * frame).astype(np.uint8),
        lambda frame: (65535 * frame).astype(">u2"),
        lambda frame: np.dstack([frame, frame, frame, np.ones(SHAPE)]),
        lambda frame: frame[None],
        lambda frame: iter([frame]),
    ],
)
def test_kinds_of_frame(convert):
    assert_finds(measure(convert(render(APART))), APART, 0.2)


def test_blur_does_not_shrink_small_circles():
    circles = [(x + 0.3, 100, 6, 6, 0) for x in range(30, 280, 40)]
    assert measure(render(circles, blur=1.8)).diameter.mean() == pytest.approx(12, abs=0.2)


def test_heavy_noise():
    assert_finds(measure(render(APART, noise=0.08)), APART, 1)


def test_overlaps_are_split():
    chain = [(100, 100, 30, 22, 0.3), (140, 95, 20, 15, 1.2), (65, 110, 16, 12, 2.0)]
    assert_finds(measure(render(chain)), chain, 1)


def test_a_wobbling_bubble_stays_whole():
    z = COLUMNS - 150 + 1j * (ROWS - 100)
    inside = np.abs(z) < 25 * (1 + 0.12 * np.cos(3 * np.angle(z)))
    assert measure(LIGHTING * (1 - 0.9 * gaussian_filter(1.0 * inside, 1))).diameter == pytest.approx(
        [50], 0.03
    )


def test_drops_are_counted_and_the_rest_weighted():
    ellipses = [(60, 60, 40, 40, 0), (150, 40, 10, 10, 0), (295, 60, 20, 20, 0), (200, 140, 25, 25, 0)]
    found = measure(render(ellipses, blur=[1, 1, 1, 5]), scale=0.5, unit="mm")
    assert found.diameter == pytest.approx([40, 10], 0.01)
    room, in_shadow = 280 * 180 / (220 * 120), np.pi * (40**2 + 10**2 + 25**2 + 0.65 * 20**2) / 60_000
    hidden = (1 - in_shadow) ** (16 / 17)  # The small one could lie within the large.
    assert found.weight[0] / found.weight[1] == pytest.approx(room * hidden, 0.02)
    assert "1 cut by the border" in found.notes[1]
    assert "1 out of focus" in found.notes[1]
    assert found.picture.drawn_kept.sum() == 2
    assert all("units" in values.attrs for values in found.picture.variables.values())


def test_a_window_is_no_particle():
    assert_finds(
        measure(render(APART[:2]) * np.where(reach(130, 90, 125, 85, 0) < 1, 1, 0.02)), APART[:2], 0.4
    )


def test_labels_and_masks():
    labels = sum(7 * number * (reach(*ellipse) < 1) for number, ellipse in enumerate(APART, 1))
    for frame in (labels, labels > 0, 255 * (labels == 0)):
        found = measure(frame)
        assert_finds(found, APART, 0.5)
        assert "label images" in found.notes[-1]


def test_dense_frames_are_flagged():
    crowd = [(x, y, 13, 13, 0) for x in range(15, 300, 30) for y in range(15, 200, 30)]
    assert "label images" in measure(render(crowd)).notes[-1]


@pytest.mark.parametrize("level", [0, 0.5])
@pytest.mark.parametrize("noise", [0, 0.01, 0.1, 1])
def test_nothing_is_invented(level, noise):
    with pytest.raises(InputError, match="No outline"):
        measure(np.random.default_rng(1).normal(level, noise, (3, *SHAPE)))


@pytest.mark.parametrize(
    ("frames", "options", "cause"),
    [
        ([], {}, "no frames"),
        ("frame.png", {}, "particles.read"),
        (np.ones(50), {}, "shape"),
        (np.full(SHAPE, np.nan), {}, "finite"),
        (LIGHTING, {"background": np.ones((50, 50))}, "same view"),
        (LIGHTING, {"background": np.zeros(SHAPE)}, "black"),
        (LIGHTING, {"labels": True}, "whole numbers"),
        (LIGHTING, {"scale": 0}, "scale"),
    ],
)
def test_bad_input(frames, options, cause):
    with pytest.raises(InputError, match=cause):
        measure(frames, **options)
