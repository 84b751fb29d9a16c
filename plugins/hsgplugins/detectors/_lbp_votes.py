"""What one feature of the cascade says of a window."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Floats


def vote(
    sums: NDArray[np.int32], origin: Any, corners: NDArray[np.uint32], votes: Floats, k: Any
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
