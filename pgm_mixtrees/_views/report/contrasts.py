"""What speaks for each class, and what sets each group apart."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import kl_div

from ..._model.gaussian import Gaussians, pooled_variances
from ..._model.inference import MISSING, Evidence, marginals
from ..._model.marginals import state_marginals
from ..drawing.diagram import Diagram, largest
from ..words import percent
from .dependencies import Edges
from .overlap import Overlap
from .subject import Subject

MAX_CLASSES, MAX_TRAITS, MAX_EDGES = 30, 5, 3
# Smaller differences set nothing apart.
_LEAST_GAP = 0.02  # in probability
_LEAST_SHIFT = 0.05  # of a mean, in standard deviations
_LEAST_EXCESS = 0.005  # nats on an edge, over twice what it has in the other components


class Finding(NamedTuple):
    what: str
    inside: float  # its probability in one class or group
    overall: float


class Trait(NamedTuple):
    what: str
    cells: list[str]
    gauge: tuple[float, float] | None = None  # a probability, and the one to compare it with


class Contrast(NamedTuple):
    title: str
    size: str
    traits: list[Trait]
    links: list[tuple[str, str]] = []


class Contrasts(NamedTuple):
    title: str
    explanation: str
    head: list[str]
    parts: list[Contrast]
    total: int


def findings(subject: Subject, inside: np.ndarray, overall: np.ndarray) -> list[Finding]:
    """The labels that are most in excess of their overall share, one for each feature."""
    found, gains = [], []
    features = subject.variables[: len(subject.fitted.schema.names)]
    for variable, (here, everywhere) in zip(
        features, subject.by_label(np.array([inside, overall]))
    ):
        gain = kl_div(here, np.maximum(everywhere, 1e-308)) * (here - everywhere >= _LEAST_GAP)
        best = int(gain.argmax())
        found.append(Finding(variable.finding(best), here[best], everywhere[best]))
        gains.append(gain[best])
    return [found[v] for v in largest(np.array(gains), MAX_TRAITS) if gains[v] > 0]


def _class_traits(subject: Subject, c: int) -> Iterator[Trait]:
    fitted, prior = subject.fitted.exact, subject.fitted.target.priors[c]
    row = np.full(len(fitted.schema.names), MISSING)
    inside, overall = (marginals(fitted.mixture, Evidence(np.append(row, x))) for x in (c, MISSING))
    for finding in findings(subject, inside, overall):
        chance = min(prior * finding.inside / finding.overall, 1.0)  # Bayes' rule
        yield Trait(finding.what, [percent(chance), percent(finding.overall)], (chance, prior))


def _gaussian_traits(subject: Subject, c: int) -> Iterator[Trait]:
    fitted = subject.fitted
    priors, means = fitted.target.priors, fitted.gaussians.means
    others = np.where(np.arange(len(priors)) == c, 0, priors)
    inside, outside = means[c], np.average(means, 0, others)
    gaps = abs(inside - outside) / np.sqrt(pooled_variances(fitted.normals, priors))
    for v in largest(gaps, MAX_TRAITS):
        if gaps[v] > _LEAST_SHIFT:
            yield Trait(subject.variables[v].name, [f"{inside[v]:.4g}", f"{outside[v]:.4g}"])


def _classes(subject: Subject) -> Contrasts:
    priors, target, parts = subject.fitted.target.priors, subject.variables[-1], []
    is_gaussian = isinstance(subject.fitted.model, Gaussians)
    traits_of = _gaussian_traits if is_gaussian else _class_traits
    for c in sorted(largest(priors, MAX_CLASSES).tolist(), key=target.places.__getitem__):
        traits = list(traits_of(subject, c)) if 0 < priors[c] < 1 else []
        size = f"base rate {percent(priors[c])}"
        parts.append(Contrast(target.finding(target.places[c]), size, traits))
    if is_gaussian:
        explanation = "The columns whose means differ most between one class and all the others."
        head = ["Column", "Mean in this class", "Mean in the others"]
    else:
        explanation = (
            "The chance of the class when this one thing is known, and nothing else. "
            "The mark on each bar is the base rate."
        )
        head = ["When", "Chance of this class", "Rows like this"]
    return Contrasts("What speaks for each class", explanation, head, parts, len(priors))


def _groups(subject: Subject, diagram: Diagram, overlap: Overlap) -> Contrasts:
    mixture, edges, parts = subject.fitted.mixture, Edges.of(subject.fitted), []
    names, shares = [variable.name for variable in subject.variables], state_marginals(mixture)
    overall, strengths = mixture.weights @ shares, edges.per_pair(edges.information)
    for tree in diagram.trees:
        k, weight = tree.number, tree.weight
        traits = [
            Trait(what, [percent(inside), percent(everywhere)], (inside, everywhere))
            for what, inside, everywhere in findings(subject, shares[k], overall)
        ]
        # Components can differ in their dependencies alone.
        here = edges.information[k]
        elsewhere = (strengths[edges.pair[k]] - weight * here) / max(1 - weight, 1e-9)
        excess = (here - 2 * elsewhere) * (here > edges.noise(subject, k))
        links = [
            (names[tree.parents[v]], names[v])
            for v in largest(excess, MAX_EDGES)
            if excess[v] > _LEAST_EXCESS
        ]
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
    """None for a model that has only one part."""
    if subject.fitted.classes and len(subject.fitted.classes.labels) > 1:
        return _classes(subject)
    return _groups(subject, diagram, overlap) if overlap else None
