"""Exact answers about a mixture. Given evidence, a mixture of trees is again a mixture of trees."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._kernels.sampling import draw_rows
from .._kernels.transposing import transposed
from .._limits import MAX_JOINT_CELLS, MAX_WORKING_CELLS
from .._threads import spans
from .._wording import Advice, InputError, Option
from .forests import code_type, starts_of
from .marginals import state_marginals
from .messages import pass_messages
from .mixture import Mixture, log, posterior

MISSING, UNSEEN = -1, -2  # the codes of a gap, and of a label that the model does not know
WORKING_CELLS = 2**21  # in the arrays for one batch of rows, so that they stay in the cache


class Evidence(NamedTuple):
    row: np.ndarray  # (d,): the observed states, MISSING elsewhere
    soft: np.ndarray | None = None  # log-likelihood of each state of the other columns


class ImpossibleError(ValueError):
    def __init__(self, what: str = "The evidence") -> None:
        super().__init__(
            f"{what} has probability zero under this model. Check the values, or fit with "
            "smoothing so that no combination is impossible."
        )


def component_posterior(mixture: Mixture, evidence: Evidence) -> tuple[float, np.ndarray]:
    """log P(evidence), and the posterior weight of each component."""
    scores = pass_messages(mixture, evidence.row[None], soft=evidence.soft).scores
    total, weights = posterior(scores, mixture.weights)
    if np.isneginf(total[0]):
        raise ImpossibleError
    return float(total[0]), weights[:, 0]


def condition(mixture: Mixture, evidence: Evidence) -> Mixture:
    """The distribution given the evidence, without the components that it rules out."""
    weights = component_posterior(mixture, evidence)[1]
    live = np.flatnonzero(weights)
    mixture = mixture.select(live)
    ones = np.ones((len(live), 1))
    counts = pass_messages(mixture, evidence.row[None], ones, soft=evidence.soft).counts
    tables = mixture.forests.normalise(counts)
    return Mixture(mixture.forests, weights[live] / weights.sum(), tables, members=mixture.members)


def marginals(mixture: Mixture, evidence: Evidence) -> np.ndarray:
    """Return the posterior marginals of the unobserved columns, concatenated."""
    weights = component_posterior(mixture, evidence)[1][:, None]
    row = evidence.row[None]
    return pass_messages(mixture, row, weights, soft=evidence.soft, marginals=True).marginals[0]


def joint_size(mixture: Mixture, variables: list[int]) -> int:
    return math.prod(mixture.arities[variables].tolist())


def _check_cells(cells: int, limit: int) -> None:
    if cells > limit:
        raise InputError(
            f"This joint distribution needs about 10^{math.log10(cells):.1f} cells, past the limit "
            f"of {limit:,}. Ask for fewer variables, or ",
            Advice(
                "use marginals() for each one separately.", "name none, to get each separately."
            ),
        )


def check_joint(mixture: Mixture, variables: list[int]) -> None:
    _check_cells(joint_size(mixture, variables), MAX_JOINT_CELLS)


def _forest_joint(
    mixture: Mixture, k: int, variables: list[int], singles: np.ndarray
) -> np.ndarray:
    """Variable elimination in forest k, leaves first, along the paths between `variables`.

    `singles` holds the marginals of single variables.
    """
    parents, starts = mixture.forests.parents[k], starts_of(mixture.arities)
    # For a node: P(the asked variables below it | its state), and which those are. -1 is the top.
    below: dict[int, tuple[np.ndarray, list[int]]] = {
        v: (np.ones((mixture.arities[v], 1)), []) for v in variables
    }
    asked = set(variables)
    for v in mixture.forests.order[k, ::-1].tolist():
        if v not in below:
            continue
        factor, held = below.pop(v)
        u, table = int(parents[v]), mixture.table(k, v)
        if not below:  # nothing is left to meet further up
            u, table = -1, singles[None, starts[v] : starts[v + 1]]
        other, others = below.get(u, (np.ones((len(table), 1)), []))
        _check_cells(other.size * factor[slice(None) if v in asked else 0].size, MAX_WORKING_CELLS)
        if v in asked:
            message, held = (table[:, :, None] * factor).reshape(len(table), -1), [v, *held]
        else:
            message = table @ factor
        below[u] = (other[:, :, None] * message[:, None]).reshape(len(table), -1), others + held
    factor, held = below[-1]
    # Axes of one state are left out, since NumPy allows only 64.
    held = [v for v in held if mixture.arities[v] > 1]
    axes = [held.index(v) for v in variables if mixture.arities[v] > 1]
    return factor.reshape(mixture.arities[held]).transpose(axes).ravel()


def joint(mixture: Mixture, variables: list[int], evidence: Evidence) -> np.ndarray:
    """Return the joint posterior of some unobserved columns, flattened in C order."""
    check_joint(mixture, variables)
    given = condition(mixture, evidence)
    singles = state_marginals(given)
    total = np.zeros(joint_size(mixture, variables))
    for k, weight in enumerate(given.weights):
        total += weight * _forest_joint(given, k, variables, singles[k])
    return total


def most_probable(
    mixture: Mixture, variables: list[int], evidence: Evidence, approximate: bool
) -> np.ndarray:
    """The jointly most probable states of some unobserved columns."""
    weights = component_posterior(mixture, evidence)[1]
    if not variables:
        return np.zeros(0, np.int64)
    live = np.flatnonzero(weights)
    one_pass = len(live) == 1 and len(variables) == (evidence.row < 0).sum()
    if not one_pass and joint_size(mixture, variables) <= MAX_JOINT_CELLS:
        best, arities = joint(mixture, variables, evidence).argmax(), mixture.arities[variables]
        return best // (np.cumprod(arities[::-1])[::-1] // arities) % arities
    if not one_pass and not approximate:
        raise InputError(
            "The exact answer needs the whole joint distribution of these variables, which is past "
            f"the limit of {MAX_JOINT_CELLS:,} cells. Ask for fewer variables, or pass ",
            Option("approximate", True),
            " for the best of each tree's own answer.",
        )
    rows = np.tile(evidence.row, (len(live), 1))
    trees, one_each = mixture.select(live), np.eye(len(live))
    drawn = pass_messages(trees, rows, one_each, soft=evidence.soft, seed=0, maximise=True).drawn
    rows[:, variables] = drawn[:, variables]
    scores = pass_messages(mixture, rows, soft=evidence.soft).scores
    return rows[posterior(scores, mixture.weights)[0].argmax(), variables]


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))


def sample(mixture: Mixture, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Draw rows by ancestral sampling, and return their codes, of shape (d, rows)."""
    codes: np.ndarray = np.zeros((len(mixture.arities), n_rows), code_type(mixture.arities))
    bounds = starts_of(rng.multinomial(n_rows, mixture.weights / mixture.weights.sum()))
    draw_rows(*mixture.forests.arrays, mixture.tables, bounds, _seed(rng), codes)
    return codes if len(mixture) == 1 else codes.take(rng.permutation(n_rows), axis=1)


