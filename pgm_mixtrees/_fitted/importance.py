"""What the prediction of the target loses without each feature.

That is the feature's mutual information with the target, given all the other features. It is a
property of the model, and is estimated on rows drawn from it, so the training rows are not needed
and cannot flatter a feature that was overfitted.
"""

from collections.abc import Hashable
from functools import partial

import numpy as np
from scipy.special import log_softmax

from .._gaussian.model import log_ratios, log_ratios_without
from .._model import inference
from .._model.cell_given_rest import given_rest
from .._model.mixture import log
from .._threads import spans
from .record import Fitted

FEWEST_ROWS, MOST_ROWS = 500, 20_000
WORK = 5e7  # the rows times the states of all trees
LEAST_SHOWN = 0.001  # nats


def _discrete_losses(fitted: Fitted, rng: np.random.Generator, n_rows: int) -> np.ndarray:
    """(rows, features): in drawn rows, the rise in the target's log loss without each feature."""
    predictor, codes = fitted.predicting.mixture, inference.sample(fitted.mixture, n_rows, rng)
    codes[-1] = inference.MISSING
    batches = inference.incomplete_rows(predictor, codes)
    rows = np.concatenate([inference.draw_missing(predictor, one, rng) for one in batches])
    with_target, without = (given_rest(predictor, one) for one in (rows, codes.T))
    of_target = with_target.probabilities[:, -predictor.arities[-1] :]
    whole = log(of_target[np.arange(n_rows), rows[:, -1]])
    return whole[:, None] - (with_target.scores - without.scores)[:, :-1]


def _gaussian_losses(fitted: Fitted, rng: np.random.Generator, n_rows: int) -> np.ndarray:
    normals, priors = fitted.normals, fitted.target.priors
    classes = rng.choice(len(priors), n_rows, p=priors)
    values = rng.standard_normal((n_rows, len(fitted.schema.names)))
    for c, normal in enumerate(normals):
        scores = values[classes == c] @ np.linalg.cholesky(normal.correlation).T
        values[classes == c] = normal.mean + normal.scale * scores
    whole, without = (
        log_softmax(ratios(normals, values) + log(priors), axis=-1)[np.arange(n_rows), ..., classes]
        for ratios in (log_ratios, log_ratios_without)
    )
    return whole[:, None] - without


def feature_importances(fitted: Fitted) -> np.ndarray:
    """In nats, for each column of the table that was fitted. One that is not used gets 0."""
    names, rng = fitted.variables.names[:-1], np.random.default_rng(0)
    if fitted.is_gaussian:
        losses = partial(_gaussian_losses, fitted)
        n_parts, width = len(names), len(names) * len(fitted.normals)
    else:
        losses = partial(_discrete_losses, fitted)
        n_parts, width = len(fitted.predicting.mixture), int(fitted.mixture.arities.sum())
    n_rows = int(np.clip(WORK / (n_parts * width), FEWEST_ROWS, MOST_ROWS))
    batches = spans(n_rows, inference.WORKING_CELLS // width)
    total = np.sum([losses(rng, len(range(n_rows)[some])).sum(axis=0) for some in batches], axis=0)
    found = dict(zip(names, np.maximum(total / n_rows, 0.0).round(12)))
    return np.array([found.get(name, 0.0) for name in fitted.inputs or fitted.schema.inputs])


def most_important(fitted: Fitted, count: int) -> list[tuple[Hashable, float]]:
    """The names and importances of up to so many features, the greatest first."""
    importances = feature_importances(fitted)
    order = np.argsort(-importances, kind="stable")[:count]
    names = fitted.inputs or fitted.schema.inputs
    return [(names[j], float(importances[j])) for j in order if importances[j] >= LEAST_SHOWN]
