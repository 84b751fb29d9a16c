"""Runs the LBP face cascade that scikit-image ships (Liao et al. 2007, as trained for OpenCV).

scikit-image's own scanner returns merged whole-pixel boxes with no score. Steady boxes need every
window and how face-like it is, so the model is evaluated here.
"""

import time
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.data import lbp_frontal_face_cascade_filename

from hsgcore.contracts import Floats, Ints, Pixels
from hsgplugins.detectors._lbp_votes import vote

WINDOW = 24
STAGES = 20

# The compiled loop is several times faster, but loading Numba takes longer than NumPy takes over
# a photo. So NumPy does the work until it has spent this long, or meets a large batch.
_MOST_NUMPY_SECONDS = 0.15
_MOST_NUMPY_WINDOWS = 250_000
_numpy_seconds = 0.0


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
    global _numpy_seconds
    count, height, width = images.shape
    shape = [max((side - WINDOW) // stride + 1, 0) for side in (height, width)]
    result = np.full((count, *shape), -np.inf, np.float32)
    sums = np.asarray(cv2.integral(images.reshape(-1, width)), np.int32).ravel()
    arguments = sums, height, width + 1, stride, _corners(width + 1), *_model()[1:], stages, result
    if _numpy_seconds < _MOST_NUMPY_SECONDS and result.size <= _MOST_NUMPY_WINDOWS:
        start = time.thread_time()
        _score_in_numpy(*arguments)
        _numpy_seconds += time.thread_time() - start
    else:
        from hsgplugins.detectors._lbp_kernel import score_windows

        score_windows(*arguments)
    return result


@lru_cache(maxsize=128)
def _corners(pitch: int) -> NDArray[np.uint32]:
    """Where the 4 by 4 corners of each feature's cells lie in a flattened integral image."""
    left, top, width, height = _model().cells.T[..., None]
    row, column = np.divmod(np.arange(16), 4)
    return ((top + row * height) * pitch + left + column * width).astype(np.uint32)


def _score_in_numpy(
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
    """What `score_windows` does, to the last bit: a stage at a time, for the windows still left."""
    image, row, column = np.indices(result.shape).reshape(3, -1)
    origins = (image * height + row * stride) * pitch + column * stride
    windows, totals = np.arange(len(origins)), np.zeros(len(origins))
    for stage, (first, end) in enumerate(pairwise([0, *stage_ends])):
        if not len(windows):
            return
        chosen = vote(sums, origins, corners, votes, np.arange(first, end)[:, None])
        margins = chosen.sum(axis=0, dtype=np.float64) - thresholds[stage]
        totals += margins
        if stage < stages:
            passed = margins >= 0
            windows, origins, totals = windows[passed], origins[passed], totals[passed]
    result.flat[windows] = totals
