"""Classifiers as mixtures whose last column is the class."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from .forests import Forests, starts_of
from .inference import MISSING, Evidence, ImpossibleError, condition
from .marginals import state_marginals
from .mixture import Mixture, log


def with_class(mixture: Mixture, owners: np.ndarray, n_classes: int) -> Mixture:
    """Add the class as an isolated last node. In component k it is certain to be `owners[k]`."""
    old = mixture.forests
    forests = Forests(
        np.append(old.arities, n_classes), np.pad(old.parents, ((0, 0), (0, 1)), constant_values=-1)
    )
    tables = np.zeros(forests.n_cells)
    tables[forests.per_cell(np.arange(len(forests.arities)) < len(old.arities))] = mixture.tables
    tables[forests.offsets[:, -1] + owners] = 1.0
    return Mixture(forests, mixture.weights, tables, members=mixture.members)


def class_marginals(joint: Mixture) -> np.ndarray:
    """(K, classes): the marginal distribution of the class in each component."""
    return state_marginals(joint)[:, -joint.arities[-1] :]


def given_classes(joint: Mixture, classes: Iterable[int]) -> list[Mixture]:
    """P(features | class) for some classes. The class node goes, and its children become roots."""
    forests, d = joint.forests, len(joint.arities) - 1
    if (forests.parents == d).any() or (forests.parents[:, d] >= 0).any():
        given = ((c, Evidence(np.append(np.full(d, MISSING), c))) for c in classes)
        return [without_class(condition(joint, evidence), c) for c, evidence in given]

    # No edge touches the class, so it only weighs the components.
    features, found = without_class(joint), []
    for c in classes:
        masses = joint.weights * joint.tables[forests.offsets[:, d] + c]
        if not masses.any():
            raise ImpossibleError
        live = np.flatnonzero(masses)
        found.append(replace(features.select(live), weights=masses[live] / masses.sum()))
    return found


def without_class(joint: Mixture, c: int = 0) -> Mixture:
    """Drop the class node. Each of its children keeps the row of its CPT for class c."""
    old, d = joint.forests, len(joint.arities) - 1
    under_class = old.parents[:, :d] == d
    parents = np.where(under_class, -1, old.parents[:, :d])
    forests = Forests(old.arities[:d].copy(), parents)
    firsts = old.offsets[:, :d] + under_class * c * forests.arities
    kept = forests.per_cell(firsts - forests.offsets) + np.arange(forests.n_cells)
    return Mixture(forests, joint.weights, joint.tables[kept], members=joint.members)


def with_priors(joint: Mixture, priors: np.ndarray) -> Mixture:
    """The same P(features | class) with another P(class)."""
    soft = np.zeros(starts_of(joint.arities)[-1])
    soft[-len(priors) :] = log(priors) - log(joint.weights @ class_marginals(joint))
    return condition(joint, Evidence(np.full(len(joint.arities), MISSING), soft))


def joint_of_classes(features: Mixture, owners: np.ndarray, priors: np.ndarray) -> Mixture:
    """The joint model of components that each belong to one class."""
    weights = features.weights / np.bincount(owners, features.weights)[owners] * priors[owners]
    return with_class(replace(features, weights=weights), owners, len(priors))
