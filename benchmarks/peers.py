"""Each job beside the fastest peer that we found for it."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import public_data
from growth import chain_rows
from measuring import best_time, installed, seconds, show
from sklearn.base import clone

import pgm_mixtrees as pm

Line = tuple[str, float, str, float | None]  # the job, our seconds, the peer, its seconds


def _time(function: Callable[[], object]) -> float:
    function()
    return best_time(function, 25, budget=3.0)


def _fit(X: Any) -> Any:
    return pm.ChowLiuTree().fit(X)


def _beside_deeprob() -> Iterator[Line]:
    module = installed("deeprob.spn.structure.cltree")

    def fit(X: np.ndarray) -> Any:
        tree = module.BinaryCLT(list(range(X.shape[1])), root=0)
        tree.fit(X, [[0, 1]] * X.shape[1], alpha=0.1, random_state=0)
        return tree

    for name in "bbc", "baudio":
        train, _, test = public_data.binary(name)
        theirs = module and _time(partial(fit, train.astype(np.float32)))
        yield f"Chow-Liu fit, {name}", _time(partial(_fit, train)), "deeprob-kit", theirs
    ours, tree = _fit(train), module and fit(train.astype(np.float32))
    holed = np.where(np.random.default_rng(0).random(test.shape) < 0.2, np.nan, test)
    for job, X in ("baudio test", test), ("20% missing", holed.astype(np.float32)):
        theirs = module and _time(partial(tree.log_likelihood, X.astype(np.float32)))
        own = _time(partial(ours.score_samples, X))
        yield f"`score_samples`, {job}", own, "deeprob-kit", theirs


def _bnlearn_times(**tables: pd.DataFrame) -> dict[str, str]:
    if not shutil.which("Rscript"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        command = ["Rscript", str(Path(__file__).with_name("bnlearn.R")), folder]
        done = subprocess.run(command, capture_output=True, text=True)
    if "there is no package called" in done.stderr:
        return {}
    done.check_returncode()
    return dict(line.split() for line in done.stdout.splitlines())


def _beside_bnlearn() -> Iterator[Line]:
    alarm, (train, _, test) = public_data.alarm_rows(20_000, 0), public_data.binary("baudio")
    times = _bnlearn_times(alarm=alarm, train=pd.DataFrame(train), test=pd.DataFrame(test))
    X, y, rows = train[:, 1:].copy(), train[:, 0].copy(), test[:, 1:].copy()
    classifier, tree = pm.TANClassifier().fit(X, y), _fit(train)
    jobs = {
        "alarm": ("Chow-Liu fit, ALARM 20,000 × 37", lambda: _fit(alarm)),
        "tan": ("TAN fit, baudio", lambda: pm.TANClassifier().fit(X, y)),
        "predict": ("TAN `predict_proba`, 3,000 rows", lambda: classifier.predict_proba(rows)),
        "sample": ("`sample`, 100,000 × 100", lambda: tree.sample(100_000)),
    }
    for key, (job, ours) in jobs.items():
        peer = f"bnlearn {times.get('version', '')}".strip()
        yield job, _time(ours), peer, float(times[key]) if times else None


def _beside_agrum() -> Iterator[Line]:
    train = public_data.binary("bbc")[0]
    model, agrum, theirs = _fit(train), installed("pyagrum"), None
    evidence = {j: int(train[0, j]) for j in range(0, train.shape[1], 10)}
    if agrum:
        tree, network = model.to_pgmpy(), agrum.BayesNet()
        for node in tree:
            network.add(f"x{node}", 2)
        network.addArcs([(f"x{u}", f"x{v}") for u, v in tree.edges])
        for cpd in tree.cpds:
            network.cpt(f"x{cpd.variable}").fillWith(cpd.values.T.ravel().tolist())

        def marginals() -> list[Any]:
            engine = agrum.LazyPropagation(network)
            engine.setNumberOfThreads(1)
            engine.setEvidence({f"x{j}": value for j, value in evidence.items()})
            engine.makeInference()
            return [engine.posterior(f"x{j}") for j in tree if j not in evidence]

        theirs = _time(marginals)
    ours = _time(lambda: model.marginals(evidence))
    yield "`marginals`, 1,058 nodes, 10% observed", ours, "pyAgrum", theirs


def _product(X: np.ndarray) -> float:
    X = X.astype(np.float32)
    return _time(lambda: X.T @ X)


def _beside_products(quick: bool) -> Iterator[Line]:
    X = chain_rows(10_000 if quick else 100_000, 1000)
    job = f"Chow-Liu fit, {len(X):,} × 1,000"
    yield job, _time(partial(_fit, X)), "float32 `X.T @ X`", _product(X)

    X, stepmix = public_data.binary("baudio")[0], installed("stepmix")
    default = pm.TreeMixture(10, random_state=0, verbose=False)
    one_run = clone(default).set_params(init="merge", n_init=1, shrinkage=10)
    peer = stepmix and stepmix.StepMix(10, max_iter=100, random_state=0, progress_bar=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        whole, run, theirs = (m and _time(partial(m.fit, X)) for m in (default, one_run, peer))
    job, ours = "EM iteration, 10 trees, baudio", run / one_run.n_iter_
    yield job, ours, "float32 `X.T @ X`", _product(X)
    yield job, ours, "StepMix (no edges)", peer and theirs / peer.n_iter_
    yield "`TreeMixture(10)` fit, baudio", whole, "StepMix (no edges)", theirs


def run(quick: bool) -> None:
    lines = [*_beside_deeprob(), *_beside_bnlearn(), *_beside_agrum(), *_beside_products(quick)]
    cells = [
        [job, seconds(ours), peer]
        + ([seconds(theirs), f"{theirs / ours:.2f}"] if theirs else ["not installed", ""])
        for job, ours, peer, theirs in lines
    ]
    show("Beside the fastest peers", ["Job", "Ours", "Peer", "Its time", "Its time ÷ ours"], cells)
