"""How well a model does on rows that it was not fitted on, beside a baseline."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..._data.units import SECOND
from ..bands import scale_of
from ..drawing.diagram import largest
from ..words import LEAST_COUNT, percent
from .subject import INTERVAL, HeldOutCells, HeldOutClasses, HeldOutNumbers, Subject

MAX_CONFUSED_CLASSES = 12
# Calibration is judged in bands of the stated probability, fewer where rows are few.
ROWS_IN_A_BAND, FEWEST_BANDS, MOST_BANDS = 60, 3, 10
LEAST_PROBABILITY = 1e-15  # so that one impossible row does not make a loss infinite


class Measure(NamedTuple):
    name: str
    model: str
    baseline: str


class CalibrationBin(NamedTuple):
    low: float
    high: float
    rows: float
    stated: float  # the mean probability that the model gave
    seen: float  # how often it came true


class Calibration(NamedTuple):
    event: str
    bands: list[CalibrationBin]


class Confusion(NamedTuple):
    labels: list[str]
    counts: np.ndarray  # (true, predicted)


class HeldOutFit(NamedTuple):
    summary: str
    baseline: str  # its name
    measures: list[Measure]
    calibration: Calibration | None = None
    confusion: Confusion | None = None


def _calibration(subject: Subject, held: HeldOutClasses) -> Calibration:
    target = subject.variables[-1]
    if len(target.labels) == 2:
        event = target.finding(target.places[1])
        stated, happened = held.probabilities[:, 1], held.truth == 1
    else:
        event = "the likeliest class is right"
        stated = held.probabilities.max(axis=1)
        happened = held.probabilities.argmax(axis=1) == held.truth
    count = int(np.clip(len(stated) // ROWS_IN_A_BAND, FEWEST_BANDS, MOST_BANDS))
    band_of, bands = np.minimum((stated * count).astype(int), count - 1), []
    for band in np.unique(band_of).tolist():
        rows, weights = band_of == band, held.weights[band_of == band]
        if weights.sum() < LEAST_COUNT:  # what happened in it would be the class of a few rows
            continue
        means = (float(np.average(values[rows], weights=weights)) for values in (stated, happened))
        bands.append(CalibrationBin(band / count, (band + 1) / count, weights.sum(), *means))
    return Calibration(event, bands)


def _confusion(subject: Subject, held: HeldOutClasses) -> Confusion:
    """The confusion matrix of the commonest classes, with all the others merged into one."""
    target = subject.variables[-1]
    truth, predicted = target.places[held.truth], target.places[held.predicted]
    shown = np.sort(
        largest(np.bincount(truth, held.weights, len(target.labels)), MAX_CONFUSED_CLASSES)
    )
    labels = [target.labels[c] for c in shown]
    places = np.full(len(target.labels), len(shown))
    places[shown] = np.arange(len(shown))
    if len(shown) < len(places):
        labels.append(f"({len(places) - len(shown):,} others)")
    counts = np.zeros((len(labels), len(labels)))
    np.add.at(counts, (places[truth], places[predicted]), held.weights)
    return Confusion(labels, counts)


def _of_classifier(subject: Subject, held: HeldOutClasses) -> HeldOutFit:
    def accuracy(predicted: np.ndarray) -> str:
        return percent(np.average(predicted == held.truth, weights=held.weights))

    def log_loss(probabilities: np.ndarray) -> str:
        given = np.maximum(probabilities[np.arange(len(held.truth)), held.truth], LEAST_PROBABILITY)
        return f"{np.average(-np.log(given), weights=held.weights):.3f}"

    right = Measure("Right answers", accuracy(held.predicted), accuracy(held.base_rates.argmax(1)))
    loss = Measure(
        "Log loss (lower is better)", *map(log_loss, (held.probabilities, held.base_rates))
    )
    summary = (
        f"On {held.weights.sum():,.0f} held-out rows it is right in {right.model}. "
        f"Always naming the commonest class is right in {right.baseline}."
    )
    details = _calibration(subject, held), _confusion(subject, held)
    return HeldOutFit(summary, "Base rates alone", [right, loss], *details)


def _of_density(held: HeldOutCells) -> HeldOutFit:
    cells = max(held.weights @ held.cells, 1e-300)
    guesses = (percent(held.weights @ right / cells) for right in (held.right, held.baseline_right))
    right = Measure("Cells guessed right from the rest of their row", *guesses)
    means = (np.average(s, weights=held.weights) for s in (held.scores, held.baseline_scores))
    score = Measure("Log-probability of a row (higher is better)", *(f"{m:.3f}" for m in means))
    summary = (
        f"On {held.weights.sum():,.0f} held-out rows it guesses {right.model} of the cells "
        "from the rest of their row. "
        f"Always naming a column's commonest value gets {right.baseline}."
    )
    return HeldOutFit(summary, "Unrelated columns", [right, score])


def _of_regressor(subject: Subject, held: HeldOutNumbers) -> HeldOutFit:
    is_time = scale_of(subject.variables[-1].column).unit.noun != "number"

    def error(predicted: np.ndarray) -> str:
        size = np.sqrt(np.average((predicted - held.truth) ** 2, weights=held.weights))
        return (
            str(pd.Timedelta(round(size / SECOND), "s"))
            if is_time
            else f"{float(f'{size:.3g}'):,g}"
        )

    off = Measure("Typical error (root mean square)", error(held.predicted), error(held.baseline))
    inside = np.average((held.low <= held.truth) & (held.truth <= held.high), weights=held.weights)
    covered = Measure(f"Within its {INTERVAL[1] - INTERVAL[0]:.0%} interval", percent(inside), "")
    summary = (
        f"On {held.weights.sum():,.0f} held-out rows it is typically off by {off.model}. "
        f"Always naming the average is off by {off.baseline}."
    )
    return HeldOutFit(summary, "The average alone", [off, covered])


def fit_of(subject: Subject) -> HeldOutFit | None:
    held = subject.study.held_out if subject.study else None
    if isinstance(held, HeldOutClasses):
        return _of_classifier(subject, held)
    if isinstance(held, HeldOutNumbers):
        return _of_regressor(subject, held)
    return None if held is None else _of_density(held)
