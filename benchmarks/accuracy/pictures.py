"""Outlines from pictures."""

import imageio.v3 as iio
import numpy as np
import peers
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from skimage import measure, morphology, segmentation

from training.rendering import draw
from unseen import particles

from .harness import Figure, percent, seen
from .public import public
from .simulators import frames


def d32(diameter, weight=1):
    return np.sum(weight * diameter**3) / max(np.sum(weight * diameter**2), 1e-9)


def circles_of(labels):
    """Return x, y and the equivalent diameter of each labelled particle that is clear of the border."""
    regions = measure.regionprops(segmentation.clear_border(labels.astype(int)))
    return np.reshape(
        [(*region.centroid[::-1], region.equivalent_diameter_area) for region in regions], (-1, 3)
    )


def measured(picture):
    outlines = particles.measure(picture)
    return np.column_stack([outlines.table().x, outlines.table().y, outlines.diameter])


def agreement(true, found):
    """Return F1 and the error of d32. A match is within 0.3 diameters in place and 25 % in size."""
    found = found[found[:, 2] > true[:, 2].min() / 2]  # People do not outline specks.
    apart = np.linalg.norm(true[:, None, :2] - found[:, :2], axis=2) / true[:, 2:]
    alike = (apart < 0.3) & (abs(np.log(found[:, 2] / true[:, 2:])) < np.log(1.25))
    matches = alike[linear_sum_assignment(alike, maximize=True)].sum()
    return 2 * matches / (len(true) + len(found)), 100 * (d32(found[:, 2]) / d32(true[:, 2]) - 1)


def scores(pairs, find):
    """Return the mean F1, and the median error of d32."""
    f1, error = np.transpose(
        [agreement(circles_of(labels), find(picture, labels)) for picture, labels in pairs]
    )
    return f1.mean(), np.median(abs(error))


def against_labels(effort, pairs, least_f1, most_error):
    pairs, others = list(pairs), ["", ""]

    def watershed(**settings):
        def find(picture, labels):
            is_bright = picture[labels > 0].mean() > picture[labels == 0].mean()
            return circles_of(peers.watershed(picture, is_bright, **settings))

        return scores(pairs, find)

    if effort.full:
        (f1, error), _ = peers.best_of(watershed, blur=(1, 2, 4), dip=(0.5, 1, 2))
        others = [f"watershed {f1:.2f}", f"watershed {error:.1f}"]
    f1, error = scores(pairs, lambda picture, _: measured(picture))
    yield Figure("F1", f1, least_f1, peer=others[0])
    yield Figure("median error of d32, %", error, high=most_error, peer=others[1])


def labelled(folder, pattern="*"):
    for path in sorted((folder / "images").glob(pattern)):
        yield iio.imread(path), iio.imread(folder / "segmaps" / f"{path.stem}.png")


def drawings(effort):
    """The renderer's own drawings, held out from the training."""
    radii = {
        seed: np.exp(np.random.default_rng(seed).uniform(np.log(4), np.log(36)))
        for seed in effort.seeds(50, 200)
    }
    pairs = (draw(seed, 320, radius)[:2] for seed, radius in radii.items())
    yield from against_labels(effort, [pair for pair in pairs if len(circles_of(pair[1])) > 4], 0.65, 6)


def plain_pictures(effort):
    """Rods, rings, bright and faint discs, and a hot pixel."""
    rng = effort.rng()
    y, x = np.mgrid[-70:71, -70:71]
    turned = [(x + 1j * y) * np.exp(1j * turn) for turn in rng.uniform(0, np.pi, 9)]
    rods = [(abs(z.real) < 60) & (abs(z.imag) < 4) for z in turned]
    discs = [np.pad(morphology.disk(radius), 70 - radius) for radius in rng.integers(10, 66, 9)]
    scores = []
    for shapes, ground, shade, wall, hot in [
        (rods, 200, 30, 99, 0),
        (discs, 200, 30, 6, 0),
        (discs, 30, 200, 99, 0),
        (discs, 200, 174, 99, 0),
        (discs, 200, 40, 99, 16_000),
    ]:
        labels = measure.label(
            np.block([[np.pad(shapes[3 * row + column], 10) for column in range(3)] for row in range(3)])
        )
        solid = (labels > 0) & (ndimage.distance_transform_edt(labels) < wall)
        picture = rng.normal(ground + (shade - ground) * ndimage.gaussian_filter(1.0 * solid, 1), 2)
        picture[3, 3] += hot
        scores.append(agreement(circles_of(labels), measured(picture)))
    yield Figure("worst F1", np.min(scores, 0)[0], 0.94)
    yield Figure("worst error of d32, %", np.max(np.abs(scores), 0)[1], high=2.5)


