"""Working in this process."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from hsgcore._util.threads import Progress
from hsgcore.contracts import Features, Ints
from hsgcore.contracts.selector import Codes
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.projection import Projection
from hsgcore.features.reading import Extracted, Reader
from hsgcore.search.build import build_hierarchy
from hsgcore.search.holder import HeldInFile, HeldInMemory
from hsgcore.search.index import Searchable
from hsgcore.search.selected import Holder
from hsgcore.search.selection import Selection
from hsgcore.sources import Source, array_source


class LocalBackend:
    def pieces(self, reader: Reader, source: Source, progress: Progress) -> Iterator[Extracted]:
        return reader.pieces(source.samples, progress)

    def read(self, reader: Reader, source: Source, progress: Progress) -> Extracted:
        return reader.read(source.samples, progress)

    def extractor(
        self, reader: Reader, batch: Any, progress: Progress
    ) -> Callable[[slice], Features]:
        if reader.finder.framing is None:
            return lambda some: reader.pipeline.extract_all(batch[some])
        samples = array_source(batch).samples
        return lambda some: reader.read(samples[some], progress).all_or_nothing()

    def stored(self, read: Callable[[Ints], Features], count: int, branches: int) -> Features:
        return read(np.arange(count))

    def fit(
        self, pipeline: Pipeline, features: Features, labels: Ints, rows: Ints | slice
    ) -> Projection:
        return Projection.fit(pipeline, tuple(array[rows] for array in features), labels[rows])

    def build(
        self,
        projection: Projection,
        features: Features,
        labels: Ints,
        order: Ints | None,
        progress: Progress,
    ) -> Searchable:
        return build_hierarchy(projection, features, labels, order, progress)

    def fit_selection(
        self, projection: Projection, features: Features, labels: Ints, rows: Ints | slice
    ) -> Selection:
        return Selection.fit(projection, tuple(array[rows] for array in features), labels[rows])

    def hold(
        self, projection: Projection, selection: Selection, features: Features, progress: Progress
    ) -> Holder:
        progress("Indexing", 0, 1)
        parts = projection.project_all(features)
        holder = HeldInMemory(selection, selection.encode(parts), parts)
        progress("Indexing", 1, 1)
        return holder

    def hold_stored(
        self,
        projection: Projection,
        selection: Selection,
        read: Callable[[Ints], Features],
        codes: Codes,
        progress: Progress,
    ) -> Holder:
        return HeldInFile(selection, codes, projection, read)
