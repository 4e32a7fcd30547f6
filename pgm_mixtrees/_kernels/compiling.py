"""How loops are compiled: without the GIL, and cached on disk where a cache can be written."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
import threading
from collections.abc import Callable
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.extending import overload

_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_njit: Any = partial(numba.njit, **_OPTIONS)
_config: Any = numba.config
_config_lock = threading.Lock()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls."""
    uncached = _njit(function)
    try:
        compiled, folder = _cached(function)
    except (OSError, RuntimeError):  # there is no folder that can be written
        return uncached

    @wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        tried = compiled
        try:
            return tried(*arguments)
        except Exception as error:  # a damaged cache is a pickle, which can raise nearly anything
            was_compiled = tuple(map(numba.typeof, arguments)) in tried.signatures
            if was_compiled and not isinstance(error, OSError):
                raise  # the loop itself failed, and may have changed its arguments
        # The cache could not be read or written. Do without it; the next process starts a new one.
        shutil.rmtree(folder, ignore_errors=True)
        compiled = uncached
        return uncached(*arguments)

    # Another kernel that calls this one gets the loop itself.
    overload(call, jit_options=_OPTIONS, strict=False)(lambda *arguments: function)
    return call


def helper(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call."""
    return _njit(no_cpython_wrapper=True, forceinline=True)(function)


def _cached(function: Callable[..., Any]) -> tuple[Any, Path]:
    """Return the function, compiled on first use and cached, and the folder of its cache.

    numba's own choice is a folder in the package. pip leaves that behind when it uninstalls,
    and Python then imports the remains in place of an editable install.
    """
    with _config_lock:
        users_choice = _config.CACHE_DIR
        root = Path(users_choice) if users_choice else platformdirs.user_cache_path()
        folder = root / "pgm_mixtrees" / _source_digest() / function.__name__
        # Try the folder here, as numba would go back to its own choice.
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        # numba reads this setting when it decorates, so the user's functions never see it.
        _config.CACHE_DIR = str(folder)
        try:
            return _njit(function, cache=True), folder
        finally:
            _config.CACHE_DIR = users_choice


@cache
def _source_digest() -> str:
    """Hash all the kernels' files. numba watches only a kernel's own, and not its helpers'."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]
