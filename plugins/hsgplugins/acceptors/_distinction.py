"""What a probe shares with one person and with nobody else in the gallery.

It is their partial correlation given the other people's images, which takes out light and pose.
Unlike a search's scores, it does not saturate when one person's images fill the last group.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hsgcore.arrays import spaced
from hsgcore.contracts import Ints
from hsgcore.contracts.acceptor import Enrolled, Faces
from hsgplugins.acceptors._closeness import Views, abundance, blend_closeness

_BACKGROUND_IMAGES = (256, 768)
"""More are worth reading where people have many images each."""
_RIDGE = 0.1
_NEAREST_IMAGES = 16


@dataclass(frozen=True)
class _Background:
    faces: Faces
    labels: Ints
    precision: Any
    """The inverse of their ridged similarities."""

    @classmethod
    def of(cls, gallery: Enrolled) -> "_Background":
        def sample() -> _Background:
            most = int(np.interp(abundance(gallery), (0, 1), _BACKGROUND_IMAGES))
            rows = spaced(np.arange(len(gallery.labels)), most)
            faces = gallery.faces(gallery.features(rows))
            gram = faces.similarity(faces)
            precision = np.linalg.inv((gram + gram.T) / 2 + _RIDGE * np.eye(len(rows)))
            return cls(faces, gallery.labels[rows], precision.astype(np.float32))

        return gallery.once(cls, sample)

    def images_of(self, person: int, members: Faces) -> Any:
        """A mask of the person's images and the one most like them, which may be mislabelled."""
        mask = self.labels == person
        some = members[spaced(np.arange(len(members)), _NEAREST_IMAGES)]
        likeness = np.median(some.similarity(self.faces), axis=0)
        mask[np.where(mask, -np.inf, likeness).argmax()] = True
        return mask

    def coefficients(self, similarities: Any, left_out: Any) -> Any:
        """Those that best rebuild each face from the images that are not left out."""
        coefficients = similarities @ self.precision
        rows = self.precision[left_out]
        return (
            coefficients - np.linalg.solve(rows[:, left_out], coefficients[:, left_out].T).T @ rows
        )


def distinction_of(gallery: Enrolled, probes: Faces, people: Ints) -> Any:
    """For each probe and its entry of `people`, as Fisher's z."""
    background, found = _Background.of(gallery), np.empty(len(people))
    to_background = probes.similarity(background.faces)
    for person in np.unique(people):
        asked, members = np.flatnonzero(people == person), Views.of_person(gallery, person).whole
        cross = probes[asked].similarity(members)
        left_out = background.images_of(person, members)
        is_near = cross >= np.sort(cross)[:, -_NEAREST_IMAGES:][:, :1]
        used = np.flatnonzero(is_near.any(axis=0))
        members, cross, is_near = members[used], cross[:, used], is_near[:, used]

        members_to_background = members.similarity(background.faces)
        explained = background.coefficients(members_to_background, left_out)
        gram = members.similarity(members) - explained @ members_to_background.T
        cross = cross - to_background[asked] @ explained.T
        probes_explained = background.coefficients(to_background[asked], left_out)
        probe_scales = _scales(1 - np.vecdot(probes_explained, to_background[asked]))
        scales = _scales(np.diag(gram))
        found[asked] = blend_closeness(
            np.where(is_near, cross * np.outer(probe_scales, scales), -np.inf),
            gram * np.outer(scales, scales),
        )
    return found


def _scales(residual_energies: Any) -> Any:
    return np.maximum(residual_energies, 1e-3) ** -0.5
