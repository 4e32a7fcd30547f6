"""The estimator that --model and the other flags describe."""

import inspect
from typing import Any

import click

import pgm_mixtrees as library

from .._data.units import is_number
from .._wording import Option
from .terminal import flag_of

GROUPS = {"groups": "TreeClustering", "latent-classes": "LatentClasses"}
DENSITIES = ("mixture", *GROUPS, "tree", "shared-mixture", "hidden-tree")
# By name, since the classes take seconds to import.
CLASSIFIERS = {
    "naive-bayes": "NaiveBayesClassifier",
    "tan": "TANClassifier",
    "spode": "SPODEClassifier",
    "aode": "AODEClassifier",
    "multinet": "MultinetClassifier",
    "mixture": "TreeMixtureClassifier",
    "gaussian": "GaussianClassifier",
}
REGRESSOR = "regressor"


def takes(kind: type, parameter: str) -> bool:
    return parameter in inspect.signature(kind).parameters


def build(kind: type, name: str, seed: int, jobs: int | None, **settings: Any) -> Any:
    """An estimator. A setting that it lacks is an error, never passed over in silence."""
    settings = {key: value for key, value in settings.items() if value is not None}
    for key in settings:
        if not takes(kind, key):
            raise click.UsageError(
                f"{flag_of(Option(key))} does not apply to --model {name}. Leave it out, or choose "
                "another --model."
            )
    general = {"random_state": seed, "n_jobs": jobs}
    return kind(**settings, **{key: value for key, value in general.items() if takes(kind, key)})


def choose(name: str, has_target: bool, settings: dict[str, Any]) -> tuple[type, dict[str, Any]]:
    """The class that --model and --components stand for, and its settings."""
    if name == REGRESSOR:
        if not has_target:
            raise click.UsageError(f"--model {name} predicts a number. Name its --target column.")
        if settings["numbers"] == "binned":
            raise click.UsageError(f"--model {name} is always smooth. Leave out --numbers.")
        return library.TreeMixtureRegressor, {**settings, "numbers": None}
    if has_target:
        if name not in CLASSIFIERS:
            raise click.UsageError(
                f"--model {name} takes no --target. The classifiers are {', '.join(CLASSIFIERS)}."
            )
        return getattr(library, CLASSIFIERS[name]), settings
    if name not in DENSITIES:
        raise click.UsageError(f"--model {name} is a classifier. Name its --target column.")
    if name == "tree":
        return library.ChowLiuTree, settings
    if name == "hidden-tree":
        return library.HiddenTree, settings
    count = settings["n_components"]
    if is_number(count) and name in GROUPS:
        return getattr(library, GROUPS[name]), settings
    if is_number(count):
        return library.TreeMixture, {**settings, "shared_structure": name == "shared-mixture"}
    needs = {
        "--model shared-mixture": name == "shared-mixture",
        "--checkpoint": settings["checkpoint"],
        "--max-iter": settings["max_iter"],
        "--runs": settings["n_ensemble"],
    }
    for flag in (flag for flag, given in needs.items() if given):
        raise click.UsageError(
            f"{flag} needs a number of trees, such as --components 4"
            + (" with --model mixture." if name in GROUPS else ".")
        )
    if name in GROUPS:
        return getattr(library, GROUPS[name]), {**settings, "n_components": None}
    one_size = {"ensemble": False} if count else {}
    return library.TreeMixtureCV, {**settings, "n_components": None, **one_size}
