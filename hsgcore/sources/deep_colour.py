"""16-bit colour. Pillow keeps one byte of each value, which leaves 12-bit data nearly black.

So the file is decoded twice, once for each byte.
"""

import re
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from hsgcore.errors import InputError
from hsgcore.sources.pixels import eight_bit

_DEEP_LAYOUT = re.compile(r"RGB[AX]?;16[BLN]")
_NATIVE_ORDER = "L" if sys.byteorder == "little" else "B"


def is_deep_colour(image: Any) -> bool:
    if image.mode not in ("RGB", "RGBA") or not image.tile:
        return False
    if image.format == "PPM":
        return tuple(image.tile[0].args) == ("RGB", 65535)
    if _is_planar(image):
        return bool(image.tag_v2[ExifTags.Base.BitsPerSample][0] == 16)
    return _DEEP_LAYOUT.fullmatch(_layout(image.tile[0])) is not None


def read_deep_colour(opened: Callable[[], Any]) -> Image.Image:
    """An 8-bit image. `opened` gives the file's image anew, not yet loaded."""
    image = opened()
    high = _one_byte(image, high=True)
    if _is_planar(image) and image.use_load_libtiff:
        # Of compressed planes, Pillow gives the high byte whichever is asked for.
        if 0 < high[..., :3].max() < 64:
            raise InputError(
                "a compressed planar TIFF that uses under 15 of its 16 bits is not supported: "
                "save it with interleaved channels"
            )
        return image
    low = _one_byte(opened(), high=False)
    exact = Image.fromarray(eight_bit(high[..., :3].astype(np.uint16) << 8 | low[..., :3]))
    if image.mode == "RGBA":
        exact.putalpha(image.getchannel("A"))
    exact.info = image.info
    return exact


def _one_byte(image: Any, high: bool) -> Any:
    """Load the high or the low bytes: the low ones are the high ones of the other byte order."""
    tiles = []
    for tile in image.tile:
        if image.format == "PPM":
            tile = tile._replace(codec_name="raw", args="RGB;16B")
        channels, _, order = _layout(tile).partition(";16")
        order = order.replace("N", _NATIVE_ORDER) or ("L" if image.tag_v2.prefix == b"II" else "B")
        layout = f"{channels};16{order if high else {'L': 'B', 'B': 'L'}[order]}"
        others = () if isinstance(tile.args, str) else tile.args[1:]
        tiles.append(tile._replace(args=(layout, *others)))
    image.tile = tiles
    return np.asarray(image)


def _layout(tile: Any) -> str:
    """Pillow's raw mode, such as RGB;16B, or R for one plane."""
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _is_planar(image: Any) -> bool:
    return image.format == "TIFF" and image.tag_v2.get(ExifTags.Base.PlanarConfiguration) == 2
