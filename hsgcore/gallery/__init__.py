"""Galleries kept in a file. docs/gallery-format.md describes the file."""

from hsgcore.gallery.auditing import Finding
from hsgcore.gallery.enrolling import MAX_IMAGES_CHECKED
from hsgcore.gallery.errors import GalleryError, MissingModelsWarning
from hsgcore.gallery.facade import Gallery
from hsgcore.gallery.reports import Candidate, Enrollment, Info, Match, Matches

__all__ = [
    "MAX_IMAGES_CHECKED",
    "Candidate",
    "Enrollment",
    "Finding",
    "Gallery",
    "GalleryError",
    "Info",
    "Match",
    "Matches",
    "MissingModelsWarning",
]
