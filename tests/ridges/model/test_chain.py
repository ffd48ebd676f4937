import numpy as np
import pytest
from scipy.stats import betaprime, lomax

from unseen.ridges.model import cells, chain

COLUMNS = 30


def transition_matrix(step, switch):
    """Over (slope, column) and then silence."""
    slopes = (1 - chain.TURN) * np.eye(len(chain.SLOPE_SHARES)) + chain.TURN * chain.SLOPE_SHARES
    shifts = [[np.convolve(row, move, "same") for row in np.eye(COLUMNS)] for move in chain._moves(step)]
    moves = np.einsum("ab,bfg->afbg", slopes, shifts).reshape(len(slopes) * COLUMNS, -1)
    birth = np.repeat(chain.SLOPE_SHARES, COLUMNS) / COLUMNS
    matrix = np.block(
        [[(1 - switch) * moves, np.full((len(moves), 1), switch)], [switch * birth, 1 - switch]]
    )
    there = chain.AT_FIRST
    return matrix, np.r_[there * birth, switch * there + (1 - switch) * (1 - there)]


def test_the_chain_agrees_with_a_plain_transition_matrix(rng):
    logs, step, switch = rng.normal(-1, 2, (14, COLUMNS)), 0.5, 0.05
    matrix, first = transition_matrix(step, switch)
    emission = np.exp(np.c_[np.tile(logs, len(chain.SLOPE_SHARES)), np.zeros(len(logs))])
    forward, backward = [first * emission[0]], [np.ones(len(matrix))]
    for early, late in zip(emission[1:], emission[:0:-1], strict=True):
        forward.append(forward[-1] @ matrix * early)
        backward.insert(0, matrix @ (late * backward[0]))
    posterior = np.multiply(forward, backward) / forward[-1].sum()
    mass = posterior[:, :-1].reshape(len(logs), -1, COLUMNS).sum(axis=1)
    medians = [np.interp(row.sum() / 2, np.r_[0, row.cumsum()], np.arange(COLUMNS + 1) - 0.5) for row in mass]

    path = chain.follow(logs, step, switch)
    assert chain.evidence(logs, (step,), switch)[0] == pytest.approx(np.log(forward[-1].sum()), abs=1e-3)
    assert path.presence == pytest.approx(1 - posterior[:, -1], abs=1e-3)
    assert path.median == pytest.approx(medians, abs=0.01)


def test_a_cell_has_a_true_likelihood_ratio():
    snr, strength = np.geomspace(1e-2, 1e6, 50), 16.0
    ridge = betaprime.logpdf(snr, 2, cells.RIDGE_TAIL, scale=cells.RIDGE_TAIL * strength / 2)
    noise = lomax.logpdf(snr, cells.NOISE_TAIL, scale=cells.NOISE_TAIL)
    assert cells.log_ratio(snr, strength) == pytest.approx(ridge - noise, abs=1e-3)
