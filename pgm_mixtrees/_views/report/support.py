"""How many rows stand behind each cell of a tree's tables."""

from functools import partial

import numpy as np

from ..._data.blocks import Block
from ..._fitted.record import Fitted, Form
from ..._learn.weighting import responsibilities
from ..._model.marginals import edge_marginals
from ..._model.mixture import Mixture
from .subject import Subject


def _counts(whole: Mixture, places: np.ndarray, block: Block) -> np.ndarray:
    shares = responsibilities(whole, block).weights[places]
    is_possible = np.isfinite(block.scores(whole.select(places)))  # not so in another class
    return block.table_counts(whole.select(places), shares * is_possible)


def _sharing_rows(fitted: Fitted, components: np.ndarray) -> np.ndarray:
    """The components that shared the rows with these. Each member of a pool had them all."""
    if fitted.form is Form.AUGMENTED:
        return components
    members = fitted.mixture.member_of
    together = members == members[components[0]]
    if fitted.form is Form.MULTINET:
        together &= fitted.network_classes == fitted.network_classes[components[0]]
    return np.flatnonzero(together)


def support_of(subject: Subject, components: np.ndarray) -> np.ndarray | None:
    """Laid out like the tables of these components. None if it cannot be known."""
    fitted, together = subject.fitted, _sharing_rows(subject.fitted, components)
    whole, places = fitted.mixture.select(together), np.searchsorted(together, components)
    if not whole.weights[places].any():
        return None
    if subject.study and subject.study.rows:
        return subject.study.rows.parts.sum(partial(_counts, whole, places))
    if subject.census is None or fitted.is_conditional:
        return None
    group, total = whole.select(places), subject.census.total
    if fitted.form is Form.MULTINET:
        total *= fitted.target.priors[fitted.network_classes[components[0]]]
    rows = total * group.weights / whole.weights.sum()
    return edge_marginals(group) * group.forests.per_cell(rows[:, None])
