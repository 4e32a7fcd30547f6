"""Make the pictures of the README and the manual, from simulated and bundled data.

Run it from anywhere: python docs/figures/pictures.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, load_digits, load_iris, load_wine

import pgm_mixtrees as mt

IMAGES = Path(__file__).parents[1] / "images"

# Three made-up groups of patients. A symptom has its parent, and its chance without and with it.
GROUPS = {
    5000: {
        "fatigue": (None, 0.7, 0.7),
        "fever": ("fatigue", 0.2, 0.92),
        "poor sleep": ("fatigue", 0.2, 0.55),
        "cough": ("fever", 0.3, 0.9),
        "headache": ("fever", 0.15, 0.7),
        "nausea": ("fever", 0.03, 0.3),
        "sore throat": ("cough", 0.1, 0.9),
        "sneezing": ("cough", 0.1, 0.45),
        "itchy eyes": ("poor sleep", 0.01, 0.15),
    },
    3000: {
        "fatigue": (None, 0.3, 0.3),
        "poor sleep": ("fatigue", 0.25, 0.85),
        "sneezing": ("poor sleep", 0.5, 0.95),
        "headache": ("poor sleep", 0.05, 0.4),
        "itchy eyes": ("sneezing", 0.15, 0.95),
        "cough": ("sneezing", 0.05, 0.5),
        "sore throat": ("sneezing", 0.03, 0.35),
        "nausea": ("headache", 0.02, 0.3),
        "fever": ("fatigue", 0.01, 0.15),
    },
    2000: {
        "fatigue": (None, 0.5, 0.5),
        "headache": ("fatigue", 0.45, 0.97),
        "sore throat": ("fatigue", 0.02, 0.25),
        "nausea": ("headache", 0.08, 0.92),
        "poor sleep": ("headache", 0.15, 0.85),
        "fever": ("nausea", 0.01, 0.2),
        "itchy eyes": ("poor sleep", 0.02, 0.3),
        "cough": ("sore throat", 0.03, 0.5),
        "sneezing": ("itchy eyes", 0.03, 0.45),
    },
}


def patients():
    rng, tables = np.random.default_rng(0), []
    for count, symptoms in GROUPS.items():
        columns = {}
        for name, (parent, low, high) in symptoms.items():
            columns[name] = rng.random(4 * count) < np.where(columns.get(parent, False), high, low)
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def save(name, figure, dpi=110):
    figure.savefig(IMAGES / f"{name}.png", dpi=dpi)
    plt.close(figure)


def main():
    table = patients()
    mixture = mt.TreeMixture(3, root_node="fatigue", n_init=20, random_state=0).fit(table)
    save("mixture", mt.draw(mixture), dpi=160)
    save("shared-layout", mt.draw(mixture, shared_layout=True))
    groups = mt.TreeClustering(range(1, 6), random_state=0).fit(load_iris(as_frame=True).data)
    save("selection", mt.draw(groups, kind="search"), dpi=90)
    save("profiles", mt.draw(groups, kind="profiles"), dpi=130)

    X, y = load_wine(return_X_y=True, as_frame=True)
    save("tan", mt.draw(mt.TANClassifier(class_node="cultivar", n_bins=3).fit(X, y)))
    save("information", mt.draw(mt.ChowLiuStructure().fit(table), kind="information"))

    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
    pooled = mt.TreeMixture(3, init="independent", n_ensemble=4, random_state=0).fit(table)
    mt.draw(pooled, left, kind="history")
    mt.draw(mt.TreeMixtureCV(random_state=0).fit(table[::10]), right, kind="search")
    save("fitting", figure)

    X, y = load_digits(return_X_y=True)
    digits = mt.MultinetClassifier(class_node="digit").fit(X > 7, y)
    save("pixels", mt.draw(digits, image_shape=(8, 8), max_components=10), dpi=90)

    iris = load_iris(as_frame=True)
    X, y = iris.data, iris.target_names[iris.target]
    figure, axes = plt.subplots(1, 2, figsize=(11, 3.8), layout="constrained")
    for ax, covariance in zip(axes, ("shared", "full")):
        mt.draw(mt.GaussianClassifier(covariance).fit(X, y), ax, kind="boundaries", X=X, y=y)
        ax.set_title(f'covariance="{covariance}"')
    save("boundaries", figure)
    save("curves", mt.draw(mt.ChowLiuTree(numbers="smooth").fit(X), kind="curves", X=X))

    X = load_diabetes(as_frame=True, scaled=False).frame
    X = X.rename(columns={"s3": "hdl", "s6": "glucose", "target": "progression"})
    X = X[["progression", "age", "sex", "bmi", "bp", "hdl", "glucose"]]
    tree = mt.ChowLiuTree(numbers="smooth").fit(X)
    save("certainty", mt.draw(tree, resamples=mt.bootstrap(tree, X, random_state=0)), dpi=130)

    X = load_wine(as_frame=True).data.iloc[::3]
    X = X[["flavanoids", "total_phenols", "hue", "malic_acid", "alcohol", "proline"]]
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
    probabilities = mt.edge_probabilities(X, n_bins=3)
    mt.draw(probabilities, left)
    mt.draw(mt.ChowLiuTree(n_bins=3).fit(X), right, probabilities=probabilities)
    save("edge-probabilities", figure)


if __name__ == "__main__":
    main()
