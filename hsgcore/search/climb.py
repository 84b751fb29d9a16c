"""One batch of probes on its way up: regroup, recognize inside each group, keep the best."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hsgcore.contracts import Floats, Ints
from hsgcore.features.stages import partitioned, uses_features
from hsgcore.search.plan import LevelPlan
from hsgcore.search.pool import Pool
from hsgcore.search.ranking import LevelScores, RankingBuilder, RunnersUp, standing
from hsgcore.search.scoring import LastingGroups, Probes, Scorer, score_candidates
from hsgcore.search.top_k import best_of_groups

_REGROUP_BYTES = 2**24


class LevelPlugins(NamedTuple):
    """A level's regrouper, and a scorer and weight for each part that applies to it."""

    regrouper: Any
    scorers: dict[int, Scorer]
    weights: dict[int, float]
    seed: int
    reused: set[int]
    """The parts whose scores from the level before still hold."""

    @property
    def leading_part(self) -> int:
        """The part whose features the groupers see."""
        return max(self.weights, key=self.weights.__getitem__)


@dataclass
class Candidates:
    """The (p, n) rows still in the running, with the scores and inner products known, by part."""

    rows: Ints
    scores: dict[int, Floats] = field(default_factory=dict)
    cross: dict[int, Floats] = field(default_factory=dict)
    history: list[LevelScores] = field(default_factory=list)
    """The levels climbed so far. A block replaces its levels by `runners_up` for the merge."""
    runners_up: RunnersUp | None = None

    def record(self, part: int, scores: Floats, cross: Floats | None) -> None:
        self.scores[part] = scores
        if cross is not None:
            self.cross[part] = cross

    def narrow(self, columns: Ints) -> None:
        """Keep these (p, k) columns, or (1, k) for every probe, in that order."""
        probes, width = next(iter(self.scores.values()), self.rows).shape
        flat = columns + np.arange(0, probes * width, width)[:, None]
        self.rows = self.rows.take(flat if len(self.rows) == probes else columns)
        self.scores = {part: scores.take(flat) for part, scores in self.scores.items()}
        self.cross = {part: cross.take(flat) for part, cross in self.cross.items()}

    def renumbered(self, rows: Ints) -> "Candidates":
        """With `rows[r]` in the place of each row r that is or was in the running."""
        history = [scored._replace(rows=rows[scored.rows]) for scored in self.history]
        return replace(self, rows=rows[self.rows], history=history)

    def of_probes(self, some: slice) -> "Candidates":
        """Condensed candidates, for some of their probes."""
        return Candidates(
            self.rows[some],
            {part: scores[some] for part, scores in self.scores.items()},
            {part: cross[some] for part, cross in self.cross.items()},
            runners_up=self.runners_up and self.runners_up.of_probes(some),
        )

    @classmethod
    def joined(cls, blocks: list["Candidates"]) -> "Candidates":
        """The condensed survivors of several blocks as one list."""
        runners_up = zip(*(block.runners_up or () for block in blocks), strict=True)
        return cls(
            np.hstack([block.rows for block in blocks]),
            _side_by_side([block.scores for block in blocks]),
            _side_by_side([block.cross for block in blocks]),
            runners_up=RunnersUp(*map(np.hstack, runners_up)),
        )


def _side_by_side(blocks: list[dict[int, Floats]]) -> dict[int, Floats]:
    """The arrays of the parts that every block has."""
    parts = [part for part in blocks[0] if all(part in block for block in blocks)]
    return {part: np.hstack([block[part] for block in blocks]) for part in parts}


