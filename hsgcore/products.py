"""Inner products of a batch of groups: all that many methods need to know of the features."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from hsgcore.errors import RecipeError

T = TypeVar("T")
Floats = NDArray[np.float32]

MAX_GRAM_MEMBERS = 20_000


class Members:
    """What is known of g groups of m members before any probe is seen.

    `norms` is (g, m): each member's inner product with itself. `lasting` groups, those of
    level 1, meet every probe; other groups meet one. `labels` is (g, m), equal where the identities
    are; it is None where they are not known, as after `transform_products`.
    """

    def __init__(
        self,
        norms: Floats,
        gram: Callable[[], Floats],
        lasting: bool = False,
        labels: NDArray[np.int64] | None = None,
    ) -> None:
        self.labels = labels
        self.norms = norms
        self.lasting = lasting
        self._gram = gram
        self._memo: dict[object, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_memo": {}}

    @classmethod
    def of(
        cls, vectors: Floats, lasting: bool = False, labels: NDArray[np.int64] | None = None
    ) -> "Members":
        """From the (g, m, d) features."""
        return cls(np.vecdot(vectors, vectors), partial(_gram_of, vectors), lasting, labels)

    def gram(self) -> Floats:
        """Member by member, (g, m, m). It is computed at each call, so ask only if you need it."""
        size = self.norms.shape[1]
        if size > MAX_GRAM_MEMBERS:
            raise RecipeError(
                f"this method compares a group's members with each other, which is limited to "
                f"{MAX_GRAM_MEMBERS:,} members; this group has {size:,}. Use smaller groups."
            )
        return self._gram()

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Keep work that depends on the members alone, under a key that covers its settings."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]


def _gram_of(vectors: Floats) -> Floats:
    return vectors @ vectors.mT


class Products(NamedTuple):
    """g groups of m members, each facing p probes."""

    members: Members
    cross: Floats
    """Probe by member, (g, p, m)."""
    probe_norms: Floats
    """Each probe with itself, (g, p)."""

    @classmethod
    def of(cls, members: Floats, probes: Floats) -> "Products":
        """From the (g, m, d) and (g, p, d) features."""
        return cls(Members.of(members), probes @ members.mT, np.vecdot(probes, probes))
