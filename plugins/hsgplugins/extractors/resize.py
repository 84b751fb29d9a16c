"""One size for every image, so that later filters see faces at one scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, ClassVar

from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.arrays import resized
from hsgcore.contracts import Floats
from hsgcore.options import Size
from hsgplugins.extractors._filters import ImageFilter


@dataclass
class Resize(ImageFilter):
    """Scales images to one size, whatever their shape."""

    size: Annotated[Size, Field(description="WIDTHxHEIGHT")] = (64, 64)

    keeps_colour: ClassVar[bool] = True

    @property
    def input_size(self) -> tuple[int, int]:
        return self.size[1], self.size[0]

    def transform(self, batch: Floats) -> Floats:
        return resized(batch, self.input_size)


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("resize", Resize, api=1)
