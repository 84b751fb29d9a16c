"""Small array operations that the core and plugins share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Floats, Ints

_LEAST_NORM = np.finfo(np.float32).smallest_subnormal


def inverse_lengths(squared_norms: Floats) -> Floats:
    """One over each length, and zero for a zero vector."""
    return np.divide(squared_norms > 0, np.sqrt(np.maximum(squared_norms, _LEAST_NORM)))


def unit_rows(vectors: Floats) -> Floats:
    """Scale the last axis to unit length; zero vectors stay zero."""
    return vectors * inverse_lengths(np.vecdot(vectors, vectors))[..., None]


def fused(branches: Sequence[Floats], weights: Sequence[float]) -> Floats:
    """(n, d) arrays side by side, scaled so that a cosine is the weighted mean of theirs."""
    ends = np.cumsum([vectors.shape[1] for vectors in branches])
    result = np.empty((len(branches[0]), ends[-1]), np.float32)
    targets = np.split(result, ends[:-1], axis=1)
    for vectors, weight, target in zip(branches, weights, targets, strict=True):
        scale = (weight / sum(weights)) ** 0.5 * inverse_lengths(np.vecdot(vectors, vectors))
        np.multiply(vectors, scale[:, None], out=target)
    return result


def even_split(total: int, parts: int) -> Ints:
    """Sizes that differ by one at most, the larger first."""
    return total // parts + (np.arange(parts) < total % parts)


def resized(images: Sequence[NDArray[Any]] | NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Stack images at (height, width), averaging where they shrink so that nothing aliases."""
    if isinstance(images, np.ndarray) and images.shape[1:3] == size:
        return images
    return np.stack([_resized(image, size) for image in images])


def _resized(image: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    if image.shape[:2] == size:
        return image
    import cv2

    shrinks = image.shape[0] * image.shape[1] > size[0] * size[1]
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(image, size[::-1], interpolation=method)


def spaced(rows: Ints, most: int) -> Ints:
    """At most this many of the rows, evenly spread."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def median(values: Any) -> Any:
    """Along the first axis. NumPy's own loads `numpy.ma`, which slows a short command down."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def fisher_z(correlations: Any) -> Any:
    """Fisher's transform, under which correlations are close to normal. It stays finite."""
    return np.arctanh(np.clip(correlations, -0.9999, 0.9999))
