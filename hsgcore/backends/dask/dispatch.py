"""Placing calls on workers, and repeating those that are lost with their worker.

Dask can recompute only what its scheduler holds the inputs of, and here those are the whole
gallery. So each call is pinned to a worker, and the client remembers how to make it again.
"""

import asyncio
import concurrent.futures
import threading
import time
import uuid
import weakref
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from distributed import Client, Future, KilledWorker

from hsgcore.backends.dask.calls import Call, Parcel, Shared, Supply, run
from hsgcore.errors import ClusterError

# How long to wait for a first worker, and for one to replace the last.
JOIN_SECONDS = 5
REJOIN_SECONDS = 20
_ANSWER_SECONDS = 60
_POLL_SECONDS = 0.25
_MOST_LOSSES = 3


class _Lost(Exception):
    """Something could not be sent to a worker."""


class _Outcome(NamedTuple):
    value: Any = None
    error: BaseException | None = None


@dataclass
class _Placement:
    future: Future
    worker: str
    awaited: set[str]
    """The workers that must stay until it has finished."""

    @property
    def needed(self) -> set[str]:
        return {self.worker} if self.future.status == "finished" else self.awaited


@dataclass
class _Request:
    call: Call
    placement: _Placement | None = None
    outcome: "concurrent.futures.Future[_Outcome] | None" = None
    losses: int = 0

    @property
    def answered(self) -> bool:
        return bool(self.outcome and self.outcome.done() and not self.outcome.result().error)


