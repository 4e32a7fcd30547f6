"""How sure a model is: its edges, answers and filled gaps, over refits to resampled rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from .._arguments import checked, seed_of
from .._data.inputs import as_table
from .._docstrings import documented
from .._fitted.distribution import Distribution, Given, blocks_of
from .._fitted.probability import probability
from .._fitted.profiles import ranked_states, state_shares
from .._fitted.record import Fitted
from .._fitting.progress import progress_bar
from .._gaussian.model import Gaussians
from .._learn.em.runs import Monitor
from .._limits import MAX_WORKING_CELLS
from .._model.inference import ImpossibleError
from .._model.structure import Structure
from .._threads import threads
from .._wording import InputError, Option
from .calibrated_draws import calibrated_draw
from .pooling import rubins_rules
from .resampling import Sample

Edge = tuple[int, int, int]  # a network, a parent and a child


def _edges(fitted: Fitted) -> Iterator[Edge]:
    return ((k, u, v) for k, graph in enumerate(fitted.graphs) for u, v in graph.edges())


def _undirected(edge: Edge) -> Edge:
    return edge[0], min(edge[1:]), max(edge[1:])


def _edge_shares(fitted: Fitted, refits: list[Fitted]) -> pd.DataFrame:
    own = {_undirected(edge): edge for edge in _edges(fitted)}
    counts = Counter(_undirected(edge) for refit in refits for edge in _edges(refit))
    found = sorted(own.keys() | counts, key=lambda edge: (edge[0], -counts[edge], edge))
    names, directed = [*fitted.schema.names, fitted.class_name], [own.get(e, e) for e in found]
    columns = {
        "u": pd.Series([names[u] for _, u, _ in directed], dtype=object),
        "v": pd.Series([names[v] for _, _, v in directed], dtype=object),
        "component": np.array([edge[0] for edge in found], np.int64),
        "share": np.array([counts[edge] / len(refits) for edge in found], np.float64),
        "in_model": np.array([edge in own for edge in found], bool),
    }
    return pd.DataFrame(columns)


def _with_own_names(frame: pd.DataFrame, **added: np.ndarray) -> pd.DataFrame:
    """Add columns to the frame. A new name gets a number if a variable already has it."""
    for name, values in added.items():
        names = [name, *(f"{name}_{number}" for number in range(2, frame.shape[1] + 3))]
        frame[next(free for free in names if free not in frame.columns)] = values
    return frame


class Resamples:
    """A model's refits to resampled rows, as :func:`bootstrap` returns them.

    ``len(resamples)`` is their number.
    """

    def __init__(self, sample: Sample, refits: list[Fitted], seed: int) -> None:
        self._fitted, self._refits, self._seed = sample.fitted, refits, seed
        self._weights = sample.given_weights
        self._unknown = getattr(sample.model, "handle_unknown", "warn")

    def __len__(self) -> int:
        return len(self._refits)

    def __repr__(self) -> str:
        return f"<{len(self):,} resamples of a {self._fitted.kind}>"

    @cached_property
    def edges_(self) -> pd.DataFrame:
        """Every edge of the model or of a resample, the surest of each component first.

        ``u`` and ``v`` are its ends, parent first if it is ``in_model``. ``component`` is the
        position of its network in ``trees_`` or ``networks_``. ``share`` is the share of the
        resamples in which that network has the edge, in either direction.
        """
        return _edge_shares(self._fitted, self._refits)

    @cached_property
    def _shown_edges(self) -> pd.DataFrame:
        """As `edges_`, but for an ensemble those of its summary tree and of the resamples'."""
        return _edge_shares(self._fitted.shown, [refit.shown for refit in self._refits])

    def _check_tables(self, method: str) -> None:
        if not self._fitted.has_tables:
            raise InputError(
                f"A {self._fitted.kind} has no tables, so its resamples give only edges_. For "
                f"{method}, resample a density or a discrete classifier."
            )

    def _joints(self) -> Iterator[Distribution]:
        # Copies, so that what an answer caches is not kept for all resamples at once.
        joint = replace(self._fitted.joint, conditional=False)  # the model gives that warning
        for refit in self._refits:
            own, predictor = replace(refit.predicting.mixture), joint.predictor
            if predictor is None:
                yield replace(joint, mixture=own)
            else:
                predictor = predictor._replace(mixture=own)
                yield replace(joint, mixture=replace(refit.mixture), predictor=predictor)

    def _interval(
        self, answer: Callable[[Distribution], Any], own: np.ndarray, level: float
    ) -> dict[str, np.ndarray]:
        """Percentiles, widened if need be so that they hold the model's `own` answer."""
        tail, answers = (1 - checked("level", level)) / 2, []
        if len(self) * len(own) > MAX_WORKING_CELLS:
            raise InputError(
                f"{len(self):,} resamples of {len(own):,} probabilities are past the limit of "
                f"{MAX_WORKING_CELLS:,} cells. Ask for fewer variables."
            )
        for joint in self._joints():
            with suppress(ImpossibleError):  # without smoothing, other edges may bar the evidence
                answers.append(answer(joint))
        if not answers:
            raise ImpossibleError("In every resample, the evidence")
        low, high = np.quantile(answers, [tail, 1 - tail], axis=0, method="weibull")
        return {"low": np.minimum(low, own), "high": np.maximum(high, own)}

    def _event_interval(self, event: Given, evidence: Given, level: float) -> np.ndarray:
        """(2, 1): the ends of the interval round the model's ``probability``."""

        def answer(joint: Distribution) -> np.ndarray:
            return np.array([probability(joint, event, evidence)])

        return np.array([*self._interval(answer, answer(self._fitted.joint), level).values()])

    @documented
    def query(self, variables: Any, evidence: Given = None, level: float = 0.95) -> pd.DataFrame:
        """The model's joint distribution of some variables, with an interval for each state.

        Parameters
        ----------
        variables : list of hashable
            The variables to ask about, or one name.
        {evidence}
        level : float, default=0.95
            The share of the resamples' answers that an interval holds.

        Returns
        -------
        DataFrame
            A column for each variable, then ``probability``, ``low`` and ``high``.
        """
        self._check_tables("query")
        variables = list(variables) if isinstance(variables, Iterator) else variables
        states, own = self._fitted.joint.query(variables, evidence)
        ends = self._interval(lambda joint: joint.query(variables, evidence)[1], own, level)
        names: list[Hashable] = list(states)
        frame = pd.DataFrame(product(*states.values()), dtype=object)
        frame.columns = pd.Index(names, tupleize_cols=False)
        return _with_own_names(frame, probability=own, **ends)

    @documented
    def marginals(self, evidence: Given = None, level: float = 0.95) -> pd.DataFrame:
        """The distribution of every unobserved variable, with an interval for each state.

        Parameters
        ----------
        {evidence}
        level : float, default=0.95
            The share of the resamples' answers that an interval holds.

        Returns
        -------
        DataFrame
            With the columns ``variable``, ``state``, ``probability``, ``low`` and ``high``.
        """
        self._check_tables("marginals")
        frame = self._fitted.joint.marginals(evidence)
        own = frame["probability"].to_numpy()
        ends = self._interval(lambda joint: joint.marginals(evidence)["probability"], own, level)
        return frame.assign(**ends)

    def profiles(self, level: float = 0.95) -> pd.DataFrame:
        """The model's profiles and the shares of its components, with an interval for each.

        Parameters
        ----------
        level : float, default=0.95
            The share of the resamples' answers that an interval holds.

        Returns
        -------
        DataFrame
            The model's ``profiles()``, with the columns ``low`` and ``high``. The first row of each
            component holds its share of the rows: there the ``variable`` is "component", or the
            model's ``component_node_``, and the ``state`` is the component itself.
        """
        self._check_tables("profiles")
        if self._fitted.predicts:
            raise InputError(f"A {self._fitted.kind} has no profiles. Resample a mixture.")
        joint = self._fitted.joint
        frame, size = ranked_states(joint), len(joint.mixture)

        def answer(joint: Distribution) -> np.ndarray:
            return np.r_[joint.mixture.weights, state_shares(joint).ravel()[frame.index]]

        weights, numbers = joint.mixture.weights, np.arange(size)
        shares = pd.DataFrame(
            dict(zip(frame, (numbers, joint.component_node, numbers, weights, weights)))
        )
        found = pd.concat([shares.astype(frame.dtypes), frame])
        found = found.assign(**self._interval(answer, answer(joint), level))
        return found.sort_values("component", kind="stable", ignore_index=True)

    @documented
    def impute(self, X: Any) -> list[Any]:
        """Multiple imputation: each resample draws the missing cells once.

        The copies differ both by what is unknown of each row and by what is unknown of the model,
        as Rubin's rules need. The draws are weighted to keep the correlations of the numbers in
        `X`, which a model alone would understate.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The table to fill. For a classifier, the class is one of its columns.

        Returns
        -------
        list of tables
            A completed copy of `X` for each resample.
        """
        self._check_tables("impute")
        return list(self._copies(X))

    def _copies(self, X: Any) -> Iterator[Any]:
        table, weights = as_table(X), self._weights
        if weights is None or len(weights) != table.n_rows:
            weights = np.ones(table.n_rows)
        blocks_of(self._fitted.joint.schema, table, self._fitted.kind, self._unknown)  # it warns
        for number, joint in enumerate(self._joints()):
            rng = np.random.default_rng([self._seed, len(self), number])
            # The table's moments are in doubt too, so each copy takes them under other weights.
            yield calibrated_draw(joint, table, rng.gamma(weights), rng)

    def pool(self, X: Any, analysis: Callable[[Any], Any], level: float = 0.95) -> pd.DataFrame:
        """Analyse each copy that `impute` gives, and combine the results by Rubin's rules.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            The table to fill.
        analysis : callable
            It maps a filled table to a statsmodels result, or to a pair of Series: estimates and
            their standard errors. A result's ``df_resid`` widens the intervals of a small table.
        level : float, default=0.95
            The confidence level of the intervals.

        Returns
        -------
        DataFrame
            For each term its ``estimate``, ``std_error``, ``low`` and ``high``, and ``fmi``: the
            fraction of the information about it that is missing.
        """
        self._check_tables("pool")
        level = checked("level", level)
        if len(self) < 2:
            raise InputError(
                "Rubin's rules need at least 2 copies. Raise ", Option("n_resamples"), "."
            )
        return rubins_rules([analysis(copy) for copy in self._copies(X)], level)


