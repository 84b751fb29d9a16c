"""Confirming by their pixels that two images with much the same features are one picture."""

import numpy as np

from hsgcore.arrays import resized, unit_rows
from hsgcore.errors import UnusableImage
from hsgcore.sources import Sample, to_grey

_THUMBNAIL_SIDE = 32
_LEAST_CORRELATION = 0.99
"""Halving or recompressing an image keeps it above this; a slight change of light does not."""


def is_same_picture(first: Sample, second: Sample) -> bool:
    """Features that ignore light also take two shots of a still sitter for copies."""
    try:
        images = [first.load(), second.load()]
    except UnusableImage:
        return False
    if images[0].ndim == 1:
        return True  # Vectors have no pixels to check.
    side = min(_THUMBNAIL_SIDE, *images[0].shape[:2], *images[1].shape[:2])
    greys = [to_grey(image).astype(np.float32) for image in images]
    thumbnails = resized(greys, (side, side)).reshape(2, -1)
    one, other = unit_rows(thumbnails - thumbnails.mean(axis=1, keepdims=True))
    return bool(one @ other >= _LEAST_CORRELATION)