def backlit_bubbles(effort):
    """Rendered backlit bubbles, overlapping at random."""
    rng = effort.rng()
    for count, cover, limit in [(130, 15, 3), (290, 30, 5)]:
        drawn, pictures = [], []
        for seed in effort.seeds(6, 40):
            a = np.minimum(rng.lognormal(np.log(12), 0.35, count), 60)
            ellipses = frames.scatter(a, a * rng.uniform(0.6, 1, count), (512, 512), rng)
            pictures.append(frames.render(ellipses, (512, 512), spot=0.4, seed=seed)[0])
            drawn.append(2 * np.sqrt(ellipses[:, 2] * ellipses[:, 3]))
        found = particles.measure(pictures)
        error = 100 * (d32(found.diameter, found.weight) / d32(np.concatenate(drawn)) - 1)
        yield Figure(f"error of d32 at {cover} % cover, %", error, -limit, limit)


def film(effort):
    """A film with a large speck stuck to the window."""
    rng = effort.rng()
    pictures, radii = [], rng.uniform(6, 10, (len(effort.seeds(8, 40)), 60))
    for seed, radius in enumerate(radii):
        ellipses = np.r_[frames.scatter(radius, radius, (512, 512), rng), [[200, 300, 35, 30, 0]]]
        pictures.append(frames.render(ellipses, (512, 512), seed=seed)[0])
    summary = particles.describe(particles.measure(pictures)).summary.estimate
    yield Figure("error of d32, %", 100 * (summary["outline_d32"] / d32(2 * radii) - 1), -3, 3)
    yield Figure(
        "error of the number in an area, %", 100 * (summary["number_per_area"] * 532**2 / 60 - 1), -7, 7
    )


def nothing_there(effort):
    """Noise and uneven light alone."""
    rng = effort.rng()
    counts = []
    for _ in effort.seeds(10, 60):
        noise = ndimage.gaussian_filter(rng.normal(size=(200, 200)), rng.uniform(0, 1))
        counts.append(len(particles.measure(noise + rng.uniform(0, 5) * np.linspace(0, 1, 200) ** 2)))
    yield Figure("pictures with a particle, %", percent(np.array(counts) > 0), high=10)


def distractions(effort):
    """Discs among faint smudges, or bright ones among dark pores."""
    rng, wrong = effort.rng(), []
    for _ in effort.seeds(3, 15):
        discs = [np.pad(morphology.disk(radius), 40 - radius) for radius in rng.integers(8, 22, 16)]
        labels = measure.label(np.block([discs[row::4] for row in range(4)]))
        count = rng.integers(2, 12)
        real, other = (
            ndimage.gaussian_filter(1.0 * (labels > 0) * (labels <= count), 1),
            1.0 * (labels > count),
        )
        smudged = 200 - 160 * real - rng.uniform(10, 35) * ndimage.gaussian_filter(other, rng.uniform(5, 9))
        porous = 90 + 130 * real - rng.uniform(30, 70) * ndimage.gaussian_filter(other, 1)
        wrong.append([len(measured(rng.normal(one, 2))) != count for one in (smudged, porous)])
    for name, share in zip(("smudges", "pores"), np.mean(wrong, axis=0), strict=True):
        yield Figure(f"wrong counts among {name}, %", 100 * share, high=35)


@seen
def drops(effort):
    """Bright-field drops that touch, so that their centres are a diameter apart."""
    for size in (55, 100, 150):
        found = measured(iio.imread(public(f"particles/drops/{size}um.png")))
        distance, nearest = KDTree(found[:, :2]).query(found[:, :2], [2])
        ratio = np.median((found[:, 2] + found[nearest[:, 0], 2]) / 2 / distance[:, 0])
        yield Figure(f"{size} µm: diameter over that distance", ratio, 0.97, 1.03)


@seen
def powder(effort):
    """Two micrographs of metal powder, with satellites and sintered clumps."""
    yield from against_labels(effort, labelled(public("particles/powder"), "Sc[13]*"), 0.8, 4)


@seen
def rods(effort):
    """18 gold rods with diffraction bands, on a lacy film; model-labelled."""
    found = particles.measure(iio.imread(public("particles/images/gold_rods.jpg")))
    yield Figure("found", len(found), 16, 20)
    yield Figure("mean minor / major, of 0.28", np.mean(found.ratio), 0.25, 0.32)


@seen
def micrographs(effort):
    """48 published electron micrographs."""
    yield from against_labels(effort, labelled(public("particles/emps")), 0.85, 5)


@seen
def gravel(effort):
    """Four photographs of a river bar."""
    yield from against_labels(effort, labelled(public("particles/gravel")), 0.45, 12)


@seen
def soybeans(effort):
    """30 touching soybeans."""
    yield Figure("found", len(particles.read(public("particles/images/soybean_touch.jpg"))), 30, 30)


CASES = [micrographs, powder, rods, drops, gravel, soybeans]
CASES += [drawings, plain_pictures, backlit_bubbles, film, distractions, nothing_there]
