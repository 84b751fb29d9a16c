"""Compiling loops. Importing this imports Numba, so plugins import their kernels late."""

import hashlib
import inspect
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

# Every fast-math freedom except assuming away infinities and NaN.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, for one thread: the engine spreads batches over the cores."""
    options: Any = _OPTIONS | {"no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    # Cached beside the source or else in the user's cache folder, unless neither can be written.
    with suppress(RuntimeError):
        compiled._cache = _KernelCache(function)
    return compiled


def subroutine(function: Callable[..., Any]) -> Any:
    """A function that only kernels call, which compiles faster for needing no Python wrapper."""
    return register_jitable(**_OPTIONS)(function)


class _KernelCache(FunctionCache):
    """Numba's own cache notices changes to a kernel's file alone, and fails on a damaged entry."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        files = _files_behind(inspect.getmodule(self._py_func), {__file__})
        sources = b"".join(Path(file).read_bytes() for file in sorted(files))
        return super()._index_key(signature, codegen), hashlib.sha256(sources).hexdigest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk, or a damaged entry that cannot be replaced, only costs compiling again.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)


def _files_behind(module: ModuleType | None, found: set[str]) -> set[str]:
    """Add the module's file, and those of its package's modules whose code it can call."""
    file = getattr(module, "__file__", None)
    if module is None or file is None or file in found:
        return found
    found.add(file)
    package = module.__name__.partition(".")[0]
    for value in list(vars(module).values()):
        home = inspect.getmodule(inspect.unwrap(value)) if callable(value) else value
        if inspect.ismodule(home) and home.__name__.partition(".")[0] == package:
            _files_behind(home, found)
    return found
