"""dlib's ResNet embedding, without dlib."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore._util.threads import parallel_map
from hsgcore.arrays import resized
from hsgcore.contracts import Floats, Form, Pixels
from hsgcore.models import MODELS
from hsgplugins.extractors._resnet import CHIP_SIDE, ResNet

_MODEL = MODELS["resnet"]
_CHIP_LANDMARKS = np.array([(46.6, 44.3), (102.4, 44.3), (74.5, 77.6), (50.3, 103), (98.7, 103)])
"""Where the five landmarks lie, on average, in the chips that dlib cuts."""
_MARGIN = 11
_SIDE = CHIP_SIDE + 2 * _MARGIN
_CLOSE_ZOOM = 1.07
"""The input's centre shows the face this much larger than a chip; the whole input, smaller."""


@dataclass
class ResNetEmbedding:
    """dlib's 128-number ResNet embedding, averaged over close, wide and mirrored views."""

    views: Annotated[
        int, Field(ge=1, le=4, description="how many to average; fewer are faster")
    ] = 4
    precision: Annotated[
        Literal["int8", "float32"], Field(description="of the network's arithmetic")
    ] = "int8"

    takes: ClassVar[Form] = "image"
    gives: ClassVar[Form] = "vector"
    stateless: ClassVar[bool] = True
    colour: ClassVar[bool] = True
    input_size: ClassVar[tuple[int, int]] = (_SIDE, _SIDE)
    template: ClassVar[Floats] = (
        (_CHIP_LANDMARKS - (CHIP_SIDE - 1) / 2) * _CLOSE_ZOOM + (_SIDE - 1) / 2
    ).astype(np.float32)
    fingerprint: ClassVar[str] = f"sha256:{_MODEL.sha256}"
    impostor_prior: ClassVar[tuple[float, float]] = (1.244, 0.124)
    """Mean and deviation of Fisher's z between different people, over one LFW photo of each."""

    def transform(self, batch: Floats) -> Floats:
        network = _MODEL.load(ResNet, self.precision == "int8")

        def embed(image: Floats) -> Floats:
            return network(self._views(image)).mean(axis=0)

        # The faces of a lone group photo would otherwise leave the other cores idle.
        return np.stack(list(parallel_map(embed, list(batch))))

    def _views(self, image: Floats) -> Pixels:
        """In whole levels, so that every machine gives the network the same pixels."""
        import cv2

        face = np.rint(255 * resized([image], self.input_size)[0]).clip(0, 255).astype(np.uint8)
        if face.ndim == 2:
            face = np.dstack([face] * 3)
        close = face[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
        wide = cv2.resize(face, (CHIP_SIDE, CHIP_SIDE), interpolation=cv2.INTER_LINEAR_EXACT)
        return np.stack([close, cv2.flip(wide, 1), wide, cv2.flip(close, 1)][: self.views])


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("resnet", ResNetEmbedding, api=1)
