"""The features and codes of a gallery with a selector, in this process or in its file."""

from collections.abc import Callable, Iterator

import numpy as np

from hsgcore._util.deferred import stop_deferring
from hsgcore._util.threads import parallel_map
from hsgcore.contracts import Features, Floats, Ints
from hsgcore.contracts.selector import Codes
from hsgcore.features.projection import Projection
from hsgcore.features.stages import in_batches
from hsgcore.search.climb import Candidates, climbed
from hsgcore.search.hierarchy import MergeStage
from hsgcore.search.pool import PartFeatures, Pool
from hsgcore.search.results import Answers
from hsgcore.search.selection import CheckedLookup, Selection

# Larger batches than these only push the candidates' features out of the processor's cache.
_BATCH_BYTES = 2**25
_MOST_PROBES_IN_A_BATCH = 64
_ROWS_READ_AT_ONCE = 2048


class HeldInMemory:
    def __init__(self, selection: Selection, codes: Codes, parts: list[Floats]) -> None:
        self.codes, self.lookup = codes, CheckedLookup(selection, codes)
        self._parts = [PartFeatures(features) for features in parts]

    def batch_size(self, candidates: int) -> int:
        row_bytes = sum(part.features[0].nbytes for part in self._parts)
        return max(1, min(_MOST_PROBES_IN_A_BATCH, _BATCH_BYTES // (candidates * row_bytes)))

    def map(self, work: Callable[[slice], Answers], slices: list[slice]) -> Iterator[Answers]:
        return parallel_map(work, slices)

    def expect(self, reads: int) -> None:
        """Every row is at hand."""

    def climb(self, picked: Ints, probes: list[Floats], merge: MergeStage) -> Candidates:
        pool = Pool(self._parts, merge.labels)
        return climbed(Candidates(picked), probes, pool, merge.plan.merge, merge.level_plugins)

    def warm_up(self, search: Callable[[list[Floats]], object]) -> None:
        stop_deferring()
        search([part.features[:1] for part in self._parts])


class HeldInFile(HeldInMemory):
    """Only the candidates are read, unless one search would read more than the whole gallery.

    Until then it holds the first row alone, which tells the features' shapes.
    """

    def __init__(
        self,
        selection: Selection,
        codes: Codes,
        projection: Projection,
        read: Callable[[Ints], Features],
    ) -> None:
        self._projection, self._read = projection, read
        super().__init__(selection, codes, self._projected(np.arange(1)))

    def expect(self, reads: int) -> None:
        images = len(self.codes)
        if reads > 2 * images and not self._holds_all:
            rows = np.arange(images)
            whole = in_batches(lambda some: self._projected(rows[some]), images, _ROWS_READ_AT_ONCE)
            self._parts = [PartFeatures(features) for features in whole]

    def climb(self, picked: Ints, probes: list[Floats], merge: MergeStage) -> Candidates:
        if self._holds_all:
            return super().climb(picked, probes, merge)
        rows, places = np.unique(picked, return_inverse=True)
        pool = Pool.of(self._projected(rows), merge.labels[rows])
        found = climbed(Candidates(places), probes, pool, merge.plan.merge, merge.level_plugins)
        return found.renumbered(rows)

    @property
    def _holds_all(self) -> bool:
        return len(self._parts[0].features) == len(self.codes)

    def _projected(self, rows: Ints) -> list[Floats]:
        return self._projection.project(self._read(rows))
