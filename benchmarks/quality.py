"""Likelihood, recovery, classification and imputation on public data. Prints Markdown tables.

    MIXTREES_DATA=FOLDER python benchmarks/quality.py [--quick] [PART ...]

Every estimator of this package runs with its defaults, apart from a seed and the arguments shown.
"""

from __future__ import annotations

import business
import classification
import density
import experiments
import groups
import imputation
import mixed
import prediction
import synthetic
from measuring import chosen, environment

PARTS = {
    "density": density.run,
    "questions": business.run_answering,
    "business": business.run_scoring,
    "wide": business.run_filling,
    "experiments": experiments.run,
    "classifiers": classification.run,
    "business-classes": prediction.run_classes,
    "business-numbers": prediction.run_numbers,
    "noise": prediction.run_noise,
    "digits": classification.run_digits,
    "imputation": imputation.run,
    "filling": mixed.run_filling,
    "synthetic": mixed.run_sampling,
    "rules": synthetic.run,
    "regression": mixed.run_predicting,
    "groups": groups.run,
}

if __name__ == "__main__":
    parts, quick = chosen(PARTS, __doc__)
    print(environment("scikit-learn", "pgmpy", "pyagrum", "deeprob-kit", "stepmix"))
    for part in parts:
        part(quick)
