"""The workers that may be given work, and calling the client without waiting for ever."""

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any

from distributed import Client

from hsgcore.errors import ClusterError

# How long to wait for a first worker, and for one to replace the last.
JOIN_SECONDS = 5
REJOIN_SECONDS = 20
POLL_SECONDS = 0.25
_ANSWER_SECONDS = 60


class Workers:
    """`admit` is told of new workers, and raises to refuse them."""

    def __init__(self, client: Client, admit: Callable[[list[str]], list[str]]) -> None:
        self._client, self._admit = client, admit
        self._lock = threading.Lock()
        self._threads: dict[str, int] = {}
        self._listed_at = 0.0
        self.present(JOIN_SECONDS)

    def present(self, patience: float = REJOIN_SECONDS) -> dict[str, int]:
        """Each admitted worker's address and number of threads, as of a moment ago."""
        with self._lock:
            deadline = time.monotonic() + patience
            if time.monotonic() > self._listed_at + POLL_SECONDS:
                self._refresh()
            while not self._threads:
                if time.monotonic() > deadline:
                    address = self._client.scheduler.address
                    raise ClusterError(f"the scheduler at {address} has no workers")
                time.sleep(POLL_SECONDS)
                self._refresh()
            return self._threads

    def _refresh(self) -> None:
        listed = self._listed()
        newcomers = [worker for worker in listed if worker not in self._threads]
        usable = {*self._threads, *(self._admit(newcomers) if newcomers else ())}
        self._threads = {worker: threads for worker, threads in listed.items() if worker in usable}
        self._listed_at = time.monotonic()

    def _listed(self) -> dict[str, int]:
        deadline = time.monotonic() + _ANSWER_SECONDS
        asking = in_background(self._client, self._client.nthreads)
        while not is_done(asking):
            if self._client.status != "running" or time.monotonic() > deadline:
                raise _disconnected()
        if asking.cancelled() or asking.exception():
            raise _disconnected()
        return asking.result()


def in_background(
    client: Client, method: Callable[..., Awaitable[Any]], *arguments: Any, **options: Any
) -> "concurrent.futures.Future[Any]":
    """Start a call to the client, which would itself wait for ever for a peer that is gone."""

    async def call() -> Any:
        return await method(*arguments, **options)

    if client.status != "running":
        raise _disconnected()
    loop: Any = client.loop
    return asyncio.run_coroutine_threadsafe(call(), loop.asyncio_loop)


def is_done(call: "concurrent.futures.Future[Any]") -> bool:
    """Wait a moment for it."""
    return bool(concurrent.futures.wait([call], POLL_SECONDS).done) or call.done()


def _disconnected() -> ClusterError:
    return ClusterError("the connection to the scheduler is closed or lost")
