"""Sorting the faces of unlabelled photos by person."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hsgcore._util.threads import Progress, no_progress
from hsgcore.albums.folders import refuse_used_folder, write_folders
from hsgcore.albums.linkage import average_linkage
from hsgcore.albums.reading import Workspace
from hsgcore.albums.threshold import vectors_and_threshold
from hsgcore.contracts import Box, Ints
from hsgcore.errors import InputError, argument
from hsgcore.features.reading import Failure
from hsgcore.search.acceptance import checked_rate
from hsgcore.sources import Sample, largest_first, sources_of


@dataclass(frozen=True, slots=True)
class SortedFace:
    path: str
    box: Box | None
    """None where the whole image is the face."""
    person: int
    """From 1, the person with the most faces first."""
    sample: Sample = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        return {"path": self.path, "box": self.box and self.box._asdict(), "person": self.person}


class Album(list[SortedFace]):
    """Every face in the source's order, with each photo's main face first."""

    def __init__(self, faces: Iterable[SortedFace] = ()) -> None:
        super().__init__(faces)
        self.failures: list[Failure] = []
        """Images that are unreadable or show no face."""
        self.skipped = 0
        """Files that are not images."""
        self.notice: str | None = None
        """Which recipe was chosen, if the caller left that open."""

    @property
    def people(self) -> dict[int, list[SortedFace]]:
        """Each person's faces, by number."""
        people: dict[int, list[SortedFace]] = {}
        for face in self:
            people.setdefault(face.person, []).append(face)
        return dict(sorted(people.items()))

    def to_dict(self) -> dict[str, Any]:
        return {
            "faces": [face.to_dict() for face in self],
            "failures": [
                {"path": each.sample.path, "reason": each.reason} for each in self.failures
            ],
            "skipped": self.skipped,
        }


def sort_faces(
    source: Any,
    *,
    into: str | os.PathLike[str] | None = None,
    false_accept_rate: float | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Album:
    """Group every face by person. Any labels in the source are ignored.

    `into` is a new or empty folder, which gets a sub-folder of copies for each person.
    `false_accept_rate` is the share of pairs of different people that may count as alike; it is
    chosen from the album if unset. `options` are `registry`, and a recipe as `Engine` takes it.
    """
    rate = None if false_accept_rate is None else checked_rate(false_accept_rate)
    sources = sources_of(source, labelled=False)
    if into is not None:
        refuse_used_folder(into)
        if largest_first(sources)[0].holds_vectors:
            raise InputError(f"{argument('into', os.fspath(into))} needs images, not vectors")
    workspace = Workspace.starting_from(largest_first(sources)[0], progress=progress, **options)
    found = workspace.read(sources, every_face=True)
    vectors, threshold = vectors_and_threshold(workspace, found.features, rate)
    clusters = average_linkage(vectors, threshold, workspace.engine.recipe.seed, progress)
    people = _numbered_by_size(clusters).tolist()
    if into is not None:
        write_folders(into, found.faces, people, progress)
    album = Album(
        SortedFace(face.sample.path, face.box, person, face.sample)
        for face, person in zip(found.faces, people, strict=True)
    )
    album.failures, album.notice = found.failures, workspace.notice
    album.skipped = sum(each.skipped for each in sources)
    return album


def _numbered_by_size(clusters: Ints) -> Ints:
    """From 1: the largest first, and equal ones in order of appearance."""
    _, first_rows, sizes = np.unique(clusters, return_index=True, return_counts=True)
    return np.argsort(np.lexsort((first_rows, -sizes)))[clusters] + 1
