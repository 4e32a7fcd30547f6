"""Going back to the rows for the report: how sure the edges are, and the fit on held-out rows."""

import warnings
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.base import clone

from .._data.columns import Factorized, objects
from .._data.inputs import FrameTable, Table, TableWithTarget
from .._fitted.checking import Check, can_check, check_fit
from .._fitted.distribution import blocks_of
from .._fitted.record import Fitted, Form, Purpose
from .._fitted.unusual import Batch, by_batch
from .._fitting.progress import progress_bar
from .._learn.classify.mixtures import class_last
from .._learn.splits import N_FOLDS, Folds, odd_weights
from .._model.forests import starts_of
from .._model.inference import MISSING, modes
from .._model.marginals import without_edges
from .._views.report.subject import INTERVAL, HeldOutCells, HeldOutClasses, HeldOutNumbers, Study
from .bootstrap import most_resamples, resample
from .resampling import Sample

ENOUGH_HELD_OUT = 2000  # rows, after which no more folds are fitted
MOST_HELD_OUT = 20_000  # of one fold, that are scored
# Work is counted in cells of the table, times trees, times iterations.
RESAMPLING_WORK, USUAL_ITERATIONS = 2 * 10**9, 10
TABLE_WORK = 10  # of fitting one probability
FEWEST_RESAMPLES, MOST_RESAMPLES = 20, 100


class _WeightedFold(NamedTuple):
    kept: np.ndarray  # the weight of every row in fitting
    rows: np.ndarray  # those that are held out and scored
    weights: np.ndarray  # and theirs


def _own_columns(table: Table, fitted: Fitted) -> Table:
    if not isinstance(table, FrameTable):
        return table
    used = set(fitted.schema.inputs)
    return FrameTable(table.data.iloc[:, [name in used for name in table.names]])


def _afresh(model: Any, seed: int) -> Any:
    """An unfitted copy with the same settings, but no checkpoint or start that saw the rows."""
    fresh, arguments = clone(model), model.get_params(deep=False)
    changes = {
        "checkpoint": None,
        "verbose": False,
        "handle_unknown": "ignore",
        "random_state": seed,
    }
    if not isinstance(arguments.get("init", ""), str):
        changes["init"] = "merge"
    return fresh.set_params(**{name: changes[name] for name in changes if name in arguments})


def _cells(fitted: Fitted, table: Table, weights: np.ndarray) -> HeldOutCells:
    joint, schema = fitted.joint, fitted.schema
    baseline = replace(joint, mixture=without_edges(joint.mixture))
    readable, (*_, bin_of_state) = schema.readable.arities, joint.readable_states
    starts, firsts = (
        starts_of(schema.arities)[:-1],
        np.flatnonzero(np.diff(bin_of_state, prepend=-1)),
    )

    def n_right(batch: Batch, probabilities: np.ndarray) -> np.ndarray:
        guesses = modes(readable, np.add.reduceat(np.nan_to_num(probabilities), firsts, axis=1))
        truth = bin_of_state[starts + batch.codes.clip(0)] - bin_of_state[starts]
        return ((guesses == truth) & (batch.codes >= 0) & (readable > 1)).sum(axis=1)

    def tally(batch: Batch) -> np.ndarray:
        n_cells = ((batch.codes != MISSING) & (readable > 1)).sum(axis=1)
        base_rates = baseline.mixture.tables[None, : len(bin_of_state)]
        return np.column_stack(
            [n_cells, n_right(batch, batch.rest.probabilities), n_right(batch, base_rates)]
        )

    tallies = by_batch(joint, blocks_of(schema, table, fitted.kind, "ignore", dense=True), tally)
    scores = (model.score_samples(table, "ignore") for model in (joint, baseline))
    return HeldOutCells(weights, *scores, *tallies.T)


def _density_fold(sample: Sample, fresh: Any, fold: _WeightedFold) -> HeldOutCells:
    table = _own_columns(sample.data.table, sample.fitted)
    fresh.fit(table, sample_weight=fold.kept)
    return _cells(fresh._fitted, table.take(fold.rows), fold.weights)


def _classifier_fold(sample: Sample, fresh: Any, fold: _WeightedFold) -> HeldOutClasses:
    table, truth = _own_columns(sample.data.table, sample.fitted), np.asarray(sample.classes)
    fresh.fit(table, sample.fitted.target.labels[truth], fold.kept)
    held, base_rates = table.take(fold.rows), np.bincount(truth, fold.kept) / fold.kept.sum()
    answers = fresh._decide(fresh._odds(held)), fresh.predict_proba(held)
    base_rates = np.tile(base_rates, (held.n_rows, 1))
    return HeldOutClasses(fold.weights, truth[fold.rows], *answers, base_rates)


