"""Masks and label images, as people and segmenters leave them."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.measure import label

from unseen import particles
from unseen.particles import measure

Y, X = np.mgrid[:200, :250]
AWAY = np.hypot(X % 50 - 25, Y % 50 - 25)
LABELS = ((AWAY < 12) * (1 + X // 50 + 5 * (Y // 50))).astype("u2")  # Twenty discs.
PICTURE = (200 - 150 * np.clip(0.5 + (12 - AWAY) / 2, 0, 1)).astype("u1")


def codes(outlines):
    return {said.code for said in outlines.notes}


def with_pixel(image, value):
    return np.where((X == 100) & (Y == 100), value, image)


@pytest.mark.parametrize(
    "image",
    [
        np.where(LABELS == 20, 1, LABELS),
        np.where(LABELS == 3, 1, LABELS),
        with_pixel(LABELS, 1),
        with_pixel(LABELS, 99),
        with_pixel(LABELS > 0, 1),
        with_pixel(255 * (LABELS == 0), 128),
        (LABELS > 0) * (1 + LABELS % 3),
        1 + (LABELS > 0) * (1 + LABELS % 2),
        (LABELS > 0) * (1 + (AWAY < 8)),
    ],
    ids=[
        "twice",
        "twice in a row",
        "stray",
        "new stray",
        "mask",
        "third value",
        "classes",
        "from one",
        "cores",
    ],
)
def test_each_disc_is_one_particle(image):
    found = measure(image)
    assert found.diameter == pytest.approx([23.6] * 20, abs=0.1) and "labels" in codes(found)


def test_classes_are_warned_of():
    assert "classes" in codes(measure((LABELS > 0) * (1 + LABELS % 3))) - codes(measure(LABELS))


def test_a_particle_behind_another_stays_one():
    image = np.where(abs(X - 125) + abs(Y - 100) / 20 < 4, 2, np.hypot(X - 125, Y - 100) < 30)
    assert len(found := measure(image)) == 2 and found.minor.max() == pytest.approx(60, abs=1)


@pytest.mark.parametrize(
    "paint",
    [
        lambda inside, labels: inside & (labels == 0),
        lambda inside, labels: ~inside | (labels > 0),
        lambda inside, labels: inside * (1 + (labels > 0)),
        lambda inside, labels: np.where(inside, labels, 255),
    ],
)
def test_a_round_window(paint):
    inside = np.hypot(X - 125, Y - 100) < 95
    whole = set(np.unique(LABELS[inside])) - set(np.unique(LABELS[~inside]))
    found = measure(paint(inside, LABELS))
    assert found.diameter == pytest.approx([23.6] * len(whole), abs=0.1)
    assert found.picture.viewed_area == pytest.approx(inside.sum(), rel=0.03)


def test_a_dark_border_is_no_ground():
    assert len(measure(np.pad((LABELS == 0) | (LABELS > 2), 3))) == 2


def test_a_large_bubble_with_highlights_is_no_window():
    bubble = (np.hypot(X - 125, Y - 100) < 90) & ~np.isin(LABELS, [7, 13])
    assert measure(bubble).diameter == pytest.approx([180], abs=1)


@pytest.mark.parametrize("light", [0.002, 0.05, 0.15])
@pytest.mark.parametrize("most", [1, 9])
def test_a_dark_frame_is_no_mask(rng, light, most):
    found = measure(rng.poisson(light, X.shape).clip(0, most).astype("u1"))
    assert "labels" not in codes(found) and len(found) == 0


def test_a_compressed_dark_frame_is_no_mask(tmp_path, rng):
    blotches = (gaussian_filter(rng.normal(size=X.shape), 6) > 0.05).astype("u1")
    Image.fromarray(2 * blotches).save(tmp_path / "a.jpg")
    assert "labels" not in codes(particles.read(tmp_path / "a.jpg"))


def test_a_picture_beside_its_own_mask_counts_once():
    found = measure([PICTURE, LABELS])
    assert len(found) == 20 and "mixed-frames" in codes(found) and found.picture.viewed_area == X.size


@pytest.mark.parametrize("count", [3, 4])
def test_frames_of_labels_as_napari_saves_them(tmp_path, count):
    frames = np.array([LABELS * (number < LABELS) for number in range(count)])
    tifffile.imwrite(tmp_path / "a.tif", frames, photometric="rgb", planarconfig="separate")
    assert (
        particles.read(tmp_path / "a.tif").table().frame.to_series().value_counts().tolist()
        == [20, 19, 18, 17][:count]
    )


def test_three_pictures_as_napari_saves_them(tmp_path):
    frames = np.array([np.roll(PICTURE, 6 * shift, 1) for shift in (-1, 0, 1)])
    tifffile.imwrite(tmp_path / "a.tif", frames, photometric="rgb", planarconfig="separate")
    assert len(particles.read(tmp_path / "a.tif")) == 60


def test_frames_of_labels_that_ome_calls_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.ome.tif", np.array([np.roll(LABELS, n, 1) for n in range(5)]))
    assert particles.read(tmp_path / "a.ome.tif").diameter == pytest.approx([23.6] * 100, abs=0.1)


@pytest.mark.parametrize("kind", ["instances", "classes", "minus one"])
def test_labels_with_more_specks_than_particles(rng, kind):
    specks = (rng.random(X.shape) < 0.004) & (AWAY > 15)
    classes = np.where(specks, 2, (LABELS > 0) * (1 + LABELS % 2))
    image = classes if kind == "classes" else label(specks | (LABELS > 0)) - (kind == "minus one")
    found = measure(image)
    assert "labels" in codes(found) and np.sum(abs(found.diameter - 23.6) < 0.1) == 20


def test_the_gaps_in_a_dense_mask_are_no_particles():
    clump = (AWAY < 26) & (X < 150)
    found = measure(clump | (np.hypot(X - 200, Y - 100) < 12))
    assert found.diameter == pytest.approx([23.6], abs=0.1)
    assert "polarity" in codes(measure(AWAY < 26))


def test_a_window_that_the_frame_clips():
    inside = np.hypot(X - 125, Y - 100) < 135
    assert measure(~inside | (LABELS == 8)).picture.viewed_area == inside.sum()


def test_a_porous_particle_can_be_taken_as_given():
    porous = (np.hypot(X - 125, Y - 100) < 90) & ~np.isin(LABELS, [7, 8, 9, 12, 13, 14])
    assert "window" in codes(measure(porous))
    assert measure(porous, labels=True).diameter == pytest.approx([180], abs=1)


def as_imagej_saves(path):
    """It writes the planes afresh, and keeps the resolution, the unit and the info."""
    with tifffile.TiffFile(path) as tiff:
        planes, resolution, stated = tiff.asarray(), tiff.pages.first.resolution, tiff.imagej_metadata
    kept = {name: stated[name] for name in ("unit", "Info") if name in stated}
    tifffile.imwrite(
        path, planes, imagej=True, resolution=resolution, metadata=kept | {"axes": "TYX"[-planes.ndim :]}
    )


@pytest.mark.parametrize(("scale", "unit"), [(2.5, "µm"), (0.3, "Å"), (0.1, "in"), (3, None), (1, None)])
@pytest.mark.parametrize("count", [1, 3])
def test_labels_keep_their_scale_and_crop(tmp_path, scale, unit, count):
    first = measure([LABELS] * count, scale=scale, unit=unit, crop=(50, 0, 150, 100))
    particles.describe(first).export(tmp_path)
    as_imagej_saves(tmp_path / "labels.tif")
    again = particles.read(tmp_path / "labels.tif")
    assert again.unit_name == first.unit_name and again.diameter == pytest.approx(first.diameter, rel=0.01)
    assert again.picture.viewed_area == pytest.approx(count * 15_000 * scale**2, rel=1e-6)


def test_labels_keep_each_frames_own_scale_and_size(tmp_path):
    for name, frame, per_unit in (("a.tif", LABELS, 2), ("b.tif", LABELS[:100], 0.1)):
        tifffile.imwrite(
            tmp_path / name, frame, imagej=True, resolution=(per_unit,) * 2, metadata={"unit": "nm"}
        )
    first = particles.read(tmp_path)
    particles.describe(first).export(tmp_path / "out")
    as_imagej_saves(tmp_path / "out/labels.tif")
    again = particles.read(tmp_path / "out/labels.tif")
    assert again.diameter == pytest.approx([11.8] * 20 + [236] * 10, rel=0.01)
    assert again.picture.viewed_area == pytest.approx(float(first.picture.viewed_area))
