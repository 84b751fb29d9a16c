"""The faces that a detector sees in one image: in order, within the frame, the right way up."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from hsgcore.arrays import resized
from hsgcore.contracts import Box, Detection, Detector, Pixels
from hsgcore.features.alignment import Region

CROP_FILL = 0.4
"""The share of the frame from which a face makes its image a crop."""

_CLOSE_UP_SIDE = 72
"""A crop is searched at this size: its one face is large, and a small copy is quick."""
_UPRIGHT_LEAD = 0.04
"""Most photos are upright, so a turned copy's confidence must be higher by this much."""


class FoundFace(Detection):
    """A face as users get it: in pixels of the image as it was given, and clipped to its frame.

    `detected` is what the detector reported, in the image after `turns` quarter turns to the left.
    """

    detected: Box
    turns: int

    @classmethod
    def of(cls, detected: Box, shape: Sequence[int], turns: int = 0) -> Self:
        height, width = shape[:2]
        start = np.array(detected[:2])
        corners = _turned_back(np.array([start, start + detected[2:] - 1]), shape, turns)
        first, last = np.sort(corners, axis=0).clip(0, (width - 1, height - 1)).astype(int)
        landmarks = getattr(detected, "landmarks", None)
        if landmarks is not None:
            landmarks = _turned_back(np.asarray(landmarks), shape, turns).astype(np.float32)
        box = [*first.tolist(), *(last - first + 1).tolist()]
        face = cls(box, landmarks, getattr(detected, "confidence", None))
        face.detected, face.turns = detected, turns
        return face

    def __reduce__(self) -> tuple[Any, ...]:
        return FoundFace, (tuple(self),), vars(self)


def faces_in(detector: Detector, image: Pixels) -> list[Box]:
    """The faces by prominence: a face's width, halved for each quarter frame off centre."""
    height, width = image.shape[:2]

    def prominence(box: Box) -> float:
        across = (box.left + box.width / 2) / width - 0.5
        down = (box.top + box.height / 2) / height - 0.5
        return float(box.width * 0.5 ** (4 * np.hypot(across, down)))

    return sorted(detector.detect([image])[0], key=prominence, reverse=True)


def best_way_up(detector: Detector, image: Pixels, faces: list[Box]) -> list[FoundFace]:
    """The `faces` found in an image as it is, unless a turned copy shows faces more clearly.

    A detector that reports a confidence may see a face faintly upside down, so its turned copies
    are also tried when most of its faces are unclear.
    """
    best_turns, best_faces, best_evidence = 0, faces, _Evidence(0, 0)
    if faces and _confidence(faces[0]):
        clear_faces = _evidence(detector, image, faces).clear_faces
        best_evidence = _Evidence(clear_faces, max(map(_confidence, faces)) + _UPRIGHT_LEAD)
        is_doubtful = clear_faces < len(faces) / 2
    else:
        is_doubtful = not faces
    if is_doubtful:
        for turns in (1, 3, 2):
            copy = turned(image, turns)
            found = faces_in(detector, copy)
            if (evidence := _evidence(detector, copy, found)) > best_evidence:
                best_turns, best_faces, best_evidence = turns, found, evidence
    return [FoundFace.of(face, image.shape, best_turns) for face in best_faces]


def close_up(detector: Detector, image: Pixels) -> Region | None:
    """The box, in fractions of the frame, of a face that fills it or spills over its edges."""
    shrink = _CLOSE_UP_SIDE / max(image.shape[:2])
    height, width = (max(round(side * shrink), 1) for side in image.shape[:2])
    small, margin = resized([image], (height, width))[0], _CLOSE_UP_SIDE // 3
    padding = [(margin, margin)] * 2 + [(0, 0)] * (image.ndim - 2)
    for box in faces_in(detector, np.pad(small, padding, mode="edge")):
        if fills(box, small):
            left, top = box.left - margin, box.top - margin
            return Region(left / width, top / height, box.width / width, box.height / height)
    return None


def fills(box: Box, image: Pixels) -> bool:
    return box.width * box.height / (image.shape[0] * image.shape[1]) >= CROP_FILL


def is_sure(detector: Any, image: Pixels, box: Box) -> bool:
    return detector.is_sure(image, box) if hasattr(detector, "is_sure") else True


def aligns_any_face(detector: Detector) -> bool:
    """Whether a detector crops by landmarks, so that an image's framing makes no difference."""
    return hasattr(detector, "locate_landmarks")


def turned(image: Pixels, turns: int) -> Pixels:
    """After that many quarter turns to the left."""
    if not turns:
        return image
    import cv2

    codes = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
    return np.asarray(cv2.rotate(image, codes[turns]))


def _turned_back(points: Any, shape: Sequence[int], turns: int) -> Any:
    """(n, 2) points of a turned copy, in the image of this shape."""
    (x, y), bottom, right = points.T, shape[0] - 1, shape[1] - 1
    return np.column_stack(
        [(x, y), (right - y, x), (right - x, bottom - y), (y, bottom - x)][turns]
    )


class _Evidence(NamedTuple):
    """That an image is the right way up. The second field breaks ties."""

    clear_faces: int
    best_confidence: float


def _evidence(detector: Detector, image: Pixels, faces: list[Box]) -> _Evidence:
    upright = [face for face in faces if _is_upright(face)]
    clear_faces = sum(is_sure(detector, image, face) for face in upright)
    return _Evidence(clear_faces, max(map(_confidence, upright), default=0))


def _confidence(face: Box) -> float:
    return getattr(face, "confidence", None) or 0


def _is_upright(face: Box) -> bool:
    """Whether the mouth lies below the eyes rather than beside or above them."""
    if (landmarks := getattr(face, "landmarks", None)) is None:
        return True
    across, down = np.sum(landmarks[3:], axis=0) - np.sum(landmarks[:2], axis=0)
    return bool(down > abs(across))
