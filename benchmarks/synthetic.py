"""Synthetic business tables: whether rows keep their table's rules, and whether they look real."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import public_data
from business import business_split
from measuring import in_fresh_process, megabytes, seconds, show, timed
from mixed import _sequential_cart
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

import pgm_mixtrees as pm

CENT = 0.0101
Checks = list[pd.Series]  # for each rule, whether each row keeps it

# The rules below are model-labelled. They hold in every real row, and no method is told them.


def _follows(rows: pd.DataFrame, real: pd.DataFrame, source: str, target: str) -> pd.Series:
    table = real.dropna(subset=source).groupby(source)[target].first()
    return (rows[source].map(table) == rows[target]) | rows[source].isna()


def _taxis(rows: pd.DataFrame, real: pd.DataFrame) -> Checks:
    return [
        (rows.dropoff - rows.pickup).between(pd.Timedelta(0), pd.Timedelta(hours=3)),
        *(_follows(rows, real, f"{end}_zone", f"{end}_borough") for end in ("pickup", "dropoff")),
        (rows.payment != "cash") | (rows.tip == 0),
        rows.total > rows.fare + rows.tip + rows.tolls - CENT,
    ]


def _mlc_churn(rows: pd.DataFrame, real: pd.DataFrame) -> Checks:
    rates = {"day": 0.17, "eve": 0.085, "night": 0.045, "intl": 0.27}
    errors = [rows[f"total_{k}_charge"] - x * rows[f"total_{k}_minutes"] for k, x in rates.items()]
    has_plan = rows.voice_mail_plan == "yes"
    return [*(abs(error) < CENT for error in errors), has_plan | (rows.number_vmail_messages == 0)]


def _wa_churn(rows: pd.DataFrame, real: pd.DataFrame) -> Checks:
    extras, is_offline = (
        rows.loc[:, "online_security":"streaming_movies"],
        rows.internet_service == "No",
    )
    return [
        *((extras[name] == "No internet service") == is_offline for name in extras),
        (rows.multiple_lines == "No phone service") == (rows.phone_service == 0),
        ~(rows.total_charges < rows.monthly_charges),
    ]


def _attrition(rows: pd.DataFrame, real: pd.DataFrame) -> Checks:
    spells = "YearsInCurrentRole", "YearsWithCurrManager", "YearsSinceLastPromotion"
    return [
        *(rows[name] <= rows.YearsAtCompany for name in spells),
        rows.YearsAtCompany <= rows.TotalWorkingYears,
        _follows(rows, real, "PercentSalaryHike", "PerformanceRating"),
        (rows.MaritalStatus != "Single") | (rows.StockOptionLevel == 0),
    ]


def _loans(rows: pd.DataFrame, real: pd.DataFrame) -> Checks:
    return [
        rows.sub_grade.str[0] == rows.grade,
        abs(rows.paid_total - rows.paid_principal - rows.paid_interest - rows.paid_late_fees)
        < CENT,
        rows.open_credit_lines <= rows.total_credit_lines,
        rows.num_open_cc_accounts <= rows.num_total_cc_accounts,
        rows.paid_principal <= rows.loan_amount,
        rows.annual_income_joint.notna() == (rows.application_type == "joint"),
    ]


RULES = {rules.__name__[1:]: rules for rules in (_taxis, _mlc_churn, _wa_churn, _attrition, _loans)}


def valid_share(name: str, rows: pd.DataFrame) -> float:
    return float(np.all(RULES[name](rows, public_data.whole_table(name)), axis=0).mean())


def detector(real: pd.DataFrame, drawn: pd.DataFrame) -> float:
    """The AUC of the detector of `mixed.py`, which reads dates as seconds."""
    both = pd.concat([real, drawn], ignore_index=True)
    for name in both.select_dtypes(exclude="number"):
        is_date = both[name].dtype.kind == "M"
        both[name] = both[name].astype("int64" if is_date else "category")
    judge, is_drawn = HistGradientBoostingClassifier(random_state=0), both.index >= len(real)
    return float(cross_val_score(judge, both, is_drawn, cv=3, scoring="roc_auc").mean())


def _cart(train: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """Its trees take dates as seconds, and a gap as a number below all others."""
    dates, numbers = train.select_dtypes("datetime"), train.select_dtypes("number")
    gaps = numbers.min() - 1
    coded = train.assign(**dates.astype("int64"), **numbers.fillna(gaps))
    drawn = _sequential_cart(coded)(n_rows, 0).astype(dates.dtypes.to_dict())
    return drawn.assign(**drawn[list(numbers)].mask(drawn[list(numbers)] == gaps))


METHODS: dict[str, Callable[[pd.DataFrame, int], pd.DataFrame]] = {
    "`synthesize`": lambda rows, size: pm.synthesize(rows, size, random_state=0),
    "Sequential CART": _cart,
}


def judged(method: str, name: str) -> dict[str, float]:
    warnings.simplefilter("ignore")
    METHODS[method](public_data.mixed("penguins"), 10)  # compiled code is loaded
    train, test = business_split(name)
    drawn, duration = timed(lambda: METHODS[method](train, len(test)))
    return {"valid": valid_share(name, drawn), "AUC": detector(test, drawn), "time": duration}


def run(quick: bool) -> None:
    names, lines = list(RULES)[: 1 if quick else None], []
    for method in METHODS:
        results, peaks = zip(*(in_fresh_process(judged, method, name) for name in names))
        table = pd.DataFrame(results).assign(**{"peak memory": peaks})
        for place, (measure, values) in enumerate(table.items()):
            text = {"time": seconds, "peak memory": megabytes}.get(measure, "{:.3f}".format)
            label = measure if place else f"{method}: {measure}"
            lines.append([label, *map(text, values), text(values.mean())])
    show("Synthetic business tables", ["", *names, "Mean"], lines)