class Cluster:
    """The workers behind a client. `admit` is told of new ones, and raises to refuse them."""

    def __init__(self, client: Client, admit: Callable[[list[str]], list[str]]) -> None:
        self.client, self._admit = client, admit
        self._lock = threading.RLock()
        self._workers: dict[str, int] = {}
        self._listed_at = 0.0
        self._load: Counter[tuple[object, str]] = Counter()
        self._patience = JOIN_SECONDS
        self.workers()
        self._patience = REJOIN_SECONDS

    def __reduce__(self) -> Any:
        raise ClusterError("an engine that works on a cluster cannot be pickled or copied")

    def workers(self) -> dict[str, int]:
        """Each worker's address and number of threads, as of a moment ago."""
        with self._lock:
            deadline = time.monotonic() + self._patience
            while not self._workers or time.monotonic() > self._listed_at + _POLL_SECONDS:
                present = self._list_workers()
                newcomers = [worker for worker in present if worker not in self._workers]
                usable = {*self._workers, *(self._admit(newcomers) if newcomers else ())}
                self._workers = {worker: present[worker] for worker in present if worker in usable}
                self._listed_at = time.monotonic()
                if self._workers:
                    break
                if self._listed_at > deadline:
                    address = self.client.scheduler.address
                    raise ClusterError(f"the scheduler at {address} has no workers")
                time.sleep(_POLL_SECONDS)
            return self._workers

    @property
    def threads(self) -> int:
        return sum(self.workers().values())

    def result(self, call: Call) -> Any:
        (value,) = self.results([call])
        return value

    def results(self, calls: Iterable[Call], ahead: int = 2) -> Iterator[Any]:
        """In order. At most `ahead` calls for each thread run at once, which bounds memory."""
        calls = iter(calls)
        requests: deque[_Request] = deque()
        try:
            while True:
                slots = ahead * self.threads
                running = [request for request in requests if not request.answered]
                for request in running:
                    self._pursue(request)
                if (
                    len(running) < slots
                    and len(requests) < 4 * slots
                    and (call := next(calls, None))
                ):
                    requests.append(_Request(call))
                elif not requests:
                    return
                elif requests[0].answered:
                    yield _finished(requests.popleft())
                else:
                    outcomes = [request.outcome for request in running if request.outcome]
                    concurrent.futures.wait(outcomes, _POLL_SECONDS, "FIRST_COMPLETED")
        finally:
            for request in requests:
                _withdraw(request)

    def _pursue(self, request: _Request) -> None:
        """Start a request, or start it again if it is lost. Raise the error of one that failed."""
        cause: BaseException | None = None
        if request.placement and request.outcome:
            future = request.placement.future
            if request.outcome.done():
                if not (cause := request.outcome.result().error):
                    return
                if future.status == "error" and not isinstance(cause, KilledWorker):
                    raise cause
            elif future.status == "error" or self._is_sound(request.placement):
                return
            self._count_loss(request, cause)
        while True:
            try:
                with self._lock:
                    placement = request.placement = self._place(request.call)
                request.outcome = self._soon(self.client.gather, placement.future)
                return
            except _Lost as lost:
                self._count_loss(request, lost.__cause__)

    def _count_loss(self, request: _Request, cause: BaseException | None) -> None:
        _withdraw(request)
        request.losses += 1
        if request.losses > _MOST_LOSSES:
            raise ClusterError(
                f"the same work was lost with its worker {request.losses} times. The workers may "
                f"be short of memory, or a plugin may crash them: see their logs. {cause or ''}"
            )
        if cause:  # The scheduler may not know of the loss yet.
            time.sleep(_POLL_SECONDS * request.losses)

    def _is_sound(self, placement: _Placement) -> bool:
        alive = placement.future.status in ("pending", "finished")
        return alive and placement.needed <= self.workers().keys()

    def _place(self, call: Call) -> _Placement:
        if call.placement and self._is_sound(call.placement):
            return call.placement
        call.placement = None
        inputs: list[Any] = [*call.inputs]
        if isinstance(inputs[0], Call):
            inputs[0] = host = self._place(inputs[0])
            worker = host.worker
        else:
            worker = self._least_loaded(call.function)
        awaited, name = {worker}, getattr(call.function, "__name__", "job")
        future = self.client.submit(
            *(run, Parcel.of((call.function, call.settings))),
            *self._futures(inputs, worker, awaited),
            key=f"hsg-{name.strip('_').replace('_', '-')}-{uuid.uuid4().hex}",
            workers=[worker],
        )
        placement = _Placement(future, worker, awaited)
        self._load[call.function, worker] += 1
        weakref.finalize(placement, self._load.subtract, [(call.function, worker)])
        if call.kept:
            call.placement = placement
        return placement

    def _futures(self, given: Any, worker: str, awaited: set[str]) -> Any:
        """Inputs as Dask takes them. The workers that they depend on are added to `awaited`."""
        if isinstance(given, list):
            return [self._futures(each, worker, awaited) for each in given]
        if isinstance(given, Supply):
            return self._send(given.parcel(), worker)
        if isinstance(given, Shared):
            if worker not in given.copies or given.copies[worker].status != "finished":
                given.copies[worker] = self._send(given.parcel, worker)
            return given.copies[worker]
        placement = self._place(given) if isinstance(given, Call) else given
        awaited |= placement.needed
        return placement.future

    def _least_loaded(self, function: object) -> str:
        """The worker with the fewest calls of this kind, running or kept, for its threads."""
        workers = self.workers()
        return min(workers, key=lambda worker: (self._load[function, worker] + 1) / workers[worker])

    def _send(self, parcel: Parcel, worker: str) -> Future:
        sending = self._soon(self.client.scatter, parcel, workers=[worker], hash=False)
        while not concurrent.futures.wait([sending], _POLL_SECONDS).done:
            if worker not in self.workers():
                raise _Lost
        future, error = sending.result()
        if error:
            raise _Lost from error
        return future

    def _list_workers(self) -> dict[str, int]:
        deadline = time.monotonic() + _ANSWER_SECONDS
        asking = self._soon(self.client.nthreads)
        while self.client.status == "running" and time.monotonic() < deadline:
            if concurrent.futures.wait([asking], _POLL_SECONDS).done:
                if not asking.result().error:
                    return asking.result().value
                break
        raise _disconnected()

    def _soon(
        self, method: Callable[..., Awaitable[Any]], *arguments: Any, **options: Any
    ) -> "concurrent.futures.Future[_Outcome]":
        """Call the client without waiting: it would wait for ever for a worker that is gone."""

        async def outcome() -> _Outcome:
            try:
                return _Outcome(await method(*arguments, **options))
            except (Exception, asyncio.CancelledError) as error:
                return _Outcome(error=error)

        if self.client.status != "running":
            raise _disconnected()
        loop: Any = self.client.loop
        return asyncio.run_coroutine_threadsafe(outcome(), loop.asyncio_loop)


def _disconnected() -> ClusterError:
    return ClusterError("the connection to the scheduler is closed or lost")


def _finished(request: _Request) -> Any:
    assert request.outcome
    value = request.outcome.result().value
    _withdraw(request)
    return value


def _withdraw(request: _Request) -> None:
    if request.placement:
        request.placement.future.release()
    request.placement = request.outcome = None
