"""Separable filters as matrices: on face-sized images a matrix product beats a convolution."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Floats, Form, Ints

_PIXELS_AT_ONCE = 2**16


class ImageFilter:
    """Images to images, one at a time."""

    takes: ClassVar[Form] = "image"
    gives: ClassVar[Form] = "image"
    stateless: ClassVar[bool] = True


class Descriptor:
    """Images to vectors, one at a time."""

    takes: ClassVar[Form] = "image"
    gives: ClassVar[Form] = "vector"
    stateless: ClassVar[bool] = True


def in_pieces(transform: Callable[[Floats], Floats], batch: Floats) -> Floats:
    """Transform a few images at a time, so that the intermediate arrays stay in the cache."""
    step = max(1, _PIXELS_AT_ONCE // (batch.shape[1] * batch.shape[2]))
    return np.concatenate([transform(batch[at : at + step]) for at in range(0, len(batch), step)])


def without_offset(batch: Floats) -> Floats:
    """Less one pixel's level, so that a flat frame filters to zero and not to rounding noise."""
    return batch - batch[:, :1, :1]


def correlation_matrix(length: int, taps: NDArray[Any], at: Ints | None = None) -> NDArray[Any]:
    """Each row centres an odd number of `taps` on one sample: on all in turn, or on those `at`.

    The signal is mirrored at its ends.
    """
    centres = np.arange(length) if at is None else at
    # A mirrored signal repeats after twice its length.
    places = (centres[:, None] + np.arange(len(taps)) - len(taps) // 2) % (2 * length)
    samples = np.minimum(places, 2 * length - 1 - places)
    matrix = np.zeros((len(centres), length), taps.dtype)
    np.add.at(matrix, (np.arange(len(centres))[:, None], samples), np.tile(taps, (len(centres), 1)))
    return matrix


def gaussian_taps(sigma: float, frequency: float = 0) -> NDArray[np.complex128]:
    """A Gaussian that sums to one, times a wave of `frequency` radians a pixel."""
    reach = int(4 * sigma + 0.5)
    offsets = np.arange(-reach, reach + 1)
    envelope = np.exp(-0.5 * (offsets / sigma) ** 2) if reach else np.ones(1)
    return envelope / envelope.sum() * np.exp(1j * frequency * offsets)


@lru_cache(maxsize=32)
def _blur_matrix(length: int, sigma: float) -> Floats:
    return correlation_matrix(length, gaussian_taps(sigma).real).astype(np.float32)


def blurred(batch: Floats, sigma: float) -> Floats:
    if not sigma:
        return batch
    return _blur_matrix(batch.shape[1], sigma) @ batch @ _blur_matrix(batch.shape[2], sigma).T


def pooling_weights(places: NDArray[np.float64], cells: int, spread: float) -> Floats:
    """(cells, places) Gaussian weights, each row summing to one. Lengths are in cells."""
    exponents = 0.5 * ((places - np.arange(cells)[:, None]) / spread) ** 2
    weights = np.exp(exponents.min(axis=1, keepdims=True) - exponents)
    weights[weights < 1e-9] = 0  # Subnormal numbers would slow the product down.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@lru_cache(maxsize=32)
def cell_weights(length: int, cells: int, spread: float) -> Floats:
    """`pooling_weights` for every pixel of a side."""
    return pooling_weights((np.arange(length) + 0.5) * cells / length - 0.5, cells, spread)
