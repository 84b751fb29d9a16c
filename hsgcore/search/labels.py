"""Identities as numbers."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hsgcore.contracts import Ints

Name = TypeVar("Name", bound=Hashable)


class Numbered(NamedTuple):
    """The identities of a gallery's images, without a Python object for each image."""

    labels: Ints
    """Each image's. Every number from 0 to the last of `names` is in use."""
    names: Sequence[Any]


def numbered(identities: Iterable[Name]) -> tuple[Ints, list[Name]]:
    """A label for each entry, in order of first appearance, and the identity of each label."""
    numbers: dict[Name, int] = {}
    labels = np.fromiter((numbers.setdefault(name, len(numbers)) for name in identities), np.int64)
    return labels, list(numbers)
