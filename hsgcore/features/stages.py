"""Calling extractors and groupers, and holding them to their contracts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hsgcore._util.threads import batches, parallel_map
from hsgcore.contracts import Features, Floats, Ints
from hsgcore.errors import PluginError
from hsgcore.recipe.adapters import name_of

VALUES_AT_ONCE = 2**19
"""How many numbers a batch may hold and still stay in the processor's cache."""
_AXES = {"image": (3, 4), "vector": (2,), "set": (3,), None: (2, 3, 4)}


def fit_stage(extractor: Any, batch: Floats, labels: Ints, seed: int) -> None:
    extractor.fit(batch, labels if getattr(extractor, "uses_identities", False) else None, seed)


def transformed(extractor: Any, batch: Floats) -> Floats:
    result = np.asarray(extractor.transform(batch), np.float32)
    if result.ndim not in _AXES[extractor.gives] or len(result) != len(batch) or not result.size:
        raise PluginError(
            f"the extractor {name_of(extractor)} turned a batch of shape {batch.shape} into "
            f"{result.shape}, which is not one {extractor.gives or 'item'} for each"
        )
    if not np.isfinite(result).all():
        raise PluginError(f"the extractor {name_of(extractor)} gave NaN or infinity")
    return result


def in_batches(
    work: Callable[[slice], Sequence[Floats]], total: int, step: int, least: int = 16
) -> Features:
    """Do `work` batch by batch on all cores, straight into whole arrays."""
    slices = batches(total, step, least)
    if len(slices) == 1:
        return tuple(work(slices[0]))
    wholes: list[Floats] = []
    for some, pieces in zip(slices, parallel_map(work, slices), strict=True):
        wholes = wholes or [np.empty((total, *piece.shape[1:]), np.float32) for piece in pieces]
        for whole, piece in zip(wholes, pieces, strict=True):
            whole[some] = piece
    return tuple(wholes)


def uses_features(grouper: Any) -> bool:
    return getattr(grouper, "uses_features", True)


def partitioned(grouper: Any, features: Floats, sizes: Ints, seed: int) -> Ints:
    """The order of each of (b, n, ...) sets. A descriptor set stands in as its mean row."""
    vectors = features.mean(axis=2) if features.ndim == 4 else features
    order = np.asarray(grouper.partition(vectors, sizes, seed))
    if (
        order.shape != features.shape[:2]
        or order.dtype.kind not in "iu"
        or (np.sort(order) != np.arange(order.shape[1])).any()
    ):
        raise PluginError(f"the grouper {type(grouper).__name__} did not place each image once")
    return order.astype(np.int64, copy=False)
