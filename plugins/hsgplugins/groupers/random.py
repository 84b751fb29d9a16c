"""Random groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Ints


@dataclass
class Random:
    """A seeded shuffle."""

    uses_features: ClassVar[bool] = False

    def partition(self, features: Floats, sizes: Ints, seed: int) -> Ints:
        shuffled = np.random.default_rng(seed).permutation(features.shape[1])
        return shuffled[None].repeat(len(features), axis=0)


@hookimpl
def hsg_groupers() -> Iterator[Plugin]:
    yield Plugin("random", Random, api=1)
