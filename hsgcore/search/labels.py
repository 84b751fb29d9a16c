"""Identities as numbers."""

from collections.abc import Hashable, Iterable
from typing import TypeVar

import numpy as np

from hsgcore.contracts import Ints

Name = TypeVar("Name", bound=Hashable)


def numbered(identities: Iterable[Name]) -> tuple[Ints, list[Name]]:
    """A label for each entry, in order of first appearance, and the identity of each label."""
    numbers: dict[Name, int] = {}
    labels = np.fromiter((numbers.setdefault(name, len(numbers)) for name in identities), np.int64)
    return labels, list(numbers)
