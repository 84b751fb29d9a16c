"""The checks of a detector. It need not find the synthetic faces: crop is also given a box."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hsgcore.arrays import resized
from hsgcore.conformance import samples
from hsgcore.conformance.suite import Breach, Case, Suite, require_finite
from hsgcore.contracts import Box, Pixels


class DetectorSuite(Suite):
    """A result holds, for each image: its boxes, then its crops."""

    method = "detect and crop"
    output_advice = (
        "Return from detect a list of hsgcore.contracts.Box for each image, and from crop a uint8 "
        "image, also for no box and for a box that passes the image's edge."
    )

    def sample(self) -> Case:
        faces = resized(samples.faces(3), (96, 96))
        photos = np.pad(faces, [(0, 0), (30, 40), (60, 30)], constant_values=90)
        return ([photos[0], samples.in_colour(photos[1]), faces[2]],)

    def tiny_samples(self) -> Mapping[str, Case]:
        face = samples.faces(1)[0]
        sizes = (1, 1), (3, 40), (16, 16)
        return {f"an image of {h} by {w} pixels": ([face[:h, :w]],) for h, w in sizes}

    def blank_samples(self) -> Mapping[str, Case]:
        photo = self.sample()[0][0]
        return {name: ([batch[0]],) for name, batch in samples.blank(photo[None]).items()}

    @classmethod
    def call(cls, plugin: Any, *arguments: Any) -> Any:
        found = plugin.detect(arguments[0])
        if len(found) != len(arguments[0]):
            raise Breach(f"detect gave {len(found)} lists for {len(arguments[0])} images")
        return [_faces(plugin, *pair) for pair in zip(arguments[0], found, strict=True)]

    def validate(self, result: Any, sample: Case) -> None:
        for _, *crops in result:
            for crop in crops:
                require_finite(crop, (None, None, 3) if np.ndim(crop) == 3 else (None, None))
                if crop.dtype != np.uint8:
                    raise Breach(f"crop returned {crop.dtype}, not uint8")


def _faces(plugin: Any, image: Pixels, boxes: list[Box]) -> list[Any]:
    for box in boxes:
        if not isinstance(box, Box) or min(box.width, box.height) <= 0:
            raise Breach(f"detect gave {box!r}, which is no Box with an area")
        if not all(isinstance(side, int | np.integer) for side in box):
            raise Breach(f"detect gave {box!r}, which is not in whole pixels")
        if (landmarks := getattr(box, "landmarks", None)) is not None:
            _require_landmarks("detect", landmarks)
        if not 0 <= (getattr(box, "confidence", None) or 0) <= 1:
            raise Breach(f"detect gave {box!r} a confidence that is not from 0 to 1")
    height, width = image.shape[:2]
    past_the_edge = Box(-(width // 4), height // 4, width, height)
    if hasattr(plugin, "locate_landmarks"):
        for region in past_the_edge, None:
            _require_landmarks("locate_landmarks", plugin.locate_landmarks(image, region))
    return [np.array(boxes), *(plugin.crop(image, box) for box in [*boxes, past_the_edge, None])]


def _require_landmarks(method: str, landmarks: Any) -> None:
    if np.shape(landmarks) != (5, 2) or not np.isfinite(landmarks).all():
        raise Breach(f"{method} gave landmarks that are not a (5, 2) array of finite numbers")
