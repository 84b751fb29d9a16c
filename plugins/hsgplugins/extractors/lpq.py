"""Ojansivu and Heikkilä, "Blur insensitive texture classification using local phase
quantization", 2008."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Ints
from hsgcore.errors import RecipeError
from hsgcore.options import Size
from hsgplugins.extractors._filters import Descriptor, correlation_matrix, in_pieces, without_offset

_CODES = 256
_MAX_CELLS = 1024
# A coefficient this small is zero but for rounding, which must not decide its sign.
_ROUNDING = 1e-4


@dataclass
class Lpq(Descriptor):
    """Local phase quantisation: histograms of the signs of four local Fourier coefficients."""

    window: Annotated[int, Field(ge=3, le=63, description="odd side, in pixels")] = 7
    grid: Annotated[Size, Field(description="COLUMNSxROWS of histograms")] = (4, 4)
    power: Annotated[
        float, Field(gt=0, le=1, description="applied to each code's share of its cell")
    ] = 0.5

    def __post_init__(self) -> None:
        if self.window % 2 == 0:
            raise RecipeError(f"lpq: window={self.window} must be odd")
        if self.grid[0] * self.grid[1] > _MAX_CELLS:
            raise RecipeError(f"lpq: the grid is limited to {_MAX_CELLS:,} cells")

    def transform(self, batch: Floats) -> Floats:
        return in_pieces(self._histograms, batch)

    def _codes(self, batch: Floats) -> Ints:
        row_sum, row_wave = _window_matrices(batch.shape[1], self.window)
        column_sum, column_wave = _window_matrices(batch.shape[2], self.window)
        batch = without_offset(batch)
        summed, waved = batch @ column_sum.T, batch @ column_wave.T
        coefficients = row_sum @ waved, row_wave @ summed, row_wave @ waved, row_wave.conj() @ waved
        codes = np.zeros(batch.shape, np.uint8)
        for bit, part in enumerate(part for c in coefficients for part in (c.real, c.imag)):
            codes |= (part >= -_ROUNDING).view(np.uint8) << bit
        return codes.astype(np.int64)

    def _histograms(self, batch: Floats) -> Floats:
        (count, height, width), (columns, rows) = batch.shape, self.grid
        cell = (np.arange(height) * rows // height)[:, None] * columns
        cell = cell + np.arange(width) * columns // width
        cell = cell + np.arange(count)[:, None, None] * rows * columns
        bins = (cell * _CODES + self._codes(batch)).ravel()
        counts = np.bincount(bins, minlength=count * rows * columns * _CODES).reshape(-1, _CODES)
        shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.float32)
        return shares.reshape(count, -1) ** self.power


@lru_cache(maxsize=8)
def _window_matrices(length: int, window: int) -> tuple[Floats, NDArray[np.complex64]]:
    """The window's sum, and its lowest non-zero frequency."""
    wave = np.exp(-2j * np.pi * (np.arange(window) - window // 2) / window)
    return (
        correlation_matrix(length, np.ones(window, np.float32)),
        correlation_matrix(length, wave.astype(np.complex64)),
    )


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("lpq", Lpq, api=1)
