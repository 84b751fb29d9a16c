"""From the levels' scores to a ranking of identities."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hsgcore.arrays import inverse_lengths
from hsgcore.contracts import Floats, Ints
from hsgcore.search import kernels
from hsgcore.search.plan import LevelPlan


class LevelScores(NamedTuple):
    """What happened at one level of one block, or of the merge, for p probes."""

    level_plan: LevelPlan
    rows: Ints
    """The candidates in group order: (p, n), or (1, n) where all probes have the same."""
    scores: Floats
    chosen: Ints | None
    """The columns that went on."""


class RunnersUp(NamedTuple):
    """The best identities that dropped out inside blocks, as (p, n) arrays."""

    rows: Ints
    levels: Ints
    """Where each dropped out; 0 for an empty place."""
    standings: Floats

    def of_probes(self, some: slice) -> "RunnersUp":
        return RunnersUp(self.rows[some], self.levels[some], self.standings[some])


def standing(scores: Floats, level_plan: LevelPlan) -> Floats:
    """Each score in standard deviations from its group's mean, so that groups can be compared."""
    pieces = []
    for columns, groups, size in level_plan.runs:
        grouped = scores[:, columns].reshape(len(scores), groups, size)
        offsets = grouped - grouped[..., :1]  # Exactly zero where a group's scores are all equal.
        offsets -= offsets.sum(axis=2, keepdims=True) / size
        offsets *= inverse_lengths(np.vecdot(offsets, offsets) / size)[..., None]
        pieces.append(offsets.reshape(len(scores), -1))
    return pieces[0] if len(pieces) == 1 else np.hstack(pieces)


_spare_zeros: list[Ints] = []


def _zeros(least: int) -> Ints:
    """Clearing an entry for each identity would cost more than a search of a large gallery."""
    with suppress(IndexError):
        if len(spare := _spare_zeros.pop()) >= least:
            return spare
    return np.zeros(least, np.int64)


class RankingBuilder:
    """Each probe's best identities so far: the row of its best image, its value and its level."""

    def __init__(self, probes: int, top: int, labels: Ints, identities: int) -> None:
        self.rows = np.full((probes, top), -1, np.int64)
        self.values = np.zeros((probes, top), np.float32)
        self.levels = np.zeros((probes, top), np.int64)
        self.filled = np.zeros(probes, np.int64)
        self._labels, self._identities = labels, identities

    def unfinished(self) -> Ints:
        return (self.filled < self.rows.shape[1]).nonzero()[0]

    def extend(
        self,
        values: Floats,
        rows: Ints,
        probes: Ints,
        level: int,
        image_scores: Floats | None = None,
    ) -> None:
        """Append identities by `values`, which has a row for each of `probes`.

        Among an identity's images of equal value, `image_scores` picks the best.
        """
        if len(rows) > len(probes):
            rows = rows[probes]
        values = np.ascontiguousarray(values, np.float32)
        places = _zeros(self._identities)
        kernels.extend_ranking(
            values,
            values if image_scores is None else np.ascontiguousarray(image_scores),
            np.ascontiguousarray(rows),
            probes,
            level,
            self._labels,
            places,
            self.rows,
            self.values,
            self.levels,
            self.filled,
        )
        _spare_zeros.append(places)

    def extend_from(self, history: Iterable[LevelScores]) -> None:
        """Append those who dropped out: later levels first, and by standing within a level."""
        for level_plan, rows, scores, _ in sorted(history, key=lambda s: -s.level_plan.level):
            probes = self.unfinished()
            if not len(probes):
                return
            needed = scores if len(probes) == len(scores) else scores[probes]
            self.extend(standing(needed, level_plan), rows, probes, level_plan.level)

    def extend_from_blocks(self, runners_up: RunnersUp) -> None:
        for level in range(runners_up.levels.max(), 0, -1):
            probes = self.unfinished()
            if not len(probes):
                return
            rows = np.where(runners_up.levels == level, runners_up.rows, -1)
            self.extend(runners_up.standings[probes], rows, probes, level)
