"""What one would run instead, set up as well as we know how. These need the extra `peers`."""

import logging
import os
from functools import cache
from itertools import product

import numpy as np


def best_of(score, **choices):
    """Return the highest score over every combination of settings, and those settings.

    A peer is thus tuned on the very inputs that it is scored on, while unseen runs as it comes.
    """
    settings = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    return max(((score(**one), one) for one in settings), key=lambda pair: pair[0])


def statistics(major, ratio):
    return dict(enumerate([major.mean(), major.std(), ratio.mean(), ratio.std()]))


def pyabc_fit(outlines, generations=26):
    """Sequential ABC on the paper's model, run until its posterior stops narrowing."""
    import pyabc
    from scipy.special import ndtr, ndtri

    logging.getLogger("ABC").setLevel(logging.ERROR)
    rng, count = np.random.default_rng(0), len(outlines)

    def model(p):
        length = rng.gamma((p["mean"] / p["sd"]) ** 2, p["sd"] ** 2 / p["mean"], count)
        aspect = p["mu"] + p["sigma"] * ndtri(
            rng.uniform(*ndtr((np.array([0.5, 1]) - p["mu"]) / p["sigma"]), count)
        )
        shrink = np.sqrt(1 - (1 - aspect**2) * rng.random(count) ** 2)
        return statistics(length * shrink, aspect / shrink)

    ranges = {"mean": (0.001, 0.8), "sd": (0.001, 0.3), "mu": (0.5, 0.5), "sigma": (0.001, 0.25)}
    prior = pyabc.Distribution(**{name: pyabc.RV("uniform", *span) for name, span in ranges.items()})
    run = pyabc.ABCSMC(model, prior, pyabc.AdaptivePNormDistance(), 200, sampler=pyabc.SingleCoreSampler())
    run.new("sqlite://", statistics(outlines.major, outlines.ratio))
    return run.run(max_nr_populations=generations)


def peak_tracking(samples, count, *, squeezed=False, bins=500, spread=20, half_width=10, penalty=0.3):
    """Brevdo's penalised peak tracking through ssqueezepy. Return each ridge's waveform."""
    import ssqueezepy

    taper = np.exp(-((np.arange(bins) - bins // 2) ** 2) / (2 * spread**2))
    options = {"window": taper, "n_fft": bins, "dtype": "float64", "padtype": "zero"}
    plane = ssqueezepy.ssq_stft(samples, **options)[0] if squeezed else ssqueezepy.stft(samples, **options)
    rows = np.arange(len(plane), dtype=float)
    ridges = ssqueezepy.extract_ridges(plane, rows, penalty, count, half_width, "stft", parallel=False)
    scale = 2 if squeezed else 2 / bins
    return np.array(
        [scale * (plane * (abs(rows[:, None] - ridge) <= half_width)).sum(axis=0).real for ridge in ridges.T]
    )


def praat_pitch(samples, rate, band, times, threshold):
    """Praat's autocorrelation pitch at some times, NaN where it hears none."""
    import parselmouth

    sound = parselmouth.Sound(samples, rate)
    pitch = sound.to_pitch_ac(None, band[0], voicing_threshold=threshold, pitch_ceiling=band[1])
    hertz = pitch.selected_array["frequency"]
    return np.interp(times, pitch.xs(), np.where(hertz > 0, hertz, np.nan))


def swift_pitch(samples, rate, band, times, threshold):
    """The same, from the network SwiftF0."""
    heard = _swift().detect(samples.astype("f4"), rate, *band)
    hertz, sure = (np.interp(times, heard.timestamps, one) for one in (heard.pitch_hz, heard.confidence))
    return np.where(sure > threshold, hertz, np.nan)


@cache
def _swift():
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from swift_f0 import SwiftF0

    return SwiftF0(threads=1, spin=False)


def watershed(picture, is_bright, blur, dip):
    """The usual recipe: Otsu's threshold, then a watershed on the distance. Return a label image."""
    from scipy import ndimage
    from skimage import filters, measure, morphology, segmentation

    grey = ndimage.gaussian_filter(np.atleast_3d(picture)[..., :3].mean(axis=2), blur) * (
        1 if is_bright else -1
    )
    inside = ndimage.binary_fill_holes(grey > filters.threshold_otsu(grey))
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(inside), 1)
    return segmentation.watershed(
        -depth, measure.label(morphology.h_maxima(depth, dip) & inside), mask=inside
    )