class IncompleteRows(NamedTuple):
    """A batch of rows with missing cells, with each component's responsibility for each row."""

    positions: np.ndarray  # in their block
    rows: np.ndarray  # (n, d)
    weights: np.ndarray  # (K, n)
    possible: np.ndarray  # (n,): whether the probability of the row is above zero


def batch_size(mixture: Mixture) -> int:
    """The number of rows for which a probability of every state and component fits the cache."""
    return WORKING_CELLS // int(mixture.arities.sum() + len(mixture))


def incomplete_rows(mixture: Mixture, codes: np.ndarray) -> Iterator[IncompleteRows]:
    """The rows of `codes` (d, rows) that have a missing cell, a few at a time."""
    positions = np.flatnonzero((codes == MISSING).any(axis=0))
    for some in spans(len(positions), batch_size(mixture)):
        rows = transposed(codes.take(positions[some], axis=1))
        scores, weights = posterior(pass_messages(mixture, rows).scores, mixture.weights)
        yield IncompleteRows(positions[some], rows, weights, np.isfinite(scores))


def cell_posteriors(mixture: Mixture, batch: IncompleteRows) -> np.ndarray:
    """(n, all states): the distribution of each missing cell, given the rest of its row."""
    return pass_messages(mixture, batch.rows, batch.weights, marginals=True).marginals


def draw_missing(mixture: Mixture, batch: IncompleteRows, rng: np.random.Generator) -> np.ndarray:
    """(n, d): the rows, with their missing cells drawn jointly."""
    chosen = (log(batch.weights) + rng.gumbel(size=batch.weights.shape)).argmax(axis=0)
    one_hot = chosen == np.arange(len(mixture))[:, None]
    return pass_messages(mixture, batch.rows, one_hot, seed=_seed(rng)).drawn


def modes(arities: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """(n, d): the first most probable state of each column."""
    starts = starts_of(arities)
    top = np.maximum.reduceat(probabilities, starts[:-1], axis=1)
    is_top = probabilities >= np.repeat(top, arities, axis=1) - 1e-12
    positions = np.where(is_top, np.arange(starts[-1]), starts[-1])
    return np.minimum.reduceat(positions, starts[:-1], axis=1) - starts[:-1]
