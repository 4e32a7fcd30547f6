"""The experiments of Meilă & Jordan (2000)."""

from __future__ import annotations

import itertools
from collections import Counter
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import public_data
from measuring import show
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from sklearn.model_selection import ShuffleSplit

import pgm_mixtrees as pm


def _random_tree(rng: np.random.Generator, n_nodes: int, n_states: int) -> Any:
    shape = nx.random_labeled_tree(n_nodes, seed=int(rng.integers(2**31)))
    tree = DiscreteBayesianNetwork(nx.bfs_edges(shape, 0))
    for node in tree:
        parents = tree.get_parents(node)
        table = rng.dirichlet(np.ones(n_states), n_states ** len(parents)).T
        tree.add_cpds(TabularCPD(node, n_states, table, parents, [n_states] * len(parents)))
    return tree


def _recovered(trial: int) -> int:
    rng = np.random.default_rng([1, trial])
    trees, weights = [_random_tree(rng, 30, 4) for _ in range(5)], rng.random(5)
    rows = pm.TreeMixture.from_trees(trees, weights / weights.sum()).sample(30_000, None, trial)
    found = pm.TreeMixture(5, random_state=trial, verbose=False).fit(rows).trees_
    edges = [{frozenset(edge) for edge in tree.edges} for tree in (*trees, *found)]
    return sum(true in edges[5:] for true in edges[:5])


def _alarm_excess(seed: int) -> float:
    rows = public_data.alarm_rows(20_000, seed)
    train, test = rows[:10_000], rows[10_000:]
    truth = sum(
        np.log(cpd.values[tuple(test[name].cat.codes for name in cpd.variables)]).mean()
        for cpd in public_data.alarm().cpds
    )
    model = pm.TreeMixture(18, random_state=seed, verbose=False).fit(train)
    return (truth - model.score(test)) / np.log(2)


def _splits(X: pd.DataFrame, y: pd.Series, n_train: int, count: int, **options: Any) -> Any:
    """The mean error in %, and the models."""
    errors, models = [], []
    for train, test in ShuffleSplit(count, train_size=n_train, random_state=0).split(X):
        model = pm.TreeMixtureClassifier(
            random_state=0, verbose=False, handle_unknown="ignore", **options
        )
        models.append(model.fit(X.iloc[train], y.iloc[train]))
        errors.append(100 - 100 * model.score(X.iloc[test], y.iloc[test]))
    return f"{np.mean(errors):.2f}%", models


def run(quick: bool) -> None:
    trials, repeats, splits = (1, 1, 2) if quick else (10, 3, 20)
    recovered = f"{sum(map(_recovered, range(trials)))} of {5 * trials}"
    excess = f"{np.mean([_alarm_excess(seed) for seed in range(repeats)]):.2f}"
    X, y = public_data.table("nursery")
    common = y.map(y.value_counts()) > 2
    nursery = _splits(X[common], y[common], 11_000, repeats)[0]
    mushroom = _splits(*public_data.table("mushroom"), 7000, repeats)[0]
    splice, models = _splits(*public_data.table("splice"), 2000, splits, n_components=1)
    lines = [
        ["Five random trees: recovered", recovered],
        ["ALARM, 18 trees: test bits above the true network", excess],
        ["NURSERY: error", nursery],
        ["MUSHROOM: error", mushroom],
        ["SPLICE, one tree: error", splice],
    ]
    show("Meilă & Jordan's experiments", ["Experiment", "Measured"], lines)
    names = list(models[0].feature_names_in_)
    neighbours = (nx.all_neighbors(model.networks_[0], "class") for model in models)
    counts = Counter(names.index(name) + 1 for name in itertools.chain(*neighbours))
    header = ["Position", *map(str, sorted(counts))]
    show("SPLICE: neighbours of the class", header, [["Trees", *map(counts.get, sorted(counts))]])
