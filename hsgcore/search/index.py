"""A gallery that is ready to be searched."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.contracts import Features, Floats, Ints, State
from hsgcore.contracts.selector import Codes
from hsgcore.errors import InputError
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.projection import Projection
from hsgcore.search.hierarchy import MergeStage
from hsgcore.search.results import Answers, Results
from hsgcore.search.selected import SelectedHierarchy


class Searchable(Protocol):
    """A fitted hierarchy, wherever its blocks are."""

    merge: MergeStage

    def warm_up(self) -> None: ...

    def search_all(
        self, probes: Callable[[slice], list[Floats]], total: int, top: int, trace: bool
    ) -> Iterator[Answers]: ...


@dataclass(frozen=True)
class Index:
    """It is whole once built and never changes, so threads may share it."""

    projection: Projection
    hierarchy: Searchable
    labels: Ints
    """The label of each of the gallery's images."""
    identities: Sequence[Any]
    """The identity of each label."""
    fitted_rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The images that `state` was learnt from, unless it was restored."""

    @property
    def pipeline(self) -> Pipeline:
        return self.projection.pipeline

    @property
    def levels(self) -> list[int]:
        """The number of groups at each level."""
        return self.hierarchy.merge.plan.levels

    @property
    def order(self) -> Ints:
        """The gallery's indices, with each level-1 group's together."""
        return self.hierarchy.merge.order

    @property
    def selects(self) -> bool:
        """Whether a selector picks each probe's candidates."""
        return isinstance(self.hierarchy, SelectedHierarchy)

    @property
    def codes(self) -> Codes | None:
        """The selector's code of each image, if it `selects`."""
        if isinstance(self.hierarchy, SelectedHierarchy):
            return self.hierarchy.holder.codes
        return None

    def state(self) -> State:
        """Every fitted array: the projection's, and the selector's."""
        state = dict(self.projection.state())
        if isinstance(self.hierarchy, SelectedHierarchy):
            state |= self.hierarchy.selection.state()
        return state

    def search(
        self,
        features: Features,
        top: int | None = 5,
        trace: bool = False,
        progress: Progress = no_progress,
    ) -> Results:
        """Each probe's `top` identities, or all of them for None. `trace` adds its path."""

        def sliced(some: slice) -> Features:
            return tuple(array[some] for array in features)

        return self.search_batches(sliced, len(features[0]), top, trace, progress)

    def search_batches(
        self,
        features: Callable[[slice], Features],
        total: int,
        top: int | None,
        trace: bool,
        progress: Progress,
    ) -> Results:
        """`search` for probes whose features are made a batch at a time."""
        if top is not None and not (isinstance(top, int | np.integer) and top >= 1):
            raise InputError(f"top must be a whole number from 1, not {top!r}")
        ranks = min(top or len(self.identities), len(self.identities))

        def projected(some: slice) -> list[Floats]:
            return self.projection.project(tuple(map(np.asarray, features(some))))

        found, done = [], 0
        for answers in self.hierarchy.search_all(projected, total, ranks, trace):
            found.append(answers)
            done += len(answers.labels)
            progress("Searching", done, total)
        return Results(Answers.joined(found, ranks), self.identities)
