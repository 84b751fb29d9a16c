"""A source's features as arrays, and as a file that is itself a source."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsgcore._util.files import written_whole
from hsgcore.albums.reading import Workspace, as_vectors
from hsgcore.contracts import Floats, Ints
from hsgcore.features.reading import Face, Failure
from hsgcore.sources import largest_first, sources_of, stored_path

_NO_BOX = (-1, -1, -1, -1)


@dataclass(frozen=True, eq=False)
class Embeddings:
    """Each array has a row for each face."""

    vectors: Floats
    paths: NDArray[np.str_]
    boxes: Ints
    """Left, top, width and height; -1 where the whole image is the face."""
    identities: NDArray[np.str_] | None
    """None if no face has a name; otherwise empty for each face that has none."""
    failures: list[Failure] = field(default_factory=list)
    skipped: int = 0
    """Files that are not images."""
    notice: str | None = None
    """Which recipe was chosen, if the caller left that open."""

    def __len__(self) -> int:
        return len(self.vectors)

    def to_dict(self) -> dict[str, Any]:
        return {name: array.tolist() for name, array in self._arrays().items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file, in place of any that is there."""
        with written_whole(path) as partial, partial.open("wb") as file:
            np.savez(file, **self._arrays())

    def _arrays(self) -> dict[str, Any]:
        arrays = {"vectors": self.vectors, "paths": self.paths, "boxes": self.boxes}
        return arrays if self.identities is None else arrays | {"identities": self.identities}


def embed_faces(source: Any, *, every_face: bool = False, **options: Any) -> Embeddings:
    """The features that a gallery would store, before any stage that learns from the gallery.

    A labelled photo gives its main face, unless `every_face` is set; any other gives all its faces.
    `options` are `registry`, `progress`, and a recipe as `Engine` takes it.
    """
    sources = sources_of(source, labelled=False)
    workspace = Workspace.starting_from(largest_first(sources)[0], **options)
    found = workspace.read(sources, every_face or any(None in s.identities for s in sources))
    rows, names = _named_rows(found.faces, every_face)
    faces, chains = [found.faces[row] for row in rows], workspace.pipeline.chains
    vectors = as_vectors(
        found.features,
        [chain.weight for chain in chains],
        [bool(chain.stateless) and chain.stateless[-1].gives == "set" for chain in chains],
    )
    return Embeddings(
        vectors=vectors if len(rows) == len(vectors) else vectors[rows],
        paths=np.array([stored_path(face.sample) for face in faces], dtype=str),
        boxes=np.array([face.box or _NO_BOX for face in faces], dtype=np.int64),
        identities=np.array(names, dtype=str) if any(names) else None,
        failures=found.failures,
        skipped=sum(each.skipped for each in sources),
        notice=workspace.notice,
    )


def _named_rows(faces: list[Face], every_face: bool) -> tuple[list[int], list[str]]:
    """The rows to keep, and their names. A photo's label names its main face only."""
    rows, names = [], []
    for row, face in enumerate(faces):
        is_main = row == 0 or face.sample is not faces[row - 1].sample
        if is_main or every_face or face.sample.identity is None:
            rows.append(row)
            names.append((face.sample.identity or "") if is_main else "")
    return rows, names
