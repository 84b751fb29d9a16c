"""Wrong labels, people under two names and copies, found from the gallery alone.

Each image is searched for once. Its similarity to its own person is then set against its
similarity to the others whom the search ranked first, in deviations of different people's.
"""

from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np

from hsgcore._util.threads import Progress, batches, no_progress, parallel_map
from hsgcore.arrays import fisher_z, spaced
from hsgcore.contracts import Features, Ints
from hsgcore.contracts.acceptor import ImpostorPrior, Ranking
from hsgcore.search.acceptance import EnrolledImages
from hsgcore.search.audit_scale import LEAST_PEOPLE, AuditScale

Kind = Literal["mislabelled", "same-person", "duplicate"]

_ROWS_AT_ONCE = 512
_RANKS = 5
_IMAGES_OF_A_PERSON, _IMAGES_MATCHED_BY_REGION = 256, 3
_GAIN_WITH_IMAGES = 0.4
"""A stranger's best match grows by this many deviations with the log of the images tried."""
_SAME_PERSON_MARGIN, _SAME_PERSON_MARGIN_OF_AN_EMBEDDING = 0.3, 0.9
"""Look-alikes stay alike in all their photos under an embedding, and seldom in all regions."""
_MARGIN_AMONG_FEW = 0.4
"""A few people cannot show that their camera makes everyone more alike."""
_LEAST_TRIALS = 500
_LEAST_GAP, _MOST_GAP_THAT_COUNTS = 1.5, 4.0


class Suspicion(NamedTuple):
    kind: Kind
    row: int
    other_row: int
    """An image of the person whom `row` seems to show, or the one that it copies."""
    strength: float
    """How far past the threshold, in deviations; below 0 for a copy, which does little harm."""


class _Neighbours(NamedTuple):
    """For each checked image. Likenesses are in deviations above different people's mean."""

    rows: Ints
    to_own_person: Any
    """NaN for a person's only image."""
    to_other_person: Any
    to_other_but_one: Any
    """Without that person's nearest image, which may be a stray, unless it is their only one."""
    other_rows: Ints
    nearest_rows: Ints
    nearest_similarities: Any


def audit(
    gallery: EnrolledImages, rows: Ints | None = None, progress: Progress = no_progress
) -> list[Suspicion]:
    """What looks wrong among these rows, or among all, the most suspect first."""
    rows = np.arange(len(gallery.labels)) if rows is None else np.asarray(rows, np.int64)
    if len(gallery.labels) < 2 or not len(rows):
        return []
    rows, pieces = rows[np.argsort(gallery.labels[rows], kind="stable")], []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        pieces += _searched(gallery, rows[start : start + _ROWS_AT_ONCE])
        progress("Auditing", min(start + _ROWS_AT_ONCE, len(rows)), len(rows))
    found = _Neighbours(*map(np.concatenate, zip(*pieces, strict=True)))

    def people(suspicion: Suspicion) -> frozenset[int]:
        return frozenset(gallery.labels[[suspicion.row, suspicion.other_row]].tolist())

    strays = list(_mislabelled(gallery, found))
    stray_rows = {stray.row: stray.strength for stray in strays}
    # A stray makes the image that it resembles look mislabelled too, though less so.
    strays = [stray for stray in strays if stray_rows.get(stray.other_row, 0) <= stray.strength]
    # Merging two real people is the worst advice, so a wrong label never counts as grounds for it.
    twins = [twin for twin in _same_people(gallery, found) if twin.other_row not in stray_rows]
    # Each pair of names is reported once, from the name with fewer images, which is the one to go.
    twins.sort(key=lambda twin: (-gallery.counts[gallery.labels[twin.row]], twin.row))
    merged = {people(twin): twin for twin in twins}
    strays = [stray for stray in strays if people(stray) not in merged]
    suspicions = [*merged.values(), *strays, *_copies(gallery, found)]
    return sorted(suspicions, key=lambda suspicion: -suspicion.strength)


def near_duplicates(
    gallery: EnrolledImages, probes: Features, ranking: Ranking, leniency: float = 1
) -> Ints:
    """For each probe, the row of which it is a resized or recompressed copy, or -1.

    `leniency` multiplies how much a copy may differ, for a caller that confirms by other means.
    """
    rows = ranking.images[:, :1]
    similarities = gallery.similarity_to(gallery.faces(probes), rows)
    allowed = leniency * (1 - AuditScale.of(gallery).copy_similarity)
    return np.where(1 - similarities < allowed, rows, -1)[:, 0]


def _searched(gallery: EnrolledImages, rows: Ints) -> list[_Neighbours]:
    features, scale = gallery.features(rows), AuditScale.of(gallery)
    ranked = gallery.index.search(features, _RANKS).answers.labels

    def neighbours(some: slice) -> _Neighbours:
        probes = tuple(array[some] for array in features)
        return _neighbours(gallery, scale, rows[some], probes, ranked[some])

    return list(parallel_map(neighbours, batches(len(rows), _ROWS_AT_ONCE, least=32)))


