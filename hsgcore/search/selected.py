"""A hierarchy whose levels run on the candidates that a selector picks for each probe."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

from hsgcore._util.threads import batches
from hsgcore.contracts import Floats, Ints
from hsgcore.contracts.selector import Codes, Lookup
from hsgcore.features.projection import Projection
from hsgcore.search.build import make_level_plugins
from hsgcore.search.climb import Candidates
from hsgcore.search.hierarchy import MergeStage
from hsgcore.search.plan import LevelPlan, plan_for_candidates
from hsgcore.search.ranking import RankingBuilder
from hsgcore.search.results import Answers
from hsgcore.search.selection import Selection

# While a ranking is short of identities, the selector is asked for this many times more images.
_WIDENING = 8
_MOST_PICKS_AT_ONCE = 2**22


class Holder(Protocol):
    """Where the features and codes of a gallery with a selector are."""

    @property
    def codes(self) -> Codes: ...

    @property
    def lookup(self) -> Lookup: ...

    def batch_size(self, candidates: int) -> int:
        """How many probes to answer at once."""

    def map(self, work: Callable[[slice], Answers], slices: list[slice]) -> Iterator[Answers]: ...

    def expect(self, reads: int) -> None:
        """A search is about to need so many rows, counting repeats."""

    def climb(self, picked: Ints, probes: list[Floats], merge: MergeStage) -> Candidates:
        """Take each probe's (p, k) rows through the merge stage's levels."""

    def warm_up(self, search: Callable[[list[Floats]], object]) -> None: ...


class SelectedHierarchy:
    """Rows are the gallery's own, since no groups last from one probe to the next."""

    def __init__(
        self, projection: Projection, selection: Selection, holder: Holder, labels: Ints
    ) -> None:
        self.selection, self.holder = selection, holder
        recipe, count = projection.pipeline.recipe, selection.candidates(len(labels))
        plan = plan_for_candidates(recipe, count)
        plugins = make_level_plugins(projection, len(plan.levels))
        self.merge = MergeStage(plan, plugins, recipe.decision, np.arange(len(labels)), labels)
        self._dealing = _dealing(plan.merge[0])

    def warm_up(self) -> None:
        self.holder.warm_up(partial(self._search, top=1, trace=False))

    def search_all(
        self, probes: Callable[[slice], list[Floats]], total: int, top: int, trace: bool
    ) -> Iterator[Answers]:
        self.holder.expect(total * len(self._dealing))
        slices = batches(total, self.holder.batch_size(len(self._dealing)), least=8)
        return self.holder.map(lambda some: self._search(probes(some), top, trace), slices)

    def _search(self, parts: list[Floats], top: int, trace: bool) -> Answers:
        merge, vectors = self.merge, parts[self.selection.part]
        picked = self.holder.lookup.select(vectors, len(self._dealing))[0][:, self._dealing]
        candidates = self.holder.climb(picked, parts, merge)
        answers = merge.answer(candidates, top, partial(self._complete, vectors))
        if trace:
            answers.paths = merge.paths([], candidates)
        return answers

    def _complete(self, vectors: Floats, ranking: RankingBuilder) -> None:
        """Identities that have no image among the candidates follow in the selector's order."""
        count, images = len(self._dealing), len(self.merge.labels)
        while count < images and len(probes := ranking.unfinished()):
            count = min(_WIDENING * max(count, ranking.rows.shape[1]), images)
            for some in batches(len(probes), _MOST_PICKS_AT_ONCE // count):
                rows, scores = self.holder.lookup.select(vectors[probes[some]], count)
                ranking.extend(scores, rows, probes[some], level=0)


def _dealing(level_plan: LevelPlan) -> Ints:
    """An order that deals the picks out like cards, so that no group gets all the best."""
    groups = len(level_plan.sizes)
    return np.argsort(np.arange(level_plan.bounds[-1]) % groups, kind="stable")
