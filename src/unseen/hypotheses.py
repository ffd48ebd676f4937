"""Bayes' rule over a few hypotheses that exclude each other."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from .core.arrays import numeric
from .core.errors import InputError, about
from .core.types import AnyPath
from .io.tables import key_of, read_table

__all__ = ["Comparison", "compare", "read"]


@dataclass(frozen=True, eq=False)
class Comparison:
    """What the observations so far say. Kept as logarithms, so that long runs do not underflow.

    Attributes
    ----------
    log_posterior
        Natural logarithm of each hypothesis's probability.
    log_evidence
        Natural logarithm of the probability of all the observations.
    """

    log_posterior: pd.Series
    log_evidence: float = 0.0

    @property
    def posterior(self) -> pd.Series:
        """Each hypothesis's probability."""
        return np.exp(self.log_posterior)

    def update(self, likelihood: Mapping[str, float]) -> "Comparison":
        """Return the comparison after one more observation, given its likelihood under each hypothesis."""
        log_likelihood = _logarithms("likelihood", likelihood)
        if unmatched := set(log_likelihood.index) ^ set(self.log_posterior.index):
            names = ", ".join(sorted(map(str, unmatched)))
            raise InputError(f"Each hypothesis needs both a prior and a likelihood. Check {names}.")
        joint = self.log_posterior + log_likelihood[self.log_posterior.index].to_numpy()
        total = float(np.logaddexp.reduce(joint.to_numpy()))
        if total == -np.inf:
            raise InputError(
                "Every hypothesis rules out this observation. Add one that allows it, or check the numbers."
            )
        return Comparison(joint - total, self.log_evidence + total)

    def __repr__(self) -> str:
        return str(self.posterior.to_frame().to_string(float_format="{:.5g}".format))


def compare(*, prior: Mapping[str, float], likelihood: Mapping[str, float]) -> Comparison:
    """Weigh hypotheses against one observation. Exactly one of them must be true.

    Parameters
    ----------
    prior
        Each hypothesis's probability beforehand, or weights in proportion to it.
    likelihood
        The observation's probability, or density, under each hypothesis.

    Examples
    --------
    >>> compare(prior={"ill": 0.01, "well": 0.99}, likelihood={"ill": 0.9, "well": 0.05})
          posterior
    ill     0.15385
    well    0.84615
    """
    log_prior = _logarithms("prior", prior).rename("posterior")
    if not np.isfinite(log_prior).any():
        raise InputError("At least one hypothesis needs a prior above zero.")
    return Comparison(log_prior - np.logaddexp.reduce(log_prior.to_numpy())).update(likelihood)


def read(path: AnyPath) -> Comparison:
    """Weigh a table with a row for each hypothesis: its name, `prior`, and a `likelihood` per observation."""
    with about(Path(path).name):
        table = read_table(path, header=[lambda keys: "prior" in keys], wanted="prior and likelihood")
        prior = table.keys.index("prior")
        observations = _likelihood_columns(table.names)
        if not observations:
            raise InputError(f"No column is named likelihood. The columns are: {', '.join(table.names)}.")
        others = [i for i in range(len(table.keys)) if i not in (prior, *observations)]
        if not others:
            raise InputError("The hypotheses need names. Add a column called hypothesis.")
        titled = [i for i in others if table.keys[i] in ("hypothesis", "name", "model")]
        cells = table.cells(
            [(titled or [i for i in others if table.keys[i]] or others)[0], prior, *observations]
        )
        names = [name.strip() for name in cells.text[0]]
        for place, name in enumerate(names):
            if not name or name in names[:place]:
                raise InputError(f"Line {cells.lines[place]}: each hypothesis needs a name of its own.")
        weights, first, *later = (
            dict(zip(names, cells.numbers(i, blanks=False, text=False), strict=True))
            for i in range(1, len(cells.text))
        )
        comparison = compare(prior=weights, likelihood=first)
        for likelihood in later:
            comparison = comparison.update(likelihood)
        return comparison


def _likelihood_columns(names: list[str]) -> list[int]:
    """Return the columns of observations. A worked sheet also has columns that were computed from them."""
    named = [i for i, name in enumerate(names) if key_of(name).startswith("likelihood")]
    unweighted = [i for i in named if not re.search("prior|posterior|weighted", names[i].lower())]
    return [i for i in unweighted if not re.search("ratio|normali|relative", names[i].lower())] or unweighted


def _logarithms(kind: str, by_name: Mapping[str, float]) -> pd.Series:
    by_name = dict(by_name)
    values = numeric(f"The {kind}", list(by_name.values())).astype(float)
    for name, value in zip(by_name, values, strict=True):
        if not 0 <= value < np.inf:
            raise InputError(f"The {kind} of {name} is {value}; it must be finite and not negative.")
    with np.errstate(divide="ignore"):
        return pd.Series(np.log(values), list(by_name))
