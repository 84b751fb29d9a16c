"""Work on faces with no gallery file: sorting them by person, matching two, and embedding."""

from hsgcore.albums.embedding import Embeddings, embed_faces
from hsgcore.albums.matching import PairMatch, match_faces
from hsgcore.albums.sorting import Album, SortedFace, sort_faces

__all__ = [
    "Album",
    "Embeddings",
    "PairMatch",
    "SortedFace",
    "embed_faces",
    "match_faces",
    "sort_faces",
]
