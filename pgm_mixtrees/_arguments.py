"""The one table of what each public argument may be."""

import math
import sys
from collections.abc import Callable, Collection, Hashable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from ._limits import MAX_STATES
from ._wording import InputError, Option, listed

# A check takes an argument's name and value. It returns the value in the form that the code uses.
Check = Callable[[str, Any], Any]


def _refusal(name: str, wanted: str, value: Any) -> InputError:
    return InputError(Option(name), f" must be {wanted}, got {value!r}.")


def _number(least: float = 0, *, whole: bool = False) -> Check:
    def check(name: str, value: Any) -> float:
        is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (is_number and least <= value < math.inf):
            kind = "whole" if whole else "finite"
            raise _refusal(name, f"a {kind} number of at least {least}", value)
        if not whole and value > sys.float_info.max:
            raise InputError(Option(name), " is too large for a float.")
        return int(value) if whole else float(value)

    return check


def _one_of(*choices: Any) -> Check:
    def check(name: str, value: Any) -> Any:
        if not isinstance(value, Hashable) or value not in choices:
            raise _refusal(name, f"one of {listed(choices)}", value)
        return value

    return check


def _or_word(check_number: Check, *words: str) -> Check:
    def check(name: str, value: Any) -> Any:
        if isinstance(value, str):
            return _one_of(*words)(f"{name}, if not a number,", value)
        return check_number(name, value)

    return check


def _or_none(check: Check) -> Check:
    return lambda name, value: None if value is None else check(name, value)


_count = _number(1, whole=True)
_switch = _one_of(True, False)


def _sizes(name: str, value: Any) -> list[int]:
    if not np.iterable(value) or isinstance(value, str):
        return [_count(f"{name}, if not a list or None,", value)]
    sizes = sorted({_count(name, size) for size in value})
    if not sizes:
        raise ValueError(f"{name} is empty. List the sizes to try, or pass None.")
    return sizes


def _bin_count(name: str, value: Any) -> int:
    if _number(2, whole=True)(name, value) > MAX_STATES:
        raise InputError(Option(name), f" is past the limit of {MAX_STATES:,} states in a column.")
    return int(value)


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def _bins(name: str, value: Any) -> int | dict[Hashable, Any]:
    if not isinstance(value, Mapping):
        return _bin_count(name, value)
    return {k: list(one) if _is_list(one) else _bin_count(name, one) for k, one in value.items()}


def _switch_or_columns(name: str, value: Any) -> Any:
    if not (_is_list(value) or isinstance(value, bool | np.bool_)):
        raise _refusal(name, "True, False or a list of columns", value)
    return list(value) if _is_list(value) else bool(value)


def _levels(name: str, value: Any) -> list[float]:
    levels = list(value) if _is_list(value) else [value]
    if not all(isinstance(level, Real) and 0 <= float(level) <= 1 for level in levels):
        raise _refusal(name, "shares from 0 to 1", value)
    return [float(level) for level in levels]


