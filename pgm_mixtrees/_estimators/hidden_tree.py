"""The Chow-Liu tree with a hidden variable at each node."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._arguments import seed_of
from .._data.rows import Rows
from .._data.sources import Training
from .._docstrings import documented
from .._fitted.record import Fitted, Form
from .._fitted.training_summary import TrainingSummary
from .._fitting.progress import progress_bar
from .._fitting.rules import rules_of
from .._fitting.training import edge_rule, read_rows, read_table_to_fit
from .._learn.em.hidden_tree import HiddenPlan, check_size, fit_hidden_tree, states_for
from .._learn.em.training_set import TrainingSet
from .._threads import threads
from .density import Density


def _plan(settings: SimpleNamespace, rows: Rows, seed: int) -> HiddenPlan:
    n_states = states_for(rows.total) if settings.n_states == "auto" else settings.n_states
    check_size(rows.arities, n_states, settings.n_ensemble)
    return HiddenPlan(
        n_states, settings.n_ensemble, settings.equivalent_sample_size, settings.max_iter, seed
    )


@documented
class HiddenTree(Density):
    """The Chow-Liu tree with a hidden variable at each node, whose child is the node's column.

    A hidden state can stand for a pattern over many columns, so the model holds dependences that
    no single tree can. All answers are exact, and are about the columns. The networks in `trees_`
    list the hidden variables in ``latents``.

    Parameters
    ----------
    n_states : int or "auto", default="auto"
        The states of each hidden variable. The cost grows with their square. "auto" takes 32, or
        fewer for a table of under 1,600 rows.
    n_ensemble : int, default=1
        The runs in the ensemble, which have the same edges and different starts.
    equivalent_sample_size : float, default=4.0
        The total of the pseudocounts in each table, spread evenly over all its cells.
    max_iter : int, default=60
        The most iterations of stepwise EM, over which its step shrinks. Each is about one pass
        over the rows. Held-out rows may end the fit sooner.
    {root_node constraints random_state n_jobs verbose smooth_columns handle_unknown}
    {auto_rules}

    Attributes
    ----------
    n_states_ : int
        The states of each hidden variable.
    n_iter_ : int
        The iteration that the held-out rows chose.
    validation_scores_ : ndarray
        Their mean log-probability after each iteration.

    References
    ----------
    Liu and Van den Broeck, "Tractable regularization of probabilistic circuits", NeurIPS 2021.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"a": list("xy" * 200), "b": list("uv" * 200)})
    >>> model = HiddenTree(2, random_state=0).fit(table)
    >>> model.map_query(["a"], {"b": "v"})
    {'a': 'y'}
    >>> sorted(model.to_pgmpy().latents)
    ['hidden_a', 'hidden_b']
    """

    def __init__(
        self,
        n_states: int | str = "auto",
        *,
        n_ensemble: int = 1,
        equivalent_sample_size: float = 4.0,
        max_iter: int = 60,
        root_node: Hashable = None,
        required_edges: Any = (),
        forbidden_edges: Any = (),
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
        numbers: str = "smooth",
        n_bins: Any = None,
        categorical: Any = "auto",
        missing_as_state: Any = False,
        handle_unknown: str = "warn",
        rules: Any = "auto",
    ) -> None:
        self._store(locals())

    @documented
    def fit(
        self, X: Any, y: None = None, sample_weight: Any = None, *, X_val: Any = None
    ) -> HiddenTree:
        """Learn the edges, and then the tables by stepwise EM.

        Parameters
        ----------
        {X y sample_weight}
        X_val : table, optional
            Held-out rows, used only to tell when to stop. Without them, a fifth of `X` (at most
            5,000 rows) is held out, and joins the rest for some last iterations.

        {returns_self}
        """
        settings, seed = self._settings(), seed_of(self.random_state)
        with threads(settings.n_jobs), progress_bar(settings.verbose, "EM") as progress:
            schema, rows, _ = read_table_to_fit(settings, X, None, sample_weight, dense=True)
            rules = rules_of(settings.rules, schema, X, sample_weight)
            plan, rule = _plan(settings, rows, seed), edge_rule(settings, schema, rows.total)
            held = None if X_val is None else read_rows(schema, X_val, self._unknown, dense=True)
            model, scores = fit_hidden_tree(TrainingSet(rows), held, rule, plan, progress)
        attributes = {
            "n_states_": plan.n_states,
            "n_iter_": 1 + int(np.argmax(scores)),
            "validation_scores_": np.array(scores),
        }
        self._keep(
            schema,
            model,
            form=Form.HIDDEN,
            attributes=attributes,
            training_summary=TrainingSummary.of(rows),
            rules=rules,
        )
        return self

    @property
    def _takes_sparse(self) -> bool:
        return False

    def _refit(self, settings: SimpleNamespace, data: Training) -> Fitted:
        """Afresh, since other edges would give the hidden states other meanings."""
        n_states = self._fitted.attributes["n_states_"]
        plan = _plan(settings, data.rows, seed=0)._replace(n_states=n_states)
        rule = edge_rule(settings, data.schema, data.rows.total)
        fit = fit_hidden_tree(TrainingSet(data.rows), None, rule, plan, progress=lambda: None)
        return replace(self._fitted, model=fit.model)
