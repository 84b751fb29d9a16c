"""A grid of histograms of edge and ridge directions, for the `elastic` matcher."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import resized
from hsgcore.contracts import Floats, Form
from hsgcore.options import Size
from hsgplugins.extractors._filters import blurred, cell_weights, in_pieces, without_offset

_EDGE_BINS = 8
_RIDGE_BINS = 4
_CHANNELS = _EDGE_BINS + _RIDGE_BINS
_NOISE_SIGMA = 0.7
_SHADING_SIGMA = 1.4
_CONTRAST_SIGMA = 2.5
# This share of the image's mean contrast keeps noise from being raised to full strength.
_CONTRAST_FLOOR = 0.3
_POOLING = 0.5
# A response this small is rounding noise, which the cube root would blow up.
_ROUNDING = 1e-3


@dataclass
class Edges:
    """Histograms of edge and ridge directions in small cells, as a set of grid rows."""

    size: Annotated[Size, Field(description="WIDTHxHEIGHT to which images are scaled")] = (80, 96)
    grid: Annotated[Size, Field(description="COLUMNSxROWS of cells, 12 numbers each")] = (16, 24)
    shading: Annotated[
        float, Field(ge=0, le=1, description="share of the smooth shading that is kept")
    ] = 0.17

    takes: ClassVar[Form] = "image"
    gives: ClassVar[Form] = "set"
    stateless: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if min(self.size) < 2 or self.grid[0] > self.size[0] or self.grid[1] > self.size[1]:
            raise ValueError(
                "size must be at least 2x2, and have a pixel for each cell of the grid"
            )

    @property
    def input_size(self) -> tuple[int, int]:
        return self.size[1], self.size[0]

    def transform(self, batch: Floats) -> Floats:
        """(n, h, w) images to (n, rows, columns * 12)."""
        return in_pieces(self._histograms, resized(batch, self.input_size))

    def _histograms(self, batch: Floats) -> Floats:
        (count, height, width), (columns, rows) = batch.shape, self.grid
        batch = without_offset(batch)
        detail = batch - (1 - self.shading) * blurred(batch, _SHADING_SIGMA)
        responses = _derivatives(blurred(detail, _NOISE_SIGMA))
        votes = _bins() @ responses.reshape(len(responses), -1)
        np.maximum(votes, 0, out=votes)
        cells = cell_weights(height, rows, _POOLING) @ votes.reshape(-1, height, width)
        cells = cells.reshape(-1, width) @ cell_weights(width, columns, _POOLING).T
        cells = np.cbrt(np.maximum(cells - _ROUNDING, 0)).reshape(_CHANNELS, count, rows, columns)
        return np.moveaxis(cells, 0, -1).reshape(count, rows, -1)


def _derivatives(batch: Floats) -> Floats:
    """(5, n, h, w): the gradient's x, y and length, then the Hessian's two directional parts.

    Each is divided by its local strength, so that a shadow's edge does not drown its surroundings.
    """
    dy, dx = np.gradient(batch, axis=(1, 2))
    dxy, dxx = np.gradient(dx, axis=(1, 2))
    upright, diagonal = dxx - np.gradient(dy, axis=1), 2 * dxy
    slope = np.sqrt(dx * dx + dy * dy)
    derivatives = np.stack([dx, dy, slope, upright, diagonal])
    derivatives[:3] /= _local_strength(slope)
    derivatives[3:] /= _local_strength(np.sqrt(upright * upright + diagonal * diagonal))
    return derivatives


def _local_strength(magnitudes: Floats) -> Floats:
    floor = _CONTRAST_FLOOR * magnitudes.mean(axis=(1, 2), keepdims=True) + 1e-12
    return blurred(magnitudes, _CONTRAST_SIGMA) + floor


@lru_cache(maxsize=1)
def _bins() -> Floats:
    """(12, 5): each bin's response to the derivatives, before negative values are cut off.

    An edge counts for the two bins nearest its direction. A ridge turns half as fast as its bin.
    """
    weights = np.zeros((_CHANNELS, 5), np.float32)
    edges, ridges = weights[:_EDGE_BINS], weights[_EDGE_BINS:]
    angles = np.linspace(0, 2 * np.pi, _EDGE_BINS, endpoint=False)
    cut_off = np.cos(angles[1])
    edges[:, 0], edges[:, 1], edges[:, 2] = np.cos(angles), np.sin(angles), -cut_off
    edges /= 1 - cut_off
    angles = np.linspace(0, 2 * np.pi, _RIDGE_BINS, endpoint=False)
    ridges[:, 3], ridges[:, 4] = np.cos(angles), np.sin(angles)
    return weights


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("edges", Edges, api=1)
