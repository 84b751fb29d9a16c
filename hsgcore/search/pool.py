"""Gallery features in group order, and the cheapest way to their inner products."""

import threading
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from hsgcore.contracts import Floats, Ints
from hsgcore.search import kernels

# The table of all inner products is kept up to this many images: 370 MB.
MAX_TABLE_IMAGES = 9600
# A small matrix product costs about this many times more for each entry than a large one.
_SMALL_PRODUCT_PENALTY = 3
# Shorter vectors are multiplied about as fast as a large table is read.
_MIN_TABLE_DIMENSIONS = 200
_GATHER_BYTES = 2**20


class PartFeatures:
    """One part's features: (n, d) vectors or (n, k, d) sets."""

    def __init__(self, features: Floats, is_whole: bool = False) -> None:
        self.features, self._is_whole = features, is_whole
        self._table: Floats | None = None
        self._products_computed = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return PartFeatures, (self.features, self._is_whole)

    @cached_property
    def norms(self) -> Floats:
        return np.vecdot(self.features, self.features)

    @property
    def grams_wanted(self) -> bool:
        return self._products_computed > 0

    def keep_table(self) -> None:
        """Compute every inner product now, if the gallery is small enough for that to pay."""
        images, dimensions = self.features.shape
        with self._lock:
            worthwhile = images <= MAX_TABLE_IMAGES and dimensions >= _MIN_TABLE_DIMENSIONS
            # A table for each block of a large gallery would outgrow the features many times.
            if self._table is None and worthwhile and self._is_whole:
                self._table = self.features @ self.features.T

    def grams_among(self, rows: Ints) -> Callable[[Ints], Floats]:
        """A function from some of these (g, m) groups to their (g, m, m) Gram matrices."""
        if self._table is None:
            cost = rows.size * rows.shape[1] * _SMALL_PRODUCT_PENALTY
            first, end = int(rows.min()), int(rows.max()) + 1
            # Build the table when as many products have been computed without it.
            self._products_computed += min(cost, (end - first) ** 2)
            if self._products_computed > len(self.features) ** 2:
                self.keep_table()
        if self._table is not None:
            return partial(_gathered, self._table, 0)
        if len(rows) > 1 and (end - first) ** 2 < cost and end - first <= MAX_TABLE_IMAGES // 2:
            span = self.features[first:end]
            return partial(_gathered, span @ span.T, first)
        return self._multiplied

    def _multiplied(self, rows: Ints) -> Floats:
        gram = np.empty((*rows.shape, rows.shape[1]), np.float32)
        for some in self.slices(rows):
            vectors = self.features[rows[some]]
            np.matmul(vectors, vectors.mT, out=gram[some])
        return gram

    def cross(self, rows: Ints, probes: Floats) -> Floats:
        """The (p, n) inner products of p probes, each with its row of (p, n) `rows`."""
        slices = self.slices(rows)
        return np.concatenate(
            [np.vecdot(self.features[rows[some]], probes[some, None]) for some in slices]
        )

    def slices(self, rows: Ints, budget: int = _GATHER_BYTES) -> list[slice]:
        """Slices of (g, m) rows whose features fit in `budget` bytes."""
        step = max(1, budget // (rows.shape[1] * self.features[0].nbytes))
        return [slice(start, start + step) for start in range(0, len(rows), step)]


def _gathered(table: Floats, first: int, rows: Ints) -> Floats:
    gram = np.empty((*rows.shape, rows.shape[1]), np.float32)
    kernels.gather_gram(gram, table, first, np.ascontiguousarray(rows))
    return gram


class Pool(NamedTuple):
    """Images that candidates are drawn from: each part's features, and the labels."""

    parts: list[PartFeatures]
    labels: Ints

    @classmethod
    def of(cls, parts: list[Floats], labels: Ints, is_whole: bool = False) -> "Pool":
        return cls([PartFeatures(features, is_whole) for features in parts], labels)

    def subset(self, rows: slice | Ints) -> "Pool":
        return Pool.of([part.features[rows] for part in self.parts], self.labels[rows])
