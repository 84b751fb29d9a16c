"""A gallery with a selector on the workers, each of which selects within its own share."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hsgcore._util.threads import Progress
from hsgcore.arrays import even_split
from hsgcore.backends.dask.calls import Call, Shared
from hsgcore.backends.dask.dispatch import Cluster
from hsgcore.backends.dask.features import Holders, Piece, assembled, pieces_of
from hsgcore.backends.dask.shard import finalists
from hsgcore.contracts import Features, Floats, Ints
from hsgcore.contracts.selector import Codes
from hsgcore.features.projection import Projection
from hsgcore.search.climb import Candidates
from hsgcore.search.hierarchy import MergeStage
from hsgcore.search.results import Answers
from hsgcore.search.selection import CheckedLookup, Selection

_SHARD_BYTES = 2**27
# A batch's candidates meet on one worker, and each batch costs Dask many milliseconds.
_MEETING_BYTES = 2**27


class EncodedShard:
    """Consecutive rows of the gallery, projected."""

    def __init__(self, projection: Projection, selection: Selection, pieces: list[Piece]) -> None:
        self.features = projection.project_all(assembled(pieces))
        self.codes = selection.encode(self.features)
        self.lookup = CheckedLookup(selection, self.codes)

    def __sizeof__(self) -> int:
        return sum(part.nbytes for part in self.features)


class HeldOnWorkers:
    def __init__(
        self,
        cluster: Cluster,
        projection: Projection,
        selection: Selection,
        features: Features,
        progress: Progress,
    ) -> None:
        self._cluster, fitted = cluster, (Shared(projection), Shared(selection))
        images = len(features[0])
        stored_bytes = images * sum(np.asarray(array[:1]).nbytes for array in features)
        count = min(images, max(cluster.threads, -(-stored_bytes // _SHARD_BYTES)))
        sizes = even_split(images, count)
        shards = [
            Call(EncodedShard, *fitted, pieces_of(cluster, features, rows)).keep()
            for rows in np.array_split(np.arange(images), count)
        ]
        self._shards = Holders(cluster, shards, sizes.tolist())
        self.lookup = _ShardedLookup(self._shards)
        progress("Indexing", 0, count)
        for done, row_bytes in enumerate(cluster.results(Call(_row_bytes, s) for s in shards), 1):
            self._row_bytes: int = row_bytes
            progress("Indexing", done, count)

    @cached_property
    def codes(self) -> Codes:
        calls = (Call(_codes, shard) for shard in self._shards.calls)
        return np.concatenate(list(self._cluster.results(calls)))

    def batch_size(self, candidates: int) -> int:
        return max(1, _MEETING_BYTES // (candidates * self._row_bytes))

    def map(self, work: Callable[[slice], Answers], slices: list[slice]) -> Iterator[Answers]:
        return map(work, slices)

    def expect(self, reads: int) -> None:
        """Every row is on a worker."""

    def climb(self, picked: Ints, probes: list[Floats], merge: MergeStage) -> Candidates:
        rows, places = np.unique(picked, return_inverse=True)
        meeting = Call(
            finalists,
            self._shards.pieces(rows),
            Shared(probes),
            Shared(merge.level_plugins),
            candidates=Candidates(places),
            some=slice(None),
            labels=merge.labels[rows],
            level_plans=merge.plan.merge,
        )
        return self._cluster.result(meeting).renumbered(rows)

    def warm_up(self, search: Callable[[list[Floats]], object]) -> None:
        """Workers do that work as they come to need it."""


class _ShardedLookup(NamedTuple):
    shards: Holders

    def select(self, probes: Floats, count: int) -> tuple[Ints, Floats]:
        shared, shards = Shared(probes), self.shards
        calls = (Call(_select, shard, shared, count=count) for shard in shards.calls)
        picks = list(shards.cluster.results(calls))
        pairs = zip(picks, shards.starts, strict=False)
        rows = np.hstack([shard_rows + start for (shard_rows, _), start in pairs])
        scores = np.hstack([shard_scores for _, shard_scores in picks])
        best = np.argsort(-scores, kind="stable")[:, :count]
        return np.take_along_axis(rows, best, 1), np.take_along_axis(scores, best, 1)


def _row_bytes(shard: EncodedShard) -> int:
    return sum(part[0].nbytes for part in shard.features)


def _codes(shard: EncodedShard) -> Codes:
    return shard.codes


def _select(shard: EncodedShard, probes: Floats, count: int) -> tuple[Ints, Floats]:
    return shard.lookup.select(probes, count)
