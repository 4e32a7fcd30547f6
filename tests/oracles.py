"""Slow and plain answers to test against, and the tables and models that tests share."""

import itertools

import numpy as np
import pandas as pd
from hypothesis import strategies as st
from sklearn.base import clone, is_regressor

import pgm_mixtrees as pm
from pgm_mixtrees._estimators.base import DiscreteModel, Estimator
from pgm_mixtrees._estimators.classifiers.discrete import DiscreteClassifier
from pgm_mixtrees._estimators.density import Density

seeds = st.integers(0, 2**32 - 1)


def public(base):
    """The names of the public subclasses, so that a new estimator gets the shared tests unasked."""
    found = {name: getattr(pm, name) for name in pm.__all__}
    return [name for name, c in found.items() if isinstance(c, type) and issubclass(c, base)]


EVERY_ESTIMATOR = public(Estimator)
ESTIMATORS = public(DiscreteModel)  # all whose variables have states
DENSITIES = public(Density)
CLASSIFIERS = public(DiscreteClassifier)
MODELS = DENSITIES + CLASSIFIERS
STRUCTURES = [name for name in ESTIMATORS if name.endswith("Structure")]
AUGMENTED = ["NaiveBayesClassifier", "TANClassifier", "SPODEClassifier", "AODEClassifier"]

_QUICK = {"random_state": 0, "effort": 0.02, "verbose": False}
_OWN_SETTINGS = {
    "TANStructure": {"class_node": "class"},
    "TreeMixture": {"n_components": 2},
    "TreeClustering": {"n_components": 2},
    "LatentClasses": {"n_components": 2},
    "HiddenTree": {"n_states": 2, "max_iter": 1},
    "TreeMixtureClassifier": {"n_ensemble": 3},
    "TreeImputer": {"estimator": pm.ChowLiuTree(numbers="smooth")},
}


def make(name, **options):
    """An estimator that is seeded and quick."""
    model = getattr(pm, name)(**_OWN_SETTINGS.get(name, {}))
    quick = {key: value for key, value in _QUICK.items() if key in model.get_params(deep=False)}
    if name == "TreeImputer":  # its density reads the columns
        options = {f"estimator__{key}": value for key, value in options.items()}
    return clone(model).set_params(**quick | options)


def thorough(name):
    """For a test of accuracy: options that undo the shortcuts of `make`, and a light prior."""
    options = {
        "HiddenTree": {"n_states": "auto", "max_iter": 60, "equivalent_sample_size": 1.0},
        "LatentClasses": {"n_components": 3, "effort": 0.3},
    }
    return options.get(name, {})


def of_features(model, attribute):
    """An attribute that is keyed by variable, without a regressor's target."""
    target = getattr(model, "target_node_", None)
    return {name: value for name, value in getattr(model, attribute).items() if name != target}


def target_for(model, y):
    """The classes `y`, which for a regressor become their positions in sorted order."""
    return np.unique(y, return_inverse=True)[1] if is_regressor(model) else y


def fit(name, X, y=None, sample_weight=None, **options):
    """Fit any estimator. Those that need a target get two values in turn, unless `y` is given."""
    model, y = make(name, **options), np.arange(len(X)) % 2 if y is None else y
    return model.fit(X, target_for(model, y), sample_weight=sample_weight)


def scores(model, X):
    """Log-probabilities of the rows, from a density or a classifier."""
    return (getattr(model, "predict_joint_log_proba", None) or model.score_samples)(X)


def table(**columns):
    """One character for each cell. A digit is a number, and _ is missing."""

    def cell(c):
        return None if c == "_" else int(c) if c.isdigit() else c

    return pd.DataFrame({name: list(map(cell, text)) for name, text in columns.items()})


