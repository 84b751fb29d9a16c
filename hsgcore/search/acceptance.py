"""From a ranking to scores that mean a false-accept rate, for galleries and the lab alike."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hsgcore._util.threads import Progress, no_progress
from hsgcore.contracts import Features, Form, Ints, Pixels, State
from hsgcore.contracts.acceptor import Acceptor, BranchInfo
from hsgcore.features.pipeline import Pipeline
from hsgcore.search.index import Index
from hsgcore.search.results import Answers, Results

DEFAULT_FALSE_ACCEPT_RATE = 0.01
_LEAST_RANKS = 10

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

    @property
    def labels(self) -> Ints:
        return self.index.labels

    @property
    def dimensions(self) -> int | None:
        return self.index.pipeline.layout.dimensions

    @property
    def branches(self) -> list[BranchInfo]:
        pipeline, depth = self.index.pipeline, len(self.index.levels)
        unextracted: Form = "vector" if self.dimensions else "image"
        return [
            BranchInfo(
                chain.weight,
                (chain.stateless[-1].gives if chain.stateless else unextracted) or "vector",
                chain.stateless,
                pipeline.recipe.scoring(chain.branch, depth, last=True)[1],
            )
            for chain in pipeline.chains
        ]

    def features(self, rows: Ints) -> Features:
        return tuple(map(np.asarray, self.read(rows)))

    def extract(self, crops: Pixels) -> Features:
        return self.index.pipeline.extract_all(crops)

    def hold_out(self, kept: Ints, sought: Ints) -> tuple["EnrolledImages", Answers]:
        self.progress("Calibrating", 0, 1)
        # The kept images stay in their groups' order, which spares grouping them again.
        order = np.argsort(np.argsort(self.index.order)[kept])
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

    def identify(
        self, probes: Features, top: int, trace: bool = False, progress: Progress = no_progress
    ) -> tuple[Results, NDArray[np.float64]]:
        """The results, and (probes, top) scores from 0 to 1 that never rise along a row."""
        probes = tuple(map(np.asarray, probes))
        results = self.index.search(probes, max(top, _LEAST_RANKS), trace, progress)
        top = min(top, len(self.index.identities))
        scores = self.acceptor.score(self.gallery, probes, results.answers, top)
        return results, np.minimum.accumulate(scores, axis=1)


def is_accepted(scores: Any, false_accept_rate: float) -> Any:
    return scores >= 1 - false_accept_rate
