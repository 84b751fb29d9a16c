"""Picking the highest scores, with as few unpredictable branches as can be."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore._util.deferred import deferred_kernel, deferred_subroutine
from hsgcore.contracts import Floats, Ints

Bits = NDArray[np.int32]

_LOW_WORD = 0xFFFFFFFF
_LANE_LENGTH = 24
# Up to this many, comparing every pair is quicker than a heap.
_FEW = 160


@deferred_subroutine
def _ordered(bits: Any) -> Any:
    """An integer that orders as the float with these bits does."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@deferred_subroutine
def workspace(size: int) -> tuple[Bits, Ints]:
    return np.empty(size, np.int32), np.empty(2 * size + 1, np.int64)


@deferred_subroutine
def _contenders(bits: Bits, start: int, stop: int, keep: int, maxima: Bits, keys: Ints) -> int:
    """Write a key for each score that may be among the best, and return their number.

    The scores are split into `keep` interleaved buckets. The lowest of the buckets' maxima is a
    floor that at least `keep` scores reach, and few more. A bucket is several vector lanes.
    """
    first, size, buckets = np.uint64(start), np.uint64(stop - start), np.uint64(keep)
    lanes = buckets * np.uint64(max(1, (stop - start) // (_LANE_LENGTH * keep)))
    for lane in range(lanes):
        maxima[lane] = _ordered(bits[first + lane])
    for row in range(lanes, size, lanes):
        for lane in range(min(lanes, size - row)):
            maxima[lane] = max(maxima[lane], _ordered(bits[first + row + lane]))
    floor = np.iinfo(np.int32).max
    for bucket in range(buckets):
        highest = maxima[bucket]
        for lane in range(bucket + buckets, lanes, buckets):
            highest = max(highest, maxima[lane])
        floor = min(floor, highest)
    count = np.uint64(0)
    step = lanes if lanes > buckets else np.uint64(1)
    for lane in range(step):
        if step > 1 and maxima[lane] < floor:
            continue
        position = first + lane
        while position < first + size:
            value = np.int64(_ordered(bits[position]))
            keys[count] = (value << 32) | (_LOW_WORD - np.int64(position))  # Ties: earlier first.
            count += np.uint64(value >= floor)
            position += step
    return np.int64(count)  # type: ignore[return-value]


@deferred_subroutine
def _sink(heap: Ints, size: int, parent: int) -> None:
    key = heap[parent]
    while 2 * parent + 1 < size:
        child = 2 * parent + 1
        child += heap[min(child + 1, size - 1)] > heap[child]
        if heap[child] <= key:
            break
        heap[parent] = heap[child]
        parent = child
    heap[parent] = key


@deferred_subroutine
def select(bits: Bits, start: int, stop: int, best: Ints, maxima: Bits, keys: Ints) -> None:
    """Fill `best` with the positions of the highest floats in a range, the highest first."""
    count = _contenders(bits, start, stop, len(best), maxima, keys)
    if count <= _FEW:
        for i in range(count):
            above = 0
            for j in range(count):
                above += keys[j] > keys[i]
            keys[np.uint64(count + above)] = keys[i]
        for rank in range(len(best)):
            best[rank] = _LOW_WORD - (keys[np.uint64(count + rank)] & _LOW_WORD)
        return
    for parent in range(count // 2, -1, -1):
        _sink(keys, count, parent)
    for rank in range(len(best)):
        best[rank] = _LOW_WORD - (keys[0] & _LOW_WORD)
        count -= 1
        keys[0] = keys[count]
        _sink(keys, count, 0)


def _best_by_sorting(scores: Floats, bounds: Ints, keeps: Ints, chosen: Ints) -> None:
    keys = ~_ordered(scores.view(np.int32))
    groups = zip(bounds[:-1], np.split(keys, bounds[1:-1], axis=1), keeps, strict=True)
    best = [start + np.argsort(group, stable=True)[:, :keep] for start, group, keep in groups]
    np.concatenate(best, axis=1, out=chosen)


@deferred_kernel(most_values=4_000_000, in_numpy=_best_by_sorting)
def best_of_groups(scores: Floats, bounds: Ints, keeps: Ints, chosen: Ints) -> None:
    """Each probe's columns with the highest scores, group after group."""
    maxima, keys = workspace(bounds[1])  # The first group is the largest.
    bits = scores.view(np.int32)
    for probe in range(len(scores)):
        probe_bits, done = bits[probe], 0
        for group in range(len(keeps)):
            best = chosen[probe, done : done + keeps[group]]
            select(probe_bits, bounds[group], bounds[group + 1], best, maxima, keys)
            done += keeps[group]
