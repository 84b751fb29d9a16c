"""The cascade's inner loop, compiled."""

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Floats, Ints
from hsgcore.jit import kernel, subroutine
from hsgplugins.detectors._lbp_votes import vote

subroutine(vote)


@kernel
def score_windows(
    sums: NDArray[np.int32],
    height: int,
    pitch: int,
    stride: int,
    corners: NDArray[np.uint32],
    votes: Floats,
    stage_ends: Ints,
    thresholds: Floats,
    stages: int,
    result: Floats,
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
                    margin += vote(sums, origin, corners, votes, k)
                if margin < 0 and stage < stages:
                    break
                total += margin
                first = stage_ends[stage]
            else:
                result[image, row, column] = total
