"""Runs the LBP face cascade that scikit-image ships (Liao et al. 2007, as trained for OpenCV).

scikit-image's own scanner returns merged whole-pixel boxes with no score. Steady boxes need every
window and how face-like it is, so the model is evaluated here.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.data import lbp_frontal_face_cascade_filename

from hsgcore.contracts import Floats, Ints, Pixels
from hsgcore.jit import kernel

WINDOW = 24
STAGES = 20


class Model(NamedTuple):
    cells: Ints
    """(k, 4) left, top, width and height of the first of each feature's 3 by 3 cells."""
    votes: Floats
    """(k, 256) what each of a feature's binary patterns adds to its stage's sum."""
    stage_ends: Ints
    thresholds: Floats


@cache
def _model() -> Model:
    root = ElementTree.parse(lbp_frontal_face_cascade_filename())

    def numbers(tag: str) -> NDArray[Any]:
        return np.array([(each.text or "").split() for each in root.iter(tag)], np.float64)

    nodes, leaves = numbers("internalNodes").astype(np.int64), numbers("leafValues")
    patterns = np.arange(256)
    takes_first_leaf = (nodes[:, 3 + patterns // 32] >> (patterns % 32)) & 1
    return Model(
        numbers("rect").astype(np.int64)[nodes[:, 2]],
        np.where(takes_first_leaf, leaves[:, :1], leaves[:, 1:]).astype(np.float32, order="C"),
        numbers("maxWeakCount")[1:, 0].cumsum().astype(np.int64),  # The first is a training limit.
        (numbers("stageThreshold")[:, 0] - 1e-5).astype(np.float32),
    )


def scores(images: Pixels, stride: int, stages: int = STAGES) -> Floats:
    """The (n, rows, columns) scores of the windows of (n, h, w) images, `stride` pixels apart.

    A score is the margin by which a window clears the thresholds, summed over every stage. It is
    minus infinity for a window that fails one of the first `stages`.
    """
    count, height, width = images.shape
    shape = [max((side - WINDOW) // stride + 1, 0) for side in (height, width)]
    result = np.full((count, *shape), -np.inf, np.float32)
    sums = cv2.integral(images.reshape(-1, width)).ravel()
    _score(sums, height, width + 1, stride, _corners(width + 1), *_model()[1:], stages, result)
    return result


@lru_cache(maxsize=128)
def _corners(pitch: int) -> NDArray[np.uint32]:
    """Where the 4 by 4 corners of each feature's cells lie in a flattened integral image."""
    left, top, width, height = _model().cells.T[..., None]
    row, column = np.divmod(np.arange(16), 4)
    return ((top + row * height) * pitch + left + column * width).astype(np.uint32)


@kernel
def _score(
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
            total, first = np.float32(0), 0
            for stage in range(len(stage_ends)):
                margin = -thresholds[stage]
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
