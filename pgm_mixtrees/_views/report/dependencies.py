"""The strongest edges of a model, over all its trees."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtri, kl_div, rel_entr

from ..._fitted.record import Fitted
from ..._model.classes import class_marginals
from ..._model.inference import MISSING, Evidence, marginals
from ..._model.marginals import edge_information, edge_marginals, state_marginals
from ..._model.mixture import log
from ..bands import pair_joint
from ..drawing.diagram import NO_INFORMATION, largest
from ..words import percent
from .subject import Subject

Pair = tuple[int, int]

MAX_DEPENDENCIES = 15
CHANCE = 0.01  # that unrelated columns show more information than counts as noise
USUAL_NOISE = 0.01  # nats, where the number of rows is not known


def _noise(subject: Subject, freedom: np.ndarray, share: float = 1.0) -> np.ndarray:
    """The G test's critical value as mutual information, on this fraction of the rows."""
    if subject.training_summary is None:
        return np.full(np.shape(freedom), USUAL_NOISE)
    rows = max(share * subject.training_summary.total, 1e-300)
    return np.maximum(chdtri(np.maximum(freedom, 1), CHANCE) / (2 * rows), NO_INFORMATION)


def _freedom(subject: Subject) -> np.ndarray:
    """The degrees of freedom of each variable. An edge has the product of those of its ends."""
    if subject.fitted.is_gaussian:
        return np.ones(len(subject.variables))
    sizes = [len(variable.labels) - 1 for variable in subject.variables]
    return np.array([*sizes, 1])  # the class of a structure has no known states


class Edges(NamedTuple):
    """The edges of K weighted forests. Each array is (K, d), with a cell for each child."""

    parents: np.ndarray
    information: np.ndarray
    pair: np.ndarray  # the same number for the same two variables, in whichever direction
    weights: np.ndarray  # that of the forest, or 0 for a root

    @classmethod
    def of(cls, fitted: Fitted) -> Edges:
        columns = [(graph.parents, graph.information, graph.weight) for graph in fitted.graphs]
        parents, information, weights = map(np.array, zip(*columns))
        d = parents.shape[1]
        keys = np.minimum(parents, np.arange(d)) * d + np.maximum(parents, np.arange(d))
        pair = np.unique(keys.ravel(), return_inverse=True)[1].reshape(keys.shape)
        return cls(parents, information, pair, weights[:, None] * (parents >= 0))

    def per_pair(self, values: np.ndarray | float) -> np.ndarray:
        """For each undirected edge, the weighted sum of `values` over the forests that have it."""
        return np.bincount(self.pair.ravel(), (self.weights * values).ravel())

    def freedom(self, subject: Subject) -> np.ndarray:
        """(K, d): each edge's degrees of freedom. Under a class, it has a table for each class."""
        sizes, graph = _freedom(subject), subject.fitted.graphs[0]
        n_tables = 1 if graph.from_class is None else max(len(graph.members), 1)
        return n_tables * sizes[self.parents] * sizes[: self.parents.shape[1]] * (self.parents >= 0)

    def noise(self, subject: Subject, k: int) -> np.ndarray:
        """(d,): the mutual information that each edge of forest k needs to be significant."""
        n_members = subject.fitted.n_members
        return _noise(subject, self.freedom(subject)[k], self.weights[k].max() * n_members)


class Dependency(NamedTuple):
    first: str
    second: str
    information: float
    share: float  # the total weight of the trees that have this edge
    example: str
    certainty: float | None = None  # the share of resamples that keep it


class Dependencies(NamedTuple):
    strongest: list[Dependency]
    n_noise: int  # of the edges that are left out as too weak to tell from chance


