"""Mean test log-likelihood on the standard binary sets."""

from __future__ import annotations

import time
import warnings
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import public_data
from measuring import in_fresh_process, installed, megabytes, seconds, show

import pgm_mixtrees as pm

SETS = ["nltcs", "plants", "baudio", "accidents", "dna", "bbc"]


def _declared(name: str) -> list[pd.DataFrame]:
    """Both states are declared, so a value that training lacks is paid for, not summed out."""
    return [pd.DataFrame(X).astype(pd.CategoricalDtype([0, 1])) for X in public_data.binary(name)]


class Fit(NamedTuple):
    validation: float
    test: float
    duration: float
    trees: int


SEARCHED, POOLED, HIDDEN = (
    "`TreeMixtureCV(ensemble=False)`",
    "`TreeMixtureCV()`",
    "`HiddenTree(n_ensemble=4)`",
)


def _estimator(label: str, quick: bool) -> Any:
    if label == HIDDEN:
        return pm.HiddenTree(n_ensemble=4, max_iter=5) if quick else pm.HiddenTree(n_ensemble=4)
    return pm.TreeMixtureCV(ensemble=label == POOLED, effort=0.1 if quick else 1)


def _fit(name: str, label: str, quick: bool) -> Fit:
    train, valid, test = _declared(name)
    model = _estimator(label, quick).set_params(random_state=0, verbose=False, n_jobs=1)
    start = time.process_time()
    model.fit(train, X_val=valid)
    duration = time.process_time() - start
    return Fit(model.score(valid), model.score(test), duration, len(model.weights_))


def _tree(name: str) -> str:
    train, _, test = _declared(name)
    return f"{pm.ChowLiuTree().fit(train).score(test):.3f}"


def _deeprob(name: str) -> str:
    if not (peer := installed("deeprob.spn.structure.cltree")):
        return "not installed"
    train, _, test = (X.astype(np.float32) for X in public_data.binary(name))
    tree = peer.BinaryCLT(list(range(train.shape[1])), root=0)
    tree.fit(train, [[0, 1]] * train.shape[1], alpha=0.1, random_state=0)
    return f"{tree.log_likelihood(test).mean():.3f}"


def _stepmix(name: str) -> str:
    if not (peer := installed("stepmix")):
        return "not installed"
    train, valid, test = public_data.binary(name)
    options = {"max_iter": 40, "random_state": 0, "progress_bar": 0}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        models = [peer.StepMix(size, **options).fit(train) for size in (4, 16, 64)]
    return f"{max(models, key=lambda model: model.score(valid)).score(test):.3f}"


def run(quick: bool) -> None:
    names = SETS[:1] if quick else SETS
    simple = {"`ChowLiuTree()`": _tree, "deeprob-kit's tree": _deeprob, "StepMix": _stepmix}
    scores = [[label, *map(method, names)] for label, method in simple.items()]
    costs, fits = [], {}
    for label in SEARCHED, POOLED, HIDDEN:
        fits[label], peaks = zip(*(in_fresh_process(_fit, name, label, quick) for name in names))
        scores.append([label, *(f"{fit.test:.3f}" for fit in fits[label])])
        costs.append([f"{label}: trees", *(fit.trees for fit in fits[label])])
        costs.append(["CPU time", *(seconds(fit.duration) for fit in fits[label])])
        costs.append(["peak memory", *map(megabytes, peaks)])
    better = (max(both, key=attrgetter("validation")) for both in zip(fits[POOLED], fits[HIDDEN]))
    scores.append(
        ["The better of those two on validation rows", *(f"{f.test:.3f}" for f in better)]
    )
    show("Mean test log-likelihood", ["Nats per row", *names], scores)
    show("Cost of the fits", ["", *names], costs)
