"""Comparing a face with itself a moment later, and judging a frame of it, by pixels alone.

Nothing here recognises anyone, so it serves every recipe alike.
"""

import numpy as np

from hsgcore.contracts import Floats, Pixels

_SIDE = 72
_CONTEXT = 1.2
"""A patch's side, in sides of the face's box."""
_SHIFT = 6
"""How far off centre a face is still found, in a patch's pixels."""
_CELL = 20
_CELL_STARTS = range(_SHIFT, _SIDE - _SHIFT, _CELL)
_CELLS_THAT_COUNT = 4
_FEATURES = np.s_[14:-14, 14:-14]
_INNER = np.s_[_SHIFT:-_SHIFT, _SHIFT:-_SHIFT]


def patch_at(frame: Pixels, x: float, y: float, size: float) -> Floats:
    """The fine detail of the face of this `size` that is centred on (x, y)."""
    import cv2

    side = max(round(size * _CONTEXT), 2)
    square = cv2.getRectSubPix(frame, (side, side), (x, y))
    grey = cv2.cvtColor(square, cv2.COLOR_RGB2GRAY) if square.ndim == 3 else square
    scaling = cv2.INTER_AREA if side > _SIDE else cv2.INTER_LINEAR
    small = cv2.resize(grey.astype(np.float32), (_SIDE, _SIDE), interpolation=scaling)
    return np.asarray(cv2.GaussianBlur(small, (0, 0), 0.5) - cv2.GaussianBlur(small, (0, 0), 2))


def continuity(earlier: Floats, later: Floats) -> float:
    """The mean correlation of the four best of nine cells, at their best common shift.

    A passing hand or a moving mouth leaves several cells as they were. Another face leaves none.
    """
    import cv2

    cells = []
    for top in _CELL_STARTS:
        for left in _CELL_STARTS:
            cell = earlier[top : top + _CELL, left : left + _CELL]
            around = later[
                top - _SHIFT : top + _CELL + _SHIFT, left - _SHIFT : left + _CELL + _SHIFT
            ]
            by_shift = cv2.matchTemplate(around, cell, cv2.TM_CCORR_NORMED)
            cells.append(cv2.dilate(by_shift, np.ones((3, 3), np.uint8)))  # A pixel of slack.
    return float(np.sort(cells, axis=0)[-_CELLS_THAT_COUNT:].mean(axis=0).max())


def correlation(first: Floats, second: Floats) -> float:
    """Of two whole patches, at their best shift."""
    import cv2

    return float(cv2.matchTemplate(second, first[_INNER], cv2.TM_CCORR_NORMED).max())


def clarity(patch: Floats) -> float:
    """High for a sharp face. Symmetry counts too, since a turned or covered face has little."""
    symmetry = max(correlation(patch, np.ascontiguousarray(patch[:, ::-1])), 0)
    face = patch[_FEATURES]
    # The finest detail's share, so that a hand's edges add nothing. Motion blurs only one axis.
    down, across = (np.abs(np.diff(face, 2, axis)).mean() for axis in (0, 1))
    sharpness = down * across / (np.abs(face).mean() ** 2 + 1e-6)
    return float(sharpness**1.5 * (0.2 + symmetry))
