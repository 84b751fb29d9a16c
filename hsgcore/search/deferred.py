"""Kernels that run as plain Python until compiling them pays.

Loading Numba takes longer than all the rest of a command that answers one probe. The kernels
here only compare and copy numbers, so both ways of running them give exactly the same results.
"""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])

# Python works through this many values in about the time that Numba takes to load.
_values_left = 60_000
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


class DeferredKernel:
    """A `hsgcore.jit.kernel` whose work is in proportion to the size of its first argument."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.interpreted = function
        self._compiled: Callable[..., None] | None = None

    def __call__(self, values: NDArray[Any], *others: Any) -> None:
        global _values_left
        if values.size < _values_left:
            _values_left -= values.size
            self.interpreted(values, *others)
        else:
            _values_left = 0
            (self._compiled or self.compiled())(values, *others)

    def compiled(self) -> Callable[..., None]:
        from hsgcore import jit

        with _lock:
            while _unregistered:
                jit.subroutine(_unregistered.pop())
            self._compiled = self._compiled or jit.kernel(self.interpreted)
            return self._compiled


def deferred_subroutine(function: Function) -> Function:
    """Mark a function that deferred kernels call."""
    _unregistered.append(function)
    return function


def stop_deferring() -> None:
    """Compile from now on, for a program that is about to search many times."""
    global _values_left
    _values_left = 0
