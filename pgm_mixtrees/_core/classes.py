"""Classifiers as mixtures whose last column is the class."""

from __future__ import annotations

from functools import partial

import numpy as np

from .blocks import Block
from .inference import MISSING, Evidence, component_posterior, condition
from .messages import family_probabilities
from .model import Forests, Mixture, log, starts_of
from .rows import Rows, posterior, row_scores, weigh


def with_class(mixture: Mixture, owners: np.ndarray, n_classes: int) -> Mixture:
    """Add the class as a lone node, certain to be the owner of the component."""
    old = mixture.forests
    forests = Forests(
        np.append(old.arities, n_classes), np.pad(old.parents, ((0, 0), (0, 1)), constant_values=-1)
    )
    tables = np.zeros(forests.n_cells)
    tables[forests.per_cell(np.arange(len(forests.arities)) < len(old.arities))] = mixture.tables
    tables[forests.offsets[:, -1] + owners] = 1.0
    return Mixture(forests, mixture.weights, tables)


def class_shares(joint: Mixture) -> np.ndarray:
    """(K, classes): P_k(class)."""
    return joint.forests.state_sums(family_probabilities(joint))[:, -joint.arities[-1] :]


def given_class(joint: Mixture, c: int) -> Mixture:
    """P(features | class c). The class node goes, and its children become roots."""
    d = len(joint.arities) - 1
    evidence = Evidence(np.append(np.full(d, MISSING), c))
    if (joint.forests.parents == d).any() or (joint.forests.parents[:, d] >= 0).any():
        joint = condition(joint, evidence)
    else:  # no edge touches the class, so the tables stay exactly as they are
        weights = component_posterior(joint, evidence)[1]
        joint = Mixture(joint.forests, weights, joint.tables).select(np.flatnonzero(weights))
    return without_class(joint, c)


def without_class(joint: Mixture, c: int = 0) -> Mixture:
    """Drop the class node. Its children keep their line for class c."""
    old, d = joint.forests, len(joint.arities) - 1
    line = (np.arange(old.n_cells) - old.per_cell(old.offsets)) // old.per_cell(old.arities)
    kept = old.per_cell(np.arange(d + 1) < d) & (~old.per_cell(old.parents == d) | (line == c))
    parents = np.where(old.parents == d, -1, old.parents)[:, :d].copy()
    return Mixture(Forests(old.arities[:d].copy(), parents), joint.weights, joint.tables[kept])


def with_priors(joint: Mixture, priors: np.ndarray) -> Mixture:
    """The same P(features | class) with another P(class)."""
    soft = np.zeros(starts_of(joint.arities)[-1])
    soft[-len(priors) :] = log(priors) - log(joint.weights @ class_shares(joint))
    return condition(joint, Evidence(np.full(len(joint.arities), MISSING), soft))


def _class_score(given: list[Mixture], priors: np.ndarray, block: Block) -> float:
    codes = block.codes
    features = Block.of(codes[:-1], keep=True)
    shares = posterior(np.array([row_scores(own, features) for own in given]), priors)[1]
    right = shares[codes[-1], np.arange(block.n_rows)]
    return weigh(block, shares, np.log(right + 1e-6)).log_likelihood  # no one row decides


def mean_class_score(rows: Rows, joint: Mixture) -> float:
    """The mean log P(class | features) of rows whose last column is the class."""
    given = [given_class(joint, c) for c in range(joint.arities[-1])]
    task = partial(_class_score, given, joint.weights @ class_shares(joint))
    return rows.parts.sum(task) / rows.total


def class_last(rows: Rows, n_classes: int) -> Rows:
    """The rows with their class as one more column."""
    arities, incomplete = np.append(rows.arities, n_classes), np.append(rows.incomplete, False)
    return Rows(
        rows.parts.map(Block.with_classes_last), arities, incomplete, rows.n_rows, rows.total
    )


def of_class(c: int, block: Block) -> Block:
    return block.take(np.flatnonzero(block.classes == c))
