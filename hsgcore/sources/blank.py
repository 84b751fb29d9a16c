"""Refusing images that cannot show a face, and that would otherwise all match one another."""

import numpy as np

from hsgcore.contracts import Floats, Pixels
from hsgcore.errors import UnusableImage
from hsgcore.sources.pixels import to_grey

MIN_SIDE = 5

# In grey levels. A face under one weak side light can span as few as three.
_CLEAR_CONTRAST = 48
_ROUNDING = 1.5
_FAINT_SHARE = 0.03
"""Of the mean level: less contrast than this is the unevenness of a plain surface."""
_CELLS_ACROSS = 32
_LARGEST_CELL = 32
_NOISE_CORRELATION = 0.35


def refuse_blank(image: Pixels) -> None:
    """Raise `UnusableImage` for a tiny or a flat image. A vector always passes."""
    if image.ndim == 1:
        return
    height, width = image.shape[:2]
    if min(height, width) < MIN_SIDE:
        raise UnusableImage(f"{width}x{height} pixels is too small to hold a face")
    if _is_flat(image):
        raise UnusableImage("no face: the image is blank")


def _is_flat(image: Pixels) -> bool:
    """Whether there is nothing but one colour, smooth shading and sensor noise."""
    sparse = image[:: len(image) // 8 or 1, :: image.shape[1] // 8 or 1]
    levels = sparse.tobytes()[1::3] if image.ndim == 3 else sparse.tobytes()
    if max(levels) - min(levels) > _CLEAR_CONTRAST:  # This settles nearly every image.
        return False
    cells = _cell_means(to_grey(image))
    detail = _without_shading(cells)
    contrast = float(np.ptp(detail))
    if contrast > _CLEAR_CONTRAST:
        return False
    if contrast <= max(_ROUNDING, _FAINT_SHARE * float(cells.mean())):
        return True
    # However dark a face is, neighbouring cells are alike. Those of noise are not.
    products = (detail[1:] * detail[:-1]).mean() + (detail[:, 1:] * detail[:, :-1]).mean()
    return bool(products / 2 < _NOISE_CORRELATION * detail.var())


def _cell_means(grey: Pixels) -> Floats:
    side = min(max(min(grey.shape) // _CELLS_ACROSS, 1), _LARGEST_CELL)
    rows, columns = len(grey) // side, grey.shape[1] // side
    blocks = grey[: rows * side, : columns * side].reshape(rows, side, columns, side)
    return blocks.mean(axis=(1, 3), dtype=np.float32)


def _without_shading(cells: Floats) -> Floats:
    """Less the best quadratic surface, which covers gradients and vignetting."""
    y, x = (np.indices(cells.shape) / max(cells.shape)).reshape(2, -1)
    terms = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    weights = np.linalg.lstsq(terms, cells.ravel())[0]
    return cells - (terms @ weights).reshape(cells.shape)
