"""Pooled magnitudes of Gabor wavelets (Lades et al. 1993)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import unit_rows
from hsgcore.contracts import Floats
from hsgcore.errors import RecipeError
from hsgcore.options import Several, Size
from hsgplugins.extractors._filters import (
    Descriptor,
    correlation_matrix,
    gaussian_taps,
    in_pieces,
    pooling_weights,
    without_offset,
)

_MAX_FEATURES = 2**18
# This share of the mean length keeps a featureless cell short.
_CELL_FLOOR = 0.1


@dataclass
class Gabor(Descriptor):
    """The strength of stripes of several widths and directions, pooled on a grid."""

    wavelengths: Annotated[
        Several[Annotated[float, Field(ge=2, le=256)]], Field(description="in pixels")
    ] = (3, 4.5, 7, 11)
    orientations: Annotated[int, Field(ge=1, le=32, description="spread over a half turn")] = 8
    sigma: Annotated[
        float, Field(ge=0.2, le=2, description="of a wavelet's envelope, in wavelengths")
    ] = 0.6
    grid: Annotated[Size, Field(description="COLUMNSxROWS of cells")] = (8, 8)
    pooling: Annotated[
        float, Field(ge=0.05, le=10, description="sigma of a cell's Gaussian weights, in cells")
    ] = 0.4
    floor: Annotated[
        float,
        Field(ge=0.001, le=1000, description="local contrast is evened out above this share"),
    ] = 0.3
    mirror: Annotated[
        bool, Field(description="average with the mirror image, and keep the left half")
    ] = False
    normalize: Annotated[
        Literal["band", "cell"],
        Field(description="what gets unit length; cell keeps an occluder's effect to its cells"),
    ] = "band"

    def __post_init__(self) -> None:
        if len(self.wavelengths) * self.orientations * self.grid[0] * self.grid[1] > _MAX_FEATURES:
            raise RecipeError(f"gabor is limited to {_MAX_FEATURES:,} features: use a smaller grid")

    def transform(self, batch: Floats) -> Floats:
        return in_pieces(self._features, batch)

    def _features(self, batch: Floats) -> Floats:
        # With the images in the middle, filtering either axis is one large matrix product.
        stack = np.ascontiguousarray(without_offset(batch).transpose(1, 0, 2))
        features = np.hstack([self._band(stack, wavelength) for wavelength in self.wavelengths])
        if self.normalize == "band":
            return features
        by_cell = features.reshape(len(batch), len(self.wavelengths) * self.orientations, -1)
        return _even_cells(by_cell).reshape(len(batch), -1)

    def _band(self, stack: Floats, wavelength: float) -> Floats:
        height, count, width = stack.shape
        columns, rows = self.grid
        sigma = self.sigma * wavelength
        bank = _bank(height, width, wavelength, self.orientations, sigma)
        magnitudes = _magnitudes(stack, bank)
        energy = np.sqrt(np.einsum("oynx,oynx->ynx", magnitudes, magnitudes) / self.orientations)
        energy += self.floor * energy.mean(axis=(0, 2), keepdims=True) + 1e-12
        magnitudes /= energy
        by_row = magnitudes.reshape(*magnitudes.shape[:2], -1)
        cells = _pooling(height, sigma, rows, self.pooling) @ by_row
        cells = cells.reshape(-1, energy.shape[2]) @ _pooling(width, sigma, columns, self.pooling).T
        cells = cells.reshape(self.orientations, rows, count, columns)
        if self.mirror:
            cells = cells + cells[-np.arange(self.orientations), :, :, ::-1]
            cells = cells[..., : (columns + 1) // 2]
        return unit_rows(cells.transpose(2, 0, 1, 3).reshape(count, -1))


def _even_cells(magnitudes: Floats) -> Floats:
    """Centre the roots of (n, wavelets, cells) in each cell, and scale cells to about one."""
    roots = np.sqrt(magnitudes)
    roots -= roots.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(roots, axis=1, keepdims=True)
    return roots / (lengths + _CELL_FLOOR * lengths.mean(axis=2, keepdims=True) + 1e-12)


class _Bank(NamedTuple):
    """A round envelope makes a wavelet separable. The last wavelet is the envelope alone."""

    across: Floats
    """(filters, width, 2 x samples), real and imaginary parts interleaved."""
    shared: list[int]
    """Each wavelet's filter in `across`. Mirror-image wavelets have the same one."""
    down: NDArray[np.complex64]
    """(orientations + 1, samples, height)"""
    means: Floats
    """(orientations, 1, 1): each wavelet's response to a flat image."""


def _magnitudes(stack: Floats, bank: _Bank) -> Floats:
    """(h, n, w) images to (orientations, sampled rows, n, sampled columns)."""
    height, count, width = stack.shape
    across = (stack.reshape(-1, width) @ bank.across).view(np.complex64)
    across = across.reshape(len(across), height, -1)
    responses = np.empty((*bank.down.shape[:2], across.shape[2]), np.complex64)
    for down, shared, response in zip(bank.down, bank.shared, responses, strict=True):
        np.matmul(down, across[shared], out=response)
    responses[:-1].real -= bank.means * responses[-1].real
    return np.abs(responses[:-1]).reshape(len(bank.means), responses.shape[1], count, -1)


@lru_cache(maxsize=64)
def _samples(length: int, sigma: float) -> NDArray[np.int64]:
    """Pixels placed alike from both ends. Magnitudes vary little within the envelope's sigma."""
    count = min(length, 2 * int(np.ceil(length / max(1.5 * sigma, 1) / 2)))
    half = ((np.arange((count + 1) // 2) + 0.5) * length / count).astype(np.int64)
    return np.array(sorted({*half, *(length - 1 - half)}))


@lru_cache(maxsize=32)
def _bank(height: int, width: int, wavelength: float, orientations: int, sigma: float) -> _Bank:
    angles = np.pi * np.arange(orientations) / orientations
    waves = np.append(2 * np.pi / wavelength * np.exp(1j * angles), 0).round(12)
    waves[waves.real < 0] *= -1  # A reversed wave has the same magnitudes.
    horizontal, shared = np.unique(waves.real, return_inverse=True)

    def matrices(length: int, frequencies: NDArray[np.float64]) -> NDArray[np.complex64]:
        kept = _samples(length, sigma)
        each = [correlation_matrix(length, gaussian_taps(sigma, f), kept) for f in frequencies]
        return np.array(each, np.complex64)

    across, down = matrices(width, horizontal), matrices(height, waves.imag)
    means = across[shared[:-1], 0].sum(axis=1).real * down[:-1, 0].sum(axis=1).real
    interleaved = np.ascontiguousarray(across.mT).view(np.float32)
    return _Bank(interleaved, shared.tolist(), down, means[:, None, None])


@lru_cache(maxsize=64)
def _pooling(length: int, sigma: float, cells: int, spread: float) -> Floats:
    """(cells, samples) weights, each row summing to one."""
    places = (_samples(length, sigma) + 0.5) * cells / length - 0.5
    return pooling_weights(places, cells, spread)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("gabor", Gabor, api=1)