def _neighbours(
    gallery: EnrolledImages, scale: AuditScale, rows: Ints, features: Features, ranked: Ints
) -> _Neighbours:
    labels = gallery.labels[rows]
    people = np.column_stack([labels, ranked])
    members = _padded_rows(gallery, people)
    # A row stands in for the padding, and never counts as its own neighbour.
    members = np.where(members < 0, rows[:, None, None], members)
    similarities = gallery.similarity_to(gallery.faces(features), members.reshape(len(rows), -1))
    similarities = similarities.reshape(members.shape)
    similarities[members == rows[:, None, None]] = -np.inf

    counts = np.isfinite(similarities).sum(axis=-1)
    if scale.by_regions:
        regional = _by_regions(gallery, features, members, similarities)
        likeness, but_one = _likeness(regional, counts, scale.by_regions)
    else:
        likeness, but_one = _likeness(similarities, counts, scale.strangers)
    each = np.arange(len(rows))
    to_others = np.where(people == labels[:, None], -np.inf, likeness)
    other = to_others.argmax(axis=1)
    nearest = similarities.reshape(len(rows), -1).argmax(axis=1)
    return _Neighbours(
        rows,
        likeness[:, 0],
        to_others[each, other],
        np.where(np.isfinite(to_others), but_one, -np.inf)[each, other],
        members[each, other, similarities[each, other].argmax(axis=1)],
        members.reshape(len(rows), -1)[each, nearest],
        similarities.max(axis=(1, 2)),
    )


def _by_regions(gallery: EnrolledImages, probes: Features, members: Ints, similarities: Any) -> Any:
    """The similarities of each person's nearest few images, measured again region by region."""
    nearest = np.argsort(-similarities)[..., :_IMAGES_MATCHED_BY_REGION]
    found = np.take_along_axis(similarities, nearest, axis=-1)
    for probe, rows in enumerate(np.take_along_axis(members, nearest, axis=-1)):
        is_real = np.isfinite(found[probe])
        image = gallery.regions(tuple(array[probe : probe + 1] for array in probes))
        others = gallery.regions(gallery.features(rows[is_real]))
        if image and others:
            found[probe, is_real] = image.similarity(others)[0]
    return found


def _padded_rows(gallery: EnrolledImages, people: Ints) -> Ints:
    """(*people.shape, images): each person's rows, then -1."""
    distinct, places = np.unique(people, return_inverse=True)
    width = int(np.clip(gallery.counts[distinct].max(), 2, _IMAGES_OF_A_PERSON))
    table = np.full((len(distinct), width), -1)
    for padded, person in zip(table, distinct, strict=True):
        rows = spaced(gallery.rows_of(person), width)
        padded[: len(rows)] = rows
    return table[places.reshape(people.shape)]


def _likeness(similarities: Any, counts: Ints, strangers: ImpostorPrior) -> tuple[Any, Any]:
    """To each person: by their two nearest images, and by the second nearest alone."""
    nearest = (fisher_z(np.sort(similarities)[..., -2:]) - strangers.mean) / strangers.deviation
    first, second = nearest[..., 1], np.where(counts > 1, nearest[..., 0], nearest[..., 1])
    both = (first + second) / 2 - _GAIN_WITH_IMAGES * np.log(np.maximum(counts / 2, 1))
    second -= _GAIN_WITH_IMAGES * np.log(np.maximum(counts / 5, 1))
    return np.where(counts, both, np.nan), second


def _by_chance(trials: float) -> float:
    """The likeness that different people reach once in so many trials."""
    return NormalDist().inv_cdf(1 - 1 / max(trials, _LEAST_TRIALS))


def _same_people(gallery: EnrolledImages, found: _Neighbours) -> Iterator[Suspicion]:
    """People most of whose images are closer to one other person than chance allows."""
    scale = AuditScale.of(gallery)
    if not scale.is_measured:
        return
    margin = 0 if scale.by_regions else _SAME_PERSON_MARGIN
    if gallery.impostor_prior:
        margin = _SAME_PERSON_MARGIN_OF_AN_EMBEDDING
    if len(gallery.counts) < LEAST_PEOPLE:
        margin += _MARGIN_AMONG_FEW
    threshold = _by_chance(len(gallery.counts) ** 2) + margin
    by_pair: dict[tuple[int, int], list[int]] = {}
    for entry in np.flatnonzero(found.to_other_but_one > threshold).tolist():
        pair = gallery.labels[found.rows[entry]], gallery.labels[found.other_rows[entry]]
        by_pair.setdefault(pair, []).append(entry)
    for (person, _), entries in by_pair.items():
        if 2 * len(entries) > gallery.counts[person]:
            best = entries[found.to_other_person[entries].argmax()]
            strength = float(np.median(found.to_other_but_one[entries])) - threshold
            yield Suspicion(
                "same-person", int(found.rows[best]), int(found.other_rows[best]), strength
            )


def _mislabelled(gallery: EnrolledImages, found: _Neighbours) -> Iterator[Suspicion]:
    """Images that are clearly closer to another person than to their own."""
    with np.errstate(invalid="ignore"):
        gaps = found.to_other_person - found.to_own_person
    evidence = found.to_other_person + np.minimum(gaps, _MOST_GAP_THAT_COUNTS) / 2
    strengths = evidence - _by_chance(len(gallery.counts) * len(gallery.labels))
    for entry in np.flatnonzero((gaps > _LEAST_GAP) & (strengths > 0)):
        row, other_row = int(found.rows[entry]), int(found.other_rows[entry])
        yield Suspicion("mislabelled", row, other_row, float(strengths[entry]))


def _copies(gallery: EnrolledImages, found: _Neighbours) -> Iterator[Suspicion]:
    """Each pair once, from its later row."""
    pairs = {}
    for entry in np.flatnonzero(
        found.nearest_similarities > AuditScale.of(gallery).copy_similarity
    ):
        earlier, later = sorted([int(found.rows[entry]), int(found.nearest_rows[entry])])
        pairs[later, earlier] = min(float(found.nearest_similarities[entry]) - 1, 0)
    for (later, earlier), strength in pairs.items():
        yield Suspicion("duplicate", later, earlier, strength)
