"""The fitted hierarchy: blocks of groups, and the stage where their survivors merge."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hsgcore._util.deferred import stop_deferring
from hsgcore._util.threads import Progress, batches, parallel_map
from hsgcore.contracts import Floats, Ints
from hsgcore.errors import PluginError
from hsgcore.search.climb import Block, Candidates, LevelPlugins, climb
from hsgcore.search.plan import Plan
from hsgcore.search.pool import Pool
from hsgcore.search.ranking import LevelScores, RankingBuilder
from hsgcore.search.results import Answers, Step
from hsgcore.search.scoring import Probes

# Scores of one batch of probes against one block, and the most probes that are worth batching.
_SCORES_AT_ONCE = 3_000_000
_MAX_BATCH = 512
_MIN_BATCH = 48

BlockTrace = list[tuple[int, LevelScores]]
"""(block offset, scores) pairs."""


@dataclass
class MergeStage:
    """All that a search needs beyond the blocks. It holds no features."""

    plan: Plan
    level_plugins: list[LevelPlugins]
    decision: Any
    order: Ints
    """The gallery index of each row."""
    labels: Ints
    """The identity of each row."""

    def __post_init__(self) -> None:
        self.enrolled = np.bincount(self.labels)

    @property
    def batch_size(self) -> int:
        widest = self.plan.spans[0].stop
        return max(_MIN_BATCH, min(_MAX_BATCH, _SCORES_AT_ONCE // widest))

    def answer(
        self,
        candidates: Candidates,
        top: int,
        complete: Callable[[RankingBuilder], None] | None = None,
    ) -> Answers:
        """Rank identities from candidates that have climbed every level.

        `complete` fills the places that are left where the candidates hold too few identities.
        """
        *earlier, last = candidates.history
        labels = self.labels[last.rows]
        if len(labels) < len(last.scores):
            labels = np.broadcast_to(labels, last.scores.shape)
        decided = np.asarray(self.decision.decide(last.scores, labels, self.enrolled), np.float32)
        if decided.shape != labels.shape or not np.isfinite(decided).all():
            names = [
                type(scorer.matcher).__name__ for scorer in self.level_plugins[-1].scorers.values()
            ]
            raise PluginError(
                f"{' and '.join(names)} with {type(self.decision).__name__} did not give "
                "a finite score for each member of the last group"
            )
        everyone = np.arange(len(decided))
        ranking = RankingBuilder(len(decided), top, self.labels, len(self.enrolled))
        ranking.extend(decided, last.rows, everyone, last.level_plan.level, last.scores)
        finalists = ranking.filled[:, None].copy()
        ranking.extend_from(earlier)
        if candidates.runners_up:
            ranking.extend_from_blocks(candidates.runners_up)
        if complete:
            complete(ranking)
        dropped = np.arange(top) >= finalists
        lowest = ranking.values[everyone[:, None], finalists - 1]
        return Answers(
            labels=self.labels[ranking.rows],
            scores=np.where(dropped, lowest, ranking.values),
            images=self.order[ranking.rows],
            reached=ranking.levels,
        )

    def paths(self, below: BlockTrace, candidates: Candidates) -> list[list[Step]]:
        """Each probe's steps, from the blocks' trace and the candidates' history."""
        history = sorted(below, key=lambda pair: pair[0]) + [
            (0, scored) for scored in candidates.history
        ]
        count = len(history[0][1].scores)
        paths = [
            [Step(n + 1, [], [], []) for n in range(len(self.level_plugins))] for _ in range(count)
        ]
        for start, (level_plan, rows, scores, chosen) in history:
            images = np.broadcast_to(self.order[rows + start], scores.shape)
            for probe, path in enumerate(paths):
                step = path[level_plan.level - 1]
                step.groups.extend(np.split(images[probe], level_plan.bounds[1:-1]))
                step.scores.extend(np.split(scores[probe], level_plan.bounds[1:-1]))
                if chosen is not None:
                    kept = images[probe, chosen[probe]]
                    step.kept.extend(np.split(kept, np.cumsum(level_plan.keeps)[:-1]))
        return paths


def survivors_of(
    blocks: list[Block], probes: list[Probes], top: int, identities: int, trace: bool
) -> tuple[Candidates, BlockTrace]:
    """What some of a gallery's several blocks pass to the merge, and with `trace` how."""
    traced: BlockTrace = []

    def survivors(block: Block) -> Candidates:
        candidates = block.climb(probes)
        traced.extend((block.start, scored) for scored in candidates.history if trace)
        return block.condensed(candidates, top, identities)

    return Candidates.joined(list(parallel_map(survivors, blocks))), traced


class Hierarchy:
    """A merge stage with all its blocks in this process."""

    def __init__(self, merge: MergeStage, pool: Pool, blocks: list[Block]) -> None:
        self.merge, self.pool, self.blocks = merge, pool, blocks

    @classmethod
    def fitted(cls, merge: MergeStage, parts: list[Floats], progress: Progress) -> "Hierarchy":
        plan = merge.plan
        pool = Pool.of(parts, merge.labels, is_whole=len(plan.spans) == 1)

        def fitted_block(index: int) -> Block:
            span = plan.spans[index]
            block_pool = pool.subset(span) if len(plan.spans) > 1 else pool
            return Block(block_pool, span.start, plan.blocks[index], merge.level_plugins)

        blocks = []
        for block in parallel_map(fitted_block, range(len(plan.spans))):
            blocks.append(block)
            progress("Fitting groups", len(blocks), len(plan.spans))
        return cls(merge, pool, blocks)

    def warm_up(self) -> None:
        """Do now the work on the gallery that the first searches would otherwise do."""
        stop_deferring()
        self.search([part.features[:1] for part in self.pool.parts], 1)
        for part in self.pool.parts:
            if part.grams_wanted:
                part.keep_table()

    def search_all(
        self, probes: Callable[[slice], list[Floats]], total: int, top: int, trace: bool
    ) -> Iterator[Answers]:
        """`search` batch by batch, in order."""
        # Few probes against many blocks: the blocks share out the cores instead.
        least = 8 if len(self.blocks) == 1 else self.merge.batch_size // 2
        slices = batches(total, self.merge.batch_size, least)
        return parallel_map(lambda some: self.search(probes(some), top, trace), slices)

    def search(self, parts: list[Floats], top: int, trace: bool = False) -> Answers:
        """Answer one batch of probes, given as each part's features."""
        merge, probes = self.merge, [Probes(features) for features in parts]
        traced: BlockTrace = []
        if len(self.blocks) == 1:
            candidates = self.blocks[0].climb(probes)
        else:
            candidates, traced = survivors_of(self.blocks, probes, top, len(merge.enrolled), trace)
        climb(candidates, probes, self.pool, merge.plan.merge, merge.level_plugins)
        answers = merge.answer(candidates, top)
        if trace:
            answers.paths = merge.paths(traced, candidates)
        return answers
