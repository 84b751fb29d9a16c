"""Spreading batches over the cores, with one level of threads."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[str, int, int], None]
"""Told the name of a task, how much of it is done, and how much there is."""

_thread = threading.local()


def no_progress(task: str, done: int, total: int) -> None:
    """The default `Progress`."""


def thread_count() -> int:
    """The cores that this process may use, or OMP_NUM_THREADS where that is lower."""
    if getattr(_thread, "is_worker", False):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores or 1, int(limit))) if limit.isdecimal() else cores or 1


def batches(total: int, most: int, least: int = 1) -> list[slice]:
    """Even slices of at most `most` items, enough for every core if each still holds `least`."""
    threads = thread_count() if total > 1 else 1
    count = -(-total // max(1, most))
    count = max(count, min(-(-count // threads) * threads, total // least))
    return [slice(total * i // count, total * (i + 1) // count) for i in range(count)]


def parallel_map(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """Results in order. Few run ahead, which bounds memory and lets Ctrl-C stop promptly."""
    threads = min(thread_count(), len(items)) if len(items) > 1 else 1
    if threads <= 1:
        yield from map(work, items)
        return
    with _blas.single_threaded():
        pool = ThreadPoolExecutor(threads, initializer=_mark_worker)
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) >= 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep the work inside on this thread, for callers whose own pool fills the cores."""
    before = getattr(_thread, "is_worker", False)
    _mark_worker()
    try:
        with _blas.single_threaded():
            yield
    finally:
        _thread.is_worker = before


def _mark_worker() -> None:
    _thread.is_worker = True


class _BlasLimit:
    """The limit is the whole process's, so overlapping maps share it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limiter: Any = None
        self._controller: Any = None
        self._modules_seen = 0

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                # Finding the libraries takes milliseconds, and only an import can add one.
                if self._modules_seen != len(sys.modules):
                    self._controller = ThreadpoolController()
                    self._modules_seen = len(sys.modules)
                self._limiter = _on_new_thread(
                    lambda: self._controller.limit(limits=1, user_api="blas")
                )
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    _on_new_thread(self._limiter.restore_original_limits)


def _on_new_thread(work: Callable[[], R]) -> R:
    """threadpoolctl obeys only the first thread to set a limit, for as long as that one lives."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


_blas = _BlasLimit()
