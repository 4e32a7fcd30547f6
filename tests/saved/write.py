"""Write a model file of each kind, and its answers, for later releases to be tested on.

Run it once for each new version of the format. The files of older versions stay as they are.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import pgm_mixtrees as pm
from pgm_mixtrees._io.archive import VERSION


def rows():
    """Labels that text formats lose, numbers to bin, and gaps. It draws no random numbers."""
    i = np.arange(60)
    return pd.DataFrame(
        {
            "text": np.array(["1,000", "café", "是", None], object)[i * i % 7 % 4],
            "blood": np.array(["A+", "A-"])[i // 5 % 2],
            "size": pd.Categorical.from_codes(i % 3 // 2 * 2, ["<5", "5", ">5"], ordered=True),
            7: i % 3 * 10,
            "flag": i * i % 7 < 2,
            "petal length (cm)": np.where(i % 11, i % 3 + i / 64, np.nan),
        }
    )


def inputs(kind):
    if kind == "DigitFeatures":
        return (np.arange(2 * 12 * 12).reshape(2, 12, 12) ** 2 % 11 < 4).astype(float)
    if kind in ("TreeImputer", "TreeMixtureRegressor"):
        days = pd.to_timedelta(np.arange(60) ** 2 % 97, "D")
        when = pd.Timestamp("2024-03-01", tz="Europe/Paris") + days
        return rows().assign(when=when.where(np.arange(60) % 7 > 0), waited=days)
    return rows()[[7, "petal length (cm)"]] if kind == "GaussianClassifier" else rows()


def answers(model):
    """What a model says, in a form that JSON keeps."""
    X = inputs(type(model).__name__)
    found = {"states": repr(getattr(model, "state_names_", None))}
    if isinstance(model, pm.TreeImputer):
        found["filled"] = model.transform(X[:12]).astype(str).to_numpy().tolist()
        return found | {"numbers": model.estimator_.score_samples(X[:12]).tolist()}
    if hasattr(model, "predict_quantiles"):
        return found | {"numbers": model.predict_quantiles(X[:12]).tolist()}
    if hasattr(model, "transform"):
        return found | {"numbers": np.asarray(model.transform(X), float).tolist()}
    if type(model).__name__.endswith("Structure"):
        found["edges"] = repr(list(model.dag_.edges))
        return found | {"numbers": model.mutual_information_.to_numpy().tolist()}
    score = getattr(model, "predict_joint_log_proba", None) or model.score_samples
    found["predicted"] = repr(model.predict(X[:12]).tolist())
    return found | {"numbers": score(X[:12]).tolist()}


def estimators():
    return [
        pm.ChowLiuStructure(7, required_edges=[("text", "blood")]),
        pm.TANStructure("kind"),
        pm.ChowLiuTree(edge_penalty="aic"),
        pm.TreeMixture(2, shared_structure=True, random_state=0),
        pm.TreeMixtureCV(n_components=[1, 2], ensemble=True, effort=0.02, random_state=0),
        pm.HiddenTree(3, n_ensemble=2, max_iter=5, random_state=0),
        pm.NaiveBayesClassifier(alpha=1, priors={"no": 0.3, "yes": 0.7}),
        pm.TANClassifier(cost_matrix=np.array([[0, 1], [5, 0]])),
        pm.SPODEClassifier(objective="conditional"),
        pm.AODEClassifier(),
        pm.MultinetClassifier(2, random_state=0),
        pm.TreeMixtureClassifier(2, random_state=0),
        pm.GaussianClassifier("tree"),
        pm.DigitFeatures(),
        pm.TreeClustering([1, 2], effort=0.2, random_state=0),
        pm.LatentClasses(2, random_state=0),
        pm.TreeImputer(
            pm.TreeMixture(2, numbers="smooth", missing_as_state=["text"]), random_state=0
        ),
        pm.TreeMixtureRegressor(effort=0.01, random_state=0),
    ]


def fitted(model):
    X = inputs(type(model).__name__)
    i = np.arange(len(X))
    if isinstance(model, pm.TreeMixtureRegressor):
        return model.fit(X, i % 3 * 10 + i / 8)
    return model.fit(X, pd.Series(np.where((i % 3 == 0) ^ (i % 13 == 0), "yes", "no"), name="kind"))


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{VERSION}"
    folder.mkdir(exist_ok=True)
    for model in map(fitted, estimators()):
        path = folder / f"{type(model).__name__}.mixtrees"
        model.save(path)
        path.with_suffix(".json").write_text(json.dumps(answers(model)) + "\n")
