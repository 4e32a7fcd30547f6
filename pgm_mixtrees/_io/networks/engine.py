"""Queries answered by a pgmpy engine, tree by tree.

Each engine gets a network of its own that all of them can take: connected, with plain names, and
with nothing but observed states as evidence.
"""

import warnings
from typing import Any

import numpy as np

from ..._data.columns import Column
from ..._data.schema import Schema
from ..._model import inference
from ..._model.forests import Forests, starts_of
from ..._model.inference import Evidence
from ..._model.messages import pass_messages
from ..._model.mixture import Mixture
from .building import trees

NEAR_UNDERFLOW = -650  # floats end at about exp(-708), where pgmpy loses digits before it gives NaN


def _check_engine(engine: Any) -> None:
    from pgmpy.inference import BeliefPropagationWithMessagePassing, DBNInference, Mplp

    if not callable(engine):
        raise TypeError(f"engine must be a class such as VariableElimination, got {engine!r}.")
    if engine in (BeliefPropagationWithMessagePassing, DBNInference, Mplp):
        raise TypeError(
            f"{engine.__name__} does not answer queries on a Bayesian network. Use "
            "VariableElimination, BeliefPropagation, CausalInference or ApproxInference."
        )


def _with_virtual_children(mixture: Mixture, evidence: Evidence) -> tuple[Mixture, np.ndarray]:
    """Turn sets, ranges and likelihoods into observed child nodes: Pearl's virtual evidence."""
    (row, soft), starts = evidence, starts_of(mixture.arities)
    for j, logs in enumerate([] if soft is None else np.split(soft, starts[1:-1])):
        if logs.any() and row[j] < 0:
            likelihood = np.exp(logs - logs.max())
            mixture = mixture.with_leaf(j, np.column_stack([likelihood, 1 - likelihood]))
            row = np.append(row, 0)
    return mixture, row


def _connected(tree: Mixture) -> Mixture:
    """A forest as one tree: each further root becomes a child of the first, and ignores it."""
    old = tree.forests.parents
    is_root = old < 0
    parents = np.where(is_root, is_root.argmax(), old).astype(old.dtype)
    parents[0, is_root.argmax()] = -1
    forests = Forests(tree.arities, parents)
    tables = [np.resize(tree.table(0, v), size) for v, size in enumerate(forests.sizes[0])]
    return Mixture(forests, tree.weights, np.concatenate(tables))


def _plain_schema(arities: np.ndarray) -> Schema:
    """A schema with text for all names and states, since not every engine takes other kinds."""
    names: list[Any] = [f"v{j}" for j in range(len(arities))]
    return Schema(names, [Column(tuple(f"s{i}" for i in range(size))) for size in arities], names)


def _ask(engine: Any, tree: Mixture, variables: list[int], row: np.ndarray) -> np.ndarray:
    schema = _plain_schema(tree.arities)
    names = [schema.names[j] for j in variables]
    observed = {schema.names[j]: schema.columns[j].states[row[j]] for j in np.flatnonzero(row >= 0)}
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)
        solver = engine(trees(schema, _connected(tree))[0])
        # By keyword, since the second argument is `do` in one engine and `n_samples` in another.
        found = solver.query(variables=names, evidence=observed, show_progress=False)
    places = [  # a sampler lists only the states that it drew
        [schema.columns[j].lookup[state] for state in found.state_names[name]]
        for j, name in zip(variables, names)
    ]
    values = np.zeros(tree.arities[variables])
    values[np.ix_(*places)] = np.transpose(found.values, [found.variables.index(n) for n in names])
    return values.ravel()


def engine_joint(
    engine: object, mixture: Mixture, variables: list[int], evidence: Evidence
) -> np.ndarray:
    """`inference.joint`, with each tree's answer from a pgmpy engine."""
    _check_engine(engine)
    inference.check_joint(mixture, variables)
    weights = inference.component_posterior(mixture, evidence)[1]
    mixture, row = _with_virtual_children(mixture, evidence)
    total = np.zeros(inference.joint_size(mixture, variables))
    for k in np.flatnonzero(weights > 1e-17):  # lighter ones cannot change the sum
        tree = mixture.select(np.array([k]))
        values = _ask(engine, tree, variables, row)
        tiny = pass_messages(tree, row[None]).scores[0, 0] < NEAR_UNDERFLOW
        if not np.isfinite(values).all() or (
            tiny
            and not np.allclose(values, inference.joint(tree, variables, Evidence(row)), 0, 1e-9)
        ):
            raise ValueError(
                "pgmpy's engine underflows on this much evidence, and gives NaN or a wrong answer. "
                "Leave out engine= to use the built-in inference, which cannot underflow."
            )
        total += weights[k] * values / values.sum()
    return total
