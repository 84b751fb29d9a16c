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
    """Input of many calls, which is sent once and which Dask copies where it is needed."""

    def __init__(self, value: Any) -> None:
        self.parcel = Parcel.of(value)
        self.future: Any = None


class Call:
    """`function(*inputs, **settings)` on a worker.

    Each input is a `Supply`, a `Shared`, another `Call` or a list of them. Settings are small,
    plain values.
    """

    def __init__(self, function: Callable[..., Any], /, *inputs: Any, **settings: Any) -> None:
        self.function, self.inputs, self.settings = function, inputs, settings
        self.kept = False
        self.future: Any = None
        self.workers: set[str] = set()
        """Those that were admitted when it was submitted, and so may run it."""

    def keep(self) -> "Call":
        """Leave the result on its worker for later calls."""
        self.kept = True
        return self

    def forget(self) -> None:
        """Free the result. A later call that needs it has it computed again."""
        self.kept = False
        self.release()

    def finish(self) -> None:
        if not self.kept:
            self.release()

    def release(self) -> None:
        """At once, since a traceback may keep the future alive, and with it faces on a worker."""
        future, self.future = self.future, None
        if future is not None:
            future.release()


def run(task: Parcel, *inputs: Any) -> Any:
    """A `Call` as its worker runs it. Dask has a thread for each core already."""
    function, settings = task.value
    with one_thread():
        return function(*map(_opened, inputs), **settings)


def _opened(given: Any) -> Any:
    if isinstance(given, list):
        return [_opened(each) for each in given]
    return given.value if isinstance(given, Parcel) else given
