"""Frontal faces by a boosted cascade, offline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Box, Pixels
from hsgcore.features.alignment import Region, cut
from hsgcore.sources import to_grey

if TYPE_CHECKING:
    from hsgplugins.detectors._face_search import Face

_INNER_FACE = 0.6, 0.85
"""The width and height of a crop, in box widths. Its centre is `_RAISE` above the box's."""
_RAISE = 0.03
_CROP_HEIGHT = 112
_LEAST_SUPPORT = 15
_SURE_SUPPORT = 160


@dataclass
class Cascade:
    """Finds upright, roughly frontal faces with the LBP cascade that scikit-image ships."""

    smallest: Annotated[
        float, Field(ge=0.005, le=1, description="least face width, as a share of the longer side")
    ] = 0.025
    support: Annotated[
        float, Field(ge=1, description="evidence needed; lower finds more, false faces included")
    ] = 30
    margin: Annotated[
        float, Field(ge=-0.2, le=1, description="added around the inner face, in box widths")
    ] = 0.0

    box_in_tight_crop: ClassVar[Region] = Region(-0.18, -0.26, 1.36, 1.3)

    def detect(self, images: Sequence[Pixels]) -> list[list[Box]]:
        from hsgplugins.detectors._face_search import find

        return [
            [
                Box(round(x - side / 2), round(y - side / 2), round(side), round(side))
                for x, y, side, *_ in find(to_grey(image), self.smallest, self.support)
            ]
            for image in images
        ]

    def is_sure(self, image: Pixels, box: Box) -> bool:
        return _face_in(image, box).support >= _SURE_SUPPORT

    def crop(self, image: Pixels, box: Box | None) -> Pixels:
        """Brows to mouth, levelled: hair and background change from one photo to the next."""
        if box is None:
            return image
        face = _face_in(image, box)
        width, height = (face.side * (share + 2 * self.margin) for share in _INNER_FACE)
        region = Region(face.x - width / 2, face.y - _RAISE * face.side - height / 2, width, height)
        size = _CROP_HEIGHT, round(_CROP_HEIGHT * width / height)
        return cut(image, region, size, face.tilt)


def _face_in(image: Pixels, box: Box) -> "Face":
    """A box has no tilt, and may be another detector's, so the face is looked at again."""
    from hsgplugins.detectors._face_search import Face, look

    side = math.sqrt(box.width * box.height)
    left, top = max(int(box.left - side), 0), max(int(box.top - side), 0)
    near = image[
        top : max(int(box.top + 2 * side), top + 1), left : max(int(box.left + 2 * side), left + 1)
    ]
    guess = Face(box.left + box.width / 2 - left, box.top + box.height / 2 - top, side)
    face = look(to_grey(near), guess)
    if face.support < _LEAST_SUPPORT:
        face = guess
    return face._replace(x=face.x + left, y=face.y + top)


@hookimpl
def hsg_detectors() -> Iterator[Plugin]:
    yield Plugin("cascade", Cascade, api=1)
