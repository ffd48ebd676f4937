"""The ridge studies of Legros (2023): the RQF table, and the chirp at -15 dB. Needs the extra `peers`."""

from functools import partial

import numpy as np
from common import show
from peers import peak_tracking
from scipy.optimize import linear_sum_assignment

from unseen import ridges

DRAWS = 100


def published(recording, **options):
    return ridges.pseudo_bayes(recording, count=3, **options).data.waveform.values


METHODS = {
    "Brevdo": (lambda r: peak_tracking(r.samples, 3), "16.1, 15.5, 2.9", 11.47),
    "Brevdo, synchrosqueezed": (
        lambda r: peak_tracking(r.samples, 3, squeezed=True),
        "16.4, 15.3, 5.2",
        12.34,
    ),
    "beta 0.5": (partial(published, divergence="beta"), "16.7, 15.2, 9.1", 13.69),
    "beta 0.8": (partial(published, divergence="beta", exponent=0.8), "16.5, 14.9, 5.5", 12.29),
    "KL": (partial(published, divergence="kl"), "2.5, 2.7, 1.2", 2.10),
    "Renyi 0.5": (published, "16.6, 15.2, 9.6", 13.80),
    "Renyi 0.8": (partial(published, exponent=0.8), "15.4, 15.2, 7.8", 12.83),
    "`decompose`, not told the count": (lambda r: ridges.decompose(r).data.waveform.values, "", ""),
}


def quality(method, seed):
    """Return each true mode's RQF, under the best pairing. A mode that was missed scores 0."""
    recording, truth = ridges.simulate(seed=seed)
    found = np.vstack([method(recording), np.zeros((3, len(recording)))])
    table = np.array([[ridges.rqf(mode, other) for other in found] for mode in truth.waveform.values])
    return table[linear_sum_assignment(-table)]


def rqf_rows():
    for name, (method, *printed) in METHODS.items():
        scores = np.mean([quality(method, seed) for seed in range(DRAWS)], axis=0)
        yield [name, ", ".join(f"{score:.1f}" for score in scores), scores.mean(), *map(str, printed)]


def followed(method, snr, real):
    """Return the per cent of draws in which the error is mostly under 0.01 cycles a sample."""
    draws = (ridges.simulate(family="chirp", snr=snr, real=real, seed=seed) for seed in range(DRAWS))
    errors = (
        abs(method(recording, count=1).data.frequency.values - truth.frequency.values)
        for recording, truth in draws
    )
    return sum(error.size > 0 and np.mean(error < 0.01) >= 0.8 for error in errors) * 100 // DRAWS


show(
    f"RQF at 10 dB SNR, in dB, over {DRAWS} draws",
    ["", "tone, chirp, sweep", "mean", "printed", "printed mean"],
    rqf_rows(),
)
CHIRPS = {"real, -15 dB": (-15, True), "complex, -15 dB": (-15, False), "real, -10 dB": (-10, True)}
TRACKERS = {"Renyi 0.2": partial(ridges.pseudo_bayes, exponent=0.2), "`decompose`": ridges.decompose}
show(
    f"Per cent of {DRAWS} draws in which a lone chirp is followed",
    ["", *CHIRPS],
    ([name, *(followed(method, *case) for case in CHIRPS.values())] for name, method in TRACKERS.items()),
)
