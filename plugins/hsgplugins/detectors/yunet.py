"""Faces and five landmarks by the YuNet network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Box, Pixels
from hsgcore.features.alignment import align
from hsgcore.models import MODELS
from hsgplugins.detectors._yunet import YuNet
from hsgplugins.extractors.resnet import ResNetEmbedding

_MODEL = MODELS["yunet"]
_SURE_CONFIDENCE = 0.91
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

    fingerprint: ClassVar[str] = f"sha256:{_MODEL.sha256}"

    def detect(self, images: Sequence[Pixels]) -> list[list[Box]]:
        from hsgplugins.detectors._yunet_search import find_faces

        return [
            [*find_faces(_MODEL.load(YuNet), image, self.smallest, self.confidence)]
            for image in images
        ]

    def is_sure(self, image: Pixels, box: Box) -> bool:
        return (getattr(box, "confidence", None) or 0) >= _SURE_CONFIDENCE

    def crop(self, image: Pixels, box: Box | None) -> Pixels:
        from hsgplugins.detectors._yunet_search import landmarks_in

        landmarks = getattr(box, "landmarks", None)
        if landmarks is None:
            landmarks = landmarks_in(_MODEL.load(YuNet), image, box)
        return align(image, landmarks, ResNetEmbedding.template, ResNetEmbedding.input_size)


@hookimpl
def hsg_detectors() -> Iterator[Plugin]:
    yield Plugin("yunet", YuNetDetector, api=1)
