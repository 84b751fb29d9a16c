"""Whether a source holds ready-cropped faces or whole photos, and cutting one to match the other.

Detectors are erratic on crops, so the choice is made once for a source. An image is still looked
at alone when it could be of the other kind.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from hsgcore.arrays import resized
from hsgcore.contracts import Box, Detector, Pixels
from hsgcore.errors import UnusableImage

SAMPLE_SIZE = 24
"""How many evenly spaced images of a source `decide_framing` should be given."""

_CROP_FILL = 0.4
"""The share of the frame from which a face makes its image a crop."""
_LEAST_PHOTO = 64
"""An image with no side this long has no room for a face and a scene."""
_USUAL_CROP = 200
"""Up to this side, an image in which no face is found may be a dark or turned crop."""
_ALIKE = 1.25
"""The ratio up to which two sizes count as the same framing."""
_CLOSE_UP_SIDE = 72


class Region(NamedTuple):
    """A rectangle in fractions of a pixel, or of a frame."""

    left: float
    top: float
    width: float
    height: float


_TIGHT = Region(-0.18, -0.26, 1.36, 1.3)
"""The face's box in a crop so tight that the detector never finds it."""


@dataclass(frozen=True)
class Framing:
    """How a source shows its faces.

    For crops, `size` is their commonest (height, width), and `face` is where the detector's box
    lies in one, in fractions of its width and height.
    """

    kind: Literal["crops", "photos"]
    size: tuple[int, int] | None = None
    face: Region = _TIGHT

    def to_dict(self) -> dict[str, Any]:
        if self.kind == "photos":
            return {"kind": self.kind}
        return asdict(self) | {"size": self.size and [*self.size], "face": [*self.face]}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Framing":
        size = stored.get("size")
        return cls(stored["kind"], size and (size[0], size[1]), Region(*stored.get("face", _TIGHT)))

    def __str__(self) -> str:
        if self.kind == "photos":
            return "whole photos: each face is found and cut out"
        return "ready-cropped faces: each image is taken as one face"


def decide_framing(
    detector: Detector, images: Iterable[Pixels], gallery: Framing | None = None
) -> Framing:
    """The framing of most of a source's sample. Images like the `gallery`'s crops need no look."""
    sizes: Counter[tuple[int, int]] = Counter()
    close_ups, photos, faceless, familiar = [], 0, 0, 0
    for image in images:
        if _is_plainly_crop(image, gallery):
            familiar += 1
        elif not (faces := _faces(detector, image, gallery)):
            faceless += 1
        elif faces != [None]:
            photos += 1
        else:
            sizes[image.shape[0], image.shape[1]] += 1
            close_ups.append(_close_up(detector, image))
        if photos > SAMPLE_SIZE / 2:
            break
    crops = familiar + sizes.total()
    # Large images with no face to be found are hard crops only beside a fair share of clear ones.
    if crops <= photos or crops < faceless / 3:
        return Framing("photos")
    if gallery and familiar >= sizes.total():
        return gallery
    found = [face for face in close_ups if face]
    face = Region(*np.median(found, axis=0).round(4).tolist()) if found else _TIGHT
    return Framing("crops", sizes.most_common(1)[0][0], face)


def find_faces(
    detector: Detector, image: Pixels, framing: Framing, gallery: Framing | None = None
) -> list[Box | None]:
    """The faces in one image of a source, the main one first; [None] if the image is a crop."""
    if _is_plainly_crop(image, framing) or _is_plainly_crop(image, gallery):
        return [None]
    if "crops" in (framing.kind, gallery and gallery.kind):
        faces = _faces(detector, image, gallery if _is_like(image, gallery) else framing)
    else:
        faces = [*_detect(detector, image)] or [None] * bool(_close_up(detector, image))
    if not faces:
        raise UnusableImage("no face found (a gallery of hard crops may need --detector none)")
    return faces


def cut_face(detector: Detector, image: Pixels, box: Box | None, gallery: Framing | None) -> Pixels:
    """A face from `find_faces`, framed as the gallery's are."""
    if gallery is None:
        return detector.crop(image, box)
    if gallery.kind == "photos":
        face = box or _in_pixels(_close_up(detector, image) or _TIGHT, image)
        return detector.crop(image, Box(*(round(part) for part in face)))
    if found := box or _framed_otherwise(detector, image, gallery):
        usual = gallery.face
        wide, high = found.width / usual.width, found.height / usual.height
        frame = Region(found.left - usual.left * wide, found.top - usual.top * high, wide, high)
        image = cut(image, frame, gallery.size or (round(high), round(wide)))
    return detector.crop(image, None)


