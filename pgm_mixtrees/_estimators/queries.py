"""Questions about variables, for every model that is a mixture of trees."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import checked, seed_of
from .._data.inputs import Table, TableWithTarget, as_table, in_library
from .._data.sources import Labelled
from .._docstrings import documented
from .._fitted import checking
from .._fitted.distribution import Given
from .._fitted.probability import probability
from .._io.networks.building import factor
from .._io.networks.engine import engine_joint
from .base import DiscreteModel


def _with_target(table: Table, name: Hashable, y: Any) -> Table:
    target = as_table(pd.DataFrame(y))
    if (target.n_rows, target.n_columns) != (table.n_rows, 1):
        raise ValueError(f"y must have one value for each of the {table.n_rows:,} rows of X.")
    return TableWithTarget(table, name, target.cells(0))


class JointModel(DiscreteModel):
    """A model that is a mixture of trees over all its variables."""

    handle_unknown: str

    @property
    def _unknown(self) -> str:
        return checked("handle_unknown", self.handle_unknown)

    @documented
    def query(
        self,
        variables: Any,
        evidence: Given = None,
        virtual_evidence: Any = None,
        *,
        joint: bool = True,
        engine: Any = None,
    ) -> Any:
        """The exact joint distribution of some variables, given evidence.

        Parameters
        ----------
        variables : list of hashable
            The variables to ask about, or one name.
        {evidence}
        virtual_evidence : list of TabularCPD or DiscreteFactor, optional
            As in pgmpy: each gives the likelihood of every state, or bin, of one variable.
        joint : bool, default=True
            If False, give each variable's own distribution.
        engine : class, optional
            A pgmpy engine such as ``VariableElimination``, to run on each tree. The answers are
            mixed by λ_k P_k(evidence). By default, the built-in message passing.

        Returns
        -------
        pgmpy.factors.discrete.DiscreteFactor or dict
            With its axes in the order asked. Fine states are summed into their bins. With
            ``joint=False``, a dict with a factor for each variable.

        Raises
        ------
        ValueError
            If a name or label is unknown, the evidence has probability zero, or the joint has
            more than 10 million cells.
        """
        variables = [None] if variables is None else variables  # a column may have that name
        question = self._fitted.joint.question(variables, evidence, virtual_evidence)
        solve = None if engine is None else partial(engine_joint, engine)
        if joint:
            return factor(*question.joint(solve))
        return {name: factor(*one) for name, one in zip(question.states, question.each(solve))}

    @documented
    def probability(self, event: Given, evidence: Given = None) -> float:
        """The exact probability of one event, given evidence.

        Parameters
        ----------
        event : dict
            Written like evidence: all that it says of its variables must hold. A variable may also
            be in the evidence, as in the chance of a fare over 50 given one over 20.
        {evidence}

        Returns
        -------
        float

        Raises
        ------
        ValueError
            If a name or label is unknown, a range holds no value, or the evidence has probability
            zero.

        Examples
        --------
        >>> import numpy as np, pandas as pd
        >>> from pgm_mixtrees import ChowLiuTree
        >>> table = pd.DataFrame({"size": [1, 2, 3, 4] * 50, "shop": list("aabb") * 50})
        >>> model = ChowLiuTree().fit(table)
        >>> round(model.probability({"size": pd.Interval(3, np.inf)}, {"shop": "b"}), 2)
        0.5
        """
        return probability(self._fitted.joint, event, evidence)

    @documented
    def check_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> pd.DataFrame:
        """The plain questions on which the model and the rows differ by more than chance.

        A question asks for one label or bin of a column, given those of up to two other columns
        that at least 30 rows meet. If the model has rules, the rows must also differ from its
        samples, which keep them. So an answer that is off only because the networks follow a rule
        roughly is not listed. Of a model that was tuned to predict, ``joint_`` is checked.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The fitted rows or new ones, in memory. Of more than 20,000, that many are drawn.
        y : array-like of shape (n_rows,), optional
            What the model predicts, if `X` has no column of that name.
        {sample_weight}

        Returns
        -------
        DataFrame
            Up to 20 questions, the worst first; empty if none is found. ``model`` and ``observed``
            are the two answers, and ``rows`` counts the rows that meet the conditions.
            ``p_value`` is that of a binomial test times the number of questions tried, and is
            under 0.05. With rules, it is the larger of that and Fisher's test against samples.
        """
        fitted, table = self._fitted, as_table(X)
        if y is not None and fitted.predicts:
            table = _with_target(table, fitted.target_name, y)
        rows = Labelled.to_fit(table, None, sample_weight)
        check = checking.check_fit(fitted.joint, rows.table, rows.weights, self._unknown)
        return checking.table_of(fitted.joint, check)

    @documented
    def describe(
        self, variables: Any = None, evidence: Given = None, quantiles: Any = (0.05, 0.5, 0.95)
    ) -> pd.DataFrame:
        """The mean, deviation and quantiles of numbers, times and ordered labels, given evidence.

        Parameters
        ----------
        variables : list of hashable, optional
            By default, all such columns that are not observed.
        {evidence}
        quantiles : list of float, default=(0.05, 0.5, 0.95)
            Shares from 0 to 1.

        Returns
        -------
        DataFrame
            A row for each variable, with the columns ``"mean"``, ``"std"`` and each quantile.
            Where a gap is a state, they describe the cells that have a value.
        """
        return self._fitted.joint.describe(variables, evidence, checked("quantiles", quantiles))

    @documented
    def marginals(self, evidence: Given = None) -> pd.DataFrame:
        """The distribution of every unobserved variable, in one pass.

        {parameters evidence}

        Returns
        -------
        DataFrame
            With the columns ``variable``, ``state`` and ``probability``.
        """
        return self._fitted.joint.marginals(evidence)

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
        return self._fitted.joint.map_query(variables, evidence, approximate)

    @documented
    def sample(self, n_samples: int = 1, evidence: Given = None, random_state: Any = None) -> Any:
        """Draw rows from the exact distribution given the evidence. They keep the model's rules.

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
            Of polars if the model was fitted on such a frame. A number or time is drawn within its
            state, and one that is given as evidence is repeated.
        """
        joint, rng = self._fitted.joint, np.random.default_rng(seed_of(random_state))
        drawn = joint.sample(checked("n_samples", n_samples), evidence, rng)
        return in_library(drawn, joint.schema.library)
