"""Submitting calls, and submitting them again when Dask cannot recover them.

Dask places the work, and recomputes whatever it still has the inputs of. Those inputs are the
whole gallery, which its scheduler must not hold, so the client sends them again when they are lost.
"""

import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from distributed import Client, Future, KilledWorker

from hsgcore.backends.dask.calls import Call, Parcel, Shared, Supply, run
from hsgcore.backends.dask.workers import POLL_SECONDS, Workers, in_background, is_done
from hsgcore.errors import ClusterError

_MOST_LOSSES = 3


class _Lost(Exception):
    """A worker left with some of a call's work or input."""


class Cluster:
    """The workers behind a client. `admit` is told of new ones, and raises to refuse them."""

    def __init__(self, client: Client, admit: Callable[[list[str]], list[str]]) -> None:
        self.client, self._workers = client, Workers(client, admit)
        self._lock = threading.RLock()

    def __reduce__(self) -> Any:
        raise ClusterError("an engine that works on a cluster cannot be pickled or copied")

    @property
    def threads(self) -> int:
        return sum(self._workers.present().values())

    def result(self, call: Call) -> Any:
        (value,) = self.results([call])
        return value

    def results(self, calls: Iterable[Call], ahead: int = 2) -> Iterator[Any]:
        """In order. At most `ahead` calls for each thread run at once, which bounds memory."""
        calls, started = iter(calls), deque[Call]()
        try:
            while True:
                for call in islice(calls, max(0, ahead * self.threads - len(started))):
                    started.append(call)
                    with suppress(_Lost):  # It is started again when its turn comes.
                        self._future(call, hold=True)
                if not started:
                    return
                yield self._value(started.popleft())
        finally:
            for call in started:
                call.finish()

    def _value(self, call: Call) -> Any:
        for losses in range(1, _MOST_LOSSES + 2):
            try:
                return self._gathered(call)
            except _Lost as lost:
                cause = str(lost)
                call.release()
                time.sleep(POLL_SECONDS * losses)  # The scheduler may not know of the loss yet.
            finally:
                call.finish()
        raise ClusterError(
            f"the same work was lost with its worker {losses} times. The workers may be short of "
            f"memory, or a plugin may crash them: see their logs. {cause}"
        )

    def _gathered(self, call: Call) -> Any:
        future = self._future(call, hold=True)
        gathering = in_background(self.client, self.client.gather, future)
        while not is_done(gathering):
            if future.status != "error" and not self._is_alive(call):
                gathering.cancel()
                raise _Lost
        if gathering.cancelled():
            raise _Lost
        error = gathering.exception()
        if error and (future.status != "error" or isinstance(error, KilledWorker)):
            raise _Lost(str(error))
        return gathering.result()

    def _is_alive(self, call: Call) -> bool:
        """Dask would wait for ever to run a call whose admitted workers have all left."""
        status = call.future and call.future.status
        if status not in ("pending", "lost"):
            return status == "finished"
        return not call.workers.isdisjoint(self._workers.present())

    def _future(self, given: Any, hold: bool = False) -> Any:
        """An input, or a list of them, as Dask takes it."""
        with self._lock:
            if isinstance(given, list):
                return [self._future(each) for each in given]
            if isinstance(given, Supply):
                return self._sent(given.parcel())
            if isinstance(given, Shared):
                if given.future is None or given.future.status != "finished":
                    given.future = self._sent(given.parcel)
                return given.future
            has_failed = hold and given.future is not None and given.future.status == "error"
            if has_failed or self._is_alive(given):
                return given.future
            future = self._submitted(given)
            given.future = future if hold or given.kept else None
            return future

    def _submitted(self, call: Call) -> Future:
        name = getattr(call.function, "__name__", "job").strip("_").replace("_", "-")
        inputs = self._future(list(call.inputs))
        call.workers = set(self._workers.present())
        return self.client.submit(
            run,
            Parcel.of((call.function, call.settings)),
            *inputs,
            key=f"hsg-{name}-{uuid.uuid4().hex}",
            workers=sorted(call.workers),
        )

    def _sent(self, parcel: Parcel) -> Future:
        workers = list(self._workers.present())
        sending = in_background(
            self.client, self.client.scatter, parcel, workers=workers, hash=False
        )
        while not is_done(sending):
            if not self._workers.present().keys() >= set(workers):
                raise _Lost
        # Dask reports in many ways that the worker has just left.
        if sending.cancelled() or sending.exception():
            raise _Lost
        return sending.result()
