"""What sets each class, or each component, apart from all the others."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import rel_entr

from .._core.inference import MISSING, Evidence, marginals
from .._core.messages import family_probabilities
from .._core.model import starts_of
from .._drawing.diagram import Diagram
from .._drawing.labels import text_of
from .._estimators.classifiers.gaussian import GaussianClassifier
from .dependencies import Edges
from .tables import percent, state_of

MAX_CLASSES, MAX_TRAITS, MAX_OWN_EDGES = 30, 5, 3
_LEAST_GAP = 0.02  # in probability; a smaller one sets nothing apart


class Trait(NamedTuple):
    what: str
    here: str
    elsewhere: str
    bars: tuple[float, float] | None = None


class OwnEdge(NamedTuple):
    first: str
    second: str
    information: float


class Contrast(NamedTuple):
    title: str
    weight: float
    traits: list[Trait]
    edges: list[OwnEdge]


class Contrasts(NamedTuple):
    noun: str
    groups: list[Contrast]
    total: int


def _traits(model: Any, own: np.ndarray, overall: np.ndarray, weight: float) -> list[Trait]:
    """For the variables that differ most, the state that is most in excess."""
    starts = starts_of(model._schema.arities)
    rest = np.clip((overall - weight * own) / (1 - weight), 0, 1)[: starts[-1]]
    own = own[: starts[-1]]
    # Jensen and Shannon's divergence, which stays finite where one side rules a state out.
    middle = np.maximum((own + rest) / 2, 1e-308)
    distances = np.add.reduceat(rel_entr(own, middle) + rel_entr(rest, middle), starts[:-1])
    distances[np.maximum.reduceat(own - rest, starts[:-1]) < _LEAST_GAP] = 0
    found = []
    for v in np.argsort(-distances, kind="stable")[:MAX_TRAITS].tolist():
        if distances[v] > 0:
            code = int((own - rest)[starts[v] : starts[v + 1]].argmax())
            here, elsewhere = own[starts[v] + code], rest[starts[v] + code]
            what = f"{text_of(model._schema.names[v])} = {state_of(model, v, code)}"
            found.append(Trait(what, percent(here), percent(elsewhere), (here, elsewhere)))
    return found


def _gaussian_traits(model: GaussianClassifier, c: int) -> list[Trait]:
    others = np.where(np.arange(len(model.priors_)) == c, 0, model.priors_)
    own, rest = model.means_[c], np.average(model.means_, 0, others)
    within = model.priors_ @ np.array([normal.scale for normal in model._normals]) ** 2
    gaps = abs(own - rest) / np.sqrt(within)
    return [
        Trait(f"mean {text_of(model._names[v])}", f"{own[v]:.4g}", f"{rest[v]:.4g}")
        for v in np.argsort(-gaps, kind="stable")[:MAX_TRAITS]
        if gaps[v] > 0.05
    ]


def _classes(model: Any) -> Iterator[Contrast]:
    def shares(c: int) -> np.ndarray:
        row = np.append(np.full(len(model._schema.names), MISSING), c)
        return marginals(model._mixture, Evidence(row))

    overall = None if isinstance(model, GaussianClassifier) else shares(MISSING)
    for c in np.sort(np.argsort(-model.priors_, kind="stable")[:MAX_CLASSES]).tolist():
        prior, traits = model.priors_[c], []
        if 0 < prior < 1 and overall is None:
            traits = _gaussian_traits(model, c)
        elif 0 < prior < 1 and overall is not None:
            traits = _traits(model, shares(c), overall, prior)
        title = f"{text_of(model._class_name)} = {text_of(model.classes_[c])}"
        yield Contrast(title, prior, traits, [])


def _components(diagram: Diagram) -> Iterator[Contrast]:
    model, mixture, edges = diagram.model, diagram.model._mixture, Edges.of(diagram.model)
    shares = mixture.forests.state_sums(family_probabilities(mixture))
    overall, strengths = mixture.weights @ shares, edges.per_pair(edges.information)
    for tree in diagram.trees:
        (k,), weight = tree.members, tree.weight
        if weight > 1 - 1e-9:
            yield Contrast(f"Component {k}", weight, [], [])
            continue
        # Components can differ in their dependencies alone.
        here = edges.information[k]
        excess = here - 2 * (strengths[edges.pair[k]] - weight * here) / (1 - weight)
        own = [
            OwnEdge(text_of(diagram.names[tree.parents[v]]), text_of(diagram.names[v]), here[v])
            for v in np.argsort(-excess, kind="stable")[:MAX_OWN_EDGES]
            if excess[v] > 0.005
        ]
        yield Contrast(f"Component {k}", weight, _traits(model, shares[k], overall, weight), own)


def contrasts_of(diagram: Diagram) -> Contrasts | None:
    """None for a model that has only one part."""
    model = diagram.model
    if len(getattr(model, "classes_", [])) > 1:
        return Contrasts("class", list(_classes(model)), len(model.classes_))
    if len(getattr(model, "weights_", [])) > 1:
        return Contrasts("component", list(_components(diagram)), len(model.weights_))
    return None
