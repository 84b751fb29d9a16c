"""What an audit measures against: how alike different people are, and how alike copies are."""

from typing import NamedTuple

import numpy as np

from hsgcore.arrays import fisher_z, resized, spaced
from hsgcore.contracts.acceptor import ImpostorPrior
from hsgcore.search.acceptance import EnrolledImages

_SAMPLE_IMAGES, _SAMPLE_IMAGES_BY_REGION = 256, 64
LEAST_PEOPLE = 4
"""With fewer, and no prior, nothing says how alike different people can be."""
_FALLBACK = ImpostorPrior(0.5, 0.1)
_COPY_DISTANCE = (0.01, 0.1)
"""The least and most that a copy may differ, as a share of how much different people do."""
_COPY_DISTANCE_OF_AN_EMBEDDING = 0.05
_COPY_TO_NEAREST_SHOT = 0.25
"""Where each person's shots are much alike, a copy must be closer still."""
_SAMPLE_PEOPLE, _SHOTS_EACH, _LEAST_SHOTS = 8, 64, 20


class AuditScale(NamedTuple):
    strangers: ImpostorPrior
    by_regions: ImpostorPrior | None
    is_measured: bool
    """False if `strangers` is only a guess."""
    copy_similarity: float

    @classmethod
    def of(cls, gallery: EnrolledImages) -> "AuditScale":
        return gallery.once(cls, lambda: cls._measured(gallery))

    @classmethod
    def _measured(cls, gallery: EnrolledImages) -> "AuditScale":
        rows = spaced(np.arange(len(gallery.labels)), _SAMPLE_IMAGES)
        faces, labels = gallery.faces(gallery.features(rows)), gallery.labels[rows]
        strangers, by_regions = gallery.impostor_prior or _FALLBACK, None
        has_enough = len(np.unique(labels)) >= LEAST_PEOPLE
        if has_enough:
            seen = ImpostorPrior.among(fisher_z(faces.similarity(faces)), labels)
            declared = gallery.impostor_prior
            strangers = declared._replace(mean=max(declared.mean, seen.mean)) if declared else seen
            some = spaced(np.arange(len(rows)), _SAMPLE_IMAGES_BY_REGION)
            regions = gallery.regions(gallery.features(rows[some]))
            if regions is not None and len(np.unique(labels[some])) > 1:
                different = labels[some, None] != labels[some]
                pairs = fisher_z(regions.similarity(regions))
                by_regions = ImpostorPrior.of_upper_half(pairs[different])
        distance = _copy_distance(gallery) * (1 - np.tanh(strangers.mean))
        distance = min(distance, _COPY_TO_NEAREST_SHOT * _distance_between_shots(gallery))
        return cls(
            strangers, by_regions, has_enough or bool(gallery.impostor_prior), float(1 - distance)
        )


def _copy_distance(gallery: EnrolledImages) -> float:
    """A few times what halving an image does to the recipe's features, as `_COPY_DISTANCE`."""
    least, most = _COPY_DISTANCE
    if gallery.dimensions:
        return least
    if gallery.impostor_prior:
        return _COPY_DISTANCE_OF_AN_EMBEDDING
    random, side = np.random.default_rng(0), 96
    octaves = [random.random((6, cells, cells), np.float32) for cells in (4, 8, 16, 32)]
    textures = sum(resized(octave, (side, side)) * 2 / len(octave[0]) for octave in octaves)
    images = (255 * np.asarray(textures)).astype(np.uint8)
    halved = resized(images, (side // 2, side // 2))
    originals, copies = (gallery.faces(gallery.extract(batch)) for batch in (images, halved))
    distances = 1 - originals.similarity(copies)
    share = np.median(np.diag(distances)) / max(np.median(distances), 1e-9)
    return float(np.clip(3 * share, least, most))


def _distance_between_shots(gallery: EnrolledImages) -> float:
    """The usual distance from an image to the nearest of its person's, if enough show it."""
    distances: list[float] = []
    for person in spaced(np.flatnonzero(gallery.counts > 2), _SAMPLE_PEOPLE):
        faces = gallery.faces(gallery.features(spaced(gallery.rows_of(person), _SHOTS_EACH)))
        distances.extend(1 - np.sort(faces.similarity(faces), axis=1)[:, -2])
    return float(np.median(distances)) if len(distances) >= _LEAST_SHOTS else np.inf
