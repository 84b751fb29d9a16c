"""Checking the arrays that programs and array files hand over."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hsgcore.contracts import Floats, Pixels
from hsgcore.errors import InputError, UnusableImage
from hsgcore.sources.pillow_images import from_pillow
from hsgcore.sources.pixels import eight_bit, plain_channels, value_range
from hsgcore.sources.samples import ArraySamples, Batch, Source, clean_identity

_EXPECTED = "give images as (n, height, width) or (n, height, width, 3) RGB, or vectors as (n, d)"
_LONGEST_VECTOR = 1e18
"""Its square, and sums of a few hundred such squares, still fit in float32."""


def as_batch(data: Any) -> Batch:
    """uint8 images, stacked if they are alike in shape, or (n, d) float32 vectors.

    Clean uint8 images and contiguous float32 vectors are returned without a copy.
    """
    if isinstance(data, Image.Image):
        raise InputError("this is one image: put it in a list")
    if isinstance(data, str | bytes | os.PathLike) or not isinstance(data, Iterable):
        raise InputError(f"expected arrays, not {type(data).__name__}: {_EXPECTED}")
    if hasattr(data, "toarray"):
        raise InputError("sparse matrices are not supported: pass .toarray()")
    if hasattr(data, "__array__"):
        data = np.asarray(data)
        if data.dtype != object or data.ndim != 1:
            return _from_array(_numbers(data))
    items = [_item(each) for each in data]
    if not items:
        return []
    if len({(item.shape, item.dtype) for item in items}) == 1:
        return _from_array(np.stack(items))
    if all(item.ndim > 1 for item in items):
        return [_images(item[None])[0] for item in items]
    if len({item.shape for item in items}) > 1:
        raise InputError("vectors must all have one length, and cannot be mixed with images")
    return _from_array(np.stack(items))


def array_source(
    data: Any, identities: Any = None, name: str = "array", paths: NDArray[np.str_] | None = None
) -> Source:
    """A source over arrays in memory. Its samples are called `name#0` and so on, or by `paths`."""
    try:
        batch = as_batch(data)
        count = len(batch)
        names = [None] * count if identities is None else clean_identities(identities, count)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    samples = ArraySamples(name, batch, range(count), names, paths)
    return Source(name, samples, holds_vectors=isinstance(batch, np.ndarray) and batch.ndim == 2)


def _item(item: Any) -> NDArray[Any]:
    if not isinstance(item, Image.Image):
        return _numbers(item)
    try:
        return from_pillow(item)
    except OSError as error:  # Pillow decodes a file only now.
        raise UnusableImage(f"damaged or truncated image: {error}") from None


def _numbers(data: Any) -> NDArray[Any]:
    try:
        array = np.asarray(data)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(f"the data is not a regular array of numbers: {_EXPECTED}") from None
    if array.dtype.kind not in "buif":
        found = "text" if array.dtype.kind in "SU" else array.dtype
        raise InputError(f"expected real numbers, not {found}: {_EXPECTED}")
    return array


def _from_array(array: NDArray[Any]) -> Batch:
    if array.ndim == 2 and array.shape[1]:
        return _vectors(array)
    if array.ndim == 3 and array.shape[2] in (3, 4) and array.shape[1] > 16:
        raise InputError(f"the shape {array.shape} is that of one colour image: put it in a list")
    return _images(array)


def _vectors(array: NDArray[Any]) -> Floats:
    low, high = value_range(array)
    if (peak := max(-low, high)) * array.shape[1] ** 0.5 > _LONGEST_VECTOR:
        raise InputError(f"values as large as {peak:g} overflow float32 products: scale them down")
    return np.ascontiguousarray(array, np.float32)


def _images(array: NDArray[Any]) -> Pixels | list[Pixels]:
    channels = array.shape[3] if array.ndim == 4 else 1
    if array.ndim not in (3, 4) or channels not in (1, 3, 4) or 0 in array.shape[1:]:
        raise InputError(f"the shape {array.shape} is not understood: {_EXPECTED}")
    if channels == 4:
        with_alpha = np.concatenate([eight_bit(array[..., :3]), eight_bit(array[..., 3:])], axis=3)
        images = [plain_channels(image) for image in with_alpha]
        return np.stack(images) if len({image.shape for image in images}) == 1 else images
    return eight_bit(array[..., 0] if array.ndim == 4 and channels == 1 else array)


def clean_identities(identities: Any, count: int) -> list[str]:
    """A name for each of `count` rows. Equal names share one string."""
    if isinstance(identities, str | bytes) or not isinstance(identities, Iterable):
        raise InputError("identities must be a sequence, with one for each image or vector")
    # As objects, so that one float among them cannot round an 18-digit number.
    values = np.asarray(identities if hasattr(identities, "__array__") else [*identities], object)
    if values.size != count or max(values.shape, default=1) != count:
        found = len(values) if values.ndim == 1 else f"a {values.shape} array of"
        raise InputError(f"there are {count} images or vectors, but {found} identities")
    given = values.ravel().tolist()
    try:
        names = {value: _identity(value) for value in dict.fromkeys(given)}
        cleaned = list(map(names.__getitem__, given))
    except TypeError:  # MATLAB's cells each hold an array, which cannot be a key.
        cleaned = list(map(_identity, given))
    if "" in cleaned:
        raise InputError(f"row {cleaned.index('')} has no identity")
    return cleaned


def _identity(value: Any) -> str:
    """Empty where there is none."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.item() if value.size == 1 else None
    if isinstance(value, bytes):
        value = os.fsdecode(value)
    if isinstance(value, float):
        if np.isnan(value):
            return ""
        if abs(value) > 2**53:
            raise InputError(f"identity {value:g} has lost digits: store it as text")
        if value.is_integer():
            value = int(value)
    return "" if value is None else clean_identity(str(value))
