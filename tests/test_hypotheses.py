from fractions import Fraction

import numpy as np
import pytest

from unseen import InputError, hypotheses

DICE = {f"D{sides}": sides for sides in (4, 6, 8, 12, 20)}


def test_dice_match_exact_fractions():
    seven = hypotheses.compare(
        prior=dict.fromkeys(DICE, 0.2), likelihood={d: (n >= 7) / n for d, n in DICE.items()}
    )
    assert seven.posterior["D8"] == pytest.approx(float(Fraction(15, 31)))
    assert seven.posterior["D6"] == 0
    assert np.exp(seven.log_evidence) == pytest.approx(31 / 600)
    three = seven.update({d: 1 / n for d, n in reversed(DICE.items())})
    assert three.posterior["D8"] == pytest.approx(225 / 361)


def test_a_long_run_of_evidence_can_be_undone():
    comparison = hypotheses.compare(prior={"a": 1, "b": 1}, likelihood={"a": 1, "b": 1})
    for likelihood in [{"a": 1e-200, "b": 1e-100}] * 10 + [{"a": 1e-100, "b": 1e-200}] * 10:
        comparison = comparison.update(likelihood)
    assert comparison.posterior.tolist() == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("prior", "likelihood", "cause"),
    [
        ({"a": 1, "b": -1}, {"a": 1, "b": 1}, "prior of b"),
        ({"a": 1, "b": 1}, {"a": np.nan, "b": 1}, "likelihood of a"),
        ({"a": 1, "b": 1}, {"a": 1, "c": 1}, "b, c"),
        ({"a": 1, "b": 0}, {"a": 0, "b": 1}, "rules out"),
        ({}, {}, "At least one"),
    ],
)
def test_refusals(prior, likelihood, cause):
    with pytest.raises(InputError, match=cause):
        hypotheses.compare(prior=prior, likelihood=likelihood)


def test_a_table_applies_each_likelihood_in_turn(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "Coins\nHypothesis;Prior;Likelihood 1;Likelihood 2\nfair;50 %;1/2;0,5\nbent;50 %;1;1\n"
    )
    assert hypotheses.read(path).posterior.to_dict() == pytest.approx({"fair": 0.2, "bent": 0.8})
