"""The cascade's inner loop: the score of every window."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore._util.deferred import deferred_kernel, deferred_subroutine
from hsgcore.contracts import Floats, Ints


@deferred_subroutine
def _vote(
    sums: NDArray[np.int32], origin: Any, corners: NDArray[Any], votes: Floats, k: Any
) -> Any:
    """The vote of feature `k` for the window at `origin` in a flattened integral image.

    Numba compiles it for one of each, and NumPy runs it on arrays of them.
    """
    a0, a1 = sums[origin + corners[k, 0]], sums[origin + corners[k, 1]]
    a2, a3 = sums[origin + corners[k, 2]], sums[origin + corners[k, 3]]
    b0, b1 = sums[origin + corners[k, 4]], sums[origin + corners[k, 5]]
    b2, b3 = sums[origin + corners[k, 6]], sums[origin + corners[k, 7]]
    c0, c1 = sums[origin + corners[k, 8]], sums[origin + corners[k, 9]]
    c2, c3 = sums[origin + corners[k, 10]], sums[origin + corners[k, 11]]
    d0, d1 = sums[origin + corners[k, 12]], sums[origin + corners[k, 13]]
    d2, d3 = sums[origin + corners[k, 14]], sums[origin + corners[k, 15]]
    centre = b1 - b2 - c1 + c2
    pattern = (  # Clockwise from the top left cell.
        np.uint8(128) * (a0 - a1 - b0 + b1 >= centre)
        + np.uint8(64) * (a1 - a2 - b1 + b2 >= centre)
        + np.uint8(32) * (a2 - a3 - b2 + b3 >= centre)
        + np.uint8(16) * (b2 - b3 - c2 + c3 >= centre)
        + np.uint8(8) * (c2 - c3 - d2 + d3 >= centre)
        + np.uint8(4) * (c1 - c2 - d1 + d2 >= centre)
        + np.uint8(2) * (c0 - c1 - d0 + d1 >= centre)
        + np.uint8(1) * (b0 - b1 - c0 + c1 >= centre)
    )
    return votes[k, pattern]


def _score_in_numpy(
    result: Floats,
    sums: NDArray[np.int32],
    height: int,
    pitch: int,
    stride: int,
    corners: NDArray[np.uint32],
    votes: Floats,
    stage_ends: Ints,
    thresholds: Floats,
    stages: int,
) -> None:
    """What `score_windows` does, to the last bit: a stage at a time, for the windows still left."""
    image, row, column = np.indices(result.shape).reshape(3, -1)
    origins = (image * height + row * stride) * pitch + column * stride
    windows, totals = np.arange(len(origins)), np.zeros(len(origins))
    offsets = corners.astype(np.int64)  # Sums of mixed types are slower.
    for stage, (first, end) in enumerate(pairwise([0, *stage_ends])):
        if not len(windows):
            return
        chosen = _vote(sums, origins, offsets, votes, np.arange(first, end)[:, None])
        margins = chosen.sum(axis=0, dtype=np.float64) - thresholds[stage]
        totals += margins
        if stage < stages:
            passed = margins >= 0
            windows, origins, totals = windows[passed], origins[passed], totals[passed]
    result.flat[windows] = totals


@deferred_kernel(most_values=250_000, in_numpy=_score_in_numpy)
def score_windows(
    result: Floats,
    sums: NDArray[np.int32],
    height: int,
    pitch: int,
    stride: int,
    corners: NDArray[np.uint32],
    votes: Floats,
    stage_ends: Ints,
    thresholds: Floats,
    stages: int,
) -> None:
    for image, row in np.ndindex(result.shape[:2]):
        for column in range(result.shape[2]):
            # Unsigned, which spares each look-up the test for a negative index.
            origin = np.uint64((image * height + row * stride) * pitch + column * stride)
            total, first = 0.0, 0
            for stage in range(len(stage_ends)):
                # In 64 bits these sums are exact, so their order makes no difference.
                margin = -np.float64(thresholds[stage])
                for k in range(first, stage_ends[stage]):
                    margin += _vote(sums, origin, corners, votes, k)
                if margin < 0 and stage < stages:
                    break
                total += margin
                first = stage_ends[stage]
            else:
                result[image, row, column] = total