def most_resamples(fitted: Fitted) -> int:
    """The largest number of resampled models that fit in memory together."""
    model = fitted.model
    if isinstance(model, Structure):
        return MAX_WORKING_CELLS // (2 * len(model.parents))
    cells = model.covariances if isinstance(model, Gaussians) else model.tables
    return max(1, MAX_WORKING_CELLS // cells.size)


def resample(sample: Sample, n_resamples: int, seed: int, verbose: Any) -> Resamples:
    if n_resamples > (most := most_resamples(sample.fitted)):
        raise InputError(
            f"{n_resamples:,} resamples of this model are past the limit of {MAX_WORKING_CELLS:,} "
            "cells. Lower ",
            Option("n_resamples"),
            f" to {most:,}.",
        )
    with progress_bar(verbose, "Bootstrap", "refits", n_resamples) as progress:
        monitor = Monitor(progress)

        def refit(number: int) -> Fitted:
            fitted = sample.refit(sample.random_weights(np.random.default_rng([seed, number])))
            monitor.tick()
            return fitted

        return Resamples(sample, monitor.side_by_side(refit, range(n_resamples)), seed)


@documented
def bootstrap(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    n_resamples: int = 200,
    sample_weight: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
    verbose: bool | str = "auto",
) -> Resamples:
    """Refit a model under random row weights, to learn how sure it is.

    A refit keeps the model's states and settings. A mixture starts from the model, so that each
    component keeps its identity.

    Parameters
    ----------
    model : fitted structure, density or classifier
        It is not changed.
    X : DataFrame, array or sparse matrix
        The rows that it was fitted on, in memory.
    y : array-like of shape (n_rows,), optional
        Their classes, if the model has a class and `X` has no column of that name.
    n_resamples : int, default=200
        The number of refits. For multiple imputation, 20 to 50 are usual.
    sample_weight : array-like of shape (n_rows,), optional
        The weights that it was fitted with. A row of weight w counts as w rows.
    {random_state n_jobs verbose}

    Returns
    -------
    Resamples
        With ``edges_``, ``query``, ``marginals``, ``profiles``, ``impute`` and ``pool``.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgm_mixtrees import ChowLiuTree
    >>> table = pd.DataFrame({"a": list("xxyy") * 25, "b": list("uuvv") * 25})
    >>> bootstrap(ChowLiuTree().fit(table), table, n_resamples=20).edges_
       u  v  component  share  in_model
    0  a  b          0    1.0      True
    """
    n_resamples, verbose = checked("n_resamples", n_resamples), checked("verbose", verbose)
    with threads(checked("n_jobs", n_jobs)):
        sample = Sample.read(model, X, y, sample_weight)
        return resample(sample, n_resamples, seed_of(random_state), verbose)
