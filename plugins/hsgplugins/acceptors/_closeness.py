"""How close a probe is to one person's images, as Fisher's z of a similarity."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hsgcore.arrays import fisher_z, median, spaced
from hsgcore.contracts import Features, Floats, Ints
from hsgcore.contracts.acceptor import Enrolled, Faces

_BLENDED_IMAGES = 8
_VALUES_PER_BLENDED_IMAGE = 8
"""Fewer short vectors are blended, since they would span every probe."""
_RIDGE = 0.05
_IMAGES_OF_A_PERSON = 512
_IMAGES_MATCHED_BY_REGION = 4
_REGIONAL_SHARE = 0.65
_FEW_TO_MANY_IMAGES = (6, 40)


@dataclass(frozen=True)
class Views:
    """Some images as whole faces and, where the recipe can, as regions."""

    whole: Faces
    regions: Faces | None

    @classmethod
    def of(cls, gallery: Enrolled, features: Features) -> "Views":
        return cls(gallery.faces(features), gallery.regions(features))

    @classmethod
    def of_person(cls, gallery: Enrolled, person: int) -> "Views":
        rows = spaced(gallery.rows_of(person), _IMAGES_OF_A_PERSON)
        return cls.of(gallery, gallery.features(rows))

    def __getitem__(self, rows: Ints | slice) -> "Views":
        regions = None if self.regions is None else self.regions[rows]
        return Views(self.whole[rows], regions)

    def pairs(self, others: "Views") -> tuple[Any, Any]:
        """Each image's closeness to each of the others, and the same as whole faces alone."""
        whole = fisher_z(self.whole.similarity(others.whole))
        if self.regions is None or others.regions is None:
            return whole, whole
        return _mixed(whole, fisher_z(self.regions.similarity(others.regions))), whole


def abundance(gallery: Enrolled) -> float:
    """From 0 where people have a few images each, to 1 where they have dozens."""
    return float(np.interp(np.log(gallery.counts.mean()), np.log(_FEW_TO_MANY_IMAGES), (0, 1)))


def some_rows(gallery: Enrolled, people: Ints, most_each: int) -> Ints:
    return np.concatenate([spaced(gallery.rows_of(person), most_each) for person in people])


def blend_closeness(similarities: Floats, gram: Floats, most: int = _BLENDED_IMAGES) -> Any:
    """Each probe's correlation with the ridge blend of its nearest members.

    `similarities` is (probes, members), and `gram` holds the members' with one another.
    """
    count = min(most, len(gram))
    nearest = np.argpartition(-similarities, count - 1, axis=1)[:, :count]
    cross = np.take_along_axis(similarities, nearest, axis=1).astype(np.float64)
    grams = gram[nearest[:, :, None], nearest[:, None]]
    weights = np.linalg.solve(grams + _RIDGE * np.eye(count), cross[..., None])
    lengths = np.sqrt(np.maximum(weights.mT @ grams @ weights, 1e-12))[:, 0, 0]
    # The opposite of a person lies in their span too.
    return np.sign(cross.max(axis=1)) * fisher_z(np.vecdot(weights[..., 0], cross) / lengths)


def _mixed(whole: Any, regional: Any) -> Any:
    return (1 - _REGIONAL_SHARE) * whole + _REGIONAL_SHARE * regional


def _most_blended(gallery: Enrolled) -> int:
    if gallery.dimensions is None:
        return _BLENDED_IMAGES
    return int(np.clip(gallery.dimensions // _VALUES_PER_BLENDED_IMAGE, 1, _BLENDED_IMAGES))


def closeness_to(
    gallery: Enrolled, probes: Views, members: Views, similarities: Floats
) -> tuple[Any, Any, Any]:
    """To one person's images: in all, by regions, and as whole faces with these `similarities`."""
    most = _most_blended(gallery)
    nearest = np.argsort(-similarities, axis=1)[:, :most]
    used = np.flatnonzero(np.bincount(nearest.ravel()))
    blended = members.whole[used]
    whole = blend_closeness(similarities[:, used], blended.similarity(blended), most)
    if probes.regions is None or members.regions is None:
        return whole, np.nan, whole
    regional = [
        probes.regions[probe : probe + 1].similarity(members.regions[rows]).max()
        for probe, rows in enumerate(nearest[:, :_IMAGES_MATCHED_BY_REGION])
    ]
    by_regions = fisher_z(regional)
    return _mixed(whole, by_regions), by_regions, whole


def consistency_of(gallery: Enrolled, faces: Faces) -> float:
    """The median closeness of an image to the rest."""
    if len(faces) == 1:
        return -np.inf
    faces = faces[spaced(np.arange(len(faces)), _BLENDED_IMAGES)]
    gram, is_other = faces.similarity(faces), ~np.eye(len(faces), dtype=bool)
    most = min(_most_blended(gallery), len(faces) - 1)
    left_out = blend_closeness(np.where(is_other, gram, -np.inf), gram, most)
    return float(median(left_out))
