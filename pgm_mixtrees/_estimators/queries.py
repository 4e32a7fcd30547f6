"""Questions about variables, for every model that is a mixture of trees."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import _networks
from .._core import inference
from .._core.model import Forests, Mixture
from .._tables.columns import is_number, objects
from .._tables.schema import Schema
from .base import TableModel, check_number, seed_of
from .parameters import documented

if TYPE_CHECKING:
    from pgmpy.factors.discrete import DiscreteFactor

Given = Mapping[Any, Any] | None


class Queryable(TableModel):
    _mixture: Mixture

    @property
    def _variables(self) -> Schema:
        """The variables of `_mixture`."""
        return self._fitted_schema

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_mixture" in state:  # joblib may hand over read-only arrays, which the kernels refuse
            old = self._mixture
            arrays = old.arities, old.forests.parents, old.weights, old.tables
            arities, parents, weights, tables = map(np.array, arrays)
            self._mixture = Mixture(Forests(arities, parents), weights, tables)

    def _arities(self) -> list[int]:
        """The number of states of each variable of `_mixture`, by the labels."""
        return self._schema.arities.tolist()

    def _check_loaded(self) -> None:
        if self._mixture.arities.tolist() != self._arities():
            raise ValueError("its tables do not fit its columns")

    @documented
    def query(
        self, variables: Any, evidence: Given = None, *, engine: Any = None
    ) -> DiscreteFactor:
        """The exact joint distribution of some variables, given evidence.

        Parameters
        ----------
        variables : list of hashable
            The variables to ask about, or one name.
        {evidence}
        engine : class, optional
            A pgmpy engine such as ``VariableElimination``, to run on each tree. The answers are
            mixed by λ_k P_k(evidence). By default, the built-in message passing.

        Returns
        -------
        pgmpy.factors.discrete.DiscreteFactor
            With its axes in the order asked.

        Raises
        ------
        ValueError
            If a name or label is unknown, the evidence has probability zero, or the joint has
            more than 10 million cells.
        """
        schema = self._variables
        given = schema.evidence(evidence)
        asked = schema.asked(variables, given)
        if engine is None:
            values = inference.joint(self._mixture, asked, given)
        else:
            values = _networks.engine_joint(schema, self._mixture, asked, given, engine)
        return _networks.factor(schema, asked, values)

    @documented
    def marginals(self, evidence: Given = None) -> pd.DataFrame:
        """The distribution of every unobserved variable, in one pass.

        Parameters
        ----------
        {evidence}

        Returns
        -------
        DataFrame
            With the columns ``variable``, ``state`` and ``probability``.
        """
        schema = self._variables
        given = schema.evidence(evidence)

        def labels() -> tuple[np.ndarray, np.ndarray]:
            states = [state for column in schema.columns for state in column.states]
            return np.repeat(objects(schema.names), schema.arities), objects(states)

        names, states = self._cached("labels", labels)
        free = np.repeat(given.row < 0, schema.arities)
        columns = {
            "variable": pd.Series(names[free], dtype=object, copy=False),
            "state": pd.Series(states[free], dtype=object, copy=False),
            "probability": inference.marginals(self._mixture, given)[free],
        }
        return pd.DataFrame(columns, copy=False)

    @documented
    def map_query(
        self, variables: Any = None, evidence: Given = None, *, approximate: bool = False
    ) -> dict[Hashable, Any]:
        """The jointly most probable states of some variables, given evidence.

        The answer is exact for all the unobserved variables of one tree, and wherever the joint
        has at most 10 million cells. Anything else is NP-hard, and an error by default.

        Parameters
        ----------
        variables : list of hashable, optional
            By default, all that are not observed.
        {evidence}
        approximate : bool, default=False
            Where there is no exact answer, give the most probable of each tree's own answer.

        Returns
        -------
        dict
            The state of each variable.
        """
        schema = self._variables
        given = schema.evidence(evidence)
        free = np.flatnonzero(given.row < 0).tolist()
        asked = free if variables is None else schema.asked(variables, given)
        codes = inference.most_probable(self._mixture, asked, given, approximate)
        return {schema.names[j]: schema.columns[j].states[code] for j, code in zip(asked, codes)}

    @documented
    def sample(
        self, n_samples: int = 1, evidence: Given = None, random_state: Any = None
    ) -> pd.DataFrame:
        """Draw rows from the exact distribution given the evidence, with no rejection.

        Parameters
        ----------
        n_samples : int, default=1
            The number of rows.
        {evidence}
        random_state : int, RandomState or Generator, optional
            Makes the draws repeatable.

        Returns
        -------
        DataFrame
            A binned column holds the median of the bin drawn, or the number given as evidence.
        """
        schema, mixture = self._variables, self._mixture
        n_samples = check_number("n_samples", n_samples, whole=True)
        given = schema.evidence(evidence)
        if given.soft is not None or (given.row >= 0).any():
            mixture = inference.condition(mixture, given)
        rng = np.random.default_rng(seed_of(random_state))
        frame = schema.decode(inference.sample(mixture, n_samples, rng))
        for name, value in {} if evidence is None else evidence.items():
            j = schema.position(name)
            if schema.columns[j].cuts is not None and is_number(value):
                frame.isetitem(j, np.full(n_samples, value))
        return frame
