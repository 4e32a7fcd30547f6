"""Calibration on a table of churn. MIXTREES_DATA names the folder of public data."""

import os
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.calibration import CalibrationDisplay
from sklearn.model_selection import train_test_split

from pgm_mixtrees import NaiveBayesClassifier, TANClassifier

X = pd.read_csv(Path(os.environ["MIXTREES_DATA"], "business", "wa_churn.csv.gz"))
y = X.pop("churn")
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
models = {
    "Naive Bayes": NaiveBayesClassifier(),
    "TAN": TANClassifier(),
    "TAN, conditional": TANClassifier(objective="conditional"),
}
figure, ax = plt.subplots(figsize=(6, 5), layout="constrained")
for name, model in models.items():
    model.fit(X_train, y_train)
    CalibrationDisplay.from_estimator(
        model, X_test, y_test, n_bins=10, strategy="quantile", name=name, ax=ax
    )
ax.set(xlabel="Predicted probability of leaving", ylabel="Share of those customers who left")
ax.legend(loc="upper left", frameon=False)
figure.savefig(Path(__file__).parents[1] / "images" / "calibration.png", dpi=90)
