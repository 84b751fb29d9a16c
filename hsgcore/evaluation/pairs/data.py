"""The images and the pairs of a verification protocol."""

import os
from dataclasses import replace

import numpy as np

from hsgcore.contracts import Ints
from hsgcore.errors import InputError, RecipeError, argument
from hsgcore.evaluation.data import Data, SourceLike
from hsgcore.evaluation.pairs.files import read_pairs
from hsgcore.search.labels import numbered
from hsgcore.sources import Source, printable

DEFAULT_FOLDS, MAX_FOLDS = 10, 100


class PairData(Data):
    """Each image that the pairs name is one row. `pairs` holds two rows for each pair.

    Where the file names no people, a person is the images that its matching pairs link.
    """

    def __init__(
        self, source: SourceLike, file: str | os.PathLike[str], folds: int | None = None
    ) -> None:
        self.file = printable(os.fspath(file))
        images, listed = read_pairs(source, os.fspath(file))
        by_path = {sample.path: sample for pair in listed for sample in (pair.first, pair.second)}
        rows, _ = numbered(sample.path for pair in listed for sample in (pair.first, pair.second))
        self.pairs: Ints = rows.reshape(-1, 2)
        self.same = np.array([pair.same for pair in listed], bool)
        self.folds = self._folds([pair.fold for pair in listed], folds)
        """Each pair's, from 0."""
        self.fold_count = int(self.folds.max()) + 1
        samples = list(by_path.values())
        self._names_people = samples[0].identity is not None
        if not self._names_people:
            people = _linked(self.pairs[self.same], len(samples))
            samples = [
                replace(sample, identity=f"person {person + 1}")
                for sample, person in zip(samples, people, strict=True)
            ]
        super().__init__(Source(images.name, samples, holds_vectors=images.holds_vectors))

    def labels_among(self, rows: Ints) -> Ints:
        """Who these images show, from 0, as far as is known without any other image."""
        labels = self.labels
        if not self._names_people:
            inside = np.isin(self.pairs, rows).all(axis=1)
            labels = _linked(self.pairs[self.same & inside], len(labels))
        return numbered(labels[rows].tolist())[0]

    def _folds(self, named: list[str | None], count: int | None) -> Ints:
        if self.same.all() or not self.same.any():
            raise InputError(f"{self.file} needs both matching and non-matching pairs")
        folds, names = numbered(named)
        if len(names) > 1 and count:
            raise RecipeError(f"{self.file} has its own folds: leave out {argument('folds')}")
        rarer = min(self.same.sum(), (~self.same).sum())
        count = len(names) if len(names) > 1 else count or max(2, min(DEFAULT_FOLDS, rarer))
        if count > MAX_FOLDS:
            raise InputError(f"{count:,} folds of pairs are past the limit of {MAX_FOLDS}")
        for kind in (self.same, ~self.same):
            if len(names) == 1:
                folds[kind] = np.arange(kind.sum()) * count // kind.sum()
            if len(np.unique(folds[kind])) < count:
                raise InputError(
                    f"{self.file}: each of {count} folds needs a matching and a non-matching pair"
                )
        return folds


def _linked(links: Ints, images: int) -> Ints:
    """A number for each image, which is equal for images that a chain of links joins."""
    from scipy.sparse import coo_array, csgraph

    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(images, images))
    return csgraph.connected_components(graph, directed=False)[1]
