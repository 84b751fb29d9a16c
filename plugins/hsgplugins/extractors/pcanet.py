"""PCANet: Chan, Jia, Gao, Lu, Zeng and Ma, IEEE Transactions on Image Processing 24(12), 2015."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import resized, unit_rows
from hsgcore.contracts import Floats, Form, Ints, State
from hsgcore.options import Size
from hsgplugins.extractors._learned import sample

# A large gallery gets fewer features, so that together they stay near 300 MB.
_GALLERY_VALUES = 75_000_000
_LEAST_SHORTENED = 8192
_MAX_BINS = 2**22
_MAX_PATCH_VALUES = 2**26
# A response this small is zero but for rounding, which must not decide its sign.
_ROUNDING = 1e-6


@dataclass
class Pcanet:
    """Two stages of PCA filters, then block histograms of the responses' signs."""

    size: Annotated[Size, Field(description="WIDTHxHEIGHT to which images are scaled")] = (80, 96)
    filters: Annotated[int, Field(ge=1, le=8, description="in each stage")] = 8
    patch: Annotated[int, Field(ge=3, le=15, description="a filter's odd side, in pixels")] = 5
    block: Annotated[Size, Field(description="WIDTHxHEIGHT of a histogram's block")] = (6, 8)
    features: Annotated[
        int | None, Field(ge=16, description="most features to hash the bins into; none keeps all")
    ] = 32768
    images: Annotated[int, Field(ge=1, description="most images to learn the filters from")] = 100

    takes: ClassVar[Form] = "image"
    gives: ClassVar[Form] = "vector"
    stateless: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.patch % 2 == 0:
            raise ValueError(f"patch={self.patch} must be odd")
        patch_values = self.size[0] * self.size[1] * self.filters * self.patch**2
        if max(self._bins, self.features or 0) > _MAX_BINS or patch_values > _MAX_PATCH_VALUES:
            raise ValueError("this needs too much memory: use a smaller size or larger blocks")

    @property
    def input_size(self) -> tuple[int, int]:
        return self.size[1], self.size[0]

    @property
    def _bins(self) -> int:
        blocks = int(_block_numbers(self.size, self.block)[-1]) + 1
        return self.filters * blocks << self.filters

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        images = resized(batch[sample(len(batch), self.images, seed)], self.input_size)[:, None]
        first = self._principal_filters(iter(images))
        second = self._principal_filters(self._filtered(image, first) for image in images)
        self._first, self._second = first, second
        affordable = max(_GALLERY_VALUES // len(batch), _LEAST_SHORTENED)
        self._length = min(self.features, affordable) if self.features else self._bins

    def state(self) -> State:
        return {"first": self._first, "second": self._second, "length": np.array([self._length])}

    def restore(self, state: State) -> None:
        self._first, self._second = state["first"], state["second"]
        self._length = int(state["length"][0])

    def transform(self, batch: Floats) -> Floats:
        images = resized(batch, self.input_size)
        return unit_rows(np.array([self._histograms(image) for image in images], np.float32))

    def _patches(self, maps: Floats) -> Floats:
        """(k, h, w) maps to (patch², k * h * w). The edges are mirrored."""
        reach = self.patch // 2
        padded = np.pad(maps, ((0, 0), (reach, reach), (reach, reach)), "symmetric")
        shifted = np.lib.stride_tricks.sliding_window_view(padded, maps.shape[1:], axis=(1, 2))
        return shifted.transpose(1, 2, 0, 3, 4).reshape(self.patch**2, -1)

    def _principal_filters(self, each_images_maps: Iterator[Floats]) -> Floats:
        """(filters, patch²): the strongest axes of the patches, each less its own mean."""
        scatter = np.zeros((self.patch**2, self.patch**2))
        for maps in each_images_maps:
            patches = self._patches(maps)
            patches = patches - patches.mean(axis=0)
            scatter += patches @ patches.T
        axes = np.linalg.eigh(scatter)[1].T[::-1][: self.filters]
        return (axes - axes.mean(axis=1, keepdims=True)).astype(np.float32)

    def _filtered(self, maps: Floats, filters: Floats) -> Floats:
        """(k, h, w) maps to (filters * k, h, w)."""
        return (filters @ self._patches(maps)).reshape(-1, *maps.shape[1:])

    def _histograms(self, image: Floats) -> Floats:
        """The square roots of the counts, by first-stage map, block and code."""
        maps = self._filtered(image[None], self._first)
        signs = self._filtered(maps, self._second).reshape(self.filters, len(maps), -1) > _ROUNDING
        codes = np.zeros(signs.shape[1:], np.uint8)
        for bit, is_positive in enumerate(signs):
            codes |= is_positive.view(np.uint8) << bit
        blocks = _block_numbers(self.size, self.block)
        histograms = np.arange(len(maps))[:, None] * (blocks[-1] + 1) + blocks
        bins = ((histograms << self.filters) + codes).ravel()
        counts = np.bincount(bins, minlength=self._bins)
        if self.features is None:
            return np.sqrt(counts, dtype=np.float32)
        # Each of a bin's c pixels adds 1 / sqrt(c), so the many empty bins are never visited.
        targets, directions = _hashing(self._bins, self._length)
        shares = directions[bins] / np.sqrt(counts[bins], dtype=np.float32)
        return np.bincount(targets[bins], shares, self._length).astype(np.float32)


@lru_cache(maxsize=8)
def _block_numbers(size: Size, block: Size) -> Ints:
    """Each pixel's block, row by row."""
    columns, rows = np.arange(size[0]) // block[0], np.arange(size[1]) // block[1]
    return (rows[:, None] * (columns[-1] + 1) + columns).ravel()


@lru_cache(maxsize=2)
def _hashing(bins: int, features: int) -> tuple[Ints, Floats]:
    """Each bin's feature and sign. Signed hashing keeps inner products (Weinberger et al. 2009)."""
    random = np.random.RandomState(0)  # Unlike Generator's, its numbers are the same for ever.
    return random.permutation(bins) % features, random.choice([-1, 1], bins).astype(np.float32)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("pcanet", Pcanet, api=1)
