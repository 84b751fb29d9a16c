"""What a search returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple, overload

import numpy as np

from hsgcore.contracts import Floats, Ints

_RESULTS_AT_ONCE = 128


class Step(NamedTuple):
    """One level of a probe's path. Each list has an entry for each group."""

    level: int
    groups: list[Ints]
    """The members, as indices into the gallery."""
    scores: list[Floats]
    kept: list[Ints]
    """The members that went on, the best first. Empty at the last level."""


class Result(NamedTuple):
    """One probe's best identities, the best first. Each list has an entry for each of them."""

    identities: list[Any]
    scores: list[float]
    """Scores in the last group. Identities that did not reach it repeat its lowest."""
    images: list[int]
    """The gallery index of the identity's best image."""
    reached: list[int]
    """The level that the identity reached; 0 if a selector picked none of its images."""
    path: list[Step] | None = None
    """With `trace=True`."""


@dataclass
class Answers:
    """The fields of `Result` as (probes, top) arrays, with identities as labels."""

    labels: Ints
    scores: Floats
    images: Ints
    reached: Ints
    paths: list[list[Step]] | None = None

    @classmethod
    def joined(cls, batches: Sequence["Answers"], top: int) -> "Answers":
        if len(batches) == 1:
            return batches[0]
        none = np.empty((0, top), np.int64)
        return cls(
            np.concatenate([none, *(batch.labels for batch in batches)]),
            np.concatenate([none.astype(np.float32), *(batch.scores for batch in batches)]),
            np.concatenate([none, *(batch.images for batch in batches)]),
            np.concatenate([none, *(batch.reached for batch in batches)]),
            [path for batch in batches for path in batch.paths or ()] or None,
        )


class Results(Sequence[Result]):
    """A `Result` for each probe. `names[answers.labels[probe, rank]]` is an identity."""

    def __init__(self, answers: Answers, names: Sequence[Any]) -> None:
        self.answers, self.names = answers, names

    def __len__(self) -> int:
        return len(self.answers.labels)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        if isinstance(index, slice):
            return self._some(index)
        position = range(len(self))[index]
        return self._some(slice(position, position + 1))[0]

    def __iter__(self) -> Iterator[Result]:
        for start in range(0, len(self), _RESULTS_AT_ONCE):
            yield from self._some(slice(start, start + _RESULTS_AT_ONCE))

    def _some(self, some: slice) -> list[Result]:
        answers, names = self.answers, self.names
        return list(
            map(
                Result,
                ([names[label] for label in ranked] for ranked in answers.labels[some].tolist()),
                answers.scores[some].tolist(),
                answers.images[some].tolist(),
                answers.reached[some].tolist(),
                answers.paths[some] if answers.paths else repeat(None),
            )
        )

    def __repr__(self) -> str:
        return f"<Results of {len(self)} probes>"
