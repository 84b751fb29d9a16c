"""Scores for a gallery with too few people to show how strangers fare in a search.

A stranger's closeness to each person is taken as normal. Its centre is that of the other people's
images, and its spread leans on a prior: rendered faces put through the same extractors.
"""

from dataclasses import dataclass
from functools import cache
from math import erfc
from statistics import NormalDist
from typing import Any

import numpy as np

from hsgcore.contracts import Floats, Ints, Pixels
from hsgcore.contracts.acceptor import Enrolled
from hsgcore.synthetic import synthetic_faces
from hsgplugins.acceptors._closeness import Closeness, closeness_to, spaced

_COHORT_PEOPLE, _COHORT_IMAGES = 12, 24
_COHORT_STRANGERS_EACH = 6
_COHORT_SEED = 2**31
"""Not one whose people a user is likely to enroll."""
_REAL_TO_RENDERED = 0.66
"""Real strangers' closeness against rendered ones', in mean and in spread; docs/galleries.md."""
_PRIOR_WEIGHT = 6
_HEAVY_TAIL = 1.12
"""Look-alikes are commoner than a normal law allows."""
_STRANGERS_EACH = 32
# Nothing can be rendered for ready-made vectors.
_VECTOR_SPREAD = 0.1
_LONE_VECTOR_THRESHOLD = 1.5
_BELOW_OWN_VECTORS, _LEAST_VECTOR_THRESHOLD = 0.3, 0.5
_ONE_IN_A_HUNDRED = NormalDist().inv_cdf(0.99)


@dataclass
class PriorCalibration:
    """The prior for a stranger's closeness to one person."""

    centre: float
    spread: float

    @classmethod
    def measured(cls, gallery: Enrolled, closeness: Closeness) -> "PriorCalibration":
        if gallery.dimensions:
            spread = max(_VECTOR_SPREAD, gallery.dimensions**-0.5)
            return cls(_vector_threshold(closeness) - _ONE_IN_A_HUNDRED * spread, spread)
        # Rendered faces stand in for real strangers, and are strangers themselves.
        among_themselves, to_the_enrolled = _rendered_strangers(gallery, closeness)
        priors = [
            cls(float(found.mean()), max(float(found.std()), 1e-3))
            for found in (_REAL_TO_RENDERED * among_themselves, to_the_enrolled)
        ]
        return max(priors, key=lambda prior: prior.centre + _ONE_IN_A_HUNDRED * prior.spread)

    def scores(self, closeness: Closeness, found: Floats, people: Ints) -> Any:
        """The chance that a stranger is less close than `found` to everyone."""
        centres, spreads = self._strangers(closeness)
        deviations = (found - centres[people]) / spreads[people]
        return (np.vectorize(erfc)(-deviations.astype(float) / 2**0.5) / 2) ** len(centres)

    def _strangers(self, closeness: Closeness) -> tuple[Any, Any]:
        count = len(closeness.rows_of)
        if count == 1:
            return np.array([self.centre]), np.array([self.spread])
        rows = np.concatenate([spaced(own, _STRANGERS_EACH) for own in closeness.rows_of])
        found = closeness.to_everyone(closeness.features(rows))
        others = closeness.labels[rows, None] != np.arange(count)
        centres = found.mean(axis=0, where=others)
        variance = ((found - centres) ** 2).mean(where=others) * (count - 1) / max(count - 2, 1)
        # Images of one pair of people are far from independent, so only pairs count.
        pairs = count * (count - 2) / 2
        variance = (pairs * variance + _PRIOR_WEIGHT * self.spread**2) / (pairs + _PRIOR_WEIGHT)
        doubt = 0.5 / (count - 1) + 0.5 / others.sum(axis=0)
        return centres, _HEAVY_TAIL * np.sqrt(variance * (1 + doubt))

    def __str__(self) -> str:
        return "a model of strangers, as the gallery is small: the rate is approximate"


@cache
def _cohort() -> Pixels:
    images = synthetic_faces(_COHORT_PEOPLE, _COHORT_IMAGES, seed=_COHORT_SEED)[0]
    return images.reshape(_COHORT_PEOPLE, _COHORT_IMAGES, *images.shape[1:])


def _rendered_strangers(gallery: Enrolled, closeness: Closeness) -> tuple[Floats, Floats]:
    """Their closeness to one another, enrolled as the gallery's people are, and to those people."""
    enrolled = min(_COHORT_IMAGES, int(np.median(np.bincount(closeness.labels))))
    images = _cohort()[:, : max(enrolled, _COHORT_STRANGERS_EACH)]
    features = gallery.extract(np.concatenate(images))
    people = closeness.vectors(features).reshape(*images.shape[:2], -1)
    strangers = people[:, :_COHORT_STRANGERS_EACH]
    among_themselves = [
        closeness_to(own[:enrolled], np.concatenate(np.delete(strangers, person, axis=0)))
        for person, own in enumerate(people)
    ]
    return np.concatenate(among_themselves), closeness.to_everyone(features)


def _vector_threshold(closeness: Closeness) -> float:
    """A little below how close the first person's vectors are to one another."""
    own = closeness.vectors(closeness.features(spaced(closeness.rows_of[0], _STRANGERS_EACH)))
    if len(own) == 1:
        return _LONE_VECTOR_THRESHOLD
    found = [closeness_to(np.delete(own, row, axis=0), own[[row]])[0] for row in range(len(own))]
    return max(_LEAST_VECTOR_THRESHOLD, float(np.quantile(found, 0.75)) - _BELOW_OWN_VECTORS)