def dependent(n_rows=200, n_columns=5, seed=0, missing=0.0, n_states=3):
    """Text columns a, b, … in which each often copies an earlier one."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(n_states, size=(n_rows, n_columns))
    for j in range(1, n_columns):
        copies = rng.random(n_rows) < rng.uniform(0.3, 0.8)
        codes[copies, j] = codes[copies, rng.integers(j)]
    frame = pd.DataFrame(np.array(list("pqrstu"))[codes], columns=list("abcdefghijkl")[:n_columns])
    return frame.mask(rng.random(frame.shape) < missing)


def labelled(n_rows=200, n_columns=4, seed=0, missing=0.0):
    frame = dependent(n_rows, n_columns + 1, seed)
    X, y = frame.iloc[:, 1:], frame["a"].str.upper().rename("kind")
    return X.mask(np.random.default_rng([seed, 1]).random(X.shape) < missing), y


def network(parents, tables, states=None):
    """A pgmpy forest. `tables[v]` has a line for each state of `parents[v]`, or one for a root."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    tables = {v: np.atleast_2d(own) for v, own in tables.items()}
    states = states or {v: list(range(own.shape[1])) for v, own in tables.items()}
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(tables)
    model.add_edges_from([(u, v) for v, u in parents.items()])
    for v, own in tables.items():
        above = [parents[v]] if v in parents else []
        names = {u: states[u] for u in [v, *above]}
        cards = [len(own)] if above else None
        model.cpds.append(TabularCPD(v, own.shape[1], own.T, above or None, cards, names))
    return model


def random_tree(rng, states, edge_chance=1.0, zero_chance=0.0, concentration=1.0):
    names = list(states)
    order = [names[i] for i in rng.permutation(len(names))]
    parents = {
        v: order[rng.integers(i)] for i, v in enumerate(order) if i and rng.random() < edge_chance
    }
    tables = {}
    for v in names:
        lines = len(states[parents[v]]) if v in parents else 1
        own = rng.dirichlet(np.full(len(states[v]), concentration), lines)
        own[(rng.random(own.shape) < zero_chance) & (own < own.max(axis=1, keepdims=True))] = 0.0
        tables[v] = own / own.sum(axis=1, keepdims=True)
    return network(parents, tables, states)


def random_mixture(rng):
    """A mixture of forests with zeros in its tables, its states, and its whole joint."""
    labels = [list("wxyz"), [3, 1, 0, 2], [10, "ten", 2.5, "2.5"]]
    states = {
        f"v{j}": labels[rng.integers(3)][: rng.integers(1, 5)] for j in range(rng.integers(1, 7))
    }
    weights = rng.dirichlet(np.ones(rng.integers(1, 4)))
    trees = [random_tree(rng, states, 0.8, rng.choice([0, 0.3])) for _ in weights]
    joint = sum(w * joint_of(tree, states) for w, tree in zip(weights, trees))
    return pm.TreeMixture.from_trees(trees, weights), states, joint


def joint_of(net, states):
    """The product of a network's CPDs, with the axes and their states as in `states`."""
    names, operands = list(states), []
    for cpd in net.get_cpds():
        order = [[cpd.state_names[v].index(s) for s in states[v]] for v in cpd.variables]
        operands += [cpd.values[np.ix_(*order)], [names.index(v) for v in cpd.variables]]
    return np.einsum(*operands, range(len(names)))


def density_joint(model, states=None):
    states = states or model.state_names_
    return sum(w * joint_of(tree, states) for w, tree in zip(model.weights_, model.trees_))


def restricted(joint, states, evidence):
    """The joint with zeros where the evidence, of labels or sets of labels, does not hold."""
    for axis, (name, own) in enumerate(states.items()):
        if name in evidence:
            allowed = evidence[name] if isinstance(evidence[name], set) else {evidence[name]}
            joint = (joint.swapaxes(axis, -1) * [s in allowed for s in own]).swapaxes(axis, -1)
    return joint


def posterior(joint, states, variables, evidence):
    kept = restricted(joint, states, evidence)
    axes = [list(states).index(v) for v in variables]
    return np.einsum(kept, range(kept.ndim), axes) / kept.sum()


def observed(frame):
    """Each row as evidence."""
    return [{k: v for k, v in row.items() if pd.notna(v)} for row in frame.to_dict("records")]


def every_row(states):
    return pd.DataFrame(list(itertools.product(*states.values())), columns=list(states))


def information(u, v, given=None):
    """(Conditional) mutual information, over the rows that hold both cells."""
    from sklearn.metrics import mutual_info_score

    rows = pd.DataFrame({"u": u, "v": v, "c": 0 if given is None else given}).dropna()
    return sum(len(g) * mutual_info_score(g.u, g.v) for _, g in rows.groupby("c")) / len(rows)


def skeleton(graph, without=None):
    return {frozenset(edge) for edge in graph.edges if without not in edge}


def never_falls(history):
    return bool((np.diff(history) >= -1e-6 * np.abs(history[1:])).all())
