"""A hierarchy whose blocks are on the workers."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hsgcore._util.threads import Progress, batches
from hsgcore.backends.dask.calls import Call, Shared, Supply
from hsgcore.backends.dask.dispatch import Cluster
from hsgcore.backends.dask.features import Holders, pieces_of
from hsgcore.backends.dask.shard import Shard, Share, finalists, shard
from hsgcore.contracts import Features, Floats, Ints
from hsgcore.features.projection import Projection
from hsgcore.search.build import make_level_plugins
from hsgcore.search.climb import Candidates
from hsgcore.search.hierarchy import BlockTrace, MergeStage
from hsgcore.search.plan import Plan, make_plan
from hsgcore.search.results import Answers

# Blocks travel in shards, since each task costs Dask milliseconds.
_MOST_BLOCKS_IN_A_SHARD = 8
_SHARDS_FOR_A_THREAD = 4
# Survivors' features meet on a worker: about this share of the gallery's, within these bounds.
_MERGE_SHARE = 1 / 8
_LEAST_MERGE_BYTES = 2**25
_MOST_MERGE_BYTES = 2**28


class ShardedHierarchy:
    """The client's side: the merge stage, which holds no features, and how to remake each shard."""

    def __init__(
        self,
        cluster: Cluster,
        projection: Projection,
        features: Features,
        labels: Ints,
        order: Ints | None,
        progress: Progress,
    ) -> None:
        plan = make_plan(projection.pipeline.recipe, len(labels))
        level_plugins = make_level_plugins(projection, len(plan.levels))
        self._cluster, self._level_plugins = cluster, Shared(level_plugins)
        fitted = Shared(projection)
        rows = np.arange(len(labels)) if order is None else order
        shares = _shares(plan, cluster.threads)
        rows_of = np.split(rows, [share.start for share in shares[1:]])
        shards = [
            Call(
                shard,
                fitted,
                self._level_plugins,
                [pieces_of(cluster, features, share_rows[span]) for span in share.spans],
                labels=labels[share_rows],
                order=None if order is None else np.arange(len(share_rows)),
                share=share,
            ).keep()
            for share, share_rows in zip(shares, rows_of, strict=True)
        ]
        self._holders = Holders(cluster, shards, [len(share_rows) for share_rows in rows_of])
        grouped: list[Ints] = []
        progress("Fitting groups", 0, len(shards))
        summaries = cluster.results(Call(Shard.order_and_row_bytes, each) for each in shards)
        for each, share_rows, (within, self._row_bytes) in zip(
            shards, rows_of, summaries, strict=True
        ):
            # Another processor may round otherwise, so a shard made again is not grouped again.
            each.settings["order"] = within
            grouped.append(share_rows[within])
            progress("Fitting groups", len(grouped), len(shards))
        order = np.concatenate(grouped)
        self.merge = MergeStage(
            plan, level_plugins, projection.pipeline.recipe.decision, order, labels[order]
        )
        self.feature_bytes = len(labels) * self._row_bytes
        self._single_block_merge = Shared(self.merge) if len(plan.spans) == 1 else None

    def warm_up(self) -> None:
        """Nothing: workers do that work as they come to need it."""

    def search_all(
        self, probes: Callable[[slice], list[Floats]], total: int, top: int, trace: bool
    ) -> Iterator[Answers]:
        slices = batches(total, self.merge.batch_size, self.merge.batch_size)
        if self._single_block_merge:
            supplies = (Supply(partial(probes, some)) for some in slices)
            yield from self._cluster.results(
                Call(
                    Shard.search,
                    self._shards[0],
                    self._single_block_merge,
                    supply,
                    top=top,
                    trace=trace,
                )
                for supply in supplies
            )
        else:
            for some in slices:
                yield from self._search(probes(some), top, trace)

    @property
    def _shards(self) -> list[Call]:
        return self._holders.calls

    def _search(self, parts: list[Floats], top: int, trace: bool) -> Iterator[Answers]:
        merge, probes = self.merge, Shared(parts)
        settings = {"top": top, "identities": len(merge.enrolled), "trace": trace}
        climbs = (Call(Shard.survivors, each, probes, **settings) for each in self._shards)
        found = list(self._cluster.results(climbs))
        survivors = Candidates.joined([candidates for candidates, _ in found])
        traced = [pair for _, trace_of_shard in found for pair in trace_of_shard]

        share = int(self.feature_bytes * _MERGE_SHARE)
        room = min(max(share, _LEAST_MERGE_BYTES), _MOST_MERGE_BYTES)
        slices = list(_sharing_rows(survivors.rows, room // self._row_bytes))
        rows_of = [np.unique(survivors.rows[some]) for some in slices]
        meetings = map(partial(self._meeting, survivors, probes), slices, rows_of)
        for some, rows, climbed in zip(
            slices, rows_of, self._cluster.results(meetings), strict=True
        ):
            last = climbed.renumbered(rows)
            answers = merge.answer(last, top)
            if trace:
                answers.paths = merge.paths(_traced_of(traced, some), last)
            yield answers

    def _meeting(self, survivors: Candidates, probes: Shared, some: slice, rows: Ints) -> Call:
        candidates = survivors.of_probes(some)
        candidates.rows = np.searchsorted(rows, candidates.rows)
        return Call(
            finalists,
            self._holders.pieces(rows),
            probes,
            self._level_plugins,
            candidates=candidates,
            some=some,
            labels=self.merge.labels[rows],
            level_plans=self.merge.plan.merge,
        )


def _shares(plan: Plan, threads: int) -> list[Share]:
    step = np.clip(len(plan.spans) // (_SHARDS_FOR_A_THREAD * threads), 1, _MOST_BLOCKS_IN_A_SHARD)
    shares = []
    for first in range(0, len(plan.spans), step):
        start, some = plan.spans[first].start, slice(first, first + step)
        spans = [slice(span.start - start, span.stop - start) for span in plan.spans[some]]
        shares.append(Share(start, spans, plan.blocks[some]))
    return shares


def _sharing_rows(rows: Ints, most: int) -> Iterator[slice]:
    """Runs of probes whose (p, n) rows come to at most so many, each counted once."""
    start, held = 0, set[int]()
    for probe, probe_rows in enumerate(rows.tolist()):
        held.update(probe_rows)
        if len(held) > most and probe > start:
            yield slice(start, probe)
            start, held = probe, set(probe_rows)
    yield slice(start, len(rows))


def _traced_of(traced: BlockTrace, some: slice) -> BlockTrace:
    return [
        (
            start,
            scored._replace(
                rows=np.broadcast_to(scored.rows, scored.scores.shape)[some],
                scores=scored.scores[some],
                chosen=None if scored.chosen is None else scored.chosen[some],
            ),
        )
        for start, scored in traced
    ]
