"""A gallery that is ready to be searched."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.contracts import Features, Floats, Ints
from hsgcore.errors import InputError
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.projection import Projection
from hsgcore.search.hierarchy import MergeStage
from hsgcore.search.results import Answers, Results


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
    identities: list[Any]
    """The identity of each label."""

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
