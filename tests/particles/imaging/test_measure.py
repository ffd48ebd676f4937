"""Outlines measured in frames of known ellipses."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

import unseen
from training.rendering import draw
from unseen import particles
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
        lambda frame: frame.astype(np.float16),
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


def test_those_left_out_are_listed_and_the_rest_weighted():
    ellipses = [(60, 60, 40, 40, 0), (150, 40, 10, 10, 0), (295, 60, 20, 20, 0), (200, 140, 25, 25, 0)]
    found = measure(render(ellipses, blur=[1, 1, 1, 5]), scale=0.5, unit="mm", depth=2)
    assert found.diameter == pytest.approx([40, 10], 0.01)
    assert found.weight == pytest.approx([300 * 200 / (220 * 120), 300 * 200 / (280 * 180)], 0.01)
    table = found.table(left_out=True).to_pandas().sort_values("x")
    assert table.left_out.tolist() == ["", "", "out of focus", "cut by the border"]
    summary = particles.describe(found).summary
    assert summary.low["number_per_area"] < found.weight.sum() / 15_000 < summary.high["number_per_area"]
    assert summary.estimate["number_per_volume"] == summary.estimate["number_per_area"] / 2


def test_the_table_of_a_known_shape():
    frame = np.zeros((100, 120), int)
    frame[20:80, 30:60] = frame[50:80, 60:90] = 5  # An L, of three squares.
    row = measure(frame, scale=2).table().to_pandas().iloc[0]
    assert (row.x, row.y, row.area) == pytest.approx((54.5, 54.5, 4 * 2700), rel=0.003)
    shape = row.perimeter / 2, row.feret_max / 2, row.feret_min / 2, row.solidity
    assert shape == pytest.approx((240, 60 * 2**0.5, 60, 6 / 7), rel=0.04)


def test_a_crop_a_channel_and_a_range_of_sizes():
    colour = np.dstack([render(APART[:1]), render(APART), LIGHTING])
    assert_finds(measure(colour, channel=0), APART[:1], 0.2)
    assert_finds(measure(colour, channel=1, size_range=(25, 35)), APART[:1], 0.2)
    assert measure(colour, channel=1, crop=(200, 90, 100, 110)).table().x == pytest.approx(240.7, abs=0.2)


def test_a_speck_on_the_window_does_not_count():
    film = [render([APART[2], (30 + 45 * turn, 50, 10, 10, 0)], seed=turn) for turn in range(5)]
    assert measure(film).diameter == pytest.approx([20] * 5, abs=0.2)
    assert len(measure([render(APART, seed=turn) for turn in range(3)])) == 3  # A still scene counts once.


@pytest.mark.parametrize(
    "shade", [lambda frame: 1 - frame, lambda frame: np.dstack([1 - frame, 0.5 + 0 * frame, frame])]
)
def test_bright_and_coloured_particles(shade):
    assert_finds(measure(shade(render(APART) / LIGHTING)), APART, 0.3)


def test_a_hot_pixel_and_a_caption_are_no_particles():
    picture = Image.fromarray((255 * render(APART)).clip(0, 255).astype("u1"))
    pen = ImageDraw.Draw(picture)
    pen.text((20, 140), "200 nm", 0, font_size=24)
    pen.rectangle((15, 172, 110, 177), 0)
    frame = np.array(picture, float)
    frame[3, 3] = 30_000
    assert_finds(measure(frame), APART, 0.3)


def test_exports_can_be_corrected_and_given_back(tmp_path):
    result = particles.describe(measure([render(APART), render(APART[:2])], scale=0.5, unit="um"))
    result.export(tmp_path)
    assert len(pd.read_csv(tmp_path / "particles.csv")) == 5 and (tmp_path / "overlay_1.jpg").exists()
    again = particles.read(tmp_path / "labels.tif")
    assert again.unit == "µm" and np.sort(again.major) == pytest.approx(np.sort(result.data.major), abs=0.25)
    labels = tifffile.imread(tmp_path / "labels.tif")
    labels[0, :, :100] = 0
    assert len(measure(labels)) == 4
    result.save(tmp_path / "result.nc")
    assert unseen.load(tmp_path / "result.nc") == result


def test_a_mask_is_not_parted_or_joined():
    cut = (COLUMNS % 30 < 29) & (ROWS % 40 < 39)
    assert measure(cut).table().area.values == pytest.approx([29 * 39] * 36)
    assert len(measure((reach(100, 100, 20, 20, 0) < 1) | (reach(130, 100, 20, 20, 0) < 1))) == 1


def test_the_renderer_is_seeded():
    assert np.array_equal(draw(3)[0], draw(3)[0]) and not np.array_equal(draw(3)[0], draw(4)[0])


def test_doubtful_outlines_give_no_confident_fit():
    outlines = measure([render([(x, y, 8 + x % 7, 8, 0) for x in range(25, 280, 36) for y in (40, 90, 150)])])
    sure = particles.fit(outlines, orientation="isotropic").summary
    outlines.details["confidence"] = outlines.details.confidence / 2
    doubtful = particles.fit(outlines, orientation="isotropic").summary
    assert doubtful.sd["d32"] > 2 * sure.sd["d32"]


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


@pytest.mark.parametrize("level", [0, 0.5])
@pytest.mark.parametrize("noise", [0, 0.01, 0.1, 1])
def test_nothing_is_invented(level, noise):
    found = measure(np.random.default_rng(1).normal(level, noise, (2, *SHAPE)))
    assert len(found) == 0 and particles.describe(found).diagnostics[0].code == "no-particles"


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


def test_one_outline_can_be_dropped_and_another_taken_back():
    film = [render([*APART, (290, 40, 15, 15, 0)]), render(APART[:2], seed=1)]
    every = measure(film).table(left_out=True).to_pandas().set_index(["frame", "label"])
    (cut,), dropped = every.index[every.left_out != ""], every.x[1].idxmax()
    found = measure(film, include=[cut], exclude=[(1, dropped)]).table(left_out=True).to_pandas()
    assert found[found.left_out != ""][["frame", "label", "left_out"]].values.tolist() == [
        [1, dropped, "excluded"]
    ]
    assert (found.weight > 0).sum() == 5
    for names, cause in [({"exclude": [(0, 99)]}, "no outline 99"), ({"include": [3]}, "pairs")]:
        with pytest.raises(InputError, match=cause):
            measure(film, **names)
    with pytest.raises(InputError, match="both"):
        measure(film, include=[cut], exclude=[cut])


def test_the_table_names_each_frame_s_file(tmp_path):
    (tmp_path / "frames").mkdir()
    for name, ellipses in {"b.png": APART, "=a.png": APART[:1]}.items():
        Image.fromarray((255 * render(ellipses)).clip(0, 255).astype("u1")).save(tmp_path / "frames" / name)
    result = particles.describe(particles.read(tmp_path / "frames"))
    result.export(tmp_path)
    assert pd.read_csv(tmp_path / "particles.csv").file.tolist() == ["'=a.png", *["b.png"] * 3]
    result.save(tmp_path / "result.nc")
    assert unseen.load(tmp_path / "result.nc") == result


def test_a_drop_s_dark_rim_is_its_own():
    drops = [
        (50 + 50 * column + 25 * row, 55 + 43.3 * row, 25, 25, 0) for row in range(3) for column in range(4)
    ]
    light = np.prod([1 - 0.8 * (abs(reach(*drop) - 0.92) < 0.08) for drop in drops], axis=0)
    found = measure(gaussian_filter(light, 1) + np.random.default_rng(0).normal(0, 0.01, SHAPE))
    assert found.diameter == pytest.approx([50] * 12, 0.03)


def test_smudges_are_no_particles():
    smudges = sum(reach(x, 150, 12, 12, 0) < 1 for x in (40, 100, 160))
    assert_finds(measure(render(APART[:2]) * (1 - 0.2 * gaussian_filter(1.0 * smudges, 7))), APART[:2], 0.3)


def test_a_frame_s_outlines_do_not_depend_on_a_sharper_one():
    soft = render(APART, blur=2.5)
    together = measure([soft, render(APART, blur=0.4)])
    assert together.diameter[:3] == pytest.approx(measure(soft).diameter) and len(together) == 6
