"""Faces and five landmarks by the YuNet network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Box, Floats, Pixels
from hsgcore.features.alignment import align
from hsgcore.models import MODELS
from hsgplugins.detectors._yunet import YuNet

_MODEL = MODELS["yunet"]
_CROP_SIZE = 112, 79
_CROP_TEMPLATE = (15.3, 43.8), (62.7, 43.8), (39, 72.3), (18.7, 94), (59.3, 94)
_SURE_CONFIDENCE = 0.92
"""Nearly every clear, upright face reaches this, and hardly any that is upside down."""


@dataclass
class YuNetDetector:
    """Finds faces, also tilted or in profile, with five landmarks. It needs the yunet model."""

    smallest: Annotated[
        float, Field(ge=0.005, le=1, description="least face width, as a share of the longer side")
    ] = 0.015
    confidence: Annotated[
        float, Field(ge=0.3, le=1, description="needed; lower finds more, false faces included")
    ] = 0.8
    margin: Annotated[
        float, Field(ge=-0.2, le=1, description="added around the inner face, in crop heights")
    ] = 0.0

    fingerprint: ClassVar[str] = f"sha256:{_MODEL.sha256}"

    def detect(self, images: Sequence[Pixels]) -> list[list[Box]]:
        from hsgplugins.detectors._yunet_search import find_faces

        return [
            [*find_faces(_MODEL.load(YuNet), image, self.smallest, self.confidence)]
            for image in images
        ]

    def is_sure(self, image: Pixels, box: Box) -> bool:
        return (getattr(box, "confidence", None) or 0) >= _SURE_CONFIDENCE

    def locate_landmarks(self, image: Pixels, box: Box | None) -> Floats:
        from hsgplugins.detectors._yunet_search import landmarks_in

        return landmarks_in(_MODEL.load(YuNet), image, box)

    def crop(self, image: Pixels, box: Box | None) -> Pixels:
        """Brows to mouth, for extractors that have no template of their own."""
        landmarks = getattr(box, "landmarks", None)
        if landmarks is None:
            landmarks = self.locate_landmarks(image, box)
        margin = round(self.margin * _CROP_SIZE[0])
        size = _CROP_SIZE[0] + 2 * margin, _CROP_SIZE[1] + 2 * margin
        return align(image, landmarks, np.add(_CROP_TEMPLATE, margin), size)


@hookimpl
def hsg_detectors() -> Iterator[Plugin]:
    yield Plugin("yunet", YuNetDetector, api=1)
