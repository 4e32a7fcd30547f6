"""Mean test log-likelihood on the standard binary sets."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd
import public_data
from measuring import in_fresh_process, installed, megabytes, seconds, show, timed

import pgm_mixtrees as pm

SETS = ["nltcs", "plants", "baudio", "accidents", "dna", "bbc"]


def _declared(name: str) -> list[pd.DataFrame]:
    """Both states are declared, so a value that training lacks is paid for, not summed out."""
    return [pd.DataFrame(X).astype(pd.CategoricalDtype([0, 1])) for X in public_data.binary(name)]


def _search(name: str, ensemble: bool, effort: float) -> tuple[float, float, int]:
    train, valid, test = _declared(name)
    model = pm.TreeMixtureCV(ensemble=ensemble, effort=effort, random_state=0, verbose=False)
    duration = timed(lambda: model.fit(train, X_val=valid))[1]
    return model.score(test), duration, len(model.weights_)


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
    costs = []
    for label, ensemble in ("`TreeMixtureCV()`", False), ("`TreeMixtureCV(ensemble=True)`", True):
        fits = [in_fresh_process(_search, name, ensemble, 0.1 if quick else 1) for name in names]
        scores.append([label, *(f"{score:.3f}" for (score, _, _), _ in fits)])
        costs.append([f"{label}: trees", *(trees for (_, _, trees), _ in fits)])
        costs.append(["time to fit", *(seconds(duration) for (_, duration, _), _ in fits)])
        costs.append(["peak memory", *(megabytes(peak) for _, peak in fits)])
    show("Mean test log-likelihood", ["Nats per row", *names], scores)
    show("Cost of the search", ["", *names], costs)
