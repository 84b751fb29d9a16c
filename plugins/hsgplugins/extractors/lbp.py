"""Local binary patterns: Ahonen, Hadid and Pietikäinen, IEEE TPAMI 28(12), 2006."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import floor
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import resized
from hsgcore.contracts import Floats, Form, Ints
from hsgcore.options import Several, Size

Doubles = NDArray[np.float64]

NEIGHBOURS = 8
BINS = NEIGHBOURS * (NEIGHBOURS - 1) + 3
_PIXELS_IN_CACHE = 16_384


def _uniform_labels() -> NDArray[np.uint8]:
    """Each code's bin: one for every circular run of ones, and the last for all other codes."""
    labels = np.full(256, BINS - 1, np.uint8)
    labels[0], labels[255] = 0, BINS - 2
    for length in range(1, NEIGHBOURS):
        for start in range(NEIGHBOURS):
            code = sum(1 << (start + step) % NEIGHBOURS for step in range(length))
            labels[code] = 1 + (length - 1) * NEIGHBOURS + -start % NEIGHBOURS
    return labels


_LABELS = _uniform_labels()
_ANGLES = 2 * np.pi * np.arange(NEIGHBOURS) / NEIGHBOURS
_CIRCLE = np.stack([-np.sin(_ANGLES), np.cos(_ANGLES)])


@lru_cache(maxsize=64)
def _weights(length: int, offset: float) -> tuple[Doubles, Doubles]:
    # Rounding settles ties, so this is scikit-image's arithmetic, operation for operation.
    fraction = np.mod(np.arange(length) + offset, 1, dtype=np.float64)[:, None, None]
    return 1 - fraction, fraction


def _sampled(padded: Doubles, offset: float, margin: int) -> Doubles:
    """Interpolate `offset` further along the first axis, and drop that axis's margins."""
    length = len(padded) - 2 * margin
    start = margin + floor(offset)
    before = padded[start : start + length]
    if offset.is_integer():
        return before
    near, far = _weights(length, offset)
    return near * before + far * padded[start + 1 : start + 1 + length]


def patterns(images: Floats, radius: int) -> NDArray[np.uint8]:
    """scikit-image's `local_binary_pattern(image, 8, radius, "nri_uniform")` of (n, h, w)."""
    count, height, width = images.shape
    padded = np.zeros((count, height + 2 * radius, width + 2 * radius))
    centres = padded[:, radius:-radius, radius:-radius]
    centres[...] = images
    downs, rights = (radius * _CIRCLE).round(5).tolist()
    shifted = {x: _sampled(padded.swapaxes(0, 2), x, radius).swapaxes(0, 2) for x in set(rights)}
    codes = np.zeros(images.shape, np.uint8)
    for down, right in zip(downs[::-1], rights[::-1], strict=True):
        neighbours = _sampled(shifted[right].swapaxes(0, 1), down, radius).swapaxes(0, 1)
        codes += codes  # A left shift, which NumPy does more slowly.
        codes += (neighbours >= centres).view(np.uint8)
    return _LABELS.take(codes)


@lru_cache(maxsize=8)
def _layout(height: int, width: int, columns: int, rows: int) -> tuple[Ints, Floats]:
    """Each pixel's first bin, for as many images as suit the cache, and each bin's cell area."""
    cells = np.add.outer(
        np.arange(height) * rows // height * columns, np.arange(width) * columns // width
    )
    areas = np.maximum(np.bincount(cells.ravel(), minlength=rows * columns), 1)
    images = np.arange(max(1, _PIXELS_IN_CACHE // cells.size))[:, None, None]
    return (cells + len(areas) * images) * BINS, areas.repeat(BINS).astype(np.float32)


@dataclass
class Lbp:
    """Histograms of uniform local binary patterns, in a grid of cells, at several radii."""

    radii: Annotated[
        Several[Annotated[int, Field(ge=1, le=64)]],
        Field(description="distances to the 8 neighbours, in pixels"),
    ] = (1, 2)
    grid: Annotated[Size, Field(description="cells, as COLUMNSxROWS")] = (7, 7)
    size: Annotated[Size | None, Field(description="WIDTHxHEIGHT; the gallery's if unset")] = None
    root: Annotated[
        bool, Field(description="take square roots, which suits l2 and cosine; not for chi2")
    ] = False

    takes: ClassVar[Form] = "image"
    gives: ClassVar[Form] = "vector"
    stateless: ClassVar[bool] = True

    @property
    def input_size(self) -> tuple[int, int] | None:
        return (self.size[1], self.size[0]) if self.size else None

    def transform(self, batch: Floats) -> Floats:
        if self.input_size:
            batch = resized(batch, self.input_size)
        count, height, width = batch.shape
        first_bins, areas = _layout(height, width, *self.grid)
        step, bins = len(first_bins), len(areas)
        counts = np.empty((count, len(self.radii), bins), np.float32)
        for start in range(0, count, step):
            images = batch[start : start + step]
            for index, radius in enumerate(self.radii):
                places = first_bins[: len(images)] + patterns(images, radius)
                found = np.bincount(places.ravel(), minlength=len(images) * bins)
                counts[start : start + step, index] = found.reshape(-1, bins)
        counts /= areas
        shares = counts.reshape(count, len(self.radii) * bins)
        return np.sqrt(shares, out=shares) if self.root else shares


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("lbp", Lbp, api=1)
