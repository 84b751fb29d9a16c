"""Small synthetic inputs in every form."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore.arrays import resized
from hsgcore.contracts import Floats, Form, Ints, Pixels
from hsgcore.synthetic import synthetic_faces

PEOPLE = 24
SEED = 7
# Not square, so that a swap of height and width shows.
_FRAME = (48, 40)
_DESCRIPTORS, _DESCRIPTOR_LENGTH = 10, 24


@cache
def _rendered() -> Pixels:
    images = synthetic_faces(PEOPLE, 5, size=_FRAME[0])[0]
    return images.reshape(PEOPLE, 5, *images.shape[1:])


def faces(count: int, first_shot: int = 0, people: int = 6) -> Pixels:
    """Images of these many people in turn, as `labels` numbers them. Each has five shots."""
    shots, who = np.divmod(np.arange(count), people)
    return _rendered()[who, first_shot + shots]


def labels(count: int, people: int = 6) -> Ints:
    return np.arange(count) % people


def in_colour(images: Pixels) -> Pixels:
    return (images[..., None] * [1, 0.8, 0.7]).astype(np.uint8)


def as_form(
    images: Pixels, form: Form, size: tuple[int, int] | None = None, colour: bool = False
) -> Floats:
    """Images as a batch of that form. Like histograms, the features are never negative."""
    if form == "image":
        images = resized(in_colour(images) if colour else images, size or _FRAME)
    elif form == "vector":
        images = resized(images, (10, 8)).reshape(len(images), -1)
    else:
        images = resized(images, (_DESCRIPTORS, _DESCRIPTOR_LENGTH))
        images[::2, -2:] = 0  # Padding.
    return np.divide(images, 255, dtype=np.float32)


def groups(form: Form, count: int = 3, members: int = 8, probes: int = 4) -> tuple[Floats, Floats]:
    """(g, m, ...) members and (g, p, ...) probes."""
    known = as_form(faces(count * members, 0, PEOPLE), form)
    facing = as_form(faces(count * probes, 4, PEOPLE), form)
    return np.stack(np.split(known, count)), np.stack(np.split(facing, count))


def tiny(batch: NDArray[Any]) -> dict[str, NDArray[Any]]:
    return {
        "one image": batch[:1],
        "two images": batch[:2],
        "copies of one image": batch[:1].repeat(4, axis=0),
    }


def blank(batch: NDArray[Any]) -> dict[str, NDArray[Any]]:
    white = 255 if batch.dtype == np.uint8 else 1
    return {
        "black images": np.zeros_like(batch[:4]),
        "white images": np.full_like(batch[:4], white),
        "one black image among others": np.concatenate([np.zeros_like(batch[:1]), batch[:3]]),
    }
