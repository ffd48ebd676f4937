import numpy as np
import pytest

from unseen import InputError, ridges
from unseen.ridges.baselines import published


def test_stft_matches_its_definition(rng):
    signal, time, spread = rng.normal(size=80) + 1j * rng.normal(size=80), np.arange(80), 5
    lag = time - 30
    taper = np.exp(-(lag**2) / (2 * spread**2)) / (np.sqrt(2 * np.pi) * spread) * (abs(lag) <= 4 * spread)
    slow = [np.sum(signal * taper * np.exp(-2j * np.pi * m * lag / 64)) for m in range(64)]
    spectrum = ridges.stft(signal, spread=spread, bins=64)
    assert np.allclose(spectrum[30], slow)
    assert np.allclose(ridges.istft(spectrum, spread=spread), signal)


def test_the_filter_is_a_kalman_filter_when_scores_are_quadratic():
    seen, noise = [40.0, 43.0, 41.5], 9.0
    mean, variance = 45.0, 4.0
    states = published.follow(
        -((np.arange(90) - np.array(seen)[:, None]) ** 2) / (2 * noise), np.array([mean, variance])
    )
    for value, state in zip(seen, states, strict=True):
        gain = (variance + published.WALK) / (variance + published.WALK + noise)
        mean, variance = mean + gain * (value - mean), gain * noise
        assert state == pytest.approx([mean, variance])


def mean_rqf(**method):
    scores = []
    for seed in range(8):
        recording, truth = ridges.simulate(seed=seed)
        found = ridges.pseudo_bayes(recording, count=3, **method).data.waveform.values
        scores += [max(ridges.rqf(mode, other) for other in found) for mode in truth.waveform.values]
    return np.mean(scores)


def test_the_slides_table():
    assert mean_rqf(divergence="renyi") > 13.5 and mean_rqf(divergence="beta") > 13.2
    assert mean_rqf(divergence="kl") < 10


@pytest.mark.parametrize(("family", "count"), [("paper", 3), ("chirp", 1), ("crossing", 2)])
def test_entropy_counts_the_modes(family, count):
    assert ridges.pseudo_bayes(ridges.simulate(1000, family=family, snr=15)[0]).data.sizes["mode"] == count


def test_the_tracker_does_not_depend_on_how_it_is_fed():
    recording, truth = ridges.simulate(family="chirp", real=False)

    def fed(size):
        tracker = ridges.Tracker()
        return np.concatenate(
            [*(tracker.feed(recording.samples[i : i + size]) for i in range(0, 500, size)), tracker.finish()]
        )

    assert np.allclose(fed(7), fed(500))
    assert abs(fed(7) - truth.frequency.values[0])[50:-50].max() < 0.003


def test_blocks_leave_no_seam(monkeypatch):
    recording = ridges.simulate(1500, family="wandering")[0]
    whole = ridges.pseudo_bayes(recording, count=3).data.frequency
    monkeypatch.setattr(published, "BLOCK", 400)
    assert np.allclose(ridges.pseudo_bayes(recording, count=3).data.frequency, whole, atol=1e-4)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.ones(5), "too short"),
        (np.r_[np.ones(99), np.nan], "missing"),
        (np.r_[np.ones(99), np.inf], "infinite"),
        (np.ones((40, 2, 2)), "shape"),
        (np.zeros(99), "zero"),
    ],
)
def test_refusals(samples, cause):
    with pytest.raises(InputError, match=cause):
        ridges.pseudo_bayes(ridges.Recording(samples))
