"""The probability of one event, and the number of fitted rows that stand behind an answer."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from .._data.columns import Column
from .._data.evidence import likelihood_of, range_of
from .._model.forests import starts_of
from .._model.inference import Evidence, ImpossibleError, component_posterior
from .._model.mixture import Mixture, log
from .distribution import Distribution, Given
from .record import Fitted

# Expected rows that meet the evidence. Below the first, an answer rests on the prior alone, and
# below the second its sampling error is large.
NO_ROWS, FEW_ROWS = 0.5, 9.5


def _likelihood_of_both(name: Hashable, column: Column, event: Any, known: Any) -> np.ndarray:
    """For each state of a column, the probability that both the event and the evidence hold."""
    of_event, of_known = (likelihood_of(name, column, value) for value in (event, known))
    wanted, scale = range_of(name, column, event), column.measure
    if wanted is None or scale is None:
        return of_event * of_known
    if allowed := range_of(name, column, known):  # the two may cut the same state
        return np.append(scale.shares(wanted.intersection(allowed)), [0.0] * column.gap_state)
    if math.isnan(position := scale.unit.position(known)):
        return of_event * of_known
    return of_known * wanted.holds(np.array(position))


def log_probability(mixture: Mixture, evidence: Evidence) -> float:
    """Return log P(evidence), which is minus infinity if the evidence is impossible."""
    try:
        return component_posterior(mixture, evidence)[0]
    except ImpossibleError:
        return -math.inf


def probability(joint: Distribution, event: Given, evidence: Given) -> float:
    """P(event | evidence), as P(both) / P(evidence)."""
    evidence = {} if evidence is None else evidence
    for role, statement in ("event", event), ("evidence", evidence):
        if not hasattr(statement, "items"):
            raise TypeError(f"{role} must map variables to values, got {statement!r}.")
    assert event is not None
    event, evidence = dict(event.items()), dict(evidence.items())
    of_others = {name: value for name, value in evidence.items() if name not in event}
    schema, mixture, asked, (row, soft) = joint.question(list(event), of_others)

    starts = starts_of(schema.arities)
    given = np.zeros(starts[-1]) if soft is None else soft
    both = given.copy()
    for j, (name, value) in zip(asked, event.items()):
        column, states = schema.columns[j], slice(starts[j], starts[j + 1])
        if name in evidence:
            given[states] = log(likelihood_of(name, column, evidence[name]))
            both[states] = log(_likelihood_of_both(name, column, value, evidence[name]))
        else:
            both[states] = log(likelihood_of(name, column, value))
    log_given = component_posterior(mixture, Evidence(row, given))[0]
    return min(math.exp(log_probability(mixture, Evidence(row, both)) - log_given), 1.0)


def rows_behind(fitted: Fitted, evidence: Given) -> float | None:
    """The expected number of training rows that meet the evidence, or None if it is unknown."""
    if fitted.training_summary is None or fitted.lacks_joint or not fitted.has_tables:
        return None
    return fitted.training_summary.total * (
        probability(fitted.joint, evidence, None) if evidence else 1.0
    )
