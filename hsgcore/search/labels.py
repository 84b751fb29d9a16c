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

    def subset(self, rows: Ints) -> "Numbered":
        """Of these images alone, numbered anew in order of first appearance."""
        used, firsts, inverse = np.unique(self.labels[rows], return_index=True, return_inverse=True)
        appearance = np.argsort(firsts)
        names = _Picked(self.names, used[appearance])
        return Numbered(np.argsort(appearance)[inverse], names)


class _Picked(Sequence[Any]):
    """Some names of a sequence that may be slow to read."""

    def __init__(self, names: Sequence[Any], labels: Ints) -> None:
        self._names, self._labels = names, labels

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, index: Any) -> Any:
        return self._names[int(self._labels[index])]


def numbered(identities: Iterable[Name]) -> tuple[Ints, list[Name]]:
    """A label for each entry, in order of first appearance, and the identity of each label."""
    numbers: dict[Name, int] = {}
    labels = np.fromiter((numbers.setdefault(name, len(numbers)) for name in identities), np.int64)
    return labels, list(numbers)
