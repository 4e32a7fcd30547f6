"""Opening a saved estimator."""

from __future__ import annotations

import inspect
import os
from typing import Any

from . import _storage
from ._estimators.base import Estimator


def _kinds(base: type[Estimator]) -> dict[str, type[Estimator]]:
    """The package's own estimators. A file can name no other class."""
    kinds = {base.__name__: base}
    for subclass in base.__subclasses__():
        if subclass.__module__.startswith("pgm_mixtrees."):
            kinds |= _kinds(subclass)
    return kinds


def _build(saved: _storage.Saved) -> Estimator:
    kind = _kinds(Estimator)[saved.kind]
    unknown = {*saved.state} - {*kind._saved} | {*saved.parameters} - {
        *inspect.signature(kind).parameters
    }
    if unknown:
        raise ValueError(f"{saved.kind} has no {sorted(unknown)}")
    estimator = kind(**saved.parameters)
    if saved.state:
        estimator._set_fitted(**saved.state)
    return estimator


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by an estimator's ``save``. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    estimator
        Fitted, and of the class that was saved.

    Raises
    ------
    ValueError
        If the file is not a model, was truncated or altered, or comes from a newer release.
    """
    return _storage.read(path, _build)
