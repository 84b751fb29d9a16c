"""The ResNet embedding."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from hsg_dlib.models import RESNET, Folder, ModelFile
from hsgcore import Plugin, hookimpl
from hsgcore.arrays import resized
from hsgcore.contracts import Floats, Form
from hsgplugins.extractors._resnet import CHIP_SIDE, ResNet
from hsgplugins.extractors.resnet import ResNetEmbedding


@dataclass
class Embedding:
    """dlib's 128-number ResNet embedding of a face that the dlib detector has aligned."""

    models: Folder = None
    mirror: Annotated[bool, Field(description="average with the mirror image's")] = True

    takes: ClassVar[Form] = "image"
    gives: ClassVar[Form] = "vector"
    stateless: ClassVar[bool] = True
    colour: ClassVar[bool] = True
    input_size: ClassVar[tuple[int, int]] = (CHIP_SIDE, CHIP_SIDE)
    impostor_prior: ClassVar[tuple[float, float]] = ResNetEmbedding.impostor_prior

    def __post_init__(self) -> None:
        self._network = ModelFile(self.models, RESNET, _network)
        self.fingerprint = self._network.fingerprint

    def transform(self, batch: Floats) -> Floats:
        chips = 255 * resized(batch, self.input_size)
        if chips.ndim == 3:
            chips = np.repeat(chips[..., None], 3, axis=3)
        network = self._network.model
        return (network(chips) + network(chips[:, :, ::-1])) / 2 if self.mirror else network(chips)


def _network(path: Path) -> ResNet:
    return ResNet(path.read_bytes(), quantized=False)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("dlib", Embedding, api=1)
