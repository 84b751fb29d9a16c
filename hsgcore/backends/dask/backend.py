"""A cluster as the place where an engine, or a grid of jobs, works."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from distributed import Client

from hsgcore._util.threads import Progress
from hsgcore.backends.dask.admission import admitted, check_scheduler, requirements_of
from hsgcore.backends.dask.calls import Call, Parcel, Shared
from hsgcore.backends.dask.dispatch import Cluster
from hsgcore.backends.dask.features import (
    Holders,
    Piece,
    Readable,
    assembled,
    lazy_arrays,
    pieces_of,
)
from hsgcore.backends.dask.hierarchy import ShardedHierarchy
from hsgcore.backends.dask.holder import HeldOnWorkers
from hsgcore.backends.dask.reading import read_lots
from hsgcore.backends.local import LocalBackend
from hsgcore.contracts import Features, Ints
from hsgcore.contracts.selector import Codes
from hsgcore.errors import ClusterError
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.projection import Projection
from hsgcore.features.reading import Extracted, Reader
from hsgcore.recipe import Recipe
from hsgcore.registry import Registry, default_registry
from hsgcore.search.index import Searchable
from hsgcore.search.selected import Holder
from hsgcore.search.selection import Selection
from hsgcore.sources import Source, array_source

_FACES_IN_A_PIECE = 4096


def dask_backend(client: Client, recipe: Recipe, registry: Registry) -> "DaskBackend":
    return DaskBackend(_cluster_for(client, [recipe], registry))


def map_jobs(
    client: Client,
    function: Callable[[Any], Any],
    jobs: Iterable[Any],
    recipes: Iterable[Recipe] = (),
    registry: Registry | None = None,
) -> Iterator[Any]:
    """`map` on workers that have these recipes' plugins."""
    cluster = _cluster_for(client, recipes, registry or default_registry())
    return cluster.results((Call(function, Shared(job)) for job in jobs), ahead=1)


def _cluster_for(client: Client, recipes: Iterable[Recipe], registry: Registry) -> Cluster:
    if not isinstance(client, Client) or client.asynchronous:
        raise ClusterError(f"client must be a blocking dask.distributed.Client, not {client!r}")
    cluster = Cluster(client, partial(admitted, client, requirements_of(recipes, registry)))
    check_scheduler(client)
    return cluster


class DaskBackend:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def pieces(self, reader: Reader, source: Source, progress: Progress) -> Iterator[Extracted]:
        lots: list[tuple[Call, Extracted]] = []
        for lot in self._lots(reader, source, progress):
            lots.append(lot)
            if sum(len(found.faces) for _, found in lots) >= _FACES_IN_A_PIECE:
                yield self._joined(lots)
                lots = []
        if lots:
            yield self._joined(lots)

    def read(self, reader: Reader, source: Source, progress: Progress) -> Extracted:
        return self._joined(list(self._lots(reader, source, progress)))

    def extractor(
        self, reader: Reader, batch: Any, progress: Progress
    ) -> Callable[[slice], Features]:
        if reader.pipeline.layout.dimensions or not len(batch):
            return LocalBackend().extractor(reader, batch, progress)
        features = self.read(reader, array_source(batch), progress).all_or_nothing()
        return lambda some: tuple(array[some] for array in features)

    def stored(self, read: Callable[[Ints], Features], count: int, branches: int) -> Features:
        """`read` is called a block at a time, and again for the blocks of a lost worker."""
        return lazy_arrays(Readable(read), count, branches)

    def fit(
        self, pipeline: Pipeline, features: Features, labels: Ints, rows: Ints | slice
    ) -> Projection:
        pieces = pieces_of(self._cluster, features, np.arange(len(labels))[rows])
        fitting = Call(_fitted, pieces, Shared(pipeline), labels=labels[rows])
        return Projection(pipeline, *self._cluster.result(fitting).value)

    def build(
        self,
        projection: Projection,
        features: Features,
        labels: Ints,
        order: Ints | None,
        progress: Progress,
    ) -> Searchable:
        return ShardedHierarchy(self._cluster, projection, features, labels, order, progress)

    def fit_selection(
        self, projection: Projection, features: Features, labels: Ints, rows: Ints | slice
    ) -> Selection:
        pieces = pieces_of(self._cluster, features, np.arange(len(labels))[rows])
        fitting = Call(_fitted_selection, pieces, Shared(projection), labels=labels[rows])
        return self._cluster.result(fitting).value

    def hold(
        self, projection: Projection, selection: Selection, features: Features, progress: Progress
    ) -> Holder:
        return HeldOnWorkers(self._cluster, projection, selection, features, progress)

    def hold_stored(
        self,
        projection: Projection,
        selection: Selection,
        read: Callable[[Ints], Features],
        codes: Codes,
        progress: Progress,
    ) -> Holder:
        features = self.stored(read, len(codes), len(projection.pipeline.chains))
        return self.hold(projection, selection, features, progress)

    def _lots(
        self, reader: Reader, source: Source, progress: Progress
    ) -> Iterator[tuple[Call, Extracted]]:
        done = 0
        for size, call, lot in read_lots(self._cluster, Shared(reader), source):
            done += size
            progress("Reading images", done, len(source.samples))
            yield call, lot

    def _joined(self, lots: list[tuple[Call, Extracted]]) -> Extracted:
        calls, sizes = [call for call, _ in lots], [len(found.faces) for _, found in lots]
        whole = Extracted.joined([found for _, found in lots])
        holders = Holders(self._cluster, calls, sizes)
        return replace(whole, features=lazy_arrays(holders, sum(sizes), len(whole.features)))


def _fitted(pieces: list[Piece], pipeline: Pipeline, labels: Ints) -> Parcel:
    projection = Projection.fit(pipeline, assembled(pieces), labels)
    return Parcel.of((projection.stages, projection.matchers))


def _fitted_selection(pieces: list[Piece], projection: Projection, labels: Ints) -> Parcel:
    return Parcel.of(Selection.fit(projection, assembled(pieces), labels))
