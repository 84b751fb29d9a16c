"""The embedding alone, and fused with the default recipe's features."""

from collections.abc import Iterator
from typing import Any

from hsgcore import Preset, hookimpl
from hsgplugins.presets import default

_ALONE = {"detector": "dlib", "extractors": ["dlib"], "matcher": "cosine", "flat": True}
# Against the default's branches together.
_DEEP_WEIGHT = 4
_LAST_LEVEL = {"matcher": "collaborative:ridge=0.05,gamma=0.7", "group_size": 96}


def _fused() -> dict[str, Any]:
    """It keeps the default's levels: in one large group, classical outliers swamp dlib."""
    recipe: dict[str, Any] = default.RECIPE
    # The default's last level has a costly branch of its own, whose job the embedding does here.
    classical = [
        {"detector": recipe["detector"], **branch}
        for branch in recipe["branches"]
        if "levels" not in branch
    ]
    weight = _DEEP_WEIGHT * sum(branch["weight"] for branch in classical)
    deep = {"extractors": ["dlib"], "matcher": "cosine", "weight": weight}
    return {key: value for key, value in recipe.items() if key != "vectors"} | {
        "detector": "dlib",
        "branches": [*classical, deep],
        "decision": "nearest",
        "levels": {"last": _LAST_LEVEL},
    }


@hookimpl
def hsg_presets() -> Iterator[Preset]:
    yield Preset("dlib", "dlib's ResNet embedding, by cosine.", _ALONE, api=1)
    yield Preset(
        "dlib-fused", "dlib's embedding fused with the default's features.", _fused(), api=1
    )
