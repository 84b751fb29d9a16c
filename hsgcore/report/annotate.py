"""A copy of a photo with each face boxed, numbered and named."""

import io
import os
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from hsgcore._util.text import escaped
from hsgcore.contracts import Box, Pixels
from hsgcore.errors import InputError

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".bmp": "BMP"}
# Blue and orange can be told apart with any common colour blindness.
KNOWN_COLOUR, UNKNOWN_COLOUR = (86, 180, 233), (255, 159, 0)

_LEAST_SIDE = 320
"""A smaller picture is enlarged, to leave room for a name."""
_LONGEST_LABEL = 80
_LEAST_POINTS = 12


class MarkedFace(NamedTuple):
    box: Box | None
    """None stands for the whole image."""
    label: str
    is_known: bool = True


class _Tag(NamedTuple):
    """Text on a coloured ground."""

    text: str
    points: int
    colour: tuple[int, int, int]

    @property
    def size(self) -> tuple[int, int]:
        length = _font(self.points).getlength(self.text)
        return round(length + self.points / 2), round(1.4 * self.points)

    def draw(self, canvas: ImageDraw.ImageDraw, left: int, top: int) -> None:
        width, height = self.size
        canvas.rectangle((left, top, left + width - 1, top + height - 1), fill=self.colour)
        start = left + self.points / 4, top + height / 2
        canvas.text(start, self.text, "black", _font(self.points), anchor="lm")


def annotate(
    image: Pixels, faces: Sequence[MarkedFace], destination: str | os.PathLike[str]
) -> None:
    """Draw the faces and save in the format of the file's ending, with no metadata.

    A label that has no room beside its face goes in a caption under the picture.
    """
    path = Path(destination)
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: an annotated picture's name must end in {', '.join(FORMATS)}")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"cannot write {path}: it is not a regular file")
    height, width = image.shape[:2]
    zoom = -(-_LEAST_SIDE // max(height, width))
    picture = Image.fromarray(image).convert("RGB").resize((width * zoom, height * zoom))
    zoomed = [MarkedFace(_zoomed(face[0], zoom), *face[1:]) for face in faces]
    picture = _with_caption(picture, _draw(picture, zoomed, numbered=len(faces) > 1))
    encoded = io.BytesIO()
    try:
        picture.save(encoded, FORMATS[path.suffix.lower()], quality=92)
        path.write_bytes(encoded.getvalue())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {getattr(error, 'strerror', 0) or error}") from None


def draw_faces(image: Pixels, faces: Sequence[MarkedFace], numbered: bool = False) -> Pixels:
    """An RGB copy of the same size, as for a video's frame. A label with no room is left out."""
    picture = Image.fromarray(image).convert("RGB")
    _draw(picture, faces, numbered)
    return np.asarray(picture)


def _zoomed(box: Box | None, zoom: int) -> Box | None:
    return box and Box(*(zoom * side for side in box))


def _draw(picture: Image.Image, faces: Sequence[MarkedFace], numbered: bool) -> list[_Tag]:
    """Draw on the picture, and return the labels for which there was no room."""
    canvas, longer_side = ImageDraw.Draw(picture), max(picture.size)
    boxes = [face.box or Box(0, 0, *picture.size) for face in faces]
    taken, left_out = list(boxes), []

    def placed(tag: _Tag, box: Box) -> bool:
        for place in _places_around(box, tag.size, picture.size):
            if not any(_overlaps(place, other) for other in taken):
                tag.draw(canvas, place.left, place.top)
                taken.append(place)
                return True
        return False

    for number, (box, face) in enumerate(zip(boxes, faces, strict=True), 1):
        colour = KNOWN_COLOUR if face.is_known else UNKNOWN_COLOUR
        corners = box.left, box.top, box.left + box.width - 1, box.top + box.height - 1
        canvas.rectangle(
            corners, outline=colour, width=max(2, min(longer_side // 400, box.width // 20))
        )
        name = escaped(" ".join(face.label.split()))[:_LONGEST_LABEL]
        points = max(_LEAST_POINTS, min(box.width // 4, longer_side // 25))
        tag = _Tag(f"{number} {name}" if numbered else name, points, colour)
        smaller = tag._replace(points=max(_LEAST_POINTS, points * 2 // 3))
        if placed(tag, box) or placed(smaller, box):
            continue
        left_out.append(tag)
        number_tag = smaller._replace(text=str(number))
        if numbered and not placed(number_tag, box):
            number_tag.draw(canvas, box.left, box.top)  # A box's corner is outside the face.
    return left_out


def _places_around(box: Box, size: tuple[int, int], frame: tuple[int, int]) -> Iterator[Box]:
    """Where a label would touch its box within the picture: below, above, then at the sides."""
    width, height = size
    right, bottom = box.left + box.width, box.top + box.height
    lefts = [max(0, min(left, frame[0] - width)) for left in (box.left, right - width)]
    starts = [(left, top) for top in (bottom, box.top - height) for left in lefts]
    for left, top in [*starts, (right, box.top), (box.left - width, box.top)]:
        if 0 <= left <= frame[0] - width and 0 <= top <= frame[1] - height:
            yield Box(left, top, width, height)


def _overlaps(first: Box, second: Box) -> bool:
    return (
        -first.width < first.left - second.left < second.width
        and -first.height < first.top - second.top < second.height
    )


def _with_caption(picture: Image.Image, tags: list[_Tag]) -> Image.Image:
    """The picture with these labels in rows beneath it."""
    if not tags:
        return picture
    points = max(_LEAST_POINTS, max(picture.size) // 50)
    tags = [tag._replace(points=points) for tag in tags]
    width = max(picture.width, *(tag.size[0] for tag in tags))
    row_height, gap = tags[0].size[1], points // 4
    left, top, starts = 0, picture.height + gap, []
    for tag in tags:
        if left + tag.size[0] > width:
            left, top = 0, top + row_height + gap
        starts.append((left, top))
        left += tag.size[0] + gap
    captioned = Image.new("RGB", (width, top + row_height), "white")
    captioned.paste(picture)
    for tag, start in zip(tags, starts, strict=True):
        tag.draw(ImageDraw.Draw(captioned), *start)
    return captioned


@lru_cache(maxsize=64)
def _font(points: int) -> ImageFont.FreeTypeFont:
    """matplotlib's DejaVu Sans, found without the cost of importing matplotlib."""
    file = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(file), points)
