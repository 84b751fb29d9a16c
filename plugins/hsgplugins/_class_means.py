"""Each person's mean vector, for the methods that learn from identities."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Ints


class ClassMeans(NamedTuple):
    means: NDArray[np.float64]
    """(people, d)"""
    counts: Ints
    """(people,): their images."""
    deviations: NDArray[np.float64]
    """(n, d): each vector less its person's mean."""


def class_means(vectors: NDArray[np.float64], labels: Ints) -> ClassMeans:
    _, people, counts = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), vectors.shape[1]))
    np.add.at(means, people, vectors)
    means /= counts[:, None]
    return ClassMeans(means, counts, vectors - means[people])
