"""The engine's inner loops: gathering Gram matrices, and ranking."""

import numpy as np

from hsgcore._util.deferred import deferred_kernel
from hsgcore.contracts import Floats, Ints
from hsgcore.search.top_k import select, workspace

_FIRST_STRETCH = 256


def _gather_by_indexing(gram: Floats, table: Floats, first: int, rows: Ints) -> None:
    local = rows - first
    table.take((local * len(table))[:, :, None] + local[:, None], out=gram)


@deferred_kernel(most_values=10_000_000, in_numpy=_gather_by_indexing)
def gather_gram(gram: Floats, table: Floats, first: int, rows: Ints) -> None:
    """Fill in each group's Gram matrix from a `table` that starts at the row `first`."""
    size = rows.shape[1]
    local = np.empty(size, np.uint32)
    for group in range(len(rows)):
        for i in range(size):
            local[i] = rows[group, i] - first
        for i in range(size):
            source, target = table[local[i]], gram[group, i]
            for j in range(np.uint64(i + 1)):
                target[j] = gram[group, j, i] = source[local[j]]


@deferred_kernel(most_values=60_000)
def extend_ranking(
    values: Floats,
    image_scores: Floats,
    rows: Ints,
    probes: Ints,
    level: int,
    labels: Ints,
    places: Ints,
    ranked_rows: Ints,
    ranked_values: Floats,
    ranked_levels: Ints,
    filled: Ints,
) -> None:
    """Append to each probe's ranking the identities that it lacks, by their highest value.

    `rows` has a row for each of `probes`, or one for all; -1 in it is an empty place. `places`
    is scratch space with a zero for each identity, and is left so. Meanwhile it holds -1 for an
    identity that is ranked already, and for one that has been seen its place plus 1.
    """
    highest = np.empty(values.shape[1], np.float32)
    highest_rows = np.empty(values.shape[1], np.int64)
    highest_scores = np.empty(values.shape[1], np.float32)
    best = np.empty(ranked_rows.shape[1], np.int64)
    maxima, keys = workspace(values.shape[1])
    for index, probe in enumerate(probes):
        probe_rows, done, seen = rows[min(index, len(rows) - 1)], filled[probe], 0
        for row in ranked_rows[probe, :done]:
            places[labels[row]] = -1
        floor, start, added = np.float32(-np.inf), 0, 0
        # Stretches double in length, and each leaves a floor that most later values miss.
        while start < len(probe_rows) and done < len(best):
            stop = min(len(probe_rows), max(_FIRST_STRETCH, 2 * start))
            stretch = values[index, start:stop]
            for offset in range(len(stretch)):
                value = stretch[offset]
                if value < floor:
                    continue
                row = probe_rows[start + offset]
                place = places[labels[row]] if row >= 0 else -1
                if place < 0:
                    continue
                score = image_scores[index, start + offset]
                if place == 0:
                    seen += 1
                    place = places[labels[row]] = seen
                elif (value, score) <= (highest[place - 1], highest_scores[place - 1]):
                    continue
                highest[place - 1], highest_scores[place - 1] = value, score
                highest_rows[place - 1] = row
            start, added = stop, min(seen, len(best) - done)
            if added:
                select(highest.view(np.int32), 0, seen, best[:added], maxima, keys)
            if done + added == len(best):
                floor = highest[best[added - 1]]
        for i in range(added):
            ranked_rows[probe, done + i] = highest_rows[best[i]]
            ranked_values[probe, done + i] = highest[best[i]]
            ranked_levels[probe, done + i] = level
        filled[probe] = done + added
        for row in highest_rows[:seen]:
            places[labels[row]] = 0
        for row in ranked_rows[probe, :done]:
            places[labels[row]] = 0
