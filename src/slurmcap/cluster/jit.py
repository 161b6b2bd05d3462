"""The one place that says how slurmcap uses numba."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing is called from C, and a wrapper for that would compile each function a second time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
# numba annotates neither.
_numba: Any = numba
_FunctionCache: Any = FunctionCache


class _OptionalCache(_FunctionCache):  # type: ignore[misc]
    """The cache only saves time, so a full disk or quota must not stop the work."""

    def save_overload(self, signature: object, data: object) -> None:
        with suppress(OSError):
            super().save_overload(signature, data)


def compiled(function: Function) -> Function:
    """Compiles a function that Python calls. It releases the GIL and is cached on disk."""
    # numba notices edits to the function's own file only, not to the kernels that it calls.
    # The cache is filed under this name, so any edit nearby starts a new one.
    function.__qualname__ += "_" + _digest(Path(inspect.getfile(function)).parent)
    dispatcher = _numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable.
        dispatcher._cache = _OptionalCache(function)
    return cast(Function, dispatcher)


def is_missing_from_cache(module: ModuleType) -> bool:
    """Whether its `compiled` function has a cache on disk, which another process could fill."""
    python = f"py{sys.version_info.major}{sys.version_info.minor}"
    return any(
        not any(Path(folder).glob(f"*.{each.__qualname__}-*.{python}*.nbi"))
        for each in vars(module).values()
        if _numba.extending.is_jitted(each) and (folder := each.stats.cache_path)
    )


def kernel(function: Function) -> Function:
    """Lets compiled code call a function, which stays plain Python to any other caller.

    A kernel may not create or return an array. In exchange it does no reference counting,
    which would otherwise cost more than the work of a small function.
    """
    return register_jitable(_nrt=False, **_OPTIONS)(function)


def inlined_kernel(function: Function) -> Function:
    """A kernel that is run for every node in a loop, where a call costs as much as its work."""
    return register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(function)


@cache
def _digest(folder: Path) -> str:
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
