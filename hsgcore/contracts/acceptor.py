"""The contract of an acceptor, which decides between a name and "unknown"."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Features, Floats, Form, Ints, Pixels, State


class Ranking(Protocol):
    """A search's answers as (probes, top) arrays, the best identity first."""

    labels: Ints
    scores: Floats
    images: Ints
    """The row of each identity's best image."""
    reached: Ints
    """The level that each identity reached."""


class BranchInfo(NamedTuple):
    """What made one array of the stored features, and what compares it at the last level."""

    weight: float
    form: Form
    extractors: Sequence[Any]
    matcher: Any


class Enrolled(Protocol):
    """What an acceptor may know of a gallery. Images go by row, and people by label."""

    @property
    def labels(self) -> Ints:
        """The person in each image, numbered from 0."""

    @property
    def branches(self) -> Sequence[BranchInfo]: ...

    @property
    def dimensions(self) -> int | None:
        """The length of ready-made vectors; None for a gallery of images."""

    def features(self, rows: Ints) -> Features:
        """The stored features of these images."""

    def extract(self, crops: Pixels) -> Features:
        """The features that these cropped faces would be stored as."""

    def hold_out(self, kept: Ints, sought: Ints) -> "tuple[Enrolled, Ranking]":
        """A gallery fitted on the `kept` images alone, and its answers for the `sought` ones.

        Its rows are positions in `kept`, and its labels are its own.
        """


@runtime_checkable
class Acceptor(Protocol):
    """Turns a ranking into scores that mean a false-accept rate."""

    def fit(self, gallery: Enrolled, seed: int) -> None: ...

    def state(self) -> State:
        """A few calibration numbers, from which no face can be told."""

    def restore(self, state: State) -> None: ...

    def score(
        self, gallery: Enrolled, probes: Features, ranking: Ranking, top: int
    ) -> NDArray[np.float64]:
        """(probes, top): the share of strangers whose best match would be weaker."""
