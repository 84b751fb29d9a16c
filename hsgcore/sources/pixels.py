"""Bringing any depth and channel layout to 8-bit grey or RGB."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hsgcore.contracts import Pixels
from hsgcore.errors import InputError

_OVERSHOOT = 0.1
"""How far resampling may have pushed floats out of their range, as a share of it."""


def value_range(values: NDArray[Any]) -> tuple[float, float]:
    """The least and greatest value, which must be finite. It needs no temporary array."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if not np.isfinite([low, high]).all():
        raise InputError("the values include NaN or infinity")
    return low, high


def eight_bit(values: NDArray[Any]) -> Pixels:
    """Scale whole numbers of up to 16 bits, or floats from 0 to 1 or 0 to 255, to uint8."""
    if values.dtype == np.uint8:
        return values
    if values.dtype == bool:
        return values * np.uint8(255)
    low, high = value_range(values)
    if values.dtype.kind == "f":
        white = 1 if high <= 1 + _OVERSHOOT else 255
        # A peak just above 1 is far likelier to be badly scaled than a black frame.
        unclear = white == 255 and high < 4 and not high.is_integer()
        if low >= -_OVERSHOOT * white and high <= (1 + _OVERSHOOT) * white and not unclear:
            scaled = np.multiply(values, 255 / white, dtype=np.float32)
            return np.rint(scaled, out=scaled).clip(0, 255, out=scaled).astype(np.uint8)
    elif low >= 0 and high < 2**16:
        return (values >> (_bit_depth(values, int(high)) - 8)).astype(np.uint8)
    raise InputError(
        f"pixel values run from {values.min():g} to {values.max():g}: give floats from 0 to 1 "
        "or 0 to 255, or whole numbers from 0 to 65535"
    )


def _bit_depth(values: NDArray[Any], peak: int) -> int:
    """Sensors store 10, 12 or 14 bits in 16 and do not say so; the brightest pixel tells."""
    if peak < 256:
        return 8
    # A dark picture widened from 8 bits is told by its steps instead.
    for depth, step in ((16, 257), (16, 256), (12, 16)):
        if peak < 2**depth and peak % step == 0 and not (values % step).any():
            return depth
    return next(depth for depth in (10, 12, 14, 16) if peak < 2**depth)


def plain_channels(image: Pixels) -> Pixels:
    """One image with its alpha laid over white, and as grey if its channels are equal."""
    if image.ndim == 2:
        return image
    if image.shape[2] == 4:
        image, alpha = image[..., :3], image[..., 3]
        if alpha.min() != alpha.max():  # An even alpha, often all zero, outlines nothing.
            white = Image.new("RGB", alpha.shape[::-1], "white")
            white.paste(Image.fromarray(image), mask=Image.fromarray(alpha))
            image = np.asarray(white)
    # A sparse look settles nearly every colour photo.
    grey = all((part == part[..., :1]).all() for part in (image[::16, ::16], image))
    return np.ascontiguousarray(image[..., 0] if grey else image)


def to_grey(image: Pixels) -> Pixels:
    """The ITU-R 601 luma of an RGB image. Grey, or equal channels, keep their levels."""
    if image.ndim == 2:
        return image
    import cv2

    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


def content_digest(array: NDArray[Any]) -> bytes:
    """SHA-256 of an image or vector, the same under any name or lossless format."""
    if array.ndim == 3:
        array = plain_channels(array)
    array = _little_endian(array)
    digest = hashlib.sha256(_digest_prefix(array.dtype, array.shape))
    digest.update(array.data)
    return digest.digest()


def vector_digests(vectors: NDArray[Any]) -> list[bytes]:
    """The `content_digest` of each row of an (n, d) array, several times as fast."""
    vectors = _little_endian(vectors)
    prefix = _digest_prefix(vectors.dtype, vectors.shape[1:])
    return [hashlib.sha256(prefix + row.tobytes()).digest() for row in vectors]


# Galleries store digests, so they must not vary with the machine or the release.
def _little_endian(array: NDArray[Any]) -> NDArray[Any]:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def _digest_prefix(dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    return f"{dtype.str} {'x'.join(map(str, shape))} ".encode()
