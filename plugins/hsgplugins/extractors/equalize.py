"""Histogram equalisation, as OpenCV defines it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats
from hsgcore.options import Size
from hsgplugins.extractors._filters import ImageFilter


@dataclass
class Equalize(ImageFilter):
    """Spreads grey levels evenly, over the whole image or tile by tile (CLAHE)."""

    method: Annotated[Literal["global", "clahe"], Field(description="global or clahe")] = "global"
    tiles: Annotated[Size, Field(description="clahe: COLUMNSxROWS")] = (4, 4)
    clip: Annotated[
        float, Field(gt=0, le=256, description="clahe: a bin's limit, in mean bin heights")
    ] = 2.0

    def transform(self, batch: Floats) -> Floats:
        import cv2

        rows = np.maximum(batch, 0).reshape(len(batch), -1)
        levels = cv2.convertScaleAbs(rows, alpha=255).reshape(batch.shape)
        if self.method == "global":
            for image in levels:
                cv2.equalizeHist(image, dst=image)
        else:
            # A CLAHE object holds buffers, so threads cannot share one.
            clahe = cv2.createCLAHE(self.clip, self.tiles)
            levels = np.stack([clahe.apply(image) for image in levels])
        return np.divide(levels, 255, dtype=np.float32)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("equalize", Equalize, api=1)
