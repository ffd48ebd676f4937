import numpy as np
import pytest
from scipy.special import logsumexp

from unseen import InputError, ridges
from unseen.ridges.model.cells import TAIL, log_ratio
from unseen.ridges.tracking import chain

TIME = np.arange(8000)


def voice(frequency, sizes):
    phase = 2 * np.pi * np.cumsum(frequency + 0.0 * TIME)
    return sum(size * np.cos(k * phase + k) for k, size in enumerate(sizes, 1))


def along(result, name="frequency"):
    return np.interp(TIME, result.data.time, result.data[name][0])


def test_the_chain_agrees_with_a_plain_transition_matrix(rng):
    logs, switch, bins = rng.normal(0, 2, (12, 60)), 0.05, 60
    logs[:, :20] = logs[:, -20:] = -25  # Keeps the ridge from the edges, over which it would be lost.
    steps = chain._steps(0.5)
    moves = np.array([np.convolve(row, steps, "same") for row in np.eye(bins)]) * (1 - switch)
    matrix = np.block([[moves, np.full((bins, 1), switch)], [np.full(bins, switch / bins), 1 - switch]])
    belief, total = np.r_[np.full(bins, chain.AT_FIRST / bins), 1 - chain.AT_FIRST], []
    for row in logs:
        belief = belief @ matrix * np.exp(np.r_[row, 0])
        total.append(np.log(belief.sum()))
        belief /= belief.sum()
    assert chain.evidence(logs, (0.5,), switch)[0] == pytest.approx(sum(total), abs=0.01)


def test_a_cell_has_a_true_likelihood_ratio():
    power = np.geomspace(1e-6, 1e12, 20_000)
    log_noise = -(TAIL + 1) * np.log1p(power / TAIL)
    assert np.exp(logsumexp(log_ratio(power) + log_noise, b=np.gradient(power))) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("sizes", [[1], [0.15, 1, 0.1, 0.3], [0, 1, 0.7, 0.5, 0.3]])
@pytest.mark.parametrize("usual", [0.004, 0.05])
def test_pitch_finds_a_weak_or_missing_fundamental(rng, sizes, usual):
    true = usual * (1 + 0.05 * np.sin(TIME / 900))
    result = ridges.pitch(ridges.Recording(voice(true, sizes) + rng.normal(0, 0.05, len(TIME))))
    assert np.mean(abs(along(result) / true - 1) < 0.01) > 0.93
    assert np.mean((along(result, "frequency_low") < true) & (true < along(result, "frequency_high"))) > 0.88


@pytest.mark.parametrize("method", [ridges.track, ridges.pitch])
def test_there_is_a_frequency_only_while_there_is_a_sound(rng, method):
    sounding = abs(TIME % 4000 - 2000) < 1000
    result = method(ridges.Recording(sounding * voice(0.03, [1, 0.5, 0.3]) + rng.normal(0, 0.4, len(TIME))))
    assert np.mean(np.isfinite(along(result)) == sounding) > 0.9
    assert np.array_equal(result.data.presence >= 0.5, np.isfinite(result.data.frequency))
    assert np.isnan(method(ridges.Recording(rng.normal(size=8000))).data.frequency).mean() > 0.97


@pytest.mark.parametrize("band", [None, (0.1, 0.15)])
def test_track_resolves_far_below_a_bin(band):
    found = ridges.track(ridges.Recording(voice(0.12537, [1])), band=band).data.frequency
    assert found.median() == pytest.approx(0.12537, abs=2e-6)


def test_a_slew_rate_keeps_a_track_off_a_louder_sweep(rng):
    sweep = 0.25 + 0.2 * (TIME % 800) / 800
    recording = ridges.Recording(voice(0.1, [1]) + voice(sweep, [4]) + rng.normal(0, 0.3, len(TIME)), 1000)
    assert ridges.track(recording, window=0.024).data.frequency.median() > 250
    assert ridges.track(recording, window=0.024, slew=2).data.frequency.median() == pytest.approx(
        100, abs=0.1
    )
    with pytest.raises(InputError, match="slew"):
        ridges.track(recording, slew=-1)


def test_a_wild_sample_does_no_harm(rng):
    samples = voice(0.12, [1]) + rng.normal(0, 0.3, len(TIME))
    samples[1000] = 1e9
    assert np.mean(abs(along(ridges.track(ridges.Recording(samples))) - 0.12) < 0.001) > 0.98
