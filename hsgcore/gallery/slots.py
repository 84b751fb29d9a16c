"""The features table: runs of fixed slots, one slot an image.

Runs are only appended and overwritten in place, so SQLite never moves a slot and leaves no stray
copy of one that is erased.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod
from sqlite3 import Blob, Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Features, Ints
from hsgcore.gallery.columns import Tables

_FLOAT = np.dtype("<f4")
_BYTES_IN_A_PAGE = 65_000
_LONGEST_RUN_BYTES = 2**20
_SLOTS_IN_A_LONG_RUN = 16

Shapes = Sequence[Sequence[int]]


def slot_bytes(shapes: Shapes) -> int:
    return sum(map(prod, shapes)) * _FLOAT.itemsize


def run_length_for(shapes: Shapes) -> int:
    """Short, since reading a slot reads its run up to there, but long enough to fill pages."""
    size = slot_bytes(shapes)
    return max(_BYTES_IN_A_PAGE // size, min(_SLOTS_IN_A_LONG_RUN, _LONGEST_RUN_BYTES // size), 1)


class Slots:
    def __init__(self, tables: Tables, shapes: Shapes, starts: Sequence[int]) -> None:
        """`starts` has each run's first slot, and then the number of slots."""
        self._tables, self._shapes, self._starts = tables, shapes, starts
        self._bounds = np.cumsum([0, *map(prod, shapes)]).tolist()
        self._width, self._bytes = self._bounds[-1], slot_bytes(shapes)

    @classmethod
    def in_equal_runs(cls, tables: Tables, shapes: Shapes, runs: int, run_length: int) -> "Slots":
        return cls(tables, shapes, range(0, runs * run_length + 1, run_length))

    def vacant(self, taken: Ints) -> Ints:
        return np.flatnonzero(np.isin(np.arange(self._starts[-1]), taken, invert=True))

    def read(self, slots: Ints, checksums: Ints) -> Features:
        """Each branch's array, with a row for each of `slots`."""
        arrays = [np.empty((len(slots), prod(shape)), np.float32) for shape in self._shapes]
        with self._tables.connect() as sql:
            for run, positions, offsets in self._by_run(slots):
                first, last = int(offsets[0]), int(offsets[-1])
                with self._blob(sql, run, readonly=True) as blob:
                    blob.seek(first * self._bytes)
                    data = blob.read((last + 1 - first) * self._bytes)
                rows = np.frombuffer(data, _FLOAT).reshape(-1, self._width)[offsets - first]
                if (_checksums(rows) != checksums[positions]).any():
                    raise self._tables.damaged("some features fail their checksum")
                for array, (start, end) in zip(arrays, pairwise(self._bounds), strict=True):
                    array[positions] = rows[:, start:end]
        pairs = zip(arrays, self._shapes, strict=True)
        return tuple(array.reshape(len(slots), *shape) for array, shape in pairs)

    def add_runs(self, first_run: int) -> None:
        """Create the runs from this one on, with every slot free."""
        bounds = pairwise(self._starts[first_run:])
        with self._tables.connect() as sql:
            sql.executemany(
                "INSERT INTO features VALUES (?, zeroblob(?))",
                ((start, (end - start) * self._bytes) for start, end in bounds),
            )

    def write(self, slots: Ints, features: Features) -> NDArray[np.uint32]:
        """Store a row of each branch's array in each slot, and return the rows' checksums."""
        rows = np.hstack([array.reshape(len(slots), -1) for array in features], dtype=_FLOAT)
        self._overwrite(slots, rows)
        return _checksums(rows)

    def erase(self, slots: Ints) -> None:
        self._overwrite(slots, np.broadcast_to(np.zeros(1, _FLOAT), (len(slots), self._width)))

    def _overwrite(self, slots: Ints, rows: NDArray[Any]) -> None:
        with self._tables.connect() as sql:
            for run, positions, offsets in self._by_run(slots):
                gaps = np.flatnonzero(np.diff(offsets) != 1) + 1
                with self._blob(sql, run, readonly=False) as blob:
                    for start, end in pairwise([0, *gaps.tolist(), len(offsets)]):
                        blob.seek(int(offsets[start]) * self._bytes)
                        blob.write(rows[positions[start:end]].tobytes())

    def _by_run(self, slots: Ints) -> Iterator[tuple[int, Ints, Ints]]:
        """Each run that holds some of `slots`, their positions, and their offsets in the run."""
        positions = np.argsort(slots, kind="stable")
        ascending = slots[positions].astype(np.int64)
        if len(slots) and ascending[-1] >= self._starts[-1]:
            raise self._tables.damaged("some features are missing")
        start = 0
        while start < len(slots):
            run = bisect_right(self._starts, int(ascending[start])) - 1
            end = int(ascending.searchsorted(self._starts[run + 1]))
            yield run, positions[start:end], ascending[start:end] - self._starts[run]
            start = end

    def _blob(self, sql: Connection, run: int, readonly: bool) -> Blob:
        start, end = self._starts[run], self._starts[run + 1]
        blob = sql.blobopen("features", "data", start, readonly=readonly)
        if len(blob) != (end - start) * self._bytes:
            raise self._tables.damaged("its features are out of step")
        return blob


def _checksums(rows: NDArray[Any]) -> NDArray[np.uint32]:
    return rows.view("<u4").sum(axis=1, dtype=np.uint32)