class Block:
    """A share of the gallery that climbs on its own: the unit of grouping and of sharding."""

    def __init__(
        self, pool: Pool, start: int, level_plans: list[LevelPlan], plugins: list[LevelPlugins]
    ) -> None:
        self.pool, self.start, self._level_plans, self._plugins = pool, start, level_plans, plugins
        self._rows = np.arange(len(pool.labels))[None]
        self._first_level = {
            part: LastingGroups(scorer, pool.parts[part], pool.labels, level_plans[0])
            for part, scorer in plugins[0].scorers.items()
        }

    def climb(self, probes: list[Probes]) -> Candidates:
        """The block's survivors. Rows count from the block's start."""
        candidates = Candidates(self._rows)
        for part, groups in self._first_level.items():
            candidates.record(part, *groups.score(probes[part]))
        _keep_the_best(candidates, self._level_plans[0], self._plugins[0])
        climb(candidates, probes, self.pool, self._level_plans[1:], self._plugins)
        return candidates

    def condensed(self, candidates: Candidates, top: int, identities: int) -> Candidates:
        """What the merge needs of `climb`'s result, with rows that count through the gallery."""
        ranking = RankingBuilder(len(candidates.rows), top, self.pool.labels, identities)
        # Survivors only take up places here, at no level: the merge ranks them.
        scores = next(iter(candidates.scores.values()))
        ranking.extend(scores, candidates.rows, ranking.unfinished(), level=0)
        ranking.extend_from(candidates.history)
        runners_up = RunnersUp(ranking.rows + self.start, ranking.levels, ranking.values)
        rows = candidates.rows + self.start
        return Candidates(rows, candidates.scores, candidates.cross, runners_up=runners_up)


def climb(
    candidates: Candidates,
    probes: list[Probes],
    pool: Pool,
    level_plans: list[LevelPlan],
    level_plugins: list[LevelPlugins],
) -> None:
    """Take each probe's own candidates through levels. `level_plugins` holds every level's."""
    for level_plan in level_plans:
        plugins = level_plugins[level_plan.level - 1]
        if len(level_plan.sizes) > 1:
            _regroup(candidates, pool, level_plan, plugins)
        for part, scorer in plugins.scorers.items():
            if part not in plugins.reused:
                features, cross = pool.parts[part], candidates.cross.get(part)
                scores, cross = score_candidates(
                    scorer, features, pool.labels, level_plan, probes[part], candidates.rows, cross
                )
                candidates.record(part, scores, cross)
        _keep_the_best(candidates, level_plan, plugins)


def climbed(
    candidates: Candidates,
    probes: list[Floats],
    pool: Pool,
    level_plans: list[LevelPlan],
    level_plugins: list[LevelPlugins],
) -> Candidates:
    """`climb` on a copy of `candidates`, since a worker may be given the same ones again."""
    copy = replace(candidates, scores={**candidates.scores}, cross={**candidates.cross}, history=[])
    climb(copy, list(map(Probes, probes)), pool, level_plans, level_plugins)
    return copy


def _regroup(
    candidates: Candidates, pool: Pool, level_plan: LevelPlan, plugins: LevelPlugins
) -> None:
    rows, part, sizes = candidates.rows, pool.parts[plugins.leading_part], level_plan.sizes
    if uses_features(plugins.regrouper):
        order = np.concatenate(
            [
                partitioned(plugins.regrouper, part.features[rows[some]], sizes, plugins.seed)
                for some in part.slices(rows, _REGROUP_BYTES)
            ]
        )
    else:
        shape_only = np.empty((1, rows.shape[1], 0), np.float32)
        order = partitioned(plugins.regrouper, shape_only, sizes, plugins.seed)
        if (order[0, 1:] > order[0, :-1]).all():
            return
    candidates.narrow(order)


def _keep_the_best(candidates: Candidates, level_plan: LevelPlan, plugins: LevelPlugins) -> None:
    if len(plugins.weights) == 1:
        scores = candidates.scores[plugins.leading_part]
    else:
        weighted = [
            weight * standing(candidates.scores[part], level_plan)
            for part, weight in plugins.weights.items()
        ]
        scores = np.sum(weighted, axis=0)
    chosen = None if level_plan.last else np.empty((len(scores), level_plan.survivors), np.int64)
    candidates.history.append(LevelScores(level_plan, candidates.rows, scores, chosen))
    if chosen is not None:
        best_of_groups(scores, level_plan.bounds, level_plan.keeps, chosen)
        candidates.narrow(chosen)
