"""What speaks for each class, and what sets each group apart."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import kl_div

from ..._gaussian.model import pooled_variances
from ..._model.marginals import state_marginals
from ..bands import pair_joint
from ..drawing.diagram import Diagram, largest
from ..words import percent
from .dependencies import Edges, information_in, states_by_target
from .overlap import Overlap
from .subject import Subject

MAX_CLASSES, MAX_FINDINGS, MAX_TRAITS, MAX_EDGES = 30, 8, 5, 3
MAX_TRIED_EDGES = 100  # of each group
FEWEST_ROWS, LEAST_SHARE = 10, 0.01  # that have a finding, if it is to speak for a class
# Smaller differences set nothing apart.
_LEAST_GAP = 0.02  # in probability
_LEAST_SHIFT = 0.05  # of a mean, in standard deviations
_LEAST_EXCESS = 0.005  # nats on an edge, over twice what its pair has in any other group


class Difference(NamedTuple):
    what: str
    cells: list[str]
    gauge: tuple[float, float] | None = None  # a probability, and the one to compare it with


class Contrast(NamedTuple):
    title: str
    size: str
    traits: list[Difference]
    links: list[tuple[str, str]] = []


class Contrasts(NamedTuple):
    title: str
    explanation: str
    head: list[str]
    parts: list[Contrast]
    total: int


def _group_traits(subject: Subject, inside: np.ndarray, overall: np.ndarray) -> list[Difference]:
    """For each feature, the label that is most over-represented in a group, strongest first."""
    found, gains = [], []
    by_variable = subject.by_label(np.array([inside, overall]))
    for variable, (here, everywhere) in zip(subject.variables, by_variable):
        gain = kl_div(here, np.maximum(everywhere, 1e-308)) * (here - everywhere >= _LEAST_GAP)
        best = int(gain.argmax())
        chances = here[best], everywhere[best]
        found.append(Difference(variable.finding(best), list(map(percent, chances)), chances))
        gains.append(gain[best])
    return [found[v] for v in largest(np.array(gains), MAX_TRAITS) if gains[v] > 0]


def _least_share(subject: Subject) -> float:
    return max(
        LEAST_SHARE,
        FEWEST_ROWS / subject.training_summary.total if subject.training_summary else 0.0,
    )


def _class_traits(subject: Subject, with_class: np.ndarray, c: int) -> Iterator[Difference]:
    """The labels with the highest P(class c | label). `with_class` is P(class, state)."""
    prior, training = subject.fitted.target.priors[c], subject.training_summary
    by_feature = subject.by_label(np.array([with_class[c], with_class.sum(axis=0)]))[:-1]
    labels = [(one, i) for one in subject.variables[:-1] for i in range(len(one.labels))]
    both, shares = np.hstack(by_feature)
    chances = np.minimum(both / np.maximum(shares, 1e-308), 1.0) * (shares >= _least_share(subject))
    for best in largest(chances, MAX_FINDINGS):
        if chances[best] >= prior + min(_LEAST_GAP, (1 - prior) / 2):
            variable, label = labels[best]
            rows = f"{shares[best] * training.total:,.0f}" if training else percent(shares[best])
            cells = [percent(chances[best]), rows]
            yield Difference(variable.finding(label), cells, (chances[best], prior))


def _gaussian_traits(subject: Subject, c: int) -> Iterator[Difference]:
    fitted = subject.fitted
    priors, means = fitted.target.priors, fitted.gaussians.means
    others = np.where(np.arange(len(priors)) == c, 0, priors)
    inside, outside = means[c], np.average(means, 0, others)
    gaps = abs(inside - outside) / np.sqrt(pooled_variances(fitted.normals, priors))
    for v in largest(gaps, MAX_TRAITS):
        if gaps[v] > _LEAST_SHIFT:
            yield Difference(subject.variables[v].name, [f"{inside[v]:.4g}", f"{outside[v]:.4g}"])


def _classes(subject: Subject) -> Contrasts:
    priors, target, parts = subject.fitted.target.priors, subject.variables[-1], []
    traits_of = partial(_gaussian_traits, subject)
    if not subject.fitted.is_gaussian:
        with_class = states_by_target(subject, subject.fitted.exact).T
        traits_of = partial(_class_traits, subject, with_class)
    for c in sorted(largest(priors, MAX_CLASSES).tolist(), key=target.places.__getitem__):
        traits = list(traits_of(c)) if 0 < priors[c] < 1 else []
        size = f"base rate {percent(priors[c])}"
        parts.append(Contrast(target.finding(target.places[c]), size, traits))
    if subject.fitted.is_gaussian:
        explanation = "The columns whose means differ most between one class and all the others."
        head = ["Column", "Mean in this class", "Mean in the others"]
    else:
        share, training = _least_share(subject), subject.training_summary
        enough = f"{share * training.total:,.0f} rows" if training else f"{share:.0%} of the rows"
        explanation = (
            "The chance of the class when this one thing is known, and nothing else, highest "
            f"first. Rows are as the model estimates them, and a finding needs {enough}. The mark "
            "on each bar is the base rate."
        )
        head = ["When", "Chance of this class", "Rows like this"]
    return Contrasts("What speaks for each class", explanation, head, parts, len(priors))


def _own_links(subject: Subject, edges: Edges, k: int) -> Iterator[tuple[int, int]]:
    """A group's edges, strongest first, with twice the mutual information of any other group's.

    In another group it is that of the pair's marginal, since a path may link them with no edge.
    """
    mixture, here = subject.fitted.mixture, edges.information[k]
    others = [j for j in np.flatnonzero(mixture.weights).tolist() if j != k]

    def elsewhere(j: int, u: int, v: int) -> float:
        return information_in(pair_joint(mixture.select(np.array([j])), u, v))

    is_real = here > np.maximum(edges.noise(subject, k), _LEAST_EXCESS)
    for v in largest(here * is_real, min(int(is_real.sum()), MAX_TRIED_EDGES)).tolist():
        u = int(edges.parents[k, v])
        if all(here[v] - 2 * elsewhere(j, u, v) > _LEAST_EXCESS for j in others):
            yield u, v


def _groups(subject: Subject, diagram: Diagram, overlap: Overlap) -> Contrasts:
    mixture, edges, parts = subject.fitted.mixture, Edges.of(subject.fitted), []
    names, shares = [variable.name for variable in subject.variables], state_marginals(mixture)
    overall = mixture.weights @ shares
    for tree in diagram.trees:
        k, weight = tree.number, tree.weight
        traits = _group_traits(subject, shares[k], overall)
        # Components can differ in their dependencies alone.
        links = [(names[u], names[v]) for u, v in islice(_own_links(subject, edges, k), MAX_EDGES)]
        size = (
            f"{percent(weight)} of the mix; "
            f"the likeliest group for {percent(overlap.likeliest[k])} of the rows"
        )
        parts.append(Contrast(tree.name, size, traits, links))
    explanation = (
        "What is more common in one group than in all rows, whose share is the mark on each bar. "
        "A row can belong partly to several groups. A group's share of the mix adds up those "
        "parts, so it need not equal the share of the rows that it suits best."
    )
    head = ["", "In this group", "In all rows"]
    return Contrasts("What sets each group apart", explanation, head, parts, len(mixture))


def contrasts_of(subject: Subject, diagram: Diagram, overlap: Overlap | None) -> Contrasts | None:
    """Describe each class or group. Return None for a model that has neither."""
    if subject.fitted.classes and len(subject.fitted.classes.labels) > 1:
        return _classes(subject)
    return _groups(subject, diagram, overlap) if overlap else None
