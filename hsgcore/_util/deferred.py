"""Kernels that run uncompiled until compiling them pays.

Loading Numba takes longer than all the rest of a small command. Both ways of running a kernel
must give exactly the same results.
"""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Kernel = Callable[..., None]

# Numba takes about this long to load, so waiting at most doubles that cost.
_seconds_left = 0.35
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


class DeferredKernel:
    """A `hsgcore.jit.kernel` whose work is in proportion to the size of its first argument."""

    def __init__(self, function: Kernel, most_values: int, in_numpy: Kernel | None) -> None:
        self._function, self._most_values = function, most_values
        self.uncompiled = in_numpy or function
        self._compiled: Kernel | None = None

    def __call__(self, values: NDArray[Any], *others: Any) -> None:
        global _seconds_left
        if _seconds_left > 0 and values.size <= self._most_values:
            start = time.thread_time()
            self.uncompiled(values, *others)
            _seconds_left -= time.thread_time() - start
        else:
            stop_deferring()
            (self._compiled or self.compiled())(values, *others)

    def compiled(self) -> Kernel:
        from hsgcore import jit

        with _lock:
            while _unregistered:
                jit.subroutine(_unregistered.pop())
            self._compiled = self._compiled or jit.kernel(self._function)
            return self._compiled


def deferred_kernel(
    most_values: int, in_numpy: Kernel | None = None
) -> Callable[[Kernel], DeferredKernel]:
    """Until it is compiled, `in_numpy` stands in for the kernel, or else Python runs it.

    A call with more than `most_values` would take longer that way than loading Numba does.
    """
    return partial(DeferredKernel, most_values=most_values, in_numpy=in_numpy)


def deferred_subroutine(function: Function) -> Function:
    """Mark a function that deferred kernels call."""
    _unregistered.append(function)
    return function


def stop_deferring() -> None:
    """Compile from now on, for a program that is about to search many times."""
    global _seconds_left
    _seconds_left = 0
