"""Finding and fetching the pretrained models. Nothing is downloaded unless `fetch` is called."""

from hsgcore.models.catalogue import MODELS, Model, folder, missing
from hsgcore.models.fetching import fetch

__all__ = ["MODELS", "Model", "fetch", "folder", "missing"]
