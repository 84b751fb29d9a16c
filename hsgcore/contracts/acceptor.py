"""The contract of an acceptor, which decides between a name and "unknown"."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self, TypeVar, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Features, Floats, Ints, Pixels, State

T = TypeVar("T")

LEAST_DEVIATION = 0.005
"""It keeps a gallery of copies from dividing by zero."""
_DECILE = 1.282
"""In deviations from the mean."""


class Ranking(Protocol):
    """A search's answers as (probes, top) arrays, the best identity first."""

    labels: Ints
    scores: Floats
    images: Ints
    """The row of each identity's best image."""
    reached: Ints
    """The level that each identity reached."""


class ImpostorPrior(NamedTuple):
    """How alike two different people's images are, as Fisher's z of their `Faces.similarity`.

    An embedding's extractor may declare it, measured once, as its `impostor_prior`.
    """

    mean: float
    deviation: float

    @classmethod
    def among(cls, pairs: Floats, labels: Ints) -> "ImpostorPrior":
        """From (n, n) values of z, by quantiles, which a few wrong labels do not move."""
        between_people = pairs[labels[:, None] != labels]
        low, median, high = np.quantile(between_people, [0.1, 0.5, 0.9]).tolist()
        return cls(median, max((high - low) / (2 * _DECILE), LEAST_DEVIATION))

    @classmethod
    def of_upper_half(cls, values: Floats, most_deviation: float = np.inf) -> "ImpostorPrior":
        """Through the upper decile of different people's z.

        Images of two kinds, such as sharp and blurred, spread the lower values, which name nobody.
        """
        median, high = np.quantile(values, [0.5, 0.9]).tolist()
        deviation = min((high - median) / _DECILE, most_deviation)
        return cls(high - _DECILE * deviation, max(deviation, LEAST_DEVIATION))


class Faces(Protocol):
    """Some images' stored features, ready to be compared in pairs."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Ints | slice) -> Self: ...

    def similarity(self, others: Self) -> Floats:
        """(these, others), from -1 to 1. It depends on the two images alone."""


class Enrolled(Protocol):
    """What an acceptor may know of a gallery. Images go by row, and people by label."""

    @property
    def labels(self) -> Ints:
        """The person in each image, numbered from 0."""

    @property
    def counts(self) -> Ints:
        """How many images each person has."""

    @property
    def impostor_prior(self) -> ImpostorPrior | None:
        """What the recipe's embedding declares, if it has one."""

    @property
    def dimensions(self) -> int | None:
        """The length of ready-made vectors; None for a gallery of images."""

    def rows_of(self, person: int) -> Ints: ...

    def features(self, rows: Ints) -> Features:
        """The stored features of these images."""

    def extract(self, crops: Pixels) -> Features:
        """The features that these cropped faces would be stored as."""

    def faces(self, features: Features) -> Faces:
        """To be compared as wholes, which is quick."""

    def regions(self, features: Features) -> Faces | None:
        """To be compared by their least alike regions, if a matcher has `score_regions`."""

    def similarity_to(self, probes: Faces, rows: Ints) -> Floats:
        """Each probe's similarity to each of its (probes, k) rows."""

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Keep work that depends on the gallery alone, in memory, for as long as it is open."""

    def hold_out(self, kept: Ints, sought: Ints) -> "tuple[Enrolled, Ranking]":
        """A gallery fitted on the `kept` images alone, and its answers for the `sought` ones.

        Its rows are positions in `kept`, and its labels are its own.
        """


@runtime_checkable
class Acceptor(Protocol):
    """Turns a ranking into scores that mean a false-accept rate.

    Optional attribute:
    describe(): a few words on how it was calibrated, for `hsg info`
    """

    def fit(self, gallery: Enrolled, seed: int) -> None: ...

    def state(self) -> State:
        """At most 64 calibration numbers, from which no face can be told.

        They outlive later enrollments and removals, so they must not refer to rows or labels.
        """

    def restore(self, state: State) -> None: ...

    def score(
        self, gallery: Enrolled, probes: Features, ranking: Ranking, top: int
    ) -> NDArray[np.float64]:
        """(probes, top): the share of strangers whose best match would be weaker."""
