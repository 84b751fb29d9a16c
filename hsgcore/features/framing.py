"""Whether a source holds ready-cropped faces or whole photos.

Detectors are erratic on crops, so the choice is made once for a source. An image is still looked
at alone when it could be of the other kind.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from hsgcore.contracts import Box, Detector, Pixels
from hsgcore.errors import UnusableImage, argument
from hsgcore.features.alignment import Region
from hsgcore.features.detection import (
    aligns_any_face,
    best_way_up,
    close_up,
    faces_in,
    fills,
    is_sure,
)
from hsgcore.sources import content_digest

SeenFaces = dict[bytes, list[Box]]
"""What a detector found, by each image's digest."""

SAMPLE_SIZE = 24
"""How many evenly spaced images of a source `decide_framing` should be given."""
LEAST_PHOTO_SIDE = 64
"""An image with no side this long has little room for a face and a scene."""
ALIKE_RATIO = 1.25
"""Two sizes up to this ratio count as the same framing."""

_USUAL_CROP_SIDE = 200
"""Up to this side, an image in which no face is found may be a dark or turned crop."""
_LARGEST_CROP_SIDE = 400
"""Past this side, a face that fills the frame is a close-up photo, if it can be aligned."""
_WHOLE_FRAME = Region(0, 0, 1, 1)


@dataclass(frozen=True)
class Framing:
    """How a source shows its faces.

    For crops, `size` is their commonest (height, width), and `face` is where the detector's box
    lies in one, in fractions of its width and height.
    """

    kind: Literal["crops", "photos"]
    size: tuple[int, int] | None = None
    face: Region = _WHOLE_FRAME

    def to_dict(self) -> dict[str, Any]:
        if self.kind == "photos":
            return {"kind": self.kind}
        return {"kind": self.kind, "size": self.size and list(self.size), "face": list(self.face)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Framing":
        size, face = stored.get("size"), stored.get("face", _WHOLE_FRAME)
        return cls(stored["kind"], size and (size[0], size[1]), Region(*face))

    def __str__(self) -> str:
        if self.kind == "photos":
            return "whole photos: each face is found and cut out"
        return "ready-cropped faces: each image is taken as one face"


PHOTOS = Framing("photos")


def decide_framing(
    detector: Detector,
    images: Iterable[Pixels],
    gallery: Framing | None = None,
    seen: SeenFaces | None = None,
) -> Framing:
    """The framing of most of a source's sample. Images like the `gallery`'s crops need no look.

    The faces that it finds are added to `seen`, which spares `find_faces` a second search.
    """
    if gallery == PHOTOS and aligns_any_face(detector):
        return PHOTOS  # Crops and photos will be read alike, so the sample would be wasted.
    sizes: Counter[tuple[int, int]] = Counter()
    close_ups, photos, faceless, familiar = [], 0, 0, 0
    for image in images:
        if _is_plainly_crop(detector, image, gallery):
            familiar += 1
            continue
        faces = _detected(detector, image)
        if seen is not None:
            seen[content_digest(image)] = faces
        if _is_crop(detector, image, faces, gallery):
            sizes[image.shape[0], image.shape[1]] += 1
            close_ups.append(close_up(detector, image))
        elif faces:
            photos += 1
        else:
            faceless += 1
        if photos > SAMPLE_SIZE / 2:
            break
    crops = familiar + sizes.total()
    # Large images with no face to be found are hard crops only beside a fair share of clear ones.
    if crops <= photos or crops < faceless / 3:
        return PHOTOS
    if gallery and familiar >= sizes.total():
        return gallery
    if found := [face for face in close_ups if face]:
        usual_face = Region(*np.median(found, axis=0).round(4).tolist())
    else:
        usual_face = box_in_tight_crop(detector)
    return Framing("crops", sizes.most_common(1)[0][0], usual_face)


def find_faces(
    detector: Detector,
    image: Pixels,
    framing: Framing,
    gallery: Framing | None = None,
    seen: SeenFaces | None = None,
) -> list[Box | None]:
    """The faces in one image of a source, the main one first; [None] if the image is a crop."""
    if _is_plainly_crop(detector, image, framing) or _is_plainly_crop(detector, image, gallery):
        return [None]
    faces = seen.get(content_digest(image)) if seen else None
    if faces is None:
        faces = _detected(detector, image)
    if framing == PHOTOS and gallery in (None, PHOTOS):
        is_crop = not faces and close_up(detector, image) is not None
    else:
        beside = gallery if _is_like(image, gallery) else framing
        is_crop = _is_crop(detector, image, faces, beside)
    if is_crop:
        return [None]
    if _can_be_photo(detector, image) and (found := best_way_up(detector, image, faces)):
        return [*found]
    option = argument("detector")
    raise UnusableImage(f"no face found (for a small or faint one, lower the limits of {option})")


def box_in_tight_crop(detector: Detector) -> Region:
    """Where, in fractions of the frame, the face is taken to be in a crop that shows none."""
    return Region(*getattr(detector, "box_in_tight_crop", _WHOLE_FRAME))


def _can_be_photo(detector: Detector, image: Pixels) -> bool:
    return aligns_any_face(detector) or max(image.shape[:2]) >= LEAST_PHOTO_SIDE


def _detected(detector: Detector, image: Pixels) -> list[Box]:
    return faces_in(detector, image) if _can_be_photo(detector, image) else []


def _is_crop(detector: Detector, image: Pixels, faces: list[Box], beside: Framing | None) -> bool:
    """Where the `faces` are weak evidence, the framing of the images `beside` this one decides."""
    height, width = image.shape[:2]
    side = max(height, width)
    has_filling_face = any(fills(face, image) for face in faces)
    if faces and aligns_any_face(detector):
        return has_filling_face and side <= _LARGEST_CROP_SIDE
    if has_filling_face:
        return True
    # In a tight crop, a weak detector can take a nose or an eye for a small face.
    if any(is_sure(detector, image, face) for face in faces):
        return False
    is_landscape = width > 1.1 * height
    is_small = side <= (2 * LEAST_PHOTO_SIDE if is_landscape else _USUAL_CROP_SIDE)
    looks_like_crop = is_small if beside is None else _is_like(image, beside)
    if looks_like_crop or close_up(detector, image):
        return True
    if faces or beside is None or beside.size is None:
        return False
    return is_small or side <= max(beside.size)


def _is_plainly_crop(detector: Detector, image: Pixels, framing: Framing | None) -> bool:
    """Whether an image beside crops can be taken for one without a search."""
    if framing is None or framing.kind != "crops" or aligns_any_face(detector):
        return False
    side = max(image.shape[:2])
    return side < LEAST_PHOTO_SIDE or (side <= _USUAL_CROP_SIDE and image.shape[:2] == framing.size)


def _is_like(image: Pixels, framing: Framing | None) -> bool:
    """Whether an image has the shape of some crops, and is not much larger."""
    if framing is None or framing.size is None:
        return False
    down, across = np.divide(image.shape[:2], framing.size)
    is_small = max(down, across) <= ALIKE_RATIO or max(image.shape[:2]) <= _USUAL_CROP_SIDE
    return bool(is_small and 0.95 < down / across < 1.05)
