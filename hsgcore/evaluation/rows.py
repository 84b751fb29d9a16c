"""The features of rows of the data: together for a trial, and one by one for keeping."""

import json
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hsgcore.contracts import Features, Ints

NO_BOX = (0, 0, 0, 0)


@dataclass
class RowFeatures:
    """Some rows of the data. Those that failed aside, each has an entry in the other fields."""

    rows: Ints
    features: Features
    digests: list[bytes]
    boxes: list[tuple[int, ...]]
    failures: dict[int, str]
    seconds: float
    """What extraction took when it was done, which may have been in an earlier run."""

    def features_at(self, places: Ints) -> Features:
        return tuple(array[places] for array in self.features)

    def only(self, kept: NDArray[np.bool_]) -> "RowFeatures":
        if kept.all():
            return self
        places = np.flatnonzero(kept)
        return replace(
            self,
            rows=self.rows[places],
            features=self.features_at(places),
            digests=[self.digests[place] for place in places],
            boxes=[self.boxes[place] for place in places],
        )


class RowEntry(NamedTuple):
    features: Features
    digest: bytes
    box: tuple[int, ...]
    seconds: float

    def to_bytes(self) -> bytes:
        head = [[row.shape for row in self.features], self.digest.hex(), self.box, self.seconds]
        return b"".join([json.dumps(head).encode(), b"\n", *(r.tobytes() for r in self.features)])

    @classmethod
    def from_bytes(cls, stored: bytes) -> "RowEntry":
        head, _, body = stored.partition(b"\n")
        shapes, content, box, seconds = json.loads(head)
        values, features = np.frombuffer(body, np.float32), []
        for shape in shapes:
            features.append(values[: prod(shape)].reshape(shape))
            values = values[prod(shape) :]
        return cls(tuple(features), bytes.fromhex(content), tuple(box), seconds)


def entries_of(images: RowFeatures) -> dict[int, RowEntry]:
    each = images.seconds / max(1, len(images.rows))
    return {
        row: RowEntry(tuple(f[at] for f in images.features), images.digests[at], box, each)
        for at, (row, box) in enumerate(zip(images.rows.tolist(), images.boxes, strict=True))
    }


def gathered(found: dict[int, RowEntry | str]) -> RowFeatures:
    usable = {row: entry for row, entry in found.items() if isinstance(entry, RowEntry)}
    entries = usable.values()
    return RowFeatures(
        np.array(list(usable), np.int64),
        tuple(np.stack(rows) for rows in zip(*(entry.features for entry in entries), strict=True)),
        [entry.digest for entry in entries],
        [entry.box for entry in entries],
        {row: reason for row, reason in found.items() if isinstance(reason, str)},
        sum(entry.seconds for entry in entries),
    )
