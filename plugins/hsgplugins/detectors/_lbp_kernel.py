"""The cascade's inner loop, compiled."""

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Floats, Ints
from hsgcore.jit import kernel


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
                        128 * (a0 - a1 - b0 + b1 >= centre)
                        + 64 * (a1 - a2 - b1 + b2 >= centre)
                        + 32 * (a2 - a3 - b2 + b3 >= centre)
                        + 16 * (b2 - b3 - c2 + c3 >= centre)
                        + 8 * (c2 - c3 - d2 + d3 >= centre)
                        + 4 * (c1 - c2 - d1 + d2 >= centre)
                        + 2 * (c0 - c1 - d0 + d1 >= centre)
                        + (b0 - b1 - c0 + c1 >= centre)
                    )
                    margin += votes[k, pattern]
                if margin < 0 and stage < stages:
                    break
                total += margin
                first = stage_ends[stage]
            else:
                result[image, row, column] = total
