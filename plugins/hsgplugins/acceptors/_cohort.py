"""A sample of the gallery, which shows how alike a face's most alike other people are."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hsgcore.arrays import fisher_z, spaced
from hsgcore.contracts import Floats, Ints
from hsgcore.contracts.acceptor import Enrolled, Faces

_COHORT_IMAGES = 256
_NEIGHBOURS = 4


class Surroundings(NamedTuple):
    """As Fisher's z."""

    neighbours: Any
    """The mean for the nearest few people, each by their nearest image."""
    rival: Any
    """The nearest person, by their images but the nearest, which may be mislabelled."""


@dataclass(frozen=True)
class Cohort:
    """Each person's images lie together."""

    faces: Faces
    labels: Ints

    @classmethod
    def of(cls, gallery: Enrolled) -> "Cohort":
        def sample() -> Cohort:
            rows = spaced(np.arange(len(gallery.labels)), _COHORT_IMAGES)
            rows = rows[np.argsort(gallery.labels[rows], kind="stable")]
            return cls(gallery.faces(gallery.features(rows)), gallery.labels[rows])

        return gallery.once(cls, sample)

    def surroundings(self, similarities: Floats, people: Ints) -> Surroundings:
        """Of faces with these similarities to the cohort, leaving out each one's own person."""
        members, starts, counts = np.unique(self.labels, return_index=True, return_counts=True)
        if len(members) == 1:
            return Surroundings(np.zeros(len(people)), np.zeros(len(people)))
        z, is_other = fisher_z(similarities), members != people[:, None]
        nearest, totals = (how.reduceat(z, starts, axis=1) for how in (np.maximum, np.add))
        means = np.where(
            counts > 2, (totals - nearest) / np.maximum(counts - 1, 1), totals / counts
        )
        neighbours = min(_NEIGHBOURS, len(members) - 1)
        few = np.sort(np.where(is_other, nearest, -np.inf))[:, -neighbours:]
        return Surroundings(few.mean(axis=1), means.max(axis=1, where=is_other, initial=-np.inf))
