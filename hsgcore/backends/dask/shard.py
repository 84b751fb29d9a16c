"""A worker's share of a hierarchy: neighbouring blocks, and what is asked of them."""

from typing import Any, NamedTuple

import numpy as np

from hsgcore.backends.dask.features import Piece, assembled
from hsgcore.contracts import Floats, Ints
from hsgcore.features.projection import Projection
from hsgcore.search.build import group_in_place
from hsgcore.search.climb import Block, Candidates, LevelPlugins, climbed
from hsgcore.search.hierarchy import BlockTrace, Hierarchy, MergeStage, survivors_of
from hsgcore.search.plan import LevelPlan
from hsgcore.search.pool import Pool
from hsgcore.search.results import Answers
from hsgcore.search.scoring import Probes


class Share(NamedTuple):
    """A shard's part of the plan. Its spans count from the gallery's row `start`."""

    start: int
    spans: list[slice]
    level_plans: list[list[LevelPlan]]


class Shard:
    """`order` is each row's place before it was grouped."""

    def __init__(
        self,
        features: list[Floats],
        labels: Ints,
        order: Ints,
        share: Share,
        level_plugins: list[LevelPlugins],
    ) -> None:
        self.features, self.order = features, order
        self._arguments = features, labels, order, share, level_plugins
        pool = Pool.of(features, labels)
        self._blocks = [
            Block(pool.subset(span), share.start + span.start, level_plans, level_plugins)
            for span, level_plans in zip(share.spans, share.level_plans, strict=True)
        ]

    # These two let Dask weigh a shard, and move it from a worker that is short of memory.
    def __sizeof__(self) -> int:
        return sum(part.nbytes for part in self.features)

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, self._arguments

    def order_and_row_bytes(self) -> tuple[Ints, int]:
        return self.order, sum(part[0].nbytes for part in self.features)

    def search(self, merge: MergeStage, parts: list[Floats], top: int, trace: bool) -> Answers:
        """For a gallery of one block."""
        return Hierarchy(merge, self._blocks[0].pool, self._blocks).search(parts, top, trace)

    def survivors(
        self, parts: list[Floats], top: int, identities: int, trace: bool
    ) -> tuple[Candidates, BlockTrace]:
        probes = [Probes(features) for features in parts]
        return survivors_of(self._blocks, probes, top, identities, trace)


def shard(
    projection: Projection,
    level_plugins: list[LevelPlugins],
    pieces: list[list[Piece]],
    labels: Ints,
    order: Ints | None,
    share: Share,
) -> Shard:
    """From each block's pieces. An `order` spares grouping."""
    blocks, orders = [], []
    for block_pieces, span, level_plans in zip(pieces, share.spans, share.level_plans, strict=True):
        within = None if order is None else order[span] - span.start
        parts = projection.project_all(assembled(block_pieces), within)
        if within is None:
            within = group_in_place(
                projection.pipeline.recipe.grouper, parts, level_plans[0], level_plugins[0]
            )
        blocks.append(parts)
        orders.append(span.start + within)
    features = [np.concatenate(part) for part in zip(*blocks, strict=True)]
    order = np.concatenate(orders)
    return Shard(features, labels[order], order, share, level_plugins)


def finalists(
    pieces: list[Piece],
    parts: list[Floats],
    level_plugins: list[LevelPlugins],
    candidates: Candidates,
    some: slice,
    labels: Ints,
    level_plans: list[LevelPlan],
) -> Candidates:
    """Climb the merged levels among the images of `pieces`, for `some` of the probes."""
    probes = [features[some] for features in parts]
    pool = Pool.of([*assembled(pieces)], labels)
    return climbed(candidates, probes, pool, level_plans, level_plugins)
