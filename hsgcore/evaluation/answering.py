"""A split's probes put to its gallery, as the probe-by-probe columns of an `Outcome`."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hsgcore._util.threads import Progress
from hsgcore.contracts import Features, Ints
from hsgcore.evaluation.outcome import Scores
from hsgcore.search.acceptance import Recognizer
from hsgcore.search.audit import near_duplicates
from hsgcore.search.index import Index
from hsgcore.search.results import Answers

MOST_RANKS, _FEWEST_RANKS = 100, 10
_MOST_SCORES = 20_000_000
_MOST_LATER_SCORES = 5_000_000
_LENIENCY_FOR_IMAGES = 6
"""The check for copies can be loose where pixels will confirm what it finds."""

Columns = dict[str, Any]


@dataclass
class Answerer:
    """With no `recognizer`, probes are ranked but not scored."""

    index: Index
    recognizer: Recognizer | None
    gallery: Ints
    """The data's row of each enrolled image."""
    labels: Ints
    """The identity of every row of the data."""
    probes: Ints
    """All of the split's, which arrive a piece at a time."""
    copies: list[list[int]] = field(default_factory=list, init=False)
    """Each probe that seems to be an altered copy of an enrolled image, with that image."""
    search_seconds: float = field(default=0.0, init=False)
    accept_seconds: float = field(default=0.0, init=False)

    def __post_init__(self) -> None:
        self._people = np.array(self.index.identities, np.int32)
        people, probes = len(self._people), len(self.probes)
        self.top = min(people, MOST_RANKS, max(_FEWEST_RANKS, _MOST_SCORES // probes))
        self._scored_ranks = self.top if self.recognizer else 0
        self._later_ranks = people - self.top if self.recognizer else 0
        # Verification needs a score for every claim. Past a limit, some probes stand for all.
        self._claimants = self.probes[:: -(-probes * self._later_ranks // _MOST_LATER_SCORES) or 1]

    def unanswered(self, rows: Ints) -> Columns:
        """For probes that could not be read."""
        claims = np.isin(rows, self._claimants)
        return {
            "probes": rows,
            "boxes": np.zeros((len(rows), 4), np.int32),
            "ranks": np.zeros(len(rows), np.int64),
            "matches": np.full(len(rows), -1),
            "true_matches": np.full(len(rows), -1),
            "ranked": np.full((len(rows), self._scored_ranks), -1, np.int32),
            "scores": np.full((len(rows), self._scored_ranks), -np.inf),
            "claim_ranks": np.where(claims, 0, -1),
            "later_scores": np.full((claims.sum(), self._later_ranks), -np.inf),
        }

    def answered(self, rows: Ints, features: Features, boxes: Any, progress: Progress) -> Columns:
        features = tuple(map(np.asarray, features))
        answers, scores = self._timed_search(features, progress)
        ranks, images = self._ranks(rows, answers), self.gallery[answers.images[:, : self.top]]
        ranks[ranks > self.top] = 0
        if self.recognizer:
            gallery = self.recognizer.gallery
            leniency = 1 if gallery.dimensions else _LENIENCY_FOR_IMAGES
            originals = near_duplicates(gallery, features, answers, leniency)
            is_copy = originals >= 0
            self.copies += np.column_stack([rows, self.gallery[originals]])[is_copy].tolist()
        claims = np.isin(rows, self._claimants)
        claim_ranks = np.where(claims, ranks, -1)
        later_scores = np.empty((claims.sum(), self._later_ranks))
        if self.recognizer and later_scores.size:
            some = tuple(array[claims] for array in features)
            everyone, all_scores = self.recognizer.identify(some, len(self._people))
            claim_ranks[claims] = self._ranks(rows[claims], everyone.answers)
            later_scores = all_scores[:, self.top :]
        return {
            "probes": rows,
            "boxes": np.array(boxes, np.int32),
            "ranks": ranks,
            "matches": images[:, 0],
            "true_matches": np.where(ranks > 0, images[np.arange(len(rows)), ranks - 1], -1),
            "ranked": self._people[answers.labels[:, : self._scored_ranks]],
            "scores": scores,
            "claim_ranks": claim_ranks,
            "later_scores": later_scores,
        }

    def _timed_search(self, features: Features, progress: Progress) -> tuple[Answers, Scores]:
        """The search ends at its last report of progress; the rest is the acceptor's time."""
        started = searched = time.perf_counter()

        def watched(task: str, done: int, total: int) -> None:
            nonlocal searched
            if task == "Searching":
                searched = time.perf_counter()
            progress(task, done, total)

        if self.recognizer:
            results, scores = self.recognizer.identify(features, self.top, progress=watched)
            self.accept_seconds += time.perf_counter() - searched
        else:
            results = self.index.search(features, self.top, progress=watched)
            scores = np.empty((len(results), 0))
        self.search_seconds += searched - started
        return results.answers, scores

    def _ranks(self, rows: Ints, answers: Answers) -> Ints:
        right = self._people[answers.labels] == self.labels[rows, None]
        return np.where(right.any(axis=1), right.argmax(axis=1) + 1, 0)
