"""How well a person's own images account for a probe, whoever else is enrolled."""

from collections.abc import Sequence

import numpy as np

from hsgcore.arrays import fused, unit_rows
from hsgcore.contracts import Features, Floats, Ints
from hsgcore.contracts.acceptor import Enrolled

_NEIGHBOURS = 8
_VALUES_PER_NEIGHBOUR = 8
"""Short vectors get fewer neighbours, which would otherwise span every probe."""
_LEAST_CENTRED = 16
_RIDGE = 0.002
_PROBES_AT_ONCE, _IMAGES_OF_A_PERSON = 256, 2048


class Closeness:
    """The correlation of a probe with its best blend of a person's nearest images, as Fisher's z.

    It reads the stored features, since a basis fitted to a few images distorts every angle.
    """

    def __init__(self, gallery: Enrolled) -> None:
        self._weights = [branch.weight for branch in gallery.branches]
        self.features, self.labels = gallery.features, gallery.labels
        self.rows_of = [spaced(rows, _IMAGES_OF_A_PERSON) for rows in rows_by_label(self.labels)]

    def of(self, probes: Features, people: Ints) -> Floats:
        """Each of p probes against each of its (p, k) people, given by label."""
        vectors, asked = self.vectors(probes), people.ravel()
        found = np.empty(len(asked), np.float32)
        by_person = np.argsort(asked, kind="stable")
        for entries in np.split(by_person, np.flatnonzero(np.diff(asked[by_person])) + 1):
            own = self.vectors(self.features(self.rows_of[asked[entries[0]]]))
            for start in range(0, len(entries), _PROBES_AT_ONCE):
                some = entries[start : start + _PROBES_AT_ONCE]
                found[some] = closeness_to(own, vectors[some // people.shape[1]])
        return found.reshape(people.shape)

    def to_everyone(self, probes: Features) -> Floats:
        return self.of(probes, np.tile(np.arange(len(self.rows_of)), (len(probes[0]), 1)))

    def vectors(self, features: Features) -> Floats:
        """The branches as one unit vector an image."""
        return unit_rows(fused([_flat(array) for array in features], self._weights))


def closeness_to(own: Floats, probes: Floats) -> Floats:
    """Unit-length (p, d) probes against one person's unit-length (m, d) images."""
    cosines = probes @ own.T
    count = max(1, min(_NEIGHBOURS, len(own), own.shape[1] // _VALUES_PER_NEIGHBOUR))
    nearest = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
    cosines = np.take_along_axis(cosines, nearest, axis=1).astype(np.float64)
    used, places = np.unique(nearest, return_inverse=True)
    places, members = places.reshape(nearest.shape), own[used]
    grams = (members @ members.T)[places[:, :, None], places[:, None]] + _RIDGE * np.eye(count)
    explained = np.vecdot(cosines, np.linalg.solve(grams, cosines[..., None])[..., 0])
    # The opposite of a person lies in their span too.
    signs = np.sign(cosines.max(axis=1))
    return (signs * np.arctanh(np.sqrt(np.clip(explained, 0, 1 - 1e-6)))).astype(np.float32)


def rows_by_label(labels: Ints) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])


def spaced(rows: Sequence[int] | Ints, most: int) -> Ints:
    """At most so many, evenly spread."""
    rows = np.asarray(rows)
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def _flat(array: Floats) -> Floats:
    if array.ndim > 2:  # A descriptor set stands in as its mean row, as it does for groupers.
        array = array.mean(axis=1).reshape(len(array), -1)
    if array.shape[1] >= _LEAST_CENTRED:
        array = array - array.mean(axis=1, keepdims=True)
    return unit_rows(array)
