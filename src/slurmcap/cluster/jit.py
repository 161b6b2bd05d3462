"""How slurmcap uses numba: functions that Python calls, and the kernels that they call."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from slurmcap.cluster import reference
from slurmcap.cluster.linking import CallerCompiler, link_into_callers

Function = TypeVar("Function", bound=Callable[..., Any])

_COMPILERS = (__name__, link_into_callers.__module__)
_KERNELS: set[Callable[..., Any]] = set()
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
    # The cache is filed under this name, so an edit to any of those starts a new one.
    sources = _compiled_from(sys.modules[function.__module__], set(), has_kernels=True)
    everything = {*sources, Path(inspect.getfile(reference)).read_bytes()}
    function.__qualname__ += "_" + hashlib.sha256(b"".join(sorted(everything))).hexdigest()[:12]
    # Nothing is called from C, and a wrapper for that would compile each function a second time.
    dispatcher = _numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=CallerCompiler
    )(function)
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
    _KERNELS.add(function)
    link_into_callers(function, is_inlined=False)
    return function


def inlined_kernel(function: Function) -> Function:
    """A kernel that is run for every node in a loop, where a call costs as much as its work."""
    _KERNELS.add(function)
    link_into_callers(function, is_inlined=True)
    return function


def _compiled_from(module: ModuleType, seen: set[str], has_kernels: bool) -> Iterator[bytes]:
    """What a module's compiled code depends on: files of kernels, constants and tuples' fields."""
    if has_kernels:
        yield Path(inspect.getfile(module)).read_bytes()
    if module.__name__ in seen:
        return
    seen.add(module.__name__)
    for name, value in vars(module).items():
        if _is_numeric(value):
            yield f"{module.__name__}.{name}={value!r}".encode()
        elif inspect.ismodule(value) and value.__name__.startswith("slurmcap."):
            yield from _compiled_from(value, seen, has_kernels=False)
        elif inspect.isfunction(value) and (value in _KERNELS or value.__module__ in _COMPILERS):
            yield from _compiled_from(sys.modules[value.__module__], seen, has_kernels=True)
        elif inspect.isclass(value) and hasattr(value, "_fields"):
            yield f"{value.__name__}{value._fields}".encode()
            yield from _compiled_from(sys.modules[value.__module__], seen, has_kernels=False)


def _is_numeric(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_numeric, value))
    return isinstance(value, int | float)
