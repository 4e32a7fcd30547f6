"""Filling gaps, as a step of a scikit-learn pipeline."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin, clone

from .._arguments import seed_of
from .._data.indicators import columns_with_gaps, indicator_name, with_indicators
from .._data.inputs import as_table, is_dask
from .._docstrings import documented
from .._fitted.record import Fitted
from .._io.model_format import State
from .._wording import InputError, Option, listed, warn
from .base import DiscreteModel
from .density import Density
from .search import TreeMixtureCV

_HASHED_ROWS = 100


def _seed_for(X: Any, seed: int) -> int:
    """A seed that depends on the table too, or rows filled one at a time would all draw alike."""
    if is_dask(X):  # each partition gets a seed of its own
        return seed
    first = as_table(X).take(slice(_HASHED_ROWS)).densified()
    hashes = pd.util.hash_pandas_object(pd.DataFrame(first.data).astype(str))
    return seed_of(np.random.default_rng([seed, *hashes.tolist()]))


@documented
class TreeImputer(OneToOneFeatureMixin, TransformerMixin, DiscreteModel):
    """Fills the gaps of a table from a model of all its columns: numbers, times and labels.

    Parameters
    ----------
    estimator : density, optional
        The model to fit a copy of. By default ``TreeMixtureCV()``.
    sample_posterior : bool, default=False
        Draw each row's missing cells jointly. Otherwise a number gets its mean given the rest of
        the row, and a label its mode.
    add_indicator : bool, default=False
        Append a column ``missingindicator_NAME`` for each column that had gaps in fitting, which
        is true where a cell was missing.
    {random_state n_jobs}
    rules : "auto", list of str or None, default="auto"
        The rules that the filled cells keep. "auto" leaves them to the estimator, and the default
        one finds them. A cell that does not apply gets 0 or "(missing)".

    Attributes
    ----------
    estimator_ : density
        The fitted model, which can also be queried, sampled and drawn.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"a": list("xy" * 10), "b": list("uv" * 9) + ["u", None]})
    >>> TreeImputer(random_state=0).fit_transform(table)["b"].iloc[-1]
    'v'
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        sample_posterior: bool = False,
        add_indicator: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        rules: Any = "auto",
    ) -> None:
        self._store(locals())

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __mixtrees_record__(self) -> Fitted:
        self._check_fitted()
        return self.estimator_._fitted

    @property
    def rules_(self) -> pd.DataFrame:
        """Those of `estimator_`."""
        self._check_fitted()
        return self.estimator_.rules_

    def _state(self) -> State:
        return {"estimator_": self.estimator_._saved(), "_flagged": self._flagged}

    def _restore(self, state: State) -> None:
        self.estimator_ = state["estimator_"]
        self._flagged: list[int] = state.get("_flagged", [])

    def _unfitted(self) -> Density:
        if self.estimator is None:
            return TreeMixtureCV()
        if not isinstance(self.estimator, Density):
            raise InputError(
                Option("estimator"),
                f" must be a density such as TreeMixture, got {self.estimator!r}.",
            )
        return clone(self.estimator)

    @documented
    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> TreeImputer:
        """Fit the model. The rows may have gaps themselves.

        {parameters X y sample_weight}

        {returns_self}
        """
        settings, model = self._settings(), self._unfitted()
        for name in {"random_state", "n_jobs"} & model.get_params(deep=False).keys():
            if getattr(settings, name) is not None:
                model.set_params(**{name: getattr(settings, name)})
        if settings.rules != "auto" and hasattr(model, "rules"):
            model.set_params(rules=settings.rules)
        elif settings.rules and settings.rules != "auto":
            raise InputError(f"{type(model).__name__} keeps no rules. Use another estimator.")
        self.estimator_ = model.fit(X, sample_weight=sample_weight)
        self._flagged = columns_with_gaps(X) if settings.add_indicator else []
        schema = self._fitted.schema
        if empty := [name for name, c in zip(schema.names, schema.columns) if not c.labels]:
            warn(f"{listed(empty)} had no value in fitting, and so cannot be filled. Drop it.")
        return self

    @documented
    def transform(self, X: Any) -> Any:
        """Fill the gaps. All other cells stay as they are, and so do columns of identifiers.

        {parameters X}

        Returns
        -------
        table
            The fitted columns of `X` in their fitted order, in a table of the same kind unless
            ``set_output`` says otherwise.
        """
        self._check_fitted()
        seed = _seed_for(X, seed_of(self.random_state)) if self.sample_posterior else None
        filled = self.estimator_._filled(X, random_state=seed, whole=True)
        inputs = self._fitted.schema.inputs
        if hasattr(filled, "columns"):
            names = [name for name in inputs if name in filled.columns]
            filled = filled if names in ([], list(filled.columns)) else filled[names]
        return with_indicators(filled, X, inputs, self._flagged) if self._flagged else filled

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the fitted columns.

        Returns
        -------
        ndarray of str
        """
        names = super().get_feature_names_out(input_features)
        return np.array([*names, *map(indicator_name, names[self._flagged])], object)
