"""Tan and Triggs, "Enhanced local texture feature sets for face recognition under difficult
lighting conditions", 2010."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats
from hsgcore.errors import RecipeError
from hsgplugins.extractors._filters import ImageFilter, blurred, in_pieces, without_offset


@dataclass
class TanTriggs(ImageFilter):
    """Evens out lighting: gamma, a difference of Gaussians, then robust contrast equalisation."""

    gamma: Annotated[float, Field(ge=0.01, le=10, description="power on grey levels")] = 0.2
    inner: Annotated[float, Field(ge=0, le=100, description="smaller sigma, in pixels")] = 1.0
    outer: Annotated[float, Field(ge=0.3, le=100, description="larger sigma, in pixels")] = 2.0
    alpha: Annotated[float, Field(ge=0.05, le=2, description="power of the contrast means")] = 0.1
    tau: Annotated[float, Field(ge=0.1, le=1000, description="where large values level off")] = 10

    def __post_init__(self) -> None:
        if self.inner >= self.outer:
            raise RecipeError("tantriggs: inner must be smaller than outer")

    def transform(self, batch: Floats) -> Floats:
        return in_pieces(self._normalised, batch)

    def _normalised(self, batch: Floats) -> Floats:
        batch = without_offset(np.power(np.maximum(batch, 0), self.gamma))
        band = blurred(batch, self.inner) - blurred(batch, self.outer)
        band /= self._power_mean(np.abs(band))
        band /= self._power_mean(np.minimum(np.abs(band), self.tau))
        # The paper's range, -tau to tau, becomes the 0 to 1 of an image.
        return (1 + np.tanh(band / self.tau)) / np.float32(2)

    def _power_mean(self, sizes: Floats) -> Floats:
        means = (sizes**self.alpha).mean(axis=(1, 2), keepdims=True) ** (1 / self.alpha)
        return np.maximum(means, 1e-12)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("tantriggs", TanTriggs, api=1)