def _rise(subject: Subject, joint: np.ndarray, u: int, v: int) -> str:
    """Describe the pair of labels that most exceeds independence, in the joint of u and v."""
    cause, effect = subject.variables[u], subject.variables[v]
    joint = effect.summed(cause.summed(joint, axis=0))
    above, below = joint.sum(axis=1), joint.sum(axis=0)
    independent = np.maximum(np.outer(above, below), 1e-308)
    gains = kl_div(joint, independent) * (joint > independent)
    a, b = divmod(int(gains.argmax()), len(below))
    before, after = percent(below[b]), percent(joint[a, b] / max(above[a], 1e-308))
    return (
        f"when {cause.finding(a)}, the chance that {effect.finding(b)} "
        f"rises from {before} to {after}."
    )


def _sentence(among: str, clause: str) -> str:
    return f"{among}: {clause}" if among else clause[0].upper() + clause[1:]


def _where(subject: Subject, c: int) -> str:
    target = subject.variables[-1]
    return f"Where {target.finding(target.places[c])}"


def _example(subject: Subject, k: int, u: int, v: int) -> str:
    """A sentence that shows the edge from u to v in graph k."""
    fitted, graph = subject.fitted, subject.fitted.graphs[k]
    if not graph.members:
        return ""
    among = "" if graph.given_class is None else _where(subject, graph.given_class)
    if fitted.is_gaussian:
        correlation = fitted.normals[k].correlation[u, v]
        return f"{among or 'In each class'}, their correlation is {correlation:+.2f}."
    group = fitted.mixture.select(np.array(graph.members))
    strongest = int(np.argmax(group.weights * edge_information(group)[:, v]))
    if graph.from_class is not None:
        among = _where(subject, strongest)
    elif len(subject.component_names) > 1:
        among = f"In {subject.component_names[k]}"
    joint = group.forests.table(edge_marginals(group), strongest, v)
    return _sentence(among, _rise(subject, joint, u, v))


def _certainty(subject: Subject, edges: pd.DataFrame, u: int, v: int) -> float:
    """An edge's bootstrap frequency, averaged by weight over the trees that have it."""
    ends = [subject.fitted.variables.names[j] for j in (u, v)]
    own = edges[edges["in_model"] & edges["u"].isin(ends) & edges["v"].isin(ends)]
    weights = [subject.fitted.graphs[k].weight + 1e-300 for k in own["component"]]
    return float(np.average(own["share"], weights=weights))


def _in_forests(subject: Subject) -> Dependencies:
    edges, found = Edges.of(subject.fitted), []
    strengths, shares = edges.per_pair(edges.information), edges.per_pair(1.0)
    freedom = np.bincount(edges.pair.ravel(), edges.freedom(subject).ravel())
    is_real = strengths > _noise(subject, freedom / subject.fitted.n_members)
    gains = edges.weights * edges.information
    for pair in largest(strengths * is_real, min(MAX_DEPENDENCIES, is_real.sum())):
        k, v = divmod(int(np.argmax(gains * (edges.pair == pair))), gains.shape[1])
        u = int(edges.parents[k, v])
        names = subject.variables[u].name, subject.variables[v].name
        certainty = subject.study and _certainty(subject, subject.study.edges, u, v)
        example = _example(subject, k, u, v)
        found.append(Dependency(*names, strengths[pair], shares[pair], example, certainty))
    return Dependencies(found, int(np.count_nonzero(~is_real & (strengths > NO_INFORMATION))))


def information_in(joint: np.ndarray) -> float:
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return float(rel_entr(joint, np.maximum(apart, 1e-308)).sum())


def _information(subject: Subject, joint: np.ndarray, u: int, v: int) -> float:
    """The mutual information of two variables' displayed labels, from the joint of their states."""
    return information_in(subject.variables[v].summed(subject.variables[u].summed(joint, axis=0)))


class _Measured(NamedTuple):
    """The mutual information of some pairs under a whole model, not within one of its trees."""

    information: dict[Pair, float]
    joints: dict[Pair, np.ndarray]  # of the states of each pair, if the model has tables

    @classmethod
    def of(cls, subject: Subject, joints: dict[Pair, np.ndarray]) -> _Measured:
        return cls({pair: _information(subject, j, *pair) for pair, j in joints.items()}, joints)


