"""A mixture of trees that tunes itself."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from .._core.limits import check_trees
from .._core.runs import Monitor
from .._core.search import Choice, Goal, choose, pooled
from .base import check_choice, check_number, progress_bar, seed_of
from .constraints import edge_rule
from .mixture import FittedByEM, TreeMixture
from .parameters import documented


def results_of(choice: Choice) -> dict[str, np.ndarray]:
    """One entry for each candidate, in the order tried."""
    lines = [settings._asdict() | trial._asdict() for settings, trial in choice.tried.items()]
    return {name: np.array([line[name] for line in lines]) for name in lines[0]}


@documented
class TreeMixtureCV(FittedByEM):
    """A mixture of trees that chooses its size, priors, temperature and start on held-out rows.

    The result offers all that a fitted :class:`TreeMixture` does.

    Parameters
    ----------
    ensemble : bool, default=False
        Pool many runs into one mixture. It scores best, and has many more trees.
    n_components : int or list of int, optional
        The sizes to try. By default they double for as long as that helps.
    effort : float, default=1.0
        Scales the limit on work, which is counted in operations, not by the clock.
    {root_node}
    {edge_penalty}
    {random_state}
    {n_jobs}
    {verbose}
    {columns}
    {handle_unknown}

    Attributes
    ----------
    cv_results_ : dict of ndarray
        For each candidate: ``n_components``, ``shrinkage``, ``equivalent_sample_size``,
        ``temperature``, ``init``, ``n_iter``, ``validation_score`` (the mean log-probability of
        the held-out rows; for an ensemble, under two pooled runs) and ``criterion`` (that score,
        less a small charge for size, plus what a larger pool is expected to gain).
        ``draw(model, kind="search")`` plots it.
    best_index_ : int
        The position of the candidate with the highest criterion.
    best_params_ : dict
        Its settings, as arguments of :class:`TreeMixture`.
    """

    _saved = (*FittedByEM._saved, "cv_results_", "best_index_", "best_params_")
    from_trees = TreeMixture.from_trees

    def __init__(
        self,
        *,
        ensemble: bool = False,
        n_components: int | Iterable[int] | None = None,
        effort: float = 1.0,
        root_node: Hashable = None,
        edge_penalty: float | str = 0.0,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
        n_bins: int | None = None,
        categorical: Any = "auto",
        handle_unknown: str = "warn",
    ) -> None:
        self.ensemble = ensemble
        self.n_components = n_components
        self.effort = effort
        self.root_node = root_node
        self.edge_penalty = edge_penalty
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.n_bins = n_bins
        self.categorical = categorical
        self.handle_unknown = handle_unknown

    def _sizes(self) -> list[int] | None:
        sizes = self.n_components
        if sizes is None:
            return None
        if not np.iterable(sizes) or isinstance(sizes, str):
            return [check_number("n_components, if not a list or None,", sizes, 1, whole=True)]
        if not (sizes := list(sizes)):
            raise ValueError("n_components is empty. List the sizes to try, or pass None.")
        return sorted({check_number("n_components", size, 1, whole=True) for size in sizes})

    @documented
    def fit(
        self, X: Any, y: None = None, sample_weight: Any = None, *, X_val: Any = None
    ) -> TreeMixtureCV:
        """Search, and fit the best candidate.

        Parameters
        ----------
        {X}
        {y}
        {sample_weight}
        X_val : table, optional
            Held-out rows, used only to choose. Without them, a fifth of `X` is held out, and the
            chosen model is then refitted on all of `X`.

        Returns
        -------
        self
        """
        sizes, seed = self._sizes(), seed_of(self.random_state)
        effort = check_number("effort", self.effort)
        check_choice("ensemble", self.ensemble, (True, False))
        with self._threads(), progress_bar(self.verbose, "Search") as progress:
            schema, rows, _ = self._learn(X, None, sample_weight, dense=False)
            check_trees(schema.arities, max(sizes or [1]), "Use fewer components")
            rule = edge_rule(schema, rows.total, self.root_node, self.edge_penalty)
            held = None if X_val is None else self._rows(schema, X_val, None, self._unknown, False)
            goal = (
                Goal(sizes, None, 2 * effort, max_iter=40)
                if self.ensemble
                else Goal(sizes, 1, effort)
            )
            choice = choose(rows, held, goal, rule, seed, Monitor(progress))
        self._keep(
            schema,
            pooled(choice.runs),
            choice.runs,
            cv_results_=results_of(choice),
            best_index_=list(choice.tried).index(choice.settings),
            best_params_=choice.settings._asdict(),
        )
        return self
