"""What can go wrong with a gallery."""

from pathlib import Path

from hsgcore.errors import HsgError


class GalleryError(HsgError):
    """A gallery file cannot be used, or lacks what was asked of it."""


class Superseded(GalleryError):
    """The file has changed since the contents that are being read were current."""


class RecipeChanged(GalleryError):
    """Features were extracted for a recipe that the gallery no longer has."""


class MissingModelsWarning(UserWarning):
    """A new gallery got a weaker recipe, because the pretrained models are not here."""


def damaged(path: Path, sign: object) -> GalleryError:
    return GalleryError(f"{path} is damaged ({sign}). Restore a copy, or enroll anew.")
