"""The geometry of crops: cutting out a region, and aligning a face by its landmarks.

A transform is a (2, 3) matrix from a photo's pixels to a crop's. A pixel's centre has whole
coordinates, as in OpenCV.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hsgcore.arrays import resized
from hsgcore.contracts import Pixels

Transform = NDArray[np.float64]

_LEAST_DIRECT_SCALE = 2 / 3
"""Below this scale, bilinear sampling would skip pixels and alias."""


class Region(NamedTuple):
    """A rectangle in fractions of a pixel, or of a frame."""

    left: float
    top: float
    width: float
    height: float


def cut(image: Pixels, region: Region, size: tuple[int, int], tilt: float = 0) -> Pixels:
    """A region, turned clockwise about its centre by `tilt` radians, at (height, width).

    The image's edge is repeated where the region passes it.
    """
    import cv2

    # Sampling a few times finer and then averaging keeps a large face from aliasing.
    oversampling = min(max(math.ceil(region.width / size[1] - 0.25), 1), 8)
    pixels, extent = np.array(size[::-1]) * oversampling, np.array(region[2:])
    turn = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])
    linear = turn * (extent / pixels)
    centre = np.array(region[:2]) + (extent - 1) / 2
    to_image = np.column_stack([linear, centre - linear @ (pixels - 1) / 2])
    sampled = cv2.warpAffine(
        image,
        to_image,
        (size[1] * oversampling, size[0] * oversampling),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return resized([sampled], size)[0]


def align(
    image: Pixels, landmarks: ArrayLike, template: ArrayLike, size: tuple[int, int]
) -> Pixels:
    """The crop of (height, width) in which the landmarks lie closest to the template's points."""
    return warp(image, similarity_transform(landmarks, template), size)


def similarity_transform(points: ArrayLike, targets: ArrayLike) -> Transform:
    """The least-squares rotation, scaling and shift from (n, 2) points to targets."""
    source, target = np.dot(points, [1, 1j]), np.dot(targets, [1, 1j])
    centred = source - source.mean()
    spread = np.vdot(centred, centred).real
    # As a complex number, a rotation with scaling is one factor.
    factor = (np.vdot(centred, target) / spread if spread else 0) or 1
    shift = target.mean() - factor * source.mean()
    return np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    )


def inverse(transform: Transform) -> Transform:
    return np.linalg.inv(np.vstack([transform, [0, 0, 1]]))[:2].astype(np.float64)


def transformed_points(transform: Transform, points: ArrayLike) -> NDArray[Any]:
    return np.asarray(points) @ transform[:, :2].T + transform[:, 2]


def warp(image: Pixels, transform: Transform, size: tuple[int, int]) -> Pixels:
    """Apply a similarity transform, giving (height, width). Past the image's edge is black."""
    import cv2

    scale = math.hypot(*transform[0, :2])
    if scale < _LEAST_DIRECT_SCALE:
        image, transform = _shrunk_part(
            image, transform, size, math.ceil(_LEAST_DIRECT_SCALE / scale)
        )
    return np.asarray(cv2.warpAffine(image, transform, size[::-1], flags=cv2.INTER_LINEAR))


def _shrunk_part(
    image: Pixels, transform: Transform, size: tuple[int, int], step: int
) -> tuple[Pixels, Transform]:
    """The part of the image that a crop shows, averaged in blocks, and the transform from it."""
    import cv2

    height, width = size
    corners = transformed_points(inverse(transform), [(0, 0), (width, 0), (0, height), size[::-1]])
    start = np.maximum(corners.min(axis=0) - 2 * step, 0).astype(int)
    end = np.minimum(corners.max(axis=0) + 2 * step, image.shape[1::-1]).astype(int)
    columns, rows = (end - start) // step
    if min(columns, rows) < 1:
        return image, transform
    part = image[start[1] :, start[0] :][: rows * step, : columns * step]
    shrunk = cv2.resize(part, (columns, rows), interpolation=cv2.INTER_AREA)
    origin = transformed_points(transform, start + (step - 1) / 2)
    return np.asarray(shrunk), np.column_stack([transform[:, :2] * step, origin])
