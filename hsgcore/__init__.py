"""1:N face identification by hierarchical sub-graph selection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hsgcore.albums import embed_faces as embed_faces
    from hsgcore.albums import match_faces as match_faces
    from hsgcore.albums import sort_faces as sort_faces
    from hsgcore.classifier import HierarchicalClassifier as HierarchicalClassifier
    from hsgcore.engine import Engine as Engine
    from hsgcore.errors import HsgError as HsgError
    from hsgcore.gallery import Gallery as Gallery
    from hsgcore.recipe import Recipe as Recipe
    from hsgcore.registry.hookspecs import Plugin as Plugin
    from hsgcore.registry.hookspecs import Preset as Preset
    from hsgcore.registry.hookspecs import hookimpl as hookimpl

# Names load on first use, so that `hsg --help` pays for none of them.
_HOMES = {
    "Engine": "hsgcore.engine",
    "Gallery": "hsgcore.gallery",
    "HierarchicalClassifier": "hsgcore.classifier",
    "HsgError": "hsgcore.errors",
    "Plugin": "hsgcore.registry.hookspecs",
    "Preset": "hsgcore.registry.hookspecs",
    "Recipe": "hsgcore.recipe",
    "embed_faces": "hsgcore.albums",
    "hookimpl": "hsgcore.registry.hookspecs",
    "match_faces": "hsgcore.albums",
    "sort_faces": "hsgcore.albums",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hsgcore' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