def _regressor_fold(sample: Sample, fresh: Any, fold: _WeightedFold) -> HeldOutNumbers:
    whole = cast(TableWithTarget, sample.data.table)
    table, y = _own_columns(whole.features, sample.fitted), whole.target.values[whole.target.index]
    fresh.fit(table, y, fold.kept)
    held, positions = table.take(fold.rows), fresh._scale.unit.positions
    truth, ends = positions(y), fresh.predict_quantiles(held, INTERVAL).T
    answers = map(positions, (fresh.predict(held), *ends))
    mean = np.full(held.n_rows, np.average(truth, weights=fold.kept))
    return HeldOutNumbers(fold.weights, truth[fold.rows], mean, *answers)


_FOLD_TESTS: dict[Purpose, Callable[[Sample, Any, _WeightedFold], Any]] = {
    Purpose.DENSITY: _density_fold,
    Purpose.GROUPS: _density_fold,
    Purpose.CLASSIFICATION: _classifier_fold,
    Purpose.REGRESSION: _regressor_fold,
}


def _cross_validate(sample: Sample, seed: int) -> Iterator[Any]:
    test, rng, n_held = _FOLD_TESTS[sample.fitted.purpose], np.random.default_rng(seed), 0
    folds = Folds.of(odd_weights(sample.weights), N_FOLDS, seed)
    for number in range(N_FOLDS):
        held = folds.held_out(number, sample.weights, sample.classes)
        rows = np.sort(rng.permutation(np.flatnonzero(held))[:MOST_HELD_OUT])
        if len(rows) and n_held < ENOUGH_HELD_OUT:
            n_held += len(rows)
            yield test(
                sample,
                _afresh(sample.model, seed),
                _WeightedFold(sample.weights - held, rows, held[rows]),
            )


def held_out_fit(sample: Sample, seed: int, verbose: Any) -> Any:
    """Cross-validate the model. Return None for a structure, or a table too small to split."""
    if sample.fitted.purpose not in _FOLD_TESTS:
        return None
    folds = []
    # The refits would only repeat what the fit itself has warned of.
    with warnings.catch_warnings(), progress_bar(verbose, "Held-out rows", "folds") as progress:
        warnings.simplefilter("ignore")
        for fold in _cross_validate(sample, seed):
            folds.append(fold)
            progress()
    return type(folds[0])(*map(np.concatenate, zip(*folds))) if folds else None


def _resamples_for(sample: Sample) -> int:
    """The default number of resamples, which is lower for a large model or table.

    It goes by sizes and not by time, so that a report is repeatable.
    """
    fitted, work = sample.fitted, sample.training_summary.n_rows * len(sample.training_summary.gaps)
    if fitted.has_tables:
        work = work * len(fitted.mixture) + TABLE_WORK * fitted.mixture.tables.size
        if fitted.form is not Form.AUGMENTED and len(fitted.mixture) > 1:
            work *= USUAL_ITERATIONS
    wanted = np.clip(RESAMPLING_WORK // work // 10 * 10, FEWEST_RESAMPLES, MOST_RESAMPLES)
    return min(int(wanted), most_resamples(fitted))


def _for_edges(sample: Sample) -> Sample:
    """Cut a hidden tree's fit short: its edges come first, and the report needs no more."""
    if sample.fitted.form is not Form.HIDDEN:
        return sample
    short = copy(sample.model).set_params(max_iter=1, n_ensemble=1)
    short._hold(replace(sample.fitted, settings=short._settings()))
    return replace(sample, model=short)


def _check(sample: Sample) -> Check | None:
    fitted, table = sample.fitted, sample.data.table
    if not can_check(fitted):
        return None
    if fitted.classes and sample.classes is not None:
        classes = Factorized(objects(fitted.classes.column.labels), sample.classes)
        table = TableWithTarget(table, fitted.class_name, classes)
    return check_fit(fitted.joint, table, sample.data.weights, "ignore")


def study_of(sample: Sample, n_resamples: int | None, seed: int, verbose: Any) -> Study:
    resamples = resample(_for_edges(sample), n_resamples or _resamples_for(sample), seed, verbose)
    rows, classes = sample.rows, sample.fitted.classes
    if rows and classes:
        rows = class_last(rows, len(classes.labels))
    held_out = held_out_fit(sample, seed, verbose)
    profiles = resamples.profiles() if sample.fitted.counts_groups else None
    return Study(
        sample.training_summary,
        rows,
        held_out,
        resamples._shown_edges,
        resamples._refits,
        _check(sample),
        profiles,
    )
