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

        levels = np.rint(np.clip(batch, 0, 1) * 255).astype(np.uint8)
        if self.method == "global":
            equalized = [cv2.equalizeHist(image) for image in levels]
        else:
            # A CLAHE object holds buffers, so threads cannot share one.
            clahe = cv2.createCLAHE(self.clip, self.tiles)
            equalized = [clahe.apply(image) for image in levels]
        return np.stack(equalized) / np.float32(255)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("equalize", Equalize, api=1)
