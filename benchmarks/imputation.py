"""Filling in a fifth of the test cells, hidden at random."""

from __future__ import annotations

import numpy as np
import pandas as pd
import public_data
from measuring import show
from sklearn.impute import KNNImputer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder

import pgm_mixtrees as pm


def _split(name: str) -> list[pd.DataFrame]:
    if name == "baudio":
        train, _, test = public_data.binary(name)
        return [pd.DataFrame(train), pd.DataFrame(test)]
    rows = pd.concat(public_data.table(name), axis=1)
    codes = rows.apply(lambda column: pd.factorize(column)[0])
    return train_test_split(codes.where(codes >= 0), test_size=0.2, random_state=0)


def _neighbours(train: pd.DataFrame, holed: pd.DataFrame) -> pd.DataFrame:
    """One-hot columns make the distance Hamming's, and the neighbours' mean a vote."""
    states = [np.unique(train[name].dropna()) for name in train]
    encoder = OneHotEncoder(categories=states, handle_unknown="ignore", sparse_output=False)
    owner = np.repeat(np.arange(len(states)), list(map(len, states)))
    known, asked = (
        np.where(X.isna().to_numpy()[:, owner], np.nan, encoder.fit_transform(X.fillna(-1)))
        for X in (train, holed)
    )
    votes = KNNImputer().fit(known).transform(asked)
    return pd.DataFrame(encoder.inverse_transform(votes), holed.index, holed.columns)


def run(quick: bool) -> None:
    names = ["nursery"] if quick else ["mushroom", "nursery", "baudio"]
    methods = {
        "Column mode": lambda train, holed: holed.fillna(train.mode().iloc[0]),
        "`KNNImputer()`": _neighbours,
        "`ChowLiuTree()`": lambda train, holed: pm.ChowLiuTree().fit(train).impute(holed),
        "`TreeMixtureCV()`": lambda train, holed: (
            pm.TreeMixtureCV(random_state=0, verbose=False).fit(train).impute(holed)
        ),
    }
    lines = [[label] for label in methods]
    for name in names:
        train, test = _split(name)
        hidden = (np.random.default_rng(0).random(test.shape) < 0.2) & test.notna().to_numpy()
        for line, method in zip(lines, methods.values()):
            filled = method(train, test.mask(hidden))
            line.append(f"{100 * (filled.to_numpy() == test.to_numpy())[hidden].mean():.2f}%")
    show("Imputation", ["Hidden cells restored", *names], lines)
    train, test = _split("baudio")
    holed = train.mask(np.random.default_rng(0).random(train.shape) < 0.2)
    scores = [f"{pm.ChowLiuTree().fit(X).score(test):.3f}" for X in (train, holed)]
    header = ["`ChowLiuTree()` on baudio", "Complete", "20% of training cells missing"]
    show("Fitting with missing cells", header, [["Test nats per row", *scores]])
