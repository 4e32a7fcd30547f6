"""How synthetic rows compare with real ones, beside what other real rows would score."""

from __future__ import annotations

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import bdtrc
from scipy.stats import rankdata

from .._data.inputs import as_table
from .._data.rows import some_rows
from .._data.schema_builder import SchemaBuilder
from .._data.sources import Labelled, read_training
from .._fitting.rules import rules_of
from .._rules.parts import PARTS
from .._rules.rule import EXCEPTION_SHARE
from .._rules.rulebook import Rulebook
from .._rules.variables import Variable, read_values, variables_of
from .._wording import InputError, InputWarning, counted, listed

FEWEST_ROWS = 20
COLUMN_GROUPS, PAIR_GROUPS = 20, 5  # of values, in which shares are compared
TOLERATED = 0.05  # the share of rows in the wrong group, beyond what chance explains
MOST_PAIRED_COLUMNS = 500
EASY_AUC = 0.75
DETECTOR_ROWS, COUNTED_ROWS, ASKED_ROWS = 2000, 20_000, 500
NEAR_SHARE = 0.05  # of real rows, whose distance to their nearest neighbour counts as very near


class AuditRow(NamedTuple):
    measure: str
    synthetic: float
    real: float
    passed: bool
    finding: str


class _Values(NamedTuple):
    """Values as rules see them, each (columns, rows)."""

    variables: list[Variable]
    real: np.ndarray
    synthetic: np.ndarray
    holdout: np.ndarray | None

    @property
    def real_pair(self) -> tuple[np.ndarray, np.ndarray]:
        """Two sets of real rows with none in common."""
        if self.holdout is not None:
            return self.real, self.holdout
        order = np.random.default_rng(0).permutation(self.real.shape[1])
        return self.real[:, order[::2]], self.real[:, order[1::2]]

    def groups(self, values: np.ndarray, count: int) -> np.ndarray:
        """Each cell's quantile group or common label among the real rows; then other, then gap."""
        values = _some(values, COUNTED_ROWS)
        found = np.empty(values.shape, np.int64)
        for j, (variable, cells) in enumerate(zip(self.variables, values)):
            known = np.sort(self.real[j][~np.isnan(self.real[j])])
            labels, counts = np.unique(known, return_counts=True)
            if variable.unit and len(labels) > count:
                cuts = np.unique(known[np.arange(1, count) * len(known) // count])
                found[j] = np.searchsorted(cuts, cells)
            else:
                common = pd.Index(labels[np.argsort(-counts, kind="stable")[:count]])
                found[j] = common.get_indexer(pd.Index(cells)) % (count + 1)
        return np.where(np.isnan(values), count + 1, found)


def _some(values: np.ndarray, most: int) -> np.ndarray:
    return values[:, some_rows(values.shape[1], most)]


def _noise(shares: np.ndarray, *sizes: int) -> np.ndarray:
    """The mean absolute difference in frequencies between two samples from one population."""
    return np.sqrt(2 / np.pi * shares * (1 - shares) * sum(1 / size for size in sizes))


def _column_distances(rows: _Values, *tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's total variation distance, and what chance would give."""
    groups = [rows.groups(table, COLUMN_GROUPS) for table in tables]
    first, second = (
        np.array([np.bincount(g, minlength=COLUMN_GROUPS + 2) / len(g) for g in one])
        for one in groups
    )
    noise = _noise((first + second) / 2, *(one.shape[1] for one in groups))
    return abs(first - second).sum(axis=1) / 2, noise.sum(axis=1) / 2 + noise.max(axis=1)


def _columns(rows: _Values) -> AuditRow:
    distances, noise = _column_distances(rows, rows.real, rows.synthetic)
    excess = distances - 1.5 * noise - TOLERATED
    names = [rows.variables[j].name for j in np.argsort(-excess) if excess[j] > 0]
    finding = "Every column keeps its distribution."
    if names:
        finding = f"The distribution is not kept in {listed(names, 5)}."
    real = _column_distances(rows, *rows.real_pair)[0].max()
    return AuditRow("column distance", distances.max(), real, not names, finding)


def _pair_distances(rows: _Values, *tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `_column_distances`, for what each pair's joint shares add to independence."""
    joints, dependences, sizes, size = [], [], [], PAIR_GROUPS + 2
    for table in tables:
        groups = rows.groups(table, PAIR_GROUPS)[:MOST_PAIRED_COLUMNS]
        ones = (groups[:, None] == np.arange(size)[:, None]).reshape(-1, groups.shape[1])
        sizes.append(ones.shape[1])
        joints.append((ones := ones.astype(np.float32)) @ ones.T / sizes[-1])
        dependences.append(joints[-1] - np.outer(joints[-1].diagonal(), joints[-1].diagonal()))
    cells = abs(dependences[0] - dependences[1]), _noise((joints[0] + joints[1]) / 2, *sizes)
    distances, noise = (x.reshape(len(groups), size, -1, size).sum(axis=(1, 3)) / 2 for x in cells)
    return np.triu(distances, 1), noise


def _pairs(rows: _Values) -> AuditRow:
    distances, noise = _pair_distances(rows, rows.real, rows.synthetic)
    excess = distances - 1.5 * noise - TOLERATED
    finding, count = "Every pair of columns keeps its dependence.", int((excess > 0).sum())
    if count:
        a, b = (rows.variables[j].name for j in np.unravel_index(excess.argmax(), excess.shape))
        finding = f"The dependence is lost in {counted(count, 'pair')}, above all {a!r} and {b!r}."
    real = _pair_distances(rows, *rows.real_pair)[0].max()
    return AuditRow("pair distance", distances.max(), real, not count, finding)


def _rules(rows: _Values, book: Rulebook) -> AuditRow:
    lost = []
    for rule, n_rows, exceptions in book.entries:
        applies, broken = rule.check(rows.synthetic).counts
        # New real rows break a rule a little more often than those that it was found in.
        tolerated = min(EXCEPTION_SHARE + (exceptions + 4) / n_rows, 0.5)
        if broken and bdtrc(broken - 1, applies, tolerated) < 1e-3:
            lost.append((broken, rule.text))
    real = rows.real if rows.holdout is None else rows.holdout
    valid, real_valid = (
        1 - book.broken(table).any(axis=0).mean() for table in (rows.synthetic, real)
    )
    finding = f"The rows keep the {counted(len(book), 'rule')} of the real table."
    if lost:
        worst = max(lost)[1]
        finding = (
            f"Of {counted(len(book), 'rule')}, the rows break {len(lost)}, most often: {worst}"
        )
    finding = finding if book else "The real table shows no rules."
    return AuditRow("rows keeping all rules", valid, real_valid, not lost, finding)


def _auc(rows: _Values, *tables: np.ndarray) -> tuple[float, int]:
    """The cross-validated AUC of boosted trees that tell two tables apart, and the rows of each."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    size = min(DETECTOR_ROWS, *(table.shape[1] for table in tables))
    values = np.hstack([_some(table, size) for table in tables])
    dates = [values[variable.index] for variable in rows.variables if variable.noun == "date"]
    cycles = [PARTS[name].of(date) for date in dates for name in ("day", "weekday", "time")]
    ranks = rankdata(np.nan_to_num(np.vstack([values, *cycles]), nan=-np.inf), axis=1).T
    judge = HistGradientBoostingClassifier(max_iter=50, random_state=0)
    folds, sides = StratifiedKFold(3, shuffle=True, random_state=0), np.repeat([0, 1], size)
    return float(cross_val_score(judge, ranks, sides, cv=folds, scoring="roc_auc").mean()), size


def _detector(rows: _Values) -> AuditRow:
    auc, size = _auc(rows, rows.real if rows.holdout is None else rows.holdout, rows.synthetic)
    passed = auc < max(EASY_AUC, 0.5 + 1.5 / math.sqrt(size))
    how = "can easily" if not passed else "can partly" if auc > 0.6 else "can hardly"
    finding = f"A classifier {how} tell the rows from real ones."
    return AuditRow("detector AUC", auc, _auc(rows, *rows.real_pair)[0], passed, finding)


def _is_more(share: float, usual: float, *sizes: int) -> bool:
    middle = (share + usual) / 2
    return share - usual > 4 * math.sqrt(middle * (1 - middle) * sum(1 / size for size in sizes))


def _copies(rows: _Values) -> AuditRow:
    def keys(values: np.ndarray) -> pd.Series:
        return pd.util.hash_pandas_object(pd.DataFrame(values.T + 0.0).fillna(np.inf), index=False)

    real = keys(rows.real)
    copied = keys(rows.synthetic).isin(real)
    by_chance = (
        real.duplicated(keep=False) if rows.holdout is None else keys(rows.holdout).isin(real)
    )
    passed = not _is_more(copied.mean(), by_chance.mean(), len(copied), len(by_chance))
    finding = f"{copied.sum():,} of {counted(len(copied), 'row')} equal a real row"
    finding += ", no more than chance explains." if passed else ": they were copied."
    finding = finding if copied.any() else "No row is a copy of a real one."
    return AuditRow("copies", copied.mean(), by_chance.mean(), passed, finding)


def _distances(rows: _Values, asked: np.ndarray | None) -> np.ndarray:
    """To the nearest real row; without `asked`, from real rows to their nearest other one.

    It is Gower's distance: the mean over columns of 1 for another label, and for a number of the
    share of the real rows that lie between.
    """
    real = _some(rows.real, COUNTED_ROWS)
    own = some_rows(real.shape[1], ASKED_ROWS)
    values = real[:, own] if asked is None else _some(asked, ASKED_ROWS)
    total = np.zeros((values.shape[1], real.shape[1]), np.float32)
    for variable, *sides in zip(rows.variables, values, real):
        if variable.unit:
            known = np.sort(sides[1])
            ranks = [np.searchsorted(known, x) + np.searchsorted(known, x, "right") for x in sides]
            sides = [rank / (2 * len(known)) + 0 * x for rank, x in zip(ranks, sides)]
        first, second = (np.nan_to_num(x, nan=-9).astype(np.float32) for x in sides)
        total += np.minimum(abs(first[:, None] - second), 1)
    if asked is None:
        total[np.arange(len(own)), own] = np.inf
    return total.min(axis=1) / len(real)


def _nearest(rows: _Values) -> AuditRow:
    synthetic, real = _distances(rows, rows.synthetic), _distances(rows, rows.holdout)
    near = float((synthetic < np.quantile(real, NEAR_SHARE)).mean())
    passed = not _is_more(near, 2 * NEAR_SHARE, len(synthetic), len(real))
    finding = "The rows lie no nearer to real ones than other real rows do."
    if not passed:
        finding = f"{near:.0%} of the rows lie nearer to a real one than other real rows do."
    medians = float(np.median(synthetic)), float(np.median(real))
    return AuditRow("distance to nearest real row", *medians, passed, finding)


def audit(X: Any, synthetic: Any, X_holdout: Any = None) -> pd.DataFrame:
    """What synthetic rows keep of a real table, and whether they copy its rows.

    Parameters
    ----------
    X : DataFrame or array
        The real rows that the synthetic ones were made from.
    synthetic : DataFrame or array
        From any source, with the columns of `X`. Identifiers are passed over.
    X_holdout : DataFrame or array, optional
        Real rows that took no part. Without them, `X` is compared with itself: one half with the
        other, or each row with the rest.

    Returns
    -------
    DataFrame
        A row for each check: its ``measure``, the score of the ``synthetic`` rows, what ``real``
        ones score, whether it ``passed``, and the ``finding`` in words.
    """
    data = Labelled.to_fit(as_table(X), None, None)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)  # they are for those who fit a model
        builder = SchemaBuilder(data.table.names, "auto", None, "smooth", True, False)
        schema = read_training(data, builder, dense=True).schema
    variables, tables = variables_of(schema), {"X": data.table, "synthetic": as_table(synthetic)}
    tables |= {} if X_holdout is None else {"X_holdout": as_table(X_holdout)}
    for name, table in tables.items():
        if table.n_rows < FEWEST_ROWS:
            raise InputError(
                f"An audit needs {FEWEST_ROWS} rows or more, and {name} has {table.n_rows}."
            )
        if table.named and (absent := [x for x in schema.names if x not in table.names]):
            raise InputError(f"{name} lacks the column(s) {listed(absent)}. Drop them from X too.")
    real, drawn, *held = (read_values(schema, table, variables) for table in tables.values())
    rows = _Values(variables, real, drawn, held[0] if held else None)
    book = rules_of("auto", schema, data.table) or Rulebook()
    checks = _columns(rows), _pairs(rows), _rules(rows, book), _detector(rows)
    table = pd.DataFrame([*checks, _copies(rows), _nearest(rows)])
    return table.astype({"synthetic": float, "real": float, "passed": bool})
