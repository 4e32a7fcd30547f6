"""How loops are compiled: without the GIL, and cached on disk where a cache can be written."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numba

_njit: Any = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls."""
    try:
        return _njit(cache=True)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache is writable
        return _njit()(function)


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _njit(no_cpython_wrapper=True, forceinline=True)(function)
