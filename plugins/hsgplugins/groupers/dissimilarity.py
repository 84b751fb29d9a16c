"""The paper's simple dissimilarity grouping, with the mean image as the reference."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Ints


@dataclass
class Dissimilarity:
    """Sorts by distance from the mean image and deals in turn, so each group spans the range."""

    def partition(self, features: Floats, sizes: Ints, seed: int) -> Ints:
        centred = features - features.mean(axis=1, keepdims=True)
        farthest_first = np.argsort(-np.vecdot(centred, centred), axis=1, kind="stable")
        rank_in_group = np.concatenate([np.arange(size) for size in sizes])
        places_in_dealing_order = np.argsort(rank_in_group, kind="stable")
        return farthest_first[:, np.argsort(places_in_dealing_order)]


@hookimpl
def hsg_groupers() -> Iterator[Plugin]:
    yield Plugin("dissimilarity", Dissimilarity, api=1)
