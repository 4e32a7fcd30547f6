"""The Chow-Liu tree with a hidden variable at each node."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._data.rows import Rows
from .._docstrings import documented
from .._fitted.record import Fitted, Form
from .._fitting.task import Task
from .._learn.em.hidden_tree import HiddenPlan, check_size, fit_hidden_tree, states_for
from .._learn.em.training_set import TrainingSet
from .._learn.select.recipes import Recipe
from .density import Density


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

    _takes_sparse = False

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
        with self._task(self._settings(), X, None, sample_weight) as task:
            self._hold(self._fit(task, task.validation_rows(X_val, dense=True)))
        return self

    def _fit(self, task: Task, held_out: Rows | None = None) -> Fitted:
        settings, rows = task.settings, task.rows
        n_states = states_for(rows.total) if settings.n_states == "auto" else settings.n_states
        check_size(rows.arities, n_states, settings.n_ensemble)
        prior = settings.equivalent_sample_size
        plan = HiddenPlan(n_states, settings.n_ensemble, prior, settings.max_iter, task.seed)
        model, scores = fit_hidden_tree(
            TrainingSet(rows), held_out, task.edge_rule, plan, task.monitor.tick
        )
        attributes = {
            "n_states_": n_states,
            "n_iter_": 1 + int(np.argmax(scores)),
            "validation_scores_": np.array(scores),
        }
        return task.record(model, form=Form.HIDDEN, attributes=attributes)

    def _recipe(self, task: Task, fitted: Fitted) -> Recipe:
        """Afresh, since other edges would give the hidden states other meanings."""
        return super()._recipe(task.with_settings(n_states=fitted.attributes["n_states_"]), fitted)
