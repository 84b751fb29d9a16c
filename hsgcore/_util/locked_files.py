"""The files on which this process holds POSIX locks.

Closing any descriptor of a file drops every such lock, so nothing else may open these.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_locked: list[os.stat_result] = []


@contextmanager
def marked_as_locked(path: str | os.PathLike[str]) -> Iterator[None]:
    status = os.stat(path)
    _locked.append(status)
    try:
        yield
    finally:
        _locked.remove(status)


def is_locked(path: str | os.PathLike[str]) -> bool:
    """Whether the path leads to one of them, by any name or link."""
    try:
        return any(os.path.samestat(status, os.stat(path)) for status in _locked.copy())
    except (OSError, ValueError):
        return False
