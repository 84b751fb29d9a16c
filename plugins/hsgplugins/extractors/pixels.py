"""Grey levels as features."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import resized, unit_rows
from hsgcore.contracts import Floats, Form
from hsgcore.options import Size


@dataclass
class Pixels:
    """The image's grey levels as one vector."""

    size: Annotated[Size | None, Field(description="WIDTHxHEIGHT; the gallery's if unset")] = None
    normalize: Annotated[
        Literal["none", "unit"], Field(description="unit: zero mean and unit norm per image")
    ] = "none"

    takes: ClassVar[Form] = "image"
    gives: ClassVar[Form] = "vector"
    stateless: ClassVar[bool] = True

    @property
    def input_size(self) -> tuple[int, int] | None:
        return (self.size[1], self.size[0]) if self.size else None

    @property
    def only_flattens(self) -> bool:
        return self.size is None and self.normalize == "none"

    def transform(self, batch: Floats) -> Floats:
        if self.input_size:
            batch = resized(batch, self.input_size)
        vectors = batch.reshape(len(batch), -1)
        if self.normalize == "none":
            return vectors
        # Removing one pixel's level first leaves a flat frame exactly zero, not rounding noise.
        vectors = np.subtract(vectors, vectors[:, :1])
        vectors -= vectors.mean(axis=1, keepdims=True)
        return unit_rows(vectors)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("pixels", Pixels, api=1)
