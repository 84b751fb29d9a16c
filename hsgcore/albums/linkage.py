"""Average-linkage clustering by cosine, in close to linear time and memory.

The mean cosine between two clusters of unit vectors is the inner product of their means. So a
cluster needs only its sum, and only near neighbours need be tried as partners.
"""

import heapq
from collections.abc import Iterator

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.arrays import unit_rows
from hsgcore.contracts import Floats, Ints

# Neighbours are sought in the nearest few cells of a k-means partition, as in an inverted file.
_CELL_SIZE, _CELLS_SEARCHED = 256, 16
_SAMPLES_PER_CELL, _ITERATIONS = 32, 4
_ROWS_AT_ONCE = 4096
_LEAST_PROGRESS = 0.001
"""A pass that removes no more than this share of the clusters is the last."""


def average_linkage(
    vectors: Floats, threshold: float, seed: int = 0, progress: Progress = no_progress
) -> Ints:
    """Each unit vector's cluster. Clusters merge while their mean cosine reaches `threshold`."""
    random = np.random.default_rng(seed)
    labels, means = np.arange(len(vectors)), vectors.copy()
    sizes = np.ones_like(labels)
    while True:
        progress("Grouping faces", 0, 1)
        roots = _merge(means, sizes, _close_pairs(means, threshold, random), threshold)
        remaining, renumbered = np.unique(roots, return_inverse=True)
        labels = renumbered[labels]
        if len(roots) - len(remaining) <= _LEAST_PROGRESS * len(roots):
            return labels
        means, sizes = means[remaining], sizes[remaining]


def _merge(
    means: Floats, sizes: Ints, pairs: list[tuple[float, int, int]], threshold: float
) -> list[int]:
    """Merge the closest pairs first, updating `means` and `sizes`. Returns each row's root.

    `pairs` holds (-similarity, row, row). A merge never raises a cluster's greatest similarity,
    so a pair need be scored again only when it comes to the top of the heap.
    """
    parents = list(range(len(means)))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    heapq.heapify(pairs)
    while pairs:
        _, first, second = heapq.heappop(pairs)
        first, second = root(first), root(second)
        if first == second or (similarity := float(means[first].dot(means[second]))) < threshold:
            continue
        if pairs and similarity < -pairs[0][0]:
            heapq.heappush(pairs, (-similarity, first, second))
            continue
        sizes[first] += sizes[second]
        means[first] += (means[second] - means[first]) * float(sizes[second] / sizes[first])
        parents[second] = first
    return [root(row) for row in range(len(means))]


def _close_pairs(
    means: Floats, threshold: float, random: np.random.Generator
) -> list[tuple[float, int, int]]:
    """Each row with its best partner in each cell near it, as (-similarity, row, row)."""
    pairs: dict[tuple[int, int], float] = {}
    for members, seekers in _cells(means, random):
        similarities = means[seekers] @ means[members].T
        similarities[seekers[:, None] == members] = -np.inf
        best = similarities.argmax(axis=1)
        highest = similarities[np.arange(len(best)), best]
        close = highest >= threshold
        ends = np.sort([seekers[close], members[best[close]]], axis=0)
        pairs.update(zip(zip(*ends.tolist(), strict=True), highest[close].tolist(), strict=True))
    return [(-similarity, *rows) for rows, similarity in pairs.items()]


def _cells(means: Floats, random: np.random.Generator) -> Iterator[tuple[Ints, Ints]]:
    """Each cell's rows, with the rows that have it among their nearest cells, in bounded pieces."""
    centres = _centres(means, -(-len(means) // _CELL_SIZE), random)
    searched = min(_CELLS_SEARCHED, len(centres))
    homes, nearest = [], []
    for start in range(0, len(means), _ROWS_AT_ONCE):
        closeness = means[start : start + _ROWS_AT_ONCE] @ centres.T
        homes.append(closeness.argmax(axis=1))
        nearest.append(np.argpartition(closeness, -searched, axis=1)[:, -searched:].copy())
    members_by_cell = _places_by_value(np.concatenate(homes), len(centres))
    places_by_cell = _places_by_value(np.concatenate(nearest).ravel(), len(centres))
    for members, places in zip(members_by_cell, places_by_cell, strict=True):
        for some_members in _pieces(members):
            for some_places in _pieces(places):
                yield some_members, some_places // searched


def _centres(means: Floats, count: int, random: np.random.Generator) -> Floats:
    """A few rounds of spherical k-means on a sample."""
    sample = means[random.permutation(len(means))[: count * _SAMPLES_PER_CELL]]
    centres = unit_rows(sample[:count])
    for _ in range(_ITERATIONS):
        homes = [(piece @ centres.T).argmax(axis=1) for piece in _pieces(sample)]
        cells = _places_by_value(np.concatenate(homes), len(centres))
        centres = unit_rows(np.stack([sample[rows].sum(axis=0) for rows in cells if len(rows)]))
    return centres


def _places_by_value(values: Ints, count: int) -> list[Ints]:
    ends = np.cumsum(np.bincount(values, minlength=count))
    return np.split(np.argsort(values, kind="stable"), ends[:-1])


def _pieces(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]
