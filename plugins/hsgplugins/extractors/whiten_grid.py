"""Partial whitening of a grid of cells as a whole."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Form, Ints, State
from hsgplugins.extractors._learned import sample
from hsgplugins.extractors.whiten import Whiten


@dataclass
class WhitenGrid:
    """Turns down the ways in which the gallery's grids differ most, such as cast shadows.

    The mean grid is kept, since a region that has moved still needs it in order to match.
    """

    components: Annotated[int, Field(ge=1, le=2048, description="most directions to turn down")] = (
        32
    )
    images: Annotated[int, Field(ge=8, description="most images to learn from")] = 2000

    takes: ClassVar[Form] = "set"
    gives: ClassVar[Form] = "set"
    stateless: ClassVar[bool] = False

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        vectors = batch[sample(len(batch), self.images, seed)].reshape(-1, batch[0].size)
        mean = vectors.mean(axis=0)
        whiten = Whiten(self.components, self.images)
        whiten.fit(vectors - mean, None, seed)
        self._mean, self._whiten = mean, whiten

    def state(self) -> State:
        return {"mean": self._mean, **self._whiten.state()}

    def restore(self, state: State) -> None:
        self._mean, self._whiten = np.array(state["mean"], np.float32), Whiten()
        self._whiten.restore({name: array for name, array in state.items() if name != "mean"})

    def transform(self, batch: Floats) -> Floats:
        whitened = self._whiten.transform(batch.reshape(len(batch), -1) - self._mean)
        whitened += self._mean
        return whitened.reshape(batch.shape)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("whiten-grid", WhitenGrid, api=1)
