"""Reading sources as a new gallery would, with no file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.arrays import fused
from hsgcore.contracts import Floats
from hsgcore.engine import Engine
from hsgcore.features.choice import choose_recipe
from hsgcore.features.pipeline import Pipeline
from hsgcore.features.reading import Extracted, Reader, nothing_usable
from hsgcore.registry import Registry
from hsgcore.sources import Source


@dataclass(frozen=True)
class Workspace:
    """An engine, and the pipeline that one of its sources calls for."""

    engine: Engine
    founding_source: Source
    founding_reader: Reader
    notice: str | None
    """Which recipe was chosen, if the caller left that open."""

    @classmethod
    def starting_from(
        cls,
        source: Source,
        *,
        registry: Registry | None = None,
        progress: Progress = no_progress,
        **recipe: Any,
    ) -> "Workspace":
        choice = choose_recipe(recipe, source, registry)
        engine = Engine(**choice.arguments, registry=registry, progress=progress)
        return cls(engine, source, Reader.for_new_gallery(engine.composed, source), choice.notice)

    @property
    def pipeline(self) -> Pipeline:
        return self.founding_reader.pipeline

    def read(self, sources: Sequence[Source], every_face: bool = False) -> Extracted:
        """The faces of all the sources. Having none is an error."""
        found = Extracted.joined([self._read_one(source, every_face) for source in sources])
        if not found.faces:
            raise nothing_usable(found.failures)
        return found

    def _read_one(self, source: Source, every_face: bool) -> Extracted:
        if source is self.founding_source:
            reader = replace(self.founding_reader, every_face=every_face)
        else:
            reader = Reader.for_source(self.pipeline, source, every_face)
        return self.engine.backend.read(reader, source, self.engine.progress)


def as_vectors(
    arrays: Sequence[Floats], weights: Sequence[float], are_sets: Sequence[bool]
) -> Floats:
    """One vector for each face, from the features of several branches.

    Descriptor sets are left out. With nothing else, each stands in as its mean, as for groupers.
    """
    if all(are_sets):
        branches = {index: array.mean(axis=1) for index, array in enumerate(arrays)}
    else:
        branches = {
            index: np.reshape(array, (len(array), -1))
            for index, array in enumerate(arrays)
            if not are_sets[index]
        }
    vectors = list(branches.values())
    return vectors[0] if len(vectors) == 1 else fused(vectors, [weights[i] for i in branches])
