"""Features that stay on the workers, or in a file, until some of their rows are needed."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hsgcore.backends.dask.calls import Call, Supply
from hsgcore.backends.dask.dispatch import Cluster
from hsgcore.contracts import Features, Floats, Ints


class Piece(NamedTuple):
    """Some of the rows that were asked for."""

    places: Ints
    features: Features


def assembled(pieces: list[Piece]) -> Features:
    total = sum(len(piece.places) for piece in pieces)
    wholes = [np.empty((total, *array.shape[1:]), np.float32) for array in pieces[0].features]
    for places, features in pieces:
        for whole, array in zip(wholes, features, strict=True):
            whole[places] = array
    return tuple(wholes)


class Holders:
    """Kept calls whose results' `features` are consecutive rows. Dropping it frees them."""

    def __init__(self, cluster: Cluster, calls: list[Call], sizes: Sequence[int]) -> None:
        self.cluster, self.calls, self.starts = cluster, calls, np.cumsum([0, *sizes])
        weakref.finalize(self, _forget, calls)

    def pieces(self, rows: Ints, arrays: list[int] | None = None) -> list[Call]:
        """Calls that pick out these rows where they are, so that no others travel."""
        owners = np.searchsorted(self.starts, rows, "right") - 1
        order = np.argsort(owners, kind="stable")
        present, firsts = np.unique(owners[order], return_index=True)
        return [
            Call(
                _picked,
                self.calls[i],
                rows=rows[places] - self.starts[i],
                places=places,
                arrays=arrays,
            )
            for i, places in zip(present, np.split(order, firsts[1:]), strict=True)
        ]

    def fetch(self, rows: Ints, branches: list[int]) -> Features:
        return assembled(list(self.cluster.results(self.pieces(rows, branches))))


def _forget(calls: list[Call]) -> None:
    for call in calls:
        call.forget()


def _picked(holder: Any, rows: Ints, places: Ints, arrays: list[int] | None) -> Piece:
    features = holder.features if arrays is None else [holder.features[i] for i in arrays]
    return Piece(places, tuple(array[rows] for array in features))


@dataclass(frozen=True)
class Readable:
    """Features that the client can read, any rows at a time."""

    read: Callable[[Ints], Features]

    def fetch(self, rows: Ints, branches: list[int]) -> Features:
        features = self.read(rows)
        return tuple(features[branch] for branch in branches)

    def pieces(self, rows: Ints, branches: list[int]) -> list[Supply]:
        return [Supply(lambda: Piece(np.arange(len(rows)), self.fetch(rows, branches)))]


@dataclass(frozen=True, eq=False)
class LazyArray:
    """Rows of one branch's features. Indexing selects rows, and `numpy.asarray` fetches them."""

    origin: Holders | Readable
    branch: int
    rows: Ints

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: slice | Ints) -> "LazyArray":
        return replace(self, rows=self.rows[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return self.origin.fetch(self.rows, [self.branch])[0]


def lazy_arrays(origin: Holders | Readable, count: int, branches: int) -> Any:
    rows = np.arange(count)
    return tuple(LazyArray(origin, branch, rows) for branch in range(branches))


def pieces_of(cluster: Cluster, features: Sequence[Any], rows: Ints) -> list[Any]:
    """These rows of arrays, lazy or not, as the inputs of a call to `assembled`."""
    first = features[0]
    if all(
        isinstance(array, LazyArray)
        and array.origin is first.origin
        and np.array_equal(array.rows[rows], first.rows[rows])
        for array in features
    ) and (isinstance(first.origin, Readable) or first.origin.cluster.client is cluster.client):
        return first.origin.pieces(first.rows[rows], [array.branch for array in features])
    readable = Readable(lambda rows: tuple(np.asarray(array[rows]) for array in features))
    return readable.pieces(rows, list(range(len(features))))
