"""The measures that rest on the acceptor's scores: what a gallery answers, and the two curves."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Ints
from hsgcore.evaluation.curves import Claims, Curve
from hsgcore.evaluation.outcome import Outcome
from hsgcore.evaluation.statistics import Estimate, rate, units_of
from hsgcore.search.acceptance import is_accepted

Mask = NDArray[np.bool_]


class Decisions:
    """Pools the outcomes that have scores. `labels` is the identity of every row of the data."""

    def __init__(self, outcomes: Sequence[Outcome], labels: Ints) -> None:
        self._outcomes = [outcome for outcome in outcomes if outcome.has_scores]
        self._rows, self._known, self._ranks, self._claim_ranks = (
            np.concatenate([getattr(outcome, name) for outcome in self._outcomes])
            for name in ("probes", "known", "ranks", "claim_ranks")
        )
        self._best = np.concatenate([outcome.scores[:, 0] for outcome in self._outcomes])
        self._labels = labels[self._rows]

    def answers(
        self, false_accept_rate: float, rows: Mask | None = None
    ) -> dict[str, Estimate | None]:
        """What a gallery would name, among all probes or those in a mask of the data's `rows`."""
        chosen = np.ones(len(self._rows), bool) if rows is None else rows[self._rows]
        accepted = is_accepted(self._best, false_accept_rate)
        return {
            "named": self._share(accepted & (self._ranks == 1), chosen & self._known),
            "misnamed": self._share(accepted & (self._ranks != 1), chosen & self._known),
            "false_accepts": self._share(accepted, chosen & ~self._known),
        }

    @cached_property
    def verification(self) -> Curve | None:
        claimants = self._claim_ranks >= 0
        people = np.concatenate([np.full(len(o.probes), o.people) for o in self._outcomes])
        false_counts = (people - self._known)[claimants]
        if not (false_counts.any() and (claimants & self._known).any()):
            return None
        false = np.full((claimants.sum(), people.max()), -np.inf)
        start = 0
        for outcome in self._outcomes:
            scores = np.hstack([outcome.scores[outcome.claim_ranks >= 0], outcome.later_scores])
            false[start : start + len(scores), : scores.shape[1]] = scores
            start += len(scores)
        ranks = self._claim_ranks[claimants]
        found = np.flatnonzero(ranks)
        true = np.full(len(ranks), -np.inf)
        true[found] = false[found, ranks[found] - 1]
        false[found, ranks[found] - 1] = -np.inf
        units, known = units_of(self._labels[claimants]), self._known[claimants]
        return Curve(
            Claims.one_each(true, units, known),
            Claims(false, units, false_counts),
            self._distinct(claimants & self._known),
        )

    @cached_property
    def open_set(self) -> Curve | None:
        if self._known.all() or not self._known.any():
            return None
        units, right = units_of(self._labels), np.where(self._ranks == 1, self._best, -np.inf)
        return Curve(
            Claims.one_each(right, units, self._known),
            Claims.one_each(self._best, units, ~self._known),
            self._distinct(self._known),
        )

    def _share(self, events: Mask, among: Mask) -> Estimate | None:
        if not among.any():
            return None
        return rate(events[among], self._labels[among], self._distinct(among))

    def _distinct(self, among: Mask) -> int:
        return len(np.unique(self._rows[among]))
