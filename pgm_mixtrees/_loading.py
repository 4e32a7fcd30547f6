"""Opening a saved estimator."""

from __future__ import annotations

import inspect
import os
import sys
from typing import Any

from . import _storage
from ._estimators.base import Estimator
from ._wording import listed


def _kind(name: str) -> type[Estimator]:
    """One of the package's public estimators. A file can name no other class."""
    package = sys.modules[__package__]
    kind = getattr(package, name) if name in package.__all__ else None
    if not (isinstance(kind, type) and issubclass(kind, Estimator)):
        raise ValueError(f"there is no estimator {name!r}")
    return kind


def _build(saved: _storage.Saved) -> Estimator:
    kind = _kind(saved.kind)
    unknown = saved.state.keys() - kind._state_names()
    unknown |= saved.parameters.keys() - inspect.signature(kind).parameters
    if unknown:
        raise ValueError(f"{saved.kind} has no {listed(sorted(unknown))}")
    estimator = kind(**saved.parameters)  # an argument newer than the file keeps its default
    if saved.state:
        estimator._set_fitted(**saved.state)
        estimator._check_loaded()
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
