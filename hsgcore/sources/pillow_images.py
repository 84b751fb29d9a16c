"""From one of Pillow's images to upright 8-bit pixels."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile

from hsgcore.contracts import Pixels
from hsgcore.errors import InputError
from hsgcore.sources.pixels import eight_bit, plain_channels

MAX_PIXELS = 250_000_000
"""Above the 200 megapixels of the largest camera sensors."""

_overriding_leniency = threading.Lock()


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(f"{width}x{height} is past the limit of {MAX_PIXELS:,} pixels")


def from_pillow(image: Image.Image) -> Pixels:
    with refusing_truncation():
        image.load()  # Pillow turns a TIFF upright here, and then drops its tag.
    return upright(_plain_pixels(image), orientation_of(image))


def orientation_of(image: Image.Image) -> int:
    """The orientation, 1 to 8, that EXIF or else XMP gives. It serves for every format."""
    try:
        orientation = image.getexif()[ExifTags.Base.Orientation]
    except Exception:  # No tag, or damaged metadata beside sound pixels.
        return 1
    return int(orientation) if orientation in range(1, 9) else 1


def upright(pixels: Pixels, orientation: int) -> Pixels:
    if orientation == 1:
        return pixels
    import cv2  # Several times as fast as NumPy on a large colour photo.

    turned = cv2.transpose(pixels) if orientation > 4 else pixels
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)
    return np.asarray(turned if flip is None else cv2.flip(turned, flip))


def is_deep_negative(image: Image.Image) -> bool:
    """Whether this is a white-is-zero TIFF of over 8 bits, which Pillow does not invert."""
    tags = getattr(image, "tag_v2", {})
    return _is_deep_grey(image) and tags.get(ExifTags.Base.PhotometricInterpretation) == 0


def _is_deep_grey(image: Image.Image) -> bool:
    return image.mode in ("I", "F") or image.mode.startswith("I;16")


def _plain_pixels(image: Image.Image) -> Pixels:
    if _is_deep_grey(image):
        pixels = eight_bit(np.asarray(image))  # Pillow's own conversion would clip these to white.
        return 255 - pixels if is_deep_negative(image) else pixels
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("L", "RGB"):
        image = image.convert("RGB")
    return plain_channels(np.asarray(image))


class _TrueInOtherThreads:
    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def __bool__(self) -> bool:
        return threading.get_ident() != self._thread


@contextmanager
def refusing_truncation() -> Iterator[None]:
    """Turn Pillow's `LOAD_TRUNCATED_IMAGES` off for this thread alone.

    It is one switch for the whole process, and importing some packages turns it on.
    """
    if not ImageFile.LOAD_TRUNCATED_IMAGES:
        yield
        return
    with _overriding_leniency:
        lenient = ImageFile.LOAD_TRUNCATED_IMAGES
        override: Any = _TrueInOtherThreads()
        ImageFile.LOAD_TRUNCATED_IMAGES = override
        try:
            yield
        finally:
            if ImageFile.LOAD_TRUNCATED_IMAGES is override:
                ImageFile.LOAD_TRUNCATED_IMAGES = lenient
