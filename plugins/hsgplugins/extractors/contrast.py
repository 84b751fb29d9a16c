"""Local contrast normalisation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats
from hsgplugins.extractors._filters import ImageFilter, blurred, in_pieces, without_offset

_FLOOR = 0.1
_GAIN = 0.125


@dataclass
class Contrast(ImageFilter):
    """Keeps fine detail alone, at equal strength in every part of the image."""

    detail: Annotated[
        float, Field(ge=0.3, le=100, description="sigma of the blur that is subtracted, in pixels")
    ] = 1.0
    surround: Annotated[
        float, Field(ge=0.3, le=100, description="sigma over which strength is measured")
    ] = 2.0

    def transform(self, batch: Floats) -> Floats:
        return in_pieces(self._normalised, batch)

    def _normalised(self, batch: Floats) -> Floats:
        batch = without_offset(batch)
        detail = batch - blurred(batch, self.detail)
        strength = blurred(np.abs(detail), self.surround)
        # The floor keeps the noise of featureless regions from being raised to full strength.
        strength += _FLOOR * strength.mean(axis=(1, 2), keepdims=True) + 1e-12
        return np.clip(0.5 + _GAIN * detail / strength, 0, 1)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("contrast", Contrast, api=1)
