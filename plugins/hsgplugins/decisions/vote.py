"""Identity scores from all of a person's images in the last group."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Ints

# Up to this many identities for each member, a tally of all of them is cheaper than a sort.
_DENSE_TALLY = 32
# In standard deviations of the group's scores: an image this far behind the best has 1/e of a vote.
_SOFTNESS = 0.3
_LEAST_EXPONENT = -700
# In a group of thousands, one score can stand far enough out to overflow.
_GREATEST_EXPONENT = 50


@dataclass
class Vote:
    """Adds up each person's images, allowing for how many that person has enrolled."""

    balance: Annotated[
        float, Field(ge=0, le=1, description="a total is divided by images enrolled to this power")
    ] = 0.4
    signed: Annotated[
        bool, Field(description="scores are coefficients: sum them even when all are positive")
    ] = False
    softness: Annotated[
        float | None,
        Field(ge=0.1, le=100, description="if set, each image casts exp(z-score / softness) votes"),
    ] = None

    def decide(self, scores: Floats, labels: Ints, enrolled: Ints) -> Floats:
        if self.softness is not None:
            votes = _exponential_votes(scores, self.softness)
            totals = self._totals(votes, labels, enrolled)
            return (self.softness * np.log(totals)).astype(np.float32)
        # Scores of both signs, such as ridge coefficients, are votes for and against. Distances
        # and similarities have no such zero: their sum would mostly count images.
        one_signed = scores.max(axis=1) <= 0
        if not self.signed:
            one_signed |= scores.min(axis=1) >= 0
        decided = self._totals(scores, labels, enrolled).astype(np.float32)
        if one_signed.any():
            decided[one_signed] = self._soft_best(scores[one_signed], labels[one_signed], enrolled)
        return decided

    def _totals(self, votes: NDArray[Any], labels: Ints, enrolled: Ints) -> NDArray[np.float64]:
        people = (labels + len(enrolled) * np.arange(len(labels))[:, None]).ravel()
        if len(enrolled) > _DENSE_TALLY * labels.shape[1]:
            people = np.unique(people, return_inverse=True)[1]
        totals = np.bincount(people, votes.ravel())[people].reshape(votes.shape)
        return totals / enrolled[labels].astype(np.float32) ** self.balance

    def _soft_best(self, scores: Floats, labels: Ints, enrolled: Ints) -> NDArray[np.float64]:
        """The log of a total of exponentials, in the scores' units: one image keeps its score."""
        best = scores.max(axis=1, keepdims=True).astype(np.float64)
        gaps = scores - best
        softness = np.maximum(_SOFTNESS * gaps.std(axis=1, keepdims=True), 1e-30)
        votes = np.exp(np.maximum(gaps / softness, _LEAST_EXPONENT))
        return best + softness * np.log(self._totals(votes, labels, enrolled))


def _exponential_votes(scores: Floats, softness: float) -> NDArray[np.float64]:
    """Votes that need no natural zero."""
    centred = scores - scores.mean(axis=1, keepdims=True, dtype=np.float64)
    spread = np.maximum(centred.std(axis=1, keepdims=True), 1e-30)
    return np.exp(np.clip(centred / (softness * spread), -_GREATEST_EXPONENT, _GREATEST_EXPONENT))


@hookimpl
def hsg_decisions() -> Iterator[Plugin]:
    yield Plugin("vote", Vote, api=1)
