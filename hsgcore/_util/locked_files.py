"""The files on which this process may hold POSIX locks.

Closing any descriptor of a file drops every such lock, so nothing else may open these.
"""

import os
from contextlib import suppress
from weakref import ref

_marks: set[ref["LockedFile"]] = set()


class LockedFile:
    """While this object lives, `is_locked` is true of its path."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path
        _marks.add(ref(self, _marks.discard))


def is_locked(path: str | os.PathLike[str]) -> bool:
    """Whether the path leads to such a file, by any name or link."""
    for mark in _marks.copy():
        with suppress(OSError, ValueError):
            if (locked := mark()) and os.path.samefile(path, locked.path):
                return True
    return False
