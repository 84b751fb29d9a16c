"""The layouts in which MATLAB files hold face sets."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore.errors import InputError
from hsgcore.sources.pixels import value_range

_MOST_OBLONG = 2.5
"""The greatest ratio of sides that is taken for a picture of a face without further evidence."""


def as_samples_first(data: NDArray[Any], count: int | None) -> NDArray[Any]:
    """`data` with a sample along its first axis. `count` is the number of identities, if any."""
    if data.dtype.kind not in "buif" or not data.size:
        return data
    if data.ndim == 2:
        return _unflattened(data)
    value_range(data)  # NaN is refused before it can decide the layout.
    if _is_counted_last(data, count):
        return np.ascontiguousarray(np.moveaxis(data, -1, 0))
    return data


def _is_counted_last(data: NDArray[Any], count: int | None) -> bool:
    """MATLAB users stack images as height x width x count; SciPy's users put the count first."""
    if data.ndim != 3:
        return data.ndim == 4 and data.shape[2] in (1, 3, 4)
    first, middle, last = data.shape
    if (first == count) != (last == count):
        return last == count
    if last in (3, 4) and count is None:  # It may be one colour image, which is refused later.
        return False
    leading_fit, trailing_fit = (
        max(side, middle) <= _MOST_OBLONG * min(side, middle) for side in (first, last)
    )
    if leading_fit != trailing_fit:
        return leading_fit
    # The middle axis lies within the images, and their other axis is about as smooth as it is.
    corner = data[:128, :128, :128].astype(np.float64)
    corner /= np.abs(corner).max() or 1
    if min(corner.shape) > 1:
        steps = np.log([_roughness(corner, axis) + 1e-12 for axis in range(3)])
        first_gap, last_gap = abs(steps[0] - steps[1]), abs(steps[2] - steps[1])
        if abs(first_gap - last_gap) > math.log(1.5):
            return bool(last_gap > first_gap)
    raise InputError(
        f"a {first}x{middle}x{last} array could hold {first} images or {last}. "
        "Save it as height x width x 1 x count"
    )


def _unflattened(rows: NDArray[Any]) -> NDArray[Any]:
    """Face sets in `fea` form hold square grey images column by column; other rows are vectors."""
    side = math.isqrt(rows.shape[1])
    if side < 16 or side**2 != rows.shape[1]:
        return rows
    if not (rows.min() >= 0 and 1 < rows.max() <= 255) or (rows % 1).any():
        return rows
    images = rows.reshape(-1, side, side).transpose(0, 2, 1)
    # Neighbouring pixels are alike along both axes; the entries of a quantised embedding are not.
    some = images[:: -(-len(images) // 64)].astype(np.float32)
    is_smooth = max(_roughness(some, 1), _roughness(some, 2)) < some.var(axis=(1, 2)).mean()
    return np.ascontiguousarray(images, np.uint8) if is_smooth else rows


def _roughness(values: NDArray[Any], axis: int) -> float:
    return float(np.square(np.diff(values, axis=axis)).mean())
