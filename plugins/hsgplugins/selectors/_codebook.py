"""What `ivfpq` learns, as plain arrays from which faiss's objects are made when needed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Any

import faiss
import numpy as np

from hsgcore.contracts import Floats, State
from hsgcore.contracts.selector import Codes
from hsgcore.errors import InputError

BITS = 4
WORDS = 2**BITS
MOST_CLUSTERS = 2**16
# Short vectors are about 1 long. Within this bound no distance overflows.
_LARGEST_VALUE = 1e6


@dataclass(frozen=True)
class Codebook:
    """A code is a cluster's number in 2 bytes, the low one first, then 4 bits for each segment."""

    mean: Floats
    """(d,)"""
    axes: Floats
    """(d, k): from centred vectors to short ones."""
    centres: Floats
    """(clusters, k)"""
    words: Floats
    """(segments, 16, k / segments): what each value of a segment's bits stands for."""
    scan: float = 1.0
    """The share of the clusters, nearest first, that held the matches of held-out images."""
    rivals: float = 0.0
    """How many codes came before those matches' own, over the root of the images searched."""

    def state(self) -> State:
        return {
            each.name: np.asarray(getattr(self, each.name), np.float32) for each in fields(self)
        }

    @classmethod
    def restore(cls, state: State) -> "Codebook":
        """faiss trusts the sizes that it is given, so all of them are checked first."""
        arrays = {each.name: np.asarray(state[each.name]) for each in fields(cls)}
        if any(a.dtype != np.float32 or not np.isfinite(a).all() for a in arrays.values()):
            raise ValueError("its arrays must hold finite 32-bit numbers")
        mean, axes, centres, words, scan, rivals = arrays.values()
        if [array.ndim for array in arrays.values()] != [1, 2, 2, 3, 0, 0]:
            raise ValueError("its arrays have the wrong numbers of axes")
        segments, count, length = words.shape
        if not (
            axes.size
            and axes.shape == (len(mean), segments * length)
            and centres.shape[1] == segments * length
            and 1 <= len(centres) <= MOST_CLUSTERS
            and segments % 2 == 0
            and count == WORDS
        ):
            raise ValueError("the sizes of its arrays do not agree")
        largest = max(np.abs(centres).max(), np.abs(words).max())
        if largest > _LARGEST_VALUE or not 0 < scan <= 1 or rivals < 0:
            raise ValueError("its values are out of range")
        return cls(mean, axes, centres, words, float(scan), float(rivals))

    @property
    def code_bytes(self) -> int:
        return 2 + len(self.words) // 2

    def shortened(self, vectors: Floats) -> Floats:
        if vectors.shape[1] != len(self.mean):
            raise InputError(
                f"the selector was fitted to {len(self.mean)} values, not {vectors.shape[1]}"
            )
        return bounded((vectors - self.mean) @ self.axes)

    def encode(self, vectors: Floats) -> Codes:
        short = self.shortened(vectors)
        clusters = self.closeness_to_centres(short).argmax(axis=1).astype("<u2")
        with one_faiss_thread():
            words = self.quantizer().compute_codes(short)
        return np.hstack([clusters[:, None].view(np.uint8), words])

    def closeness_to_centres(self, short: Floats) -> Floats:
        """(n, clusters), in the order of minus the distance."""
        closeness = short @ self.centres.T
        closeness -= np.vecdot(self.centres, self.centres) / 2
        return closeness

    def quantizer(self) -> Any:
        quantizer = faiss.ProductQuantizer(self.axes.shape[1], len(self.words), BITS)
        faiss.copy_array_to_vector(self.words.ravel(), quantizer.centroids)
        return quantizer


def bounded(short: Floats) -> Floats:
    """Unlike `clip`, these also replace NaN."""
    return np.fmax(np.fmin(short, _LARGEST_VALUE), -_LARGEST_VALUE)


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """The engine spreads batches over the cores itself. The setting is this thread's alone."""
    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)
