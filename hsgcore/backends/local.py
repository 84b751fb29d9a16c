"""Working in this process."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from hsgcore._util.threads import Progress
from hsgcore.contracts import Features, Ints
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.projection import Projection
from hsgcore.features.reading import Extracted, Reader
from hsgcore.search.build import build_hierarchy
from hsgcore.search.index import Searchable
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
