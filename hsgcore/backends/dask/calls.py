"""What workers are asked to do, described so that it can be done again if a worker is lost."""

import pickle
import zlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import cloudpickle

from hsgcore._util.threads import one_thread
from hsgcore.errors import ClusterError


class Parcel:
    """A value that Dask carries unopened, so that only a task imports what it needs."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        return cls(cloudpickle.dumps(value))

    @cached_property
    def value(self) -> Any:
        return pickle.loads(self.packed)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.packed,)

    def __sizeof__(self) -> int:
        return len(self.packed)


class Supply:
    """Bulky input, which the client produces whenever a call needs it and does not keep."""

    def __init__(self, produce: Callable[[], Any]) -> None:
        self._produce = produce
        self._checksum: int | None = None

    def parcel(self) -> Parcel:
        parcel = Parcel.of(self._produce())
        checksum = zlib.crc32(parcel.packed)
        if self._checksum not in (None, checksum):
            raise ClusterError(
                "a worker was lost, and its share of the work cannot be done again: "
                "the files or arrays that it came from have changed"
            )
        self._checksum = checksum
        return parcel


class Shared:
    """Input of many calls, which each worker is sent once."""

    def __init__(self, value: Any) -> None:
        self.parcel = Parcel.of(value)
        self.copies: dict[str, Any] = {}
        """A Dask future for each worker that has one."""


class Call:
    """`function(*inputs, **settings)` on a worker.

    Each input is a `Supply`, a `Shared`, another `Call` or a list of them. A call whose first
    input is a call runs where that one's result is. Settings are small, plain values.
    """

    def __init__(self, function: Callable[..., Any], /, *inputs: Any, **settings: Any) -> None:
        self.function, self.inputs, self.settings = function, inputs, settings
        self.kept = False
        self.placement: Any = None

    def keep(self) -> "Call":
        """Leave the result on its worker for later calls."""
        self.kept = True
        return self

    def forget(self) -> None:
        """Free the result. A later call that needs it has it computed again."""
        self.kept, self.placement = False, None


def run(task: Parcel, *inputs: Any) -> Any:
    """A `Call` as its worker runs it. Dask has a thread for each core already."""
    function, settings = task.value
    with one_thread():
        return function(*map(_opened, inputs), **settings)


def _opened(given: Any) -> Any:
    if isinstance(given, list):
        return [_opened(each) for each in given]
    return given.value if isinstance(given, Parcel) else given
