"""The contract of a selector, which narrows a large gallery to the images worth searching."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Fitted, Floats, Ints, Stored

Codes = NDArray[np.uint8]
"""(n, c): a few bytes for each image."""


class Lookup(Protocol):
    """Some images' codes, arranged for searching."""

    def select(self, probes: Floats, count: int) -> tuple[Ints, Floats]:
        """For (p, d) probes, the (p, count) distinct rows of the likeliest codes, and their scores.

        The best comes first. `count` may be anything up to the number of codes. Scores need only
        be rough, but they are compared between lookups of one selector, as on a cluster.
        """


@runtime_checkable
class Selector(Fitted, Stored, Protocol):
    """Gives each image a short code, and finds a probe's candidates from the codes alone.

    A gallery file keeps the fitted state and each image's code. Either may be damaged, so `restore`
    and `lookup` raise ValueError for arrays that `state` and `encode` could not have given.
    """

    @property
    def min_images(self) -> int:
        """A smaller gallery is searched exhaustively, and the selector is not fitted."""

    def candidates(self, images: int) -> int:
        """Once fitted: how many of a gallery's images each probe needs. All of them declines."""

    def encode(self, batch: Floats) -> Codes:
        """The codes of (n, d) vectors. Each depends on its vector and the fitted state alone."""

    def lookup(self, codes: Codes) -> Lookup: ...
