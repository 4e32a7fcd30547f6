"""The fitted record as the state in a model file, and back.

The keys are the file format. They stay as they are, whatever the record's fields are called.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .._data.columns import Column
from .._data.schema import Schema
from .._fitted.classes import Classes
from .._fitted.record import Fitted, Form, RunReport
from .._fitted.training_summary import TrainingSummary
from .._gaussian.model import Gaussians
from .._learn.em.driver import Run, Stop
from .._learn.em.steps import Pause
from .._model.mixture import Mixture
from .._model.structure import Structure
from .._rules.rulebook import Rulebook
from .._wording import listed
from .archive import checked_forests

State = dict[str, Any]

_AUGMENTED = ("NaiveBayesClassifier", "TANClassifier", "SPODEClassifier", "AODEClassifier")
_FORMS = {"MultinetClassifier": Form.MULTINET, "HiddenTree": Form.HIDDEN}
_FORMS |= dict.fromkeys(_AUGMENTED, Form.AUGMENTED)
# The public attributes that a file of each kind may hold, beside those that the record derives.
_ATTRIBUTES = {
    "LatentClasses": ("n_components_", "selection_", "labels_"),
    "TreeClustering": ("n_components_", "selection_", "labels_"),
    "TreeMixtureCV": ("cv_results_", "best_index_", "best_params_"),
    "HiddenTree": ("n_states_", "n_iter_", "validation_scores_"),
    "SPODEClassifier": ("super_parent_", "cv_log_loss_"),
    "MultinetClassifier": ("cv_results_",),
    "TreeMixtureClassifier": ("n_components_", "cv_results_"),
    "TreeMixtureRegressor": ("cv_results_",),
    "GaussianClassifier": ("coef_", "intercept_", "n_iter_", "converged_"),
}
_REFIT_ATTRIBUTES = ("refit_params_", "refit_results_")  # of any discrete classifier


def is_checkpoint(state: State) -> bool:
    return "_progress" in state


def state_of(fitted: Fitted) -> State:
    model, schema, classes = fitted.model, fitted.schema, fitted.classes
    state: State
    if isinstance(model, Gaussians):
        state = {"means_": model.means, "covariances_": model.covariances}
        state |= {"_parents": model.parents, "_least": model.least, "_names": schema.names}
    elif isinstance(model, Structure):
        state = {"_schema": schema, "_parents": model.parents}
        state["_edge_weights"] = model.edge_information
        state["_pairs"] = model.pair_information() if model.pair_information else None
        if model.class_information is not None:
            state |= {"_class_name": fitted.class_name, "_class_weights": model.class_information}
    elif classes:
        state = {"_mixture": model, "_schema": schema, "_target": classes.column}
    else:
        state = {"_mixture": model, "_schema": schema, "_shared": fitted.form is Form.SHARED}
    if classes:
        state["_class_name"] = fitted.class_name
        state |= {"classes_": classes.labels, "priors_": classes.priors}
    if fitted.runs is not None:
        state["_runs"] = [{"history": run.history, **_stop_state(run.stop)} for run in fitted.runs]
    if fitted.unfinished is not None:
        state["_progress"] = {number: _run_state(run) for number, run in fitted.unfinished.items()}
    if fitted.pair_information:
        state["_pairs"] = fitted.pair_information()
    if fitted.training_summary is not None:
        state["_census"] = tuple(fitted.training_summary)
    if fitted.rules is not None:
        state["_rules"] = fitted.rules.saved()
    if fitted.predictor is not None:
        state["_predictor"] = None if fitted.predictor is model else fitted.predictor
    optional: State = {"_inputs": fitted.inputs, "_reading": fitted.reading}
    optional |= {"_regression": fitted.regression, "_outcomes": fitted.outcomes}
    return {**state, **fitted.attributes, **{k: v for k, v in optional.items() if v is not None}}


def record_from(kind: str, state: State) -> Fitted:
    """Rebuild a record. Raises a ValueError or KeyError if the parts do not fit together."""
    state = dict(state)  # each key is taken out as it is read
    schema = state.pop("_schema", None) or Schema.of_numbers(state.pop("_names"))
    classes = None
    if "classes_" in state:
        labels = state.pop("classes_")
        column = state.pop("_target", None) or Column(tuple(labels.tolist()))
        classes = Classes(labels, state.pop("priors_"), column)
    runs, progress = state.pop("_runs", None), state.pop("_progress", None)
    attributes = (*_ATTRIBUTES.get(kind, ()), *(_REFIT_ATTRIBUTES if classes else ()))
    fitted = Fitted(
        kind,
        schema,
        _take_model(state, schema, classes),
        Form.SHARED if state.pop("_shared", False) else _FORMS.get(kind, Form.TREES),
        class_name=state.pop("_class_name", None),
        classes=classes,
        runs=None if runs is None else tuple(RunReport(r["history"], _stop(r)) for r in runs),
        attributes={name: state.pop(name) for name in attributes if name in state},
        inputs=state.pop("_inputs", None),
        reading=state.pop("_reading", None),
        regression=state.pop("_regression", None),
        outcomes=state.pop("_outcomes", None),
        unfinished=progress and {number: _run(run) for number, run in progress.items()},
        rules=Rulebook.of_saved(state.pop("_rules"), schema) if "_rules" in state else None,
        training_summary=TrainingSummary(*state.pop("_census")) if "_census" in state else None,
        pair_information=partial(np.asarray, state.pop("_pairs")) if "_pairs" in state else None,
    )
    if "_predictor" in state:
        fitted = replace(fitted, predictor=state.pop("_predictor") or fitted.mixture)
        if not np.array_equal(fitted.predicting.mixture.arities, fitted.mixture.arities):
            raise ValueError("its predictor does not fit its columns")
    if state:
        raise ValueError(f"{kind} has no {listed(sorted(state))}")
    return fitted


def _take_model(
    state: State, schema: Schema, classes: Classes | None
) -> Mixture | Structure | Gaussians:
    if "means_" in state:
        return Gaussians(*map(state.pop, ("means_", "covariances_", "_parents", "_least")))
    if "_edge_weights" in state:
        parents = checked_forests(schema.arities, [state.pop("_parents")]).parents[0]
        pairs, edges = state.pop("_pairs"), state.pop("_edge_weights")
        all_pairs = None if pairs is None else partial(np.asarray, pairs)
        return Structure(parents, edges, all_pairs, state.pop("_class_weights", None))
    mixture = state.pop("_mixture")
    arities = schema.arities.tolist() + ([len(classes.labels)] if classes else [])
    if "n_states_" in state:
        arities += [state["n_states_"]] * len(arities)
    if mixture.arities.tolist() != arities:
        raise ValueError("its tables do not fit its columns")
    return mixture


def _stop_state(stop: Stop) -> State:
    return {"converged": stop.is_final, "stop": stop.value}


def _stop(run: State) -> Stop:
    return Stop(run.get("stop", "converged" if run["converged"] else "max_iter"))


def _run_state(run: Run) -> State:
    state = {"model": run.model, "history": run.history, "validation": run.validation}
    return state | _stop_state(run.stop) | {"pause": run.pause.length, "wait": run.pause.left}


def _run(run: State) -> Run:
    pause = Pause(run["pause"], run["wait"])
    return Run(run["model"], run["history"], _stop(run), run["validation"], pause)
