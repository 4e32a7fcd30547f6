"""`report`: a model, and what a table shows of it, as one web page."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._arguments import checked, seed_of
from .._docstrings import documented
from .._fitted.record import record_of
from .._io.atomic import replacing
from .._threads import threads
from .._wording import InputError, Option
from .resampling import Sample

if TYPE_CHECKING:  # the views bring in matplotlib, so they are imported on use
    from .._views.report.subject import Subject


def subject_of(model: Any, component_names: Any = None) -> Subject:
    from .._views.report.subject import Subject

    fitted = record_of(model)
    if fitted is None:
        raise TypeError(
            f"Cannot report on a {type(model).__name__}. Pass a fitted model of pgm_mixtrees; "
            "TreeMixture.from_trees makes one of pgmpy trees."
        )
    return Subject.of(fitted, component_names)


@documented
def report(
    model: Any,
    path: str | os.PathLike[str],
    *,
    X: Any = None,
    y: Any = None,
    title: str | None = None,
    component_names: Sequence[str] | Mapping[int, str] | None = None,
    covariates: Any = None,
    outcomes: Any = None,
    sample_weight: Any = None,
    n_resamples: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool | str = "auto",
) -> None:
    """Write one web page, which works offline, that explains a model and answers questions.

    Parameters
    ----------
    model : fitted structure, density, classifier or regressor
        It is not changed.
    path : str or path-like
        The HTML file to write. If that fails, a file already there stays whole.
    X : DataFrame, array or sparse matrix, optional
        The rows that the model was fitted on, in memory. With them the page shows how sure each
        edge is, by :func:`bootstrap`, and the fit on held-out rows, by up to five fresh fits.
        No row goes into the page.
    y : array-like of shape (n_rows,), optional
        What the model predicts, if `X` has no column of that name.
    title : str, optional
        The heading of the page.
    component_names : list of str, or dict from position to str, optional
        What to call the components of a mixture, in the order of ``weights_``.
    covariates, outcomes : table, optional
        For a model of groups, other columns of the rows of `X`. The page then shows what its
        ``regress`` and ``outcomes`` give.
    sample_weight : array-like of shape (n_rows,), optional
        The weights that the model was fitted with.
    n_resamples : int, optional
        By default 100, and down to 20 for a large model or table.
    random_state : int, RandomState or Generator, default=0
        Seeds the resamples and the choice of held-out rows.
    {n_jobs verbose}
    """
    from .._views.report.page import render
    from .study import study_of

    subject, verbose = subject_of(model, component_names), checked("verbose", verbose)
    n_resamples = None if n_resamples is None else checked("n_resamples", n_resamples)
    beside = {"covariates": covariates, "outcomes": outcomes}
    need_rows = {"y": y, "sample_weight": sample_weight, "n_resamples": n_resamples, **beside}
    for name, value in need_rows.items():
        if X is None and value is not None:
            raise InputError(Option(name), " is of use only with the rows. Pass them as X.")
        if name in beside and value is not None and not subject.fitted.counts_groups:
            raise InputError(Option(name), " needs a TreeClustering or LatentClasses.")
    if covariates is not None:
        found = model.regress(X, covariates, sample_weight)
        subject = replace(subject, fitted=replace(subject.fitted, regression=found))
    if outcomes is not None:
        found = model.outcomes(X, outcomes, sample_weight)
        subject = replace(subject, fitted=replace(subject.fitted, outcomes=found))
    with threads(checked("n_jobs", n_jobs)), replacing(path) as scratch:
        if X is not None:
            sample = Sample.read(model, X, y, sample_weight)
            study = study_of(sample, n_resamples, seed_of(random_state), verbose)
            subject = replace(subject, study=study)
        scratch.write_text(render(subject, title), encoding="utf-8")
