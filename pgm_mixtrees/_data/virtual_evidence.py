"""Virtual evidence, as pgmpy takes it: factors that give the likelihood of each state."""

from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

import numpy as np

from .._model.forests import starts_of
from .._model.inference import Evidence, ImpossibleError
from .._model.mixture import log
from .._wording import listed
from .columns import Column
from .schema import Schema


class Likelihood(NamedTuple):
    name: Hashable
    states: list[Any]
    values: np.ndarray

    def of_states(self, column: Column) -> np.ndarray:
        """The likelihood of each of the column's states. A fine state gets that of its bin."""
        size = len(self.states)
        levels = (column, slice(None)), (column.readable, column.bin_of_state)
        for level, bin_of_state in levels:
            if len(level.states) == size and set(level.states) == set(self.states):
                return self.values[[self.states.index(state) for state in level.states]][
                    bin_of_state
                ]
        for level, bin_of_state in levels:
            if len(level.states) == size and self.states == list(range(size)):  # it names none
                return self.values[bin_of_state]
        raise ValueError(
            f"The virtual evidence for {self.name!r} has the states {listed(self.states)}. Give "
            f"one number for each of {listed(column.readable.states, 30)}."
        )


def likelihoods_of(factors: Any) -> list[Likelihood]:
    """From pgmpy's `TabularCPD`s or `DiscreteFactor`s, of one variable each."""
    factors = [] if factors is None else factors
    if not isinstance(factors, Collection) or not all(hasattr(f, "state_names") for f in factors):
        raise TypeError(
            "virtual_evidence must be a list of TabularCPD or DiscreteFactor, got a "
            f"{type(factors).__name__}."
        )
    likelihoods = []
    for factor in factors:
        if len(factor.variables) != 1:
            raise ValueError(
                f"Virtual evidence is about one variable, but one has {listed(factor.variables)}."
            )
        name, values = factor.variables[0], np.asarray(factor.values, float)
        states = list(factor.state_names[name])
        if len(states) != len(values) or not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError(
                f"The virtual evidence for {name!r} must have a finite number of at least 0 for "
                f"each state, got {listed(values.tolist())} for {listed(states)}."
            )
        likelihoods.append(Likelihood(name, states, values))
    return likelihoods


def weighed(evidence: Evidence, schema: Schema, likelihoods: list[Likelihood]) -> Evidence:
    """The evidence, times each likelihood."""
    if not likelihoods:
        return evidence
    starts = starts_of(schema.arities)
    soft = np.zeros(starts[-1]) if evidence.soft is None else evidence.soft.copy()
    for likelihood in likelihoods:
        j = schema.position(likelihood.name)
        values = likelihood.of_states(schema.columns[j])
        possible = values if evidence.row[j] < 0 else values[evidence.row[j]]
        if not possible.any():
            raise ImpossibleError
        if evidence.row[j] < 0:  # of an observed variable, it has nothing more to say
            soft[starts[j] : starts[j + 1]] += log(values / values.max())
    return Evidence(evidence.row, soft)
