"""A power curve on grey levels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats
from hsgplugins.extractors._filters import ImageFilter


@dataclass
class Gamma(ImageFilter):
    """Lifts shadows, so that an edge is about as strong in shade as in light."""

    power: Annotated[float, Field(ge=0.01, le=10, description="below 1 lifts shadows")] = 0.2
    offset: Annotated[
        float, Field(ge=0, le=1, description="added first, to hold down the noise near black")
    ] = 0.004

    keeps_colour: ClassVar[bool] = True

    def transform(self, batch: Floats) -> Floats:
        return np.power((np.maximum(batch, 0) + self.offset) / (1 + self.offset), self.power)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("gamma", Gamma, api=1)