def cut(image: Pixels, region: Region, size: tuple[int, int], tilt: float = 0) -> Pixels:
    """A region, turned clockwise about its centre by `tilt` radians, at (height, width).

    The image's edge is repeated where the region passes it.
    """
    import cv2

    # Sampling a few times finer and then averaging keeps a large face from aliasing.
    fine = min(max(math.ceil(region.width / size[1] - 0.25), 1), 8)
    pixels, extent = np.array(size[::-1]) * fine, np.array(region[2:])
    turn = np.array([[math.cos(tilt), -math.sin(tilt)], [math.sin(tilt), math.cos(tilt)]])
    linear = turn * (extent / pixels)
    centre = np.array(region[:2]) + (extent - 1) / 2
    to_image = np.column_stack([linear, centre - linear @ (pixels - 1) / 2])
    sampled = cv2.warpAffine(
        image,
        to_image,
        (size[1] * fine, size[0] * fine),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return resized([sampled], size)[0]


def _detect(detector: Detector, image: Pixels) -> list[Box]:
    """The faces by prominence: a face's width, halved for each quarter frame off centre."""
    height, width = image.shape[:2]
    if max(height, width) < _LEAST_PHOTO:
        return []

    def prominence(box: Box) -> float:
        across = (box.left + box.width / 2) / width - 0.5
        down = (box.top + box.height / 2) / height - 0.5
        return float(box.width * 0.5 ** (4 * np.hypot(across, down)))

    return sorted(detector.detect([image])[0], key=prominence, reverse=True)


def _fill(box: Box, image: Pixels) -> float:
    return box.width * box.height / (image.shape[0] * image.shape[1])


def _faces(detector: Detector, image: Pixels, beside: Framing | None) -> list[Box | None]:
    """As `find_faces`, for an image of either kind; empty for a photo with no face.

    Where the evidence is weak, the framing of the images that it stands `beside` decides.
    """
    faces = _detect(detector, image)
    if any(_fill(face, image) >= _CROP_FILL for face in faces):
        return [None]
    # In a tight crop, a weak detector can take a nose or an eye for a small face.
    is_sure = getattr(detector, "is_sure", lambda image, box: True)
    if any(is_sure(image, face) for face in faces):
        return [*faces]
    height, width = image.shape[:2]
    is_small = max(height, width) <= (_USUAL_CROP if width <= 1.1 * height else 2 * _LEAST_PHOTO)
    if (_is_like(image, beside) if beside else is_small) or _close_up(detector, image):
        return [None]
    if (
        not faces
        and beside
        and beside.size
        and (is_small or max(height, width) <= max(beside.size))
    ):
        return [None]
    return [*faces]


def _framed_otherwise(detector: Detector, image: Pixels, gallery: Framing) -> Region | None:
    """The face of a crop that is much looser or tighter than the gallery's."""
    if image.shape[:2] == gallery.size or max(image.shape[:2]) < _LEAST_PHOTO:
        return None
    if (face := _close_up(detector, image)) is None:
        return None
    ratio = math.sqrt(face.width * face.height / (gallery.face.width * gallery.face.height))
    return None if 1 / _ALIKE < ratio < _ALIKE else _in_pixels(face, image)


def _in_pixels(region: Region, image: Pixels) -> Region:
    return Region(*np.multiply(region, image.shape[1::-1] * 2).tolist())


def _close_up(detector: Detector, image: Pixels) -> Region | None:
    """The box, in fractions of the frame, of a face that fills it or spills over its edges."""
    shrink = _CLOSE_UP_SIDE / max(image.shape[:2])
    height, width = (max(round(side * shrink), 1) for side in image.shape[:2])
    small, margin = resized([image], (height, width))[0], _CLOSE_UP_SIDE // 3
    padded = np.pad(small, [(margin, margin)] * 2 + [(0, 0)] * (image.ndim - 2), mode="edge")
    for box in _detect(detector, padded):
        if _fill(box, small) >= _CROP_FILL:
            left, top = box.left - margin, box.top - margin
            return Region(left / width, top / height, box.width / width, box.height / height)
    return None


def _is_plainly_crop(image: Pixels, framing: Framing | None) -> bool:
    if framing is None or framing.kind != "crops":
        return False
    side = max(image.shape[:2])
    return side < _LEAST_PHOTO or (side <= _USUAL_CROP and image.shape[:2] == framing.size)


def _is_like(image: Pixels, framing: Framing | None) -> bool:
    """Whether an image has the shape of some crops, and is not much larger."""
    if framing is None or framing.size is None:
        return False
    down, across = np.divide(image.shape[:2], framing.size)
    is_small = max(down, across) <= _ALIKE or max(image.shape[:2]) <= _USUAL_CROP
    return bool(is_small and 0.95 < down / across < 1.05)