def _listed(subject: Subject, measure: Callable[[Fitted], _Measured]) -> Dependencies:
    """List the pairs that pass the G test, and the fraction of resamples in which each does."""
    found: list[Dependency] = []
    (information, joints), sizes, n_noise = measure(subject.fitted.exact), _freedom(subject), 0
    again = [measure(refit).information for refit in subject.study.refits] if subject.study else []
    names = [variable.name for variable in subject.variables] + [subject.target_name]
    for (u, v), nats in sorted(information.items(), key=lambda item: -item[1]):
        if nats <= (noise := _noise(subject, sizes[u] * sizes[v])):
            n_noise += nats > NO_INFORMATION
        elif len(found) < MAX_DEPENDENCIES:
            example = _sentence("", _rise(subject, joints[u, v], u, v)) if joints else ""
            certainty = float(np.mean([one[u, v] > noise for one in again])) if again else None
            found.append(Dependency(names[u], names[v], nats, 1.0, example, certainty))
    return Dependencies(found, int(n_noise))


def states_by_target(subject: Subject, fitted: Fitted) -> np.ndarray:
    """(all states, target states): P(state, target), exact once summed by the target's label."""
    mixture, target = fitted.mixture, subject.variables[-1]
    if not fitted.has_components:  # each tree has one class
        return (state_marginals(mixture).T * mixture.weights) @ class_marginals(mixture)
    nothing = np.full(len(mixture.arities), MISSING)
    shares = marginals(mixture, Evidence(nothing))[-len(target.places) :]
    pairs = np.zeros((mixture.arities.sum(), len(shares)))
    for label in np.unique(target.places[shares > 0]):
        is_in, soft = target.places == label, np.zeros(len(pairs))
        soft[-len(shares) :] = log(is_in * 1.0)
        pairs[:, is_in] = np.outer(marginals(mixture, Evidence(nothing, soft)), shares[is_in])
    return pairs


def _with_target(subject: Subject, fitted: Fitted) -> _Measured:
    """The mutual information of each feature with the class or the number to predict."""
    if fitted.has_tables and fitted.predicts:
        ends = np.cumsum(fitted.mixture.arities)[:-1]
        *joints, _ = np.split(states_by_target(subject, fitted), ends)
        return _Measured.of(subject, {(v, len(joints)): joint for v, joint in enumerate(joints)})
    if fitted.has_tables or (from_class := fitted.graphs[0].from_class) is None:
        return _Measured({}, {})
    return _Measured({(v, len(from_class)): nats for v, nats in enumerate(from_class)}, {})


def _in_blend(subject: Subject) -> Dependencies:
    """The strongest edges between features, each measured over the whole mixture.

    Within one tree of many, two columns vary little: most of their link lies in the choice of tree.
    """
    edges, d, pairs = Edges.of(subject.fitted), len(subject.variables), []
    is_target = np.arange(d + 1) == (d - 1 if subject.fitted.predicts else d)
    strengths = edges.per_pair(edges.information * ~(is_target[edges.parents] | is_target[:d]))
    for pair in largest(strengths, min(MAX_DEPENDENCIES, int(np.count_nonzero(strengths)))):
        k, v = divmod(int(np.argmax(edges.pair == pair)), d)
        pairs.append((int(edges.parents[k, v]), v))

    def measure(fitted: Fitted) -> _Measured:
        return _Measured.of(subject, {pair: pair_joint(fitted.mixture, *pair) for pair in pairs})

    return _listed(subject, measure)


def dependencies_of(subject: Subject) -> Dependencies:
    between_features = (_in_blend if subject.is_blend else _in_forests)(subject)
    with_target = _listed(subject, partial(_with_target, subject))
    both = between_features.strongest + with_target.strongest
    if subject.fitted.lacks_joint:  # an example would read as a fact about the rows
        both = [link._replace(example="") for link in both]
    both.sort(key=lambda link: -link.information)
    return Dependencies(both[:MAX_DEPENDENCIES], between_features.n_noise + with_target.n_noise)