def _share(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise _refusal(name, "a number between 0 and 1, such as 0.95", value)
    return float(value)


def _positive(name: str, value: Any) -> float:
    if not _number()(name, value) > 1e-100:
        raise _refusal(name, "above 0", value)
    return float(value)


def _pair_weight(name: str, value: Any) -> Any:
    """Check a function that weighs edges. None stands for mutual information, which is built in."""
    names = _one_of("mutual_info", "adjusted_mutual_info", "normalized_mutual_info")
    if callable(value):
        return value
    return None if names(f"{name}, if not a function,", value) == "mutual_info" else value


def _nats(name: str, value: Any) -> float:
    return value if isinstance(value, float) and value == math.inf else _number()(name, value)


def _edges(name: str, value: Any) -> list[tuple[Hashable, ...]]:
    if value is None:
        return []
    if not isinstance(value, Collection):  # an iterator would be empty in the next fit
        raise _refusal(name, "a list of pairs of columns", value)
    for edge in value:
        if isinstance(edge, str) or not isinstance(edge, Collection) or len(edge) != 2:
            raise ValueError(f"{name} must be a list of pairs of columns, but holds {edge!r}.")
    return [tuple(edge) for edge in value]


def _categorical(name: str, value: Any) -> Any:
    is_list = isinstance(value, Collection) and not isinstance(value, str)
    if not is_list and value not in ("auto", "all"):
        raise _refusal(name, "'auto', 'all' or a list of columns", value)
    return value


def _rules(name: str, value: Any) -> str | list[str]:
    if isinstance(value, str) and value == "auto":
        return value
    if (
        not _is_list(value)
        or hasattr(value, "columns")
        or not all(isinstance(x, str) for x in value)
    ):
        raise _refusal(name, "'auto', None or a list of texts such as 'end >= start'", value)
    return sorted(value) if isinstance(value, set | frozenset) else list(value)


def _init(name: str, value: Any) -> Any:
    if hasattr(value, "score_samples"):
        return value
    starts = _one_of("auto", "merge", "classes", "trees", "independent", "split", "random")
    return starts(f"{name}, if not a fitted mixture,", value)


def _jobs(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or not value:
        raise _refusal(name, "None or a whole number other than 0", value)
    return int(value)


def _verbose(name: str, value: Any) -> Any:
    if isinstance(value, Integral | None):
        return value
    return _one_of(True, False, "auto")(name, value)


# "Class.argument" overrides "argument". Those that are not here can be checked only on the data.
CHECKS: dict[str, Check] = {
    "add_indicator": _switch,
    "alpha": _or_word(_number(), "auto"),
    "categorical": _categorical,
    "component": _number(whole=True),
    "covariance": _one_of("full", "shared", "diagonal", "tree"),
    "edge_penalty": _or_word(_nats, "aic", "bic"),
    "TreeMixture.edge_penalty": _or_word(_nats, "auto", "aic", "bic"),
    "edge_weights_fn": _or_none(_pair_weight),
    "effort": _number(),
    "ensemble": _one_of(True, False, "auto"),
    "equivalent_sample_size": _number(),
    "edge_probabilities.equivalent_sample_size": _positive,
    "MultinetClassifier.equivalent_sample_size": _or_word(_number(), "auto"),
    "forbidden_edges": _edges,
    "handle_unknown": _one_of("warn", "ignore", "error"),
    "init": _init,
    "kind": _one_of(
        "trees", "information", "history", "search", "boundaries", "curves", "profiles"
    ),
    "level": _share,
    "marginal_smoothing": _number(),
    "max_components": _count,
    "max_iter": _count,
    "max_nodes": _number(2, whole=True),
    "missing_as_state": _switch_or_columns,
    "n_bins": _or_none(_bins),
    "n_components": _or_word(_count, "auto"),
    "TreeMixture.n_components": _count,
    "LatentClasses.n_components": _or_none(_sizes),
    "TreeClustering.n_components": _or_none(_sizes),
    "TreeMixtureCV.n_components": _or_none(_sizes),
    "n_ensemble": _count,
    "n_init": _or_word(_count, "auto"),
    "n_jobs": _or_none(_jobs),
    "n_resamples": _count,
    "n_samples": _number(whole=True),
    "n_states": _or_word(_count, "auto"),
    "objective": _one_of("joint", "conditional"),
    "numbers": _one_of("binned", "smooth"),
    "parsimony": _number(),
    "quantiles": _levels,
    "regularization": _number(),
    "required_edges": _edges,
    "rules": _or_none(_rules),
    "sample_posterior": _switch,
    "shared_structure": _switch,
    "shrinkage": _number(),
    "MultinetClassifier.shrinkage": _or_word(_number(), "auto"),
    "TreeMixture.shrinkage": _or_word(_number(), "auto"),
    "temperature": _number(1),
    "tol": _number(),
    "verbose": _verbose,
}


def checked(name: str, value: Any, owner: str = "") -> Any:
    """The value of an argument of the class `owner`, or an error that says what it may be."""
    check = CHECKS.get(f"{owner}.{name}") or CHECKS.get(name)
    return check(name, value) if check else value


def seed_of(random_state: Any) -> int:
    """One seed from any kind of random state. None leaves NumPy's global state alone."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**62))
    if isinstance(random_state, Integral):
        return _number(whole=True)("random_state", random_state)
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**31 - 1))
