"""A copy of a photo with each face boxed and named."""

import io
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from hsgcore.contracts import Box, Pixels
from hsgcore.errors import InputError

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP", ".bmp": "BMP"}

_LEAST_SIDE = 320
"""A smaller picture is enlarged, to leave room for a name."""
_LONGEST_LABEL = 80
_INK, _PAPER = "black", "#ffd400"


def annotate(
    image: Pixels, faces: Sequence[tuple[Box | None, str]], destination: str | os.PathLike[str]
) -> None:
    """Draw each (box, label) and save in the format of the file's ending, with no metadata.

    A box of None stands for the whole image.
    """
    path = Path(destination)
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: an annotated picture's name must end in {', '.join(FORMATS)}")
    height, width = image.shape[:2]
    zoom = -(-_LEAST_SIDE // max(height, width))
    picture = Image.fromarray(image).convert("RGB").resize((width * zoom, height * zoom))
    canvas = ImageDraw.Draw(picture)
    boxes = [Box(*(zoom * part for part in box or (0, 0, width, height))) for box, _ in faces]
    line = max(2, max(picture.size) // 400)
    for box in boxes:
        corners = box.left, box.top, box.left + box.width - 1, box.top + box.height - 1
        canvas.rectangle(corners, outline=_PAPER, width=line)
    for box, (_, label) in zip(boxes, faces, strict=True):
        _draw_label(canvas, picture.size, box, " ".join(label.split())[:_LONGEST_LABEL])
    encoded = io.BytesIO()
    try:
        picture.save(encoded, FORMATS[path.suffix.lower()], quality=92)
        path.write_bytes(encoded.getvalue())
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write {path}: {getattr(error, 'strerror', 0) or error}") from None


def _draw_label(canvas: ImageDraw.ImageDraw, size: tuple[int, int], box: Box, label: str) -> None:
    """Below the box, and moved or shrunk as needed to stay in the picture."""
    points = max(12, min(box.width // 6, max(size) // 20))
    length = _font(points).getlength(label) + points / 2
    points = max(6, int(points * min(1, size[0] / length)))
    font = _font(points)
    width, height = font.getlength(label) + points / 2, 1.4 * points
    left = max(0, min(box.left, size[0] - width))
    top = max(0, min(box.top + box.height, size[1] - height))
    canvas.rectangle((left, top, left + width, top + height), fill=_PAPER)
    canvas.text((left + points / 4, top + height / 2), label, _INK, font, anchor="lm")


def _font(points: int) -> ImageFont.FreeTypeFont:
    """matplotlib's DejaVu Sans, found without the cost of importing matplotlib."""
    package = find_spec("matplotlib")
    assert package
    assert package.origin
    fonts = Path(package.origin).with_name("mpl-data") / "fonts" / "ttf"
    return ImageFont.truetype(fonts / "DejaVuSans.ttf", points)
