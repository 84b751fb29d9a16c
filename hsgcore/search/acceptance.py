"""From a ranking to scores that mean a false-accept rate, for galleries and the lab alike."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from hsgcore._util.threads import Progress, no_progress
from hsgcore.contracts import Features, Floats, Ints, Pixels, State
from hsgcore.contracts.acceptor import Acceptor, ImpostorPrior
from hsgcore.errors import RecipeError
from hsgcore.features.pipeline import Pipeline
from hsgcore.search.index import Index
from hsgcore.search.results import Answers, Results
from hsgcore.search.similarity import ComparableFaces, Comparer, RegionFaces

DEFAULT_FALSE_ACCEPT_RATE = 0.01
MOST_STATE_NUMBERS = 64
"""An acceptor's state of this size holds no face, and so may outlive a removal."""
_LEAST_RANKS = 10
_PROBES_IN_ONE_PRODUCT = 128

T = TypeVar("T")
ReadRows = Callable[[Ints], Features]
"""Gives the stored features of these images of a gallery."""


class BuildIndex(Protocol):
    """`Engine.build_index`."""

    def __call__(
        self,
        pipeline: Pipeline,
        features: Features,
        identities: Any,
        *,
        order: Ints | None,
        progress: Progress,
    ) -> Index: ...


@dataclass(frozen=True, eq=False)
class EnrolledImages:
    """A gallery as an acceptor sees it: `hsgcore.contracts.acceptor.Enrolled`."""

    index: Index
    read: ReadRows
    build_index: BuildIndex
    progress: Progress = no_progress
    _kept_work: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def labels(self) -> Ints:
        return self.index.labels

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.labels)

    @property
    def dimensions(self) -> int | None:
        return self.index.pipeline.layout.dimensions

    @property
    def impostor_prior(self) -> ImpostorPrior | None:
        return self._comparer.impostor_prior

    @cached_property
    def _comparer(self) -> Comparer:
        first_image = self.features(np.zeros(1, np.int64))
        return Comparer(self.index.pipeline, len(self.index.levels), first_image)

    @cached_property
    def _rows_by_person(self) -> tuple[Ints, Ints]:
        """The rows with each person's together, and where each person's end."""
        total = len(self.labels)
        # Sorting one key is many times as fast as a stable argsort.
        return np.sort(self.labels * total + np.arange(total)) % total, np.cumsum(self.counts)

    @cached_property
    def _positions(self) -> Ints:
        """Where each row lies in the order of the groups."""
        positions = np.empty_like(self.index.order)
        positions[self.index.order] = np.arange(len(positions))
        return positions

    def rows_of(self, person: int) -> Ints:
        rows, ends = self._rows_by_person
        return rows[ends[person] - self.counts[person] : ends[person]]

    def features(self, rows: Ints) -> Features:
        return tuple(map(np.asarray, self.read(rows)))

    def extract(self, crops: Pixels) -> Features:
        return self.index.pipeline.extract_all(crops)

    def faces(self, features: Features) -> ComparableFaces:
        return self._comparer.faces(features)

    def regions(self, features: Features) -> RegionFaces | None:
        return self._comparer.regions(features)

    def similarity_to(self, probes: ComparableFaces, rows: Ints) -> Floats:
        found = np.empty(rows.shape, np.float32)
        for start in range(0, len(rows) if rows.size else 0, _PROBES_IN_ONE_PRODUCT):
            some = slice(start, start + _PROBES_IN_ONE_PRODUCT)
            needed, places = np.unique(rows[some], return_inverse=True)
            similarities = probes[some].similarity(self.faces(self.features(needed)))
            found[some] = np.take_along_axis(similarities, places.reshape(-1, rows.shape[1]), 1)
        return found

    def once(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._kept_work:
            self._kept_work[key] = compute()
        return self._kept_work[key]

    def hold_out(self, kept: Ints, sought: Ints) -> tuple["EnrolledImages", Answers]:
        self.progress("Calibrating", 0, 1)
        # The kept images stay in their groups' order, which spares grouping them again.
        order = np.argsort(self._positions[kept])
        index = self.build_index(
            self.index.pipeline,
            self.read(kept),
            self.labels[kept],
            order=order,
            progress=no_progress,
        )
        smaller = replace(self, index=index, read=lambda rows: self.read(kept[rows]))
        return smaller, index.search(self.read(sought), _LEAST_RANKS).answers


@dataclass(frozen=True)
class Recognizer:
    """An index with its fitted acceptor. It never changes, so threads may share it."""

    gallery: EnrolledImages
    acceptor: Acceptor

    @classmethod
    def calibrated(cls, gallery: EnrolledImages, state: State | None = None) -> "Recognizer":
        """Fit the recipe's acceptor to a gallery, or restore it from an earlier `state`."""
        recipe = gallery.index.pipeline.recipe
        acceptor = copy.deepcopy(recipe.acceptor)
        if state is None:
            acceptor.fit(gallery, recipe.seed)
        else:
            acceptor.restore(state)
        return cls(gallery, acceptor)

    @property
    def index(self) -> Index:
        return self.gallery.index

    def ranked(
        self, probes: Features, top: int, trace: bool = False, progress: Progress = no_progress
    ) -> Results:
        """A search with enough ranks for the acceptor, however few are wanted."""
        return self.index.search(probes, max(top, _LEAST_RANKS), trace, progress)

    def identify(
        self, probes: Features, top: int, trace: bool = False, progress: Progress = no_progress
    ) -> tuple[Results, NDArray[np.float64]]:
        """The results, and (probes, top) scores from 0 to 1 that never rise along a row."""
        probes = tuple(map(np.asarray, probes))
        results = self.ranked(probes, top, trace, progress)
        top = min(top, len(self.index.identities))
        scores = self.acceptor.score(self.gallery, probes, results.answers, top)
        return results, np.minimum.accumulate(scores, axis=1)


def is_accepted(scores: Any, false_accept_rate: float) -> Any:
    return scores >= 1 - false_accept_rate


def checked_rate(rate: Any) -> float:
    if not (hasattr(rate, "__float__") and 0 < rate <= 1):
        raise RecipeError(f"the false-accept rate is a fraction above 0 and up to 1, not {rate!r}")
    return float(rate)
