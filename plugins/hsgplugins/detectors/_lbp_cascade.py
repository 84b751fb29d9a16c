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
from hsgplugins.detectors._lbp_kernel import score_windows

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
    sums = np.asarray(cv2.integral(images.reshape(-1, width)), np.int32).ravel()
    pitch = width + 1
    score_windows(result, sums, height, pitch, stride, _corners(pitch), *_model()[1:], stages)
    return result


@lru_cache(maxsize=128)
def _corners(pitch: int) -> NDArray[np.uint32]:
    """Where the 4 by 4 corners of each feature's cells lie in a flattened integral image."""
    left, top, width, height = _model().cells.T[..., None]
    row, column = np.divmod(np.arange(16), 4)
    return ((top + row * height) * pitch + left + column * width).astype(np.uint32)
